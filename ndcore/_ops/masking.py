"""Ops that select by a condition.

Where the size of a result depends on the condition, a first call packs it into private bits and
counts them. The second call reads only those, so no other thread can make the two disagree.
"""

from __future__ import annotations

import sys
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from ndcore._core.arguments import one_axis
from ndcore._core.dtypes import BOOL, INT64, DType, is_readable, require_plain
from ndcore._core.errors import BoundsError, DTypeError, ShapeError
from ndcore._core.index_steps import Compress, Locate, Pack
from ndcore._core.layout import Layout, Shape, broadcast_shapes, dense_strides, replaced
from ndcore._core.plan import Plan
from ndcore._core.records import has_holes
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.operands import as_operand, dtype_of
from ndcore._dispatch.planner import Planner, planned
from ndcore._interop.importing import import_array
from ndcore._interop.kinds import ArrayLike, Axis, conditional, one_to_one
from ndcore._interop.operand_values import is_array, values_for
from ndcore._interop.pytorch import is_tensor
from ndcore._interop.stores import is_elsewhere
from ndcore._ops.common import PYTHON_NUMBERS, are_alike, castable_to, flattened, promoted
from ndcore._ops.gathering import along_axis

__all__ = ["argwhere", "compress", "where"]

_WORD = np.dtype(np.uint64)
_SUMMARY = 2  # the entries of packed flags that come before their words
# Beside a list of indices, the kernel for flags loses on many short lines, and on wide rows.
_MANY_LINES, _SHORT_LINE = 64, 192
_WIDE_ROW_BYTES = 4096
_PLAIN = np.zeros((), BOOL)  # As a first input, this makes a result an ndarray.


def _as_array(value: Any) -> Any:
    return value if type(value) is np.ndarray or is_array(value) else import_array(value)


def _is_bool_tensor(value: Any) -> bool:
    return is_tensor(value) and value.dtype is sys.modules["torch"].bool


def castable_flags(condition: Any) -> Any:
    """The condition as an array that a step can cast to bool. NumPy tests any other dtype."""
    condition = _as_array(condition)
    dtype = dtype_of(condition)
    if is_readable(dtype):
        return condition
    require_plain(dtype)
    values = import_array(condition)
    flags = np.zeros(values.shape, BOOL)
    flags.reshape(-1)[np.flatnonzero(values)] = True
    return flags


def _with_kind_of(first: Any, *others: Any) -> Any:
    """A result is of the kind of the first input, so that one borrows any other's kind."""
    first = _as_array(first)
    for other in others if type(first) is np.ndarray else ():
        may_have_kind = type(other) is not np.ndarray and not is_elsewhere(other)
        if may_have_kind and (export := as_operand(other).export):
            return as_operand(first)._replace(export=export)
    return first


@planned("where")
def plan_where(plan: Plan, dtype: DType | None) -> None:
    condition, x, y = plan.inputs
    shape = broadcast_shapes(broadcast_shapes(condition.shape, x.shape), y.shape)
    plan.select(condition, x, y, plan.output(shape, x.dtype if dtype is None else dtype))


@lru_cache(maxsize=256)
def _weakly_promoted(number: type, other: Any) -> DType:
    """A Python number adapts to a dtype, or to the type of another such number."""
    try:
        return np.result_type(other() if other in PYTHON_NUMBERS else other, number())
    except TypeError as error:
        raise DTypeError(f"a Python {number.__name__} and {other} have no common dtype") from error


def _beside_number(other: Any, number: Any) -> tuple[Any, Any, DType]:
    own: Any = type(other)
    if own is np.ndarray:
        own = other.dtype
    elif own not in PYTHON_NUMBERS:
        other = _as_array(other)
        own = dtype_of(other)
    kind: type = type(number)
    dtype = _weakly_promoted(kind, own)
    return other if own is dtype else castable_to(other, dtype), values_for(number, dtype), dtype


def _with_common_dtype(x: Any, y: Any) -> tuple[Any, Any, DType]:
    # Here bytes are one text, as in NumPy, and not a buffer.
    x = np.asarray(x) if type(x) is bytes else _as_array(x)
    y = np.asarray(y) if type(y) is bytes else _as_array(y)
    own, other = dtype_of(x), dtype_of(y)
    if own is other:
        return x, y, own
    dtype = promoted([own, other])
    return castable_to(x, dtype), castable_to(y, dtype), dtype


def _condition_for(condition: Any, x: Any, y: Any) -> Any:
    return _with_kind_of(castable_flags(condition), x, y)


@conditional
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, *, out: ArrayLike = None) -> Any:
    """x where the condition is not zero, and else y, broadcast and promoted as by ``np.where``.

    Bits are moved, so NaN payloads and -0 survive. The result is a tensor if any input is one.

    >>> nd.where([True, False], np.float32([[1, 2], [3, 4]]), -np.inf)
    array([[  1., -inf],
           [  3., -inf]], dtype=float32)
    """
    dtype = None
    if type(y) in PYTHON_NUMBERS:
        x, y, dtype = prepare(plan_where, _beside_number, x, y)
    elif type(x) in PYTHON_NUMBERS:
        y, x, dtype = prepare(plan_where, _beside_number, y, x)
    elif not are_alike(x, y):
        x, y, dtype = prepare(plan_where, _with_common_dtype, x, y)
    are_plain = type(condition) is type(x) is type(y) is np.ndarray and condition.dtype is BOOL
    if not are_plain and not _is_bool_tensor(condition):
        condition = prepare(plan_where, _condition_for, condition, x, y)
    return call(plan_where, (condition, x, y), (dtype,), out)


