"""Arrays with chosen strides, in memory where a stray read faults and a stray write shows."""

import ctypes
import mmap
import os
from functools import cache

import numpy as np
from exact_casts import CASTABLE, bits

GUARD_BYTES = 256
_SHARED_BYTES = 1 << 20
_NOISE = np.random.default_rng(0).integers(0, 256, 1 << 18, "u1")


def noise(length, start=0):
    start %= len(_NOISE) // 2
    return (
        _NOISE[start : start + length] if length <= 1 << 17 else np.resize(_NOISE[start:], length)
    )


def fenced_bytes(length):
    """At least ``length`` bytes between two unreadable pages, where the system can make those."""
    page = mmap.PAGESIZE
    length += -length % page
    whole = np.frombuffer(mmap.mmap(-1, length + 2 * page), "u1")
    if os.name == "posix":
        for fence in (whole, whole[-page:]):
            address = ctypes.c_void_p(fence.ctypes.data)
            assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    return whole[page:-page]


@cache
def _shared_region(slot):
    return fenced_bytes(_SHARED_BYTES)


def region(slot, length):
    """Fenced memory for ``length`` bytes and their guards. A later call for the slot reuses it."""
    length += 4 * GUARD_BYTES
    return _shared_region(slot) if length <= _SHARED_BYTES else fenced_bytes(length)


def extent(shape, strides, itemsize):
    """The bytes that an array spans, and how many of them lie before its first element."""
    if 0 in shape:
        return 0, 0
    reaches = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    return sum(map(abs, reaches)) + itemsize, -sum(reach for reach in reaches if reach < 0)


def order_of(x):
    steps = [abs(stride) for n, stride in zip(x.shape, x.strides, strict=True) if n > 1]
    return "F" if len(steps) > 1 and steps == sorted(set(steps)) else "C"


def _swapped(values):
    if values.dtype in CASTABLE:
        return bits(values).byteswap().view(values.dtype)
    return values.byteswap()


def clean(x):
    """A dense, aligned, native copy of x, in x's order."""
    values = bits(x).copy(order_of(x)).view(x.dtype.newbyteorder("="))
    return values if x.dtype.isnative else _swapped(values)


class Placed:
    """An array whose lowest byte is ``memory[start]``."""

    def __init__(self, memory, start, shape, strides, dtype):
        length, lead = extent(shape, strides, dtype.itemsize)
        low = max(start - GUARD_BYTES, 0)
        self.memory, self.start, self.length = memory, start, length
        self.window = memory[low : start + length + GUARD_BYTES]
        self._origin = start + lead - low
        self.array = np.ndarray(shape, dtype, self.window, self._origin, strides)
        self._before = None

    def write(self, values):
        bits(self.array)[...] = bits(values if self.array.dtype.isnative else _swapped(values))

    def remember(self):
        self._before = self.window.copy()

    def restore(self):
        self.window[:] = self._before

    def is_unchanged(self):
        return self._before.tobytes() == self.window.tobytes()

    def guards_are_unchanged(self):
        """Whether the bytes round the array, and in its gaps, are as they were."""
        now = bits(self.array)
        np.ndarray(now.shape, now.dtype, self._before, self._origin, now.strides)[...] = now
        return self.is_unchanged()

    def __repr__(self):
        array, room = self.array, len(self.memory) - self.start - self.length
        return (
            f"<{array.dtype.name}{'' if array.dtype.isnative else ' swapped'} {array.shape}, "
            f"strides {array.strides}, {self.start} bytes after a fence and {room} before one>"
        )
