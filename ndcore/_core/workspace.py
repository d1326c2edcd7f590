"""Allocating results, from recycled memory inside a ``Workspace``."""

from __future__ import annotations

import weakref
from bisect import bisect_left, insort
from collections import OrderedDict
from contextvars import ContextVar
from itertools import count
from typing import TYPE_CHECKING, Self, SupportsIndex

import numpy as np

from ndcore._core.arguments import integer
from ndcore._core.dtypes import BYTE, Array, DType
from ndcore._core.locks import fork_safe_lock
from ndcore._core.scalars import plain_number

if TYPE_CHECKING:
    from ndcore._core.layout import Shape

# Below this the C allocator recycles memory by itself, and faster.
RECYCLED_BYTES = 128 * 1024
_LINE = 64

# The workspaces that this thread or task is inside, the innermost last.
entered: ContextVar[tuple[Workspace, ...]] = ContextVar("ndcore_workspaces", default=())

_lock = fork_safe_lock()
_ages = count(0, -1)


class _Loan(weakref.ref[Array]):
    """Watches the array that is the base of a result and of all its views."""

    __slots__ = ("key", "memory")
    key: tuple[int, int]  # the capacity, then a number that is lower for a later loan
    memory: memoryview


class Workspace:
    """Recycles the memory of dead results, so that a loop stops paying for page faults.

    It keeps at most ``max_bytes``, and only until the block ends. Results stay valid after that.

    >>> with nd.Workspace(max_bytes=1 << 28):
    ...     totals = [int(nd.cast(np.ones(100_000), "uint8").sum()) for _ in range(3)]
    >>> totals
    [100000, 100000, 100000]
    """

    def __init__(self, max_bytes: SupportsIndex = 1 << 30) -> None:
        self._max_bytes = integer(plain_number(max_bytes), "max_bytes", least=0)
        self._open_blocks = 0
        self._held_bytes = 0
        self._held: OrderedDict[tuple[int, int], _Loan] = OrderedDict()  # the oldest loan first
        self._ended: list[_Loan] = []  # a loan appends itself, on any thread, when its result dies
        self._free: list[tuple[int, int]] = []  # the keys of ended loans, sorted

    def __enter__(self) -> Self:
        entered.set((*entered.get(), self))
        with _lock:
            self._open_blocks += 1
        return self

    def __exit__(self, *exception: object) -> None:
        # Generators may close their blocks in any order.
        stack = entered.get()
        if self in stack:
            last = len(stack) - 1 - stack[::-1].index(self)
            entered.set(stack[:last] + stack[last + 1 :])
        with _lock:
            self._open_blocks -= 1
            if not self._open_blocks:
                self._held_bytes = 0
                self._held.clear()
                self._ended.clear()
                self._free.clear()

    def _allocate(self, shape: Shape, dtype: DType, strides: Shape, nbytes: int) -> Array:
        with _lock:
            if nbytes > self._max_bytes or not self._open_blocks:
                return np.ndarray(shape, dtype, strides=strides)
            memory = self._recycled(nbytes) or self._fresh(nbytes)
            # NumPy follows a chain of bases no further than this, as the next is no array.
            base = np.frombuffer(memory, BYTE)
            loan = _Loan(base, self._ended.append)
            loan.key, loan.memory = (len(memory), next(_ages)), memory
            self._held[loan.key] = loan
            self._held_bytes += len(memory)
        return np.ndarray(shape, dtype, base, 0, strides)

    def _recycled(self, nbytes: int) -> memoryview | None:
        """The smallest free block that fits, if it is at most twice too large."""
        while self._ended:
            insort(self._free, self._ended.pop().key)
        place = bisect_left(self._free, (nbytes,))
        if place == len(self._free) or self._free[place][0] > 2 * nbytes:
            return None
        loan = self._held.pop(self._free.pop(place), None)
        if loan is None:  # it ended while it was being given up
            return self._recycled(nbytes)
        self._held_bytes -= len(loan.memory)
        return loan.memory

    def _fresh(self, nbytes: int) -> memoryview:
        """A new block, for which those lent longest ago make room."""
        while self._held and self._held_bytes + nbytes > self._max_bytes:
            key, _ = self._held.popitem(last=False)
            self._held_bytes -= key[0]
            place = bisect_left(self._free, key)
            if self._free[place : place + 1] == [key]:
                del self._free[place]
        memory = np.empty(nbytes + _LINE, BYTE)
        start = -memory.ctypes.data % _LINE
        return memory[start : start + nbytes].data


def allocate(shape: Shape, dtype: DType, strides: Shape, nbytes: int) -> Array:
    """An uninitialised dense array. NumPy's allocator asks for huge pages from 4 MB up."""
    workspaces = entered.get()
    if workspaces and nbytes >= RECYCLED_BYTES:
        return workspaces[-1]._allocate(shape, dtype, strides, nbytes)
    return np.ndarray(shape, dtype, strides=strides)
