"""The one loop that moves an array a block at a time, between files, stores and memory.

A side is an ndarray, or anything that has a ``shape`` and a ``dtype`` and takes a box in brackets.
It may also have ``strides``, which say how it lies in its file, and ``chunks``.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import dropwhile
from math import prod
from typing import Any

import numpy as np

from ndcore._core.blocks import Box, block_shape, boxes, slowest_first
from ndcore._core.dtypes import Array
from ndcore._core.layout import Layout, Shape, dense_strides

# A block that was read, its result, and each side's own copies of them are in memory at once.
BLOCK_BYTES = 24 << 20
# Where the runs are long anyway, a block had better stay in cache.
_IN_ORDER_BYTES = 2 << 20
# A run in memory is as cheap to start as one in a file that is this many times as long.
_MEMORY_ADVANTAGE = 32


def copy_blocks(
    source: Any,
    target: Any,
    change: Callable[[Array, Box], Array] | None = None,
    *,
    axes: Shape | None = None,
    max_bytes: int | None = None,
    block: Shape | None = None,
    advance: Callable[[int], None] | None = None,
) -> None:
    """Store ``change(values, box)`` at each box of the target, which has the source's ``axes``.

    ``change`` gets the values as the source has them. It may write to an ndarray target itself,
    and return that view. ``block`` replaces the usual shape of a block. ``advance`` is told the
    bytes of each.
    """
    axes = tuple(range(len(source.shape))) if axes is None else axes
    origins = sorted(range(len(axes)), key=axes.__getitem__)
    for box in boxes(target.shape, block or block_for(source, target, axes, max_bytes)):
        values = part_of(source, tuple(box[axis] for axis in origins))
        values = values.transpose(axes) if change is None else change(values, box)
        target[box] = values  # NumPy skips the assignment of a view to itself.
        if advance is not None:
            advance(values.size * target.dtype.itemsize)
        del values  # The next block can then have this memory, which is still in cache.


def blocks_of(
    source: Any, target: Any = None, axes: Shape | None = None, max_bytes: int | None = None
) -> Iterator[Box]:
    """The target's boxes in C order. Without a target, they suit a pass that only reads."""
    axes = tuple(range(len(source.shape))) if axes is None else axes
    shape = tuple(source.shape[axis] for axis in axes)
    return boxes(shape, block_for(source, target, axes, max_bytes))


def block_for(source: Any, target: Any, axes: Shape, max_bytes: int | None = None) -> Shape:
    """A block of whole chunks of the target, and of the source too where those fit.

    For a target without chunks, it has whole chunks of the source however large they are.
    """
    max_bytes = BLOCK_BYTES if max_bytes is None else max_bytes
    in_order_bytes = min(max_bytes, _IN_ORDER_BYTES)
    sides = [source] if target is None else [source, target]
    if prod(source.shape) * max(side.dtype.itemsize for side in sides) <= in_order_bytes:
        return tuple(source.shape[axis] or 1 for axis in axes)
    layouts = [_layout_of(source).permute(axes), *map(_layout_of, sides[1:])]
    written_chunks = getattr(target, "chunks", None)
    if chunks := getattr(source, "chunks", None):
        read_chunks = tuple(chunks[axis] for axis in axes)
        whole = written_chunks or read_chunks
        return block_shape(layouts, max_bytes, read_chunks=read_chunks, written_chunks=whole)
    small = block_shape(layouts, in_order_bytes, written_chunks=written_chunks)
    if all(_is_one_run(layout, small) for layout in layouts):
        return small
    return block_shape(layouts, max_bytes, written_chunks=written_chunks)


def part_of(side: Any, box: Box) -> Array:
    """``side[box]``, as an array even if it has no axes."""
    key: Any = (*box, ...) if isinstance(side, np.ndarray) else box
    part: Array = side[key]
    return part


def _layout_of(side: Any) -> Layout:
    shape, dtype = tuple(side.shape), side.dtype
    strides = getattr(side, "strides", None) or dense_strides(shape, dtype.itemsize)
    weight = _MEMORY_ADVANTAGE if isinstance(side, np.ndarray) else 1
    return Layout(shape, tuple(abs(stride) * weight for stride in strides), dtype)


def _is_one_run(layout: Layout, block: Shape) -> bool:
    inner = list(dropwhile(lambda axis: block[axis] == 1, slowest_first(layout)))[1:]
    return all(block[axis] >= layout.shape[axis] for axis in inner)
