"""The general forms of ``e`` and ``p``: by coordinates, in batches, and for any dtype."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ndcore._backends.seam import Elements
from ndcore._backends.selection import active_backend
from ndcore._core.arguments import integer
from ndcore._core.byte_order import is_swapped
from ndcore._core.dtypes import Array, DType, is_castable
from ndcore._core.errors import BoundsError
from ndcore._core.memory import require_writable
from ndcore._interop.freezing import freeze
from ndcore._interop.operand_values import index_array, values_for
from ndcore._ops.making import fill_as, identity


def read(array: Array, elements: Elements, index: tuple[Any, ...]) -> Any:
    position = _position(array, index)
    if isinstance(position, int) and is_castable(array.dtype):
        return elements.get(position)
    indices = index_array(position)
    found = elements.take(indices.ravel()).reshape(indices.shape)
    if is_swapped(found.dtype):
        found = identity(found)
    return found.item() if isinstance(position, int) else found


def write(array: Array, elements: Elements, index: tuple[Any, ...], value: Any) -> None:
    require_writable(array)
    indices = index_array(_position(array, index))
    values = np.empty(indices.shape, array.dtype)
    fill_as(values, values_for(value, array.dtype), out=values)
    if array.dtype.names is None:
        elements.put(indices.ravel(), values.ravel())
        return
    # The bytes between a record's fields may be other fields of the array that this one views.
    indices = indices.flatten()
    elements.take(indices)  # checks them, even for a record of no fields
    for start, stop in _covered_spans(array.dtype):
        field: Any = {"names": ["span"], "formats": [f"V{stop - start}"], "offsets": [start]}
        record = np.dtype(field | {"itemsize": array.itemsize})
        target, source = array.view(record)["span"], values.ravel().view(record)["span"]
        active_backend().elements(target).put(indices, source)


def _covered_spans(dtype: DType, start: int = 0) -> Iterator[tuple[int, int]]:
    if dtype.base.names is None:
        if dtype.itemsize:
            yield start, start + dtype.itemsize
        return
    for place in range(start, start + dtype.itemsize, dtype.base.itemsize or 1):
        for name in dtype.base.names:
            field, offset = dtype.base.fields[name][:2]  # type: ignore[index]
            yield from _covered_spans(field, place + offset)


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
