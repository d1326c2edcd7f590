"""Calls whose shapes, offsets or number of inputs the process has not seen, beside the peer's.

    python benchmarks/new_shapes.py [calls] [steps] [million] [fronts]

Every timed call is made once, on one thread, and returns a fresh result.
"""

from __future__ import annotations

import sys
import tracemalloc
from collections.abc import Callable, Iterator
from statistics import geometric_mean, median
from time import perf_counter
from typing import Any, NamedTuple

import einops
import numpy as np
import torch
from torch.nn.functional import pixel_shuffle
from torch.nn.utils.rnn import pad_sequence

import ndcore as nd

ROUNDS = 9
RANDOM = np.random.default_rng(0)
POOL = RANDOM.integers(0, 256, 1 << 23, "u1")
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
TABLE = (np.arange(256, dtype="f4") / 255 - MEAN[:, None]) / STD[:, None]
TORCH_MEAN, TORCH_STD = (torch.from_numpy(each).view(3, 1, 1) for each in (MEAN, STD))


class Case(NamedTuple):
    name: str
    calls: int  # in a round
    draw: Callable[[], tuple[Any, ...]]
    ours: Callable[..., Any]
    peers: tuple[Callable[..., Any], ...]


def case(name: str, calls: int, draw: Any, ours: Any, *peers: Any) -> Case:
    return Case(name, calls, draw, ours, peers)


def n(low: int, high: int) -> int:
    return int(RANDOM.integers(low, high + 1))


def array(*shape: int, dtype: str = "f4") -> Any:
    return POOL[: int(np.prod(shape))].reshape(shape).astype(dtype)


