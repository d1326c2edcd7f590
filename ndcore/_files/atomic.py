"""Replacing a file so that it is either the old one or the whole new one."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

# A failed write names no file, but only a write fails in these ways.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A new file that takes the place of ``path``, or of what it links to, if the block ends well.

    A pipe or a device cannot be replaced, so it is written directly.
    """
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if not os.path.basename(path) or (old is not None and not stat.S_ISREG(old.st_mode)):
        with open(path, "wb") as file:
            yield file
        return
    if old is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".ndcore-{os.urandom(8).hex()}.tmp")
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


def _inherit(path: str, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        # Apart, because a user who may not give a file away may still set its group.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(path, owner, group)
    os.chmod(path, stat.S_IMODE(old.st_mode))
