"""Replacing a file or filling a folder, so that it is either as it was or complete."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

# A failed write names no file, but only a write fails in these ways.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A new file that replaces ``path``, or what it links to, if the block ends well."""
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if old is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    target = os.path.realpath(path)
    temporary = _temporary_in(os.path.dirname(target))
    # Not tempfile, whose files ignore the umask and the folder's default ACL.
    opener = partial(os.open, mode=0o666 if old is None else 0o600)
    try:
        with open(temporary, "xb", opener=opener) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old is not None:
            _inherit(temporary, old)
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and (error.filename == temporary or error.errno in _NO_ROOM):
            raise OSError(error.errno, error.strerror, path) from None
        raise


@contextmanager
def filling_folder(path: str) -> Iterator[str]:
    """A new folder whose content appears at ``path``, absent or empty, if the block ends well."""
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    if exists and (not os.path.isdir(target) or os.listdir(path)):
        raise OSError(errno.ENOTEMPTY, "the folder for the result must be new or empty", path)
    # An existing folder stays, because it may be a mount point or somebody's working directory.
    temporary = _temporary_in(target if exists else os.path.dirname(target))
    moved: list[str] = []
    try:
        os.mkdir(temporary)
        yield temporary
        if exists:
            # A loader starts from the index, so that comes last.
            for name in sorted(os.listdir(temporary), key=lambda name: "index" in name):
                moved.append(name)
                os.rename(os.path.join(temporary, name), os.path.join(target, name))
            os.rmdir(temporary)
        else:
            os.rename(temporary, target)
    except BaseException as error:
        for name in moved:
            with suppress(OSError):
                os.rename(os.path.join(target, name), os.path.join(temporary, name))
        shutil.rmtree(temporary, ignore_errors=True)
        if isinstance(error, OSError) and str(error.filename).startswith(temporary):
            inner = error.filename.removeprefix(temporary)
            raise OSError(error.errno, error.strerror, path + inner) from None
        raise


def _temporary_in(folder: str) -> str:
    return os.path.join(folder, f".ndcore-{os.urandom(8).hex()}.tmp")


def _inherit(path: str, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        # Apart, because a user who may not give a file away may still set its group.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(path, owner, group)
    os.chmod(path, stat.S_IMODE(old.st_mode))
