"""Writing an array that is in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from ndcore._core.blocks import block_shape, boxes
from ndcore._core.dtypes import BYTE, Array, DType, native
from ndcore._core.errors import NdcoreError, ShapeError
from ndcore._core.layout import Layout, Shape, dense_strides
from ndcore._dispatch.calling import in_context
from ndcore._dispatch.operands import as_operand
from ndcore._files.array_stream import stream_header
from ndcore._files.atomic import replacing
from ndcore._files.entries import transcode
from ndcore._files.npy import npy_header
from ndcore._files.source import is_path, name_of_file, require_binary

# From a shape, a dtype and an order to a header, and the dtype in which elements follow it.
HeaderWriter: TypeAlias = Callable[[Shape, DType, str], tuple[bytes, DType]]

_BLOCK_BYTES = 4 << 20


def header_writer(name: str) -> HeaderWriter:
    return npy_header if name.lower().endswith(".npy") else stream_header


def save_array(file: Any, value: Any) -> None:
    name = name_of_file(file)
    try:
        if not is_path(file):
            require_binary(file, "write")
        operand = as_operand(value)
        if operand.shapeless:
            raise ShapeError("a shapeless array cannot be read back, even by ND4J")
        parts = encoded(operand.array, operand.layout().order, header_writer(name))
    except NdcoreError as error:
        raise in_context(error, "save", ()) from error.__cause__
    if is_path(file):
        with replacing(name) as opened:
            write_all(opened, parts)
    else:
        write_all(file, parts)


def encoded(array: Array, order: str, make_header: HeaderWriter) -> Iterator[memoryview]:
    """A file's content, a few megabytes at a time. What cannot be stored is refused at once."""
    header, dtype = make_header(array.shape, native(array.dtype), order)
    return chain([memoryview(header)], _blocks(array.T if order == "f" else array, dtype))


def _blocks(array: Array, dtype: DType) -> Iterator[memoryview]:
    stored = Layout(array.shape, dense_strides(array.shape, dtype.itemsize), dtype)
    for box in boxes(array.shape, block_shape([stored], _BLOCK_BYTES)):
        values = array[box] if box else array
        # Zeros, so that the padding of a record does not put stray memory in the file.
        memory = np.zeros(values.nbytes, BYTE)
        transcode(values, np.ndarray(values.shape, dtype, memory))
        yield memory.data


def write_all(file: Any, parts: Iterable[memoryview]) -> None:
    for part in parts:
        # An unbuffered file may take only some of it.
        while (written := file.write(part)) is not None and written < len(part):
            part = part[written:]
