"""Casts, fills and broadcasts."""

from __future__ import annotations

import numpy as np

from ndcore._core.dtypes import INTEGERS, NUMERIC, DType, from_number, native
from ndcore._core.errors import ArgumentError, ArityError, ShapeError
from ndcore._core.plan import Plan
from ndcore._dispatch.operands import Operand
from ndcore._dispatch.type_rules import INHERIT
from ndcore._interop.operand_values import values_for
from ndcore._libnd4j.invocation import (
    Adapted,
    Invocation,
    data_only,
    first_element,
    order_from_code,
    scalar,
)
from ndcore._libnd4j.planned_op import builtin, in_input_order
from ndcore._ops import converting, making


@builtin(converting.plan_cast, synonyms=["Cast"], iargs=-2, output_types=None)
def _cast(call: Invocation) -> Adapted:
    dtype = None
    if call.outs is None:
        dtype = call.dargs[0] if call.dargs else from_number(call.iarg(0, "the dtype"))
    call.require_fit(call.given[0], dtype)
    return (call.x,), (dtype,)


def _plan_bitcast(plan: Plan, dtype: DType) -> None:
    (x,) = plan.inputs
    if x.size:
        converting.plan_bitcast.function(plan, dtype, x.order)
    else:  # an empty array keeps its shape
        converting.bitcast_shape(x, dtype)
        plan.output_like(x, dtype)


@builtin(converting.plan_bitcast.wrapped(_plan_bitcast), synonyms=["BitCast"], iargs=1)
def _bitcast(call: Invocation) -> Adapted:
    return (call.x,), (from_number(call.iargs[0]),)


builtin(making.plan_test_scalar, same_mode=True)(data_only)
builtin(making.plan_identity, synonyms=["linear"], inplace=True, same_mode=True)(data_only)


@builtin(making.plan_ones_as, output_types=None)
@builtin(making.plan_zeros_as, synonyms=["zeroslike", "zeros_like"], output_types=None)
def _like(call: Invocation) -> Adapted:
    return (call.x,), (call.dargs[0] if call.dargs else None,)


@builtin(making.plan_create, iargs=1, input_types=INTEGERS, output_types=None)
def _create(call: Invocation) -> Adapted:
    order, dtype = order_from_code(call.iargs[0], 99, 102), from_number(call.iarg(1, "the dtype"))
    return (call.x,), (call.integers(0), dtype, order)  # the input only lends its kind


@builtin(
    making.plan_fill, targs=-2, input_types={0: INTEGERS}, output_types=NUMERIC | {"bool", INHERIT}
)
def _fill(call: Invocation) -> Adapted:
    if call.has(1):
        call.require_fit(call.given[1], None)
        value = first_element(call.input(1))
    elif call.targs:
        call.require_fit(call.targs[0], None)
        value = scalar(call.targs[0], np.float32)
    elif call.iargs:
        if not -(2**31) <= call.iargs[0] < 2**31:
            raise ArgumentError(f"{call.iargs[0]} does not fit int32; pass the value as input 1")
        call.require_fit(call.iargs[0], None)
        value = scalar(call.iargs[0], np.int32)
    elif call.bargs:
        value = scalar(call.bargs[0])
    else:
        raise ArityError("needs a value: input 1, a targ, an iarg or a barg")
    value = Operand(value.array, value.letter, value.shapeless, call.x.export)
    return (value,), (call.integers(0), native(value.dtype))


def _plan_fill_as(plan: Plan) -> None:
    if len(plan.inputs) > 1:
        making.plan_fill_as.function(plan)
    else:  # with no value, a supplied output is left as it is, and a new one is zeros
        plan.output_like(plan.inputs[0])
        plan.starts_zeroed = True


@builtin(
    making.plan_fill_as.wrapped(_plan_fill_as),
    synonyms=["filllike", "fill_like"],
    inplace=True,
    same_mode=True,
)
def _fill_as(call: Invocation) -> Adapted:
    if call.has(1):
        call.require_fit(call.given[1], call.x.array.dtype)
        return (call.x, first_element(call.input(1))), ()
    values = (call.targs or call.iargs)[:1]
    return (call.x, *[Operand(values_for(value, call.x.dtype)) for value in values]), ()


@builtin(
    in_input_order(making.plan_assign),
    synonyms=["set", "copy"],
    inputs=2,
    output_types=frozenset({INHERIT}),
)
def _assign(call: Invocation) -> Adapted:
    x, y = call.x, call.input(1)
    call.require_fit(call.given[1], x.array.dtype)
    return (x, y), ()


@builtin(in_input_order(making.plan_broadcast_to), inputs=2, same_mode=True)
def _broadcast_to(call: Invocation) -> Adapted:
    if len(call.input(1).shape) > 1:
        raise ShapeError("the target shape must be a scalar or a vector")
    return (call.x,), (call.integers(1),)


@builtin(in_input_order(making.plan_tile_to_shape), iargs=-1, same_mode=True)
def _tile_to_shape(call: Invocation) -> Adapted:
    return (call.x,), (call.iargs,)
