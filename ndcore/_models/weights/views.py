"""Lazy tensors that rearrange others, so that a format can describe its codes to ``dequantize``.

Their readers are partial functions rather than closures, so that they can be pickled.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any, TypeAlias

import numpy as np

from ndcore._core.blocks import Box, shape_of_box
from ndcore._core.dtypes import BYTE, Array, DType
from ndcore._core.layout import Shape
from ndcore._files.lazy_tensor import Derived, LazyTensor, permuted
from ndcore._files.stored import as_dense

Function: TypeAlias = Callable[[Array], Array]

_INT16 = np.dtype(np.int16)
_BAND_BYTES = 16 << 20
_HELD_BANDS = 4  # A weight has up to three tensors that are read in bands.
_LARGE_READ_BYTES = 128 << 10


def mapped(
    tensor: LazyTensor, dtype: DType, function: Function, packed: str | None = None
) -> LazyTensor:
    """The function works on each element alone."""
    read = partial(_read_mapped, tensor, function)
    return Derived(tensor.shape, dtype, read, tensor.chunks, packed=packed)


def _read_mapped(tensor: LazyTensor, function: Function, box: Box) -> Array:
    return function(tensor.read(box))


def as_pairs(tensor: LazyTensor, packed: str) -> LazyTensor:
    """Says which 4-bit dtype the bytes hold."""
    return Derived(tensor.shape, tensor.dtype, tensor.read, tensor.chunks, packed=packed)


def plus(integers: LazyTensor, offset: int) -> LazyTensor:
    """Integers of 8 bits, in a dtype that also holds their sums."""
    return mapped(integers, _INT16, partial(np.add, offset, dtype=_INT16))


def cropped(tensor: LazyTensor, length: int) -> LazyTensor:
    """Without the padding at the end of its last axis."""
    if length == tensor.shape[-1]:
        return tensor
    return Derived((*tensor.shape[:-1], length), tensor.dtype, tensor.read)


def transposed(matrix: LazyTensor) -> LazyTensor:
    return permuted(matrix, (1, 0))


def reshaped(tensor: LazyTensor, shape: Shape) -> LazyTensor:
    """The first elements of a vector or a column, in C order. It reads whole rows of ``shape``."""
    read = partial(_read_rows, tensor, prod(shape[1:]))
    return Derived(shape, tensor.dtype, read, (1, *shape[1:])[: len(shape)])


def _read_rows(tensor: LazyTensor, row_length: int, box: Box) -> Array:
    start, shape = box[0].start * row_length if box else 0, shape_of_box(box)
    run = (slice(start, start + prod(shape)), *[slice(0, 1)] * tensor.ndim)
    return tensor.read(run[: tensor.ndim]).reshape(shape)


def expanded(tensor: LazyTensor, axis: int, times: int, expand: Function) -> LazyTensor:
    """Bytes, of which ``expand`` makes ``times`` along the axis out of each element."""
    shape, chunks = list(tensor.shape), [1] * tensor.ndim
    shape[axis], chunks[axis] = times * shape[axis], times
    read = partial(_read_expanded, tensor, axis, times, expand)
    return Derived(tuple(shape), BYTE, read, tuple(chunks))


def _read_expanded(tensor: LazyTensor, axis: int, times: int, expand: Function, box: Box) -> Array:
    parts = list(box)
    parts[axis] = slice(box[axis].start // times, box[axis].stop // times)
    return expand(tensor.read(tuple(parts)))


def as_bytes(words: LazyTensor) -> LazyTensor:
    """Each word as its bytes along the last axis, the low one first."""
    return expanded(words, -1, words.dtype.itemsize, _bytes_of)


def _bytes_of(words: Array) -> Array:
    return as_dense(words, words.dtype.newbyteorder("<")).view(BYTE)


def unpacked(words: LazyTensor, bits: int, length: int) -> LazyTensor:
    """The first ``length`` unsigned fields along the last axis, low first, in a byte each."""
    fields = as_bytes(words)
    if bits < 8:
        fields = expanded(fields, -1, 8 // bits, partial(_fields_of, bits))
    return cropped(fields, length)


def _fields_of(bits: int, packed: Array) -> Array:
    each = 8 // bits
    fields = np.empty((*packed.shape[:-1], each * packed.shape[-1]), BYTE)
    for k in range(each):
        fields[..., k::each] = (packed >> k * bits) & (2**bits - 1)
    return fields


def unsigned_codes(words: LazyTensor, bits: int, length: int) -> LazyTensor:
    """As ``unpacked``, but left in pairs where ``dequantize`` can read them so."""
    if bits == 4 and length % 2 == 0:
        return as_pairs(cropped(as_bytes(words), length // 2), "uint4")
    return unpacked(words, bits, length)


class ReadAhead:
    """For tensors that are stored transposed, and so are read a few columns at a time.

    Each such read would cost a system call for every row. So once the reads look like a scan, a
    wide band of columns is read and kept. One model shares the few bands, which bounds its memory.
    """

    def __init__(self) -> None:
        self._bands: deque[tuple[LazyTensor, Box, Array]] = deque(maxlen=_HELD_BANDS)

    def __call__(self, tensor: LazyTensor) -> LazyTensor:
        return Derived(tensor.shape, tensor.dtype, partial(self._read, tensor))

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadAhead, ()

    def _read(self, tensor: LazyTensor, box: Box) -> Array:
        rows, start, stop = box[:-1], box[-1].start, box[-1].stop
        column_bytes = prod(shape_of_box(rows)) * tensor.dtype.itemsize
        is_scan = column_bytes * (stop - start) >= _LARGE_READ_BYTES
        for held, (*held_rows, columns), band in self._bands.copy():
            if held is tensor and tuple(held_rows) == rows and columns.start <= start:
                if stop <= columns.stop:
                    return band[..., start - columns.start : stop - columns.start]
                is_scan |= start <= columns.stop
        end = min(start + _BAND_BYTES // column_bytes, tensor.shape[-1]) if is_scan else stop
        box = (*rows, slice(start, max(stop, end)))
        band = tensor.read(box)
        self._bands.append((tensor, box, band))
        return band[..., : stop - start]
