"""Telling a file's format from its first bytes."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import TypeVar

from ndcore._core.layout import MAX_RANK
from ndcore._files.archive import archive_entries
from ndcore._files.array_stream import MODE_MARKS, stream_entries
from ndcore._files.dataset import dataset_entries
from ndcore._files.entries import Entries, Entry
from ndcore._files.normalizer import NORMALIZER_MARK, normalizer_entries
from ndcore._files.npy import NPY_MARK, npy_entries
from ndcore._files.source import JAVA_OBJECT_MARK, Source, java_string
from ndcore._files.text import is_text, text_entries

_T = TypeVar("_T")
_HEAD_BYTES = 256
_LISTED_NAMES = 8
_LAST_TYPE_ORDINAL = 14


def entries_in(source: Source) -> Entries:
    head = source.peek(_HEAD_BYTES)
    if head.startswith(MODE_MARKS):
        return stream_entries(source)
    if head.startswith(NPY_MARK):
        return npy_entries(source)
    if head.startswith(b"PK"):
        return archive_entries(source)
    if head.startswith(NORMALIZER_MARK):
        return normalizer_entries(source)
    if head.startswith(MODE_MARKS, 1):
        return dataset_entries(source)
    if is_text(head):
        return text_entries(source)
    raise source.error(_why_refused(head))


def only_entry(
    source: Source, take: Callable[[Entry], _T], advice: str = "use load_all for several"
) -> _T:
    """``take`` of the file's one entry. Further entries are skipped, and listed in the error."""
    names: list[str] = []
    taken: list[_T] = []
    for name, entry in entries_in(source):
        names.append(name)
        if not taken:
            taken.append(take(entry))
    if not names:
        raise source.error("holds no array")
    if len(names) > 1:
        listed = ", ".join(names[:_LISTED_NAMES]) + ", ..." * (len(names) > _LISTED_NAMES)
        raise source.error(f"holds {len(names)} arrays ({listed}); {advice}")
    return taken[0]


def _why_refused(head: bytes) -> str:
    if not head:
        return "the file is empty"
    if any(mark.startswith(head) for mark in (*MODE_MARKS, NPY_MARK, NORMALIZER_MARK)):
        return "truncated: the file ends inside its header"
    if head.startswith(MODE_MARKS, 16):
        return "a MultiDataSet is not supported; save its arrays with Nd4j.write"
    if _is_binary_serde(head):
        return "a BinarySerde file is not supported; save the array with Nd4j.write"
    if java_string("real") in head:
        return "the array format of ND4J 0.4-rc3.8 is not supported"
    if head.startswith(JAVA_OBJECT_MARK):
        return "a serialised Java object is not supported"
    if head.startswith(b"\x1f\x8b"):
        return "gzip data; decompress it first"
    return f"not an ND4J or .npy file: it starts with {head[:16]!r}"


def _is_binary_serde(head: bytes) -> bool:
    """A little-endian rank and type, then a shape info that repeats the rank."""
    if not any(head[12:]):
        return False
    rank, ordinal, repeated = struct.unpack_from("<3I", head)
    return bool(rank == repeated <= MAX_RANK and ordinal <= _LAST_TYPE_ORDINAL)
