"""Questions about an array's memory, and views of it, for either backend."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from mmap import mmap
from types import SimpleNamespace
from typing import Any

import numpy as np

from ndcore._core.address_space import MemoryMap, are_surely_private, file_id, mapping_at
from ndcore._core.dtypes import BYTE, Array
from ndcore._core.errors import OutputError
from ndcore._core.import_hooks import is_instance

# How hard NumPy may search for a shared element before we assume that there is one.
_MAX_WORK = 100_000
_MAX_INTERLEAVED = 16  # outputs that are compared pair by pair
_QUICKER_TO_COPY = 1 << 20  # bytes, than to look up their file

# By the id of a living owner: the map that writes to its memory go through, and a weak reference.
written_mappings: dict[int, tuple[MemoryMap | None, object]] = {}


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


def _lender_of(array: Array) -> tuple[Any, MemoryMap | None]:
    """The owner of memory that may map a file, or None. Only ``np.memmap`` remembers which."""
    view: Any = array
    while isinstance(owner := _viewed_by(view), _VIEWS):
        view = owner
    if isinstance(owner, mmap) and isinstance(view, np.memmap):
        file = file_id(view.filename)
        return owner, file and MemoryMap(file, view.offset - view.ctypes.data)
    if type(owner) is SimpleNamespace:  # It stands for a tensor, anew in each call.
        owner = getattr(owner, "storage", owner)
    is_allocated = type(owner) in (bytes, bytearray) or (
        is_instance(owner, "torch", "UntypedStorage") and owner.resizable()
    )
    return None if is_allocated or not array.nbytes else owner, None


def mapping_of(array: Array) -> MemoryMap | None:
    lender, mapping = _lender_of(array)
    return None if lender is None else mapping or mapping_at(array.ctypes.data)


def remember_mapping(lender: Any, mapping: MemoryMap | None) -> None:
    key = id(lender)
    with suppress(TypeError):  # Some owners take no weak reference.
        written_mappings[key] = mapping, weakref.ref(lender, partial(written_mappings.pop, key))


def _written_mapping(target: Array, lender: Any) -> MemoryMap | None:
    if isinstance(lender, mmap):  # Resizing moves it, so its place cannot be remembered.
        return MemoryMap()
    if known := written_mappings.get(id(lender)):
        return known[0]
    target.flat[:1]  # The system describes a page only once it has been read.
    address = target.ctypes.data
    mapping = None if are_surely_private([(address, address + 1)]) else mapping_at(address)
    remember_mapping(lender, mapping)
    return mapping


def may_share_a_file(source: Array, target: Array) -> bool:
    """Whether a write to the target may change the source, at another address, through a file."""
    borrowed, written = _lender_of(target)
    if borrowed is None:
        return False
    lender, read = _lender_of(source)
    if lender is None or lender is borrowed or np.may_share_memory(source, target):
        return False
    written = written or _written_mapping(target, borrowed)
    if written is None:
        return False
    low, high = np.lib.array_utils.byte_bounds(source)
    if read is None and not are_surely_private([(low, high)]):
        read = MemoryMap() if high - low < _QUICKER_TO_COPY else mapping_at(low)
    if read is None:
        return False
    if read.file is None or written.file is None:
        return True
    start, end = (bound + written.shift for bound in np.lib.array_utils.byte_bounds(target))
    return read.file == written.file and low + read.shift < end and start < high + read.shift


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
