"""The extras word of a shape info: dtype bits and flags."""

from __future__ import annotations

from ndcore._dtypes import DType, as_dtype
from ndcore._errors import DTypeError

EMPTY = 8
_UNSIGNED = 1 << 23
DTYPE_BITS = {
    "bfloat16": 1 << 11,
    "float16": 1 << 12,
    "float32": 1 << 13,
    "float64": 1 << 14,
    "int8": 1 << 15,
    "int16": 1 << 16,
    "int32": 1 << 17,
    "int64": 1 << 18,
    "bool": 1 << 19,
    "uint8": 1 << 15 | _UNSIGNED,
    "uint16": 1 << 16 | _UNSIGNED,
    "uint32": 1 << 17 | _UNSIGNED,
    "uint64": 1 << 18 | _UNSIGNED,
}
_NAMES = {bits: name for name, bits in DTYPE_BITS.items()}
# Extra properties, and from bit 25 up: padded or a view, needs a copy, takes an input's offset.
_HINTS = 1 << 21 | (1 << 38) - (1 << 25)


def dtype_in(extras: int) -> DType:
    name = _NAMES.get(extras & ~(EMPTY | _HINTS))
    if name is None:
        raise DTypeError(f"extras word {extras} does not describe a dense array of numbers")
    return as_dtype(name)
