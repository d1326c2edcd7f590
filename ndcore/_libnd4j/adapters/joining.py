"""Joining and splitting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.arguments import one_axis
from ndcore._core.dtypes import INTEGERS, DType, native
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Layout
from ndcore._core.plan import Plan
from ndcore._dispatch.operands import Operand
from ndcore._libnd4j.invocation import SCALAR_SHAPES, Adapted, Invocation
from ndcore._libnd4j.planned_op import builtin, in_input_order
from ndcore._ops import joining, splitting
from ndcore._ops.items import PYTHON_VALUES


def _as_list(operands: Sequence[Operand]) -> tuple[tuple[Any, ...]]:
    return (tuple(operands),)


def _of_dtype(arrays: Sequence[Operand], dtype: DType) -> list[Operand]:
    """An empty array may have any dtype, and the others must have this one."""
    operands = list(arrays)
    for position, x in enumerate(arrays):
        if x.array.dtype != dtype and native(x.dtype) != native(dtype):
            if x.array.size:
                raise DTypeError(f"input {position} has dtype {x.dtype}, input 0 has {dtype}")
            operands[position] = x._replace(array=np.empty(x.array.shape, dtype))
    return operands


def _as_vector(x: Operand) -> Operand:
    return x._replace(array=x.array.insert(0) if isinstance(x.array, Layout) else x.array[None])


@builtin(
    in_input_order(joining.plan_concat),
    synonyms=["ParallelConcat", "concat_v2", "concatv2"],
    inputs=-1,
    same_mode=True,
)
def _concat(call: Invocation) -> Adapted:
    arrays = call.inputs
    if call.barg(0):
        arrays, axis = arrays[:-1], call.first_integer(len(arrays) - 1, "the axis")
    else:
        axis = call.iarg(0, "the axis")
    if not arrays:
        raise ArgumentError("needs a sequence of at least one array")
    dtype = arrays[0].array.dtype
    for x in arrays:
        if x.array.dtype is not dtype or not x.array.ndim:
            arrays = [x if x.array.ndim else _as_vector(x) for x in _of_dtype(arrays, dtype)]
            break
    return (tuple(arrays),), (axis,)


def _plan_stack(plan: Plan, axis: int) -> None:
    first = plan.inputs[0]
    joining.plan_stack.function(plan, axis, first.order, first.dtype)


@builtin(joining.plan_stack.wrapped(_plan_stack), synonyms=["pack", "Pack"], inputs=-1)
def _stack(call: Invocation) -> Adapted:
    if not PYTHON_VALUES.isdisjoint(map(type, call.given)):
        for value in call.given:
            call.require_fit(value, call.x.dtype)
    arrays = call.inputs if call.x.shape else _of_dtype(call.inputs, call.x.dtype)
    return _as_list(arrays), (call.iargs[0] if call.iargs else 0,)


@builtin(joining.plan_flatten, inputs=-1, iargs=1, same_mode=True)
def _flatten(call: Invocation) -> Adapted:
    return _as_list(call.inputs), ("c" if call.iargs[0] == 99 else "f",)


@builtin(in_input_order(splitting.plan_unstack), synonyms=["unpack"], outputs=-1, iargs=1)
def _unstack(call: Invocation) -> Adapted:
    return (call.x,), (call.iargs[0],)


def _plan_split(plan: Plan, number: int, axis: int) -> None:
    (x,) = plan.inputs
    if x.size or number < 1:
        splitting.plan_split.function(plan, number, axis, x.order)
    else:  # an empty array may be split unevenly
        splitting.cut_evenly(plan, one_axis(axis, x.ndim), number, x.order)


@builtin(splitting.plan_split.wrapped(_plan_split), outputs=-1, iargs=1)
def _split(call: Invocation) -> Adapted:
    x, axis = call.x, 0
    if call.has(1):
        looks_like_axis = [each.shape in SCALAR_SHAPES for each in call.inputs[:2]]
        if not any(looks_like_axis):
            raise ShapeError("of two inputs, one must be the axis: a single number")
        # One-element data is told from the axis by its dtype, where that can tell.
        floats_first = x.dtype.kind not in "iu" and call.inputs[1].dtype.kind in "iu"
        position = int(not looks_like_axis[0] or (looks_like_axis[1] and floats_first))
        x = call.inputs[1 - position]
        if len(call.iargs) != 2:
            axis = call.first_integer(position, "the axis")
    return (x,), (call.iargs[0], call.iargs[1] if len(call.iargs) == 2 else axis)


@builtin(
    in_input_order(splitting.plan_split_v),
    inputs=2,
    outputs=-1,
    input_types={1: INTEGERS, 2: INTEGERS},
)
def _split_v(call: Invocation) -> Adapted:
    axis = call.iargs[0] if call.iargs else call.first_integer(2, "the axis") if call.has(2) else 0
    bounds, sizes = splitting.size_operands(call.integers(1))
    return (call.x, *bounds), (sizes, axis)
