"""Numbers and indices as run-time operands."""

from __future__ import annotations

import math
import reprlib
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
from ndcore._core.scalars import plain_number
from ndcore._interop.importing import LISTS, import_array, with_arrays_read


def narrowed(value: int, dtype: DType) -> int | float:
    """A number of at most 64 bits that casts to ``dtype`` as the unbounded integer should."""
    if -(2**63) <= value < 2**64:
        return value
    return value % 2**64 if is_integer(dtype) else _as_float(value, dtype)


def _as_float(value: int, dtype: DType) -> float:
    magnitude = abs(value)
    if native(dtype) != FLOAT64:
        # Round to odd, so that the cast that follows is the only rounding.
        dropped = max(magnitude.bit_length() - 53, 0)
        magnitude = (magnitude >> dropped | bool(magnitude % (1 << dropped))) << dropped
    rounded = float(magnitude) if magnitude < 2**1024 - 2**970 else math.inf
    return rounded if value >= 0 else -rounded


def _as_integer(value: float, dtype: DType) -> int:
    limits = np.iinfo(native(dtype))
    return 0 if value != value else int(min(max(value, limits.min), limits.max))


def _listed_values(values: Any, dtype: DType) -> Array:
    """A list as an array whose cast to ``dtype`` is the only rounding of its integers."""
    values = with_arrays_read(values)
    array = import_array(values)
    # NumPy holds integers as float64 if floats are among them, or if no integer type has them all.
    if array.dtype.kind != "O" and not (array.dtype.kind == "f" and _has_wide_entries(array)):
        return array
    entries = [plain_number(entry) for entry in np.array(values, object).flat]
    numbers = [entry for entry in entries if isinstance(entry, int | float)]
    if len(numbers) < len(entries):
        return array
    if is_integer(dtype):
        if not all(isinstance(n, int) for n in numbers):  # a list of floats, which saturate
            numbers = [_as_integer(n, dtype) for n in numbers]
        return np.array([n % 2**64 for n in numbers], np.uint64).reshape(array.shape)
    floats = [_as_float(n, dtype) if isinstance(n, int) else n for n in numbers]
    return np.array(floats, FLOAT64).reshape(array.shape)


def _has_wide_entries(array: Array) -> bool:
    return array.dtype == FLOAT64 and bool((np.abs(array) >= 2.0**53).any())


def is_array(value: Any) -> bool:
    """Whether a value is an array of some kind, as opposed to a number or a list."""
    return hasattr(value, "shape") and not isinstance(value, np.generic)


def values_for(value: Any, dtype: DType) -> Array:
    """``value`` as an array that a step can copy into an array of ``dtype``."""
    if is_castable(dtype):
        if type(value) is float:
            return np.asarray(value)
        if isinstance(value, int):
            return np.asarray(narrowed(value, dtype))
        array = _listed_values(value, dtype) if isinstance(value, LISTS) else import_array(value)
        # A float8 also takes whatever ml_dtypes can store in one.
        if is_readable(array.dtype) or not is_float8(dtype):
            return array
    require_plain(dtype)
    if type(value) is int and value == 0 and dtype.kind == "V":
        return np.zeros((), native(dtype))  # NumPy has no number that it stores as raw bytes
    if isinstance(value, LISTS):
        value = with_arrays_read(value)
    elif is_array(value):
        value = import_array(value)
    else:
        (value,) = with_arrays_read([value])
    try:
        return np.asarray(value, native(dtype))
    except (TypeError, ValueError, OverflowError) as error:
        raise DTypeError(f"cannot store {reprlib.repr(value)} as {dtype}") from error


def index_array(value: Any, what: str = "indices") -> Array:
    """``value`` as an array of integers."""
    array = import_array(value)
    if array.dtype.kind in "iu":
        return array
    if array.size == 0 and not hasattr(value, "dtype"):
        return array.astype(INT64)
    if array.dtype.kind in "Of" and isinstance(value, (int, *LISTS)):
        exact = np.array(value, object)
        if all(isinstance(entry, int | np.integer) for entry in exact.flat):
            if all(-(2**63) <= entry < 2**63 for entry in exact.flat):
                return exact.astype(INT64)  # NumPy's int64 beside its uint64
            raise BoundsError(f"{what} must fit 64 bits")
    raise DTypeError(f"{what} must be integers, got {array.dtype}")
