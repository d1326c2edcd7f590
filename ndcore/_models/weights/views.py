"""Lazy tensors that rearrange others, so that a format can describe its codes to ``dequantize``.

Their readers are partial functions rather than closures, so that they can be pickled.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ndcore._core.blocks import Box, shape_of_box
from ndcore._core.dtypes import BYTE, Array, DType
from ndcore._core.layout import Shape
from ndcore._files.lazy_tensor import Derived, LazyTensor, permuted
from ndcore._files.stored import as_dense
from ndcore._ops.converting import convert

Function: TypeAlias = Callable[[Array], Array]

_INT16 = np.dtype(np.int16)
_BAND_BYTES = 64 << 20
_HELD_BANDS = 3  # These are for a weight's codes, scales and zero points.
_LARGE_READ_BYTES = 384 << 10
_SHORT_ROW_BYTES = 128  # Reading part of such a row saves nothing.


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
    """Widens each byte to a word, and shifts field k to the bottom of the word's byte k."""
    each = 8 // bits
    words = convert(packed, dtype=f"<u{each}")
    fields = words
    for k in range(1, each):
        fields = fields | words << k * (8 - bits)
    masked: Array = _bytes_of(fields) & (2**bits - 1)
    return masked


def unsigned_codes(words: LazyTensor, bits: int, length: int) -> LazyTensor:
    """As ``unpacked``, but left in pairs where ``dequantize`` can read them so."""
    if bits == 4 and length % 2 == 0:
        return as_pairs(cropped(as_bytes(words), length // 2), "uint4")
    return unpacked(words, bits, length)


class _Band(NamedTuple):
    tensor: LazyTensor
    rows: Box
    start: int
    stop: int
    values: Array


class ReadAhead:
    """For tensors that are stored transposed, and so are read a few columns at a time.

    Each such read would cost a system call for every row. So once the reads look like a scan, a
    wide band of columns is read and kept. One model shares the few bands, which bounds its memory.
    """

    def __init__(self) -> None:
        self._bands: tuple[_Band, ...] = ()  # Threads share it, so it is replaced, never changed.

    def __call__(self, tensor: LazyTensor) -> LazyTensor:
        return Derived(tensor.shape, tensor.dtype, partial(self._read, tensor))

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadAhead, ()

    def _read(self, tensor: LazyTensor, box: Box) -> Array:
        rows, start, stop = box[:-1], box[-1].start, box[-1].stop
        extent, itemsize = tensor.shape[-1], tensor.dtype.itemsize
        column_bytes = prod(shape_of_box(rows)) * itemsize
        is_scan = column_bytes * (stop - start) >= _LARGE_READ_BYTES
        band = next((each for each in self._bands if each.tensor is tensor), None)
        if band is not None and band.rows == rows and band.start <= start <= band.stop:
            if stop <= band.stop:
                return band.values[..., start - band.start : stop - band.start]
            is_scan = True
        first, last, width = start, stop, _BAND_BYTES // column_bytes
        if is_scan or extent * itemsize <= _SHORT_ROW_BYTES:
            # Whole rows take one system call in all.
            first = 0 if width >= extent else start
            last = max(stop, min(first + width, extent))
        # The old band is freed before the new one is read.
        self._bands = tuple(each for each in self._bands if each is not band)[1 - _HELD_BANDS :]
        del band
        values = tensor.read((*rows, slice(first, last)))
        self._bands = (*self._bands, _Band(tensor, rows, first, last, values))[-_HELD_BANDS:]
        return values[..., start - first : stop - first]
