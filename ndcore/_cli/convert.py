"""``ndcore convert``."""

from __future__ import annotations

import zipfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any, BinaryIO

import ndcore
from ndcore._cli.blockwise import convert_blockwise, is_gapless
from ndcore._cli.parsing import dtype_name, integer_list
from ndcore._core.arguments import permutation
from ndcore._core.dtypes import DType, is_castable, is_float, native
from ndcore._core.errors import DTypeError
from ndcore._core.layout import Layout, check_shape, dense_strides
from ndcore._files.atomic import replacing
from ndcore._files.entries import Entry
from ndcore._files.formats import entries_in, only_entry
from ndcore._files.npy import npy_header
from ndcore._files.saving import HeaderWriter, encoded, header_writer, write_all
from ndcore._files.source import Source, open_source


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="an ND4J or .npy file")
    parser.add_argument(
        "output", metavar="OUT", help=".npy or .npz by its suffix, else an ND4J array; may be IN"
    )
    parser.add_argument("--axes", type=integer_list, help="permute the axes, as in 2,0,1")
    parser.add_argument("--dtype", type=dtype_name, help="cast to this dtype, such as float32")
    parser.add_argument("--scale", type=float, help="multiply by this number")
    parser.add_argument("--offset", type=float, help="then add this number")
    parser.add_argument(
        "--order", type=str.upper, choices=("C", "F"), default="C", help="of OUT (default: C)"
    )


def run(arguments: Namespace) -> None:
    # IN is closed before OUT is replaced, which Windows needs when they are one file.
    with replacing(arguments.output) as file, open_source(arguments.input) as source:
        if arguments.output.lower().endswith(".npz"):
            _write_npz(source, file, arguments)
        else:
            _write_one(source, file, arguments)


def _write_npz(source: Source, file: BinaryIO, arguments: Namespace) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, entry in entries_in(source):
            parts = _converted_whole(entry, npy_header, arguments)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                write_all(member, parts)


def _write_one(source: Source, file: BinaryIO, arguments: Namespace) -> None:
    make_header = header_writer(arguments.output)

    def prepare(entry: Entry) -> Layout | Iterator[memoryview]:
        if entry.position is not None and is_gapless(entry.layout) and file.seekable():
            return entry.layout._replace(offset=entry.position)
        return _converted_whole(entry, make_header, arguments)

    prepared = only_entry(source, prepare, "give OUT the suffix .npz")
    if not isinstance(prepared, Layout):
        write_all(file, prepared)
        return
    read, dtype = _planned(prepared, arguments)
    order = arguments.order.lower()
    header, dtype = make_header(read.shape, dtype, order)
    file.write(header)
    strides = dense_strides(read.shape, dtype.itemsize, order)
    written = Layout(read.shape, strides, dtype, len(header))
    convert_blockwise(source, read, file, written, _factors(arguments))


def _converted_whole(
    entry: Entry, make_header: HeaderWriter, arguments: Namespace
) -> Iterator[memoryview]:
    _, dtype = _planned(entry.layout, arguments)
    result = ndcore.convert(
        entry.read(), arguments.axes, dtype, order=arguments.order, **_factors(arguments)
    )
    return encoded(result, arguments.order.lower(), make_header)


def _planned(stored: Layout, arguments: Namespace) -> tuple[Layout, DType]:
    """The permuted input and the result's dtype. Refuses bad options before any data is read."""
    if arguments.axes is not None:
        stored = stored.permute(permutation(arguments.axes, stored.ndim))
    given, scaled = native(stored.dtype), bool(_factors(arguments))
    dtype = given if arguments.dtype is None else arguments.dtype
    for each in (given, dtype):
        if (scaled or dtype != given) and not is_castable(each):
            raise DTypeError(f"dtype {each} cannot be cast or scaled, only moved")
    if scaled and arguments.dtype is None and not is_float(dtype):
        raise DTypeError(f"scaling {dtype} needs a dtype for the result, such as --dtype float32")
    check_shape(stored.shape, dtype.itemsize)
    return stored, dtype


def _factors(arguments: Namespace) -> dict[str, Any]:
    given = {"scale": arguments.scale, "offset": arguments.offset}
    return {name: value for name, value in given.items() if value is not None}
