"""Ops that add a border."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ndcore._core.arguments import choice, one_axis, pairs
from ndcore._core.dtypes import INDICES, native
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call, prepare
from ndcore._interop.kinds import ArrayLike, Integers, one_to_one
from ndcore._interop.operand_values import values_for
from ndcore._libnd4j.invocation import Adapted, Invocation, first_element, scalar
from ndcore._libnd4j.planned_op import op
from ndcore._ops.common import AS_INPUT, fill_value, paired, result_order

__all__ = ["mirror_pad", "pad"]

# The first three stand at upstream's numbers for them.
_MODES = ("constant", "reflect", "symmetric", "edge", "wrap")


def _plan_border(plan: Plan, x: Layout, widths: Sequence[Shape], mode: str, order: str) -> None:
    shape = tuple(extent + sum(width) for extent, width in zip(x.shape, widths, strict=True))
    target = plan.output(shape, x.dtype, order)
    values = plan.inputs[1] if len(plan.inputs) > 1 else None
    if values is not None and values.size != 1:
        values = values.broadcast((x.ndim, 2))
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
        if count := len(range(phase, whole, len(segments))):
            plan.copy(segment.insert(axis, count), slots.slice(axis, phase, count, len(segments)))
    if rest:
        last = segments[whole % len(segments)]
        plan.copy(last.slice(axis, 0, rest), border.slice(axis, whole * length, rest))


def _widths(pad_width: Any, rank: int) -> list[Shape]:
    if not isinstance(pad_width, dict):
        return pairs(pad_width, rank, "pad_width")
    by_axis = {one_axis(k, rank): pairs(v, 1, "pad_width")[0] for k, v in pad_width.items()}
    return [by_axis.get(axis, (0, 0)) for axis in range(rank)]


def _require_one_reflection(shape: Shape, widths: Sequence[Shape], mode: str) -> None:
    for axis, (extent, width) in enumerate(zip(shape, widths, strict=True)):
        most = extent - (mode == "reflect")
        if max(width) > most:
            raise ArgumentError(
                f"{mode} can add at most {most} to each side of axis {axis}, got {width}"
            )


def _adapt_pad(call: Invocation) -> Adapted:
    x, rank = call.x, len(call.x.shape)
    if call.input(1).shape != (rank, 2):
        raise ShapeError(f"the amounts must have shape {(rank, 2)}, got {call.input(1).shape}")
    if call.iargs[0] not in range(3):
        raise ArgumentError(f"the mode must be 0, 1 or 2, got {call.iargs[0]}")
    inputs, widths, mode = [x], paired(call.integers(1)), _MODES[call.iargs[0]]
    if mode != "constant":
        _require_one_reflection(x.shape, widths, mode)
    elif call.has(2):
        if native(call.input(2).dtype) != native(x.dtype):
            raise DTypeError(f"the value has dtype {call.input(2).dtype}, x has {x.dtype}")
        inputs.append(first_element(call.input(2)))
    elif call.targs:
        inputs.append(scalar(values_for(call.targs[0], x.dtype)))
    return inputs, (widths, mode, AS_INPUT)


@op("pad", _adapt_pad, inputs=2, iargs=1, input_types={1: INDICES}, same_mode=True)
def _pad(plan: Plan, pad_width: Any, mode: Any, order: Any) -> None:
    x = plan.inputs[0]
    mode = choice(mode, _MODES, "the mode")
    _plan_border(plan, x, _widths(pad_width, x.ndim), mode, result_order(order, x))


@one_to_one
def pad(
    x: ArrayLike,
    pad_width: Integers,
    mode: str = "constant",
    constant_values: ArrayLike = 0,
    *,
    out: ArrayLike = None,
) -> Any:
    """x with a border of any width: constant, edge, reflect, symmetric or wrap, as in ``np.pad``.

    >>> nd.pad(np.array([1, 2, 3]), (2, 1), "reflect")
    array([3, 2, 1, 2, 3, 2])
    """
    if not isinstance(mode, str) or mode != "constant":
        return call(_pad, (x,), (pad_width, mode, "c"), out)
    values = prepare(_pad, fill_value, constant_values, x)
    return call(_pad, (x, values), (pad_width, mode, "c"), out)


def _adapt_mirror_pad(call: Invocation) -> Adapted:
    shape, amounts = call.x.shape or (1,), call.integers(1)
    if len(amounts) != 2 if len(shape) == 1 else call.input(1).shape != (len(shape), 2):
        raise ShapeError(f"needs {len(shape)} pairs of amounts, got shape {call.input(1).shape}")
    mode = "symmetric" if call.iargs[0] else "reflect"
    _require_one_reflection(shape, paired(amounts), mode)
    return [call.x], (paired(amounts), mode, AS_INPUT if len(shape) > 1 else "c")


@op("mirror_pad", _adapt_mirror_pad, inputs=2, iargs=1, input_types={1: INDICES}, same_mode=True)
def _mirror_pad(plan: Plan, pad_width: Any, mode: Any, order: Any) -> None:
    (x,) = plan.inputs
    mode, view = choice(mode, ("reflect", "symmetric"), "the mode"), x if x.shape else x.insert(0)
    _plan_border(plan, view, _widths(pad_width, view.ndim), mode, result_order(order, x))


@one_to_one
def mirror_pad(
    x: ArrayLike, pad_width: Integers, mode: str = "reflect", *, out: ArrayLike = None
) -> Any:
    """As ``pad`` in mode reflect or symmetric. Rank 0 counts as a vector of one element.

    >>> nd.mirror_pad(np.array([1, 2, 3]), 2, "symmetric")
    array([2, 1, 1, 2, 3, 3, 2])
    """
    return call(_mirror_pad, (x,), (pad_width, mode, "c"), out)
