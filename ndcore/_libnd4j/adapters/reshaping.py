"""Changing the shape, or the order of axes or of storage."""

from __future__ import annotations

from math import prod

from ndcore._core.dtypes import INTEGERS
from ndcore._core.errors import ShapeError
from ndcore._core.layout import check_rank
from ndcore._libnd4j.invocation import Adapted, Invocation, order_from_code
from ndcore._libnd4j.planned_op import builtin, in_input_order
from ndcore._ops import permuting, reshaping


@builtin(in_input_order(permuting.plan_transpose), same_mode=True)
@builtin(
    in_input_order(permuting.plan_permute), iargs=-2, input_types={1: INTEGERS}, same_mode=True
)
def _permute(call: Invocation) -> Adapted:
    return (call.x,), ((call.integers(1) if call.has(1) else call.iargs) or None,)


@builtin(permuting.plan_order, iargs=1, same_mode=True)
def _order(call: Invocation) -> Adapted:
    return (call.x,), ("f" if call.iargs[0] == 1 else "c",)


@builtin(reshaping.plan_reshape, iargs=-2, input_types={1: INTEGERS}, same_mode=True)
def _reshape(call: Invocation) -> Adapted:
    marked = bool(call.iargs) and (call.has(1) or call.iargs[0] < -1)
    storage = order_from_code(call.iargs[0], -99, -102) if marked else "c"
    shape = call.integers(1) if call.has(1) else call.iargs[marked:]
    check_rank(len(shape))
    if 0 in shape and shape.count(-1) == 1:
        # Beside a 0, -1 is worked out from the non-zero dimensions.
        have, known = prod(filter(None, call.x.shape)), prod(n for n in shape if n > 0)
        if have % known:
            raise ShapeError(f"cannot reshape {call.x.shape} to {shape}")
        shape = tuple(have // known if n == -1 else n for n in shape)
    return (call.x,), (shape, "c", storage)


@builtin(reshaping.plan_reshape_no_copy, inputs=-2, iargs=-2, same_mode=True)
def _reshape_no_copy(call: Invocation) -> Adapted:
    if call.has(1):
        shape, marker = call.integers(1), call.iargs[0] if call.iargs else -99
    else:
        shape, marker = call.iargs[:-1], call.iarg(max(len(call.iargs) - 1, 0), "the order")
    return (call.x,), (shape, order_from_code(marker, -99, -102))


@builtin(
    in_input_order(reshaping.plan_reshapeas, 1), synonyms=["reshape_as"], inputs=2, same_mode=True
)
def _reshapeas(call: Invocation) -> Adapted:
    return (call.x, call.input(1)), ()


@builtin(in_input_order(reshaping.plan_expand_dims), iargs=-2, same_mode=True)
def _expand_dims(call: Invocation) -> Adapted:
    return (call.x,), (call.iargs[0] if call.iargs else call.first_integer(1, "the axis"),)


@builtin(in_input_order(reshaping.plan_squeeze), iargs=-2, same_mode=True)
def _squeeze(call: Invocation) -> Adapted:
    shape = call.x.shape
    listed = call.iargs or (call.integers(1) if call.has(1) else ())
    if not listed or shape == (1,):
        return (call.x,), (None,)
    # An axis that is out of range or longer than 1 is passed over.
    axes = [k for k, n in enumerate(shape) if n == 1 and (k in listed or k - len(shape) in listed)]
    return (call.x,), (axes,)


@builtin(
    in_input_order(reshaping.plan_flatten_2d), iargs=-2, input_types={1: INTEGERS}, same_mode=True
)
def _flatten_2d(call: Invocation) -> Adapted:
    return (call.x,), (call.iarg(0, "the axis"),)


@builtin(
    reshaping.plan_set_shape,
    inputs=2,
    inplace=True,
    relabel=reshaping.relabel,
    input_types={1: frozenset({"int64"})},
    output_types=None,
)
def _set_shape(call: Invocation) -> Adapted:
    reshaping.require_vector(call.input(1).shape)
    if call.input(1).shape and not call.input(1).array.size:
        raise ShapeError("the new shape is an empty vector; a shapeless array means a scalar")
    return (call.x,), (call.integers(1),)


@builtin(reshaping.plan_linear_copy, inputs=2, output_types=None)
def _linear_copy(call: Invocation) -> Adapted:
    return (call.x,), (call.integers(1) if call.outs is None else None,)
