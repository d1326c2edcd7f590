"""Calls that have a store among their arrays, of which each reads as little as it can."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ndcore._core.errors import ArgumentTypeError
from ndcore._dispatch.calling import run, writable_operands
from ndcore._dispatch.operands import as_operand
from ndcore._dispatch.planner import Planner
from ndcore._interop.stores import Store, as_store, is_store, stand_in
from ndcore._ops.converting import convert
from ndcore._ops.lazy import by_blocks, store_parts
from ndcore._ops.lazy.conversion import CONVERSIONS


def with_stores(planner: Planner, arrays: Sequence[Any], args: tuple[Any, ...], out: Any) -> Any:
    """NotImplemented leaves the call to go its usual way."""
    name, outs = planner.name, None if out is None else [out]
    inputs = [as_store(each) for each in arrays]
    target = as_store(out, to_write=True) if hasattr(out, "__setitem__") else out
    if name in CONVERSIONS and Store in (type(inputs[0]), type(target)):
        result = by_blocks.converted(planner, [inputs[0], *map(_read, inputs[1:])], args, target)
        return result if out is None else out
    if is_store(out):
        _require_memory(out)
    if planner.takes_list:
        items = [as_store(item) for item in arrays[0]]
        if Store not in map(type, items):
            return NotImplemented
        return run(planner, [_operands(map(_read, items)), *arrays[1:]], args, outs)
    if Store not in map(type, inputs):
        return NotImplemented

    described = _operands(stand_in(each) if type(each) is Store else each for each in inputs)
    plan = planner.plan(described, args, None if outs is None else writable_operands(outs))
    if name in store_parts.READERS and type(inputs[0]) is Store:
        part = store_parts.READERS[name](name, inputs[0], plan, list(map(_read, inputs[1:])), args)
        result = plan.outputs[0]
        return convert(part, None, result.dtype, order="F" if result.order == "f" else "C", out=out)
    needed = plan.read_inputs() | ({0} if plan.is_view else set())
    read = [_read(inputs[k]) if k in needed else each for k, each in enumerate(described)]
    return run(planner, _operands(read), args, outs)


def _read(value: Any) -> Any:
    return value.whole() if type(value) is Store else value


def _operands(values: Any) -> tuple[Any, ...]:
    return tuple(map(as_operand, values))


def _require_memory(out: Any) -> None:
    try:
        as_operand(out, to_write=True)
    except ArgumentTypeError as error:
        error.args = (f"{error}; only convert, permute and cast write to a store",)
        raise
