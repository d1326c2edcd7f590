"""Tensors found in a file: described by its header, and read only if they are wanted.

Files are read rather than mapped. Mapped pages would count as resident, and an input that shrinks
would raise SIGBUS instead of an error.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from ndcore._core.blocks import Box, runs, shape_of_box, slowest_first
from ndcore._core.dtypes import BYTE, Array, DType, native
from ndcore._core.errors import ShapeError
from ndcore._core.layout import Layout, Shape, check_shape, dense_strides
from ndcore._files.lazy_tensor import Held, LazyTensor, permuted
from ndcore._files.source import CHUNK_BYTES, Source, bytes_of
from ndcore._ops.converting import convert

_BLOCK = re.compile(r"[1-9][0-9]{0,18}(,[1-9][0-9]{0,18})*")

# A tensor of a pipe can be read only until the next one is asked for, unless it is ``kept``.
Entries: TypeAlias = Iterator[tuple[str, LazyTensor]]


class Contents(NamedTuple):
    format: str  # as a message names it
    entries: Entries
    metadata: Mapping[str, str] = {}
    is_compressed: bool = False


class RandomAccess(Protocol):
    name: str

    def read_runs(self, starts: Sequence[int], values: Array) -> None:
        """Fills a contiguous array with equal runs of bytes from these positions."""


class Stored(LazyTensor):
    """One that lies in C order from ``position`` on, in a file that can be read anywhere."""

    def __init__(self, file: RandomAccess, position: int, shape: Shape, dtype: DType) -> None:
        self._file, self._position, self.shape, self.dtype = file, position, shape, dtype

    @property
    def strides(self) -> Shape:  # type: ignore[override]
        return dense_strides(self.shape, self.dtype.itemsize)

    @property
    def file_like(self) -> str:  # type: ignore[override]
        return self._file.name

    def _read_chunks(self, box: Box) -> Array:
        starts, _ = runs(Layout(self.shape, self.strides, self.dtype, self._position), box)
        return self._filled(starts, shape_of_box(box))

    def load(self) -> Array:
        return self._filled((self._position,), self.shape)

    def _filled(self, starts: Sequence[int], shape: Shape) -> Array:
        values = np.empty(shape, self.dtype)
        self._file.read_runs(starts, values)
        if self.dtype.kind == "b":
            np.not_equal(values.view(BYTE), 0, out=values)
        return values


class Encoded(LazyTensor):
    """One of any strides and byte order, within the ``count`` elements from byte ``start`` on."""

    def __init__(self, source: Source, start: int, layout: Layout, count: int) -> None:
        self.shape, self.dtype, self.order = layout.shape, native(layout.dtype), layout.order
        self._source, self._start, self._layout, self._count = source, start, layout, count
        self.strides = layout.strides
        self._loaded: Array | None = None

    def load(self) -> Array:
        return self._read_from(self._source)

    def kept(self) -> LazyTensor:
        if self._source.seekable:
            return self
        held = Held(self.load(), self.order)
        held.packed, held.unpacked_shape, held.block = self.packed, self.unpacked_shape, self.block
        return held

    def _position(self) -> int | None:
        """Where its elements lie in the source, if they can be read there in any order."""
        return self._start if self._source.seekable else None

    @cached_property
    def _parts(self) -> LazyTensor | None:
        """None if it can only be read as a whole."""
        axes = slowest_first(self._layout)
        as_it_lies = self._layout.permute(axes)
        if not as_it_lies.is_dense() or (position := self._position()) is None:
            return None
        stored = Stored(self._source, position, as_it_lies.shape, as_it_lies.dtype)
        return permuted(stored, tuple(map(axes.index, range(self.ndim))))

    def _read_chunks(self, box: Box) -> Array:
        if self._parts is not None:
            return self._parts.read(box)
        array = self.load() if self._loaded is None else self._loaded
        # Only one tensor at a time should be in memory, and the last box ends a pass over it.
        is_last = tuple(part.stop for part in box) == self.shape
        self._loaded = None if is_last else array
        return array[box] if box else array

    def _read_from(self, source: Source) -> Array:
        source.skip_to(self._start, "the data")
        elements = _read_elements(source, self._layout.dtype, self._count)
        order: Literal["C", "F"] = "F" if self.order == "f" else "C"
        if not self.size:
            return np.empty(self.shape, self.dtype, order)
        view: Array = np.ndarray(self.shape, self.dtype, elements, 0, self._layout.strides)
        is_contiguous = view.flags.forc and view.size == elements.size
        return view if is_contiguous else convert(view, order=order)


def stored_entry(source: Source, name: str, layout: Layout, count: int) -> Entries:
    """The array within the next ``count`` elements. Ends with the source after them."""
    start, nbytes = source.position, count * layout.dtype.itemsize
    source.require(nbytes, f"the data of {count} elements")
    yield name, Encoded(source, start, layout, count)
    source.skip_to(start + nbytes, "the data")


def _read_elements(source: Source, dtype: DType, count: int) -> Array:
    if not source.has_honest_size:
        # Where the size could not be measured, memory grows only as data really arrives.
        grown = bytearray()
        for chunk in _chunks(source, dtype, count):
            grown += bytes_of(as_dense(chunk, native(dtype)))
        return np.ndarray(count, native(dtype), grown)
    if source.seekable and _is_verbatim(dtype, native(dtype)):
        return Stored(source, source.position, (count,), dtype).load()
    elements, start = _blank((count,), native(dtype)), 0
    for chunk in _chunks(source, dtype, count):
        _transcode(chunk, elements[start : start + chunk.size])
        start += chunk.size
    return elements


def _chunks(source: Source, dtype: DType, count: int) -> Iterator[Array]:
    step = max(CHUNK_BYTES // dtype.itemsize, 1)
    for start in range(0, count, step):
        yield np.frombuffer(
            source.read(min(step, count - start) * dtype.itemsize, "the data"), dtype
        )


def as_dense(values: Array, dtype: DType) -> Array:
    """The values in C order and in the byte order of ``dtype``; the array itself if it is so."""
    if values.flags.c_contiguous and _is_verbatim(values.dtype, dtype):
        return values
    result = _blank(values.shape, dtype)
    _transcode(values, result)
    return result


def _is_verbatim(dtype: DType, other: DType) -> bool:
    """Whether ``_transcode`` would leave every byte as it is."""
    return dtype == other and dtype.kind != "b" and dtype.names is None


def _transcode(values: Array, out: Any) -> None:
    """Leaves only 0 and 1 in a bool, which a plain copy would not."""
    convert(values.view(BYTE) if values.dtype == np.bool_ else values, out=out)


def _blank(shape: Shape, dtype: DType) -> Array:
    """A new array in which the padding of a record is no stray memory."""
    return np.empty(shape, dtype) if dtype.names is None else np.zeros(shape, dtype)


def require_shape(source: Source, shape: Shape, dtype: DType) -> None:
    try:
        check_shape(shape, dtype.itemsize)
    except ShapeError as error:
        raise source.error(str(error)) from None


def recorded_block(text: str, rank: int) -> Shape | None:
    """The block of a quantized tensor, from the lengths and commas in which a file records it."""
    lengths = tuple(map(int, text.split(","))) if _BLOCK.fullmatch(text) else None
    return lengths if lengths and len(lengths) == rank else None


def dense_layout(shape: Shape, dtype: DType, order: str = "c") -> Layout:
    return Layout(shape, dense_strides(shape, dtype.itemsize, order), dtype, letter=order)
