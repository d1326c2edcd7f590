"""Choosing the format to write from a file's name, and refusing a name that is another format's."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ndcore._core.errors import ArgumentError
from ndcore._files.formats.array_stream import MODE_MARKS, STREAM, stream_header
from ndcore._files.formats.detecting import format_of
from ndcore._files.formats.npy import NPY, npy_header
from ndcore._files.formats.npz import NPZ, npz_writer
from ndcore._files.formats.safetensors import SAFETENSORS, safetensors_writer
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.links import hops
from ndcore._files.sink import Sink, descriptor_among
from ndcore._files.source import (
    HEAD_BYTES,
    Source,
    is_path,
    is_plain,
    name_of_file,
    printable,
    require_binary,
)
from ndcore._files.writing import Advance, Writer, write_tensor

SUFFIXES = (NPY, NPZ, SAFETENSORS)  # Each is also the name of its format.
WITH_NAMES = (NPZ, SAFETENSORS)  # The other formats take one array.

_COMPRESSED = ("bz2", "gz", "lz4", "lzma", "xz", "zst")
# These suffixes promise a format that we do not write.
_FOREIGN = """
    7z aac arrow avi avif avro b2nd blp bmp bson caffemodel cbor cdf ckpt csv czi db dcm docx dta
    engine exr fb feather fit fits flac geojson ggml gguf gif grb grib grib2 h5 h5ad h5mu hdf hdf5
    he5 heic htm html ico ipynb joblib jp2 jpeg jpg json jsonl jxl keras lance las laz lmdb loom m4a
    mat md mgz mha mhd mkv mlmodel mlpackage mov mp3 mp4 mrc msgpack mtx n5 nc nc4 ndjson nemo nii
    nrrd nwb ogg onnx opus orc ort ot parquet pb pbtxt pcd pdf pdparams pgm pickle pkl ply png ppm
    pq pt pt2 pte pth ptl py rar raw rda rdata rds safetensor sav sqlite sqlite3 stl svg tar tflite
    tfrecord tfrecords tgz tif tiff toml torchscript tsv txt ubj vti vtk vtu wav webm webp xls xlsx
    xml yaml yml zarr zip
""".split()  # noqa: SIM905
_PLACEHOLDER = re.compile(rb"[ -~]{0,256}\r?\n?")


def suffix_of(file: Any) -> str:
    """A file object that is not plain may be what makes a ``.gz``, so the suffix before counts."""
    _, *suffixes = os.path.basename(name_of_file(file)).lower().split(".")
    if suffixes and suffixes[-1] in _COMPRESSED and not (is_path(file) or is_plain(file)):
        suffixes.pop()
    return f".{suffixes[-1]}" if suffixes else ""


def format_to_write(file: Any) -> str:
    if not is_path(file):
        require_binary(file, "write")
    target = suffix if (suffix := suffix_of(file)) in SUFFIXES else STREAM
    if is_path(file):
        _require_replaceable(name_of_file(file), target)
    if target == STREAM:
        _require_no_foreign_suffix(file)
    if target in WITH_NAMES and is_plain(file):
        with suppress(OSError):
            if file.tell():
                raise ArgumentError(
                    f"{target} cannot be appended to; save all its arrays in one mapping"
                )
    return target


def require_folder_name(path: str) -> None:
    if not os.path.isdir(path):
        _require_no_foreign_suffix(path)
        if suffix_of(path) in SUFFIXES:
            raise ArgumentError(f"{printable(path)} is a folder, and cannot be {suffix_of(path)}")


def _require_no_foreign_suffix(file: Any) -> None:
    if suffix_of(file)[1:] in (*_FOREIGN, *_COMPRESSED):
        raise ArgumentError(
            f"{printable(name_of_file(file))}: ndcore does not write {suffix_of(file)}; "
            f"its suffixes are {', '.join(SUFFIXES)}, and .bin or none for {STREAM}"
        )


def _require_replaceable(path: str, target: str) -> None:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return
    with open(path, "rb", buffering=0) as file:
        source = Source(file, path, None, start=0)
        head, found = source.peek(HEAD_BYTES), format_of(source)
    # Under a suffix of ours, unknown bytes are a damaged file. A name like ``tokens.bin`` promises
    # nothing, so there they are somebody's data, unless they are one short line of text.
    is_placeholder = _PLACEHOLDER.fullmatch(head) is not None
    is_cut_short = any(mark.startswith(head) for mark in MODE_MARKS)
    if found is None and target == STREAM and not (is_placeholder or is_cut_short):
        found = "a file of another format"
    # A descriptor such as ``/dev/stdout`` is written on, and not replaced.
    if found not in (None, target) and not descriptor_among(hops(path)):
        raise ArgumentError(
            f"{printable(path)} is {found}, and writing in place would replace it with {target}; "
            "give the result another name, or remove that file first"
        )


def writer_for(
    target: str,
    tensors: Mapping[str, LazyTensor],
    metadata: Mapping[str, str],
    *,
    is_compressed: bool = False,
) -> Writer:
    """What the format cannot store is refused here, before the writer is called."""
    if target == SAFETENSORS:
        return safetensors_writer(tensors, metadata)
    if target == NPZ:
        return npz_writer(tensors, is_compressed)
    (tensor,) = tensors.values()
    make_header = npy_header if target == NPY else stream_header
    header, dtype = make_header(tensor.shape, tensor.dtype, tensor.order)

    def write(sink: Sink, advance: Advance) -> None:
        sink.write(header)
        write_tensor(tensor, sink, dtype, tensor.order, advance)

    return write
