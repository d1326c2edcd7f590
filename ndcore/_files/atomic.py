"""Replacing a file or filling a folder, so that it is either as it was or complete."""

from __future__ import annotations

import errno
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO

from ndcore._files.access import inherit, mode_like

# A failed write names no file, but only a write fails in these ways.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Windows has these codes for replacing a file that is open or mapped.
_IN_USE = (5, 32, 1224)
# ``kill -9`` leaves the first behind, and systems make the others in a folder that looks empty.
_LITTER = re.compile(
    r"\.ndcore-\w+\.tmp|lost\+found|System Volume Information|\$RECYCLE\.BIN"
    r"|\.(DS_Store|Trashes|fseventsd|Spotlight-V100)"
)


def is_litter(name: str) -> bool:
    return _LITTER.fullmatch(name) is not None


@contextmanager
def creating(path: str, mode: int) -> Iterator[BinaryIO]:
    """A new file, which is on the disk when the block ends."""
    # Files from tempfile would ignore the umask and the folder's default ACL.
    with open(path, "xb", opener=partial(os.open, mode=mode)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def replacing(path: str, target: str, like: Sequence[str]) -> Iterator[BinaryIO]:
    """A new file that replaces ``target``, to which ``path`` leads, if the block ends well.

    It has the access of the file that it replaces, or else no more than the files ``like`` have.
    """
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if os.path.islink(target):  # The cache may have made its blob read-only.
        old, like = None, [*like, path] if old else like
    if old is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    folder = os.path.dirname(target)
    with _staging(folder, path) as temporary:
        with creating(temporary, mode_like(like, folder) if old is None else 0o600) as file:
            yield file
        if old is not None:
            inherit(temporary, target, old)
        is_in_place = _renamed(temporary, target)
    if not is_in_place:
        _copy_over(temporary, target)


def _renamed(temporary: str, target: str) -> bool:
    """False for a target that is a mount point, as a file bound into a container is."""
    try:
        os.replace(temporary, target)
    except OSError as error:
        if getattr(error, "winerror", None) in _IN_USE:
            cause = "cannot be replaced while a program has it open or mapped; close it first"
            raise PermissionError(errno.EACCES, cause, temporary) from None
        if error.errno not in (errno.EBUSY, errno.EXDEV):
            raise
        return False
    return True


def _copy_over(temporary: str, target: str) -> None:
    """This cannot be atomic, so the complete result stays beside the target until it is done."""
    try:
        with open(temporary, "rb") as result, open(target, "r+b") as file:
            shutil.copyfileobj(result, file)
            file.truncate()
            os.fsync(file.fileno())
    except OSError as error:
        cause = f"{error.strerror}; the complete result is {temporary}"
        raise OSError(error.errno, cause, target) from None
    os.unlink(temporary)


@contextmanager
def filling_folder(path: str, like: Sequence[str], turn: Callable[[str], Any]) -> Iterator[str]:
    """A new folder whose content appears at ``path``, absent or empty, if the block ends well.

    Where its entries must be moved one at a time, they are sorted by ``turn``.
    """
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    if exists and not (os.path.isdir(target) and all(map(is_litter, os.listdir(target)))):
        raise OSError(errno.ENOTEMPTY, "the folder for the result must be new or empty", path)
    # An existing folder stays, because it may be a mount point or somebody's working directory.
    parent = target if exists else os.path.dirname(target)
    with _staging(parent, path) as temporary:
        os.mkdir(temporary, mode_like(like, parent, 0o777))
        yield temporary
        if not exists:
            return os.rename(temporary, target)
        with ExitStack() as undoing:
            for name in sorted(os.listdir(temporary), key=turn):
                undoing.callback(_remove, os.path.join(target, name))
                os.rename(os.path.join(temporary, name), os.path.join(target, name))
            os.rmdir(temporary)
            undoing.pop_all()


@contextmanager
def _staging(folder: str, path: str) -> Iterator[str]:
    """A temporary name for what will be ``path``. If the block fails, nothing has that name."""
    temporary = os.path.join(folder, f".ndcore-{os.urandom(8).hex()}.tmp")
    try:
        yield temporary
    except BaseException as error:
        _remove(temporary)
        if isinstance(error, OSError):
            _, is_ours, inner = str(error.filename).partition(temporary)
            if is_ours or error.filename == folder or error.errno in _NO_ROOM:
                raise OSError(error.errno, error.strerror, path + inner) from None
        raise


def _remove(path: str) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        os.unlink(path)
