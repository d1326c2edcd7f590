"""Which file lies behind an address. Linux tells, and elsewhere any file may."""

from __future__ import annotations

import os
from mmap import PAGESIZE
from typing import Any, NamedTuple, TypeAlias

FileId: TypeAlias = tuple[int, int]  # a device and an inode

_MOST_PAGES = 16_384  # Beyond this, reading the list of maps is quicker.
# The last of a page's eight bytes in /proc/self/pagemap says "present" and "shared or of a file".
_PRESENT, _OF_A_FILE = 0x80, 0x20


class MemoryMap(NamedTuple):
    file: FileId | None = None  # None if it may be any
    shift: int = 0  # from an address to its position in the file


def file_id(path: Any) -> FileId | None:
    """What every name or descriptor of one file has in common; None if it names no file."""
    try:
        status = os.stat(path)
    except (OSError, TypeError, ValueError):
        return None
    return status.st_dev, status.st_ino


def is_surely_private(low: int, high: int) -> bool:
    """Whether these addresses are in pages of this process alone. It takes a few microseconds."""
    first, last = low // PAGESIZE, (high - 1) // PAGESIZE
    if last - first >= _MOST_PAGES:
        return False
    try:
        descriptor = os.open("/proc/self/pagemap", os.O_RDONLY)
        try:
            entries = os.pread(descriptor, 8 * (last + 1 - first), 8 * first)
        finally:
            os.close(descriptor)
    except OSError:
        return False
    return {flags & (_PRESENT | _OF_A_FILE) for flags in set(entries[7::8])} == {_PRESENT}


def mapping_at(address: int) -> MemoryMap | None:
    """None for memory that no file backs. It can take a millisecond."""
    try:
        with open("/proc/self/maps", "rb") as lines:
            for line in lines:
                bounds, _, offset, device, inode, *path = line.rstrip(b"\n").split(maxsplit=5)
                start, end = (int(bound, 16) for bound in bounds.split(b"-"))
                if start <= address < end:
                    if not int(inode):
                        return None
                    # Some file systems give another device here than to ``stat``.
                    listed = os.makedev(*(int(part, 16) for part in device.split(b":"))), int(inode)
                    return MemoryMap(file_id(b"".join(path)) or listed, int(offset, 16) - start)
    except OSError:
        pass
    return MemoryMap()
