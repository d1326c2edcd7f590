"""Ops that repeat an array, or its elements."""

from __future__ import annotations

from math import prod
from typing import Any

from ndcore._backends.selection import active_backend
from ndcore._core.arguments import integer, integers, one_axis
from ndcore._core.dtypes import BYTE, Array
from ndcore._core.errors import ArgumentError, ShapeError
from ndcore._core.layout import MAX_BYTES, check_rank
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.planner import planned
from ndcore._interop.importing import import_array
from ndcore._interop.kinds import ArrayLike, Axis, Integers, one_to_one
from ndcore._interop.operand_values import index_array
from ndcore._ops.common import swapped_once

__all__ = ["repeat", "tile"]


@planned("tile", varying=["reps"])
def plan_tile(plan: Plan, reps: object, order: str = "c") -> None:
    (x,) = plan.inputs
    reps = integers(reps, "the counts", least=0)
    check_rank(len(reps))
    while x.ndim < len(reps):
        x = x.insert(0)
    axes = list(enumerate(zip((1,) * (x.ndim - len(reps)) + reps, x.shape, strict=True)))
    shape = tuple(count * extent for _, (count, extent) in axes)
    target = plan.output(shape, x.dtype, order)
    source = swapped_once(plan, x, target)
    for axis, (count, extent) in reversed(axes):
        source, target = source.insert(axis, count), target.split(axis, count, extent)
    plan.copy(source, target)


@one_to_one
def tile(x: ArrayLike, reps: Integers, *, out: ArrayLike = None) -> Any:
    """The whole of x repeated ``reps`` times along each axis, aligned from the right.

    >>> nd.tile(np.array([1, 2]), (2, 2))
    array([[1, 2, 1, 2],
           [1, 2, 1, 2]])
    """
    return call(plan_tile, (x,), (reps,), out)


def counts_of(repeats: Any) -> tuple[Array | None, int]:
    """The counts and their sum; or None and the one count that applies to all."""
    counts = import_array(repeats)
    if counts.dtype.kind not in "biu":
        counts = index_array(repeats, "the counts")
    if counts.ndim > 1:
        raise ShapeError(f"the counts must be a number or a vector, got shape {counts.shape}")
    if counts.size == 1:
        return None, int(counts.item())
    if counts.dtype.kind == "b":
        flags = counts.view(BYTE)
        counts = flags if flags.max(initial=0) <= 1 else counts.astype(BYTE)
    # The step reads them as they are, and checks that they still have this sum.
    if (total := active_backend().sum_of_counts(counts)) is not None:
        return counts, total
    listed = counts.tolist()
    if listed and (min(listed) < 0 or max(listed) > MAX_BYTES):
        raise ArgumentError("the counts must be at least 0, and fit 63 bits")
    return counts, sum(listed)


@planned("repeat", varying=["amount"])
def plan_repeat(plan: Plan, amount: int, axis: object, order: str = "c") -> None:
    x, *counts = plan.inputs
    integer(amount, "the count", least=0)
    if axis is None:
        axis, depth = 0, x.ndim
    else:
        # As in NumPy, rank 0 counts as one element.
        x = x if x.shape else x.insert(0)
        axis, depth = one_axis(axis, x.ndim), 1
    walked = x.shape[axis : axis + depth]
    length = amount if counts else amount * prod(walked)
    if counts and counts[0].size != prod(walked):
        raise ShapeError(f"needs one count or {prod(walked)}, got {counts[0].size}")
    shape = (*x.shape[:axis], length, *x.shape[axis + depth :])
    target = plan.output(shape, x.dtype, order)
    if not target.size:
        return
    x = swapped_once(plan, x, target)
    if counts:
        plan.repeat(x, target, counts[0].split(0, *walked), axis)
    else:
        plan.copy(x.insert(axis + depth, amount), target.split(axis, *walked, amount))


@one_to_one
def repeat(
    x: ArrayLike, repeats: Integers, axis: Axis | None = None, *, out: ArrayLike = None
) -> Any:
    """Each position along an axis repeated, by one count or by its own. None flattens first.

    >>> nd.repeat(np.array([1, 2, 3]), [2, 0, 1])
    array([1, 1, 3])
    """
    counts, amount = (
        (None, repeats) if type(repeats) is int else prepare(plan_repeat, counts_of, repeats)
    )
    return call(plan_repeat, (x,) if counts is None else (x, counts), (amount, axis), out)
