"""Whole steps to a model's batch, by ``batch`` and ``rearrange``."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from harness import Case, Library, integers, table, tensor, torch

from cases.new_shapes import crop  # noqa: F401 (a setup calls it)

einops, pyarrow = Library("einops"), Library("pyarrow")
MEAN, STD = np.float32([[0.485], [0.456], [0.406]]), np.float32([[0.229], [0.224], [0.225]])
NORMALISED = {"table": (np.arange(256, dtype="f4") / 255 - MEAN) / STD, "along": "c"}
PATCHES, SIZES = "(h w m k) (c t p q)", {"m": 2, "k": 2, "p": 14, "q": 14, "t": 2}
SHUFFLE, COLLATE = "'b (c p q) h w -> b c (h p) (w q)', p=2, q=2", "'h w c -> c h w', **NORMALISED"

# The words and the calls in a round; then the setup, ndcore's spelling and the peers'.
STEPS = [
    ("16 images of about 224 x 224", 2,
     "x = [*map(np.array, values((16, between(216, 232), between(216, 232), 3), 'u1'))]",
     f"nd.batch(x, {COLLATE})",
     {"PyTorch": "normalise(planes(np.stack(x)).to(torch.float32, "
                 "memory_format=torch.contiguous_format))",
      "PyTorch by item": "torch.stack([normalise(planes(each).float()) for each in x])"}),
    ("8 ragged images, sides 300 to 640, with a mask", 1,
     "x = [values((between(300, 640), between(300, 640), 3), 'u1') for _ in range(8)]",
     f"nd.batch(x, {COLLATE}, ragged='h w', mask=True)", {"PyTorch": "padded_images(x, True)"}),
    ("16 ragged crops, sides 24 to 96", 10, "x = [crop() for _ in range(16)]",
     f"nd.batch(x, {COLLATE}, ragged='h w')", {"PyTorch": "padded_images(x, False)"}),
    ("64 rows of 8 to 256 tokens", 20,
     "x = [tensor(values(between(8, 256), 'i8')) for _ in range(64)]",
     "nd.batch(x, ragged=0)", {"PyTorch": "torch.nn.utils.rnn.pad_sequence(x, True)"}),
    ("16 spectrograms of 80 x 200 to 1,000", 3,
     "x = [tensor(values((80, between(200, 1000)))) for _ in range(16)]",
     "nd.batch(x, ragged=1)", {"PyTorch": "padded_spectrograms(x)"}),
    ("Qwen2-VL's patches, sides 336 to 672", 2,
     "x = values((28 * between(12, 24), 28 * between(12, 24), 3), 'u1')",
     f"nd.rearrange(x, '(h m p) (w k q) c -> {PATCHES}', **NORMALISED, **SIZES)",
     {"einops": "einops.repeat(normalise(planes(x).float()), "
                f"'c (h m p) (w k q) -> {PATCHES}', **SIZES)"}),
    ("pixel shuffle of 64 planes, sides 48 to 96", 4,
     "x = tensor(values((1, 64, between(48, 96), between(48, 96))))", f"nd.rearrange(x, {SHUFFLE})",
     {"PyTorch": "torch.pixel_shuffle(x, 2)", "einops": f"einops.rearrange(x, {SHUFFLE})"}),
    ("one pattern, up to (9, 9, 9)", 100, "x = values([between(2, 9) for _ in range(3)])",
     "nd.rearrange(x, 'a b c -> b (a c)')", {"einops": "einops.rearrange(x, 'a b c -> b (a c)')"}),
]  # fmt: skip


@cache
def _statistics() -> list[Any]:
    return tensor([MEAN[..., None], STD[..., None]])


def normalise(floats: Any) -> Any:
    mean, std = _statistics()
    return floats.div_(255).sub_(mean).div_(std)


def planes(pixels: np.ndarray) -> Any:
    return torch.from_numpy(pixels).movedim(-1, -3)


def padded_images(images: list[np.ndarray], has_mask: bool) -> Any:
    height, width = (max(image.shape[axis] for image in images) for axis in (0, 1))
    pixels = torch.zeros(len(images), 3, height, width)
    mask = torch.zeros(len(images), height, width, dtype=torch.bool) if has_mask else None
    for k, image in enumerate(images):
        normalise(pixels[k, :, : image.shape[0], : image.shape[1]].copy_(planes(image)))
        if has_mask:
            mask[k, : image.shape[0], : image.shape[1]] = True
    return (pixels, mask) if has_mask else pixels


def padded_spectrograms(items: list[Any]) -> Any:
    result = torch.zeros(len(items), 80, max(item.shape[1] for item in items))
    for k, item in enumerate(items):
        result[k, :, : item.shape[1]] = item
    return result


@table("µs")
def steps() -> Iterator[Case]:
    """Whole steps, with new shapes and fresh results."""
    return (Case(name, *rest, new_shapes=calls, needs=("torch",)) for name, calls, *rest in STEPS)


def token_lists(count: int, longest: int) -> list[list[int]]:
    return [integers(0, 128_000, length).tolist() for length in integers(1, longest, count)]


def assigned_rows(rows: list[list[int]]) -> np.ndarray:
    result = np.zeros((len(rows), max(map(len, rows))), "i8")
    for k, row in enumerate(rows):
        result[k, : len(row)] = row
    return result


def masked_rows(column: Any) -> np.ndarray:
    lengths, flat = np.diff(column.offsets.to_numpy()), column.values.to_numpy()
    mask = np.arange(lengths.max()) < lengths[:, None]
    result = np.zeros(mask.shape, flat.dtype)
    result[mask] = flat
    return result


@table("µs")
def tokens() -> Iterator[Case]:
    """Rows of tokens as Python's lists, and as an Arrow column of int32."""
    for count, longest in [(8, 32), (64, 512), (10_000, 32)]:
        rows, setup = f"{count:,} rows of up to {longest}", f"x = token_lists({count}, {longest})"
        call = "nd.batch(x, ragged=0)"
        yield Case(f"{rows}, lists", setup, call, {"NumPy": "assigned_rows(x)"})
        setup += "; x = pyarrow.array(x, pyarrow.list_(pyarrow.int32()))"
        yield Case(f"{rows}, Arrow", setup, call, {"NumPy": "masked_rows(x)"}, needs=("pyarrow",))
