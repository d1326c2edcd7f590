"""ND4J's array stream (``Nd4j.write``): a buffer of shape info, then one of data, big-endian."""

from __future__ import annotations

import struct
from itertools import count as counting
from math import prod

from ndcore._core.dtypes import TABLE, DType, as_dtype, name_of
from ndcore._core.errors import DTypeError
from ndcore._core.layout import MAX_RANK, Shape
from ndcore._files.source import Source, java_string
from ndcore._files.stored import Entries, dense_layout, require_shape, stored_entry
from ndcore._libnd4j.extras import EMPTY
from ndcore._libnd4j.shape_info import ShapeInfo

STREAM = "an ND4J array stream"

_CURRENT_MODE = "MIXED_DATA_TYPES"
# A buffer's mode tells how wide its count is.
_COUNT_CODES = {
    "JAVACPP": ">i",
    "HEAP": ">i",
    "DIRECT": ">i",
    "LONG_SHAPE": ">q",
    _CURRENT_MODE: ">q",
}
MODE_MARKS = tuple(map(java_string, _COUNT_CODES))

_DTYPE_NAMES = {row.nd4j: name for name, row in TABLE.items() if row.nd4j}
_TYPE_NAMES = {dtype: name for name, dtype in _DTYPE_NAMES.items()}
_REFUSED_TYPES = {
    "COMPRESSED": "a COMPRESSED buffer is not supported; decompress it in ND4J and save it again",
    "UTF8": "a UTF8 string buffer is not supported; ND4J does not write the strings themselves",
}
_WORD_CODES = {"INT": "i", "LONG": "q"}
_SPARSE = 2
_OLDEST_MARKS = tuple(java_string(name) + java_string("real") for name in ("float", "double"))


def stream_entries(source: Source) -> Entries:
    for index in counting():
        yield from next_array(source, str(index))
        if not source.peek(1):
            return


def next_array(source: Source, name: str) -> Entries:
    """Exactly one array."""
    yield from _data(source, name, *_read_shape_info(source), "the data's header")


def is_oldest(head: bytes) -> bool:
    """The layout up to 0.4-rc3.8: a rank, extents and strides, two strings, and one buffer."""
    rank = int.from_bytes(head[:4])
    return rank <= MAX_RANK and head.startswith(_OLDEST_MARKS, 4 + 8 * rank)


def oldest_entries(source: Source) -> Entries:
    what = "the header of an array of ND4J 0.4-rc3.8"
    for index in counting():
        if not is_oldest(source.peek(4 + 8 * MAX_RANK + max(map(len, _OLDEST_MARKS)))):
            return source.require_end()
        rank = source.number(">i", what)
        words = struct.unpack(f">{2 * rank}i", source.read(8 * rank, what))
        for _ in range(2):  # the first reflects a global setting, not the buffer's type
            source.string(what)
        yield from _data(source, str(index), words[:rank], words[rank:], "c", what)


def _data(
    source: Source, name: str, shape: Shape, strides: Shape, letter: str, what: str
) -> Entries:
    mode, count, type_name = _read_buffer_header(source, what)
    dtype = _stored_dtype(source, mode, type_name)
    require_shape(source, shape, dtype)
    if prod(shape) > count:
        raise source.error(f"shape {shape} needs {prod(shape)} elements, the data has {count}")
    layout = dense_layout(shape, dtype, letter)
    if layout.size:
        # The stride of an axis of length 1 is arbitrary, so it is neither checked nor used.
        walked = [(n, stride) for n, stride in zip(shape, strides, strict=True) if n > 1]
        if any(s < 0 for _, s in walked) or sum((n - 1) * s for n, s in walked) >= count:
            raise source.error(
                f"strides {strides} of shape {shape} leave the data's {count} elements"
            )
        axes = zip(shape, strides, layout.strides, strict=True)
        layout = layout._replace(
            strides=tuple(s * dtype.itemsize if n > 1 else dense for n, s, dense in axes)
        )
    yield from stored_entry(source, name, layout, count)


def _read_buffer_header(source: Source, what: str) -> tuple[str, int, str]:
    if len(start := source.peek(max(map(len, MODE_MARKS)))) and not any(
        mark.startswith(start[: len(mark)]) for mark in MODE_MARKS
    ):
        raise source.error(f"expected {what} at byte {source.position}, found {start!r}")
    mode = source.string(what)
    count = source.number(_COUNT_CODES[mode], what)
    if count < 0:
        raise source.error(f"{what} has a negative count, {count}")
    return mode, count, source.string(what)


def _read_shape_info(source: Source) -> tuple[Shape, Shape, str]:
    _, count, type_name = _read_buffer_header(source, "an array's header")
    if type_name not in _WORD_CODES:
        raise source.error(f"a shape info must be INT or LONG, got {type_name[:40]!r}")
    if not 4 <= count <= 2 * MAX_RANK + 4:
        raise source.error(f"a shape info of {count} words fits no rank from 0 to {MAX_RANK}")
    code = f">{count}{_WORD_CODES[type_name]}"
    rank, *words, flags, _, order = struct.unpack(
        code, source.read(struct.calcsize(code), "the shape info")
    )
    # Releases after M2.1 pad the shape info of a scalar to six words.
    if len(words) != 2 * rank and (rank, count) != (0, 6):
        raise source.error(f"a shape info of rank {rank} cannot have {count} words")
    if order not in (ord("c"), ord("f")):
        raise source.error(f"the order word must be 99 or 102, got {order}")
    # In an INT shape info this word is an offset, which ND4J ignores.
    if type_name == "LONG" and flags & _SPARSE:
        raise source.error("a sparse array is not supported")
    if type_name == "LONG" and flags & EMPTY and not rank:
        raise source.error("holds a shapeless array (Nd4j.empty()), which no ndarray can represent")
    return tuple(words[:rank]), tuple(words[rank : 2 * rank]), chr(order)


def _stored_dtype(source: Source, mode: str, type_name: str) -> DType:
    if type_name not in _DTYPE_NAMES:
        raise source.error(_REFUSED_TYPES.get(type_name, f"unknown data type {type_name[:40]!r}"))
    if type_name == "LONG" and _COUNT_CODES[mode] == ">i":
        type_name = "FLOAT"  # what releases before beta2 wrote under that name
    return as_dtype(_DTYPE_NAMES[type_name]).newbyteorder(">")


def stream_header(shape: Shape, dtype: DType, order: str) -> tuple[bytes, DType]:
    """The bytes before the elements of a dense array, and the dtype in which those are stored."""
    if name_of(dtype) not in _TYPE_NAMES:
        raise DTypeError(f"ND4J has no dtype {dtype}; cast it, or use .npy or .safetensors")
    words = ShapeInfo(shape, dtype, order).words
    header = (
        _buffer_header(len(words), "LONG")
        + struct.pack(f">{len(words)}q", *words)
        + _buffer_header(prod(shape), _TYPE_NAMES[name_of(dtype)])
    )
    return header, dtype.newbyteorder(">")


def _buffer_header(count: int, type_name: str) -> bytes:
    return java_string(_CURRENT_MODE) + struct.pack(">q", count) + java_string(type_name)
