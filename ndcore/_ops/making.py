"""Ops that make an array from a shape, a value or a broadcast."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._core.arguments import dimensions, order_letter
from ndcore._core.dtypes import FLOAT32, FLOAT64, as_dtype
from ndcore._core.errors import DTypeError, ShapeError
from ndcore._core.layout import Layout, broadcast_shapes
from ndcore._core.plan import Plan, ValueStage
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.operands import dtype_of
from ndcore._dispatch.planner import Planner, planned
from ndcore._interop.kinds import ArrayLike, DTypeLike, Integers, Order, one_to_one
from ndcore._interop.operand_values import is_array, values_for
from ndcore._ops.common import fill_value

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
    "test_scalar",
    "tile_to_shape",
    "zeros_as",
    "zeros_like",
    "zeroslike",
]


def _typed_like(plan: Plan, dtype: object) -> Layout:
    (x,) = plan.inputs
    return plan.typed_output(x.shape, dtype, x.dtype, x.order, shapeless=x.shapeless)


@planned("zeros_as", takes_shapeless=True, fills_like_input=True)
def plan_zeros_as(plan: Plan, dtype: object) -> None:
    plan.zero(_typed_like(plan, dtype))


@one_to_one
def zeros_as(x: ArrayLike, dtype: DTypeLike | None = None, *, out: ArrayLike = None) -> Any:
    """Zeros of x's shape and order.

    >>> nd.zeros_as(np.ones(3), "int8")
    array([0, 0, 0], dtype=int8)
    """
    return call(plan_zeros_as, (x,), (dtype,), out)


zeros_like = zeroslike = zeros_as


@planned("ones_as", takes_shapeless=True, fills_like_input=True)
def plan_ones_as(plan: Plan, dtype: object) -> None:
    target = _typed_like(plan, dtype)
    try:
        one = np.ones((), target.dtype)
    except (TypeError, ValueError) as error:
        raise DTypeError(f"dtype {target.dtype} has no 1") from error
    plan.copy(plan.constant(one, target.dtype), target)


@one_to_one
def ones_as(x: ArrayLike, dtype: DTypeLike | None = None, *, out: ArrayLike = None) -> Any:
    """Ones of x's shape and order.

    >>> nd.ones_as(np.zeros(3))
    array([1., 1., 1.])
    """
    return call(plan_ones_as, (x,), (dtype,), out)


@planned("create", varying=["shape"])
def plan_create(plan: Plan, shape: object, dtype: object, order: object) -> None:
    target = plan.typed_output(dimensions(shape), dtype, FLOAT32, order_letter(order))
    if plan.out is None:
        plan.starts_zeroed = True
    else:
        plan.zero(target)


def create(
    shape: Integers, dtype: DTypeLike | None = None, order: Order = "C", *, out: ArrayLike = None
) -> Any:
    """A new ``ndarray`` of zeros, float32 by default.

    >>> nd.create((1, 2))
    array([[0., 0.]], dtype=float32)
    """
    return call(plan_create, (), (shape, dtype, order), out)


@planned("fill", varying=["shape"])
def plan_fill(plan: Plan, shape: object, dtype: object) -> None:
    (value,) = plan.inputs
    plan.keeps_padding = False
    plan.copy(value, plan.typed_output(dimensions(shape), dtype, value.dtype))


def _typed_value(value: Any, dtype: Any, out: Any) -> Any:
    is_number = type(value) in (float, int, bool)
    if (dtype is None and out is None) or (not is_number and is_array(value)):
        return np.asarray(value) if is_number else value
    return values_for(value, dtype_of(out) if dtype is None else as_dtype(dtype))


def fill(
    shape: Integers, value: ArrayLike, dtype: DTypeLike | None = None, *, out: ArrayLike = None
) -> Any:
    """A new array full of ``value``, whose dtype is the default.

    >>> nd.fill((1, 3), 7, "int8")
    array([[7, 7, 7]], dtype=int8)
    """
    return call(
        plan_fill, (prepare(plan_fill, _typed_value, value, dtype, out),), (shape, dtype), out
    )


@planned("fill_as", takes_shapeless=True, fills_like_input=True)
def plan_fill_as(plan: Plan) -> None:
    x, value = plan.inputs
    plan.copy(value, plan.output_like(x))


@one_to_one
def fill_as(x: ArrayLike, value: ArrayLike, *, out: ArrayLike = None) -> Any:
    """An array of x's shape, dtype and order, full of ``value``, which is cast.

    >>> nd.fill_as(np.zeros(3, "uint8"), 300.0)
    array([255, 255, 255], dtype=uint8)
    """
    return call(plan_fill_as, (x, prepare(plan_fill_as, fill_value, value, x)), (), out)


fill_like = filllike = fill_as


@planned("identity", takes_shapeless=True)
def plan_identity(plan: Plan) -> None:
    (x,) = plan.inputs
    plan.emit(x, x.order, shapeless=x.shapeless)


@one_to_one
def identity(x: ArrayLike, *, out: ArrayLike = None) -> Any:
    """A dense copy of x, in x's order.

    >>> nd.identity(np.arange(6)[::-2])
    array([5, 3, 1])
    """
    return call(plan_identity, (x,), (), out)


@planned("assign", takes_shapeless=True)
def plan_assign(plan: Plan, order: str = "c") -> None:
    x, y = plan.inputs
    if x.shapeless or y.shapeless:
        plan.output((0,), x.dtype, shapeless=True)
    else:
        shape = broadcast_shapes(x.shape, y.shape)
        plan.copy(y, plan.output(shape, x.dtype, order))


def _assigned(value: Any, x: Any) -> Any:
    return value if is_array(value) else fill_value(value, x)


@one_to_one
def assign(x: ArrayLike, y: ArrayLike, *, out: ArrayLike = None) -> Any:
    """The values of y, in x's dtype and the broadcast shape of both. ``out=x`` overwrites x.

    >>> nd.assign(np.zeros((2, 2), "int8"), [1.5, 2.5])
    array([[1, 2],
           [1, 2]], dtype=int8)
    """
    y = prepare(plan_assign, _assigned, y, x)
    return call(plan_assign, (x, y), (), out)


def _plan_assign_into(plan: Plan) -> None:
    (source,), out = plan.inputs, plan.out
    assert out is not None
    target = plan.output(out.shape, out.dtype)
    if source.size == target.size:
        plan.copy_flat(source, target)
    else:
        plan.copy(source.view((), ()) if source.size == 1 else source, target)


_ASSIGN_INTO = Planner("assign", _plan_assign_into, takes_shapeless=True)


def assign_into(target: ArrayLike, value: ArrayLike) -> None:
    """The body of ``NDArray.assign``."""
    call(_ASSIGN_INTO, (prepare(_ASSIGN_INTO, _assigned, value, target),), (), target)


def _plan_broadcast(plan: Plan, shape: object, order: str = "c") -> None:
    plan.emit(plan.inputs[0].broadcast(dimensions(shape)), order)


plan_broadcast_to = Planner("broadcast_to", _plan_broadcast, varying=["shape"])
plan_tile_to_shape = Planner("tile_to_shape", _plan_broadcast, varying=["shape"])


@one_to_one
def broadcast_to(x: ArrayLike, shape: Integers, *, out: ArrayLike = None) -> Any:
    """A dense copy of x broadcast to ``shape``.

    >>> nd.broadcast_to(np.array([1, 2]), (2, 2))
    array([[1, 2],
           [1, 2]])
    """
    return call(plan_broadcast_to, (x,), (shape,), out)


@one_to_one
def tile_to_shape(x: ArrayLike, shape: Integers, *, out: ArrayLike = None) -> Any:
    """The same as ``broadcast_to``: despite its name, it repeats only axes of length 1.

    >>> nd.tile_to_shape(np.array([[7]]), (1, 3))
    array([[7, 7, 7]])
    """
    return call(plan_tile_to_shape, (x,), (shape,), out)


@planned("test_scalar", takes_shapeless=True)
def plan_test_scalar(plan: Plan) -> None:
    (x,) = plan.inputs
    if not x.size:
        raise ShapeError("needs at least one element")
    target = plan.output((1, 1), x.dtype)
    total = plan.temporary((), FLOAT64)
    plan.copy(x.view((), ()), total, ValueStage(offset=plan.constant(2, FLOAT64)))
    plan.copy(total, target)


@one_to_one
def test_scalar(x: ArrayLike, *, out: ArrayLike = None) -> Any:  # noqa: PT028
    """Element 0 as float64, plus 2, in a ``(1, 1)`` array of x's dtype: libnd4j's smallest op.

    >>> nd.test_scalar(np.array([5, 0]))
    array([[7]])
    """
    return call(plan_test_scalar, (x,), (), out)


# Otherwise pytest would collect it from any test module that imports it.
test_scalar.__test__ = False  # type: ignore[attr-defined]
