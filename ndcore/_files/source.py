"""A file being read from front to back, which trusts no length that it finds there."""

from __future__ import annotations

import errno
import io
import os
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from ndcore._core.dtypes import BYTE, Array
from ndcore._core.errors import ArgumentError, ArgumentTypeError, FileFormatError, NdcoreError
from ndcore._dispatch.calling import in_context

CHUNK_BYTES = 1 << 20
HEAD_BYTES = 512  # These tell a file's format.
_MAX_READ_BYTES = 1 << 30  # macOS refuses a read of 2 GiB.
JAVA_OBJECT_MARK = b"\xac\xed"

# Where a file object keeps its name, or the file object that it wraps: fsspec's have a path, and
# those of gzip, bz2 and lzma leave the name to the file beneath them.
_NAME_ATTRIBUTES = ("name", "path")
_INNER_ATTRIBUTES = ("fileobj", "_fp", "raw")


class Source:
    def __init__(self, file: Any, name: str, size: int | None, *, start: int | None = None) -> None:
        """``start`` is the position of a file that can seek, and whose size was measured."""
        self.file = file
        self.name = name
        self.seekable = start is not None  # If it is not, the size is at most a claim.
        self.has_honest_size = self.seekable  # Memory may be set aside before the data has come.
        self.position = start or 0
        self._end = None if size is None else self.position + size
        self._peeked = b""

    def error(self, cause: str) -> FileFormatError:
        return file_error(self.name, cause)

    @property
    def remaining(self) -> int | None:
        return None if self._end is None else self._end - self.position

    def peek(self, count: int) -> bytes:
        """The next ``count`` bytes, or all that are left, without consuming them."""
        if len(self._peeked) < count:
            parts, have = [self._peeked], len(self._peeked)
            while have < count:
                part: bytes | None = self.file.read(min(count - have, CHUNK_BYTES))
                if part is None:  # This must not pass for the end of the file.
                    raise BlockingIOError(errno.EAGAIN, "the file has no data yet", self.name)
                if not part:
                    break
                parts.append(part)
                have += len(part)
            self._peeked = b"".join(filter(None, parts))
        return self._peeked[:count]

    def require(self, count: int, what: str) -> None:
        if self._end is not None and self.position + count > self._end:
            raise self.error(f"truncated: {what} needs {count} bytes, {self.remaining} are left")

    def read(self, count: int, what: str) -> bytes:
        self.require(count, what)
        data = self.peek(count)
        if len(data) < count:
            raise self.error(f"truncated: the file ends inside {what}")
        self._peeked = self._peeked[count:]
        self.position += count
        return data

    def read_runs(self, starts: Sequence[int], values: Array) -> None:
        """Fills a contiguous array with equal runs of bytes from anywhere in a seekable file."""
        fill_runs(self._read_at, starts, values, self.name)

    def _read_at(self, memory: Any, position: int) -> int:
        self.file.seek(position)
        count: int = self.file.readinto(memory)
        self.position, self._peeked = position + count, b""
        return count

    def seek(self, position: int) -> None:
        self.file.seek(position)
        self.position, self._peeked = position, b""

    def number(self, code: str, what: str) -> int:
        """One integer, by its ``struct`` code."""
        return int(struct.unpack(code, self.read(struct.calcsize(code), what))[0])

    def string(self, what: str) -> str:
        """A string as Java's ``writeUTF`` stores it."""
        return self.read(self.number(">H", what), what).decode("latin-1")

    def skip_to(self, position: int, what: str) -> None:
        if self.seekable and position != self.position:
            self.seek(position)
        while self.position < position:
            self.read(min(position - self.position, CHUNK_BYTES), what)

    def require_end(self) -> None:
        if self.peek(1):
            raise self.error(f"unexpected bytes follow the data, from byte {self.position}")


def fill_runs(
    read_at: Callable[[Any, int], int], starts: Sequence[int], values: Array, name: str
) -> None:
    """``read_at`` reads into a buffer from a position, and may stop short of filling it."""
    length = values.nbytes // len(starts)
    if length == values.nbytes <= CHUNK_BYTES and read_at(values, starts[0]) == length:
        return  # A model has thousands of small tensors, for which the loop below is slow.
    memory = bytes_of(values)
    for index, start in enumerate(starts):
        rest = memory[index * length : (index + 1) * length]
        while rest:
            if not (count := read_at(rest[:_MAX_READ_BYTES], start)):
                raise file_error(name, "truncated while it was being read")
            start, rest = start + count, rest[count:]


def file_error(name: str, cause: str) -> FileFormatError:
    return FileFormatError(printable(f"{name}: {cause}"))


def printable(text: str) -> str:
    """A name comes from a file, and must not steer the terminal that shows it."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


@contextmanager
def naming(name: str | None) -> Iterator[None]:
    """Puts the name of a tensor or a function before the message of an error."""
    try:
        yield
    except NdcoreError as error:
        if name is None:
            raise
        raise in_context(error, printable(name[:200]), ()) from error.__cause__


def require_unicode(names: Sequence[str]) -> None:
    for name in names:
        if not name.isascii() and name.encode(errors="replace").decode() != name:
            raise ArgumentError(f"{name[:80]!r} is not valid Unicode")


def bytes_of(array: Array) -> memoryview:
    """The memory of a contiguous array of any dtype."""
    return np.ndarray(array.nbytes, BYTE, array).data


def java_string(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode("ascii")


def is_path(file: Any) -> bool:
    if isinstance(file, bytes) and b"\0" in file:
        raise ArgumentTypeError("bytes are taken as a path; wrap content in io.BytesIO")
    return isinstance(file, (str, bytes, os.PathLike))


def name_of_file(file: Any) -> str:
    if is_path(file):
        return os.fsdecode(file)
    for attribute in _NAME_ATTRIBUTES:
        if (name := getattr(file, attribute, None)) and is_path(name):
            return os.fsdecode(name)
    for attribute in _INNER_ATTRIBUTES:
        if isinstance(inner := getattr(file, attribute, None), io.IOBase) and inner is not file:
            return name_of_file(inner)
    return "file object"


def is_plain(file: Any) -> bool:
    """Whether a file object holds its bytes as they are, in a file of the system or in memory."""
    return isinstance(getattr(file, "raw", file), io.FileIO | io.BytesIO)


def require_binary(file: Any, method: str) -> None:
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise ArgumentTypeError(
            f"needs a path or a file object in binary mode, got {type(file).__name__}"
        )


@contextmanager
def open_source(file: Any) -> Iterator[Source]:
    if is_path(file):
        with open(file, "rb") as opened:
            source, before = _measured(opened), version_of(os.fstat(opened.fileno()))
            yield source
            if source.seekable and version_of(os.fstat(opened.fileno())) != before:
                raise source.error("was changed while it was being read")
    else:
        require_binary(file, "read")
        yield _measured(file)


def version_of(status: os.stat_result) -> tuple[int, int, int]:
    """It differs once a file has been written to or replaced."""
    return status.st_ino, status.st_size, status.st_mtime_ns


def _measured(file: Any) -> Source:
    # Others may say that they can seek, as gzip's do, and then inflate everything to get there.
    if is_plain(file):
        with suppress(AttributeError, OSError):
            if file.seekable():
                start = file.tell()
                file.seek(0, os.SEEK_END)
                size = max(file.tell() - start, 0)
                file.seek(start)
                return Source(file, name_of_file(file), size, start=start)
    return Source(file, name_of_file(file), None)
