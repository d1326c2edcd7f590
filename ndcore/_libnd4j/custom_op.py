"""Users' own ops, with the checks that built-in ops get."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias, TypeVar, Unpack

import numpy as np

from ndcore._backends.array_core import compiled_first
from ndcore._core.arguments import integer, integers
from ndcore._core.dtypes import FLOATS, INDICES, INTEGERS, as_dtype, name_of, native, require_plain
from ndcore._core.errors import ArgumentError, ArgumentTypeError, DTypeError, ShapeError
from ndcore._core.memory import are_one
from ndcore._dispatch.calling import protected, writable_operands
from ndcore._dispatch.operands import Operand, mark_written
from ndcore._dispatch.type_rules import INHERIT, TypeRule, Types
from ndcore._interop.freezing import freeze
from ndcore._libnd4j.invocation import Invocation, OpArguments
from ndcore._libnd4j.ndarray import NDArray, wrap
from ndcore._libnd4j.op import Declaration, Op
from ndcore._libnd4j.registry import register
from ndcore._libnd4j.shape_info import ShapeInfo, shape_info_of
from ndcore._ops.making import assign_into

ShapeFunction: TypeAlias = Callable[[list[Any], OpArguments], Sequence[ShapeInfo]]
Body: TypeAlias = Callable[[list[NDArray], list[NDArray], OpArguments], object]
_Body = TypeVar("_Body", bound=Body)

_GROUPS = {
    "ALL_INTS": INTEGERS,
    "ALL_FLOATS": FLOATS,
    "ALL_INDICES": INDICES,
    "INHERIT": frozenset({INHERIT}),
}


class CustomOp(Op):
    def __init__(
        self,
        name: str,
        shape: ShapeFunction | None,
        body: Body,
        value_inputs: Sequence[int],
        updates: bool,
        **declared: Unpack[Declaration],
    ) -> None:
        super().__init__(name, **declared)
        self._shape = shape
        self._body = body
        self._value_inputs = value_inputs
        self._updates = updates

    def _infer(self, call: Invocation) -> list[ShapeInfo]:
        if len(call.inputs) < self.num_inputs:
            call.input(self.num_inputs - 1)
        if self._shape is not None:
            infos = self._ask_shape_function(self._shape, call)
        elif self.num_outputs >= 0:
            infos = list(map(dense_info, call.inputs[: self.num_outputs]))
        else:
            infos = list(map(dense_info, call.inputs))
        if 0 <= self.num_outputs != len(infos):
            raise ArgumentError(f"declares {self.num_outputs} outputs, has shapes for {len(infos)}")
        if self._has_output_rules:
            self._check_outputs(call, [info.dtype for info in infos])
        return infos

    def _ask_shape_function(self, shape: ShapeFunction, call: Invocation) -> list[ShapeInfo]:
        given: list[Any] = list(map(dense_info, call.inputs))
        for position in filter(call.has, self._value_inputs):
            operand = call.inputs[position]._replace(array=call.values(position))
            given[position] = as_ndarray(operand, False)
        infos = shape(given, _arguments_of(call))
        if not isinstance(infos, list | tuple) or not {ShapeInfo}.issuperset(map(type, infos)):
            raise ArgumentTypeError(f"the shape function must return ShapeInfos, got {infos!r}")
        if self._updates:
            _require_like_input(infos[0] if infos else None, dense_info(call.x))
        return list(map(_made_dense, infos))

    def _execute(self, call: Invocation, inplace: bool) -> list[Any]:
        infos, inputs, outs = self._infer(call), call.inputs, call.outs
        if outs is None:
            outputs = list(map(_allocate, infos))
        else:
            outputs = writable_operands(outs)
            # In place and without a shape function, each output is the input that it is like.
            if not inplace or self._shape is not None:
                self._check_supplied(call, infos, outputs)
        is_updated = self._updates and (inplace or are_one(call.x.array, outputs[0].array))
        if outs is not None:
            inputs = inputs[:is_updated] + [protected(x, outputs) for x in inputs[is_updated:]]
        if self._updates and not is_updated:
            assign_into(outputs[0], inputs[0])
        try:
            self._body(
                [as_ndarray(each, False) for each in inputs],
                [as_ndarray(each, True) for each in outputs],
                _arguments_of(call),
            )
        finally:  # A body that fails may have written already.
            for out in outs or ():
                mark_written(out)
        if outs is not None:
            return list(outs)
        export = inputs[0].export if inputs else None
        if export is None:
            return [each.array for each in outputs]
        return [export(each.array, each.letter, each.shapeless) for each in outputs]

    def _check_supplied(
        self, call: Invocation, infos: list[ShapeInfo], outputs: list[Operand]
    ) -> None:
        if len(outputs) != len(infos):
            raise ArgumentError(f"has {len(infos)} results, got {len(outputs)} outputs")
        self._check_outputs(call, [output.dtype for output in outputs])
        for position, (info, output) in enumerate(zip(infos, outputs, strict=True)):
            if (output.shape, output.array.size) != (info.shape, info.size):
                raise ShapeError(f"output {position} has shape {output.shape}, needs {info.shape}")
            if not self._converts_outputs and native(output.dtype) != info.dtype:
                raise DTypeError(f"output {position} has dtype {output.dtype}, needs {info.dtype}")


def _arguments_of(call: Invocation) -> OpArguments:
    return tuple.__new__(OpArguments, (call.iargs, call.targs, call.bargs, call.dargs))


@compiled_first
def dense_info(operand: Operand, /) -> ShapeInfo:
    """The shape info of a dense copy."""
    layout = operand.layout()
    if layout.shapeless:
        return shape_info_of(layout)
    return ShapeInfo(layout.shape, layout.dtype, layout.order)


@compiled_first
def as_ndarray(operand: Operand, may_write: bool, /) -> NDArray:
    view = operand.array.view()
    if not may_write:
        view.flags.writeable = False
    return wrap(view, operand.letter, operand.shapeless)


def _made_dense(info: ShapeInfo) -> ShapeInfo:
    """Outputs are dense, whatever strides the shape function gave."""
    return info if info.is_empty else ShapeInfo(info.shape, info.dtype, info.order)


def _require_like_input(output: ShapeInfo | None, updated: ShapeInfo) -> None:
    if output is None or (output.shape, output.size) != (updated.shape, updated.size):
        raise ShapeError(f"updates input 0, so output 0 needs shape {updated.shape}, got {output}")
    if output.dtype != updated.dtype:
        raise DTypeError(f"updates input 0, so output 0 needs dtype {updated.dtype}, got {output}")


def _allocate(info: ShapeInfo) -> Operand:
    shape, dtype, order = info.shape, info.dtype, info.order
    require_plain(dtype)
    is_shapeless = not shape and info.is_empty
    array = np.zeros(0 if is_shapeless else shape, dtype, "F" if order == "f" else "C")
    return tuple.__new__(Operand, (array, order, is_shapeless, None))


def _types(spec: Any) -> Types:
    entries = spec if isinstance(spec, list | tuple | set | frozenset) else [spec]
    names: set[str] = set()
    for entry in entries:
        group = entry if isinstance(entry, str) else None
        if entry is None or group == "ANY":
            return None
        names |= _GROUPS.get(group or "") or {name_of(as_dtype(entry))}
    return frozenset(names)


def _type_rule(spec: Any) -> TypeRule:
    if isinstance(spec, Mapping):
        return {integer(key, "a position", least=0): _types(value) for key, value in spec.items()}
    return _types(spec)


def custom_op(
    name: str,
    *,
    shape: ShapeFunction | None = None,
    synonyms: Sequence[str] = (),
    inputs: SupportsIndex = 1,
    outputs: SupportsIndex = 1,
    targs: SupportsIndex = 0,
    iargs: SupportsIndex = 0,
    inplace: bool = False,
    input_types: Any = None,
    output_types: Any = None,
    same_mode: bool = False,
    value_inputs: Sequence[SupportsIndex] = (),
    updates: bool = False,
) -> Callable[[_Body], _Body]:
    """Register ``body(inputs, outputs, args)`` as an op for ``execute`` and ``infer``.

    The body reads a list of ``NDArray``s and fills another; new outputs start as zeros. ``args``
    has ``iargs``, ``targs``, ``bargs`` and ``dargs``. ``shape(infos, args)`` returns a
    ``ShapeInfo`` for each output; without it, output k is shaped like input k. The inputs at the
    positions in ``value_inputs`` reach it as read-only ``NDArray``s.

    With ``updates``, output 0 starts with the values of input 0: as a copy, or as that very memory
    when the op is run with ``inplace=True``.

    The counts are minimums, with -1 for one or more and -2 for any number. A type rule is a dtype,
    one of ``"ANY"``, ``"ALL_INTS"``, ``"ALL_FLOATS"``, ``"ALL_INDICES"`` and ``"INHERIT"``, a list
    of those, or a dict of them by position. Without ``output_types``, a supplied output must have
    the dtype that the shape function gives.
    """
    if isinstance(synonyms, str):
        synonyms = (synonyms,)
    declared = Declaration(
        synonyms=synonyms,
        inputs=integer(freeze(inputs), "inputs", least=-2),
        outputs=integer(freeze(outputs), "outputs", least=-1),
        targs=integer(freeze(targs), "targs", least=-2),
        iargs=integer(freeze(iargs), "iargs", least=-2),
        inplace=bool(inplace or updates),
        input_types=_type_rule(input_types),
        same_mode=same_mode,
    )
    if output_types is not None:
        declared["output_types"] = _type_rule(output_types)
    if shape is not None and not callable(shape):
        raise ArgumentTypeError(f"shape must be a function of (infos, args), got {shape!r}")
    if not isinstance(name, str):
        raise ArgumentTypeError('custom_op needs a name first, as in @custom_op("my_op")')

    positions = integers(freeze(value_inputs), "value_inputs", least=0)
    if updates and 0 in (declared["inputs"], declared["outputs"]):
        raise ArgumentError("an op that updates needs an input and an output")

    def decorate(body: _Body) -> _Body:
        register(CustomOp(name, shape, body, positions, bool(updates), **declared))
        return body

    return decorate
