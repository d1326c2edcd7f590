"""NumPy's ``.npy``. NumPy parses and writes the header; the elements go the way of all others."""

from __future__ import annotations

import ast
import io
import re
import struct
from collections.abc import Iterator
from itertools import count

from numpy.lib import format as numpy_format

from ndcore._core.dtypes import ODD_TIME_UNIT, DType, require_plain
from ndcore._core.errors import DTypeError
from ndcore._core.layout import Layout, Shape
from ndcore._files.source import Source
from ndcore._files.stored import Entries, dense_layout, require_shape, stored_entry

NPY = ".npy"
NPY_MARK = numpy_format.MAGIC_PREFIX
MAX_HEADER_BYTES = 10_000  # NumPy's own limit, which counts characters

_LENGTH_CODES = {(1, 0): "<H", (2, 0): "<I", (3, 0): "<I"}
_PYTHON_2_LONG = re.compile(r"(?<=\d)L")


def npy_entries(source: Source) -> Entries:
    for index in count():
        if source.peek(len(NPY_MARK)) != NPY_MARK:
            return source.require_end()
        layout = read_npy_header(source)
        yield from stored_entry(source, str(index), layout, layout.size)


def read_npy_header(source: Source) -> Layout:
    what = "the .npy header"
    if source.read(len(NPY_MARK), what) != NPY_MARK:
        raise source.error("not a .npy file")
    major, minor = source.read(2, what)
    if (major, minor) not in _LENGTH_CODES:
        raise source.error(f".npy version {major}.{minor} is not supported")
    length = source.number(_LENGTH_CODES[major, minor], what)
    encoding, widest = ("utf-8", 4) if major == 3 else ("latin-1", 1)
    too_long = f"{what} has {length} bytes, above the limit of {MAX_HEADER_BYTES} characters"
    if length > MAX_HEADER_BYTES * widest:
        raise source.error(too_long)
    header = source.read(length, what)
    if len(header.decode(encoding, "replace")) > MAX_HEADER_BYTES:
        raise source.error(too_long)
    try:
        # Version 3 is version 2 in UTF-8, for which NumPy has no public reader.
        header = header.decode(encoding).encode("latin-1", "backslashreplace")
        _require_ordinary_time_units(header)
        shape, is_fortran, dtype = numpy_format.read_array_header_2_0(
            io.BytesIO(struct.pack("<I", len(header)) + header), max_header_size=len(header)
        )
    except Exception as error:  # NumPy lets through whatever Python's parser raises
        raise source.error(f"{what} is damaged: {str(error)[:200]}") from error
    if dtype.hasobject:
        raise source.error("holds pickled Python objects, which ndcore never loads")
    if not dtype.itemsize or dtype.subdtype is not None:
        raise source.error(f"dtype {dtype} is not supported")
    shape, order = tuple(map(int, shape)), "f" if is_fortran else "c"
    require_shape(source, shape, dtype)
    return dense_layout(shape, dtype, order)


def _require_ordinary_time_units(header: bytes) -> None:
    fields = ast.literal_eval(_PYTHON_2_LONG.sub("", header.decode("latin-1")))
    for part in _types_in(fields.get("descr") if isinstance(fields, dict) else None):
        if ODD_TIME_UNIT.search(ascii(part)):
            raise ValueError(f"{part!r} has an invalid time unit")


def _types_in(description: object) -> Iterator[object]:
    """Every part of a dtype's description but the names and titles of its fields."""
    if isinstance(description, list):
        for field in description:
            yield from _types_in(tuple(field[1:])) if isinstance(field, tuple | list) else [field]
    elif isinstance(description, tuple) and description:
        yield from _types_in(description[0])
        yield description[1:]
    else:
        yield description


def npy_header(shape: Shape, dtype: DType, order: str) -> tuple[bytes, DType]:
    """The bytes before the elements of a dense array, and the dtype in which those are stored."""
    require_plain(dtype)
    if not dtype.itemsize:
        raise DTypeError(f"dtype {dtype} has no size")
    _require_numpy_dtypes(dtype)
    file = io.BytesIO()
    try:
        description = numpy_format.dtype_to_descr(dtype)
        numpy_format.write_array_header_1_0(
            file, {"descr": description, "fortran_order": order == "f", "shape": shape}
        )
    except ValueError as error:
        raise DTypeError(f"cannot record these fields ({error}); use numpy.save") from error
    if file.tell() > MAX_HEADER_BYTES:
        raise DTypeError(f"these fields need a header above {MAX_HEADER_BYTES} bytes")
    return file.getvalue(), dtype


def _require_numpy_dtypes(dtype: DType) -> None:
    """NumPy would write the dtypes of other packages as anonymous bytes, or as objects."""
    if type(dtype).__module__ != "numpy.dtypes":
        raise DTypeError(f".npy cannot record dtype {dtype}; cast the array, or use .safetensors")
    for name in dtype.names or ():
        _require_numpy_dtypes(dtype[name].base)
