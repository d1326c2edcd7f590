"""Elements by linear index."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._backends.python.casts import convert_into
from ndcore._backends.python.indices import checked_indices
from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import Array, native
from ndcore._core.errors import BoundsError, OutputError


class Elements:
    def __init__(self, array: Array) -> None:
        self._array = array
        self._raw = np.atleast_1d(array).view(raw_dtype(array.itemsize))

    def _checked(self, index: int) -> int:
        size = self._array.size
        if not -size <= index < size:
            raise BoundsError(f"index {index} is out of range for length {size}")
        return index % size

    def get(self, index: int, /) -> Any:
        index = self._checked(index)
        dtype = self._array.dtype
        if dtype.isnative:
            return self._array.item(index)
        return self._raw.flat[index : index + 1].byteswap().view(native(dtype)).item()

    def set(self, index: int, value: bool | float, /) -> None:
        converted = np.empty(1, self._array.dtype)
        convert_into(converted, np.array([value]))
        self.put(np.array([self._checked(index)]), converted)

    def take(self, indices: Array, /) -> Array:
        found: Array = self._raw.flat[checked_indices(indices, self._array.size)]
        return found.view(self._array.dtype)

    def put(self, indices: Array, values: Array, /) -> None:
        if not self._array.flags.writeable:
            raise OutputError("the target is read-only")
        self._raw.flat[checked_indices(indices, self._array.size)] = values.view(self._raw.dtype)
