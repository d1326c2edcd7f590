"""Cutting an array into blocks that lie in long runs of a file, or in whole chunks of a store."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import gcd, lcm, prod
from typing import TypeAlias

from ndcore._core.layout import Layout, Shape

Box: TypeAlias = tuple[slice, ...]


def slowest_first(layout: Layout) -> list[int]:
    return sorted(range(layout.ndim), key=lambda axis: -layout.strides[axis])


def block_shape(
    layouts: Sequence[Layout],
    max_bytes: int,
    *,
    read_chunks: Shape | None = None,
    written_chunks: Shape | None = None,
) -> Shape:
    """A block whose runs are long in each of these dense layouts of one shape.

    Whole rows of one side of a transpose are single elements of the other, so the block grows
    along whichever layout has the shorter runs.

    The chunks, if a side has any, are given along the layouts' axes. A block is always made of
    whole written chunks, even if one is above ``max_bytes``, because writing part of a chunk means
    reading it first. It is made of whole read chunks too where they fit; else it cuts few of them.
    """
    shape = tuple(extent or 1 for extent in layouts[0].shape)
    max_size = max_bytes // max(layout.dtype.itemsize or 1 for layout in layouts)
    block = list(map(min, written_chunks or (1,) * len(shape), shape))

    def grow(axis: int, wanted: int, unit: int) -> bool:
        length = min(wanted, shape[axis], max_size // (prod(block) // block[axis]))
        if length < shape[axis]:
            length -= length % unit
        has_grown = length > block[axis]
        block[axis] = max(length, block[axis])
        return has_grown

    units = tuple(block)
    growing = dict(enumerate(read_chunks or ()))
    while growing:
        waste, axis = max((_waste(block[k], n, shape[k]), k) for k, n in growing.items())
        aligned = lcm(units[axis], growing[axis])
        if not (waste and grow(axis, min(2 * block[axis], aligned), units[axis])):
            del growing[axis]

    units = tuple(block)
    while unfinished := [run for layout in layouts if (run := _run(layout, block))]:
        _, axis = min(unfinished)
        if not grow(axis, 2 * block[axis], units[axis]):
            break
    return tuple(block)


def times_read(shape: Shape, block: Shape, chunks: Sequence[int]) -> float:
    """How many of an array's blocks touch one of its chunks, on average."""
    return prod(1 + _waste(*each) for each in zip(block, chunks, shape, strict=True))


def _waste(length: int, chunk: int, extent: int) -> float:
    """What is read in vain along an axis, on average, for each element of a block."""
    return 0 if length >= extent else (min(chunk, extent) - gcd(length, chunk)) / length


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


def shape_of_box(box: Box) -> Shape:
    return tuple(part.stop - part.start for part in box)


def runs(layout: Layout, box: Box) -> tuple[list[int], int]:
    """Where the runs of a box start in a C-order layout, and their length, in bytes."""
    starts, length = [layout.offset], layout.dtype.itemsize
    for part, stride in reversed(list(zip(box, layout.strides, strict=True))):
        if len(starts) == 1 and length == stride:
            starts, length = [starts[0] + part.start * stride], (part.stop - part.start) * stride
        else:
            starts = [k * stride + start for k in range(part.start, part.stop) for start in starts]
    return starts, length
