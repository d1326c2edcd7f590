"""An array found in a file: described by its header, and read only if it is wanted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ndcore._core.dtypes import BYTE, Array, DType, native
from ndcore._core.errors import ShapeError
from ndcore._core.layout import Layout, Shape, check_shape
from ndcore._files.source import CHUNK_BYTES, Source
from ndcore._ops.converting import convert


class Entry(NamedTuple):
    layout: Layout  # as stored, byte order included
    read: Callable[[], Array]  # valid until the next entry is asked for
    position: int | None = None  # of the elements in the file, if one can seek there


Entries: TypeAlias = Iterator[tuple[str, Entry]]


def require_shape(source: Source, shape: Shape, dtype: DType) -> None:
    try:
        check_shape(shape, dtype.itemsize)
    except ShapeError as error:
        raise source.error(str(error)) from None


def stored_entry(source: Source, name: str, layout: Layout, count: int) -> Entries:
    """The array within the next ``count`` elements. Ends with the source after them."""
    start, nbytes = source.position, count * layout.dtype.itemsize
    source.require(nbytes, f"the data of {count} elements")

    def read() -> Array:
        return _arranged(_read_elements(source, layout.dtype, count), layout)

    yield name, Entry(layout, read, start if source.seekable else None)
    source.skip_to(start + nbytes, "the data")


def transcode(values: Array, out: Array, **factors: Any) -> None:
    """``convert`` into ``out``, leaving only 0 and 1 in a bool, which a plain copy would not."""
    if values.dtype == out.dtype == np.bool_ and not factors:
        values = values.view(BYTE)
    convert(values, out=out, **factors)


def _read_elements(source: Source, dtype: DType, count: int) -> Array:
    step = max(CHUNK_BYTES // dtype.itemsize, 1)
    # Where the size could not be measured, memory grows only as data really arrives.
    elements = np.empty(count if source.seekable else 0, native(dtype))
    for start in range(0, count, step):
        stop = min(start + step, count)
        chunk = source.read((stop - start) * dtype.itemsize, "the data")
        if stop > elements.size:
            elements.resize(min(2 * stop, count), refcheck=False)
        transcode(np.frombuffer(chunk, dtype), elements[start:stop])
    return elements


def _arranged(elements: Array, layout: Layout) -> Array:
    if not layout.size:
        return np.empty(layout.shape, elements.dtype, "F" if layout.order == "f" else "C")
    view: Array = np.ndarray(layout.shape, elements.dtype, elements, 0, layout.strides)
    if view.flags.forc and view.size == elements.size:
        return view
    return convert(view, order=layout.order)
