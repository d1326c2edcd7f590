"""``convert``, ``cast`` and ``permute`` from a store or into one, a block at a time."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.blocks import Box, times_read
from ndcore._core.dtypes import Array
from ndcore._core.layout import Layout, Shape, dense_strides
from ndcore._core.memory import share_elements
from ndcore._core.plan import Plan
from ndcore._core.workspace import allocate
from ndcore._dispatch.calling import writable_operands
from ndcore._dispatch.operands import Operand, as_operand, mark_written
from ndcore._dispatch.planner import Planner
from ndcore._interop.stores import Store, stand_in
from ndcore._ops.lazy.block_loop import block_for, copy_blocks, part_of
from ndcore._ops.lazy.conversion import Conversion, conversion_of
from ndcore._ops.lazy.places import is_same_array, may_be_one
from ndcore._ops.lazy.scratch import Scratch

# Past this, writing and reading a temporary file costs less than reading each chunk again.
_MAX_TIMES_READ = 3


def converted(planner: Planner, inputs: Sequence[Any], args: tuple[Any, ...], out: Any) -> Any:
    """Input 0 or ``out`` is a ``Store``. Returns the array that was written."""
    x, operands = inputs[0], [as_operand(each) for each in inputs[1:]]
    described = as_operand(stand_in(x) if type(x) is Store else x)
    outputs = None
    if type(out) is Store:
        outputs = [Operand(stand_in(out))]
    elif out is not None:
        outputs = writable_operands([out])
    plan = planner.plan([described, *operands], args, outputs)
    source = x if type(x) is Store else described.array
    target = out if type(out) is Store else outputs[0].array if outputs else _new(plan)
    values = [_clear_of(operand.array, target) for operand in operands]
    result = plan.outputs[0]
    conversion = conversion_of(planner.name, result.ndim, result.dtype, values, args)

    is_elementwise = conversion.axes == tuple(range(result.ndim)) and is_same_array(source, target)
    is_at_risk = out is not None and not is_elementwise and may_be_one(source, target)
    _transfer(source, target, conversion, is_at_risk)
    mark_written(out)
    return target


def _new(plan: Plan) -> Array:
    shape, strides, dtype, *_ = result = plan.outputs[0]
    if plan.starts_zeroed:
        return np.zeros(shape, dtype, "F" if result.order == "f" else "C")
    return allocate(shape, dtype, strides, result.size * dtype.itemsize)


def _clear_of(operand: Array, target: Any) -> Array:
    overlaps = may_be_one if type(target) is Store else share_elements
    return operand.copy() if overlaps(operand, target) else operand


def _transfer(source: Any, target: Any, conversion: Conversion, is_at_risk: bool) -> None:
    """With ``is_at_risk``, writing one block may change what a later one reads."""
    shape, dtype, axes = target.shape, conversion.dtype, conversion.axes
    block = block_for(source, target, axes)
    chunks = getattr(source, "chunks", None)
    is_wasteful = chunks and times_read(shape, block, [chunks[k] for k in axes]) > _MAX_TIMES_READ
    is_one_block = all(length >= extent for length, extent in zip(block, shape, strict=True))
    if is_one_block or not (is_at_risk or is_wasteful):
        _convert_blocks(source, target, conversion, block)
        return
    dense = Layout(shape, dense_strides(shape, dtype.itemsize), dtype)
    first_block = block_for(source, dense, axes) if is_wasteful else block
    with tempfile.TemporaryFile() as file:
        scratch = Scratch(file, shape, dtype, first_block, block)
        _convert_blocks(source, scratch, conversion, first_block)
        copy_blocks(scratch, target, block=block)


def _convert_blocks(source: Any, target: Any, conversion: Conversion, block: Shape) -> None:
    def change(values: Array, box: Box) -> Array:
        operands = [_share(operand, box) for operand in conversion.operands.values()]
        # A store gets a new array each time, because it may keep the one that it is given.
        out = part_of(target, box) if isinstance(target, np.ndarray) else None
        return conversion.of_block(values, operands, out)

    copy_blocks(source, target, change, axes=conversion.axes, block=block)


def _share(operand: Array, box: Box) -> Array:
    pairs = zip(box, operand.shape, strict=False)
    return part_of(operand, tuple(slice(None) if extent == 1 else part for part, extent in pairs))
