"""The standard streams, any of which may be closed, full or unable to encode a name."""

from __future__ import annotations

import errno
import io
import os
import sys
from contextlib import suppress
from typing import BinaryIO, NoReturn, TextIO

from ndcore._files.source import printable


class _Closed(io.TextIOBase):
    """In place of None, to which ``print`` says nothing, or which it takes for standard output."""

    def __init__(self, name: str) -> None:
        self._name = name

    def write(self, text: str) -> NoReturn:
        raise OSError(errno.EBADF, f"{self._name} is closed")


def prepare_streams() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stdout = sys.stdout or _Closed("standard output")
    sys.stderr = sys.stderr or _Closed("standard error")


def drop_unwritten() -> None:
    """Otherwise Python would complain when it flushes at exit, and change the status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def report(message: str) -> None:
    with suppress(OSError):
        print("ndcore:", *map(printable, message.splitlines()), file=sys.stderr)


def input_file(word: str) -> str | BinaryIO:
    return _binary(sys.stdin, "standard input") if word == "-" else word


def output_file(word: str) -> str | BinaryIO:
    return _binary(sys.stdout, "standard output") if word == "-" else word


def _binary(stream: TextIO, name: str) -> BinaryIO:
    if not hasattr(stream, "buffer"):
        raise OSError(errno.EBADF, f"{name} is closed")
    return stream.buffer
