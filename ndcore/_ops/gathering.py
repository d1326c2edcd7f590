"""Ops that copy the parts that an array of indices names."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._core.arguments import one_axis
from ndcore._core.dtypes import INTEGERS
from ndcore._core.errors import ShapeError
from ndcore._core.layout import Layout
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.planner import planned
from ndcore._interop.importing import is_dask_array
from ndcore._interop.kinds import ArrayLike, Axis, one_to_one
from ndcore._interop.operand_values import index_array

__all__ = ["gather", "gather_nd"]


def _look_up(plan: Plan, coordinates: Layout, axis: int, order: str) -> None:
    x = plan.inputs[0]
    batch, depth = coordinates.shape[:-1], int(coordinates.shape[-1])
    target = plan.output((*x.shape[:axis], *batch, *x.shape[axis + depth :]), x.dtype, order)
    plan.gather(x, target, coordinates, axis)


@planned("gather", input_types={1: INTEGERS})
def plan_gather(plan: Plan, axis: object, order: str = "c") -> None:
    x, indices = plan.inputs
    _look_up(plan, indices.insert(indices.ndim), one_axis(axis, x.ndim), order)


@one_to_one
def gather(x: ArrayLike, indices: ArrayLike, axis: Axis = 0, *, out: ArrayLike = None) -> Any:
    """The slices of x at ``indices`` along an axis, as by ``np.take``. Indices are always checked.

    >>> nd.gather(np.array([10, 20, 30]), [2, 0, -1])
    array([30, 10, 30])
    """
    if type(indices) is not np.ndarray and not is_dask_array(indices):
        indices = prepare(plan_gather, index_array, indices)
    return call(plan_gather, (x, indices), (axis,), out)


@planned("gather_nd", input_types={1: INTEGERS})
def plan_gather_nd(plan: Plan) -> None:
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
    if type(indices) is not np.ndarray and not is_dask_array(indices):
        indices = prepare(plan_gather_nd, index_array, indices)
    return call(plan_gather_nd, (x, indices), (), out)
