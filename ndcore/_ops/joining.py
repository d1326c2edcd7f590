"""Ops that join several arrays into one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.arguments import one_axis, order_letter
from ndcore._core.dtypes import DType, native, require_plain
from ndcore._core.errors import DTypeError, ShapeError
from ndcore._core.layout import replaced
from ndcore._core.plan import Plan
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.operands import dtype_of
from ndcore._dispatch.planner import planned
from ndcore._interop.kinds import ArrayLike, Axis, Order, many_to_one
from ndcore._ops.common import PYTHON_NUMBERS, promoted
from ndcore._ops.items import listed

__all__ = [
    "Pack",
    "ParallelConcat",
    "concat",
    "concat_v2",
    "concatenate",
    "concatv2",
    "flatten",
    "pack",
    "stack",
]


@planned("concat", takes_list=True, takes_shapeless=True)
def plan_concat(plan: Plan, axis: object, order: str = "c") -> None:
    items, first = plan.listed, plan.inputs[0].shape
    dtype = promoted(items.dtypes)
    if axis is None:
        return plan.join_flat(plan.output((items.size,), dtype), "c")
    if not first:
        raise ShapeError("cannot join arrays of rank 0; use stack, or axis=None")
    axis = one_axis(axis, len(first))
    if misfit := items.misfit([axis]):
        raise ShapeError(f"shapes {first} and {misfit[1]} may differ only on axis {axis}")
    return plan.join(plan.output(replaced(first, axis, items.totals[axis]), dtype, order), axis)


def _with_weak_numbers(arrays: Sequence[Any]) -> tuple[Any, ...]:
    """Python's numbers take the arrays' dtype, as in NumPy, unless it cannot hold them."""
    dtypes = {dtype_of(each) for each in arrays if type(each) not in PYTHON_NUMBERS}
    numbers = [each for each in arrays if type(each) in PYTHON_NUMBERS]
    try:
        dtype = np.result_type(*dtypes, *numbers)
        with np.errstate(over="raise"):
            return tuple([np.array(e, dtype) if type(e) in PYTHON_NUMBERS else e for e in arrays])
    except (TypeError, ArithmeticError):
        return tuple(arrays)


@many_to_one
def concat(arrays: Sequence[ArrayLike], axis: Axis | None = 0, *, out: ArrayLike = None) -> Any:
    """Join arrays along an existing axis, or flattened for None. Dtypes promote as in NumPy.

    >>> nd.concat([np.array([1, 2]), np.array([3])])
    array([1, 2, 3])
    """
    items = tuple(arrays) if type(arrays) is list else listed(plan_concat, arrays)
    if axis is None and not PYTHON_NUMBERS.isdisjoint(map(type, items)):
        items = prepare(plan_concat, _with_weak_numbers, items)
    return call(plan_concat, (items,), (axis,), out)


concatenate = concat_v2 = concatv2 = ParallelConcat = concat


@planned("stack", takes_list=True, takes_shapeless=True)
def plan_stack(plan: Plan, axis: object, order: str = "c", dtype: DType | None = None) -> None:
    items, first = plan.listed, plan.inputs[0]
    axis = one_axis(axis, len(first.reported_shape) + 1)
    dtype = promoted(items.dtypes) if dtype is None else dtype
    if misfit := items.misfit():
        raise ShapeError(f"the shapes must be equal, got {first.shape} and {misfit[1]}")
    if first.shapeless and items.length == 1:
        plan.output((0,), dtype)
        return
    target = plan.output(first.insert(axis, items.length).shape, dtype, order)
    slots = target.permute([axis, *range(axis), *range(axis + 1, target.ndim)])
    plan.place(slots, 1, tuple(range(first.ndim)))


@many_to_one
def stack(arrays: Sequence[ArrayLike], axis: Axis = 0, *, out: ArrayLike = None) -> Any:
    """Join arrays of one shape along a new axis. Dtypes promote as in NumPy.

    >>> nd.stack([np.array([1, 2]), np.array([3, 4])], axis=1)
    array([[1, 3],
           [2, 4]])
    """
    items = tuple(arrays) if type(arrays) is list else listed(plan_stack, arrays)
    return call(plan_stack, (items,), (axis,), out)


pack = Pack = stack


@planned("flatten", takes_list=True, takes_shapeless=True)
def plan_flatten(plan: Plan, order: object) -> None:
    items, dtype = plan.listed, plan.inputs[0].dtype
    require_plain(dtype)
    for other in items.dtypes:
        if native(other) != native(dtype):
            position = [array.dtype for array in items.arrays].index(other)
            raise DTypeError(f"input {position} has dtype {other}, input 0 has {dtype}")
    plan.join_flat(plan.output((items.size,), dtype), order_letter(order))


@many_to_one
def flatten(arrays: Sequence[ArrayLike], order: Order = "C", *, out: ArrayLike = None) -> Any:
    """One vector of the elements of an array, or of a list of arrays, each read in ``order``.

    >>> nd.flatten([np.array([[1, 2], [3, 4]]), np.array([5])], "F")
    array([1, 3, 2, 4, 5])
    """
    several = isinstance(arrays, list | tuple)
    return call(plan_flatten, (tuple(arrays) if several else (arrays,),), (order,), out)
