"""Slicing, gathering, padding, repeating and reordering."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ndcore._core.arguments import integer, integers, is_whole_number, one_axis
from ndcore._core.dtypes import INDICES, INT64, INTEGERS, DType, native
from ndcore._core.errors import ArgumentError, ArityError, DTypeError, ExtentError, ShapeError
from ndcore._core.layout import Shape
from ndcore._core.plan import Plan
from ndcore._dispatch.operands import Operand
from ndcore._dispatch.planner import Planner
from ndcore._interop.operand_values import values_for
from ndcore._libnd4j.invocation import Adapted, Invocation, first_element, paired
from ndcore._libnd4j.op import Declaration
from ndcore._libnd4j.planned_op import builtin, in_input_order
from ndcore._ops import blocks, gathering, padding, reordering, repeating, slicing

_INT32 = frozenset({"int32"})
_PAD_MODES = ("constant", "reflect", "symmetric")


@builtin(slicing.plan_slice, same_mode=True)
def _slice(call: Invocation) -> Adapted:
    rank = len(call.x.shape)
    if len(call.inputs) == 3:
        return (call.x,), (call.integers(1), call.integers(2))
    if len(call.iargs) < 2 * rank:
        raise ArityError(f"needs {rank} starts and {rank} sizes, got {len(call.iargs)} iargs")
    return (call.x,), (call.iargs[:rank], call.iargs[rank : 2 * rank])


def _plan_strided_slice(
    plan: Plan, begin: Shape, end: Shape, strides: Shape | None, masks: Shape, dtype: DType | None
) -> None:
    (x,) = plan.inputs
    entries = slicing.entries_of(begin, end, strides, masks)
    view = slicing.indexed(x, entries)
    # A range that overshoots is clamped only if the result is empty, or an axis is dropped.
    if view.size and not any(map(is_whole_number, entries)):
        for entry, axis in slicing.with_axes(x, entries):
            if isinstance(entry, slice) and any(
                bound is not None and bound > x.shape[axis] for bound in (entry.start, entry.stop)
            ):
                raise ExtentError("a begin or an end is above the length of its axis")
    plan.copy(view, plan.output(view.shape, x.dtype if dtype is None else dtype))


@builtin(
    slicing.plan_strided_slice.wrapped(_plan_strided_slice), synonyms=["stridedslice"], iargs=5
)
def _strided_slice(call: Invocation) -> Adapted:
    begin_mask, ellipsis_mask, end_mask, new_axis_mask, shrink_mask = call.iargs[:5]
    numbers = call.iargs[5:]
    if call.has(1):
        if numbers:
            raise ArgumentError("takes the entries as inputs or as iargs, not both")
        entries = (call.integers(1), call.integers(2), call.integers(3) if call.has(3) else None)
    else:
        count, surplus = divmod(len(numbers), 3)
        if surplus:
            raise ArityError(f"needs 5 masks and 3 iargs per entry, got {len(call.iargs)} iargs")
        entries = (numbers[:count], numbers[count:-count], numbers[-count:])
    if not entries[0]:
        raise ArityError("needs at least one entry")
    masks = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask)
    return (call.x,), (*entries, masks, call.dargs[0] if call.dargs else None)


# The indices may be floats here, which the adapter converts.
@builtin(in_input_order(gathering.plan_gather), input_types=None, same_mode=True)
def _gather(call: Invocation) -> Adapted:
    axis = call.first_integer(2, "the axis") if call.has(2) else call.iargs[0] if call.iargs else 0
    if call.has(1):
        indices = call.indices(1)
    else:
        first = call.iarg(1, "the indices")
        indices = Operand(np.array(call.iargs[1:] if len(call.iargs) > 2 else first, INT64))
    return (call.x, indices), (axis,)


@builtin(gathering.plan_gather_nd, inputs=2, same_mode=True)
def _gather_nd(call: Invocation) -> Adapted:
    return (call.x, call.input(1)), ()


def _require_one_reflection(shape: Shape, widths: Sequence[Shape], mode: str) -> None:
    for axis, (extent, width) in enumerate(zip(shape, widths, strict=True)):
        most = extent - (mode == "reflect")
        if width[0] > most or width[1] > most:
            raise ArgumentError(
                f"{mode} can add at most {most} to each side of axis {axis}, got {width}"
            )


def _plan_pad(plan: Plan, amounts: Shape, mode: str) -> None:
    x = plan.inputs[0]
    if mode != "constant":
        _require_one_reflection(x.shape, paired(amounts), mode)
    padding.plan_pad.function(plan, paired(amounts), mode, x.order)


@builtin(
    padding.plan_pad.wrapped(_plan_pad), inputs=2, iargs=1, input_types={1: INDICES}, same_mode=True
)
def _pad(call: Invocation) -> Adapted:
    x, given = call.inputs[0], call.input(1).array.shape
    if given != (len(x.shape), 2):
        raise ShapeError(f"the amounts must have shape {(len(x.shape), 2)}, got {given}")
    if not 0 <= call.iargs[0] <= 2:
        raise ArgumentError(f"the mode must be 0, 1 or 2, got {call.iargs[0]}")
    inputs, mode = [x], _PAD_MODES[call.iargs[0]]
    if mode == "constant" and call.has(2):
        if native(call.input(2).dtype) != native(x.dtype):
            raise DTypeError(f"the value has dtype {call.input(2).dtype}, x has {x.dtype}")
        inputs.append(first_element(call.input(2)))
    elif mode == "constant" and call.targs:
        inputs.append(Operand(values_for(call.targs[0], x.dtype)))
    return inputs, (call.integers(1), mode)


def _plan_mirror_pad(plan: Plan, amounts: Shape, mode: str) -> None:
    (x,) = plan.inputs
    _require_one_reflection(x.shape or (1,), paired(amounts), mode)
    padding.plan_mirror_pad.function(plan, paired(amounts), mode, x.order if x.ndim > 1 else "c")


@builtin(
    padding.plan_mirror_pad.wrapped(_plan_mirror_pad),
    inputs=2,
    iargs=1,
    input_types={1: INDICES},
    same_mode=True,
)
def _mirror_pad(call: Invocation) -> Adapted:
    rank, amounts = len(call.x.shape) or 1, call.integers(1)
    if len(amounts) != 2 if rank == 1 else call.input(1).shape != (rank, 2):
        raise ShapeError(f"needs {rank} pairs of amounts, got shape {call.input(1).shape}")
    return (call.x,), (amounts, "symmetric" if call.iargs[0] else "reflect")


def _plan_tile(plan: Plan, reps: Shape) -> None:
    repeating.plan_tile.function(plan, integers(reps, "the counts", least=1), plan.inputs[0].order)


@builtin(repeating.plan_tile.wrapped(_plan_tile), input_types={1: INTEGERS}, same_mode=True)
def _tile(call: Invocation) -> Adapted:
    rank = len(call.x.shape)
    reps = call.integers(1) if len(call.iargs) != rank and call.has(1) else call.iargs
    if len(reps) != rank:
        raise ArgumentError(f"needs {rank} counts, as iargs or as input 1, got {len(reps)}")
    return (call.x,), (reps,)


@builtin(in_input_order(repeating.plan_repeat), iargs=1, same_mode=True)
def _repeat(call: Invocation) -> Adapted:
    axis = one_axis(call.iargs[-1], call.x.array.ndim)
    if len(call.iargs) == 2:
        return (call.x,), (call.iargs[0], axis)
    counts, amount = repeating.counts_of(np.array(call.iargs[:-1], INT64))
    return (call.x, Operand(counts)), (amount, axis)


def _plan_reverse(plan: Plan, listed: Shape) -> None:
    (x,) = plan.inputs
    axes = {one_axis(axis, x.ndim) for axis in listed} if x.size else set()
    reordering.plan_reverse.function(plan, tuple(axes), x.order)


@builtin(
    reordering.plan_reverse.wrapped(_plan_reverse),
    synonyms=["reverse_v2"],
    inplace=True,
    input_types={1: INDICES},
    same_mode=True,
)
def _reverse(call: Invocation) -> Adapted:
    return (call.x,), (call.integers(1) if call.has(1) else call.iargs,)


@builtin(
    in_input_order(reordering.plan_roll),
    inplace=True,
    input_types={1: _INT32, 2: _INT32},
    same_mode=True,
)
def _roll(call: Invocation) -> Adapted:
    if len(call.inputs) == 1:
        return (call.x,), (call.iarg(0, "the shift"), call.iargs[1:] or None)
    if len(call.inputs) != 3:
        raise ArityError(f"needs one input or three, got {len(call.inputs)}")
    shifts, axes = call.integers(1), call.integers(2)
    if len(shifts) != len(axes) or len(call.inputs[1].shape) != len(call.inputs[2].shape):
        raise ShapeError("the shifts and the axes must have equal rank and length")
    return (call.x,), (shifts, axes)


@builtin(blocks.plan_depth_to_space, iargs=2, same_mode=True)
@builtin(blocks.plan_space_to_depth, iargs=2, same_mode=True)
def _depth(call: Invocation) -> Adapted:
    return (call.x,), (call.iargs[0], "NHWC" if call.iargs[1] == 1 else "NCHW")


_BATCH_TYPES = {1: INTEGERS, 2: INTEGERS}


@builtin(blocks.plan_batch_to_space, inputs=3, input_types=_BATCH_TYPES, same_mode=True)
@builtin(blocks.plan_space_to_batch, inputs=3, input_types=_BATCH_TYPES, same_mode=True)
def _batch(call: Invocation) -> Adapted:
    sizes, amounts = call.input(1).shape, call.input(2).shape
    if len(sizes) != 1 or amounts != (sizes[0], 2):
        raise ShapeError(f"needs M block sizes and (M, 2) amounts, got {sizes} and {amounts}")
    return (call.x,), (call.integers(1), paired(call.integers(2)))


def _in_squares(name: str, planner: Planner) -> Planner:
    """One of the two ops above, for an NHWC image and square blocks."""

    def plan_in_squares(plan: Plan, block: int, amounts: tuple[Shape, ...]) -> None:
        if plan.inputs[0].ndim != 4:
            raise ShapeError(f"needs rank 4, got rank {plan.inputs[0].ndim}")
        planner.function(plan, (integer(block, "the block size", least=2),) * 2, amounts)

    return Planner(name, plan_in_squares, varying=["amounts"], input_types={1: INTEGERS})


_SQUARES: Declaration = {"inputs": 2, "iargs": 1, "same_mode": True}


@builtin(_in_squares("batch_to_space", blocks.plan_batch_to_space), **_SQUARES)
@builtin(_in_squares("space_to_batch", blocks.plan_space_to_batch), **_SQUARES)
def _squares(call: Invocation) -> Adapted:
    if call.input(1).shape != (2, 2):
        raise ShapeError(f"the amounts must have shape (2, 2), got {call.input(1).shape}")
    return (call.x,), (call.iargs[0], paired(call.integers(1)))
