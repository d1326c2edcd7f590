"""Random ops, shapes, dtypes, byte orders, factors and views, to find losses that nobody listed."""

from collections.abc import Iterator
from math import prod
from random import Random

import numpy as np
from harness import Case, settings, table

DTYPES = ["u1", "u1", "i2", "f2", "f4", "f4", "i4", "f8", "i8"]
PAD_MODES = ["constant", "constant", "edge", "reflect", "symmetric", "wrap"]
LEAST_BYTES = 32 << 10
NEW_SHAPE_BYTES = 512 << 10  # Beyond this, planning is lost in the work.


def _random_shape(random: Random, size: int) -> tuple[int, ...]:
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


def _convert(random: Random, rank: int, source: np.dtype) -> tuple[str, str, str, str]:
    """Values and factors are small whole numbers, so every order of rounding gives the same."""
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


def _op(random: Random, shape: tuple[int, ...]) -> tuple[str, str, str, str]:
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


def _random_case(name: str, most_bytes: int) -> Case:
    random = Random(name)
    dtype, is_convert = np.dtype(random.choice(DTYPES)), random.random() < 0.5
    dtype = dtype.newbyteorder(">" if random.random() < 0.15 else "=")
    most_bytes //= 1 if is_convert else 4  # The other ops give up to four times their input.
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
    words, setup, *calls = _convert(random, len(shape), dtype) if is_convert else _op(random, seen)
    # For new shapes, the longest axis grows a little.
    growth = f"; shape[{shape.index(max(shape))}] += between(0, 63)" * is_new
    setup = (
        f"shape = {list(shape)}{growth}; x = values(shape, 'u1').astype('{dtype}'){view}\n{setup}"
    )
    words = f"{name}: {dtype} {shape}{view}, {words}{', new shapes' * is_new}"
    return Case(words, setup, *calls, new_shapes=8 * is_new)


@table("µs", shows_only_losses=True)
def sweep() -> Iterator[Case]:
    """Random calls."""
    count, megabytes = (100, 16) if settings.quick else (600, 256)
    return (_random_case(f"{settings.seed}.{k}", megabytes << 20) for k in range(count))
