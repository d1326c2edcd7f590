"""Ops that copy the parts that an array of indices names."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from ndcore._core.arguments import one_axis
from ndcore._core.dtypes import INTEGERS
from ndcore._core.errors import ShapeError
from ndcore._core.layout import MAX_RANK, Layout, Shape, broadcast_shapes, replaced
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.planner import Planner, planned
from ndcore._interop.importing import is_dask_array
from ndcore._interop.kinds import ArrayLike, Axis, one_to_one
from ndcore._interop.operand_values import index_array
from ndcore._interop.pytorch import is_tensor
from ndcore._ops.common import flattened, swapped_once

__all__ = ["gather", "gather_nd", "take_along_axis"]

# A shorter block is moved sooner than the offset of its coordinates is listed.
_SHORT_BLOCK_BYTES = 64


def index_operand(planner: Planner, indices: Any) -> Any:
    """The indices as an array that a call can take. Its planner checks the dtype."""
    if type(indices) is int and -(2**63) <= indices < 2**63:
        return np.asarray(indices)
    if is_tensor(indices) or is_dask_array(indices):
        return indices
    return prepare(planner, index_array, indices)


def _look_up(plan: Plan, coordinates: Layout, axis: int, order: str) -> None:
    """Several coordinates name a block by the first axes of x."""
    x = plan.inputs[0]
    batch, depth = coordinates.shape[:-1], int(coordinates.shape[-1])
    target = plan.output((*x.shape[:axis], *batch, *x.shape[axis + depth :]), x.dtype, order)
    x = swapped_once(plan, x, target)
    has_short_blocks = depth > 1 and prod(x.shape[depth:]) * x.dtype.itemsize < _SHORT_BLOCK_BYTES
    if has_short_blocks and depth + target.ndim <= MAX_RANK:
        for _ in batch:
            x = x.insert(depth)
        plan.take(x, target, coordinates.permute([len(batch), *range(len(batch))]))
    else:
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
    if type(indices) is not np.ndarray:
        indices = index_operand(plan_gather, indices)
    return call(plan_gather, (x, indices), (axis,), out)


def depth_of(indices: Layout, x: Layout) -> int:
    """The number of coordinates in each index."""
    if not indices.shape or indices.shape[-1] > x.ndim:
        raise ShapeError(
            f"the last axis of the indices must hold at most {x.ndim} coordinates, "
            f"got shape {indices.shape}"
        )
    return int(indices.shape[-1])


@planned("gather_nd", input_types={1: INTEGERS})
def plan_gather_nd(plan: Plan) -> None:
    x, indices = plan.inputs
    depth_of(indices, x)
    _look_up(plan, indices, 0, "c")


@one_to_one
def gather_nd(x: ArrayLike, indices: ArrayLike, *, out: ArrayLike = None) -> Any:
    """The elements or blocks of x whose coordinates lie along the last axis of ``indices``.

    >>> nd.gather_nd(np.array([[1, 2], [3, 4]]), [[1, 0], [0, 1]])
    array([3, 2])
    """
    if type(indices) is not np.ndarray:
        indices = index_operand(plan_gather_nd, indices)
    return call(plan_gather_nd, (x, indices), (), out)


def shape_along(x: Layout, indices: Layout, axis: object) -> Shape:
    """The shape of the elements that indices along an axis name. With no axis, x is read flat."""
    shape = (x.size,) if axis is None else x.shape
    along = 0 if axis is None else one_axis(axis, x.ndim)
    if indices.ndim != len(shape):
        raise ShapeError(f"the indices must have rank {len(shape)}, got shape {indices.shape}")
    try:
        return broadcast_shapes(replaced(shape, along, 1), indices.shape)
    except ShapeError:
        raise ShapeError(
            f"shapes {shape} and {indices.shape} must broadcast on all axes but {along}"
        ) from None


def along_axis(x: Layout, axis: int) -> Layout:
    """x as the indexed side of a ``Take`` or a ``Put``: the axis first, and 1 in its place."""
    return x.permute([axis, *range(axis), *range(axis + 1, x.ndim)]).insert(axis + 1)


@planned("take_along_axis", input_types={1: INTEGERS})
def plan_take_along_axis(plan: Plan, axis: object) -> None:
    x, indices = plan.inputs
    target = plan.output(shape_along(x, indices, axis), x.dtype)
    x, along = (flattened(plan, x), 0) if axis is None else (x, one_axis(axis, x.ndim))
    plan.take(along_axis(x, along), target, indices.insert(0))


@one_to_one
def take_along_axis(
    x: ArrayLike, indices: ArrayLike, axis: Axis | None = -1, *, out: ArrayLike = None
) -> Any:
    """From each line of x along an axis, the elements that the same line of ``indices`` names.

    It is ``np.take_along_axis``: the other axes broadcast, and with no axis x is read flat.

    >>> nd.take_along_axis(np.array([[1, 2, 3], [4, 5, 6]]), [[2, 0], [1, -1]])
    array([[3, 1],
           [5, 6]])
    """
    if type(indices) is not np.ndarray:
        indices = index_operand(plan_take_along_axis, indices)
    return call(plan_take_along_axis, (x, indices), (axis,), out)
