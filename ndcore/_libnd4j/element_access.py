"""``e`` and ``p`` for any indices, values and dtype, and their errors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ndcore._backends.array_core import compiled_first
from ndcore._backends.python import elements
from ndcore._core.arguments import integer
from ndcore._core.byte_order import is_swapped
from ndcore._core.dtypes import Array, DType, is_castable, require_plain
from ndcore._core.errors import BoundsError
from ndcore._core.memory import note_write, require_writable
from ndcore._interop.freezing import freeze
from ndcore._interop.operand_values import index_array, narrowed, values_for
from ndcore._ops.making import fill_as, identity

if TYPE_CHECKING:
    from ndcore._libnd4j.fields import ArrayFields


def read(owner: ArrayFields, index: tuple[Any, ...]) -> Any:
    array = owner._array
    require_plain(array.dtype)
    position = _position(array, index)
    if isinstance(position, int) and is_castable(array.dtype):
        return elements.load(array, position)
    indices = index_array(position) if isinstance(position, int) else position
    found = take(owner, indices.ravel()).reshape(indices.shape)
    if is_swapped(found.dtype):
        found = identity(found)
    return found.item() if isinstance(position, int) else found


def write(owner: ArrayFields, index: tuple[Any, ...], value: Any) -> None:
    array = owner._array
    require_plain(array.dtype)
    require_writable(array)
    position = _position(array, index)
    if isinstance(position, int) and type(value) in (int, float) and is_castable(array.dtype):
        elements.store(array, position, narrowed(value, array.dtype))
        note_write(array)
        return
    indices = index_array(position)
    values = values_for(value, array.dtype)
    if (values.shape, values.dtype) == (indices.shape, array.dtype):
        values = values.copy()  # They may be elements of the array.
    else:
        values = fill_as(target := np.empty(indices.shape, array.dtype), values, out=target)
    put(owner, indices.ravel(), values.ravel())


@compiled_first
def take(owner: ArrayFields, indices: Array, /) -> Array:
    return elements.take(owner._array, indices)


@compiled_first
def put(owner: ArrayFields, indices: Array, values: Array, /) -> None:
    array = owner._array
    if array.dtype.names is None:
        elements.put(array, indices, values)
    else:
        _put_records(array, indices.copy(), values)
    note_write(array)


def _put_records(array: Array, indices: Array, values: Array) -> None:
    """The bytes between a record's fields may be other fields of the array that this one views."""
    elements.take(array, indices)  # checks them, even for a record of no fields
    for start, stop in _covered_spans(array.dtype):
        field: Any = {"names": ["span"], "formats": [f"V{stop - start}"], "offsets": [start]}
        record = np.dtype(field | {"itemsize": array.itemsize})
        elements.put(array.view(record)["span"], indices, values.view(record)["span"])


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
        if type(index[0]) is int:
            return index[0]
        indices = index_array(index[0])
        return indices if indices.ndim else int(indices)
    if len(index) != array.ndim:
        raise BoundsError(f"needs one index or {array.ndim} coordinates, got {len(index)}")
    position = 0
    for axis, (entry, extent) in enumerate(zip(index, array.shape, strict=True)):
        coordinate = entry if type(entry) is int else integer(freeze(entry), "a coordinate")
        if not -extent <= coordinate < extent:
            raise BoundsError(
                f"index {coordinate} is out of range for axis {axis} of {array.shape}"
            )
        position = position * extent + coordinate % extent
    return position
