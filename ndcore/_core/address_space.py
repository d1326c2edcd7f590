"""Which file lies behind an address. Linux tells, and elsewhere any file may."""

from __future__ import annotations

import os
from collections.abc import Iterable
from mmap import PAGESIZE
from typing import Any, NamedTuple, TypeAlias

FileId: TypeAlias = tuple[int, int]  # a device and an inode

_MOST_PAGES = 16_384  # Beyond this, reading the list of maps is quicker.
# In the last of a page's eight bytes of pagemap, 0x80 is "present" and 0x20 "shared, or of a file".
_PRIVATE_FLAGS = bytes(flags for flags in range(256) if flags & 0xA0 == 0x80)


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


def are_surely_private(bounds: Iterable[tuple[int, int]]) -> bool:
    """Whether these ranges lie in pages of this process alone. Each takes two microseconds."""
    try:
        descriptor = os.open("/proc/self/pagemap", os.O_RDONLY)
        try:
            for low, high in bounds:
                first = low // PAGESIZE
                count = (high - 1) // PAGESIZE + 1 - first
                flags = count <= _MOST_PAGES and os.pread(descriptor, 8 * count, 8 * first)[7::8]
                if not flags or flags.strip(_PRIVATE_FLAGS):
                    return False
        finally:
            os.close(descriptor)
    except OSError:
        return False
    return True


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
