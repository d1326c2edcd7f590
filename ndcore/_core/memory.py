"""Questions about an array's memory, and views of it, for either backend."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from ndcore._core.dtypes import BYTE, Array
from ndcore._core.errors import OutputError

# How hard NumPy may search for a shared element before we assume that there is one.
_MAX_WORK = 100_000
_MAX_INTERLEAVED = 16  # outputs that are compared pair by pair


def flat_bytes(array: Array) -> tuple[Array, int]:
    """Every byte from the array's lowest to its highest, and where its first element lies."""
    if array.nbytes == 0:
        return np.empty(0, BYTE), 0
    if array.flags.forc:
        return np.ndarray(array.nbytes, BYTE, array), 0
    low, high = np.lib.array_utils.byte_bounds(array)
    interface = {
        "version": 3,
        "shape": (high - low,),
        "typestr": "|u1",
        "data": (low, not array.flags.writeable),
    }
    owner = SimpleNamespace(__array_interface__=interface, array=array)
    return np.asarray(owner), array.ctypes.data - low


def share_elements(first: Array, second: Array) -> bool:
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
