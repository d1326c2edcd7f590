"""Allocating results, from recycled memory inside a ``Workspace``."""

from __future__ import annotations

import sys
from contextvars import ContextVar
from typing import Self

import numpy as np

from ndcore._core.arguments import integer
from ndcore._core.dtypes import BYTE, Array, DType
from ndcore._core.layout import Shape
from ndcore._interop.freezing import freeze

# Below this the C allocator recycles memory by itself, and faster.
RECYCLED_BYTES = 128 * 1024
_LINE = 64

# The workspaces that this thread or task is inside, the innermost last.
entered: ContextVar[tuple[Workspace, ...]] = ContextVar("ndcore_workspaces", default=())


def _references(block: tuple[Array, int, int]) -> int:
    return sys.getrefcount(block[0])


_UNUSED = _references((np.empty(1, BYTE), 0, 0))


class Workspace:
    """Recycles the memory of dead results, so that a loop stops paying for page faults.

    It keeps at most ``max_bytes``, and only until the block ends. Results stay valid after that.

    >>> with nd.Workspace(max_bytes=1 << 28):
    ...     totals = [int(nd.cast(np.ones(100_000), "uint8").sum()) for _ in range(3)]
    >>> totals
    [100000, 100000, 100000]
    """

    __module__ = "ndcore"

    def __init__(self, max_bytes: int = 1 << 30) -> None:
        self._max_bytes = integer(freeze(max_bytes), "max_bytes", least=0)
        # Memory, the offset of its first whole cache line, and its capacity from there. A thread
        # pops an entry before it looks at it, so no lock is needed, and none can outlive a fork.
        self._blocks: list[tuple[Array, int, int]] = []
        self._is_open = False

    def __enter__(self) -> Self:
        entered.set((*entered.get(), self))
        self._is_open = True
        return self

    def __exit__(self, *exception: object) -> None:
        entered.set(entered.get()[:-1])
        if self not in entered.get():
            self._is_open = False
            self._blocks = []

    def _allocate(self, shape: Shape, dtype: DType, strides: Shape, nbytes: int) -> Array:
        blocks = self._blocks
        passed_over = []
        try:
            while True:
                block = blocks.pop()
                # Every view of a result refers to its block, so the count tells if one lives.
                if nbytes <= block[2] <= 2 * nbytes and _references(block) == _UNUSED:
                    break
                passed_over.append(block)
        except IndexError:
            if nbytes > self._max_bytes or not self._is_open:
                blocks += passed_over
                return np.ndarray(shape, dtype, strides=strides)
            block = self._grow(passed_over, nbytes)
        result: Array = np.ndarray(shape, dtype, block[0], block[1], strides)
        passed_over.reverse()
        blocks += passed_over
        blocks.append(block)
        return result

    def _grow(self, held: list[tuple[Array, int, int]], nbytes: int) -> tuple[Array, int, int]:
        """A new block, for which the longest unused of ``held`` (its last) make room."""
        room = self._max_bytes - nbytes - sum(block[2] for block in held)
        while room < 0:
            room += held.pop()[2]
        memory = np.empty(nbytes + _LINE, BYTE)
        return memory, -memory.ctypes.data % _LINE, nbytes


def allocate(shape: Shape, dtype: DType, strides: Shape, nbytes: int) -> Array:
    """An uninitialised dense array. NumPy's allocator asks for huge pages from 4 MB up."""
    workspaces = entered.get()
    if workspaces and nbytes >= RECYCLED_BYTES:
        return workspaces[-1]._allocate(shape, dtype, strides, nbytes)
    return np.ndarray(shape, dtype, strides=strides)
