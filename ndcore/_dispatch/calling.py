"""Running a planner: find or make its program, guard ``out``, hand back the caller's kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any, TypeVar

import numpy as np

from ndcore._backends.selection import active_backend
from ndcore._core.dtypes import Array
from ndcore._core.errors import ArgumentError, NdcoreError, ShapeError
from ndcore._core.layout import Layout
from ndcore._core.memory import flat_bytes, require_disjoint, require_writable, share_elements
from ndcore._core.plan import Plan
from ndcore._dispatch import plan_cache
from ndcore._dispatch.operands import Operand, as_operand
from ndcore._dispatch.plan_cache import Entry, lookup
from ndcore._interop import pytorch
from ndcore._interop.freezing import freeze
from ndcore._interop.importing import is_dask_array

_T = TypeVar("_T")
_tokens = count()
_DESCRIBED_INPUTS = 4


class Planner:
    """A function ``(plan, *args)`` that writes one op's outputs and steps into the plan."""

    __slots__ = ("function", "lazily", "name", "takes_shapeless", "token")

    def __init__(
        self,
        name: str,
        function: Callable[..., None],
        *,
        takes_shapeless: bool = False,
        lazily: Callable[..., Any] | None = None,
    ) -> None:
        self.name = name
        self.function = function
        self.takes_shapeless = takes_shapeless
        self.lazily = lazily  # serves a Dask array: ``(arrays, *args)``
        self.token = next(_tokens)

    def plan(
        self,
        inputs: Sequence[Operand],
        args: tuple[Any, ...],
        outputs: Sequence[Operand] | None = None,
        *,
        converts_outputs: bool = False,
    ) -> Plan:
        layouts = [operand.layout(buffer) for buffer, operand in enumerate(inputs)]
        if not self.takes_shapeless and any(operand.shapeless for operand in inputs):
            raise ShapeError("cannot take a shapeless (rank-0 empty) array")
        supplied = None if outputs is None else [operand.layout() for operand in outputs]
        plan = Plan(layouts, supplied, converts_outputs=converts_outputs)
        self.function(plan, *args)
        if supplied is not None and len(supplied) != len(plan.outputs):
            raise ArgumentError(f"has {len(plan.outputs)} results, got {len(supplied)} outputs")
        return plan


def call(planner: Planner, arrays: Sequence[Any], args: tuple[Any, ...], out: Any = None) -> Any:
    """The way in for every named function. A repeated call on ``ndarray``s ends in four lines."""
    try:
        entry = lookup(active_backend().fingerprint(planner.token, arrays, args, out))
        if entry is not None:
            return entry[0](arrays, out)
        if arrays and pytorch.is_tensor(arrays[0]):
            result = _repeat_on_tensors(planner, arrays, args, out)
            if result is not None:
                return result
        elif planner.lazily is not None and is_dask_array(arrays[0]):
            if out is not None:
                raise ArgumentError("takes no out with a Dask array; use dask.array.store")
            return planner.lazily(arrays, *freeze(args))
        inputs = [as_operand(array) for array in arrays]
        return run(planner, inputs, freeze(args), None if out is None else [out])
    except NdcoreError as error:
        raise in_context(error, planner.name, arrays) from error.__cause__


def _repeat_on_tensors(
    planner: Planner, arrays: Sequence[Any], args: tuple[Any, ...], out: Any
) -> Any:
    """The short way again, for ordinary tensors. None if the call needs the long way."""
    view = pytorch.quick_view
    views, target = list(map(view, arrays)), None if out is None else view(out)
    entry = lookup(active_backend().fingerprint(planner.token, views, args, target))
    if entry is None:
        return None
    result = entry.run(views, target)
    if out is not None:
        mark_written([out])
        return out
    if isinstance(result, list):
        return list(map(pytorch.from_numpy, result))
    return pytorch.from_numpy(result)


def prepare(planner: Planner, function: Callable[..., _T], *args: Any) -> _T:
    """Make a run-time operand for ``call``, naming the op in any error."""
    try:
        return function(*args)
    except NdcoreError as error:
        raise in_context(error, planner.name, ()) from error.__cause__


