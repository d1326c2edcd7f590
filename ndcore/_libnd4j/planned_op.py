"""A built-in op: a planner, and an adapter from libnd4j's convention to its arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Unpack

from ndcore._dispatch.calling import Planner, run
from ndcore._dispatch.operands import dtype_of
from ndcore._libnd4j.invocation import Adapted, Invocation, data_only
from ndcore._libnd4j.op import Declaration, Op
from ndcore._libnd4j.registry import register
from ndcore._libnd4j.shape_info import ShapeInfo, shape_info_of


class PlannedOp(Op):
    def __init__(
        self,
        planner: Planner,
        adapter: Callable[[Invocation], Adapted],
        relabel: Callable[..., Any] | None,
        **declared: Unpack[Declaration],
    ) -> None:
        super().__init__(planner.name, **declared)
        self._planner = planner
        self._adapter = adapter
        self._relabel = relabel

    def _execute(self, call: Invocation, *, inplace: bool) -> list[Any]:
        if call.outs is not None:
            self._check_outputs(call, [dtype_of(out) for out in call.outs])
        inputs, args = self._adapter(call)
        if inplace and self._relabel is not None and call.outs:
            return [self._relabel(call.outs[0], *args)]
        is_data = bool(inputs) and any(inputs[0].array is each.array for each in call.inputs)
        results = run(
            self._planner,
            inputs,
            args,
            None if call.outs is None else list(call.outs),
            converts_outputs=self._converts_outputs,
            like=inputs[0] if is_data else call.x,
        )
        return results if isinstance(results, list) else [results]

    def _infer(self, call: Invocation) -> list[ShapeInfo]:
        return [shape_info_of(each) for each in self._planner.plan(*self._adapter(call)).outputs]


def op(
    name: str,
    adapter: Callable[[Invocation], Adapted] = data_only,
    *,
    takes_shapeless: bool = False,
    lazily: Callable[..., Any] | None = None,
    relabel: Callable[..., Any] | None = None,
    **declared: Unpack[Declaration],
) -> Callable[[Callable[..., None]], Planner]:
    """Register a planning function under libnd4j's name and declaration.

    ``relabel(x, *args)`` replaces the plan when the op runs in place.
    """

    def decorate(function: Callable[..., None]) -> Planner:
        planner = Planner(name, function, takes_shapeless=takes_shapeless, lazily=lazily)
        register(PlannedOp(planner, adapter, relabel, **declared))
        return planner

    return decorate