def tensor(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.from_numpy(array(*shape, dtype="u1")).to(dtype, copy=True)


def several(count: int, make: Any, *shape: int, **options: Any) -> list[Any]:
    return [make(*shape, **options) for _ in range(count)]


PHOTO, EMBEDDINGS = array(480, 640, 3, dtype="u1"), array(5000, 64)
SIGNAL = array(64, 300)


def crop(low: int, high: int) -> Any:
    top, left = n(0, 480 - high), n(0, 640 - high)
    return PHOTO[top : top + n(low, high), left : left + n(low, high)]


def calls() -> Iterator[Case]:
    copies = lambda parts: [part.copy() for part in parts]  # noqa: E731
    ragged = lambda count: ([array(n(1, 20), 8) for _ in range(count)],)  # noqa: E731
    matrix = lambda: array(n(10, 100), n(10, 100))  # noqa: E731
    scale = np.float32(1 / 255)
    yield case(
        "permute, sides 10 to 100",
        100,
        lambda: (matrix(),),
        lambda x: nd.permute(x, (1, 0)),
        lambda x: x.T.copy(),
    )
    yield case(
        "cast, 4 to 120 KB",
        50,
        lambda: (array(n(1000, 30000)),),
        lambda x: nd.cast(x, "float64"),
        lambda x: x.astype("float64"),
    )
    yield case(
        "convert of a crop, sides 24 to 96",
        100,
        lambda: (crop(24, 96),),
        lambda x: nd.convert(x, (2, 0, 1), "float32", scale=scale),
        lambda x: np.multiply(x.transpose(2, 0, 1), scale, order="C"),
    )
    yield case(
        "slice of 224 x 224 x 3",
        100,
        lambda: (n(0, 256), n(0, 416)),
        lambda i, j: nd.slice(PHOTO, (i, j, 0), (224, 224, 3)),
        lambda i, j: PHOTO[i : i + 224, j : j + 224].copy(),
    )
    yield case(
        "roll",
        100,
        lambda: (n(1, 19000),),
        lambda k: nd.roll(SIGNAL, k, 1),
        lambda k: np.roll(SIGNAL, k, 1),
    )
    yield case(
        "concat of 2",
        100,
        lambda: ([array(n(1, 200), 8), array(n(1, 200), 8)],),
        nd.concat,
        np.concatenate,
    )
    yield case("concat of 64", 20, lambda: ragged(64), nd.concat, np.concatenate)
    yield case("concat of 2,500", 2, lambda: ragged(2500), nd.concat, np.concatenate)
    yield case(
        "stack of 4 to 20 matrices",
        30,
        lambda: (several(n(4, 20), array, n(5, 40), n(5, 40)),),
        nd.stack,
        np.stack,
    )
    yield case(
        "split at 100 points",
        20,
        lambda: (np.sort(RANDOM.integers(0, 5000, 100)).tolist(),),
        lambda at: nd.split(EMBEDDINGS[:, :8], at),
        lambda at: copies(np.split(EMBEDDINGS[:, :8], at)),
    )
    yield case(
        "unstack of thousands of rows",
        3,
        lambda: (array(n(2000, 4000), n(4, 32)),),
        nd.unstack,
        copies,
    )
    for mode in ("constant", "reflect"):
        yield case(
            f"pad, {mode}",
            50,
            lambda: (matrix(), ((n(0, 8), n(0, 8)), (n(0, 8), n(0, 8)))),
            lambda x, w, m=mode: nd.pad(x, w, m),
            lambda x, w, m=mode: np.pad(x, w, m),
        )
    yield case(
        "tile", 50, lambda: (array(n(4, 40), n(4, 40)), (n(1, 4), n(1, 4))), nd.tile, np.tile
    )
    yield case(
        "gather of rows",
        100,
        lambda: (RANDOM.integers(0, 5000, n(4, 300)),),
        lambda rows: nd.gather(EMBEDDINGS, rows),
        lambda rows: EMBEDDINGS.take(rows, 0),
    )
    yield case(
        "concat of 500 tensors",
        4,
        lambda: ([tensor(n(1, 20), 8) for _ in range(500)],),
        nd.concat,
        torch.cat,
    )
    yield case(
        "stack of 500 bfloat16 tensors",
        4,
        lambda: (several(n(480, 520), tensor, n(4, 64), dtype=torch.bfloat16),),
        nd.stack,
        torch.stack,
    )
    # Kinds that nothing was tuned on.
    yield case(
        "reverse of a crop's width",
        100,
        lambda: (crop(24, 96),),
        lambda x: nd.reverse(x, 1),
        lambda x: x[:, ::-1].copy(),
    )
    yield case(
        "reshape of a transposed matrix",
        100,
        lambda: (matrix().T,),
        lambda x: nd.reshape(x, -1),
        lambda x: x.reshape(-1),
    )
    yield case(
        "strided_slice",
        100,
        lambda: (n(0, 200), n(220, 480)),
        lambda i, j: nd.strided_slice(EMBEDDINGS, [i], [j], [3]),
        lambda i, j: EMBEDDINGS[i:j:3].copy(),
    )
    yield case(
        "repeat of rows",
        100,
        lambda: (matrix(), n(2, 5)),
        lambda x, k: nd.repeat(x, k, 0),
        lambda x, k: x.repeat(k, 0),
    )
    yield case(
        "fill",
        100,
        lambda: ((n(10, 100), n(10, 100)),),
        lambda s: nd.fill(s, 1.5, "float32"),
        lambda s: np.full(s, 1.5, "float32"),
    )
    yield case(
        "permute of a tensor, rank 3",
        50,
        lambda: (tensor(n(2, 8), n(8, 40), n(8, 40)),),
        lambda x: nd.permute(x, (1, 2, 0)),
        lambda x: x.permute(1, 2, 0).contiguous(),
    )


def normalised(image: Any) -> Any:
    return (
        torch.from_numpy(image).permute(2, 0, 1).float().div_(255).sub_(TORCH_MEAN).div_(TORCH_STD)
    )


def normalised_together(images: list[Any]) -> Any:
    stacked = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)
    floats = stacked.to(torch.float32, memory_format=torch.contiguous_format)
    return floats.div_(255).sub_(TORCH_MEAN).div_(TORCH_STD)


