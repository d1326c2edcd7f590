"""Numbers and indices as run-time operands."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ndcore._core.dtypes import (
    FLOAT64,
    INT64,
    Array,
    DType,
    is_castable,
    is_float8,
    is_integer,
    is_readable,
    native,
    require_plain,
)
from ndcore._core.errors import BoundsError, DTypeError
from ndcore._interop.importing import import_array, refuse_hidden


def narrowed(value: int, dtype: DType) -> int | float:
    """A number of at most 64 bits that casts to ``dtype`` as the unbounded integer should."""
    if -(2**63) <= value < 2**64:
        return value
    if is_integer(dtype):
        return value % 2**64
    magnitude = abs(value)
    if native(dtype) != FLOAT64:
        # Round to odd, so that the cast that follows is the only rounding.
        dropped = magnitude.bit_length() - 53
        magnitude = (magnitude >> dropped | bool(magnitude % (1 << dropped))) << dropped
    rounded = float(magnitude) if magnitude < 2**1024 - 2**970 else math.inf
    return rounded if value > 0 else -rounded


def is_array(value: Any) -> bool:
    """Whether a value is an array of some kind, as opposed to a number or a list."""
    return hasattr(value, "shape") and not isinstance(value, np.generic)


def values_for(value: Any, dtype: DType) -> Array:
    """``value`` as an array that a step can copy into an array of ``dtype``."""
    if is_castable(dtype):
        array = np.asarray(narrowed(value, dtype)) if type(value) is int else import_array(value)
        # A float8 also takes whatever ml_dtypes can store in one.
        if is_readable(array.dtype) or not is_float8(dtype):
            return array
    require_plain(dtype)
    if type(value) is int and value == 0 and dtype.kind == "V":
        return np.zeros((), native(dtype))  # NumPy has no number that it stores as raw bytes
    if is_array(value):
        value = import_array(value)
    elif isinstance(value, list | tuple):
        refuse_hidden(value)
    try:
        return np.asarray(value, native(dtype))
    except (TypeError, ValueError, OverflowError) as error:
        raise DTypeError(f"cannot store {value!r} as {dtype}") from error


def index_array(value: Any, what: str = "indices") -> Array:
    """``value`` as an array of integers."""
    array = import_array(value)
    if array.dtype.kind in "iu":
        return array
    if array.size == 0 and not hasattr(value, "dtype"):
        return array.astype(INT64)
    if array.dtype.kind == "O" and all(type(entry) is int for entry in array.flat):
        raise BoundsError(f"{what} must fit 64 bits")
    raise DTypeError(f"{what} must be integers, got {array.dtype}")
