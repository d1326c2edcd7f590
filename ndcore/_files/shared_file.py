"""A file that any thread or forked process reads at any position, for as long as it is the same."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Sequence
from typing import Any

from ndcore._core.dtypes import Array
from ndcore._core.errors import ArgumentError
from ndcore._files.source import Source, file_error, fill_runs, printable, version_of

# Without it a read moves the file's one position. That is so on Windows, which also could not
# replace a file that we held open.
_CAN_SHARE = hasattr(os, "preadv")


class _File(io.FileIO):
    """It closes when its last reader drops it, so no read meets a descriptor that was reused."""

    __del__ = io.FileIO.close

    def read_at(self, memory: Any, position: int) -> int:
        if _CAN_SHARE:
            return os.preadv(self.fileno(), [memory], position)
        self.seek(position)
        return self.readinto(memory) or 0


class SharedFile:
    """It is opened anew for each read, unless it is held open."""

    def __init__(self, path: str) -> None:
        self.name = path
        self._working_folder = "" if os.path.isabs(path) else os.getcwd()
        self._held: _File | None = None
        self._is_closed = False

    def open(self, *, hold: bool) -> Source:
        """For its header. Every later read must find the file as it is now."""
        file = _File(self.name)
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise file_error(self.name, "is no regular file, so its tensors cannot be read lazily")
        self._version = version_of(status)
        self._held = file if hold and _CAN_SHARE else None
        return Source(file, self.name, status.st_size, start=0)

    def read_runs(self, starts: Sequence[int], values: Array) -> None:
        if self._is_closed:
            raise ArgumentError(f"{printable(self.name)}: the checkpoint is closed")
        if (held := self._held) is not None:
            return self._read_runs(held, starts, values)
        with _File(os.path.join(self._working_folder, self.name)) as file:
            return self._read_runs(file, starts, values)

    def _read_runs(self, file: _File, starts: Sequence[int], values: Array) -> None:
        fill_runs(file.read_at, starts, values, self.name)
        # This comes last, so that it also notices a write during the read.
        if version_of(os.fstat(file.fileno())) != self._version:
            raise file_error(self.name, "was replaced or changed after its header was read")

    def close(self) -> None:
        self._held, self._is_closed = None, True

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_held": None}
