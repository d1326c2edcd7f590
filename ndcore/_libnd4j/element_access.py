"""The general forms of ``e`` and ``p``: by coordinates, in batches, and for any dtype."""

from __future__ import annotations

from typing import Any

import numpy as np

import ndcore
from ndcore._backends.seam import Elements
from ndcore._core.arguments import integer
from ndcore._core.byte_order import is_swapped
from ndcore._core.dtypes import Array, is_castable
from ndcore._core.errors import BoundsError
from ndcore._core.memory import require_writable
from ndcore._interop.freezing import freeze
from ndcore._interop.operand_values import index_array, values_for


def read(array: Array, elements: Elements, index: tuple[Any, ...]) -> Any:
    position = _position(array, index)
    if isinstance(position, int) and is_castable(array.dtype):
        return elements.get(position)
    indices = index_array(position)
    found = elements.take(indices.ravel()).reshape(indices.shape)
    if is_swapped(found.dtype):
        found = ndcore.identity(found)
    return found.item() if isinstance(position, int) else found


def write(array: Array, elements: Elements, index: tuple[Any, ...], value: Any) -> None:
    require_writable(array)
    indices = index_array(_position(array, index))
    values = np.empty(indices.shape, array.dtype)
    ndcore.fill_as(values, values_for(value, array.dtype), out=values)
    elements.put(indices.ravel(), values.ravel())


def _position(array: Array, index: tuple[Any, ...]) -> int | Array:
    """One linear index, or an array of them."""
    if len(index) == 1:
        indices = index_array(index[0])
        return indices if indices.ndim else int(indices)
    if len(index) != array.ndim:
        raise BoundsError(f"needs one index or {array.ndim} coordinates, got {len(index)}")
    position = 0
    for axis, (entry, extent) in enumerate(zip(index, array.shape, strict=True)):
        coordinate = integer(freeze(entry), "a coordinate")
        if not -extent <= coordinate < extent:
            raise BoundsError(
                f"index {coordinate} is out of range for axis {axis} of {array.shape}"
            )
        position = position * extent + coordinate % extent
    return position
