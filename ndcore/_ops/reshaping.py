"""Ops that keep the sequence of elements and change the shape."""

from __future__ import annotations

from math import prod
from typing import Any

from ndcore._backends.array_core import compiled_first
from ndcore._core.arguments import dimensions, distinct_axes, integer, integers, order_letter
from ndcore._core.byte_order import common_words
from ndcore._core.dtypes import INT64, native, require_plain
from ndcore._core.errors import ArgumentError, AxisError, DTypeError, NdcoreError, ShapeError
from ndcore._core.layout import Layout, Shape, check_rank, check_shape, dense_strides
from ndcore._core.plan import Plan
from ndcore._core.records import require_no_holes
from ndcore._dispatch.calling import call, in_context, prepare, run
from ndcore._dispatch.operands import as_operand, dtype_of
from ndcore._dispatch.planner import planned
from ndcore._interop.importing import is_dask_array
from ndcore._interop.kinds import ArrayLike, Axis, Integers, ReadingOrder, one_to_one

__all__ = [
    "expand_dims",
    "flatten_2d",
    "linear_copy",
    "reshape",
    "reshape_as",
    "reshape_no_copy",
    "reshapeas",
    "set_shape",
    "squeeze",
]


def _reshape_into(plan: Plan, shape: Shape, reading: str, storage: str) -> None:
    x = plan.inputs[0]
    _require_length(x, shape)
    plan.copy_flat(x.in_order(reading), plan.output(shape, x.dtype, storage).in_order(reading))


def _require_length(x: Layout, shape: Shape) -> None:
    if prod(shape) != x.size:
        raise ShapeError(f"shape {shape} has {prod(shape)} elements, x has {x.size}")


