"""Choosing the format to write from a file's name, and saving arrays that are in memory."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from ndcore._core.dtypes import DType
from ndcore._core.errors import ArgumentError, ArgumentTypeError, NdcoreError, ShapeError
from ndcore._core.layout import Shape
from ndcore._dispatch.calling import in_context
from ndcore._dispatch.operands import as_operand
from ndcore._files.blockwise import Advance, Tensor, Writer, held_tensor, write_tensor
from ndcore._files.formats.array_stream import STREAM, stream_header
from ndcore._files.formats.npy import NPY, npy_header
from ndcore._files.formats.npz import NPZ, npz_writer
from ndcore._files.formats.safetensors import SAFETENSORS, safetensors_writer
from ndcore._files.sink import Sink, open_sink
from ndcore._files.source import is_path, is_plain, name_of_file, require_binary

# Suffixes that promise a format which we do not write.
_FOREIGN = """
    7z arrow avro b2nd blp bmp bz2 cdf ckpt csv dcm exr fb feather fit fits ggml gguf gif grib gz h5
    hdf hdf5 he5 html joblib jpeg jpg json jsonl keras lz4 mat mgz mha mhd mlmodel mp4 mrc msgpack
    mtx n5 nc nc4 nii nrrd onnx orc parquet pb pdf pgm pickle pkl png ppm pt pth rar raw rdata rds
    sqlite tar tflite tfrecord tgz tif tiff tsv txt vtk wav webp xls xlsx xml xz yaml yml zarr zip
    zst
""".split()  # noqa: SIM905


class Target(NamedTuple):
    format: str
    prepare: Callable[[Mapping[str, Tensor], Mapping[str, str]], Writer]
    has_names: bool = False  # if not, it takes one array
    has_fortran_order: bool = True

    def writer(self, tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> Writer:
        """What cannot be stored is refused here, before the writer is called."""
        for name in tensors:
            if name.encode(errors="replace").decode() != name:
                raise ArgumentError(f"the name {name[:80]!r} is not valid Unicode")
        if not self.has_fortran_order:
            tensors = {name: tensor._replace(order="c") for name, tensor in tensors.items()}
        return self.prepare(tensors, metadata)


def _single_writer(
    make_header: Callable[[Shape, DType, str], tuple[bytes, DType]],
    tensors: Mapping[str, Tensor],
    metadata: Mapping[str, str],
) -> Writer:
    (tensor,) = tensors.values()
    header, dtype = make_header(tensor.shape, tensor.dtype, tensor.order)

    def write(sink: Sink, advance: Advance) -> None:
        sink.write(header)
        write_tensor(tensor, sink, dtype, advance)

    return write


_STREAM = Target(STREAM, partial(_single_writer, stream_header))
BY_SUFFIX = {
    NPY: Target(NPY, partial(_single_writer, npy_header)),
    NPZ: Target(NPZ, npz_writer, has_names=True),
    SAFETENSORS: Target(SAFETENSORS, safetensors_writer, has_names=True, has_fortran_order=False),
}


def suffix_of(file: Any) -> str:
    _, dot, suffix = os.path.basename(name_of_file(file)).lower().rpartition(".")
    return dot and dot + suffix


def target_for(file: Any) -> Target:
    if not is_path(file):
        require_binary(file, "write")
    target = BY_SUFFIX.get(suffix_of(file), _STREAM)
    if target.has_names and is_plain(file):
        with suppress(OSError):
            if file.tell():
                raise ArgumentError(
                    f"{target.format} cannot be appended to; save all its arrays in one mapping"
                )
    return target


def warn_of_foreign_suffix(file: Any) -> None:
    # A file object that is not plain may itself be what makes a ``.gz``.
    if suffix_of(file)[1:] in _FOREIGN and (is_path(file) or is_plain(file)):
        warnings.warn(
            f"{name_of_file(file)}: ndcore does not write {suffix_of(file)}, so this is {STREAM}; "
            f"its other suffixes are {', '.join(BY_SUFFIX)}",
            stacklevel=4,
        )


def save_arrays(file: Any, value: Any) -> None:
    try:
        target = target_for(file)
        if not isinstance(value, Mapping):
            tensors = {"0": _tensor(value)}
        elif target.has_names:
            tensors = {name: _named_tensor(name, array) for name, array in value.items()}
        else:
            raise ArgumentError("a mapping needs a file whose name ends in .npz or .safetensors")
        write = target.writer(tensors, {})
    except NdcoreError as error:
        raise in_context(error, "save", ()) from error.__cause__
    warn_of_foreign_suffix(file)
    with open_sink(file) as sink:
        write(sink, lambda _: None)


def _named_tensor(name: object, value: Any) -> Tensor:
    if not isinstance(name, str):
        raise ArgumentTypeError(f"the names of arrays must be strings, got {type(name).__name__}")
    try:
        return _tensor(value)
    except NdcoreError as error:
        raise in_context(error, repr(name), ()) from error.__cause__


def _tensor(value: Any) -> Tensor:
    operand = as_operand(value)
    if operand.shapeless:
        raise ShapeError("a shapeless array cannot be read back, even by ND4J")
    array = operand.array
    tensor = held_tensor(array.shape, array.dtype, lambda: array)
    return tensor._replace(order=operand.layout().order)
