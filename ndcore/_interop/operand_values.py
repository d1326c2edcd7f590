"""Numbers, text and indices as run-time operands.

An array is cast by ndcore's rules, which wrap integers. A value that is spelled out, alone or in a
list, must fit: an integer dtype takes no integer outside its range, no NaN and no infinity, and
text is never cut short.
"""

from __future__ import annotations

import math
import reprlib
from typing import Any

import numpy as np

from ndcore._core.dtypes import (
    BYTE,
    FLOAT64,
    INT64,
    INTEGERS,
    Array,
    DType,
    is_castable,
    is_coded,
    is_float8,
    is_readable,
    native,
    require_plain,
    values_of_codes,
)
from ndcore._core.errors import ArgumentError, BoundsError, DTypeError, NdcoreError
from ndcore._core.scalars import plain_number
from ndcore._interop.importing import LISTS, import_array, with_arrays_read

_SPELLED = (*LISTS, range, int, float, np.generic)

# The values of each integer dtype, by the name of its scalar type. The last six are ml_dtypes'.
_RANGES = {
    **{name: range(np.iinfo(name).min, np.iinfo(name).max + 1) for name in INTEGERS},
    **{f"int{bits}": range(-(2**bits) // 2, 2**bits // 2) for bits in (1, 2, 4)},
    **{f"uint{bits}": range(2**bits) for bits in (1, 2, 4)},
}
_RANGES_BY_TYPE: dict[type, range | None] = {}
# The integers that go to each of NumPy's own castable types with no further look.
_PLAIN_INTEGERS = {
    np.dtype(char).type: _RANGES.get(np.dtype(char).name, _RANGES["int64"])
    for char in "?bhilqBHILQefd"
}


class _MisfitError(ArgumentError, OverflowError):
    """A value does not fit its dtype. A NumPy user would catch ``OverflowError``."""


def integer_range(dtype: DType) -> range | None:
    """The values of an integer dtype, or None for any other dtype."""
    if dtype.type not in _RANGES_BY_TYPE:  # ``dtype.name`` takes microseconds
        _RANGES_BY_TYPE[dtype.type] = _RANGES.get(dtype.name)
    return _RANGES_BY_TYPE[dtype.type]


def _misfit(value: object, dtype: DType) -> _MisfitError:
    # Python refuses to print an integer of thousands of digits.
    is_huge = isinstance(value, int) and value.bit_length() > 128
    shown = "an integer of more than 128 bits" if is_huge else reprlib.repr(value)
    return _MisfitError(f"{shown} does not fit {native(dtype)}")


def narrowed(number: float, dtype: DType) -> int | float:
    """A Python number that fits ``dtype``, as one of at most 64 bits that casts to it alike."""
    allowed = integer_range(dtype)
    if not isinstance(number, int):
        if allowed and not math.isfinite(number):
            raise _misfit(number, dtype)
        return number
    if allowed and not allowed.start <= number < allowed.stop:
        raise _misfit(number, dtype)
    return number if -(2**63) <= number < 2**64 else _as_float(number, dtype)


def require_in_range(integers: Array, dtype: DType) -> None:
    own, allowed = integer_range(integers.dtype), integer_range(dtype)
    assert own is not None
    assert allowed is not None
    if integers.size and own.start < allowed.start:
        narrowed(int(integers.min()), dtype)
    if integers.size and own.stop > allowed.stop:
        narrowed(int(integers.max()), dtype)


def _as_float(value: int, dtype: DType) -> float:
    magnitude = abs(value)
    if native(dtype) != FLOAT64:
        # Round to odd, so that the cast that follows is the only rounding.
        dropped = max(magnitude.bit_length() - 53, 0)
        magnitude = (magnitude >> dropped | bool(magnitude % (1 << dropped))) << dropped
    rounded = float(magnitude) if magnitude < 2**1024 - 2**970 else math.inf
    return rounded if value >= 0 else -rounded


def _spelled_numbers(values: Any, dtype: DType) -> Array:
    """Numbers that fit ``dtype``, as an array whose cast to it is their only rounding."""
    values = with_arrays_read(values) if isinstance(values, LISTS) else values
    array = import_array(values)
    allowed = integer_range(dtype)
    if array.dtype.kind in "iu":
        if allowed:
            require_in_range(array, dtype)
        return array
    if array.dtype.kind != "O" and not _needs_a_closer_look(array, allowed):
        return array
    entries = [plain_number(entry) for entry in np.array(values, object).flat]
    if not all(isinstance(entry, int | float) for entry in entries):
        return array
    numbers: list[Any] = [narrowed(entry, dtype) for entry in entries]  # type: ignore[arg-type]
    if allowed:
        whole = [int(min(max(number, allowed.start), allowed.stop - 1)) for number in numbers]
        return np.array(whole, native(dtype)).reshape(array.shape)
    floats = [_as_float(n, dtype) if isinstance(n, int) else n for n in numbers]
    return np.array(floats, FLOAT64).reshape(array.shape)


def _needs_a_closer_look(array: Array, allowed: range | None) -> bool:
    """NumPy holds integers as floats if floats are among them, which may hide one or round it."""
    if not (is_castable(array.dtype) or is_coded(array.dtype)):
        return False
    if not allowed and array.dtype != FLOAT64:
        return False
    with np.errstate(invalid="ignore"):  # a signalling NaN would warn
        wide = array.astype(FLOAT64, copy=False)
    if allowed and not ((wide >= allowed.start) & (wide < allowed.stop)).all():
        return True
    return array.dtype == FLOAT64 and bool((np.abs(wide) >= 2.0**53).any())


def is_array(value: Any) -> bool:
    """Whether a value is an array of some kind, as opposed to a number or a list."""
    return hasattr(value, "shape") and not isinstance(value, np.generic)


def is_spelled(value: Any) -> bool:
    """Whether a value is a number or a list. An ``Operand`` is a tuple, and yet an array."""
    return isinstance(value, _SPELLED) and not is_array(value)


def values_for(value: Any, dtype: DType) -> Array:
    """``value`` as an array that a step can copy into an array of ``dtype``."""
    if type(value) is int and value in _PLAIN_INTEGERS.get(dtype.type, ()):
        return np.asarray(value)
    if type(value) is float and dtype.type in _PLAIN_INTEGERS and math.isfinite(value):
        return np.asarray(value)
    if is_castable(dtype):
        if type(value) is int or type(value) is float:
            return np.asarray(narrowed(value, dtype))
        array = _spelled_numbers(value, dtype) if is_spelled(value) else import_array(value)
        if is_coded(array.dtype):
            return _decoded(array)
        # A float8 also takes whatever ml_dtypes can store in one.
        if is_readable(array.dtype) or not is_float8(dtype):
            return array
    return _stored_by_numpy(value, dtype)


def _decoded(codes: Any) -> Array:
    return np.asarray(values_of_codes(codes.dtype)[np.asarray(codes).view(BYTE)])


def _stored_by_numpy(value: Any, dtype: DType) -> Array:
    require_plain(dtype)
    if type(value) is int and value == 0 and dtype.kind == "V":
        return np.zeros((), native(dtype))  # NumPy has no number that it stores as raw bytes
    if isinstance(value, LISTS):
        value = with_arrays_read(value)
    elif is_array(value):
        value = import_array(value)
    else:
        (value,) = with_arrays_read([value])
    if is_float8(dtype) and isinstance(value, np.ndarray | np.generic) and is_coded(value.dtype):
        value = _decoded(value)  # ml_dtypes 0.5 has no casts between some of its own types
    try:
        if _may_lose(value, dtype):
            _require_fit(np.asarray(value, _of_objects(dtype)), dtype)
        return np.asarray(value, native(dtype))
    except NdcoreError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise DTypeError(f"cannot store {reprlib.repr(value)} as {dtype}") from error


def _may_lose(value: Any, dtype: DType) -> bool:
    """NumPy cuts text short and wraps the integers of ml_dtypes, in a record's fields too."""
    if isinstance(value, np.ndarray):
        return dtype.kind in "SU" and not np.can_cast(value.dtype, dtype)
    return dtype.kind in "SUV" or integer_range(dtype) is not None


def _of_objects(dtype: DType) -> DType:
    """A dtype with the same fields, which holds each value as it was given."""
    if dtype.names is None:
        return np.dtype(object)
    return np.dtype([(n, _of_objects(dtype[n].base), dtype[n].shape) for n in dtype.names])


def _require_fit(entries: Array, dtype: DType) -> None:
    if dtype.names is not None:
        for name in dtype.names:
            _require_fit(entries[name], dtype[name].base)
        return
    room = dtype.itemsize // 4 if dtype.kind == "U" else dtype.itemsize
    for entry in map(plain_number, entries.flat):
        if issubclass(dtype.type, np.flexible):
            if len(entry if isinstance(entry, str | bytes) else str(entry)) > room:
                raise _misfit(entry, dtype)
        elif isinstance(entry, int | float):
            # A float must fit as an integer must, because ml_dtypes would wrap it.
            number = narrowed(entry, dtype)
            narrowed(int(number) if integer_range(dtype) else number, dtype)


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
