"""A built-in op: a planner, and an adapter from libnd4j's convention to its arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, Unpack

from ndcore._backends.array_core import compiled_first
from ndcore._backends.selection import active_backend
from ndcore._dispatch.calling import run
from ndcore._dispatch.devices import described
from ndcore._dispatch.operands import Operand, dtype_of
from ndcore._dispatch.planner import Planner
from ndcore._interop.freezing import freeze
from ndcore._interop.stores import Unread, is_elsewhere, is_store, stand_in
from ndcore._libnd4j.invocation import Adapted, Invocation
from ndcore._libnd4j.op import Declaration, Op
from ndcore._libnd4j.registry import register
from ndcore._libnd4j.shape_info import ShapeInfo, shape_info_of

Adapter: TypeAlias = Callable[[Invocation], Adapted]

# These read a part of a store, or none of it, as their named functions do.
_SPARING_STORES = ("slice", "strided_slice", "gather", "gather_nd", "zeros_as", "ones_as")


class PlannedOp(Op):
    def __init__(
        self,
        planner: Planner,
        adapter: Adapter,
        relabel: Callable[..., Any] | None,
        **declared: Unpack[Declaration],
    ) -> None:
        super().__init__(planner.name, **declared)
        self._planner = planner.wrapped(planner.function, converts_outputs=self._converts_outputs)
        if planner.traits.get("reads_only_shapes"):
            self._read = _without_elements
        elif planner.name in _SPARING_STORES:
            self._read = _leaving_stores
        elif planner.traits.get("fills_like_input"):
            self._read = described
        self._adapter = adapter
        self._relabel = relabel

    def _execute(self, call: Invocation, inplace: bool) -> list[Any]:
        if call.outs is not None:
            return self._execute_into(call, call.outs, inplace)
        inputs, args = self._adapter(call)
        results = active_backend().replay(self._planner, inputs, args, None)
        if results is None:
            results = run(self._planner, _with_stores(inputs), args, None)
        return results if type(results) is list else [results]

    def _execute_into(self, call: Invocation, outs: Sequence[Any], inplace: bool) -> list[Any]:
        self._check_outputs(call, list(map(dtype_of, outs)))
        inputs, args = self._adapter(call)
        if inplace and self._relabel is not None and outs:
            return [self._relabel(outs[0], *args)]
        is_single = len(outs) == 1 == self.num_outputs
        if not is_single or active_backend().replay(self._planner, inputs, args, outs[0]) is None:
            run(self._planner, _with_stores(inputs), args, outs)
        return list(outs)

    def _infer(self, call: Invocation) -> list[ShapeInfo]:
        inputs, args = self._adapter(call)
        return output_infos(self._planner, inputs, args)


@compiled_first
def output_infos(
    planner: Planner, inputs: Sequence[Any], args: tuple[Any, ...], /
) -> list[ShapeInfo]:
    """The compiled form replays the recipe that running the op would."""
    plan = planner.plan(inputs, freeze(args), lists_outputs=True)
    return [shape_info_of(each) for each in plan.outputs]


def _without_elements(value: Any) -> Operand:
    return described(stand_in(value) if is_elsewhere(value) else value)


def _leaving_stores(value: Any) -> Operand:
    return Operand(Unread.of(value)) if is_store(value) else described(value)


def _with_stores(inputs: Sequence[Any]) -> list[Any]:
    """Each input that was left unread, as the store or the tensor that it is."""
    return [
        each.array.source if type(each) is Operand and type(each.array) is Unread else each
        for each in inputs
    ]


def builtin(
    planner: Planner, *, relabel: Callable[..., Any] | None = None, **declared: Unpack[Declaration]
) -> Callable[[Adapter], Adapter]:
    """Register a planner, with libnd4j's declaration, and the decorated function as its adapter.

    The planner's own type rule is the default. ``relabel(x, *args)`` replaces the plan in place.
    """
    declared.setdefault("input_types", planner.traits.get("input_types"))

    def decorate(adapter: Adapter) -> Adapter:
        register(PlannedOp(planner, adapter, relabel, **declared))
        return adapter

    return decorate


def in_input_order(planner: Planner, position: int = 0) -> Planner:
    """The same op with its result stored in the order of an input, as libnd4j mostly has it."""
    return planner.wrapped(
        lambda plan, *args: planner.function(plan, *args, order=plan.inputs[position].order)
    )
