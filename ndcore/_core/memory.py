"""Questions about an array's memory, and views of it, for either backend."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from mmap import mmap
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ndcore._core.dtypes import BYTE, Array
from ndcore._core.errors import OutputError

# How hard NumPy may search for a shared element before we assume that there is one.
_MAX_WORK = 100_000
_MAX_INTERLEAVED = 16  # outputs that are compared pair by pair

FileId: TypeAlias = tuple[int, int]  # a device and an inode


class MemoryMap(NamedTuple):
    """The memory map in which an array lies. Only ``np.memmap`` remembers its file."""

    memory: mmap
    file: FileId | None = None
    shift: int = 0  # from an address to its position in the file


class Owner:
    """The base of an array of bytes that lie in another array's memory."""

    __slots__ = ("__array_interface__", "base", "on_write")

    def __init__(self, base: Array, on_write: Callable[[], None] | None = None) -> None:
        low, high = np.lib.array_utils.byte_bounds(base)
        data = (low, not base.flags.writeable)
        self.__array_interface__ = dict(version=3, shape=(high - low,), typestr="|u1", data=data)  # noqa: C408
        self.base, self.on_write = base, on_write


_VIEWS = (np.ndarray, memoryview, Owner)


def _viewed_by(view: Any) -> Any:
    return view.obj if type(view) is memoryview else view.base


def flat_bytes(array: Array) -> tuple[Array, int]:
    """Every byte from the array's lowest to its highest, and where its first element lies."""
    if array.nbytes == 0:
        return np.empty(0, BYTE), 0
    if array.flags.forc:
        return np.ndarray(array.nbytes, BYTE, array), 0
    return _bytes_of(Owner(array))


def _bytes_of(owner: Owner) -> tuple[Array, int]:
    memory = np.asarray(owner)
    return memory, owner.base.ctypes.data - memory.ctypes.data


def watched(array: Array, on_write: Callable[[], None]) -> Array:
    """A view for which ndcore calls ``on_write`` after each write to it, or to a view of it."""
    if array.nbytes == 0:
        return array
    return np.ndarray(array.shape, array.dtype, *_bytes_of(Owner(array, on_write)), array.strides)


def note_write(array: Array) -> None:
    owner: Any = array.base
    while owner is not None:
        if type(owner) is Owner and owner.on_write is not None:
            return owner.on_write()
        owner = _viewed_by(owner) if isinstance(owner, _VIEWS) else None
    return None


def are_one(first: Array, second: Array) -> bool:
    """Whether two arrays have the same elements in the same places."""
    places = [(a.ctypes.data, a.dtype, a.shape, a.strides) for a in (first, second)]
    return places[0] == places[1]


def file_id(path: Any) -> FileId | None:
    """What every name or descriptor of one file has in common; None if it names no file."""
    try:
        status = os.stat(path)
    except (OSError, TypeError, ValueError):
        return None
    return status.st_dev, status.st_ino


def mapping_of(array: Array) -> MemoryMap | None:
    view: Any = array
    while isinstance(view, _VIEWS):
        owner = _viewed_by(view)
        if isinstance(owner, mmap):
            if isinstance(view, np.memmap):
                return MemoryMap(owner, file_id(view.filename), view.offset - view.ctypes.data)
            return MemoryMap(owner)
        view = owner
    return None


def may_share_a_file(first: Array, second: Array) -> bool:
    """Whether two memory maps may show the same bytes at different addresses."""
    other = mapping_of(second)
    one = other and mapping_of(first)
    if one is None or other is None or one.memory is other.memory:
        return False
    if one.file is None or other.file is None:
        return True
    low, high = (bound + one.shift for bound in np.lib.array_utils.byte_bounds(first))
    start, end = (bound + other.shift for bound in np.lib.array_utils.byte_bounds(second))
    return one.file == other.file and low < end and start < high


def share_elements(first: Array, second: Array) -> bool:
    if second.base is not None and may_share_a_file(first, second):
        return True
    try:
        return np.shares_memory(first, second, max_work=_MAX_WORK)  # type: ignore[arg-type]
    except (np.exceptions.TooHardError, OverflowError):
        return True


def require_writable(array: Array) -> None:
    flags = array.flags
    if not flags.forc and _overlaps_itself(array):
        raise OutputError(
            f"the target overlaps itself: shape {array.shape} with byte strides {array.strides}"
        )
    if not flags.writeable:
        raise OutputError("the target is read-only")


def _overlaps_itself(array: Array) -> bool:
    reach = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < reach:
            break
        reach += stride * (extent - 1)
    else:
        return False
    # Two colliding elements first differ on some axis, and can be slid to index 0 there.
    while array.ndim:
        if share_elements(array[:1], array[1:]):
            return True
        array = array[0, ...]
    return False


def require_disjoint(outputs: Sequence[Array]) -> None:
    bounds = [(*np.lib.array_utils.byte_bounds(a), k) for k, a in enumerate(outputs) if a.nbytes]
    cluster: list[int] = []
    start = end = 0
    for low, high, position in sorted(bounds):
        if low >= end:
            _require_disjoint_cluster(outputs, cluster, start, end)
            cluster, start = [], low
        cluster.append(position)
        end = max(end, high)
    _require_disjoint_cluster(outputs, cluster, start, end)


def _require_disjoint_cluster(
    outputs: Sequence[Array], cluster: list[int], start: int, end: int
) -> None:
    """Among many interleaved outputs, only one that meets a marked byte is compared with others."""
    taken = np.zeros(end - start, bool) if len(cluster) > _MAX_INTERLEAVED else None
    for done, position in enumerate(cluster):
        array = outputs[position]
        if taken is not None:
            shape, strides = (*array.shape, array.itemsize), (*array.strides, 1)
            marks: Array = np.ndarray(shape, bool, taken, array.ctypes.data - start, strides)
            is_clear = not marks.any()
            marks[...] = True
            if is_clear:
                continue
        for other in cluster[:done]:
            if share_elements(array, outputs[other]):
                raise OutputError(f"outputs {other} and {position} overlap")
