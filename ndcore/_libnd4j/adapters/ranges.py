"""``range``, the one op whose values are computed. NumPy computes them, for both backends."""

from __future__ import annotations

import math

import numpy as np

from ndcore._core.dtypes import (
    FLOAT32,
    INT64,
    NUMERIC,
    Array,
    DType,
    is_castable,
    is_integer,
    native,
)
from ndcore._core.errors import ArgumentError, ArityError, DTypeError
from ndcore._core.layout import Layout, check_shape
from ndcore._core.plan import Plan
from ndcore._dispatch.operands import Operand
from ndcore._dispatch.planner import planned
from ndcore._dispatch.type_rules import check_type
from ndcore._libnd4j.invocation import Adapted, Invocation
from ndcore._libnd4j.planned_op import builtin
from ndcore._ops.converting import cast


def _numbers(call: Invocation) -> tuple[list[float], DType]:
    """Up to three numbers, and the dtype that they imply."""
    if not call.inputs:
        if not call.iargs and not call.targs:
            raise ArityError("needs a limit: an input, an iarg or a targ")
        return list((call.iargs or call.targs)[:3]), np.dtype("int32") if call.iargs else FLOAT32
    arrays = [call.values(k) for k in range(min(len(call.inputs), 3))]
    if not all(array.size for array in arrays):
        raise ArgumentError("needs a value, got an empty array")
    for position, array in enumerate(arrays):
        if not is_castable(array.dtype):
            raise DTypeError(f"input {position} must hold a number, got {array.dtype}")
    return [array.item(0) for array in arrays], call.x.dtype


def _length(start: float, limit: float, step: float) -> int:
    if start == limit:
        return 0
    if step == 0 or (limit > start) != (step > 0):
        raise ArgumentError(f"a step of {step} does not lead from {start} to {limit}")
    if type(step) is int:
        return int(-((start - limit) // step))
    return math.ceil(min((limit - start) / step, 2.0**64))


def _terms(start: float, step: float, length: int, dtype: DType) -> Array:
    """``start + k * step``, with each operand and each result rounded to the dtype."""
    terms = np.arange(length, dtype=dtype if dtype.itemsize >= 4 else INT64)
    terms = terms if terms.dtype == dtype else cast(terms, dtype)
    with np.errstate(all="ignore"):
        if step != 1:
            terms *= cast(np.array(step), dtype)
        if start or step < 0:  # adding 0 turns the first product, -0, into 0
            terms += cast(np.array(start), dtype)
    return terms


@planned("range")
def _plan_range(plan: Plan) -> None:
    if plan.supplied is None:
        plan.output_view(plan.inputs[0])
    else:
        plan.emit(plan.inputs[0])


@builtin(_plan_range, inputs=-2, input_types={0: NUMERIC})
def _range(call: Invocation) -> Adapted:
    numbers, implied = _numbers(call)
    dtype = native(call.dargs[0] if call.dargs else implied)
    check_type("the result", dtype, NUMERIC)
    if not all(map(math.isfinite, numbers)):
        raise ArgumentError(f"the start, the limit and the step must be finite, got {numbers}")
    numbers = [0, *numbers, 1] if len(numbers) == 1 else [*numbers, 1][:3]
    start, limit, step = map(int if is_integer(implied) else float, numbers)
    if is_integer(implied) and not all(-(2**63) <= n < 2**64 for n in (start, step)):
        raise ArgumentError(f"the start and the step must fit 64 bits, got {numbers}")
    length = _length(start, limit, step)
    check_shape((length,), max(dtype.itemsize, 8))
    layout = Layout((length,), (dtype.itemsize,), dtype)
    terms = layout if call.is_inference else _terms(start, step, length, dtype)
    return (Operand(terms, export=call.x.export if call.inputs else None),), ()
