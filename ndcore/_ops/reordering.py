"""Ops that move elements along their axes."""

from __future__ import annotations

from typing import Any

from ndcore._core.arguments import distinct_axes, integers, one_axis
from ndcore._core.dtypes import native
from ndcore._core.errors import ShapeError
from ndcore._core.layout import Layout
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call
from ndcore._dispatch.planner import planned
from ndcore._interop.kinds import ArrayLike, Integers, one_to_one
from ndcore._ops.common import MAX_BLOCKS

__all__ = ["reverse", "reverse_v2", "roll"]

_AXES_PER_PASS = MAX_BLOCKS.bit_length() - 1  # each rolled axis doubles the blocks


@planned("reverse", takes_shapeless=True)
def plan_reverse(plan: Plan, axis: object, order: str = "c") -> None:
    (x,) = plan.inputs
    axes = range(x.ndim) if axis is None else distinct_axes(axis, len(x.reported_shape))
    plan.emit(x.flip(axes), order, shapeless=x.shapeless)


@one_to_one
def reverse(x: ArrayLike, axis: Integers | None = None, *, out: ArrayLike = None) -> Any:
    """A copy of x flipped along the given axes, or along all of them, as by ``np.flip``.

    >>> nd.reverse(np.array([[1, 2], [3, 4]]), axis=1)
    array([[2, 1],
           [4, 3]])
    """
    return call(plan_reverse, (x,), (axis,), out)


reverse_v2 = reverse


@planned("roll", varying=["shift"], takes_shapeless=True)
def plan_roll(plan: Plan, shift: object, axis: object, order: str = "c") -> None:
    (x,) = plan.inputs
    shifts = integers(shift, "the shifts")
    target = plan.output_like(x, order=order)
    if axis is None:
        moved = sum(shifts) % (x.size or 1)
        plan.copy_flat(x, target, 0, moved, x.size - moved)
        plan.copy_flat(x, target, x.size - moved, 0, moved)
        return
    totals = shifts_by_axis(shifts, integers(axis, "the axes"), len(x.reported_shape))
    if not x.size:
        return
    totals = {k: total % x.shape[k] for k, total in totals.items()}
    halves = [k for k, total in totals.items() if 2 * total == x.shape[k]]
    uneven = [(k, total) for k, total in totals.items() if total and k not in halves]
    passes = [uneven[k : k + _AXES_PER_PASS] for k in range(0, len(uneven) or 1, _AXES_PER_PASS)]
    stores = [target] if len(passes) == 1 else [target, plan.temporary(x.shape, native(x.dtype))]
    source = x
    for remaining, moves in zip(reversed(range(len(passes))), passes, strict=True):
        store = stores[remaining % 2]
        _roll_blocks(plan, source, store, moves, [] if remaining else halves)
        source = store


def shifts_by_axis(shifts: tuple[int, ...], axes: tuple[int, ...], rank: int) -> dict[int, int]:
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ShapeError(f"{len(shifts)} shifts do not pair with {len(axes)} axes")
    totals: dict[int, int] = {}
    for shift, named in zip(shifts, axes, strict=True):
        axis = one_axis(named, rank)
        totals[axis] = totals.get(axis, 0) + shift
    return totals


def _roll_blocks(
    plan: Plan, source: Layout, target: Layout, moves: list[tuple[int, int]], halves: list[int]
) -> None:
    if not moves:
        # Rolling by half an axis swaps its halves, which a view can do.
        for axis in sorted(halves, reverse=True):
            half = source.shape[axis] // 2
            source, target = source.split(axis, 2, half).flip([axis]), target.split(axis, 2, half)
        plan.copy(source, target)
        return
    axis, shift = moves[0]
    kept = source.shape[axis] - shift
    for start, position, count in ((0, shift, kept), (kept, 0, shift)):
        block, slot = source.slice(axis, start, count), target.slice(axis, position, count)
        _roll_blocks(plan, block, slot, moves[1:], halves)


@one_to_one
def roll(
    x: ArrayLike, shift: Integers, axis: Integers | None = None, *, out: ArrayLike = None
) -> Any:
    """x with its elements rotated toward higher indices, along axes or in flat C order.

    >>> nd.roll(np.arange(5), 2)
    array([3, 4, 0, 1, 2])
    """
    return call(plan_roll, (x,), (shift, axis), out)
