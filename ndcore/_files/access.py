"""Who may read what we write: never more people than could read what it replaces or comes from."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterable
from contextlib import suppress

_ACL = "system.posix_acl_access"
_OWNER, _GROUP, _OTHERS = stat.S_IRWXU, stat.S_IRWXG, stat.S_IRWXO


def mode_like(sources: Iterable[str], folder: str, widest: int = 0o666) -> int:
    """The mode with which to create something in ``folder`` from these files or folders."""
    mode = widest
    for source in sources:
        status = os.stat(source)
        if _acl_of(source) is not None:  # It may shut out somebody whom the mode lets in.
            mode &= _OWNER
        elif status.st_gid == _group_of_new_files(folder):
            mode &= status.st_mode | _OWNER
        else:
            mode &= _for_another_group(status.st_mode) | _OWNER
    return mode


def inherit(path: str, old_path: str, old: os.stat_result) -> None:
    """Gives a new file of mode 0600 the access of the old one. What fails leaves it narrower."""
    new, mode, acl = os.stat(path), stat.S_IMODE(old.st_mode), _acl_of(old_path)
    if new.st_gid != old.st_gid:
        with suppress(OSError):
            os.chown(path, -1, old.st_gid)
        if os.stat(path).st_gid != old.st_gid:
            mode, acl = _for_another_group(mode) if acl is None else mode & _OWNER, None
    with suppress(OSError):
        if acl is not None:
            os.setxattr(path, _ACL, acl)
        elif _acl_of(path) is not None:  # It came from the folder's default.
            os.removexattr(path, _ACL)
        os.chmod(path, mode)
    if new.st_uid != old.st_uid:  # A user who may set a file's group may still not give it away.
        with suppress(OSError):
            os.chown(path, old.st_uid, -1)


def _for_another_group(mode: int) -> int:
    """Its members, and all others, get what both the old group and the others had."""
    shared = (mode & _GROUP) >> 3 & mode & _OTHERS
    return mode & _OWNER | shared << 3 | shared


def _group_of_new_files(folder: str) -> int:
    status = os.stat(folder)
    is_inherited = status.st_mode & stat.S_ISGID or not hasattr(os, "getegid")
    return status.st_gid if is_inherited else os.getegid()


def _acl_of(path: str) -> bytes | None:
    try:
        return os.getxattr(path, _ACL) if hasattr(os, "getxattr") else None
    except OSError as error:
        if error.errno in (errno.ENODATA, errno.ENOTSUP):
            return None
        raise
