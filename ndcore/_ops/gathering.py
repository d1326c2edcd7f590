"""Ops that copy the parts that an array of indices names."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._core.arguments import one_axis
from ndcore._core.dtypes import INT64, INTEGERS, is_integer
from ndcore._core.errors import DTypeError, ShapeError
from ndcore._core.layout import Layout
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call, prepare
from ndcore._interop.kinds import ArrayLike, Axis, one_to_one
from ndcore._interop.operand_values import index_array
from ndcore._libnd4j.invocation import Adapted, Invocation, scalar
from ndcore._libnd4j.planned_op import op
from ndcore._ops.common import AS_INPUT, result_order

__all__ = ["gather", "gather_nd"]


def _look_up(plan: Plan, coordinates: Layout, axis: int, order: str) -> None:
    x = plan.inputs[0]
    if not is_integer(coordinates.dtype):
        raise DTypeError(f"indices must be integers, got {coordinates.dtype}")
    *batch, depth = coordinates.shape
    target = plan.output((*x.shape[:axis], *batch, *x.shape[axis + depth :]), x.dtype, order)
    plan.gather(x, target, coordinates, axis)


def _adapt_gather(call: Invocation) -> Adapted:
    axis = call.first_integer(2, "the axis") if call.has(2) else call.iargs[0] if call.iargs else 0
    if call.has(1):
        indices = call.indices(1)
    else:
        first = call.iarg(1, "the indices")
        indices = scalar(call.iargs[1:] if len(call.iargs) > 2 else first, INT64)
    return [call.x, indices], (axis, AS_INPUT)


@op("gather", _adapt_gather, same_mode=True)
def _gather(plan: Plan, axis: Any, order: Any) -> None:
    x, indices = plan.inputs
    _look_up(plan, indices.insert(indices.ndim), one_axis(axis, x.ndim), result_order(order, x))


@one_to_one
def gather(x: ArrayLike, indices: ArrayLike, axis: Axis = 0, *, out: ArrayLike = None) -> Any:
    """The slices of x at ``indices`` along an axis, as by ``np.take``. Indices are always checked.

    >>> nd.gather(np.array([10, 20, 30]), [2, 0, -1])
    array([30, 10, 30])
    """
    if type(indices) is not np.ndarray:
        indices = prepare(_gather, index_array, indices)
    return call(_gather, (x, indices), (axis, "c"), out)


@op(
    "gather_nd",
    lambda call: ([call.x, call.input(1)], ()),
    inputs=2,
    input_types={1: INTEGERS},
    same_mode=True,
)
def _gather_nd(plan: Plan) -> None:
    x, indices = plan.inputs
    if not indices.shape or indices.shape[-1] > x.ndim:
        raise ShapeError(
            f"the last axis of the indices must hold at most {x.ndim} coordinates, "
            f"got shape {indices.shape}"
        )
    _look_up(plan, indices, 0, "c")


@one_to_one
def gather_nd(x: ArrayLike, indices: ArrayLike, *, out: ArrayLike = None) -> Any:
    """The elements or blocks of x whose coordinates lie along the last axis of ``indices``.

    >>> nd.gather_nd(np.array([[1, 2], [3, 4]]), [[1, 0], [0, 1]])
    array([3, 2])
    """
    if type(indices) is not np.ndarray:
        indices = prepare(_gather_nd, index_array, indices)
    return call(_gather_nd, (x, indices), (), out)
