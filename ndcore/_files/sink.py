"""A file being written, which takes every byte or raises."""

from __future__ import annotations

import errno
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ndcore._files.atomic import replacing
from ndcore._files.links import file_to_replace, hops
from ndcore._files.source import is_path, name_of_file, require_binary

_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(\d+)(?:/task/\d+)?)/fd/(\d+)")


class Sink:
    """Positions count from where the writing began."""

    def __init__(self, file: Any, *, seekable: bool = False) -> None:
        self._file = file
        self.can_seek = seekable
        self._position = 0
        # None means "would block" from a file that counts, and nothing from one that does not.
        self._counts = isinstance(file, io.RawIOBase)

    def write(self, data: bytes | memoryview) -> int:
        rest = memoryview(data)
        while rest:
            count = self._file.write(rest)
            if count is None and not self._counts:
                break
            if not count:
                raise BlockingIOError(errno.EAGAIN, "the file takes no more without blocking")
            self._counts, rest = True, rest[count:]
        self._position += len(data)
        return len(data)

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if not self.can_seek:
            raise io.UnsupportedOperation("cannot seek")
        if position != self._position:
            self._file.seek(position)
            self._position = position

    def flush(self) -> None:
        """For ``zipfile``. Whoever opened the file flushes it."""


@contextmanager
def open_sink(file: Any, like: Sequence[str] = ()) -> Iterator[Sink]:
    """A path is replaced atomically. A file object, descriptor, pipe or device is written on.

    A new file is no more readable than the files ``like``.
    """
    if not is_path(file):
        require_binary(file, "write")
        yield Sink(file)
        return
    path = name_of_file(file)
    route = list(hops(path))
    if descriptor := descriptor_among(route):
        process, number = descriptor.groups()
        is_ours = process is None or process == os.path.basename(os.path.realpath("/proc/self"))
        # Opening ours anew would lose its position, and fail for a socket.
        opener = (lambda *_: _duplicate(int(number), path)) if is_ours else None
        with open(path, "wb" if is_ours else "ab", opener=opener) as opened:
            yield Sink(opened)
    elif not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "wb") as opened:
            yield Sink(opened, seekable=opened.seekable())
    else:
        with replacing(path, file_to_replace(route), like) as replacement:
            yield Sink(replacement, seekable=True)


def descriptor_among(route: Iterable[str]) -> re.Match[str] | None:
    """``/dev/stdout`` and its like lead to an open file, whose name is not ours to replace."""
    return next(filter(None, map(_DESCRIPTOR.fullmatch, route)), None)


def _duplicate(descriptor: int, path: str) -> int:
    try:
        return os.dup(descriptor)
    except (OSError, OverflowError):
        raise OSError(errno.EBADF, os.strerror(errno.EBADF), path) from None
