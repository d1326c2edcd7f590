"""Ops that add a border."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ndcore._core.arguments import choice, one_axis, pairs
from ndcore._core.dtypes import Array, can_cast, native
from ndcore._core.errors import DTypeError, NdcoreError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._core.records import has_holes
from ndcore._core.steps import PAD_MODES
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.operands import dtype_of
from ndcore._dispatch.planner import planned
from ndcore._interop.kinds import ArrayLike, PadMode, PadWidth, one_to_one
from ndcore._ops.common import fill_value
from ndcore._ops.values import spread

__all__ = ["mirror_pad", "pad"]


def _plan_border(plan: Plan, x: Layout, widths: Sequence[Shape], mode: str, order: str) -> None:
    shape = tuple(extent + sum(width) for extent, width in zip(x.shape, widths, strict=True))
    target = plan.output(shape, x.dtype, order)
    before = tuple(width[0] for width in widths)
    if mode != "constant":
        for axis, extent in enumerate(x.shape):
            if not extent and any(widths[axis]):
                raise ShapeError(f"cannot extend empty axis {axis} in mode {mode!r}")
        plan.pad(x, target, before, mode)
        return
    if len(plan.inputs) == 1:
        values = plan.constant(np.zeros((), target.dtype), target.dtype)
    else:
        values = plan.inputs[1]
        if not (can_cast(values.dtype, x.dtype) or native(values.dtype) == native(x.dtype)):
            raise DTypeError(f"constant_values of dtype {values.dtype} cannot be cast to {x.dtype}")
    if values.size != 1:
        _frame(plan, x, target, widths, spread("constant_values", values, (x.ndim, 2), None))
    elif x.size and _moves_whole(x, target) and _moves_whole(values, target):
        plan.pad(x, target, before, mode, values.view((), ()))
    else:
        _frame(plan, x, target, widths, values.view((x.ndim, 2), (0, 0)))


def _moves_whole(source: Layout, target: Layout) -> bool:
    is_alike = source.dtype == target.dtype and not has_holes(source.dtype)
    return is_alike or can_cast(source.dtype, target.dtype)


def _frame(plan: Plan, x: Layout, target: Layout, widths: Sequence[Shape], values: Layout) -> None:
    """A copy for each side, from its own constant. Later axes own the corners."""
    for axis in reversed(range(x.ndim)):
        (before, after), extent = widths[axis], x.shape[axis]
        for side, border in enumerate([(0, before), (before + extent, after)]):
            plan.copy(values.select(0, axis).select(0, side), target.slice(axis, *border))
        target = target.slice(axis, before, extent)
    plan.copy(x, target)


def _border_values(values: Any, x: Any) -> Array:
    try:
        return fill_value(values, x)
    except NdcoreError as error:
        dtype_of(x)  # unless it is x that is at fault
        error.args = (f"constant_values: {error}",)
        raise


def widths_of(pad_width: object, rank: int) -> list[Shape]:
    if not isinstance(pad_width, dict):
        return pairs(pad_width, rank, "pad_width")
    by_axis = {one_axis(k, rank): pairs(v, 1, "pad_width")[0] for k, v in pad_width.items()}
    return [by_axis.get(axis, (0, 0)) for axis in range(rank)]


@planned("pad", varying=["pad_width"])
def plan_pad(plan: Plan, pad_width: object, mode: object, order: str = "c") -> None:
    x = plan.inputs[0]
    mode = choice(mode, PAD_MODES, "the mode")
    _plan_border(plan, x, widths_of(pad_width, x.ndim), mode, order)


@one_to_one
def pad(
    x: ArrayLike,
    pad_width: PadWidth,
    mode: PadMode = "constant",
    constant_values: ArrayLike = 0,
    *,
    out: ArrayLike = None,
) -> Any:
    """x with a border of any width: constant, edge, reflect, symmetric or wrap, as in ``np.pad``.

    >>> nd.pad(np.array([1, 2, 3]), (2, 1), "reflect")
    array([3, 2, 1, 2, 3, 2])
    """
    if not isinstance(mode, str) or mode != "constant":
        return call(plan_pad, (x,), (pad_width, mode), out)
    values = prepare(plan_pad, _border_values, constant_values, x)
    return call(plan_pad, (x, values), (pad_width, mode), out)


@planned("mirror_pad", varying=["pad_width"])
def plan_mirror_pad(plan: Plan, pad_width: object, mode: object, order: str = "c") -> None:
    (x,) = plan.inputs
    mode, view = choice(mode, ("reflect", "symmetric"), "the mode"), x if x.shape else x.insert(0)
    _plan_border(plan, view, widths_of(pad_width, view.ndim), mode, order)


@one_to_one
def mirror_pad(
    x: ArrayLike,
    pad_width: PadWidth,
    mode: Literal["reflect", "symmetric"] = "reflect",
    *,
    out: ArrayLike = None,
) -> Any:
    """As ``pad`` in mode reflect or symmetric. Rank 0 counts as a vector of one element.

    >>> nd.mirror_pad(np.array([1, 2, 3]), 2, "symmetric")
    array([2, 1, 1, 2, 3, 3, 2])
    """
    return call(plan_mirror_pad, (x,), (pad_width, mode), out)
