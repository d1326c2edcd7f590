"""Ops that keep the sequence of elements and change the shape."""

from __future__ import annotations

from math import prod
from typing import Any

from ndcore._core.arguments import dimensions, distinct_axes, integer, integers, order_letter
from ndcore._core.byte_order import common_words
from ndcore._core.dtypes import INT64, INTEGERS, native, require_plain
from ndcore._core.errors import ArgumentError, AxisError, DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape, check_rank, check_shape, dense_strides
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import Planner, call, prepare, run
from ndcore._dispatch.operands import as_operand, dtype_of
from ndcore._interop.freezing import freeze
from ndcore._interop.kinds import ArrayLike, Axis, Integers, one_to_one
from ndcore._libnd4j.invocation import Adapted, Invocation
from ndcore._libnd4j.ndarray import NDArray
from ndcore._libnd4j.planned_op import op
from ndcore._ops.common import AS_INPUT, order_from_code, result_order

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


def _resolve_unknown(x: Layout, requested: Any) -> Shape:
    shape = integers(requested, "the dimensions")
    if shape.count(-1) > 1:
        raise ShapeError(f"only one dimension may be -1, got {shape}")
    known = prod(dimensions(tuple(n for n in shape if n != -1)))
    if -1 in shape and (known == 0 or x.size % known):
        raise ShapeError(f"cannot reshape {x.size} elements to {shape}")
    return tuple(x.size // known if n == -1 else n for n in shape)


def _reading_order(order: Any, x: Any) -> Any:
    """NumPy's "A", settled before planning: an x that overlaps out is planned as a dense copy."""
    if order not in ("A", "a"):
        return order
    return "F" if as_operand(x).array.flags.fnc else "C"


def _adapt_reshape(call: Invocation) -> Adapted:
    marked = bool(call.iargs) and (call.has(1) or call.iargs[0] < -1)
    storage = order_from_code(call.iargs[0], -99, -102) if marked else "c"
    shape = call.integers(1) if call.has(1) else call.iargs[marked:]
    check_rank(len(shape))
    if shape.count(-1) == 1 and 0 in shape:
        # Beside a 0, upstream works -1 out from the non-zero dimensions.
        have, known = prod(filter(None, call.x.shape)), prod(n for n in shape if n > 0)
        if have % known:
            raise ShapeError(f"cannot reshape {call.x.shape} to {shape}")
        shape = tuple(have // known if n == -1 else n for n in shape)
    return [call.x], (shape, "c", storage)


@op(
    "reshape",
    _adapt_reshape,
    iargs=-2,
    input_types={1: INTEGERS},
    same_mode=True,
    takes_shapeless=True,
)
def _reshape(plan: Plan, shape: Any, reading: Any, storage: str | None) -> None:
    x, reading = plan.inputs[0], order_letter(reading)
    _reshape_into(plan, _resolve_unknown(x, shape), reading, storage or reading)


@one_to_one
def reshape(x: ArrayLike, shape: Integers, order: str = "C", *, out: ArrayLike = None) -> Any:
    """A copy of x with a new shape, read and stored in ``order``. One dimension may be -1.

    >>> nd.reshape(np.arange(6), (2, -1))
    array([[0, 1, 2],
           [3, 4, 5]])
    """
    if order != "C":
        order = prepare(_reshape, _reading_order, order, x)
    return call(_reshape, (x,), (shape, order, None), out)


def _adapt_reshape_no_copy(call: Invocation) -> Adapted:
    if call.has(1):
        shape, marker = call.integers(1), call.iargs[0] if call.iargs else -99
    else:
        shape, marker = call.iargs[:-1], call.iarg(max(len(call.iargs) - 1, 0), "the order")
    return [call.x], (shape, order_from_code(marker, -99, -102))


@op(
    "reshape_no_copy",
    _adapt_reshape_no_copy,
    inputs=-2,
    iargs=-2,
    same_mode=True,
    takes_shapeless=True,
)
def _reshape_no_copy(plan: Plan, shape: Any, order: Any) -> None:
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
    x: ArrayLike, shape: Integers, order: str = "C", *, out: ArrayLike = None
) -> Any:
    """As ``reshape``, but a view of x where its strides allow one and there is no ``out``.

    >>> x = np.arange(6)
    >>> np.shares_memory(nd.reshape_no_copy(x, (2, 3)), x)
    True
    """
    if order != "C":
        order = prepare(_reshape_no_copy, _reading_order, order, x)
    return call(_reshape_no_copy, (x,), (shape, order), out)


@op(
    "reshapeas",
    lambda call: ([call.x, call.input(1)], (1,)),
    synonyms=["reshape_as"],
    inputs=2,
    same_mode=True,
    takes_shapeless=True,
)
def _reshapeas(plan: Plan, order_of_input: int) -> None:
    x, y = plan.inputs
    _require_length(x, y.shape)
    plan.copy_flat(x, plan.output_like(y, x.dtype, plan.inputs[order_of_input].order))


@one_to_one
def reshapeas(x: ArrayLike, y: ArrayLike, *, out: ArrayLike = None) -> Any:
    """The values of x, in C order, in the shape of y. The result is stored in x's order.

    >>> nd.reshapeas(np.arange(4), np.empty((2, 2)))
    array([[0, 1],
           [2, 3]])
    """
    return call(_reshapeas, (x, y), (0,), out)


reshape_as = reshapeas


def _adapt_expand_dims(call: Invocation) -> Adapted:
    axis = call.iargs[0] if call.iargs else call.first_integer(1, "the axis")
    return [call.x], (axis, AS_INPUT)


@op("expand_dims", _adapt_expand_dims, iargs=-2, same_mode=True, takes_shapeless=True)
def _expand_dims(plan: Plan, axis: Any, order: Any) -> None:
    (x,) = plan.inputs
    view = x
    rank = len(x.reported_shape) + len(integers(axis, "the axes"))
    check_rank(rank)
    for position in sorted(distinct_axes(axis, rank)):
        view = view.insert(position)
    _copy_view(plan, view, order)


def _copy_view(plan: Plan, view: Layout, order: Any) -> None:
    x = plan.inputs[0]
    if x.shapeless:
        plan.output_like(x)
    else:
        plan.copy(view, plan.output(view.shape, x.dtype, result_order(order, x)))


@one_to_one
def expand_dims(x: ArrayLike, axis: Integers, *, out: ArrayLike = None) -> Any:
    """A copy of x with axes of length 1 at the given positions.

    >>> nd.expand_dims(np.arange(3), 0)
    array([[0, 1, 2]])
    """
    return call(_expand_dims, (x,), (axis, "c"), out)


def _adapt_squeeze(call: Invocation) -> Adapted:
    shape = call.x.shape
    listed = call.iargs or (call.integers(1) if call.has(1) else ())
    if not listed or shape == (1,):
        return [call.x], (None, AS_INPUT)
    # Upstream passes over an axis that is out of range or longer than 1.
    axes = tuple(k for k, n in enumerate(shape) if n == 1 and {k, k - len(shape)} & set(listed))
    return [call.x], (axes, AS_INPUT)


@op("squeeze", _adapt_squeeze, iargs=-2, same_mode=True, takes_shapeless=True)
def _squeeze(plan: Plan, axis: Any, order: Any) -> None:
    (x,) = plan.inputs
    units = {k for k, extent in enumerate(x.shape) if extent == 1}
    dropped = units if axis is None else set(distinct_axes(axis, len(x.reported_shape)))
    if not dropped <= units:
        raise ShapeError(f"cannot squeeze axis {min(dropped - units)}, whose length is not 1")
    _copy_view(plan, x.permute([k for k in range(x.ndim) if k not in dropped]), order)


@one_to_one
def squeeze(x: ArrayLike, axis: Integers = None, *, out: ArrayLike = None) -> Any:
    """A copy of x without the given axes of length 1, or without all of them.

    >>> nd.squeeze(np.zeros((1, 3, 1))).shape
    (3,)
    """
    return call(_squeeze, (x,), (axis, "c"), out)


@op(
    "flatten_2d",
    lambda call: ([call.x], (call.iarg(0, "the axis"), AS_INPUT)),
    iargs=-2,
    input_types={1: INTEGERS},
    same_mode=True,
    takes_shapeless=True,
)
def _flatten_2d(plan: Plan, axis: Any, order: Any) -> None:
    (x,) = plan.inputs
    if not -x.ndim <= integer(axis, "the axis") <= x.ndim:
        raise AxisError(f"axis {axis} is outside {-x.ndim}..{x.ndim}")
    _reshape_into(plan, (prod(x.shape[:axis]), prod(x.shape[axis:])), "c", result_order(order, x))


@one_to_one
def flatten_2d(x: ArrayLike, axis: Axis = 1, *, out: ArrayLike = None) -> Any:
    """A matrix whose rows run over the axes before ``axis``, and whose columns over the rest.

    >>> nd.flatten_2d(np.zeros((2, 3, 4)), 2).shape
    (6, 4)
    """
    return call(_flatten_2d, (x,), (axis, "c"), out)


def _shape_vector(shape: Any) -> Any:
    """Upstream's rule for the new shape of ``set_shape``, where it is an array."""
    if not hasattr(shape, "shape") or not hasattr(shape, "__len__"):
        return shape
    if native(dtype_of(shape)) != INT64:
        raise DTypeError(f"the shape must be int64, got {dtype_of(shape)}")
    _require_vector(tuple(shape.shape))
    return reshape(shape, -1)


def _require_vector(shape: Shape) -> None:
    if len(shape) > 2 or (len(shape) == 2 and 1 not in shape):
        raise ShapeError(f"the new shape must be a scalar or a vector, got an array of {shape}")


def _adapt_set_shape(call: Invocation) -> Adapted:
    _require_vector(call.input(1).shape)
    if call.input(1).shape and not call.input(1).array.size:
        raise ShapeError("the new shape is an empty vector; a shapeless array means a scalar")
    return [call.x], (call.integers(1),)


def _plan_relabelling(plan: Plan, shape: Any) -> None:
    (x,) = plan.inputs
    shape = dimensions(shape)
    _require_length(x, shape)
    if not x.is_dense(x.order):
        raise ArgumentError("in place needs a contiguous array; dup() makes one")
    check_shape(shape, x.dtype.itemsize)
    strides = dense_strides(shape, x.dtype.itemsize, x.order)
    plan.output_view(x.view(shape, strides)._replace(letter=x.order))


_RELABELLING = Planner("set_shape", _plan_relabelling, takes_shapeless=True)


def _relabel(x: Any, shape: Any) -> NDArray:
    if not isinstance(x, NDArray):
        raise ArgumentError(f"in place needs an NDArray, got {type(x).__name__}; see nd.asarray")
    view = run(_RELABELLING, [as_operand(x)], (freeze(shape),), None)
    storage = x._storage
    x._adopt(view._array, view._letter)._storage = storage
    return x


@op(
    "set_shape",
    _adapt_set_shape,
    inputs=2,
    inplace=True,
    relabel=_relabel,
    input_types={1: frozenset({"int64"})},
    output_types=None,
    takes_shapeless=True,
)
def _set_shape(plan: Plan, shape: Any) -> None:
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
    shape = prepare(_set_shape, _shape_vector, shape)
    if not inplace:
        return call(_set_shape, (x,), (shape,), out)
    if out is not None:
        raise ArgumentError("set_shape: takes either out or inplace=True, not both")
    return prepare(_set_shape, _relabel, x, shape)


def _adapt_linear_copy(call: Invocation) -> Adapted:
    return [call.x], (call.integers(1) if call.outs is None else None,)


@op("linear_copy", _adapt_linear_copy, inputs=2, output_types=None, takes_shapeless=True)
def _linear_copy(plan: Plan, shape: Any) -> None:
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
        source, target = common_words(source, target)
    plan.copy_flat(source, target)
    if out is None:
        for tail in target.boxes(source.size, target.size):
            plan.zero(tail)


@one_to_one
def linear_copy(x: ArrayLike, shape: Integers = None, *, out: ArrayLike = None) -> Any:
    """Copy the bytes of x, in its own order, to the start of the result.

    A new result has x's dtype and order, and zeros after the copy. ``out`` may have any shape,
    order and dtype; nothing is converted, and its tail is kept.

    >>> nd.linear_copy(np.array([1, 2, 3]), (2, 2))
    array([[1, 2],
           [3, 0]])
    """
    return call(_linear_copy, (x,), (shape if out is None else None,), out)
