"""Ops that answer a question about a shape, and read no element."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ndcore._core.arguments import dimensions, integers, one_axis
from ndcore._core.dtypes import INT64, DType, is_integer, native
from ndcore._core.errors import DTypeError, ShapeError
from ndcore._core.layout import Shape, broadcast_shapes
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call
from ndcore._dispatch.planner import planned
from ndcore._interop.kinds import ArrayLike, Axis, DTypeLike, Integers, one_to_one
from ndcore._ops.items import listed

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


def answer(plan: Plan, values: int | Shape, dtype: DType = INT64) -> None:
    vector = values if isinstance(values, tuple) else (values,)
    target = plan.typed_output((len(vector),) if vector is values else (), dtype, dtype)
    dtype = target.dtype
    limit = 2 ** (8 * dtype.itemsize - (dtype.kind == "i")) if is_integer(dtype) else 2**63
    if any(value >= min(limit, 2**63) for value in vector):
        raise ShapeError(f"{max(vector)} does not fit {native(dtype)}")
    numbers = plan.integers(vector)
    plan.copy(numbers if vector is values else numbers.select(0, 0), target)


@planned("shape_of", takes_shapeless=True, reads_only_shapes=True)
def plan_shape_of(plan: Plan, dtype: object) -> None:
    wanted = plan.result_dtype(dtype, INT64)
    if not is_integer(wanted):
        raise DTypeError(f"the result must have an integer dtype, got {wanted}")
    answer(plan, plan.inputs[0].reported_shape, wanted)


@one_to_one
def shape_of(x: ArrayLike, dtype: DTypeLike | None = None, *, out: ArrayLike = None) -> Any:
    """The dimensions of x as a vector of integers, int64 by default.

    >>> nd.shape_of(np.zeros((2, 3)))
    array([2, 3])
    """
    return call(plan_shape_of, (x,), (dtype,), out)


shape = shape_of


@planned("shapes_of", takes_shapeless=True, reads_only_shapes=True)
def plan_shapes_of(plan: Plan) -> None:
    plan.expect_outputs(len(plan.inputs))
    for x in plan.inputs:
        answer(plan, x.reported_shape)


def shapes_of(arrays: Sequence[ArrayLike]) -> list[Any]:
    """The dimensions of each array, as a list of int64 vectors.

    >>> nd.shapes_of([np.zeros((2, 3)), np.zeros(4)])
    [array([2, 3]), array([4])]
    """
    return call(plan_shapes_of, tuple(listed(plan_shapes_of, arrays)), ())  # type: ignore[no-any-return]


shape_n = shapes_of


@planned("rank", takes_shapeless=True, reads_only_shapes=True)
def plan_rank(plan: Plan) -> None:
    answer(plan, len(plan.inputs[0].reported_shape))


@one_to_one
def rank(x: ArrayLike, *, out: ArrayLike = None) -> Any:
    """The number of axes, as a rank-0 int64 array.

    >>> nd.rank(np.zeros((2, 3)))
    array(2)
    """
    return call(plan_rank, (x,), (), out)


@planned("size", takes_shapeless=True, reads_only_shapes=True)
def plan_size(plan: Plan) -> None:
    answer(plan, plan.inputs[0].size)


@one_to_one
def size(x: ArrayLike, *, out: ArrayLike = None) -> Any:
    """The number of elements, as a rank-0 int64 array.

    >>> nd.size(np.zeros((2, 3)))
    array(6)
    """
    return call(plan_size, (x,), (), out)


@planned("size_at", takes_shapeless=True, reads_only_shapes=True)
def plan_size_at(plan: Plan, axis: object) -> None:
    extents = plan.inputs[0].reported_shape
    answer(plan, extents[one_axis(axis, len(extents))])


@one_to_one
def size_at(x: ArrayLike, axis: Axis, *, out: ArrayLike = None) -> Any:
    """The length of one axis, as a rank-0 int64 array.

    >>> nd.size_at(np.zeros((2, 3)), -1)
    array(3)
    """
    return call(plan_size_at, (x,), (axis,), out)


def reduced_axes(rank: int, axes: object) -> set[int]:
    named = () if axes is None else integers(axes, "the axes")
    return {one_axis(axis, rank) for axis in named} or set(range(rank))


def reduced_shape(extents: object, axes: object, keepdims: object) -> Shape:
    shape = dimensions(extents)
    reduced = reduced_axes(len(shape), axes)
    return tuple(
        1 if k in reduced else n for k, n in enumerate(shape) if keepdims or k not in reduced
    )


@planned("evaluate_reduction_shape", varying=["extents"], takes_shapeless=True)
def plan_reduction_shape(plan: Plan, extents: object, axes: object, keepdims: object) -> None:
    answer(plan, reduced_shape(extents, axes, keepdims))


def evaluate_reduction_shape(
    shape: Integers, axes: Integers | None = None, keepdims: bool = False, *, out: ArrayLike = None
) -> Any:
    """The shape that reducing ``axes`` would leave, as an int64 vector. No axes means all.

    >>> nd.evaluate_reduction_shape((2, 3, 4), (0, -1), keepdims=True)
    array([1, 3, 1])
    """
    # The shape is an input too, so that the result is of its kind.
    return call(plan_reduction_shape, (shape,), (shape, axes, keepdims), out)


@planned("broadcast_dynamic_shape", varying=["first", "second"])
def plan_broadcast_shape(plan: Plan, first: object, second: object) -> None:
    given = plan.inputs[0].dtype
    extents = broadcast_shapes(dimensions(first), dimensions(second))
    answer(plan, extents, native(given) if is_integer(given) else INT64)


def broadcast_dynamic_shape(a: Integers, b: Integers, *, out: ArrayLike = None) -> Any:
    """The shape to which shapes ``a`` and ``b`` broadcast, as a vector in the dtype of ``a``.

    >>> nd.broadcast_dynamic_shape((4, 1), (3,))
    array([4, 3])
    """
    return call(plan_broadcast_shape, (a,), (a, b), out)
