"""Running a call: plan it for its own shapes, allocate, and give each step to its twin."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._backends.python import copies, indexing, lists, padding, quantizing, resizing
from ndcore._backends.python.buffers import Buffers, Twin, view_of
from ndcore._backends.seam import Planner, Protect
from ndcore._core import block_steps, index_steps, steps
from ndcore._core.dtypes import BYTE, Array, native
from ndcore._core.errors import OutputError
from ndcore._core.layout import Layout, dense_strides
from ndcore._core.memory import flat_bytes
from ndcore._core.plan import Plan
from ndcore._core.resize_step import Resize
from ndcore._core.workspace import allocate

TWINS: dict[type, Twin] = {
    steps.Copy: copies.copy,
    steps.Reflow: copies.reflow,
    steps.Pad: padding.pad,
    steps.Gather: copies.gather,
    steps.Repeat: copies.repeat,
    steps.Join: lists.join,
    steps.Place: lists.place,
    steps.Cut: lists.cut,
    index_steps.Take: indexing.take,
    index_steps.Put: indexing.put,
    index_steps.Select: indexing.select,
    index_steps.Pack: indexing.pack,
    index_steps.Compress: indexing.compress,
    index_steps.Locate: indexing.locate,
    block_steps.Quantize: quantizing.quantize,
    block_steps.Dequantize: quantizing.dequantize,
    Resize: resizing.resize,
}


def replay(planner: Planner, arrays: Sequence[Any], args: Any, out: Any, /) -> None:
    """This backend remembers nothing, so it also shows what a replay must give."""


def run(
    planner: Planner,
    arrays: Sequence[Any],
    args: Any,
    outs: Sequence[Any] | None,
    protect: Protect,
    /,
) -> Any:
    plan = planner.plan(arrays, args, outs)
    if outs and protect and protect(_endangered(planner, plan, arrays, outs)):
        return None
    items = arrays[0] if planner.takes_list else ()
    operands = [items[0], *arrays[1:]] if items else arrays
    supplied = None if outs is None else list(map(_plain, outs))
    results = _carry_out(plan, list(map(_plain, operands)), list(map(_plain, items)), supplied)
    if outs is None and operands and (export := getattr(operands[0], "export", None)):
        if plan.parts is None:
            traits = [(each.letter, each.shapeless) for each in plan.outputs]
        else:
            traits = [("f" if plan.parts.is_fortran else "c", False)] * len(results)
        results = [export(result, *each) for result, each in zip(results, traits, strict=True)]
    return results if plan.is_list else results[0]


def describe(
    planner: Planner,
    arrays: Sequence[Any],
    args: Any,
    outs: Sequence[Any] | None,
    protect: Protect,
    /,
) -> list[str]:
    plan = planner.plan(arrays, args, outs)
    if outs and protect:
        protect(_endangered(planner, plan, arrays, outs))
    return [f"{type(step).__name__.lower()}: by NumPy, threads=1" for step in plan.steps] + [
        f"temporary: {each.size * each.dtype.itemsize} bytes" for each in plan.temporaries
    ]


def _plain(operand: Any) -> Array:
    return operand if isinstance(operand, np.ndarray) else operand.array


def _endangered(
    planner: Planner, plan: Plan, arrays: Sequence[Any], outs: Sequence[Any]
) -> list[int]:
    read = plan.read_inputs() | ({0} if planner.takes_list else set())
    in_place = set(plan.in_place_inputs)
    if len(plan.steps) == 1 and isinstance(step := plan.steps[0], steps.Copy):
        source, target = step.source, step.target
        if (
            source.buffer in read
            and (source.offset, source.dtype.itemsize) == (target.offset, target.dtype.itemsize)
            and all(n < 2 or a == b for n, a, b in zip(*source[:2], target.strides, strict=True))
        ):
            in_place.add(source.buffer)  # each element would land on itself
    start = _plain(outs[0]).ctypes.data if in_place else None
    return sorted(read - {k for k in in_place if _plain(arrays[k]).ctypes.data == start})


def _carry_out(
    plan: Plan, inputs: list[Array], items: list[Array], outputs: list[Array] | None
) -> list[Array]:
    if plan.is_view:
        (layout,) = plan.outputs
        if not layout.size:  # Its strides still tell its order, and NumPy would make them all 0.
            empty: Array = np.ndarray(layout.shape, layout.dtype, bytearray(), 0, layout.strides)
            empty.flags.writeable = inputs[0].flags.writeable
            return [empty]
        return [view_of(flat_bytes(inputs[0]), layout)]
    if outputs is None:
        outputs = [_allocate(layout, plan.starts_zeroed) for layout in plan.outputs]
    elif not all(output.flags.writeable for output in outputs):
        raise OutputError("the target is read-only")
    constants = bytearray(plan.constants)
    for offset, number in plan.numbers:
        struct.pack_into("q", constants, offset, number)
    temporaries = [_allocate(layout, False) for layout in plan.temporaries]
    buffers = Buffers([*inputs, np.frombuffer(constants, BYTE), *outputs, *temporaries])
    buffers.items = items
    if plan.parts is not None:
        outputs = _allocate_parts(plan, buffers)
    # Every check comes before the first write.
    for write in [TWINS[type(step)](step, buffers) for step in plan.steps]:
        write()
    return outputs


def _allocate(layout: Layout, is_zeroed: bool) -> Array:
    if is_zeroed:
        return np.zeros(layout.shape, layout.dtype, "F" if layout.letter == "f" else "C")
    return allocate(layout.shape, layout.dtype, layout.strides, layout.size * layout.dtype.itemsize)


def _allocate_parts(plan: Plan, buffers: Buffers) -> list[Array]:
    parts = plan.parts
    assert parts is not None
    ranges = list(parts.ranges(parts.bounds and buffers.view(parts.bounds).tolist()))
    letter, made = "f" if parts.is_fortran else "c", []
    for _, length in ranges:
        shape, dtype = parts.shape_for(length), native(parts.whole.dtype)
        layout = Layout(shape, dense_strides(shape, dtype.itemsize, letter), dtype, letter=letter)
        made.append(_allocate(layout, plan.starts_zeroed))
    buffers.items = (
        [np.expand_dims(part, parts.axis) for part in made] if parts.drops_axis else made
    )
    buffers.positions = [start for start, _ in ranges]
    return made