def _resolve_unknown(x: Layout, requested: object) -> Shape:
    shape = integers(requested, "the dimensions")
    check_rank(len(shape))
    if shape.count(-1) > 1:
        raise ShapeError(f"only one dimension may be -1, got {shape}")
    known = prod(dimensions(tuple(n for n in shape if n != -1)))
    if -1 in shape and (known == 0 or x.size % known):
        raise ShapeError(f"cannot reshape {x.size} elements to {shape}")
    return tuple(x.size // known if n == -1 else n for n in shape)


def _reading_order(order: Any, x: Any) -> Any:
    """NumPy's "A", settled before planning: an x that overlaps out is planned as a dense copy."""
    if not isinstance(order, str) or order not in ("A", "a"):
        return order
    return "F" if not is_dask_array(x) and as_operand(x).array.flags.fnc else "C"


@planned("reshape", varying=["shape"], takes_shapeless=True)
def plan_reshape(plan: Plan, shape: object, reading: object, storage: str | None = None) -> None:
    x, reading = plan.inputs[0], order_letter(reading)
    _reshape_into(plan, _resolve_unknown(x, shape), reading, storage or reading)


@one_to_one
def reshape(
    x: ArrayLike, shape: Integers, order: ReadingOrder = "C", *, out: ArrayLike = None
) -> Any:
    """A copy of x with a new shape, read and stored in ``order``. One dimension may be -1.

    >>> nd.reshape(np.arange(6), (2, -1))
    array([[0, 1, 2],
           [3, 4, 5]])
    """
    if type(order) is not str or order != "C":
        order = prepare(plan_reshape, _reading_order, order, x)
    return call(plan_reshape, (x,), (shape, order), out)


@planned("reshape_no_copy", varying=["shape"], takes_shapeless=True)
def plan_reshape_no_copy(plan: Plan, shape: object, order: object) -> None:
    x = plan.inputs[0]
    shape, order = _resolve_unknown(x, shape), order_letter(order)
    _require_length(x, shape)
    view = x.in_order(order).try_reshape(shape[::-1] if order == "f" else shape)
    if view is None or plan.out is not None or not x.size:
        _reshape_into(plan, shape, order, order)
    else:
        plan.output_view(view.in_order(order)._replace(letter=order))


@one_to_one
def reshape_no_copy(
    x: ArrayLike, shape: Integers, order: ReadingOrder = "C", *, out: ArrayLike = None
) -> Any:
    """As ``reshape``, but a view of x where its strides allow one and there is no ``out``.

    >>> x = np.arange(6)
    >>> np.shares_memory(nd.reshape_no_copy(x, (2, 3)), x)
    True
    """
    if type(order) is not str or order != "C":
        order = prepare(plan_reshape_no_copy, _reading_order, order, x)
    return call(plan_reshape_no_copy, (x,), (shape, order), out)


@planned("reshapeas", takes_shapeless=True)
def plan_reshapeas(plan: Plan, order: str | None = None) -> None:
    x, y = plan.inputs
    _require_length(x, y.shape)
    plan.copy_flat(x, plan.output_like(y, x.dtype, order or x.order))


@one_to_one
def reshapeas(x: ArrayLike, y: ArrayLike, *, out: ArrayLike = None) -> Any:
    """The values of x, in C order, in the shape of y. The result is stored in x's order.

    >>> nd.reshapeas(np.arange(4), np.empty((2, 2)))
    array([[0, 1],
           [2, 3]])
    """
    return call(plan_reshapeas, (x, y), (), out)


reshape_as = reshapeas


@planned("expand_dims", takes_shapeless=True)
def plan_expand_dims(plan: Plan, axis: object, order: str = "c") -> None:
    (x,) = plan.inputs
    view = x
    rank = len(x.reported_shape) + len(integers(axis, "the axes"))
    check_rank(rank)
    for position in sorted(distinct_axes(axis, rank)):
        view = view.insert(position)
    _copy_view(plan, view, order)


def _copy_view(plan: Plan, view: Layout, order: str) -> None:
    x = plan.inputs[0]
    plan.emit(x if x.shapeless else view, order, shapeless=x.shapeless)


@one_to_one
def expand_dims(x: ArrayLike, axis: Integers, *, out: ArrayLike = None) -> Any:
    """A copy of x with axes of length 1 at the given positions.

    >>> nd.expand_dims(np.arange(3), 0)
    array([[0, 1, 2]])
    """
    return call(plan_expand_dims, (x,), (axis,), out)


@planned("squeeze", takes_shapeless=True)
def plan_squeeze(plan: Plan, axis: object, order: str = "c") -> None:
    (x,) = plan.inputs
    if axis is None:
        dropped = tuple(k for k, extent in enumerate(x.shape) if extent == 1)
    else:
        dropped = distinct_axes(axis, len(x.reported_shape))
    if long := [k for k in dropped if x.shape[k] != 1]:
        raise ShapeError(f"cannot squeeze axis {min(long)}, whose length is not 1")
    _copy_view(plan, x.permute([k for k in range(x.ndim) if k not in dropped]), order)


@one_to_one
def squeeze(x: ArrayLike, axis: Integers | None = None, *, out: ArrayLike = None) -> Any:
    """A copy of x without the given axes of length 1, or without all of them.

    >>> nd.squeeze(np.zeros((1, 3, 1))).shape
    (3,)
    """
    return call(plan_squeeze, (x,), (axis,), out)


@planned("flatten_2d", takes_shapeless=True)
def plan_flatten_2d(plan: Plan, axis: int, order: str = "c") -> None:
    (x,) = plan.inputs
    if not -x.ndim <= integer(axis, "the axis") <= x.ndim:
        raise AxisError(f"axis {axis} is outside {-x.ndim}..{x.ndim}")
    _reshape_into(plan, (prod(x.shape[:axis]), prod(x.shape[axis:])), "c", order)


@one_to_one
def flatten_2d(x: ArrayLike, axis: Axis = 1, *, out: ArrayLike = None) -> Any:
    """A matrix whose rows run over the axes before ``axis``, and whose columns over the rest.

    >>> nd.flatten_2d(np.zeros((2, 3, 4)), 2).shape
    (6, 4)
    """
    return call(plan_flatten_2d, (x,), (axis,), out)


def _shape_vector(shape: Any) -> Any:
    """Upstream's rule for the new shape of ``set_shape``, where it is an array."""
    if not hasattr(shape, "shape") or not hasattr(shape, "__len__"):
        return shape
    if native(dtype_of(shape)) != INT64:
        raise DTypeError(f"the shape must be int64, got {dtype_of(shape)}")
    require_vector(tuple(shape.shape))
    return reshape(shape, -1)


def require_vector(shape: Shape) -> None:
    if len(shape) > 2 or (len(shape) == 2 and 1 not in shape):
        raise ShapeError(f"the new shape must be a scalar or a vector, got an array of {shape}")


@planned("set_shape", varying=["shape"], takes_shapeless=True)
def _plan_relabelling(plan: Plan, shape: object) -> None:
    (x,) = plan.inputs
    shape = dimensions(shape)
    _require_length(x, shape)
    if not x.is_dense(x.order):
        raise ArgumentError("in place needs a contiguous array; dup() makes one")
    check_shape(shape, x.dtype.itemsize)
    strides = dense_strides(shape, x.dtype.itemsize, x.order)
    plan.output_view(x.view(shape, strides)._replace(letter=x.order))


@compiled_first
def relabel(x: Any, shape: object, /) -> Any:
    """Only an ``NDArray`` can take another shape in place."""
    shape = _shape_vector(shape)
    if not hasattr(x, "_letter"):
        raise ArgumentError(f"in place needs an NDArray, got {type(x).__name__}; see nd.asarray")
    view = run(_plan_relabelling, (x,), (shape,), None)
    x._array, x._letter, x._shapeless = view._array, view._letter, False
    return x


@planned("set_shape", varying=["shape"], takes_shapeless=True)
def plan_set_shape(plan: Plan, shape: object) -> None:
    order = plan.inputs[0].order
    _reshape_into(plan, dimensions(shape), order, order)


@one_to_one
def set_shape(
    x: ArrayLike, shape: Integers, *, inplace: bool = False, out: ArrayLike = None
) -> Any:
    """x reshaped in its own order. In place, a contiguous ``NDArray`` is relabelled and returned.

    >>> a = nd.asarray(np.arange(6))
    >>> nd.set_shape(a, (3, 2), inplace=True) is a, a.shape
    (True, (3, 2))
    """
    if not inplace:
        return call(plan_set_shape, (x,), (prepare(plan_set_shape, _shape_vector, shape),), out)
    if out is not None:
        raise ArgumentError("set_shape: takes either out or inplace=True, not both")
    try:
        return relabel(x, shape)
    except NdcoreError as error:
        raise in_context(error, "set_shape", ()) from error.__cause__


@planned("linear_copy", varying=["shape"], takes_shapeless=True)
def plan_linear_copy(plan: Plan, shape: object) -> None:
    (x,), out = plan.inputs, plan.out
    require_plain(x.dtype)
    if out is not None:
        target = plan.output(out.shape, out.dtype, out.order)
    elif shape is None:
        target = plan.output_like(x)
    else:
        target = plan.output(dimensions(shape), x.dtype, x.order)
    have, room = x.size * x.dtype.itemsize, target.size * target.dtype.itemsize
    if have > room:
        raise ShapeError(f"x has {have} bytes, the result has room for {room}")
    source, target = x.in_order(x.order), target.in_order(target.order)
    if native(source.dtype) != native(target.dtype):
        require_no_holes(out)
        source, target = common_words(source, target)
    plan.copy_flat(source, target)
    if out is None:
        for tail in target.boxes(source.size, target.size):
            plan.zero(tail)


@one_to_one
def linear_copy(x: ArrayLike, shape: Integers | None = None, *, out: ArrayLike = None) -> Any:
    """Copy the bytes of x, in its own order, to the start of the result.

    A new result has x's dtype and order, and zeros after the copy. ``out`` may have any shape,
    order and dtype; nothing is converted, and its tail is kept.

    >>> nd.linear_copy(np.array([1, 2, 3]), (2, 2))
    array([[1, 2],
           [3, 0]])
    """
    return call(plan_linear_copy, (x,), (shape if out is None else None,), out)
