"""Ops that join several arrays into one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.arguments import one_axis, order_letter
from ndcore._core.dtypes import DType, native, require_plain
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Layout, replaced
from ndcore._core.plan import Plan
from ndcore._core.steps import Place
from ndcore._dispatch.calling import call
from ndcore._dispatch.operands import Operand
from ndcore._interop.kinds import ArrayLike, Axis, many_to_one
from ndcore._libnd4j.invocation import Adapted, Invocation
from ndcore._libnd4j.planned_op import op
from ndcore._ops.common import AS_INPUT, listed, result_order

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


def _promoted(arrays: Sequence[Layout]) -> DType:
    if not arrays:
        raise ArgumentError("needs a sequence of at least one array")
    dtypes = list(dict.fromkeys(x.dtype for x in arrays))
    for dtype in dtypes:
        require_plain(dtype)
    if len({native(dtype) for dtype in dtypes}) == 1:
        return dtypes[0]
    try:
        return np.result_type(*dtypes)
    except TypeError as error:
        raise DTypeError(f"dtypes {', '.join(map(str, dtypes))} have no common dtype") from error


def _copy_along(plan: Plan, arrays: Sequence[Layout], target: Layout, axis: int | None) -> None:
    """Lay the arrays end to end along an axis, or flat. Those of equal layout share a step."""
    places: dict[Any, list[Place]] = defaultdict(list)
    shift, stride = 0, target.strides[axis or 0]
    for x in arrays:
        places[x[:3]].append((x.buffer, 0, target.buffer, shift))
        shift += (x.size if axis is None else x.shape[axis]) * stride
    for (shape, strides, dtype), group in places.items():
        if 0 not in shape:
            slot = target.split(0, *shape) if axis is None else target.slice(axis, 0, shape[axis])
            plan.copy_each(Layout(shape, strides, dtype), slot, group)


def _join_flat(plan: Plan, dtype: DType, order: str) -> None:
    arrays = [x.in_order(order) for x in plan.inputs]
    _copy_along(plan, arrays, plan.output((sum(x.size for x in arrays),), dtype), None)


def _require_one_dtype(arrays: Sequence[Operand], dtype: DType) -> None:
    for position, x in enumerate(arrays):
        if x.array.size and native(x.dtype) != native(dtype):
            raise DTypeError(f"input {position} has dtype {x.dtype}, input 0 has {dtype}")


def _adapt_concat(call: Invocation) -> Adapted:
    arrays = call.inputs
    if call.barg(0):
        arrays, axis = arrays[:-1], call.first_integer(len(arrays) - 1, "the axis")
    else:
        axis = call.iarg(0, "the axis")
    _require_one_dtype(arrays, call.x.dtype)
    return arrays, (axis, True)


@op(
    "concat",
    _adapt_concat,
    synonyms=["ParallelConcat", "concat_v2", "concatv2"],
    inputs=-1,
    same_mode=True,
    takes_shapeless=True,
)
def _concat(plan: Plan, axis: Any, as_upstream: bool) -> None:
    arrays = plan.inputs
    dtype = _promoted(arrays[:1] if as_upstream else arrays)
    if axis is None:
        return _join_flat(plan, dtype, "c")
    if as_upstream:
        arrays = [x if x.shape else x.insert(0) for x in arrays]
    first = arrays[0].shape
    if not first:
        raise ShapeError("cannot join arrays of rank 0; use stack, or axis=None")
    axis = one_axis(axis, len(first))
    for shape in dict.fromkeys(x.shape for x in arrays):
        if len(shape) != len(first) or replaced(shape, axis) != replaced(first, axis):
            raise ShapeError(f"shapes {first} and {shape} may differ only on axis {axis}")
    shape = replaced(first, axis, sum([x.shape[axis] for x in arrays]))
    target = plan.output(shape, dtype, plan.inputs[0].order if as_upstream else "c")
    return _copy_along(plan, arrays, target, axis)


@many_to_one
def concat(arrays: Sequence[ArrayLike], axis: Axis | None = 0, *, out: ArrayLike = None) -> Any:
    """Join arrays along an existing axis, or flattened for None. Dtypes promote as in NumPy.

    >>> nd.concat([np.array([1, 2]), np.array([3])])
    array([1, 2, 3])
    """
    return call(_concat, listed(_concat, arrays), (axis, False), out)


concatenate = concat_v2 = concatv2 = ParallelConcat = concat


def _adapt_stack(call: Invocation) -> Adapted:
    if not call.x.shape:
        _require_one_dtype(call.inputs, call.x.dtype)
    return call.inputs, (call.iargs[0] if call.iargs else 0, AS_INPUT)


@op("stack", _adapt_stack, synonyms=["pack", "Pack"], inputs=-1, takes_shapeless=True)
def _stack(plan: Plan, axis: Any, order: Any) -> None:
    arrays = plan.inputs
    dtype = _promoted(arrays[:1] if order == AS_INPUT else arrays)
    first = arrays[0]
    axis = one_axis(axis, len(first.reported_shape) + 1)
    for x in arrays:
        if x.shape != first.shape:
            raise ShapeError(f"the shapes must be equal, got {first.shape} and {x.shape}")
    if first.shapeless and len(arrays) == 1:
        plan.output((0,), dtype)
        return
    target = plan.output(first.insert(axis, len(arrays)).shape, dtype, result_order(order, first))
    views = {x[:3]: x.insert(axis)[:3] for x in {x[:3]: x for x in arrays}.values()}
    _copy_along(plan, [Layout(*views[x[:3]], 0, x.buffer) for x in arrays], target, axis)


@many_to_one
def stack(arrays: Sequence[ArrayLike], axis: Axis = 0, *, out: ArrayLike = None) -> Any:
    """Join arrays of one shape along a new axis. Dtypes promote as in NumPy.

    >>> nd.stack([np.array([1, 2]), np.array([3, 4])], axis=1)
    array([[1, 3],
           [2, 4]])
    """
    return call(_stack, listed(_stack, arrays), (axis, "c"), out)


pack = Pack = stack


def _adapt_flatten(call: Invocation) -> Adapted:
    return call.inputs, ("c" if call.iargs[0] == 99 else "f",)


@op("flatten", _adapt_flatten, inputs=-1, iargs=1, same_mode=True, takes_shapeless=True)
def _flatten(plan: Plan, order: Any) -> None:
    dtype = _promoted(plan.inputs[:1])
    for position, x in enumerate(plan.inputs):
        if native(x.dtype) != native(dtype):
            raise DTypeError(f"input {position} has dtype {x.dtype}, input 0 has {dtype}")
    _join_flat(plan, dtype, order_letter(order))


@many_to_one
def flatten(arrays: Sequence[ArrayLike], order: str = "C", *, out: ArrayLike = None) -> Any:
    """One vector of the elements of an array, or of a list of arrays, each read in ``order``.

    >>> nd.flatten([np.array([[1, 2], [3, 4]]), np.array([5])], "F")
    array([1, 3, 2, 4, 5])
    """
    several = isinstance(arrays, list | tuple)
    return call(_flatten, tuple(arrays) if several else (arrays,), (order,), out)
