"""Ops that are a band of diagonals: the band itself, some of its rows, or an array masked by it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ndcore._core.arguments import dimensions, one_axis
from ndcore._core.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT64,
    INTEGERS,
    DType,
    from_number,
    is_castable,
    is_integer,
)
from ndcore._core.errors import ArgumentError, ArityError, DTypeError, ShapeError
from ndcore._core.layout import Layout
from ndcore._core.plan import Plan
from ndcore._core.symbols import larger, smaller
from ndcore._dispatch.operands import Operand
from ndcore._dispatch.planner import planned
from ndcore._interop.operand_values import values_for
from ndcore._libnd4j.invocation import SCALAR_SHAPES, Adapted, Invocation, first_element
from ndcore._libnd4j.planned_op import builtin
from ndcore._ops.converting import cast


def _band(
    plan: Plan, shape: Sequence[int], lowest: int, highest: int, dtype: DType, *values: Layout
) -> Layout:
    """A matrix of the first value where ``lowest <= column - row <= highest``, else of the second.

    It is a view of a temporary that holds one item for each diagonal.
    """
    (rows, columns), (inside, outside) = shape, values
    line = plan.temporary((rows + columns - 1,), dtype)
    start = smaller(larger(lowest + rows - 1, 0), line.size)
    stop = smaller(larger(highest + rows, start), line.size)
    plan.copy(outside, line)
    plan.copy(inside, line.slice(0, start, stop - start))
    step = dtype.itemsize
    return line.view((rows, columns), (-step, step), (rows - 1) * step)


def _values(dtype: DType, *numbers: float) -> list[Operand]:
    return [Operand(values_for(number, dtype)) for number in numbers]


@planned("tri", varying=["shape", "highest"])
def _plan_tri(plan: Plan, shape: object, highest: int, dtype: DType) -> None:
    target = plan.output(dimensions(shape), dtype)
    if target.size:
        band = _band(plan, target.shape, -target.shape[0], highest, dtype, *plan.inputs)
        plan.copy(band, target)


@builtin(_plan_tri, inputs=0, iargs=1)
def _tri(call: Invocation) -> Adapted:
    rows, *others = call.iargs
    dtype = call.dargs[0] if call.dargs else FLOAT32
    shape = (rows, others[0] if others else rows)
    return _values(dtype, 1, 0), (shape, others[1] if len(others) > 1 else 0, dtype)


@planned("onehot", varying=["depth"])
def _plan_onehot(plan: Plan, depth: int, axis: int, dtype: DType) -> None:
    indices, *values = plan.inputs
    axis = one_axis(axis, indices.ndim + 1)
    target = plan.output(indices.insert(axis, depth).shape, dtype)
    if target.size:
        rows = _band(plan, (depth + 1, depth), 0, 0, dtype, *values)  # the last is all off
        by_index = target.permute([*range(axis), *range(axis + 1, target.ndim), axis])
        plan.gather(rows, by_index, indices.insert(indices.ndim), 0)


def _rows_of_onehot(call: Invocation, depth: int) -> Operand:
    """The indices as integers, with ``depth`` in place of any that is out of range."""
    indices = call.x.array
    if not is_castable(indices.dtype):
        raise DTypeError(f"the indices must be numbers, got {indices.dtype}")
    if call.is_inference:
        return call.x._replace(array=Layout(indices.shape, (0,) * indices.ndim, INT64))
    if is_integer(indices.dtype):
        rows = np.minimum(indices.astype(np.uint64), depth)  # negative ones wrap to huge ones
    else:
        wide = cast(indices, FLOAT64)
        rows = np.where((wide > -1) & (wide < depth), wide, depth).astype(INT64)
    return call.x._replace(array=np.asarray(rows))


@builtin(_plan_onehot)
def _onehot(call: Invocation) -> Adapted:
    if len(call.iargs) < 2 and not call.has(1):
        raise ArityError("needs the depth, as iarg 1 or as input 1")
    depth = call.iargs[1] if len(call.iargs) > 1 else call.first_integer(1, "the depth")
    if not 1 <= depth < 2**63:
        raise ArgumentError(f"the depth must be at least 1 and fit 64 bits, got {depth}")
    dtype = call.dargs[0] if call.dargs else FLOAT32
    given = list(map(first_element, call.inputs[2:4])) or _values(dtype, *call.targs[:2])
    values = given + _values(dtype, *(1, 0)[len(given) :])
    axis = call.iargs[0] if call.iargs else -1
    return (_rows_of_onehot(call, depth), *values), (depth, axis, dtype)


@planned("sequence_mask", varying=["width"])
def _plan_sequence_mask(plan: Plan, width: int, dtype: DType) -> None:
    lengths, *values = plan.inputs
    target = plan.output((*lengths.shape, width), dtype, lengths.order)
    if target.size:
        rows = _band(plan, (width + 1, width), -width, -1, dtype, *values)
        plan.gather(rows, target, lengths.insert(lengths.ndim), 0)


@builtin(_plan_sequence_mask, input_types={0: INTEGERS, 1: INTEGERS})
def _sequence_mask(call: Invocation) -> Adapted:
    numbers = (call.first_integer(1, "the width"), *call.iargs) if call.has(1) else call.iargs
    dtype = from_number(numbers[1]) if len(numbers) > 1 else call.dargs[0] if call.dargs else BOOL
    lengths = call.values(0)
    width = max((int(lengths.max(initial=0)), *numbers[:1]))
    clipped = call.x._replace(array=np.maximum(lengths, 0, out=np.empty_like(lengths)))
    return (clipped if lengths.min(initial=0) < 0 else call.x, *_values(dtype, 1, 0)), (
        width,
        dtype,
    )


def _keep_band(plan: Plan, x: Layout, order: str, lowest: int, highest: int) -> None:
    """Output x, with zeros outside a band of each of its matrices."""
    target = plan.output(x.shape, x.dtype, order)
    if target.size:
        flags = plan.constant(True, BOOL), plan.constant(False, BOOL)
        band = _band(plan, x.shape[-2:], lowest, highest, BOOL, *flags)
        plan.select(band, x, plan.constant(np.zeros((), x.dtype), x.dtype), target)


@planned("triu", varying=["lowest"])
def _plan_triu(plan: Plan, lowest: int) -> None:
    (x,) = plan.inputs
    if not x.ndim:
        raise ShapeError("needs rank 1 or more, got a scalar")
    _keep_band(plan, x if x.ndim > 1 else x.insert(0, x.size), x.order, lowest, x.shape[-1])


@builtin(_plan_triu, same_mode=True)
def _triu(call: Invocation) -> Adapted:
    return (call.x,), (call.iargs[0] if call.iargs else 0,)


@planned("matrix_band_part", varying=["counts"])
def _plan_band_part(plan: Plan, counts: Sequence[int]) -> None:
    (x,) = plan.inputs
    if x.ndim < 2:
        raise ShapeError(f"needs rank 2 or more, got rank {x.ndim}")
    sides = list(zip(counts, x.shape[-2:], strict=True))
    if any(0 < side <= count for count, side in sides):
        raise ArgumentError(f"the counts {counts} must be below the sides {x.shape[-2:]}")
    below, above = (side if count < 0 else count for count, side in sides)
    _keep_band(plan, x, x.order, -below, above)


@builtin(
    _plan_band_part,
    synonyms=["band_part"],
    inplace=True,
    input_types={1: INTEGERS, 2: INTEGERS},
    same_mode=True,
)
def _band_part(call: Invocation) -> Adapted:
    if len(call.inputs) == 1 and len(call.iargs) == 2:
        return (call.x,), (call.iargs,)
    if len(call.inputs) != 3:
        raise ArityError("needs one input and two iargs, or three inputs")
    if any(count.shape not in SCALAR_SHAPES for count in call.inputs[1:]):
        raise ShapeError("inputs 1 and 2 must each be a single number")
    return (call.x,), (call.integers(1) + call.integers(2),)