def _plan_packing(plan: Plan) -> None:
    condition = plan.inputs[-1]
    words = (condition.size + 63) // 64
    packed = plan.output((_SUMMARY + words,), INT64)
    summary = packed.slice(0, 0, _SUMMARY)
    plan.steps.append(Pack(flattened(plan, condition, BOOL), _words(packed), summary))


def _plan_packing_a_vector(plan: Plan) -> None:
    if plan.inputs[-1].ndim != 1:
        raise ShapeError(f"the condition must be a vector, got shape {plan.inputs[-1].shape}")
    _plan_packing(plan)


_PACK_FOR_ARGWHERE = Planner("argwhere", _plan_packing)
_PACK_FOR_COMPRESS = Planner("compress", _plan_packing_a_vector)


def _words(packed: Layout) -> Layout:
    return packed.slice(0, _SUMMARY, packed.size - _SUMMARY).retype(_WORD)


def packed_flags(condition: Any, planner: Planner = _PACK_FOR_ARGWHERE) -> Any:
    """An ndarray of the summary of a ``Pack`` step, and then its words."""
    if type(condition) is np.ndarray and condition.dtype is BOOL:
        return call(planner, (condition,), ())
    if not _is_bool_tensor(condition):
        condition = prepare(planner, castable_flags, condition)
    return call(planner, (condition,) if type(condition) is np.ndarray else (_PLAIN, condition), ())


@planned("argwhere", varying=["count"])
def plan_argwhere(plan: Plan, count: int) -> None:
    x, packed = plan.inputs
    target = plan.output((count, x.ndim), INT64)
    is_direct = target.dtype == INT64 and target.is_dense()
    rows = target if is_direct else plan.temporary(target.shape, INT64)
    plan.steps.append(Locate(_words(packed), rows, x.shape))
    if not is_direct:
        plan.copy(rows, target)


@one_to_one
def argwhere(x: ArrayLike) -> Any:
    """The coordinates of the elements that are not zero, as rows of int64 in C order.

    >>> nd.argwhere(np.array([[0, 7], [np.nan, 0]]))
    array([[0, 1],
           [1, 0]])
    """
    packed = packed_flags(x)
    return call(plan_argwhere, (x, packed), (packed.item(0),))


def _dense(layout: Layout, shape: Shape) -> Layout:
    return layout.view(shape, dense_strides(shape, layout.dtype.itemsize))


@planned("compress", varying=["count", "end"])
def plan_compress(plan: Plan, axis: object, count: int, end: int) -> None:
    x, packed = plan.inputs
    x = x if x.ndim else x.insert(0)
    along = 0 if axis is None else one_axis(axis, x.ndim)
    shape = (x.size,) if axis is None else x.shape
    if end > shape[along]:
        raise BoundsError(f"the condition is true at {end - 1}, beyond length {shape[along]}")
    target = plan.output(replaced(shape, along, count), x.dtype)
    if not target.size:  # An empty ``Take`` would check its indices before ``Locate`` wrote them.
        return
    x = flattened(plan, x) if axis is None else x
    lines, row = prod(shape[:along]), prod(shape[along + 1 :])
    suits_flags = (
        (lines < _MANY_LINES or shape[along] >= _SHORT_LINE)
        and row * x.dtype.itemsize < _WIDE_ROW_BYTES
        and x.dtype == target.dtype
        and not has_holes(x.dtype)
    )
    if suits_flags and x.is_dense() and target.is_dense():
        source, written = (_dense(each, (lines, each.shape[along], row)) for each in (x, target))
        plan.steps.append(Compress(source, written, _words(packed)))
        return
    indices = plan.temporary((count, 1), INT64)
    plan.steps.append(Locate(_words(packed), indices, (end,)))
    indices = indices.permute((1, 0))
    for _ in range(along):
        indices = indices.insert(1)
    plan.take(along_axis(x, along), target, indices)


@conditional
def compress(
    condition: ArrayLike, x: ArrayLike, axis: Axis | None = None, *, out: ArrayLike = None
) -> Any:
    """The slices of x along an axis for which a vector is not zero, as by ``np.compress``.

    Without an axis, x is read flat: ``x[mask]`` is ``compress(mask.ravel(), x)``. The result is a
    tensor if either input is one.

    >>> nd.compress([True, False, True], np.array([[1, 2, 3], [4, 5, 6]]), axis=1)
    array([[1, 3],
           [4, 6]])
    """
    packed = packed_flags(condition, _PACK_FOR_COMPRESS)
    if type(condition) is not np.ndarray and type(condition) is not type(x):
        x = prepare(plan_compress, _with_kind_of, x, condition)
    return call(plan_compress, (x, packed), (axis, packed.item(0), packed.item(1)), out)