def padded_images(images: list[Any], has_mask: bool = True) -> Any:
    height, width = (max(image.shape[axis] for image in images) for axis in (0, 1))
    pixels = torch.zeros(len(images), 3, height, width)
    mask = torch.zeros(len(images), height, width, dtype=torch.bool) if has_mask else None
    for k, image in enumerate(images):
        place = pixels[k, :, : image.shape[0], : image.shape[1]]
        place.copy_(torch.from_numpy(image).permute(2, 0, 1)).div_(255).sub_(TORCH_MEAN).div_(
            TORCH_STD
        )
        if mask is not None:
            mask[k, : image.shape[0], : image.shape[1]] = True
    return pixels if mask is None else (pixels, mask)


def padded_spectrograms(items: list[Any]) -> Any:
    result = torch.zeros(len(items), 80, max(item.shape[1] for item in items))
    for k, item in enumerate(items):
        result[k, :, : item.shape[1]] = item
    return result


def steps() -> Iterator[Case]:
    def collate(images: list[Any], **options: Any) -> Any:
        return nd.batch(images, "h w c -> c h w", table=TABLE, along="c", **options)

    def images(count: int, low: int, high: int) -> tuple[list[Any]]:
        return ([array(n(low, high), n(low, high), 3, dtype="u1") for _ in range(count)],)

    patches = "(h m p) (w k q) c -> (h w m k) (c t p q)"
    sizes = {"m": 2, "k": 2, "p": 14, "q": 14, "t": 2}
    yield case(
        "16 images of about 224 x 224",
        2,
        lambda: (several(16, array, n(216, 232), n(216, 232), 3, dtype="u1"),),
        collate,
        normalised_together,
        lambda xs: torch.stack([normalised(x) for x in xs]),
    )
    yield case(
        "8 ragged images, with a mask",
        1,
        lambda: images(8, 300, 640),
        lambda xs: collate(xs, ragged="h w", mask=True),
        padded_images,
    )
    yield case(
        "16 ragged crops",
        10,
        lambda: ([crop(24, 96) for _ in range(16)],),
        lambda xs: collate(xs, ragged="h w"),
        lambda xs: padded_images(xs, False),
    )
    yield case(
        "64 token rows",
        20,
        lambda: ([tensor(n(8, 256), dtype=torch.int64) for _ in range(64)],),
        lambda xs: nd.batch(xs, ragged=0),
        lambda xs: pad_sequence(xs, True),
    )
    yield case(
        "16 spectrograms",
        3,
        lambda: ([tensor(80, n(200, 1000)) for _ in range(16)],),
        lambda xs: nd.batch(xs, ragged=1),
        padded_spectrograms,
    )
    yield case(
        "Qwen2-VL's patches",
        2,
        lambda: (array(28 * n(12, 24), 28 * n(12, 24), 3, dtype="u1"),),
        lambda x: nd.rearrange(x, patches, table=TABLE, along="c", **sizes),
        lambda x: einops.repeat(normalised(x), "c (h m p) (w k q) -> (h w m k) (c t p q)", **sizes),
    )
    yield case(
        "pixel shuffle",
        4,
        lambda: (tensor(1, 64, n(48, 96), n(48, 96)),),
        lambda x: nd.rearrange(x, "b (c p q) h w -> b c (h p) (w q)", p=2, q=2),
        lambda x: pixel_shuffle(x, 2),
        lambda x: einops.rearrange(x, "b (c p q) h w -> b c (h p) (w q)", p=2, q=2),
    )
    yield case(
        "one tiny pattern",
        100,
        lambda: (array(n(2, 9), n(2, 9), n(2, 9)),),
        lambda x: nd.rearrange(x, "a b c -> b (a c)"),
        lambda x: einops.rearrange(x, "a b c -> b (a c)"),
    )


