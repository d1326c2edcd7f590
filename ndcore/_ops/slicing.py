"""Ops that copy a regular part of an array."""

from __future__ import annotations

import builtins
from typing import Any

from ndcore._core.arguments import integer, integers
from ndcore._core.errors import ArgumentError, ArityError, BoundsError, ExtentError
from ndcore._core.layout import MAX_RANK
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call
from ndcore._interop.kinds import ArrayLike, Integers, one_to_one
from ndcore._libnd4j.invocation import Adapted, Invocation
from ndcore._libnd4j.planned_op import op

__all__ = ["slice", "strided_slice", "stridedslice"]


def _adapt_slice(call: Invocation) -> Adapted:
    rank = len(call.x.shape)
    if len(call.inputs) == 3:
        return [call.x], (call.integers(1), call.integers(2))
    if len(call.iargs) < 2 * rank:
        raise ArityError(f"needs {rank} starts and {rank} sizes, got {len(call.iargs)} iargs")
    return [call.x], (call.iargs[:rank], call.iargs[rank : 2 * rank])


@op("slice", _adapt_slice, same_mode=True)
def _slice(plan: Plan, begin: Any, size: Any) -> None:
    (x,) = plan.inputs
    starts, sizes = integers(begin, "the starts"), integers(size, "the sizes", least=-1)
    if not len(starts) == len(sizes) == x.ndim:
        raise ArgumentError(f"needs {x.ndim} starts and sizes, got {len(starts)} and {len(sizes)}")
    for axis, (start, count, extent) in enumerate(zip(starts, sizes, x.shape, strict=True)):
        if not 0 <= start <= extent - max(count, 0):
            raise ExtentError(
                f"start {start} and size {count} leave axis {axis} of length {extent}"
            )
        x = x.slice(axis, start, extent - start if count == -1 else count)
    plan.copy(x, plan.output(x.shape, x.dtype))


@one_to_one
def slice(x: ArrayLike, begin: Integers, size: Integers, *, out: ArrayLike = None) -> Any:  # noqa: A001
    """A copy of the box that starts at ``begin``. A size of -1 means to the end; nothing clamps.

    >>> nd.slice(np.arange(12).reshape(3, 4), (1, 1), (-1, 2))
    array([[ 5,  6],
           [ 9, 10]])
    """
    return call(_slice, (x,), (begin, size), out)


def _adapt_strided_slice(call: Invocation) -> Adapted:
    begin_mask, ellipsis_mask, end_mask, new_axis_mask, shrink_mask, *numbers = call.iargs
    if call.has(1):
        if numbers:
            raise ArgumentError("takes the entries as inputs or as iargs, not both")
        entries = (call.integers(1), call.integers(2), call.integers(3) if call.has(3) else None)
    else:
        count, surplus = divmod(len(numbers), 3)
        if surplus:
            raise ArityError(f"needs 5 masks and 3 iargs per entry, got {len(call.iargs)} iargs")
        entries = (tuple(numbers[:count]), tuple(numbers[count:-count]), tuple(numbers[-count:]))
    if not entries[0]:
        raise ArityError("needs at least one entry")
    masks = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask)
    return [call.x], (*entries, masks, call.dargs[0] if call.dargs else None, True)


@op("strided_slice", _adapt_strided_slice, synonyms=["stridedslice"], iargs=5)
def _strided_slice(
    plan: Plan, begin: Any, end: Any, strides: Any, masks: Any, dtype: Any, as_upstream: bool
) -> None:
    (x,) = plan.inputs
    entries = _entries(begin, end, strides, masks)
    spanned = x.ndim - sum(entry is not None and entry is not ... for entry in entries)
    if spanned < 0:
        raise ExtentError(f"{x.ndim - spanned} entries index an array of rank {x.ndim}")
    if entries.count(...) > 1:
        raise ArgumentError("only one entry may be an ellipsis")
    view, axis, overshoots = x, 0, False
    for entry in entries:
        if entry is ...:
            axis += spanned
        elif entry is None:
            view, axis = view.insert(axis), axis + 1
        elif isinstance(entry, int):
            extent = view.shape[axis]
            if not -extent <= entry < extent:
                raise BoundsError(f"index {entry} is out of range for length {extent}")
            view = view.select(axis, entry % extent)
        else:
            overshoots |= max(entry.start or 0, entry.stop or 0) > view.shape[axis]
            picked = range(view.shape[axis])[entry]
            view, axis = view.slice(axis, picked.start, len(picked), picked.step), axis + 1
    shrinks = any(isinstance(entry, int) for entry in entries)
    if as_upstream and overshoots and view.size and not shrinks:
        raise ExtentError("a begin or an end is above the length of its axis")
    plan.copy(view, plan.output(view.shape, x.dtype if dtype is None else dtype))


def _entries(begin: Any, end: Any, strides: Any, masks: Any) -> list[Any]:
    """The entries as Python would write them between brackets."""
    starts, stops = integers(begin, "the begins"), integers(end, "the ends")
    steps = (1,) * len(starts) if strides is None else integers(strides, "the strides")
    if not len(starts) == len(stops) == len(steps) <= 2 * MAX_RANK + 1:
        raise ArgumentError(
            f"needs equally many begins, ends and strides, at most {2 * MAX_RANK + 1}; "
            f"got {len(starts)}, {len(stops)} and {len(steps)}"
        )
    entries: list[Any] = []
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
    strides: Integers = None,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    out: ArrayLike = None,
) -> Any:
    """A copy of ``x[begin[0]:end[0]:strides[0], ...]``, with Python's wrapping and clamping.

    Bit k of a mask changes entry k: it omits the begin or the end, or makes the entry ``...``,
    ``None`` or the single index ``begin[k]``.

    >>> nd.strided_slice(np.arange(6), [-1], [0], [-2], end_mask=1)
    array([5, 3, 1])
    """
    masks = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return call(_strided_slice, (x,), (begin, end, strides, masks, None, False), out)


stridedslice = strided_slice
