"""The cast rules, from exact arithmetic. Nothing here uses ndcore, or lets NumPy round a cast."""

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
# Bits of precision, and the exponents (as frexp gives them) of the least and greatest normals.
FORMATS = {
    np.dtype("f2"): (11, -13, 16),
    BFLOAT16: (8, -125, 128),
    np.dtype("f4"): (24, -125, 128),
    np.dtype("f8"): (53, -1021, 1024),
}
CASTABLE = [np.dtype(bool), *INTEGERS, *FORMATS]


def bits(values):
    """The same memory, under a dtype that NumPy copies without looking at it."""
    size = values.itemsize
    return values.view(f"u{size}" if size in (1, 2, 4, 8) else f"V{size}")


def widened(floats):
    """Any float as float64, which is exact."""
    if floats.dtype == BFLOAT16:
        floats = (bits(floats).astype("u4") << np.uint32(16)).view("f4")
    with np.errstate(invalid="ignore"):
        return floats.astype("f8")


def cast(values, dtype, nearest=False):
    """Native ``values`` as ``dtype``."""
    values, dtype = np.asarray(values), np.dtype(dtype)
    if values.dtype == dtype:
        return values
    with np.errstate(all="ignore"):
        return _cast_vector(values.reshape(-1), dtype, nearest).reshape(values.shape)


def _cast_vector(values, dtype, nearest):
    if values.dtype.kind == "b":
        values = np.minimum(bits(values), 1)
    is_float = values.dtype in FORMATS
    if is_float:
        values = widened(values)
    if dtype.kind == "b":
        return values != 0
    if dtype not in FORMATS:
        return _saturated(values, dtype, nearest) if is_float else values.astype(dtype)
    if not is_float:
        values = _rounded_integers(values, dtype) if values.itemsize == 8 else values.astype("f8")
    return _rounded_floats(values, dtype)


def _saturated(values, dtype, nearest):
    whole, limits = np.rint(values) if nearest else np.trunc(values), np.iinfo(dtype)
    above, below = whole >= float(limits.max + 1), whole < float(limits.min)
    result = np.where(above | below | np.isnan(whole), 0, whole).astype(dtype)
    result[above], result[below] = limits.max, limits.min
    return result


def _rounded_integers(values, dtype):
    """64-bit integers, rounded to the precision of ``dtype``, as float64."""
    magnitude = np.abs(values).view("u8")
    length = np.frexp((magnitude >> np.uint64(11)).astype("f8"))[1] + 11
    length = np.where(magnitude < 2**11, np.frexp(magnitude.astype("f8"))[1], length)
    shift = np.maximum(length - FORMATS[dtype][0], 0)
    unit = np.uint64(1) << shift.astype("u8")
    kept, dropped = np.divmod(magnitude, unit)
    kept += 2 * dropped + (kept & 1) > unit
    return np.where(values < 0, -1.0, 1.0) * np.ldexp(kept.astype("f8"), shift)


def _rounded_floats(values, dtype):
    if dtype.itemsize == 8:
        return values
    precision, least, greatest = FORMATS[dtype]
    step = np.maximum(np.frexp(values)[1], least) - precision
    rounded = np.ldexp(np.rint(np.ldexp(values, -step)), step)
    rounded = np.where(np.abs(rounded) >= 2.0**greatest, np.copysign(np.inf, values), rounded)
    if dtype == BFLOAT16:
        return (bits(rounded.astype("f4")) >> np.uint32(16)).astype("u2").view(dtype)
    return rounded.astype(dtype)


def looked_up(x, table, along=None):
    """Each element's entry, in the row of the table that its position on ``along`` picks."""
    if table.ndim == 1:
        return table[x, ...]
    return table[np.indices(x.shape, sparse=True)[along], x]


def convert(
    x, axes=None, *, dtype=None, scale=None, offset=None, table=None, along=None,
    rounding="trunc", order="C",
):  # fmt: skip
    x = x if table is None else looked_up(x, table, along)
    values = x if axes is None else x.transpose(axes)
    dtype = x.dtype if dtype is None else np.dtype(dtype)
    if scale is not None or offset is not None:
        wide = [np.dtype(name) for name in ("f8", "i4", "u4", "i8", "u8")]
        working = "f8" if x.dtype in wide or dtype in wide else "f4"
        values = cast(values, working)
        with np.errstate(all="ignore"):
            if scale is not None:
                values = values * cast(scale, working)
            if offset is not None:
                values = values + cast(offset, working)
    return cast(values, dtype, rounding == "nearest")


def edge_values(dtype):
    """Values of ``dtype`` at and beside every limit and rounding tie of every castable dtype."""
    ties = [(2**p + odd) << k for p in (8, 11, 24, 53) for odd in (-1, 1, 3) for k in range(64 - p)]
    whole = {0, 65504, 65519, 65520, *ties, *(2**k for k in range(65))}
    whole |= {2**k - 2 ** (k - p - 1) for p in (8, 11, 24, 53) for k in range(p + 1, 65)}
    near = sorted({sign * n + step for n in whole for step in (-1, 0, 1) for sign in (1, -1)})
    if dtype.kind == "b":
        return np.array([0, 1, 2, 128, 255], "u1").view(dtype)
    if dtype not in FORMATS:
        return np.array([n for n in near if np.iinfo(dtype).min <= n <= np.iinfo(dtype).max], dtype)
    reals = [*map(float, near), np.inf, 5e9, 1e300]
    reals += [n + half for n in (*range(5), *(2**k for k in range(33))) for half in (-0.5, 0.5)]
    for precision, least, greatest in list(FORMATS.values())[:3]:
        tiny, half = 2.0 ** (least - precision), 2.0**-precision
        reals += [tiny * n / 2 for n in (1, 2, 3, 5, 2**precision - 1, 2**precision)]
        reals += [1 + half, 1 + 3 * half, 2.0**greatest * (1 - half / 2), 2.0**greatest]
    centre = bits(cast(np.array(reals), dtype))
    # The neighbours of infinity and of zero are signalling and negative NaNs.
    patterns = np.concatenate([centre - 1, centre, centre + 1])
    sign = patterns.dtype.type(1 << 8 * dtype.itemsize - 1)
    return np.unique(np.concatenate([patterns, patterns ^ sign])).view(dtype)


def mismatches(got, expected, *, any_nan=False):
    """Where two native arrays of one shape and dtype differ in a bit."""
    differs = bits(got) != bits(expected)
    if any_nan and got.dtype in FORMATS:
        got, expected = np.atleast_1d(got, expected)
        differs = differs & ~(np.isnan(widened(got)) & np.isnan(widened(expected)))
    return np.argwhere(np.atleast_1d(differs))


def assert_same(got, expected, *, any_nan=False):
    """Equal in shape, dtype and every bit; with ``any_nan``, one NaN is as good as another."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype), (
        f"got {got.dtype} {got.shape}, expected {expected.dtype} {expected.shape}"
    )
    if bits(got).tobytes() == bits(expected).tobytes():
        return
    wrong = mismatches(got, expected, any_nan=any_nan)
    if len(wrong):
        at = tuple(wrong[0].tolist())[: got.ndim]
        raise AssertionError(
            f"{len(wrong)} of {got.size} elements differ; at {at}, got {got[at]!r} "
            f"(bytes {bits(got)[at].tobytes().hex()}), expected {expected[at]!r} "
            f"(bytes {bits(expected)[at].tobytes().hex()})"
        )
