"""Random ops, shapes, dtypes, byte orders, factors and views, to find losses that nobody listed."""

from collections.abc import Iterator
from math import prod
from random import Random
from typing import TypeAlias

import numpy as np
from harness import Case, settings, table

from cases.indexing import assigned, flags, shuffled  # noqa: F401 (the cases call them)

Shape: TypeAlias = tuple[int, ...]
Spelling: TypeAlias = tuple[str, str, str, str]  # the words, the setup, our call and NumPy's

DTYPES = ["u1", "u1", "i2", "f2", "f4", "f4", "i4", "f8", "i8"]
RECORDS = ["u1,u1,u1", "i2,f4", "f4,f4,f4", "i8,f8,u1"]
PAD_MODES = ["constant", "constant", "edge", "reflect", "symmetric", "wrap"]
LEAST_BYTES = 32 << 10
NEW_SHAPE_BYTES = 512 << 10  # Beyond this, planning is lost in the work.


def _random_shape(random: Random, size: int) -> Shape:
    """Short axes, powers of two and odd lengths, with one axis that takes up the rest."""
    rank = random.choice([1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6])
    shape = []
    for left in range(rank, 1, -1):
        fair = (size / prod(shape)) ** (random.uniform(0.6, 1.3) / left)
        choices = [random.randint(2, 4), random.randint(2, 16), 1 << int(fair).bit_length() >> 1]
        shape.append(max(1, min(random.choice([*choices, int(fair)]), size // prod(shape))))
    shape.append(size // prod(shape))
    random.shuffle(shape)
    return tuple(shape)


def _convert(random: Random, shape: Shape, source: np.dtype) -> Spelling:
    """Values and factors are small whole numbers, so every order of rounding gives the same."""
    rank = len(shape)
    axes = tuple(random.sample(range(rank), rank) if random.random() < 0.7 else range(rank))
    dtype = np.dtype(random.choice(DTYPES) if random.random() < 0.5 else source).newbyteorder("=")
    setup = f"view = x.transpose({axes}); out = np.ones(view.shape, '{dtype}')"
    words, factors, numpy = f"convert by {axes} to {dtype}", "", "np.copyto(out, view, 'unsafe')"
    if random.random() < 0.35:
        share = random.choice([0, 0.3, 0.3, 0.7])
        varies = [int(random.random() < share) for _ in range(rank)]
        setup += f"; scale = integers(1, 3, np.where({varies}, view.shape, 1), 'f4')"
        factors, numpy = "scale=scale, ", "np.multiply(view, scale, out, casting='unsafe')"
        words += f", a scale along {varies}"
        if dtype.kind == "f" and random.random() < 0.4:
            words, factors = f"{words} and an offset", f"{factors}offset=scale, "
            numpy = f"np.add({numpy}, scale, out, casting='unsafe')"
    return words, setup, f"nd.convert(x, {axes}, {factors}out=out)", numpy


def _op(random: Random, shape: Shape, _: np.dtype) -> Spelling:
    axis, n = random.randrange(len(shape)), random.randint(2, 4)
    widths = [
        (random.randint(0, 3), random.randint(1, 3)) if k == axis or is_padded else (0, 0)
        for k, is_padded in enumerate(random.random() < 0.3 and n > 8 for n in shape)
    ]
    extent, parts = shape[axis], f"x = [x] + [x.copy() for _ in range({n - 1})]"
    index = np.dtype(random.choice(["i8", "i8", "i4", np.min_scalar_type(extent - 1)]))
    # A short table, or a short stretch that is repeated often, keeps the result near x's size.
    short = max(1, extent // random.choice([8, 50, 400]))
    head, times = f"x = x.take(range({short}), {axis})", extent // short
    setup, call = random.choice(
        [
            (parts, f"concat(x, {axis})"),
            (parts, f"stack(x, {random.choice([axis, -1])})"),
            ("", f"pad(x, {widths}, '{random.choice(PAD_MODES)}')"),
            ("", f"tile(x, {[1 + (k == axis) for k in range(len(shape))]})"),
            ("", f"repeat(x, {n}, {axis})"),
            (head, f"repeat(x, {times}, {axis})"),
            (f"k = integers(1, 4, x.shape[{axis}])", f"repeat(x, k, {axis})"),
            (f"{head}; k = integers(1, {2 * times}, {short})", f"repeat(x, k, {axis})"),
            ("", f"roll(x, {n}, {axis})"),
            ("", f"reverse(x, {axis})"),
            (f"k = integers(0, {extent}, {extent}, '{index}')", f"gather(x, k, {axis})"),
            (f"{head}; k = integers(0, {short}, {extent}, '{index}')", f"gather(x, k, {axis})"),
        ]
    )
    numpy = call.replace("gather", "take").replace("reverse", "flip") + ".copy()" * ("rev" in call)
    return f"`{setup}; {call}`".replace("`; ", "`"), setup, f"nd.{call}", f"np.{numpy}"


def _put_along(x: np.ndarray, indices: np.ndarray, updates: np.ndarray, axis: int) -> np.ndarray:
    np.put_along_axis(result := x.copy(), indices, updates, axis)
    return result


def _indexing(random: Random, shape: Shape, _: np.dtype) -> Spelling:
    axis = random.randrange(len(shape))
    extent, leading = f"x.shape[{axis}]", "slice(None), " * axis
    lines = f"k = shuffled(*np.moveaxis(x, {axis}, -1).shape); k = np.moveaxis(k, -1, {axis})"
    lines += ".copy()"
    rows = f"x.shape[:{axis + 1}] + {(1,) * (len(shape) - axis - 1)}"
    mask = random.choice(["x.shape", "x.shape[-1]", rows])
    other = random.choice(["y", "y", "0"])
    setup, call, numpy = random.choice(
        [
            (f"k = shuffled({extent})[::2].copy(); y = x.take(k, {axis}) + 1",
             f"scatter(x, k, y, {axis})", f"assigned(x.copy(), ({leading}k,), y)"),
            (f"{lines}; y = x + 1", f"scatter_along_axis(x, k, y, {axis})",
             f"_put_along(x, k, y, {axis})"),
            (lines, f"take_along_axis(x, k, {axis})", ""),
            (f"k = np.argwhere(flags(x.shape[:{axis + 1}])).copy()", "gather_nd(x, k)",
             "x[tuple(k.T)]"),
            (f"k, y = flags({mask}), x + 1", f"where(k, x, {other})", ""),
            (f"k = flags({extent})", f"compress(k, x, {axis})", ""),
            ("k = flags(x.shape)", "argwhere(k)", ""),
        ]
    )  # fmt: skip
    return f"`{setup}; {call}`", setup, f"nd.{call}", numpy or f"np.{call}"


def _random_case(name: str, most_bytes: int) -> Case:
    random = Random(name)
    family = random.choice([_convert, _convert, _op, _op, _indexing])
    has_records = family is _op and random.random() < 0.1
    dtype = np.dtype(random.choice(RECORDS if has_records else DTYPES))
    dtype = dtype.newbyteorder(">" if random.random() < 0.15 else "=")
    most_bytes //= {_convert: 1, _op: 4, _indexing: 16}[family]  # Their other arrays are larger.
    nbytes = int(LEAST_BYTES * (most_bytes / LEAST_BYTES) ** random.random())
    shape = _random_shape(random, nbytes // dtype.itemsize)
    key, view = (), ""
    if random.random() < 0.25:
        axis = random.randrange(len(shape))
        cuts = {"::-1": (None, None, -1), "::2": (None, None, 2), "1:": (1, None)}
        cut = random.choice(list(cuts)[: 3 if shape[axis] > 1 else 2])
        key, view = (*[slice(None)] * axis, slice(*cuts[cut])), f"[{':, ' * axis}{cut}]"
    is_new = nbytes < NEW_SHAPE_BYTES and random.random() < 0.3
    seen = np.broadcast_to(0, shape)[key].shape
    words, setup, *calls = family(random, seen, dtype)
    # For new shapes, the longest axis grows a little.
    growth = f"; shape[{shape.index(max(shape))}] += between(0, 63)" * is_new
    x = f"values(shape, 'u1').astype(np.{dtype!r}){view}"
    setup = f"shape = {list(shape)}{growth}; x = {x}\n{setup}"
    words = f"{name}: {dtype} {shape}{view}, {words}{', new shapes' * is_new}"
    return Case(words, setup, *calls, new_shapes=8 * is_new)


@table("µs", shows_only_losses=True)
def sweep() -> Iterator[Case]:
    """Random calls."""
    count, megabytes = (100, 16) if settings.quick else (600, 256)
    return (_random_case(f"{settings.seed}.{k}", megabytes << 20) for k in range(count))
