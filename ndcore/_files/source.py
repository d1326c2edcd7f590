"""A file being read from front to back, which trusts no length that it finds there."""

from __future__ import annotations

import errno
import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ndcore._core.errors import ArgumentTypeError, FileFormatError

CHUNK_BYTES = 1 << 20
JAVA_OBJECT_MARK = b"\xac\xed"


class Source:
    def __init__(self, file: Any, name: str, size: int | None, *, seekable: bool = False) -> None:
        self.file = file
        self.name = name
        self.seekable = seekable  # if so, the size was measured; if not, it is at most a claim
        self.has_honest_size = seekable  # so memory may be set aside before the data has come
        self.position: int = file.tell() if seekable else 0
        self._end = None if size is None else self.position + size
        self._peeked = b""

    def error(self, cause: str) -> FileFormatError:
        return FileFormatError(f"{self.name}: {cause}")

    @property
    def remaining(self) -> int | None:
        return None if self._end is None else self._end - self.position

    def peek(self, count: int) -> bytes:
        """The next ``count`` bytes, or all that are left, without consuming them."""
        parts, have = [self._peeked] if self._peeked else [], len(self._peeked)
        while have < count and (part := self._fetch(min(count - have, CHUNK_BYTES))):
            parts.append(part)
            have += len(part)
        self._peeked = b"".join(parts)
        return self._peeked[:count]

    def _fetch(self, count: int) -> bytes:
        part: bytes | None = self.file.read(count)
        if part is None:  # which must not pass for the end of the file
            raise BlockingIOError(errno.EAGAIN, "a non-blocking file has no data yet", self.name)
        return part

    def require(self, count: int, what: str) -> None:
        if self.remaining is not None and count > self.remaining:
            raise self.error(f"truncated: {what} needs {count} bytes, {self.remaining} are left")

    def read(self, count: int, what: str) -> bytes:
        self.require(count, what)
        data = self.peek(count)
        if len(data) < count:
            raise self.error(f"truncated: the file ends inside {what}")
        self._peeked = self._peeked[count:]
        self.position += count
        return data

    def read_at(self, position: int, memory: memoryview) -> None:
        """Fill ``memory`` from anywhere in a seekable file."""
        self.seek(position)
        while memory:
            if not (count := self.file.readinto(memory)):
                raise self.error("truncated while it was being read")
            self.position += count
            memory = memory[count:]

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


def java_string(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode("ascii")


def is_path(file: Any) -> bool:
    if isinstance(file, bytes) and b"\0" in file:
        raise ArgumentTypeError("bytes are taken as a path; wrap content in io.BytesIO")
    return isinstance(file, str | bytes | os.PathLike)


def name_of_file(file: Any) -> str:
    name = file if is_path(file) else getattr(file, "name", None)
    return os.fsdecode(name) if name is not None and is_path(name) else "file object"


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
            yield _measured(opened)
    else:
        require_binary(file, "read")
        yield _measured(file)


def _measured(file: Any) -> Source:
    # Others may say that they can seek, as gzip's do, and then inflate everything to get there.
    if is_plain(file):
        with suppress(AttributeError, OSError):
            if file.seekable():
                start = file.tell()
                file.seek(0, os.SEEK_END)
                size = max(file.tell() - start, 0)
                file.seek(start)
                return Source(file, name_of_file(file), size, seekable=True)
    return Source(file, name_of_file(file), None)
