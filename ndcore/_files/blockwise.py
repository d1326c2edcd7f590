"""Moving an array into a file a block at a time, in bounded memory.

The files are read and written rather than mapped. Mapped pages would count as resident, and a full
disk or a shrinking input would raise SIGBUS instead of an error.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from ndcore._core.blocks import Box, block_shape, boxes, runs, shape_of_box, slowest_first
from ndcore._core.dtypes import Array, DType, native
from ndcore._core.layout import Layout, Shape
from ndcore._files.entries import Entry, blank, bytes_of, dense_layout, is_verbatim, transcode
from ndcore._files.sink import Sink
from ndcore._files.source import Source

BLOCK_BYTES = 64 << 20  # makes the runs long on both sides of a transpose
_IN_ORDER_BYTES = 2 << 20  # where they are long anyway, a block had better stay in cache

Reader: TypeAlias = Callable[[Box], Array]
Opener: TypeAlias = Callable[[], AbstractContextManager[Source]]
Advance: TypeAlias = Callable[[int], None]  # takes the bytes just written
Writer: TypeAlias = Callable[[Sink, Advance], None]


class Tensor(NamedTuple):
    """An array that is to be written. It holds neither memory nor a file until it is opened."""

    shape: Shape
    dtype: DType  # of the result, to which the values that are read get cast
    open: Callable[[], AbstractContextManager[Reader]]
    stored: Layout | None = None  # how its source lies in a file; None if that is in memory
    chunks: Shape | None = None  # it can be read only in multiples of these
    order: str = "c"
    factors: Mapping[str, float | str] = {}  # further arguments of ``convert``
    packed: str | None = None

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize


def held_tensor(shape: Shape, dtype: DType, load: Callable[[], Array]) -> Tensor:
    """One that is whole in memory while it is open."""

    @contextmanager
    def opened() -> Iterator[Reader]:
        array = load()
        yield lambda box: array[box] if box else array

    return Tensor(shape, native(dtype), opened)


def tensor_of(entry: Entry, opener: Opener) -> Tensor:
    """``opener`` gives the entry's file, later on."""
    layout = entry.layout
    if entry.position is None or not layout.permute(slowest_first(layout)).is_dense():
        array = None if entry.lasts else entry.read()
        load = entry.read if array is None else lambda: array
        return held_tensor(layout.shape, layout.dtype, load)._replace(packed=entry.packed)
    stored = layout._replace(offset=entry.position)

    @contextmanager
    def opened() -> Iterator[Reader]:
        if entry.verify:
            entry.verify()
        with opener() as source:
            yield lambda box: _read_box(source, stored, box)

    return Tensor(layout.shape, native(layout.dtype), opened, stored, packed=entry.packed)


def permuted(tensor: Tensor, axes: Shape) -> Tensor:
    inverse = sorted(range(len(axes)), key=axes.__getitem__)

    @contextmanager
    def opened() -> Iterator[Reader]:
        with tensor.open() as read:
            yield lambda box: read(tuple(box[axis] for axis in inverse)).transpose(axes)

    return tensor._replace(
        shape=tuple(tensor.shape[axis] for axis in axes),
        open=opened,
        stored=tensor.stored and tensor.stored.permute(axes),
        chunks=tensor.chunks and tuple(tensor.chunks[axis] for axis in axes),
    )


def whole(tensor: Tensor) -> Array:
    with tensor.open() as read:
        return read(_all_of(tensor.shape))


def _all_of(shape: Shape) -> Box:
    return tuple(slice(0, extent) for extent in shape)


def write_tensor(tensor: Tensor, sink: Sink, dtype: DType, advance: Advance) -> None:
    """Write its elements densely as ``dtype``, and leave the sink after them."""
    if tensor.order == "f":
        tensor = permuted(tensor, tuple(reversed(range(len(tensor.shape)))))
    written = dense_layout(tensor.shape, dtype)._replace(offset=sink.tell())
    with tensor.open() as read:
        for box in cut(tensor, in_turn=not sink.can_seek):
            _write_box(sink, written, box, _encoded(read(box), dtype, tensor.factors))
            advance(prod(shape_of_box(box)) * dtype.itemsize)


def cut(tensor: Tensor, *, in_turn: bool = False) -> Iterator[Box]:
    """Its blocks. With ``in_turn`` each is one run of C order, however large that makes it."""
    shape, stored, chunks = tensor.shape, tensor.stored, tensor.chunks
    budget = min(BLOCK_BYTES, _IN_ORDER_BYTES)
    if 0 < tensor.nbytes <= budget // 16:  # even if its source is 16 times as wide
        return iter([_all_of(shape)])
    layouts = [dense_layout(shape, tensor.dtype)]
    if stored is not None and stored.is_dense():
        layouts.append(dense_layout(shape, stored.dtype))
    elif stored is not None and in_turn:
        chunks = tuple(extent or 1 for extent in shape)
    elif stored is not None:
        layouts, budget = [stored, *layouts], BLOCK_BYTES
    if chunks:
        # Chunks that span rows make short runs, unless the block takes those rows whole.
        first = next((k for k, n in enumerate(chunks) if min(n, shape[k]) > 1), len(shape))
        rows = (*chunks[: first + 1], *(extent or 1 for extent in shape[first + 1 :]))
        widest = max(layout.dtype.itemsize for layout in layouts)
        if in_turn or prod(map(min, rows, shape)) * widest <= BLOCK_BYTES:
            chunks = rows
        else:
            budget = BLOCK_BYTES
    return boxes(shape, block_shape(layouts, budget, written_chunks=chunks))


def _encoded(values: Array, dtype: DType, factors: Mapping[str, float | str]) -> Array:
    if values.flags.c_contiguous and is_verbatim(values.dtype, dtype) and not factors:
        return values
    result = blank(values.shape, dtype)
    transcode(values, result, **factors)
    return result


def _read_box(source: Source, layout: Layout, box: Box) -> Array:
    axes = slowest_first(layout)
    box = tuple(box[axis] for axis in axes)
    values = np.empty(shape_of_box(box), layout.dtype)
    if values.size:
        memory, (starts, length) = bytes_of(values), runs(layout.permute(axes), box)
        for index, start in enumerate(starts):
            source.read_at(start, memory[index * length : (index + 1) * length])
    return values.transpose(np.argsort(axes))


def _write_box(sink: Sink, layout: Layout, box: Box, values: Array) -> None:
    memory, (starts, length) = bytes_of(values), runs(layout, box)
    for index, start in enumerate(starts):
        if start != sink.tell():
            sink.seek(start)
        sink.write(memory[index * length : (index + 1) * length])
