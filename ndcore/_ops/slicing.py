"""Ops that copy a regular part of an array."""

from __future__ import annotations

import builtins
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Any, SupportsIndex, TypeAlias

from ndcore._core.arguments import integer, integers
from ndcore._core.errors import ArgumentError, BoundsError, ExtentError
from ndcore._core.layout import MAX_RANK, Layout, Shape
from ndcore._core.plan import Plan
from ndcore._core.symbols import larger, smaller
from ndcore._dispatch.calling import call
from ndcore._dispatch.planner import planned
from ndcore._interop.kinds import ArrayLike, Integers, one_to_one

__all__ = ["slice", "strided_slice", "stridedslice"]

Entry: TypeAlias = "int | builtins.slice | EllipsisType | None"


def _if_negative(number: int, amount: int) -> int:
    """``amount`` or 0, without a comparison, so that one recipe serves numbers of either sign."""
    return amount * smaller(larger(-number, 0), 1)


@planned("slice", varying=["begin", "size"])
def plan_slice(plan: Plan, begin: object, size: object) -> None:
    (x,) = plan.inputs
    starts, sizes = integers(begin, "the starts"), integers(size, "the sizes", least=-1)
    if not len(starts) == len(sizes) == x.ndim:
        raise ArgumentError(f"needs {x.ndim} starts and sizes, got {len(starts)} and {len(sizes)}")
    for axis, (start, count, extent) in enumerate(zip(starts, sizes, x.shape, strict=True)):
        if not 0 <= start <= extent - larger(count, 0):
            raise ExtentError(
                f"start {start} and size {count} leave axis {axis} of length {extent}"
            )
        x = x.slice(axis, start, count + _if_negative(count, extent - start + 1))
    plan.emit(x)


@one_to_one
def slice(x: ArrayLike, begin: Integers, size: Integers, *, out: ArrayLike = None) -> Any:  # noqa: A001
    """A copy of the box that starts at ``begin``. A size of -1 means to the end; nothing clamps.

    >>> nd.slice(np.arange(12).reshape(3, 4), (1, 1), (-1, 2))
    array([[ 5,  6],
           [ 9, 10]])
    """
    return call(plan_slice, (x,), (begin, size), out)


def with_axes(x: Layout, entries: Sequence[Entry]) -> Iterator[tuple[Entry, int]]:
    """Each entry, and the axis of x at which it stands."""
    spanned = x.ndim - sum(entry is not None and entry is not ... for entry in entries)
    if spanned < 0:
        raise ExtentError(f"{x.ndim - spanned} entries index an array of rank {x.ndim}")
    if sum(entry is ... for entry in entries) > 1:
        raise ArgumentError("only one entry may be an ellipsis")
    axis = 0
    for entry in entries:
        yield entry, axis
        axis += spanned if entry is ... else entry is not None


def indexed(x: Layout, entries: Sequence[Entry]) -> Layout:
    """``x[entries]``. The last entry goes first, which leaves the earlier axes in their places."""
    for entry, axis in reversed(list(with_axes(x, entries))):
        if entry is None:
            x = x.insert(axis)
        elif isinstance(entry, builtins.slice):
            x = x.slice(axis, *_picked(entry, x.shape[axis]), entry.step)
        elif entry is not ...:
            if not -x.shape[axis] <= entry < x.shape[axis]:
                raise BoundsError(f"index {entry} is out of range for length {x.shape[axis]}")
            x = x.select(axis, entry % x.shape[axis])
    return x


def _picked(entry: builtins.slice, extent: int) -> tuple[int, int]:
    """The first position and the count, as ``range(extent)[entry]`` has them."""
    step = entry.step
    low, high = (0, extent) if step > 0 else (-1, extent - 1)

    def clamped(bound: int | None, default: int) -> int:
        if bound is None:
            return default
        return larger(smaller(bound + _if_negative(bound, extent), high), low)

    start = clamped(entry.start, low if step > 0 else high)
    stop = clamped(entry.stop, high if step > 0 else low)
    return start, larger(-((start - stop) // step), 0)


@planned("strided_slice", varying=["begin", "end"])
def plan_strided_slice(
    plan: Plan, begin: object, end: object, strides: object, masks: Shape
) -> None:
    plan.emit(indexed(plan.inputs[0], entries_of(begin, end, strides, masks)))


def entries_of(begin: object, end: object, strides: object, masks: Shape) -> list[Entry]:
    """The entries as Python would write them between brackets."""
    starts, stops = integers(begin, "the begins"), integers(end, "the ends")
    steps = (1,) * len(starts) if strides is None else integers(strides, "the strides")
    if not len(starts) == len(stops) == len(steps) <= 2 * MAX_RANK + 1:
        raise ArgumentError(
            f"needs equally many begins, ends and strides, at most {2 * MAX_RANK + 1}; "
            f"got {len(starts)}, {len(stops)} and {len(steps)}"
        )
    entries: list[Entry] = []
    for k, (start, stop, step) in enumerate(zip(starts, stops, steps, strict=True)):
        no_start, no_stop, ellipsis, new_axis, shrink = (
            integer(mask, "a mask") >> k & 1 for mask in masks
        )
        if ellipsis or new_axis:
            entries.append(... if ellipsis else None)
        elif step == 0 or (shrink and step < 0):
            raise ArgumentError(f"entry {k} cannot have stride {step}")
        elif shrink:
            entries.append(start)
        else:
            entries.append(
                builtins.slice(None if no_start else start, None if no_stop else stop, step)
            )
    return entries


@one_to_one
def strided_slice(
    x: ArrayLike,
    begin: Integers,
    end: Integers,
    strides: Integers | None = None,
    *,
    begin_mask: SupportsIndex = 0,
    end_mask: SupportsIndex = 0,
    ellipsis_mask: SupportsIndex = 0,
    new_axis_mask: SupportsIndex = 0,
    shrink_axis_mask: SupportsIndex = 0,
    out: ArrayLike = None,
) -> Any:
    """A copy of ``x[begin[0]:end[0]:strides[0], ...]``, with Python's wrapping and clamping.

    Bit k of a mask changes entry k: it omits the begin or the end, or makes the entry ``...``,
    ``None`` or the single index ``begin[k]``.

    >>> nd.strided_slice(np.arange(6), [-1], [0], [-2], end_mask=1)
    array([5, 3, 1])
    """
    masks = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return call(plan_strided_slice, (x,), (begin, end, strides, masks), out)


stridedslice = strided_slice
