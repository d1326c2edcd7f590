"""View algebra: an immutable description of where elements lie, with no data behind it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from math import prod
from operator import lt
from typing import NamedTuple, TypeAlias

from ndcore._core.dtypes import DType
from ndcore._core.errors import ShapeError
from ndcore._core.symbols import larger, smaller

Shape: TypeAlias = tuple[int, ...]

MAX_RANK = 32
MAX_BYTES = 2**63 - 1


def check_rank(rank: int) -> None:
    if rank > MAX_RANK:
        raise ShapeError(f"rank {rank} is above the limit of {MAX_RANK}")


def check_shape(shape: Shape, itemsize: int) -> None:
    check_rank(len(shape))
    if any(extent < 0 for extent in shape):
        raise ShapeError(f"shape {shape} has a negative dimension")
    if prod([larger(extent, 1) for extent in shape]) * (itemsize or 1) > MAX_BYTES:
        raise ShapeError(f"shape {shape} is too large: its size in bytes overflows 63 bits")


def dense_strides(shape: Shape, itemsize: int, order: str = "c") -> Shape:
    strides = []
    for extent in shape if order == "f" else reversed(shape):
        strides.append(itemsize)
        itemsize *= larger(extent, 1)
    return tuple(strides if order == "f" else reversed(strides))


def order_of(shape: Shape, strides: Shape, letter: str = "c") -> str:
    """``f`` if the strides of the long axes ascend. The letter decides where they cannot."""
    steps = [abs(stride) for extent, stride in zip(shape, strides, strict=True) if extent > 1]
    if len(steps) < 2:
        return letter
    return "f" if all(map(lt, steps, steps[1:])) else "c"


def broadcast_shapes(first: Shape, second: Shape) -> Shape:
    rank = max(len(first), len(second))
    padded = [(1,) * (rank - len(shape)) + shape for shape in (first, second)]
    if any(a != b and 1 not in (a, b) for a, b in zip(*padded, strict=True)):
        raise ShapeError(f"shapes {first} and {second} do not broadcast")
    return tuple(b if a == 1 else a for a, b in zip(*padded, strict=True))


def replaced(values: Shape, axis: int, *new: int) -> Shape:
    """``values`` with the entry at ``axis`` replaced by any number of others."""
    return (*values[:axis], *new, *values[axis + 1 :])


class Layout(NamedTuple):
    """A strided view of a plan's buffer. Strides and offset are in bytes."""

    shape: Shape
    strides: Shape
    dtype: DType
    offset: int = 0  # from the buffer's first element, so it may be negative
    buffer: int = 0
    letter: str = "c"  # the order, where the strides do not tell
    shapeless: bool = False  # libnd4j's rank-0 empty array, held as shape (0,)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def order(self) -> str:
        return order_of(self.shape, self.strides, self.letter)

    @property
    def reported_shape(self) -> Shape:
        """The shape as users see it."""
        return () if self.shapeless else self.shape

    def is_dense(self, order: str = "c") -> bool:
        wanted = dense_strides(self.shape, self.dtype.itemsize, order)
        return 0 in self.shape or all(
            extent == 1 or stride == dense
            for extent, stride, dense in zip(self.shape, self.strides, wanted, strict=True)
        )

    def view(self, shape: Shape, strides: Shape, shift: int = 0) -> Layout:
        return Layout(shape, strides, self.dtype, self.offset + shift, self.buffer)

    def retype(
        self, dtype: DType, shape: Shape = (), strides: Shape = (), shift: int = 0
    ) -> Layout:
        """Look inside each element: see ``dtype`` at byte ``shift``, along new last axes."""
        return Layout(
            self.shape + shape, self.strides + strides, dtype, self.offset + shift, self.buffer
        )

    def permute(self, axes: Sequence[int]) -> Layout:
        shape, strides = self.shape, self.strides
        return self.view(tuple([shape[k] for k in axes]), tuple([strides[k] for k in axes]))

    def in_order(self, order: str) -> Layout:
        """The view whose C order is this one's ``order``."""
        return self.view(self.shape[::-1], self.strides[::-1]) if order == "f" else self

    def slice(self, axis: int, start: int, count: int, step: int = 1) -> Layout:
        stride = self.strides[axis]
        if abs(step) > 1:
            # A huge step with at most one element must not reach the 64-bit strides of the seam.
            step = 1 + (step - 1) * smaller(larger(count - 1, 0), 1)
        strides = replaced(self.strides, axis, stride * step)
        return self.view(replaced(self.shape, axis, count), strides, start * stride)

    def select(self, axis: int, index: int) -> Layout:
        shift = index * self.strides[axis]
        return self.view(replaced(self.shape, axis), replaced(self.strides, axis), shift)

    def flip(self, axes: Iterable[int]) -> Layout:
        for axis in axes:
            self = self.slice(axis, self.shape[axis] - 1, self.shape[axis], -1)
        return self

    def insert(self, axis: int, extent: int = 1) -> Layout:
        """Add an axis along which the same elements repeat."""
        shape, strides = self.shape, self.strides
        return self.view(
            (*shape[:axis], extent, *shape[axis:]), (*strides[:axis], 0, *strides[axis:])
        )

    def with_rank(self, rank: int) -> Layout:
        """Add last axes of length 1, up to a rank."""
        added = rank - self.ndim
        return self.retype(self.dtype, (1,) * added, (0,) * added)

    def split(self, axis: int, *extents: int) -> Layout:
        """Cut one axis into several, the first the slowest. Any strides allow this."""
        strides = dense_strides(extents, self.strides[axis])
        return self.view(
            replaced(self.shape, axis, *extents), replaced(self.strides, axis, *strides)
        )

    def broadcast(self, shape: Shape) -> Layout:
        if shape == self.shape:
            return self
        added = len(shape) - len(self.shape)
        if added < 0 or any(
            have not in (1, want) for have, want in zip(self.shape, shape[added:], strict=True)
        ):
            raise ShapeError(f"shape {self.shape} does not broadcast to {shape}")
        kept = [0 if n == 1 else stride for n, stride in zip(self.shape, self.strides, strict=True)]
        return self.view(shape, (0,) * added + tuple(kept))

    def try_reshape(self, shape: Shape) -> Layout | None:
        """The same elements, in C order, under an equally long shape; None if no view can."""
        if 0 in shape:
            return self.view(shape, (0,) * len(shape))
        runs = self._runs()
        strides = []
        left, stride = 1, self.dtype.itemsize
        for extent in reversed(shape):
            if left == 1 and extent != 1:
                left, stride = runs.pop()
            if left % extent:
                return None
            strides.append(stride)
            left //= extent
            stride *= extent
        return self.view(shape, tuple(reversed(strides)))

    def _runs(self) -> list[tuple[int, int]]:
        """Extent and stride of each group of axes that one stride can walk."""
        runs: list[tuple[int, int]] = []
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if extent == 1:
                continue
            if runs and runs[-1][1] == extent * stride:
                extent *= runs.pop()[0]
            runs.append((extent, stride))
        return runs

    def boxes(self, start: int, stop: int) -> Iterator[Layout]:
        """At most 2 x rank views that hold elements ``start`` to ``stop`` of C order, in turn."""
        if start >= stop:
            return
        if stop - start == self.size:
            yield self
            return
        row = prod(self.shape[1:])
        first, last = -(-start // row), stop // row
        if first > last:
            yield from self.select(0, last).boxes(start - last * row, stop - last * row)
            return
        if start % row:
            yield from self.select(0, first - 1).boxes(start % row, row)
        if first < last:
            yield self.slice(0, first, last - first)
        yield from self.select(0, last).boxes(0, stop % row)
