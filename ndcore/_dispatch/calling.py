"""The way through a call: import the arrays, guard ``out``, and let the backend run the planner."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ndcore._backends.array_core import compiled_first
from ndcore._backends.selection import active_backend
from ndcore._core.errors import ArgumentError, NdcoreError
from ndcore._core.memory import note_write, require_disjoint, require_writable, share_elements
from ndcore._core.plan import Plan
from ndcore._dispatch.devices import involves_a_device, run_for_device
from ndcore._dispatch.operands import KINDS, Operand, as_operand, mark_written, with_lists_matched
from ndcore._dispatch.planner import Planner, planned
from ndcore._interop.freezing import freeze
from ndcore._interop.operand_values import is_array, is_spelled

_T = TypeVar("_T")
_DESCRIBED_INPUTS = 4
_SPELLED_INTEGERS = frozenset({list, tuple, range, int})

# For arrays that are not in memory. Each is asked ``(planner, arrays, args, out)`` before anything
# is read, and gives the call's result or NotImplemented.
detours: list[Callable[[Planner, Sequence[Any], tuple[Any, ...], Any], Any]] = []


@compiled_first
def call(planner: Planner, arrays: Sequence[Any], args: tuple[Any, ...], out: Any = None) -> Any:
    """The way in for every op. The backend replays what it has seen for other shapes."""
    try:
        result = active_backend().replay(planner, arrays, args, out)
        return (
            run(planner, arrays, args, None if out is None else [out]) if result is None else result
        )
    except NdcoreError as error:
        named = (*arrays[0][: _DESCRIBED_INPUTS + 1], *arrays[1:]) if planner.takes_list else arrays
        raise in_context(error, planner.name, named) from error.__cause__


def run(
    planner: Planner,
    arrays: Sequence[Any],
    args: tuple[Any, ...],
    outs: Sequence[Any] | None,
) -> Any:
    """With every check. New results are of the kind of the first input."""
    args = freeze(args)
    if planner.takes_list:
        arrays = (_with_lists_read(tuple(arrays[0])), *arrays[1:])  # Only a replay takes ``Rows``.
        if not arrays[0]:
            raise ArgumentError("needs a sequence of at least one array")
    kinds = {*map(type, arrays), *map(type, outs or ())}
    item_kinds = set(map(type, arrays[0])) if planner.takes_list else set()
    are_plain = (kinds | item_kinds) - {tuple} <= {np.ndarray, *KINDS}
    if not are_plain and involves_a_device(planner, arrays, outs):
        return run_for_device(run, planner, arrays, args, outs)
    if not are_plain and (outs is None or len(outs) == 1):
        for detour in detours:
            result = detour(planner, arrays, args, outs[0] if outs else None)
            if result is not NotImplemented:
                return result
    inputs: list[Any] = list(map(as_operand, arrays[planner.takes_list :]))
    if planner.takes_list:
        inputs.insert(0, arrays[0] if item_kinds == {np.ndarray} else _imported(arrays[0]))
    backend = active_backend()
    if outs is None:
        return backend.run(planner, inputs, args, None, None)
    outputs = writable_operands(outs)

    def protect(positions: Sequence[int]) -> bool:
        """Replace those inputs that overlap an output by copies. Returns whether there were any."""
        before = inputs.copy()
        for k in positions:
            inputs[k] = _protected(inputs[k], outputs)
        return any(inputs[k] is not before[k] for k in positions)

    while (results := backend.run(planner, inputs, args, outputs, protect)) is None:
        pass
    for out, output in zip(outs, outputs, strict=True):
        mark_written(out)
        note_write(output.array)
    return list(outs) if isinstance(results, list) else outs[0]


def _imported(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return (as_operand(items[0]), *[as_operand(item).array for item in items[1:]])


def _with_lists_read(items: tuple[Any, ...]) -> tuple[Any, ...]:
    if _SPELLED_INTEGERS.isdisjoint(map(type, items)):
        return items
    arrays = [item if is_array(item) else as_operand(item).array for item in items]
    return tuple(with_lists_matched(arrays, list(map(is_spelled, items))))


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


def writable_operands(outs: Sequence[Any]) -> list[Operand]:
    outputs = [as_operand(out, to_write=True) for out in outs]
    for output in outputs:
        require_writable(output.array)
    if len(outputs) > 1:
        require_disjoint([output.array for output in outputs])
    return outputs


def _protected(value: Any, outputs: Sequence[Operand]) -> Any:
    """An input, or a tuple of them, clear of the outputs; the same object if it already is."""
    if type(value) is not tuple:
        return (
            protected(value, outputs)
            if type(value) is Operand
            else _protected_array(value, outputs)
        )
    items = tuple([_protected(item, outputs) for item in value])
    return value if all(new is old for new, old in zip(items, value, strict=True)) else items


def _protected_array(array: Any, outputs: Sequence[Operand]) -> Any:
    overlaps = any(share_elements(array, output.array) for output in outputs)
    return call(_snapshot, (array,), ()) if overlaps else array


def protected(operand: Operand, outputs: Sequence[Operand]) -> Operand:
    array = _protected_array(operand.array, outputs)
    return operand if array is operand.array else operand._replace(array=array)


@planned("copying an input that overlaps out")
def _snapshot(plan: Plan) -> None:
    plan.emit(plan.inputs[0], plan.inputs[0].order)