def as_arrays(result: Any) -> list[Any]:
    parts = result if isinstance(result, list | tuple) else [result]
    return [np.asarray(part.float() if torch.is_tensor(part) else part) for part in parts]


def microseconds(each: Case) -> list[float]:
    """For ours and for each peer, the median round. All get the same draws, in turns."""
    functions = [each.ours, *each.peers]
    sample = each.draw()
    for peer in each.peers:
        pairs = zip(as_arrays(each.ours(*sample)), as_arrays(peer(*sample)), strict=True)
        assert all(np.array_equal(*pair) for pair in pairs), each.name
    rounds: list[list[float]] = [[] for _ in functions]
    for turn in range(ROUNDS):
        draws = [each.draw() for _ in range(each.calls)]
        for k in np.roll(range(len(functions)), turn):
            function, start = functions[k], perf_counter()
            for arguments in draws:
                function(*arguments)
            rounds[k].append((perf_counter() - start) / each.calls * 1e6)
    return list(map(median, rounds))


def table(cases: Iterator[Case]) -> None:
    print("| Call | ndcore, us | Best peer, us | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for each in cases:
        ours, *peers = microseconds(each)
        ratios.append(ours / min(peers))
        print(f"| {each.name} | {ours:.1f} | {min(peers):.1f} | {ratios[-1]:.2f} |", flush=True)
    print(f"| **geometric mean** | | | **{geometric_mean(ratios):.2f}** |\n")


def cost(function: Callable[[], Any]) -> tuple[float, int]:
    start = perf_counter()
    function()
    seconds = perf_counter() - start
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def million() -> None:
    whole = array(10**6, 4)
    rows, bounds = list(whole.copy()), list(range(1, 10**6))
    print("| A million parts, first call | Time, of NumPy's | Memory, of NumPy's |\n|---|--:|--:|")
    for name, ours, theirs in (
        ("concat", lambda: nd.concat(rows), lambda: np.concatenate(rows)),
        ("stack", lambda: nd.stack(rows), lambda: np.stack(rows)),
        ("unstack", lambda: nd.unstack(whole), lambda: [row.copy() for row in whole]),
        (
            "split",
            lambda: nd.split(whole, bounds),
            lambda: [p.copy() for p in np.split(whole, bounds)],
        ),
    ):
        (seconds, peak), (their_seconds, their_peak) = cost(ours), cost(theirs)
        print(f"| {name} | {seconds / their_seconds:.2f} | {peak / their_peak:.2f} |", flush=True)
    print()


def fronts() -> None:
    def draw() -> tuple[Any, ...]:
        x = array(n(4, 16), n(4, 16))
        return x, nd.asarray(x), torch.from_numpy(x), np.full((2, 2), 2)

    print("| Way in | permute, us | pad, us | concat, us |\n|---|--:|--:|--:|")
    ways = {
        name: [
            lambda *a, k=k: nd.permute(a[k], (1, 0)),
            lambda *a, k=k: nd.pad(a[k], 2),
            lambda *a, k=k: nd.concat([a[k], a[k]]),
        ]
        for k, name in enumerate(["`ndarray`", "`NDArray`", "tensor"])
    }
    ways["`execute`"] = [
        lambda x, *_: nd.execute("permute", [x], iargs=[1, 0]),
        lambda x, *rest: nd.execute("pad", [x, rest[2]], iargs=[0]),
        lambda x, *_: nd.execute("concat", [x, x], iargs=[0]),
    ]
    columns = [microseconds(case("", 200, draw, *op)) for op in zip(*ways.values(), strict=True)]
    for name, *times in zip(ways, *columns, strict=True):
        print(f"| {name} | {' | '.join(f'{each:.1f}' for each in times)} |")
    print()


if __name__ == "__main__":
    nd.set_num_threads(1)
    torch.set_num_threads(1)
    parts = {
        "calls": lambda: table(calls()),
        "steps": lambda: table(steps()),
        "million": million,
        "fronts": fronts,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