def in_context(error: NdcoreError, name: str, arrays: Sequence[Any]) -> NdcoreError:
    described = [
        f"{getattr(array, 'dtype', '')} {tuple(array.shape)}".lstrip()
        for array in arrays[:_DESCRIBED_INPUTS]
        if not getattr(array, "is_nested", False)
        and isinstance(getattr(array, "shape", None), tuple)
    ]
    more = ", ..." if len(arrays) > _DESCRIBED_INPUTS else ""
    inputs = f" (inputs: {', '.join(described)}{more})" if described else ""
    error.args = (f"{name}: {error}{inputs}",)
    return error


def run(
    planner: Planner,
    inputs: list[Operand],
    args: tuple[Any, ...],
    outs: list[Any] | None,
    *,
    converts_outputs: bool = False,
    like: Operand | None = None,
) -> Any:
    """Run on frozen arguments. New results are of the kind of ``like``, else of the first input."""
    if outs is not None:
        outputs = writable_operands(outs)
        entry = _entry(planner, inputs, args, outputs, converts_outputs)
        if endangered := [k for k in entry.read_inputs if overlaps(inputs[k], outputs)]:
            inputs = inputs.copy()
            for position in endangered:
                inputs[position] = snapshot(inputs[position])
            entry = _entry(planner, inputs, args, outputs, converts_outputs)
        results = entry.run([each.array for each in inputs], [each.array for each in outputs])
        mark_written(outs)
        return outs if isinstance(results, list) else outs[0]
    entry = _entry(planner, inputs, args, None, False)
    results = entry.run([each.array for each in inputs], None)
    export = (like or (inputs[0] if inputs else Operand(None))).export
    if isinstance(results, list):
        return [export(each, *traits) for each, traits in zip(results, entry.traits, strict=True)]
    return export(results, *entry.traits[0])


def writable_operands(outs: Sequence[Any]) -> list[Operand]:
    outputs = [as_operand(out, to_write=True) for out in outs]
    for output in outputs:
        require_writable(output.array)
    if len(outputs) > 1:
        require_disjoint([output.array for output in outputs])
    return outputs


def overlaps(operand: Operand, outputs: Sequence[Operand]) -> bool:
    return any(share_elements(operand.array, output.array) for output in outputs)


def snapshot(operand: Operand) -> Operand:
    return operand._replace(array=call(_SNAPSHOT, (operand.array,), ()))


def mark_written(outs: Sequence[Any]) -> None:
    for out in outs:
        if pytorch.is_tensor(out):
            pytorch.mark_written(out)


def _entry(
    planner: Planner,
    inputs: list[Operand],
    args: tuple[Any, ...],
    outputs: list[Operand] | None,
    converts_outputs: bool,
) -> Entry:
    backend = active_backend()
    arrays = [each.array for each in inputs]
    written = [each.array for each in outputs or ()]
    traits = tuple(
        [(k, e.letter, e.shapeless) for k, e in enumerate(inputs) if e.shapeless or e.letter != "c"]
    )
    key = None
    if not traits and not converts_outputs and (outputs is None or len(outputs) == 1):
        # The key under which ``call`` will look next time.
        key = backend.fingerprint(planner.token, arrays, args, written[0] if written else None)
    if key is None and (base := backend.fingerprint(planner.token, arrays + written, args, None)):
        key = (base, traits, converts_outputs, None if outputs is None else len(outputs))
    entry = lookup(key)
    if entry is None:
        plan = planner.plan(inputs, args, outputs, converts_outputs=converts_outputs)
        runner = partial(_view, plan.outputs[0]) if plan.is_view else backend.compile_plan(plan).run
        results = [(output.letter, output.shapeless) for output in plan.outputs]
        entry = Entry(runner, results, () if outputs is None else plan.read_inputs())
        if key is not None:
            plan_cache.store(key, entry, plan, args)
    return entry


def _view(layout: Layout, arrays: Sequence[Array], out: None) -> Array:
    memory, origin = flat_bytes(arrays[0])
    return np.ndarray(layout.shape, layout.dtype, memory, origin + layout.offset, layout.strides)


def _plan_snapshot(plan: Plan) -> None:
    plan.copy(plan.inputs[0], plan.output_like(plan.inputs[0]))


_SNAPSHOT = Planner("copying an input that overlaps out", _plan_snapshot)
