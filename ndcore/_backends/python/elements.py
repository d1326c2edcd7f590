"""Elements by linear index, in logical C order. The compiled twin is ``_elements.pyx``."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._backends.python.casts import convert_into
from ndcore._backends.python.indices import checked_indices
from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import Array, native
from ndcore._core.errors import BoundsError


def load(array: Array, index: int) -> Any:
    """One element of a dtype that can be cast, as a Python number."""
    if not -array.size <= index < array.size:
        raise _out_of_range(array, index)
    if array.dtype.isnative:
        return array.item(index)
    # The raw bytes are swapped, because ml_dtypes 0.5 does not swap its own types.
    return _raw(array).flat[[index]].byteswap().view(native(array.dtype)).item()


def store(array: Array, index: int, number: float) -> None:
    if not -array.size <= index < array.size:
        raise _out_of_range(array, index)
    converted = np.empty(1, array.dtype)
    convert_into(converted, np.array([number]))
    _raw(array).flat[index] = _raw(converted)[0]


def take(array: Array, indices: Array) -> Array:
    found: Array = _raw(array).flat[checked_indices(indices, array.size)]
    return found.view(array.dtype)


def put(array: Array, indices: Array, values: Array) -> None:
    _raw(array).flat[checked_indices(indices, array.size)] = _raw(values)


def _raw(array: Array) -> Array:
    return (array if array.ndim else array.reshape(1)).view(raw_dtype(array.itemsize))


def _out_of_range(array: Array, index: int) -> BoundsError:
    return BoundsError(f"index {index} is out of range for length {array.size}")
