"""Ops that answer a question about a shape, and read no element."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ndcore._core.arguments import dimensions, integers, one_axis
from ndcore._core.dtypes import INT64, INTEGERS, NUMERIC, DType, from_number, is_integer, native
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Shape, broadcast_shapes
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call
from ndcore._interop.kinds import ArrayLike, Axis, DTypeLike, Integers, one_to_one
from ndcore._libnd4j.invocation import Adapted, Invocation
from ndcore._libnd4j.planned_op import op
from ndcore._ops.common import listed

__all__ = [
    "broadcast_dynamic_shape",
    "evaluate_reduction_shape",
    "rank",
    "shape",
    "shape_n",
    "shape_of",
    "shapes_of",
    "size",
    "size_at",
]

_ONLY_INT64 = frozenset({"int64"})


def _answer(plan: Plan, values: int | Shape, dtype: DType = INT64) -> None:
    listed_values = (values,) if isinstance(values, int) else values
    target = plan.output(() if isinstance(values, int) else (len(values),), dtype)
    dtype = target.dtype
    limit = 2 ** (8 * dtype.itemsize - (dtype.kind == "i")) if is_integer(dtype) else 2**63
    if max(listed_values, default=0) >= min(limit, 2**63):
        raise ShapeError(f"{max(listed_values)} does not fit {native(dtype)}")
    plan.copy(plan.constant(values, dtype if is_integer(dtype) else INT64), target)


def _adapt_shape_of(call: Invocation) -> Adapted:
    return [call.x], (from_number(call.iargs[0]) if call.iargs else None,)


@op("shape_of", _adapt_shape_of, synonyms=["shape"], output_types=INTEGERS, takes_shapeless=True)
def _shape_of(plan: Plan, dtype: Any) -> None:
    dtype = plan.result_dtype(dtype, INT64)
    if not is_integer(dtype):
        raise DTypeError(f"the result must have an integer dtype, got {dtype}")
    _answer(plan, plan.inputs[0].reported_shape, dtype)


@one_to_one
def shape_of(x: ArrayLike, dtype: DTypeLike = None, *, out: ArrayLike = None) -> Any:
    """The dimensions of x as a vector of integers, int64 by default.

    >>> nd.shape_of(np.zeros((2, 3)))
    array([2, 3])
    """
    return call(_shape_of, (x,), (dtype,), out)


shape = shape_of


@op(
    "shapes_of",
    lambda call: (call.inputs, ()),
    synonyms=["shape_n"],
    inputs=-1,
    outputs=-1,
    output_types=INTEGERS,
    takes_shapeless=True,
)
def _shapes_of(plan: Plan) -> None:
    plan.expect_outputs(len(plan.inputs))
    for x in plan.inputs:
        _answer(plan, x.reported_shape)


def shapes_of(arrays: Sequence[ArrayLike]) -> list[Any]:
    """The dimensions of each array, as a list of int64 vectors.

    >>> nd.shapes_of([np.zeros((2, 3)), np.zeros(4)])
    [array([2, 3]), array([4])]
    """
    return call(_shapes_of, listed(_shapes_of, arrays), ())  # type: ignore[no-any-return]


shape_n = shapes_of


@op("rank", output_types=NUMERIC, takes_shapeless=True)
def _rank(plan: Plan) -> None:
    _answer(plan, len(plan.inputs[0].reported_shape))


@one_to_one
def rank(x: ArrayLike, *, out: ArrayLike = None) -> Any:
    """The number of axes, as a rank-0 int64 array.

    >>> nd.rank(np.zeros((2, 3)))
    array(2)
    """
    return call(_rank, (x,), (), out)


@op("size", output_types=NUMERIC, takes_shapeless=True)
def _size(plan: Plan) -> None:
    _answer(plan, plan.inputs[0].size)


@one_to_one
def size(x: ArrayLike, *, out: ArrayLike = None) -> Any:
    """The number of elements, as a rank-0 int64 array.

    >>> nd.size(np.zeros((2, 3)))
    array(6)
    """
    return call(_size, (x,), (), out)


@op(
    "size_at",
    lambda call: ([call.x], call.iargs[:1]),
    iargs=1,
    output_types=_ONLY_INT64,
    takes_shapeless=True,
)
def _size_at(plan: Plan, axis: Any) -> None:
    extents = plan.inputs[0].reported_shape
    _answer(plan, extents[one_axis(axis, len(extents))])


@one_to_one
def size_at(x: ArrayLike, axis: Axis, *, out: ArrayLike = None) -> Any:
    """The length of one axis, as a rank-0 int64 array.

    >>> nd.size_at(np.zeros((2, 3)), -1)
    array(3)
    """
    return call(_size_at, (x,), (axis,), out)


def _adapt_reduction(call: Invocation) -> Adapted:
    return [call.x], (call.integers(0), call.integers(1), call.barg(0), call.barg(1))


@op(
    "evaluate_reduction_shape",
    _adapt_reduction,
    inputs=2,
    input_types=INTEGERS,
    output_types=_ONLY_INT64,
    takes_shapeless=True,
)
def _reduction_shape(plan: Plan, extents: Any, axes: Any, keepdims: Any, old_format: bool) -> None:
    extents = dimensions(extents)
    named = () if axes is None else integers(axes, "the axes")
    reduced = {one_axis(axis, len(extents)) for axis in named} or set(range(len(extents)))
    if keepdims:
        kept = tuple(1 if k in reduced else n for k, n in enumerate(extents))
    else:
        kept = tuple(n for k, n in enumerate(extents) if k not in reduced)
    if old_format and len(kept) < 2:
        if keepdims and kept:
            raise ArgumentError("the old format cannot keep the dimensions of a rank-1 shape")
        kept = (1, 1) if not kept else (1, *kept) if 0 in reduced else (*kept, 1)
    _answer(plan, kept)


def evaluate_reduction_shape(
    shape: Integers, axes: Integers = None, keepdims: bool = False, *, out: ArrayLike = None
) -> Any:
    """The shape that reducing ``axes`` would leave, as an int64 vector. No axes means all.

    >>> nd.evaluate_reduction_shape((2, 3, 4), (0, -1), keepdims=True)
    array([1, 3, 1])
    """
    # The shape is an input too, so that the result is of its kind.
    return call(_reduction_shape, (shape,), (shape, axes, keepdims, False), out)


def _adapt_broadcast_shape(call: Invocation) -> Adapted:
    first, second = call.x, call.input(1)
    if len(first.shape) != 1 or len(second.shape) != 1:
        raise ShapeError("both shapes must be vectors")
    if native(first.dtype) != native(second.dtype):
        raise DTypeError(f"both shapes must have one dtype, got {first.dtype} and {second.dtype}")
    return [first], (call.integers(0), call.integers(1))


@op(
    "broadcast_dynamic_shape",
    _adapt_broadcast_shape,
    inputs=2,
    input_types=INTEGERS,
    output_types=INTEGERS,
)
def _broadcast_shape(plan: Plan, first: Any, second: Any) -> None:
    given = plan.inputs[0].dtype
    extents = broadcast_shapes(dimensions(first), dimensions(second))
    _answer(plan, extents, given if is_integer(given) else INT64)


def broadcast_dynamic_shape(a: Integers, b: Integers, *, out: ArrayLike = None) -> Any:
    """The shape to which shapes ``a`` and ``b`` broadcast, as a vector in the dtype of ``a``.

    >>> nd.broadcast_dynamic_shape((4, 1), (3,))
    array([4, 3])
    """
    return call(_broadcast_shape, (a,), (a, b), out)
