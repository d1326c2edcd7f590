"""Calls with a store among their arrays. A conversion goes through it a block at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.blocks import Box, block_shape, boxes
from ndcore._core.dtypes import Array
from ndcore._core.errors import ArgumentTypeError, OutputError
from ndcore._core.layout import Layout, Shape, dense_strides
from ndcore._core.plan import Plan
from ndcore._core.workspace import allocate
from ndcore._dispatch.calling import protected, run, writable_operands
from ndcore._dispatch.operands import Operand, as_operand, mark_written
from ndcore._dispatch.planner import Planner
from ndcore._interop import stores
from ndcore._ops.lazy.conversion import CONVERSIONS, Conversion, conversion_of

# A block that was read, its result, and each store's own copies of them are in memory at once.
BLOCK_BYTES = 24 << 20


def with_stores(planner: Planner, arrays: Sequence[Any], args: tuple[Any, ...], out: Any) -> Any:
    """NotImplemented leaves a store to be read whole."""
    is_written = stores.is_store(out) and hasattr(out, "__setitem__")
    if is_written and planner.name not in CONVERSIONS:
        _require_memory(out)
    if planner.takes_list:
        return NotImplemented
    described = [_described(each) for each in arrays]
    if planner.name in CONVERSIONS and (is_written or described[0] is not arrays[0]):
        return _convert(planner, arrays, described[0], args, out, is_written)
    if all(new is old for new, old in zip(described, arrays, strict=True)):
        return NotImplemented
    plan = planner.plan(described, args, None if out is None else writable_operands([out]))
    needed = plan.read_inputs() | ({0} if plan.is_view else set())
    inputs = [as_operand(arrays[k] if k in needed else each) for k, each in enumerate(described)]
    return run(planner, inputs, args, None if out is None else [out])


def _require_memory(out: Any) -> None:
    try:
        as_operand(out, to_write=True)
    except ArgumentTypeError as error:
        error.args = (f"{error}; only convert, permute and cast write to a store",)
        raise


def _described(value: Any) -> Any:
    dtype = stores.sliced_dtype(value) if stores.is_store(value) else None
    return value if dtype is None else stores.stand_in(value, dtype)


def _convert(
    planner: Planner,
    arrays: Sequence[Any],
    described: Any,
    args: tuple[Any, ...],
    out: Any,
    is_written: bool,
) -> Any:
    x, operands = arrays[0], [as_operand(each) for each in arrays[1:]]
    source = as_operand(described)
    outputs = None
    if out is not None:
        outputs = [Operand(stores.stand_in(out))] if is_written else writable_operands([out])
    plan = planner.plan([source, *operands], args, outputs)
    if outputs and not is_written:
        operands = [protected(operand, outputs) for operand in operands]
    result = plan.outputs[0]
    values = [operand.array for operand in operands]
    conversion = conversion_of(planner.name, result.ndim, result.dtype, values, args)
    axes = conversion.axes
    if is_written and axes != tuple(sorted(axes)) and stores.are_one_store(x, out):
        raise OutputError("a store can be both x and out only if its axes stay in place")

    target = out if is_written else outputs[0].array if outputs else _new(plan)
    read_chunks = None if described is x else stores.chunks_of(x)
    block = block_shape(
        [_dense(source.shape, source.dtype).permute(axes), _dense(result.shape, result.dtype)],
        BLOCK_BYTES,
        read_chunks=read_chunks and tuple(read_chunks[axis] for axis in axes),
        written_chunks=stores.chunks_of(out, to_write=True) if is_written else None,
    )
    for box in boxes(result.shape, block):
        _move(source.array if described is x else x, target, box, conversion)
    mark_written(out)
    return target if out is None else out


def _new(plan: Plan) -> Array:
    shape, strides, dtype, *_ = result = plan.outputs[0]
    if plan.starts_zeroed:
        return np.zeros(shape, dtype, "F" if result.order == "f" else "C")
    return allocate(shape, dtype, strides, result.size * dtype.itemsize)


def _dense(shape: Shape, dtype: Any) -> Layout:
    return Layout(shape, dense_strides(shape, dtype.itemsize), dtype)


def _move(source: Any, target: Any, box: Box, conversion: Conversion) -> None:
    origin = tuple(box[conversion.axes.index(axis)] for axis in range(len(box)))
    block = (_view if type(source) is np.ndarray else stores.read_box)(source, origin)
    operands = [_share(operand, box) for operand in conversion.operands.values()]
    if type(target) is np.ndarray:
        conversion.of_block(block, operands, _view(target, box))
    else:
        # A new array each time, because a store may keep the one that it is given.
        target[box] = conversion.of_block(block, operands)


def _view(array: Array, box: Box) -> Array:
    return array[box] if box else array


def _share(operand: Array, box: Box) -> Array:
    pairs = zip(box, operand.shape, strict=False)
    return _view(operand, tuple(slice(None) if extent == 1 else part for part, extent in pairs))
