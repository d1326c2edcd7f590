"""Telling a file's format from its first bytes."""

from __future__ import annotations

import string
import struct
from collections.abc import Sequence

from ndcore._core.errors import FileFormatError
from ndcore._core.layout import MAX_RANK
from ndcore._files.entries import Contents, entry_of
from ndcore._files.formats.archive import archive_entries, is_archive
from ndcore._files.formats.array_stream import (
    MODE_MARKS,
    STREAM,
    is_oldest,
    oldest_entries,
    stream_entries,
)
from ndcore._files.formats.dataset import dataset_entries
from ndcore._files.formats.normalizer import NORMALIZER_MARK, normalizer_entries
from ndcore._files.formats.npy import NPY, NPY_MARK, npy_entries
from ndcore._files.formats.npz import is_npz, npz_contents
from ndcore._files.formats.safetensors import SAFETENSORS, is_safetensors, safetensors_contents
from ndcore._files.formats.text import is_text, text_entries
from ndcore._files.formats.zips import Zip
from ndcore._files.source import JAVA_OBJECT_MARK, Source

_HEAD_BYTES = 512
_LISTED_NAMES = 8
_LAST_TYPE_ORDINAL = 14
_PRINTABLE = string.printable.encode()
_ARCHIVE = "a DL4J model archive"
_SAMEDIFF = "a SameDiff graph is not supported; save its arrays with Nd4j.write"
_PYTORCH = "a PyTorch pickle, which ndcore never loads; save its tensors as safetensors"
_FOREIGN_MARKS = {
    JAVA_OBJECT_MARK: "a serialised Java object is not supported",
    b"SDNB": _SAMEDIFF,
    b"\x1f\x8b": "gzip data; decompress it first",
    b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46": _PYTORCH,
    b"GGUF": "a GGUF file is not supported",
    b"\x89HDF": "an HDF5 file is not supported; open it with h5py",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself; run git lfs pull",
}


def contents_of(source: Source, *, parameters: bool = False) -> Contents:
    """With ``parameters``, the source must be a model archive, and is cut into its layers."""
    if parameters:
        from ndcore._files.formats.dl4j.reading import read_parameters

        arrays = read_parameters(source)
        return Contents(_ARCHIVE, ((name, entry_of(array)) for name, array in arrays.items()))
    head = source.peek(_HEAD_BYTES)
    if is_safetensors(head):
        return safetensors_contents(source)
    if head.startswith(MODE_MARKS):
        return Contents(STREAM, stream_entries(source))
    if head.startswith(NPY_MARK):
        return Contents(NPY, npy_entries(source))
    if head.startswith(b"PK"):
        return _zip_contents(Zip(source))
    if head.startswith(NORMALIZER_MARK):
        return Contents("a normalizer", normalizer_entries(source))
    if head.startswith(MODE_MARKS, 1):
        return Contents("a DataSet", dataset_entries(source))
    if is_oldest(head):
        return Contents("an array of ND4J 0.4-rc3.8", oldest_entries(source))
    if is_text(head):
        return Contents("text", text_entries(source))
    if head.startswith(b'{"', 8) and head[7] not in _PRINTABLE:  # a header that claims gigabytes
        return safetensors_contents(source)
    raise source.error(_why_refused(source, head))


def _zip_contents(archive: Zip) -> Contents:
    if is_archive(archive):
        return Contents(_ARCHIVE, archive_entries(archive))
    if is_npz(archive):
        return npz_contents(archive)
    if any(name.endswith("/data.pkl") for name in archive.names):
        raise archive.source.error(_PYTORCH)
    if any(name.endswith((".fb", ".sdnb")) for name in archive.names):
        raise archive.source.error(_SAMEDIFF)
    raise archive.source.error(
        "a zip without coefficients.bin or .npy files is neither a DL4J model archive nor .npz"
    )


def require_one(file_name: str, names: Sequence[str], advice: str) -> None:
    if not names:
        raise FileFormatError(f"{file_name}: holds no array")
    if len(names) > 1:
        listed = ", ".join(name[:80] for name in names[:_LISTED_NAMES])
        listed += ", ..." * (len(names) > _LISTED_NAMES)
        raise FileFormatError(f"{file_name}: holds {len(names)} arrays ({listed}); {advice}")


def _why_refused(source: Source, head: bytes) -> str:
    if not head:
        return "the file is empty"
    if any(mark.startswith(head) for mark in (*MODE_MARKS, NPY_MARK, NORMALIZER_MARK)):
        return "truncated: the file ends inside its header"
    for mark, cause in _FOREIGN_MARKS.items():
        if head.startswith(mark):
            return cause
    if head.startswith(MODE_MARKS, 16):
        return "a MultiDataSet is not supported; save its arrays with Nd4j.write"
    if _is_binary_serde(head):
        return "a BinarySerde file is not supported; save the array with Nd4j.write"
    if _is_samediff(head, source.remaining):
        return _SAMEDIFF
    if source.name.lower().endswith(SAFETENSORS):
        return f"the safetensors header is damaged or truncated: it starts with {head[:16]!r}"
    return f"not an ND4J or .npy file, nor .npz or safetensors: it starts with {head[:16]!r}"


def _is_samediff(head: bytes, size: int | None) -> bool:
    """A FlatBuffer, which has no mark, whose root table points to four things after its first."""
    try:
        (table,) = struct.unpack_from("<I", head)
        (back,) = struct.unpack_from("<i", head, table)
        if table % 4 or table > 256 or back % 2 or not 14 <= back <= table - 4:
            return False
        length, table_size, _, *slots = struct.unpack_from("<7H", head, table - back)
        if length != back or not all(4 <= slot < table_size for slot in slots):
            return False
        jumps = {table + slot: struct.unpack_from("<I", head, table + slot)[0] for slot in slots}
    except struct.error:
        return False
    return all(jump and (size is None or at + jump < size) for at, jump in jumps.items())


def _is_binary_serde(head: bytes) -> bool:
    """A little-endian rank and type, then a shape info that repeats the rank."""
    if not any(head[12:]):
        return False
    rank, ordinal, repeated = struct.unpack_from("<3I", head)
    return bool(rank == repeated <= MAX_RANK and ordinal <= _LAST_TYPE_ORDINAL)
