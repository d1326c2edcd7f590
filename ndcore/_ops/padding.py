"""Ops that add a border."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from ndcore._core.arguments import choice, one_axis, pairs
from ndcore._core.dtypes import Array, can_cast, native
from ndcore._core.errors import DTypeError, NdcoreError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.operands import dtype_of
from ndcore._dispatch.planner import planned
from ndcore._interop.kinds import ArrayLike, PadMode, PadWidth, one_to_one
from ndcore._ops.common import fill_value
from ndcore._ops.values import spread

__all__ = ["mirror_pad", "pad"]

_MODES = ("constant", "reflect", "symmetric", "edge", "wrap")


def _plan_border(plan: Plan, x: Layout, widths: Sequence[Shape], mode: str, order: str) -> None:
    shape = tuple(extent + sum(width) for extent, width in zip(x.shape, widths, strict=True))
    target = plan.output(shape, x.dtype, order)
    values = plan.inputs[1] if len(plan.inputs) > 1 else None
    if values is not None and not (
        can_cast(values.dtype, x.dtype) or native(values.dtype) == native(x.dtype)
    ):
        raise DTypeError(f"constant_values of dtype {values.dtype} cannot be cast to {x.dtype}")
    if values is not None and values.size != 1:
        values = spread("constant_values", values, (x.ndim, 2), None)
    # Where each axis has its own constant, later axes own the corners. Otherwise the fastest axis
    # goes first, so that the larger borders are long runs.
    axes = sorted(range(x.ndim), key=lambda axis: abs(target.strides[axis]))
    if values is not None and values.size != 1:
        axes = list(range(x.ndim))

    def trimmed(remaining: Sequence[int]) -> Layout:
        view = target
        for axis in remaining:
            view = view.slice(axis, widths[axis][0], x.shape[axis])
        return view

    plan.copy(x, trimmed(axes))
    for done, axis in enumerate(axes):
        line = trimmed(axes[done + 1 :])
        if mode != "constant" and not x.shape[axis] and any(widths[axis]):
            raise ShapeError(f"cannot extend empty axis {axis} in mode {mode!r}")
        # The leading border is the trailing one of the flipped array.
        for side, view in ((0, line.flip([axis])), (1, line)):
            width, start = widths[axis][side], widths[axis][1 - side]
            if not width:
                continue
            border = view.slice(axis, start + x.shape[axis], width)
            if mode != "constant":
                _continue(plan, view.slice(axis, start, x.shape[axis]), border, axis, mode)
            elif values is None:
                plan.zero(border)
            elif values.size == 1:
                plan.copy(values.view((), ()), border)
            else:
                plan.copy(values.select(0, axis).select(0, side), border)


def _continue(plan: Plan, middle: Layout, border: Layout, axis: int, mode: str) -> None:
    """Fill the border that follows ``middle`` with a period of one or two segments."""
    extent, backward = middle.shape[axis], middle.flip([axis])
    if mode == "edge" or extent == 1:
        segments = [backward.slice(axis, 0, 1)]
    elif mode == "wrap":
        segments = [middle]
    elif mode == "symmetric":
        segments = [backward, middle]
    else:
        segments = [view.slice(axis, 1, extent - 1) for view in (backward, middle)]
    length = segments[0].shape[axis]
    whole, rest = divmod(border.shape[axis], length)
    slots = border.split(axis, whole, length)
    for phase, segment in enumerate(segments):
        if count := (whole - phase + len(segments) - 1) // len(segments):
            plan.copy(segment.insert(axis, count), slots.slice(axis, phase, count, len(segments)))
    if rest:
        last = segments[whole % len(segments)]
        plan.copy(last.slice(axis, 0, rest), border.slice(axis, whole * length, rest))


def _border_values(values: Any, x: Any) -> Array:
    try:
        return fill_value(values, x)
    except NdcoreError as error:
        dtype_of(x)  # unless it is x that is at fault
        error.args = (f"constant_values: {error}",)
        raise


def _widths(pad_width: object, rank: int) -> list[Shape]:
    if not isinstance(pad_width, dict):
        return pairs(pad_width, rank, "pad_width")
    by_axis = {one_axis(k, rank): pairs(v, 1, "pad_width")[0] for k, v in pad_width.items()}
    return [by_axis.get(axis, (0, 0)) for axis in range(rank)]


@planned("pad", varying=["pad_width"])
def plan_pad(plan: Plan, pad_width: object, mode: object, order: str = "c") -> None:
    x = plan.inputs[0]
    mode = choice(mode, _MODES, "the mode")
    _plan_border(plan, x, _widths(pad_width, x.ndim), mode, order)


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
    _plan_border(plan, view, _widths(pad_width, view.ndim), mode, order)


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
