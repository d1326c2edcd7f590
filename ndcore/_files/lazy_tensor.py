"""The lazy tensor: a shape, a dtype, and a way to read any box of its elements.

Whatever is found in a file, made by a conversion or given to ``save`` is one. Reading changes no
result, so boxes may be asked for in any order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np

from ndcore._core.blocks import Box, shape_of_box
from ndcore._core.dtypes import Array, DType, native
from ndcore._core.errors import ArgumentTypeError, ExchangeError
from ndcore._core.layout import Shape
from ndcore._files.slicing import sliced


class LazyTensor:
    """A read-only store. A subclass sets ``shape`` and ``dtype``, and has ``_read_chunks``."""

    shape: Shape
    dtype: DType  # A box may come in the other byte order, as its file has it.
    chunks: Shape | None = None  # It is computed in multiples of these.
    strides: Shape | None = None  # These tell how its source lies in a file, if it does.
    order = "c"  # A file that can record an order gets this one.
    packed: str | None = None  # Each byte holds two elements of this 4-bit dtype.
    unpacked_shape: Shape | None = None  # This is set where the pairs run on across rows.
    block: Shape | None = None  # So many elements of a quantized tensor share a scale.
    is_raw = False  # These are the bytes of a zip's member that holds no array that we read.
    file_like: str | None = None  # By this name an op asks a store for its file.

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    def _read_chunks(self, box: Box) -> Array:
        """A box that is not empty, and is made of whole chunks."""
        raise NotImplementedError

    def read(self, box: Box) -> Array:
        """The elements in a ``slice(start, stop)`` of each axis."""
        if 0 in shape_of_box(box):
            return np.empty(shape_of_box(box), self.dtype)
        if self.chunks is None:
            return self._read_chunks(box)
        wide = tuple(
            slice(part.start - part.start % length, min(part.stop + -part.stop % length, extent))
            for part, length, extent in zip(box, self.chunks, self.shape, strict=True)
        )
        values = self._read_chunks(wide)
        if wide == box:
            return values
        pairs = zip(box, wide, strict=True)
        return values[tuple(slice(a.start - b.start, a.stop - b.start) for a, b in pairs)].copy()

    def load(self) -> Array:
        """All of the elements."""
        return self.read(tuple(slice(0, extent) for extent in self.shape))

    def kept(self) -> LazyTensor:
        """One that can be read after its file has been read further, as a pipe's cannot."""
        return self

    def __getitem__(self, key: Any) -> Any:
        return sliced(self, key)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ExchangeError("this tensor is in a file, so it has no memory to share")
        return self.load() if dtype is None else self.load().astype(dtype, copy=False)

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentTypeError("a tensor of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        pairs = f" (pairs of {self.packed})" if self.packed else ""
        return f"<unread tensor of shape {self.shape} and dtype {self.dtype}{pairs}>"


class Derived(LazyTensor):
    """One whose boxes come from a function, which is given only boxes of whole ``chunks``."""

    def __init__(
        self,
        shape: Shape,
        dtype: DType,
        read: Callable[[Box], Array],
        chunks: Shape | None = None,
        *,
        packed: str | None = None,
        order: str = "c",
        strides: Shape | None = None,
    ) -> None:
        self.shape, self.dtype, self._function, self.packed = shape, dtype, read, packed
        self.chunks = chunks and tuple(max(length, 1) for length in chunks)
        self.order, self.strides = order, strides

    def _read_chunks(self, box: Box) -> Array:
        return self._function(box)


class Held(LazyTensor):
    """An array in memory."""

    def __init__(self, array: Array, order: str = "c") -> None:
        self.shape, self.dtype, self.order = array.shape, native(array.dtype), order
        self._array = array

    def _read_chunks(self, box: Box) -> Array:
        return self._array[box] if box else self._array

    def load(self) -> Array:
        return self._array


class _Permuted(LazyTensor):
    def __init__(self, source: LazyTensor, axes: Shape, order: str) -> None:
        def in_new_order(values: Shape | None) -> Shape | None:
            return values and tuple(values[axis] for axis in axes)

        self._source, self._axes = source, axes
        self.shape = tuple(source.shape[axis] for axis in axes)
        self.dtype, self.order, self.packed = source.dtype, order, source.packed
        self.chunks, self.strides = in_new_order(source.chunks), in_new_order(source.strides)
        self.block = in_new_order(source.block)

    def _read_chunks(self, box: Box) -> Array:
        origin = tuple(box[self._axes.index(axis)] for axis in range(len(box)))
        return self._source._read_chunks(origin).transpose(self._axes)


def permuted(tensor: LazyTensor, axes: Shape | None = None, order: str = "c") -> LazyTensor:
    """The tensor with its axes in a new order, or with only another ``order`` to be written in."""
    unmoved = tuple(range(tensor.ndim))
    if axes in (None, unmoved) and order == tensor.order:
        return tensor
    return _Permuted(tensor, axes or unmoved, order)
