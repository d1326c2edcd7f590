"""Ops that replace the parts that an array of indices names."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._core.arguments import one_axis
from ndcore._core.dtypes import INT64, INTEGERS, native
from ndcore._core.errors import ShapeError
from ndcore._core.layout import Layout, Shape, check_shape
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.operands import dtype_of
from ndcore._dispatch.planner import Planner, planned
from ndcore._interop.kinds import ArrayLike, Axis, one_to_one
from ndcore._ops.common import are_alike, castable_to
from ndcore._ops.gathering import along_axis, depth_of, index_operand, shape_along

__all__ = ["scatter", "scatter_along_axis", "scatter_nd"]


def _copy_of_x(plan: Plan, order: str) -> Layout:
    """The output, which starts with the values of x. That costs nothing if it is x."""
    x = plan.inputs[0]
    target = plan.output(x.shape, x.dtype, order)
    plan.copy(x, target)
    plan.allow_in_place(x, target)
    return target


def _updates(plan: Plan, shape: Shape) -> Layout:
    """Input 2, broadcast as in an assignment, which also drops surplus first axes of length 1."""
    updates = plan.inputs[2]
    check_shape(shape, plan.inputs[0].dtype.itemsize)
    while updates.ndim > len(shape) and updates.shape[0] == 1:
        updates = updates.select(0, 0)
    try:
        return updates.broadcast(shape)
    except ShapeError as error:
        raise ShapeError(f"the updates do not fit the indexed elements: {error}") from None


def replace_blocks(plan: Plan, coordinates: Layout, axis: int, order: str) -> None:
    """The first axis of ``coordinates`` names a block of x, by its axes from ``axis`` on."""
    target = _copy_of_x(plan, order)
    depth, batch = int(coordinates.shape[0]), coordinates.shape[1:]
    updates = _updates(plan, (*target.shape[:axis], *batch, *target.shape[axis + depth :]))
    if not depth:  # each update replaces the whole, which is block 0 of a new axis
        depth, target = 1, target.insert(axis)
        coordinates = plan.constant(0, INT64).broadcast((1, *batch))
    end = axis + depth
    target = target.permute([*range(axis, end), *range(axis), *range(end, target.ndim)])
    for _ in batch:
        target = target.insert(end)
    for _ in range(axis):
        coordinates = coordinates.insert(1)
    plan.put(updates, target, coordinates)


def _scatter(planner: Planner, x: Any, indices: Any, updates: Any, args: Any, out: Any) -> Any:
    if type(indices) is not np.ndarray:
        indices = index_operand(planner, indices)
    if not are_alike(x, updates):
        updates = prepare(planner, _updates_for, x, updates)
    return call(planner, (x, indices, updates), args, out)


def _updates_for(x: Any, updates: Any) -> Any:
    return castable_to(updates, dtype_of(x))


@planned("scatter", input_types={1: INTEGERS})
def plan_scatter(plan: Plan, axis: object) -> None:
    x, indices, _ = plan.inputs
    replace_blocks(plan, indices.insert(0), one_axis(axis, x.ndim), "c")


@one_to_one
def scatter(
    x: ArrayLike, indices: ArrayLike, updates: ArrayLike, axis: Axis = 0, *, out: ArrayLike = None
) -> Any:
    """x, with the slices that ``gather`` would take replaced by ``updates``.

    ``updates`` is broadcast and cast as in ``x[indices] = updates``. Of equal indices, the last in
    C order wins. ``out=x`` writes only the updates, and a bad index leaves x as it was.

    >>> nd.scatter(np.array([10, 20, 30]), [2, 0], [7, 8])
    array([ 8, 20,  7])
    >>> cache = np.zeros((2, 4), "int8")
    >>> nd.scatter(cache, -1, [5, 6], axis=1, out=cache)
    array([[0, 0, 0, 5],
           [0, 0, 0, 6]], dtype=int8)
    """
    return _scatter(plan_scatter, x, indices, updates, (axis,), out)


@planned("scatter_nd", input_types={1: INTEGERS})
def plan_scatter_nd(plan: Plan, order: str = "c") -> None:
    x, indices, _ = plan.inputs
    depth_of(indices, x)
    replace_blocks(plan, indices.permute([indices.ndim - 1, *range(indices.ndim - 1)]), 0, order)


@one_to_one
def scatter_nd(
    x: ArrayLike, indices: ArrayLike, updates: ArrayLike, *, out: ArrayLike = None
) -> Any:
    """x, with the elements or blocks that ``gather_nd`` would take replaced, as in ``scatter``.

    It is ONNX's ScatterND and libnd4j's ``scatter_nd_update``. It never adds updates up.

    >>> nd.scatter_nd(np.zeros((2, 2), int), [[1, 0], [0, 1]], [3, 2])
    array([[0, 2],
           [3, 0]])
    """
    return _scatter(plan_scatter_nd, x, indices, updates, (), out)


@planned("scatter_along_axis", input_types={1: INTEGERS})
def plan_scatter_along_axis(plan: Plan, axis: object) -> None:
    x, indices, _ = plan.inputs
    shape = shape_along(x, indices, axis)
    target, updates = _copy_of_x(plan, "c"), _updates(plan, shape)
    if axis is not None:
        plan.put(updates, along_axis(target, one_axis(axis, x.ndim)), indices.insert(0))
    elif (flat := target.try_reshape((target.size,))) is not None:
        plan.put(updates, along_axis(flat, 0), indices.insert(0))
    else:
        flat = plan.temporary((target.size,), native(x.dtype))
        plan.copy_flat(target, flat)
        plan.put(updates, along_axis(flat, 0), indices.insert(0))
        plan.copy_flat(flat, target)


@one_to_one
def scatter_along_axis(
    x: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: Axis | None = -1,
    *,
    out: ArrayLike = None,
) -> Any:
    """x, with the elements that ``take_along_axis`` would take replaced, as in ``scatter``.

    It is what ``np.put_along_axis`` makes of x, and ONNX's ScatterElements.

    >>> nd.scatter_along_axis(np.zeros((2, 3), int), [[2], [0]], 1)
    array([[0, 0, 1],
           [1, 0, 0]])
    """
    return _scatter(plan_scatter_along_axis, x, indices, updates, (axis,), out)
