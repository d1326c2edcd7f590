"""Telling a file's format from its first bytes."""

from __future__ import annotations

import string
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress

from ndcore._core.errors import FileFormatError
from ndcore._core.layout import MAX_RANK
from ndcore._files.formats.archive import archive_entries, is_archive
from ndcore._files.formats.array_stream import (
    MODE_MARKS,
    STREAM,
    is_oldest,
    oldest_entries,
    stream_entries,
)
from ndcore._files.formats.dataset import dataset_entries
from ndcore._files.formats.dl4j.reading import read_parameters
from ndcore._files.formats.normalizer import NORMALIZER_MARK, normalizer_entries
from ndcore._files.formats.npy import NPY, NPY_MARK, npy_entries
from ndcore._files.formats.npz import NPZ, npz_contents
from ndcore._files.formats.safetensors import SAFETENSORS, is_safetensors, safetensors_contents
from ndcore._files.formats.text import is_text, text_entries
from ndcore._files.formats.zips import Zip
from ndcore._files.lazy_tensor import Held
from ndcore._files.source import HEAD_BYTES, JAVA_OBJECT_MARK, Source, file_error
from ndcore._files.stored import Contents, Entries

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
}
_LFS_POINTER = b"version https://git-lfs"


def contents_of(source: Source, *, parameters: bool = False) -> Contents:
    """With ``parameters``, the source must be a model archive, and is cut into its layers."""
    if parameters:
        arrays = read_parameters(source)
        return Contents(_ARCHIVE, ((name, Held(array)) for name, array in arrays.items()))
    head = source.peek(HEAD_BYTES)
    if is_safetensors(head):
        return safetensors_contents(source)
    if head.startswith(b"PK"):
        return _zip_contents(Zip(source))
    if sequential := _sequential_format(head):
        name, entries = sequential
        return Contents(name, entries(source))
    if head.startswith(b'{"', 8) and head[7] not in _PRINTABLE:  # Its header claims gigabytes.
        return safetensors_contents(source)
    raise source.error(_foreign_cause(source, head) or _unknown_cause(source, head))


def format_of(source: Source) -> str | None:
    """The format that a file has, even if it is damaged. None if its first bytes do not tell."""
    head = source.peek(HEAD_BYTES)
    if is_safetensors(head):
        return SAFETENSORS
    if head.startswith(b"PK"):
        found = NPZ  # If its directory cannot be read, it may be ours and cut short.
        with suppress(FileFormatError):
            archive, found = Zip(source), "a zip of other files"
            found = _zip_contents(archive).format
        return found
    if sequential := _sequential_format(head):
        return sequential[0]
    return "a file of another format" if _foreign_cause(source, head) else None


def _sequential_format(head: bytes) -> tuple[str, Callable[[Source], Entries]] | None:
    """The name and the reader of a format that is read from front to back."""
    if head.startswith(MODE_MARKS):
        return STREAM, stream_entries
    if head.startswith(NPY_MARK):
        return NPY, npy_entries
    if head.startswith(NORMALIZER_MARK):
        return "a normalizer", normalizer_entries
    if head.startswith(MODE_MARKS, 1):
        return "a DataSet", dataset_entries
    if is_oldest(head):
        return "an array of ND4J 0.4-rc3.8", oldest_entries
    return ("text", text_entries) if is_text(head) else None


def _zip_contents(archive: Zip) -> Contents:
    if is_archive(archive):
        return Contents(_ARCHIVE, archive_entries(archive))
    has_arrays = any(name.endswith(NPY) for name in archive.names)
    if not has_arrays and any(name.endswith("/data.pkl") for name in archive.names):
        raise archive.source.error(_PYTORCH)
    if contents := npz_contents(archive):
        return contents
    if any(name.endswith((".fb", ".sdnb")) for name in archive.names):
        raise archive.source.error(_SAMEDIFF)
    raise archive.source.error(
        "a zip without coefficients.bin or .npy files is neither a DL4J model archive nor .npz"
    )


def require_one(file_name: str, names: Sequence[str], advice: str) -> None:
    if not names:
        raise file_error(file_name, "holds no array")
    if len(names) > 1:
        listed = ", ".join(name[:80] for name in names[:_LISTED_NAMES])
        listed += ", ..." * (len(names) > _LISTED_NAMES)
        raise file_error(file_name, f"holds {len(names)} arrays ({listed}); {advice}")


def _foreign_cause(source: Source, head: bytes) -> str | None:
    for mark, cause in _FOREIGN_MARKS.items():
        if head.startswith(mark):
            return cause
    if head.startswith(MODE_MARKS, 16):
        return "a MultiDataSet is not supported; save its arrays with Nd4j.write"
    if _is_binary_serde(head):
        return "a BinarySerde file is not supported; save the array with Nd4j.write"
    return _SAMEDIFF if _is_samediff(head, source.remaining) else None


def _unknown_cause(source: Source, head: bytes) -> str:
    if not head:
        return "the file is empty"
    if any(mark.startswith(head) for mark in (*MODE_MARKS, NPY_MARK, NORMALIZER_MARK)):
        return "truncated: the file ends inside its header"
    if head.startswith(_LFS_POINTER):
        return "a Git LFS pointer, not the file itself; run git lfs pull"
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
