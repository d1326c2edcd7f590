"""Single ops on shapes, offsets or numbers of inputs that the process has not seen."""

from collections.abc import Iterator

import numpy as np
from harness import Case, between, settings, table, values

PHOTO, EMBEDDINGS, SIGNAL = values((480, 640, 3), "u1"), values((5000, 64)), values((64, 300))
SCALE = np.float32(1 / 255)
PADDED = "x, w = matrix(), integers(0, 9, (2, 2)).tolist()"

# The words and the calls in a round; then the setup, ndcore's spelling and the peer's.
ON_NDARRAYS = [
    ("permute, sides 10 to 100", 100, "x = matrix()", "nd.permute(x, (1, 0))", "x.T.copy()"),
    ("cast to float64, 4 to 120 KB", 50,
     "x = values(between(1000, 30_000))", "nd.cast(x, 'float64')", "x.astype('float64')"),
    ("convert of a uint8 crop, sides 24 to 96", 100,
     "x = crop()", "nd.convert(x, (2, 0, 1), 'float32', scale=SCALE)",
     "np.multiply(x.transpose(2, 0, 1), SCALE, order='C')"),
    ("slice of uint8 (224, 224, 3)", 100,
     "i, j = between(0, 256), between(0, 416)", "nd.slice(PHOTO, (i, j, 0), (224, 224, 3))",
     "PHOTO[i : i + 224, j : j + 224].copy()"),
    ("roll of (64, 300)", 100,
     "k = between(1, 19_000)", "nd.roll(SIGNAL, k, 1)", "np.roll(SIGNAL, k, 1)"),
    ("concat of 2, up to (200, 8)", 100, "x = ragged(2, 200)", "nd.concat(x)", "np.concatenate(x)"),
    ("concat of 64, up to (20, 8)", 20, "x = ragged(64)", "nd.concat(x)", "np.concatenate(x)"),
    ("concat of 2,500, up to (20, 8)", 2, "x = ragged(2500)", "nd.concat(x)", "np.concatenate(x)"),
    ("stack of 4 to 20, sides 5 to 40", 30,
     "x = copies([matrix(5, 40)] * between(4, 20))", "nd.stack(x)", "np.stack(x)"),
    ("split of (5000, 8) at 100 points", 20,
     "x, at = EMBEDDINGS[:, :8], sorted(integers(0, 5000, 100).tolist())",
     "nd.split(x, at)", "copies(np.split(x, at))"),
    ("unstack of 2,000 to 4,000 rows of 4 to 32", 3,
     "x = values((between(2000, 4000), between(4, 32)))", "nd.unstack(x)", "copies(x)"),
    ("pad, constant, sides 10 to 100", 50, PADDED, "nd.pad(x, w)", "np.pad(x, w)"),
    ("pad, reflect, sides 10 to 100", 50,
     PADDED, "nd.pad(x, w, 'reflect')", "np.pad(x, w, 'reflect')"),
    ("tile up to 4 x 4, sides 4 to 40", 50,
     "x, n = matrix(4, 40), (between(1, 4), between(1, 4))", "nd.tile(x, n)", "np.tile(x, n)"),
    ("gather of 4 to 300 rows of (5000, 64)", 100,
     "k = integers(0, 5000, between(4, 300))", "nd.gather(EMBEDDINGS, k)", "EMBEDDINGS.take(k, 0)"),
    ("reverse of a uint8 crop's width, sides 24 to 96", 100,
     "x = crop()", "nd.reverse(x, 1)", "x[:, ::-1].copy()"),
    ("reshape of a transposed matrix, sides 10 to 100", 100,
     "x = matrix().T", "nd.reshape(x, -1)", "x.reshape(-1)"),
    ("strided_slice of up to 160 rows of 64", 100,
     "i, j = between(0, 200), between(220, 480)", "nd.strided_slice(EMBEDDINGS, [i], [j], [3])",
     "EMBEDDINGS[i:j:3].copy()"),
    ("repeat of rows by 2 to 5, sides 10 to 100", 100,
     "x, k = matrix(), between(2, 5)", "nd.repeat(x, k, 0)", "x.repeat(k, 0)"),
    ("fill, sides 10 to 100", 100,
     "s = matrix().shape", "nd.fill(s, 1.5, 'float32')", "np.full(s, 1.5, 'float32')"),
]  # fmt: skip
ON_TENSORS = [
    ("concat of 500 tensors, up to (20, 8)", 4,
     "x = tensor(ragged(500))", "nd.concat(x)", "torch.cat(x)"),
    ("stack of about 500 bfloat16 tensors of 4 to 64", 4,
     "x = tensor(copies(values((between(480, 520), between(4, 64)), 'bfloat16')))",
     "nd.stack(x)", "torch.stack(x)"),
    ("permute of a tensor, up to (8, 40, 40)", 50,
     "x = tensor(values((between(2, 8), between(8, 40), between(8, 40))))",
     "nd.permute(x, (1, 2, 0))", "x.permute(1, 2, 0).contiguous()"),
]  # fmt: skip


def crop() -> np.ndarray:
    top, left = between(0, 384), between(0, 544)
    return PHOTO[top : top + between(24, 96), left : left + between(24, 96)]


def matrix(low: int = 10, high: int = 100) -> np.ndarray:
    return values((between(low, high), between(low, high)))


def ragged(count: int, most: int = 20) -> list[np.ndarray]:
    return [values((between(1, most), 8)) for _ in range(count)]


def copies(parts: list[np.ndarray]) -> list[np.ndarray]:
    return [part.copy() for part in parts]


@table("µs")
def new_shapes() -> Iterator[Case]:
    """New shapes and fresh results, on float32 unless stated."""
    for peer, rows in (("NumPy", ON_NDARRAYS), ("PyTorch", ON_TENSORS)):
        for name, calls, setup, ours, theirs in rows:
            yield Case(name, setup, ours, {peer: theirs}, new_shapes=calls)


@table("ms", shows_memory=True)
def many_parts() -> Iterator[Case]:
    """Very many parts, where NumPy is made to copy any views that it gives."""
    count = 10**5 if settings.quick else 10**6
    setup = f"x = values(({count}, 4)); rows, at = list(x), list(range(1, {count}))"
    calls = {"concat(rows)": "np.concatenate(rows)", "stack(rows)": "np.stack(rows)"}
    calls |= {"unstack(x)": "copies(x)", "split(x, at)": "copies(np.split(x, at))"}
    for call, numpy in calls.items():
        yield Case(f"{call}, float32 ({count}, 4)", setup, f"nd.{call}", numpy, read=np.asarray)
