"""Questions about shapes."""

from __future__ import annotations

from ndcore._core.dtypes import INTEGERS, NUMERIC, from_number, native
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Shape
from ndcore._core.plan import Plan
from ndcore._libnd4j.invocation import Adapted, Invocation, data_only
from ndcore._libnd4j.planned_op import builtin
from ndcore._ops import questions

_ONLY_INT64 = frozenset({"int64"})

builtin(questions.plan_rank, output_types=NUMERIC)(data_only)
builtin(questions.plan_size, output_types=NUMERIC)(data_only)


@builtin(questions.plan_shape_of, synonyms=["shape"], output_types=INTEGERS)
def _shape_of(call: Invocation) -> Adapted:
    return (call.x,), (from_number(call.iargs[0]) if call.iargs else None,)


@builtin(
    questions.plan_shapes_of, synonyms=["shape_n"], inputs=-1, outputs=-1, output_types=INTEGERS
)
def _shapes_of(call: Invocation) -> Adapted:
    return call.inputs, ()


@builtin(questions.plan_size_at, iargs=1, output_types=_ONLY_INT64)
def _size_at(call: Invocation) -> Adapted:
    return (call.x,), call.iargs[:1]


def _plan_reduction(plan: Plan, extents: Shape, axes: Shape, keepdims: bool, is_old: bool) -> None:
    kept = questions.reduced_shape(extents, axes, keepdims)
    if is_old and len(kept) < 2:  # in the old format, every result is a matrix
        if keepdims and kept:
            raise ArgumentError("the old format cannot keep the dimensions of a rank-1 shape")
        is_row = 0 in questions.reduced_axes(len(extents), axes)
        kept = (1, 1) if not kept else (1, *kept) if is_row else (*kept, 1)
    questions.answer(plan, kept)


@builtin(
    questions.plan_reduction_shape.wrapped(_plan_reduction),
    inputs=2,
    input_types=INTEGERS,
    output_types=_ONLY_INT64,
)
def _reduction_shape(call: Invocation) -> Adapted:
    return (call.x,), (call.integers(0), call.integers(1), call.barg(0), call.barg(1))


@builtin(questions.plan_broadcast_shape, inputs=2, input_types=INTEGERS, output_types=INTEGERS)
def _broadcast_shape(call: Invocation) -> Adapted:
    first, second = call.x, call.input(1)
    if len(first.shape) != 1 or len(second.shape) != 1:
        raise ShapeError("both shapes must be vectors")
    if native(first.dtype) != native(second.dtype):
        raise DTypeError(f"both shapes must have one dtype, got {first.dtype} and {second.dtype}")
    return (first,), (call.integers(0), call.integers(1))
