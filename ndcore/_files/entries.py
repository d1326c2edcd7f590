"""An array found in a file: described by its header, and read only if it is wanted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ndcore._core.dtypes import BYTE, Array, DType, native
from ndcore._core.errors import ShapeError
from ndcore._core.layout import Layout, Shape, check_shape, dense_strides
from ndcore._core.memory import flat_bytes
from ndcore._files.source import CHUNK_BYTES, Source
from ndcore._ops.converting import convert


class Entry(NamedTuple):
    layout: Layout  # as stored, byte order included
    read: Callable[[], Array]
    position: int | None = None  # of the elements in the file, if one can seek there
    lasts: bool = False  # if not, ``read`` is valid only until the next entry is asked for
    verify: Callable[[], None] | None = None  # the checksum that reading at ``position`` misses
    packed: str | None = None  # the 4-bit dtype of which each byte holds two


Entries: TypeAlias = Iterator[tuple[str, Entry]]


class Contents(NamedTuple):
    format: str  # as a message names it
    entries: Entries
    metadata: Mapping[str, str] = {}


def require_shape(source: Source, shape: Shape, dtype: DType) -> None:
    try:
        check_shape(shape, dtype.itemsize)
    except ShapeError as error:
        raise source.error(str(error)) from None


def dense_layout(shape: Shape, dtype: DType, order: str = "c") -> Layout:
    return Layout(shape, dense_strides(shape, dtype.itemsize, order), dtype, letter=order)


def entry_of(array: Array, letter: str = "c") -> Entry:
    layout = Layout(array.shape, array.strides, array.dtype, letter=letter)
    return Entry(layout, lambda: array, lasts=True)


def entry_at(source: Source, start: int, layout: Layout, count: int) -> Entry:
    """The array within the ``count`` elements from byte ``start`` on."""

    def read() -> Array:
        source.skip_to(start, "the data")
        return _arranged(_read_elements(source, layout.dtype, count), layout)

    return Entry(layout, read, start if source.seekable else None, source.seekable)


def stored_entry(source: Source, name: str, layout: Layout, count: int) -> Entries:
    """The array within the next ``count`` elements. Ends with the source after them."""
    start, nbytes = source.position, count * layout.dtype.itemsize
    source.require(nbytes, f"the data of {count} elements")
    yield name, entry_at(source, start, layout, count)
    source.skip_to(start + nbytes, "the data")


def bytes_of(array: Array) -> memoryview:
    """The memory of a contiguous array of any dtype."""
    return flat_bytes(array)[0].data


def is_verbatim(dtype: DType, other: DType) -> bool:
    """Whether ``transcode`` would leave every byte as it is."""
    return dtype == other and dtype.kind != "b" and dtype.names is None


def transcode(values: Array, out: Array, **factors: Any) -> None:
    """``convert`` into ``out``, leaving only 0 and 1 in a bool, which a plain copy would not."""
    if values.dtype == out.dtype == np.bool_ and not factors:
        values = values.view(BYTE)
    convert(values, out=out, **factors)


def _read_elements(source: Source, dtype: DType, count: int) -> Array:
    if not source.has_honest_size:
        # Where the size could not be measured, memory grows only as data really arrives.
        grown = bytearray()
        for chunk in _chunks(source, dtype, count):
            grown += bytes_of(chunk if is_verbatim(dtype, native(dtype)) else _decoded(chunk))
        return np.ndarray(count, native(dtype), grown)
    if source.seekable and is_verbatim(dtype, native(dtype)):
        elements = np.empty(count, native(dtype))
        source.read_at(source.position, bytes_of(elements))
        return elements
    elements, start = blank((count,), native(dtype)), 0
    for chunk in _chunks(source, dtype, count):
        transcode(chunk, elements[start : start + chunk.size])
        start += chunk.size
    return elements


def _chunks(source: Source, dtype: DType, count: int) -> Iterator[Array]:
    step = max(CHUNK_BYTES // dtype.itemsize, 1)
    for start in range(0, count, step):
        yield np.frombuffer(
            source.read(min(step, count - start) * dtype.itemsize, "the data"), dtype
        )


def _decoded(chunk: Array) -> Array:
    values = blank(chunk.shape, native(chunk.dtype))
    transcode(chunk, values)
    return values


def blank(shape: Shape, dtype: DType) -> Array:
    """A new array in which the padding of a record is no stray memory."""
    return np.empty(shape, dtype) if dtype.names is None else np.zeros(shape, dtype)


def _arranged(elements: Array, layout: Layout) -> Array:
    order: Literal["C", "F"] = "F" if layout.order == "f" else "C"
    if not layout.size:
        return np.empty(layout.shape, elements.dtype, order)
    view: Array = np.ndarray(layout.shape, elements.dtype, elements, 0, layout.strides)
    if view.flags.forc and view.size == elements.size:
        return view
    return convert(view, order=order)
