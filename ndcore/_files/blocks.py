"""Cutting an array into blocks that lie in long runs of a file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import TypeAlias

from ndcore._core.layout import Layout, Shape

Box: TypeAlias = tuple[slice, ...]


def slowest_first(layout: Layout) -> list[int]:
    return sorted(range(layout.ndim), key=lambda axis: -layout.strides[axis])


def block_shape(layouts: Sequence[Layout], max_bytes: int) -> Shape:
    """A block whose runs are long in each of these dense layouts of one shape.

    Whole rows of one side of a transpose are single elements of the other, so the block grows
    along whichever layout has the shorter runs.
    """
    shape = layouts[0].shape
    max_size = max_bytes // max(layout.dtype.itemsize for layout in layouts)
    block = [1] * len(shape)
    while unfinished := [run for layout in layouts if (run := _run(layout, block))]:
        _, axis = min(unfinished)
        longer = min(2 * block[axis], shape[axis], max_size // (prod(block) // block[axis]))
        if longer <= block[axis]:
            break
        block[axis] = longer
    return tuple(block)


def _run(layout: Layout, block: Sequence[int]) -> tuple[int, int] | None:
    """The bytes in one run of a block, and the axis that ends it; None if it is the whole array."""
    for axis in reversed(slowest_first(layout)):
        if block[axis] < layout.shape[axis]:
            return block[axis] * layout.strides[axis], axis
    return None


def boxes(shape: Shape, block: Shape) -> Iterator[Box]:
    """The blocks in C order."""
    if 0 in shape:
        return iter(())
    cuts = [
        [slice(start, min(start + step, extent)) for start in range(0, extent, step)]
        for extent, step in zip(shape, block, strict=True)
    ]
    return product(*cuts)


def runs(layout: Layout, box: Box) -> tuple[list[int], int]:
    """Where the runs of a box start in a C-order layout, and their length, in bytes."""
    starts, length = [layout.offset], layout.dtype.itemsize
    for part, stride in reversed(list(zip(box, layout.strides, strict=True))):
        if len(starts) == 1 and length == stride:
            starts, length = [starts[0] + part.start * stride], (part.stop - part.start) * stride
        else:
            starts = [k * stride + start for k in range(part.start, part.stop) for start in starts]
    return starts, length
