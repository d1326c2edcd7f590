"""Ops that make an array from a shape, a value or a broadcast."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._core.arguments import dimensions, order_letter
from ndcore._core.dtypes import FLOAT32, INTEGERS, NUMERIC, as_dtype, from_number
from ndcore._core.errors import ArgumentError, ArityError, DTypeError, ShapeError
from ndcore._core.layout import broadcast_shapes
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import Planner, call, prepare
from ndcore._dispatch.operands import dtype_of
from ndcore._interop.kinds import ArrayLike, DTypeLike, Integers, one_to_one
from ndcore._interop.operand_values import is_array, values_for
from ndcore._libnd4j.invocation import Adapted, Invocation, first_element, scalar
from ndcore._libnd4j.ndarray import NDArray
from ndcore._libnd4j.op import INHERIT
from ndcore._libnd4j.planned_op import op
from ndcore._ops.common import AS_INPUT, fill_value, order_from_code, result_order

__all__ = [
    "assign",
    "broadcast_to",
    "create",
    "fill",
    "fill_as",
    "fill_like",
    "filllike",
    "identity",
    "ones_as",
    "tile_to_shape",
    "zeros_as",
    "zeros_like",
    "zeroslike",
]


def _adapt_like(call: Invocation) -> Adapted:
    return [call.x], (call.dargs[0] if call.dargs else None,)


@op(
    "zeros_as",
    _adapt_like,
    synonyms=["zeroslike", "zeros_like"],
    output_types=None,
    takes_shapeless=True,
)
def _zeros_as(plan: Plan, dtype: Any) -> None:
    (x,) = plan.inputs
    plan.zero(plan.output_like(x, plan.result_dtype(dtype, x.dtype)))


@one_to_one
def zeros_as(x: ArrayLike, dtype: DTypeLike = None, *, out: ArrayLike = None) -> Any:
    """Zeros of x's shape and order.

    >>> nd.zeros_as(np.ones(3), "int8")
    array([0, 0, 0], dtype=int8)
    """
    return call(_zeros_as, (x,), (dtype,), out)


zeros_like = zeroslike = zeros_as


@op("ones_as", _adapt_like, output_types=None, takes_shapeless=True)
def _ones_as(plan: Plan, dtype: Any) -> None:
    (x,) = plan.inputs
    target = plan.output_like(x, plan.result_dtype(dtype, x.dtype))
    try:
        one = np.ones((), target.dtype)
    except (TypeError, ValueError) as error:
        raise DTypeError(f"dtype {target.dtype} has no 1") from error
    plan.copy(plan.constant(one, target.dtype), target)


@one_to_one
def ones_as(x: ArrayLike, dtype: DTypeLike = None, *, out: ArrayLike = None) -> Any:
    """Ones of x's shape and order.

    >>> nd.ones_as(np.zeros(3))
    array([1., 1., 1.])
    """
    return call(_ones_as, (x,), (dtype,), out)


def _adapt_create(call: Invocation) -> Adapted:
    order, dtype = order_from_code(call.iargs[0], 99, 102), from_number(call.iarg(1, "the dtype"))
    return [], (call.integers(0), dtype, order)


@op("create", _adapt_create, iargs=1, input_types=INTEGERS, output_types=None)
def _create(plan: Plan, shape: Any, dtype: Any, order: Any) -> None:
    target = plan.output(dimensions(shape), plan.result_dtype(dtype, FLOAT32), order_letter(order))
    if plan.out is None:
        plan.starts_zeroed = True
    else:
        plan.zero(target)


def create(
    shape: Integers, dtype: DTypeLike = None, order: str = "C", *, out: ArrayLike = None
) -> Any:
    """A new ``ndarray`` of zeros, float32 by default.

    >>> nd.create((1, 2))
    array([[0., 0.]], dtype=float32)
    """
    return call(_create, (), (shape, dtype, order), out)


def _adapt_fill(call: Invocation) -> Adapted:
    if call.has(1):
        value = first_element(call.input(1))
    elif call.targs:
        value = scalar(call.targs[0], np.float32)
    elif call.iargs:
        if not -(2**31) <= call.iargs[0] < 2**31:
            raise ArgumentError(f"{call.iargs[0]} does not fit int32; pass the value as input 1")
        value = scalar(call.iargs[0], np.int32)
    elif call.bargs:
        value = scalar(call.bargs[0])
    else:
        raise ArityError("needs a value: input 1, a targ, an iarg or a barg")
    return [value], (call.integers(0), value.dtype)


@op(
    "fill",
    _adapt_fill,
    targs=-2,
    input_types={0: INTEGERS},
    output_types=NUMERIC | {"bool", INHERIT},
)
def _fill(plan: Plan, shape: Any, dtype: Any) -> None:
    (value,) = plan.inputs
    plan.copy(value, plan.output(dimensions(shape), plan.result_dtype(dtype, value.dtype)))


def _typed_value(value: Any, dtype: Any, out: Any) -> Any:
    if is_array(value) or (dtype is None and out is None):
        return np.asarray(value) if type(value) in (int, float, bool) else value
    return values_for(value, dtype_of(out) if dtype is None else as_dtype(dtype))


def fill(
    shape: Integers, value: ArrayLike, dtype: DTypeLike = None, *, out: ArrayLike = None
) -> Any:
    """A new array full of ``value``, whose dtype is the default.

    >>> nd.fill((1, 3), 7, "int8")
    array([[7, 7, 7]], dtype=int8)
    """
    return call(_fill, (prepare(_fill, _typed_value, value, dtype, out),), (shape, dtype), out)


def _adapt_fill_as(call: Invocation) -> Adapted:
    if call.has(1):
        return [call.x, first_element(call.input(1))], ()
    values = (call.targs or call.iargs)[:1]
    return [call.x, *[scalar(values_for(value, call.x.dtype)) for value in values]], ()


@op(
    "fill_as",
    _adapt_fill_as,
    synonyms=["filllike", "fill_like"],
    inplace=True,
    same_mode=True,
    takes_shapeless=True,
)
def _fill_as(plan: Plan) -> None:
    x, *value = plan.inputs
    target = plan.output_like(x)
    if value:
        plan.copy(value[0], target)
    else:  # upstream leaves the output as it is, and a new one is zeros
        plan.starts_zeroed = True


@one_to_one
def fill_as(x: ArrayLike, value: ArrayLike, *, out: ArrayLike = None) -> Any:
    """An array of x's shape, dtype and order, full of ``value``, which is cast.

    >>> nd.fill_as(np.zeros(3, "uint8"), 300.0)
    array([255, 255, 255], dtype=uint8)
    """
    return call(_fill_as, (x, prepare(_fill_as, fill_value, value, x)), (), out)


fill_like = filllike = fill_as


@op("identity", synonyms=["linear"], inplace=True, same_mode=True, takes_shapeless=True)
def _identity(plan: Plan) -> None:
    (x,) = plan.inputs
    plan.copy(x, plan.output_like(x))


@one_to_one
def identity(x: ArrayLike, *, out: ArrayLike = None) -> Any:
    """A dense copy of x, in x's order.

    >>> nd.identity(np.arange(6)[::-2])
    array([5, 3, 1])
    """
    return call(_identity, (x,), (), out)


@op(
    "assign",
    lambda call: ([call.x, call.input(1)], (AS_INPUT,)),
    synonyms=["set", "copy"],
    inputs=2,
    output_types=frozenset({INHERIT}),
    takes_shapeless=True,
)
def _assign(plan: Plan, order: Any) -> None:
    x, y = plan.inputs
    if x.shapeless or y.shapeless:
        plan.output((0,), x.dtype, shapeless=True)
    else:
        shape = broadcast_shapes(x.shape, y.shape)
        plan.copy(y, plan.output(shape, x.dtype, result_order(order, x)))


def _assigned(value: Any, x: Any) -> Any:
    return value if is_array(value) else fill_value(value, x)


@one_to_one
def assign(x: ArrayLike, y: ArrayLike, *, out: ArrayLike = None) -> Any:
    """The values of y, in x's dtype and the broadcast shape of both. ``out=x`` overwrites x.

    >>> nd.assign(np.zeros((2, 2), "int8"), [1.5, 2.5])
    array([[1, 2],
           [1, 2]], dtype=int8)
    """
    y = prepare(_assign, _assigned, y, x)
    if out is x and type(x) is np.ndarray:
        # Only x's layout is read, and a stand-in that is clear of out takes the fast path.
        x = np.broadcast_to(np.empty((), x.dtype), x.shape)
    return call(_assign, (x, y), ("c",), out)


def _plan_assign_into(plan: Plan) -> None:
    (source,), out = plan.inputs, plan.out
    assert out is not None
    target = plan.output(out.shape, out.dtype)
    if source.size == target.size:
        plan.copy_flat(source, target)
    else:
        plan.copy(source.view((), ()) if source.size == 1 else source, target)


_ASSIGN_INTO = Planner("assign", _plan_assign_into, takes_shapeless=True)


def assign_into(target: NDArray, value: ArrayLike) -> None:
    """The body of ``NDArray.assign``."""
    call(_ASSIGN_INTO, (prepare(_ASSIGN_INTO, _assigned, value, target),), (), target)


def _plan_broadcast(plan: Plan, shape: Any, order: Any) -> None:
    (x,) = plan.inputs
    view = x.broadcast(dimensions(shape))
    plan.copy(view, plan.output(view.shape, x.dtype, result_order(order, x)))


def _adapt_broadcast_to(call: Invocation) -> Adapted:
    if len(call.input(1).shape) > 1:
        raise ShapeError("the target shape must be a scalar or a vector")
    return [call.x], (call.integers(1), AS_INPUT)


_broadcast_to = op("broadcast_to", _adapt_broadcast_to, inputs=2, same_mode=True)(_plan_broadcast)
_tile_to_shape = op(
    "tile_to_shape", lambda call: ([call.x], (call.iargs, AS_INPUT)), iargs=-1, same_mode=True
)(_plan_broadcast)


@one_to_one
def broadcast_to(x: ArrayLike, shape: Integers, *, out: ArrayLike = None) -> Any:
    """A dense copy of x broadcast to ``shape``.

    >>> nd.broadcast_to(np.array([1, 2]), (2, 2))
    array([[1, 2],
           [1, 2]])
    """
    return call(_broadcast_to, (x,), (shape, "c"), out)


@one_to_one
def tile_to_shape(x: ArrayLike, shape: Integers, *, out: ArrayLike = None) -> Any:
    """The same as ``broadcast_to``: despite its name, it repeats only axes of length 1.

    >>> nd.tile_to_shape(np.array([[7]]), (1, 3))
    array([[7, 7, 7]])
    """
    return call(_tile_to_shape, (x,), (shape, "c"), out)
