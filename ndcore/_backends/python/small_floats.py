"""Floats of 8 and 4 bits, as codes in a uint8."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from ndcore._core.dtypes import BYTE, FLOAT32, TABLE, Array, as_dtype

_EXPONENT = 0x7F800000  # of a float32


class _Format(NamedTuple):
    mantissa_bits: int
    bias: int
    nan: int  # 0x80 where that is not negative zero


_FORMATS = {
    "float8_e4m3fn": _Format(3, 7, 0x7F),
    "float8_e5m2": _Format(2, 15, 0x7E),
    "float8_e4m3fnuz": _Format(3, 8, 0x80),
    "float8_e5m2fnuz": _Format(2, 16, 0x80),
    "float4_e2m1fn": _Format(1, 1, 0),
}


@cache
def _values(name: str) -> Array:
    codes = np.arange(2 ** TABLE[name].bits, dtype=BYTE)
    with np.errstate(invalid="ignore"):
        return codes.view(as_dtype(name)).astype(FLOAT32)


def decoded(codes: Array, name: str) -> Array:
    """The float32 value of each code."""
    values: Array = _values(name)[codes]
    return values


def encoded(values: Array, name: str) -> Array:
    """The nearest code to each float32. Only e5m2 overflows; the others saturate."""
    mantissa_bits, bias, nan = _FORMATS[name]
    row = TABLE[name]
    assert row.largest is not None
    # In e5m2, the power of two after the largest value has infinity's code.
    limit = np.float32(65536 if name == "float8_e5m2" else row.largest)
    bits = values.view(np.uint32)
    size = bits & 0x7FFFFFFF
    clamped = np.minimum(size, limit.view(np.uint32))
    # Beside the anchor, a float32's last place is the code's, so the addition rounds.
    dropped, least_normal = 23 - mantissa_bits, (128 - bias) << 23
    exponent = np.maximum(clamped & _EXPONENT, least_normal)
    anchor = exponent + (dropped << 23)
    significand = (clamped.view(FLOAT32) + anchor.view(FLOAT32)).view(np.uint32) - anchor
    codes: Array = (significand + ((exponent - least_normal) >> dropped)).astype(BYTE)
    codes[size > _EXPONENT] = nan
    is_negative = np.signbit(values) & (codes != 0) if nan == 0x80 else np.signbit(values)
    codes |= is_negative.view(BYTE) << (row.bits - 1)
    return codes
