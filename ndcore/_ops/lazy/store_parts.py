"""Ops that take a part of a store, and read only that part."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

from ndcore._backends.python.indices import checked_indices
from ndcore._core.arguments import integers, one_axis
from ndcore._core.blocks import Box, block_shape, boxes
from ndcore._core.dtypes import Array
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._dispatch.operands import as_operand
from ndcore._interop.stores import Store
from ndcore._ops import slicing
from ndcore._ops.lazy.block_loop import BLOCK_BYTES, block_for

# Reading this much of a store without chunks costs about as much as starting a read.
_NEARBY_BYTES = 64 << 10
_PAGE_BYTES = 4096  # No file is read in smaller pieces.
_MOST_OF_IT = 4  # A store that is at most this many times the result is read in large blocks.


def ranges_of(name: str, plan: Plan, args: tuple[Any, ...]) -> list[range]:
    """The positions that ``slice`` or ``strided_slice`` takes along each axis of its input."""
    x = plan.inputs[0]
    if name == "slice":
        spans = zip(integers(args[0], "the starts"), plan.outputs[0].shape, strict=True)
        return [range(start, start + count) for start, count in spans]
    ranges = [range(extent) for extent in x.shape]
    for entry, axis in slicing.with_axes(x, slicing.entries_of(*args[:4])):
        if entry is not None and entry is not ...:
            picked = ranges[axis][entry]
            ranges[axis] = range(picked, picked + 1) if isinstance(picked, int) else picked
    return ranges


def ascending(positions: range) -> slice:
    """A slice with a positive step that takes the same positions, of which there are some."""
    low, high = sorted((positions[0], positions[-1]))
    return slice(low, high + 1, abs(positions.step) if low < high else 1)


def _sliced(name: str, store: Store, plan: Plan, _: Sequence[Any], args: tuple[Any, ...]) -> Array:
    result, ranges = plan.outputs[0], ranges_of(name, plan, args)
    if not result.size:
        return np.empty(result.shape, store.dtype)
    backward = tuple(axis for axis, positions in enumerate(ranges) if positions.step < 0)
    part = store[tuple(map(ascending, ranges))]
    return (np.flip(part, backward) if backward else part).reshape(result.shape)


def _gathered(
    name: str, store: Store, plan: Plan, operands: Sequence[Any], args: tuple[Any, ...]
) -> Array:
    indices = as_operand(operands[0]).array
    if name == "gather":
        axis, indices = one_axis(args[0], store.ndim), indices[..., None]
    else:
        axis = 0
    depth = indices.shape[-1]
    result = np.zeros(plan.outputs[0].shape, store.dtype)
    if not depth:
        return np.broadcast_to(store.whole(), result.shape)
    columns = [checked_indices(indices[..., k], store.shape[axis + k]) for k in range(depth)]
    coordinates = np.stack([column.ravel() for column in columns], 1)
    if result.size:
        shape = (*store.shape[:axis], len(coordinates), *store.shape[axis + depth :])
        _gather_into(result.reshape(shape), store, coordinates, axis)
    return result


def _gather_into(result: Array, store: Store, coordinates: Array, axis: int) -> None:
    """Each group of coordinates is read as the box around it, a block at a time."""
    indexed = slice(axis, axis + coordinates.shape[1])
    for rows in _groups(coordinates, _cell(store, axis, result.size)[indexed]):
        low, high = coordinates[rows].min(0), coordinates[rows].max(0) + 1
        around = tuple(map(slice, low.tolist(), high.tolist()))
        picked = (*[slice(None)] * axis, *(coordinates[rows] - low).T)
        for box in _boxes_beside(store, indexed, tuple((high - low).tolist())):
            before, after = box[:axis], box[indexed.stop :]
            place: Any = (*before, rows, *after)
            result[place] = store[(*before, *around, *after)][picked]


def _cell(store: Store, axis: int, wanted: int) -> Shape:
    """The shape of a part of the store that is cheaper to read at once than in pieces."""
    every = tuple(range(store.ndim))
    if prod(store.shape) <= _MOST_OF_IT * wanted:
        return block_for(store, None, every)
    nearby = max(_NEARBY_BYTES // prod(store.shape[:axis]), _PAGE_BYTES)
    return store.chunks or block_for(store, None, every, nearby)


def _groups(coordinates: Array, cell: Shape) -> list[Array]:
    """The numbers of the rows that point into each cell of a grid."""
    cells = coordinates // cell
    order = np.lexsort(cells.T[::-1])
    return np.split(order, np.flatnonzero(np.diff(cells[order], axis=0).any(1)) + 1)


def _boxes_beside(store: Store, indexed: slice, lengths: Shape) -> Iterator[Box]:
    """The blocks of a part that has these lengths along the indexed axes, which are not cut."""
    shape, chunks = list(store.shape), list(store.chunks or (1,) * store.ndim)
    shape[indexed] = chunks[indexed] = lengths
    part = Layout(tuple(shape), store.strides, store.dtype)
    return boxes(part.shape, block_shape([part], BLOCK_BYTES, written_chunks=tuple(chunks)))


# Each gives the op's result, or a view that equals it, from the plan of the call on a stand-in.
READERS: dict[str, Callable[[str, Store, Plan, Sequence[Any], tuple[Any, ...]], Array]] = {
    "slice": _sliced,
    "strided_slice": _sliced,
    "gather": _gathered,
    "gather_nd": _gathered,
}
