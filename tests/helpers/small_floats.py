"""Rounding to floats of 8 and 4 bits, by a search among the values that ml_dtypes gives them."""

import ml_dtypes
import numpy as np

FLOAT8S = [
    np.dtype(getattr(ml_dtypes, f"float8_{name}"))
    for name in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz")
]
E8M0 = np.dtype(ml_dtypes.float8_e8m0fnu)
FLOAT4 = np.dtype(ml_dtypes.float4_e2m1fn)


def every_code(dtype):
    return np.arange(16 if dtype == FLOAT4 else 256, dtype="u1").view(dtype)


def as_float64(values):
    with np.errstate(invalid="ignore"):
        return values.astype("f8")


def magnitudes(dtype):
    """Ascending, as their codes do. Infinity stands where the next finite value would."""
    values = as_float64(every_code(dtype))
    values = values[: len(values) // 2]
    return np.minimum(values[~np.isnan(values)], 65536)


def nearest(values, dtype):
    """float64 ``values`` as ``dtype``: ties go to the even code, and the ends take the rest."""
    steps = magnitudes(dtype)
    ties, size = (steps[:-1] + steps[1:]) / 2, np.abs(values)
    below, above = (np.searchsorted(ties, size, side) for side in ("left", "right"))
    rounded = as_float64(every_code(dtype))[np.where(below % 2, above, below)]
    with np.errstate(invalid="ignore"):
        return np.copysign(np.where(np.isnan(values), np.nan, rounded), values).astype(dtype)


def ties_and_limits(source):
    """Values of a 32- or 64-bit dtype at and beside each float8 value and each tie between two."""
    steps = [np.append(magnitudes(dtype), 2 * magnitudes(dtype)[-1]) for dtype in FLOAT8S]
    points = np.concatenate([*steps, *[(s[:-1] + s[1:]) / 2 for s in steps], [464, 248]])
    word = f"u{source.itemsize}"
    centres = np.concatenate([points, -points]).astype("i8" if source.kind in "iu" else source)
    centres = centres.astype(source).view(word)
    return np.concatenate([centres - 1, centres, centres + 1]).view(source)
