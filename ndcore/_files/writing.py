"""Writing a lazy tensor into a file, a block at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import prod
from typing import TypeAlias

from ndcore._core.blocks import Box, runs
from ndcore._core.dtypes import Array, DType
from ndcore._core.layout import Shape, dense_strides
from ndcore._files.lazy_tensor import LazyTensor, permuted
from ndcore._files.sink import Sink
from ndcore._files.source import bytes_of
from ndcore._files.stored import as_dense, dense_layout
from ndcore._ops.lazy.block_loop import blocks_of, copy_blocks

BLOCK_BYTES = 64 << 20  # This makes the runs long on both sides of a transpose.
_IN_ORDER_BYTES = 2 << 20  # Where they are long anyway, a block had better stay in cache.
_WIDEST_SOURCE = 16  # A tensor's source may be this many times its size.

Advance: TypeAlias = Callable[[int], None]  # takes the bytes just written
Writer: TypeAlias = Callable[[Sink, Advance], object]
Progress: TypeAlias = Callable[[int, int], object] | None  # takes the bytes done, and their total


def write_tensor(
    tensor: LazyTensor, sink: Sink, dtype: DType, order: str, advance: Advance
) -> None:
    """Writes its elements densely, in the byte order of ``dtype``. The sink is left after them."""
    if tensor.nbytes * _WIDEST_SOURCE <= min(BLOCK_BYTES, _IN_ORDER_BYTES):
        values = tensor.load()
        advance(sink.write(bytes_of(as_dense(values.T if order == "f" else values, dtype))))
        return
    if order == "f":
        tensor = permuted(tensor, tuple(reversed(range(tensor.ndim))))
    region = _Region(tensor, dtype, sink)
    copy_blocks(tensor, region, max_bytes=region.max_bytes, advance=advance)


def boxes_of(tensor: LazyTensor) -> Iterator[Box]:
    """The blocks in which it would be written to a file that can seek."""
    region = _Region(tensor, tensor.dtype, Sink(None, seekable=True))
    return blocks_of(tensor, region, max_bytes=region.max_bytes)


class _Region:
    """The place of a tensor in a sink, as a store whose chunks are what must be written at once."""

    def __init__(self, tensor: LazyTensor, dtype: DType, sink: Sink) -> None:
        self.shape, self.dtype, self._sink = tensor.shape, dtype, sink
        self._layout = dense_layout(tensor.shape, dtype)._replace(offset=sink.tell())
        strides = tensor.strides or dense_strides(tensor.shape, dtype.itemsize)
        steps = [stride for stride, extent in zip(strides, self.shape, strict=True) if extent > 1]
        widest = max(dtype.itemsize, min(steps, default=1))
        budget, self.chunks = BLOCK_BYTES, tensor.chunks
        if steps == sorted(steps, reverse=True):
            rows = _whole_rows(tensor.chunks or (1,) * tensor.ndim, self.shape)
            if not sink.can_seek or prod(rows) * widest <= BLOCK_BYTES:
                budget, self.chunks = min(BLOCK_BYTES, _IN_ORDER_BYTES), rows
        elif not sink.can_seek:
            self.chunks = self.shape
        self.max_bytes = budget * dtype.itemsize // widest

    def __setitem__(self, box: Box, values: Array) -> None:
        memory = bytes_of(as_dense(values, self.dtype))
        starts, length = runs(self._layout, box)
        for index, start in enumerate(starts):
            if start != self._sink.tell():
                self._sink.seek(start)
            self._sink.write(memory[index * length : (index + 1) * length])


def _whole_rows(chunks: Shape, shape: Shape) -> Shape:
    """The least block of these chunks that is one run of C order."""
    lengths = tuple(map(min, chunks, shape))
    first = next((axis for axis, length in enumerate(lengths) if length > 1), len(shape))
    return lengths[: first + 1] + shape[first + 1 :]


def counter(progress: Progress, total: int) -> Advance:
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress is not None:
            progress(done, total)

    advance(0)
    return advance
