"""The extras word of a shape info: dtype bits and flags."""

from __future__ import annotations

from ndcore._core.dtypes import TABLE, DType, as_dtype
from ndcore._core.errors import DTypeError

EMPTY = 8
DTYPE_BITS = {name: row.extras for name, row in TABLE.items() if row.extras}
_NAMES = {bits: name for name, bits in DTYPE_BITS.items()}
# Extra properties, and from bit 25 up: padded or a view, needs a copy, takes an input's offset.
_HINTS = 1 << 21 | (1 << 38) - (1 << 25)


def dtype_in(extras: int) -> DType:
    name = _NAMES.get(extras & ~(EMPTY | _HINTS))
    if name is None:
        raise DTypeError(f"extras word {extras} does not describe a dense array of numbers")
    return as_dtype(name)
