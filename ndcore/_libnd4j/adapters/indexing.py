"""Ops that read or write by an array of indices or of flags."""

from __future__ import annotations

import numpy as np

from ndcore._core.arguments import distinct_axes
from ndcore._core.dtypes import BOOL, INDICES, INT64, INTEGERS, native
from ndcore._core.errors import ArgumentError, ArityError, DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._dispatch.operands import Operand
from ndcore._dispatch.planner import Planner, planned
from ndcore._libnd4j.invocation import SCALAR_SHAPES, Adapted, Invocation
from ndcore._libnd4j.planned_op import builtin
from ndcore._ops import gathering, masking, scattering


def _require_updates(plan: Plan, shape: Shape) -> None:
    x, _, updates = plan.inputs
    if updates.shape != shape:
        raise ShapeError(f"the updates must have shape {shape}, got {updates.shape}")
    if native(updates.dtype) != native(x.dtype):
        raise DTypeError(f"the updates have dtype {updates.dtype}, x has {x.dtype}")


@planned("scatter_upd", input_types={1: INTEGERS})
def _plan_scatter_upd(plan: Plan) -> None:
    x, indices, updates = plan.inputs
    if not x.ndim:
        raise ShapeError("needs rank 1 or more, got a scalar")
    is_row_or_column = indices.ndim == 2 and 1 in indices.shape and indices.size > 1
    if is_row_or_column and updates.ndim == x.ndim > 1:
        indices = indices.select(indices.shape.index(1), 0)
    _require_updates(plan, indices.shape + x.shape[1:])
    scattering.replace_blocks(plan, indices.insert(0), 0, x.order)


@planned("scatter_nd_update", input_types={1: INTEGERS})
def _plan_scatter_nd_update(plan: Plan) -> None:
    x, indices, _ = plan.inputs
    depth = gathering.depth_of(indices, x)
    if not depth:
        raise ShapeError(f"the indices hold no coordinates: their shape is {indices.shape}")
    _require_updates(plan, indices.shape[:-1] + x.shape[depth:])
    scattering.plan_scatter_nd.function(plan, x.order)


def _scatter_inputs(call: Invocation, no_indices: Shape) -> Adapted:
    """Empty indices and empty updates change nothing, whatever their shapes."""
    x, indices, updates = call.x, call.input(1), call.input(2)
    if not indices.array.size and not updates.array.size and 0 not in x.shape:
        indices = Operand(np.empty(no_indices, indices.dtype))
        updates = Operand(np.empty((0, *x.shape[1:]), updates.dtype))
    return (x, indices, updates), ()


@builtin(_plan_scatter_upd, synonyms=["ScatterUpdate"], inputs=3, inplace=True, same_mode=True)
def _scatter_upd(call: Invocation) -> Adapted:
    return _scatter_inputs(call, (0,))


@builtin(_plan_scatter_nd_update, inputs=3, inplace=True, same_mode=True)
def _scatter_nd_update(call: Invocation) -> Adapted:
    return _scatter_inputs(call, (0, 1))


def _pick(plan: Plan, *, takes_one_flag: bool) -> None:
    x, y, condition = plan.inputs
    if x.shape != y.shape:
        raise ShapeError(f"x has shape {x.shape} and y has shape {y.shape}")
    target = plan.output(x.shape, x.dtype, x.order)
    if takes_one_flag and condition.shape in SCALAR_SHAPES:
        condition = condition.view((), ())
    elif condition.shape != x.shape:
        if (condition.size,) != x.shape[:1]:
            raise ShapeError(
                f"a condition of shape {condition.shape} fits neither the elements nor the first "
                f"axis of shape {x.shape}"
            )
        x, y, target = (each.split(0, *condition.shape) for each in (x, y, target))
        condition = condition.with_rank(target.ndim)
    plan.select(condition, x, y, target)


def _plan_select(plan: Plan) -> None:
    _pick(plan, takes_one_flag=True)


@builtin(Planner("select", _plan_select), inputs=3, input_types={0: frozenset({"bool"})})
def _select(call: Invocation) -> Adapted:
    return (call.input(1), call.input(2), call.x), ()


@planned("Where", varying=["count"])
def _plan_where(plan: Plan, count: int | None) -> None:
    if count is None:
        _pick(plan, takes_one_flag=False)
    else:
        masking.plan_argwhere.function(plan, count)


@builtin(_plan_where)
def _where(call: Invocation) -> Adapted:
    if len(call.inputs) == 1:
        flags = masking.packed_flags(call.values(0))
        return (call.x, Operand(flags)), (flags.item(0),)
    if len(call.inputs) != 3:
        raise ArityError(f"needs one input or three, got {len(call.inputs)}")
    flags = call.x.array.retype(BOOL) if isinstance(call.x.array, Layout) else call.x.array
    return (*call.inputs[1:], call.x._replace(array=masking.castable_flags(flags))), (None,)


@planned("reverse_sequence")
def _plan_reverse_sequence(plan: Plan, batch_axis: int, sequence_axis: int) -> None:
    x, origins = plan.inputs
    shape, strides = [1] * x.ndim, [0] * x.ndim
    for k, axis in enumerate((batch_axis, sequence_axis)):
        shape[axis], strides[axis] = origins.shape[k], origins.strides[k]
    target = plan.output(x.shape, x.dtype, x.order)
    indices = origins.view((1, *shape), (0, *strides))
    plan.take(gathering.along_axis(x, sequence_axis), target, indices)


@builtin(_plan_reverse_sequence, inputs=2, iargs=2, input_types={1: INDICES}, same_mode=True)
def _reverse_sequence(call: Invocation) -> Adapted:
    shape = call.x.shape
    sequence_axis, batch_axis = distinct_axes(call.iargs[:2], len(shape))
    entries, positions = shape[batch_axis], shape[sequence_axis]
    if call.input(1).shape != (entries,):
        raise ShapeError(f"needs a vector of {entries} lengths, got shape {call.input(1).shape}")
    origins = Operand(Layout((entries, positions), (0, 0), INT64))
    if not call.is_inference:
        lengths = call.values(1)[:, None]
        if lengths.min(initial=0) < 0 or lengths.max(initial=0) > positions:
            raise ArgumentError(f"the lengths must be from 0 to {positions}")
        places = np.arange(positions if entries else 0)
        origins = Operand(np.where(places < lengths, lengths - 1 - places, places))
    return (call.x, origins), (batch_axis, sequence_axis)


@planned("embedding_lookup", takes_list=True)
def _plan_embedding_lookup(plan: Plan) -> None:
    (first, indices), tables = plan.inputs, plan.listed
    if tables.length == 1:
        if indices.ndim != 1:
            raise ShapeError(f"the indices must be a vector, got shape {indices.shape}")
        gathering.plan_gather.function(plan, 0, first.order)
        return
    if misfit := tables.misfit():
        raise ShapeError(f"the tables' shapes must be equal, got {first.shape} and {misfit[1]}")
    target = plan.output((indices.size, *first.shape), first.dtype, first.order)
    stacked = plan.temporary((tables.length, *first.shape), native(first.dtype))
    plan.place(stacked, 1, tuple(range(first.ndim)))
    plan.gather(stacked, target.split(0, *indices.shape), indices.insert(indices.ndim), 0)


@builtin(_plan_embedding_lookup, inputs=2, iargs=1, same_mode=True)
def _embedding_lookup(call: Invocation) -> Adapted:
    last = max(len(call.inputs) - 1, 1)
    return (tuple(call.inputs[:last]), call.indices(last)), ()
