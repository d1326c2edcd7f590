"""Users' own ops, with the checks that built-in ops get."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, Unpack

import numpy as np

from ndcore._core.arguments import integer
from ndcore._core.dtypes import FLOATS, INDICES, INTEGERS, as_dtype, name_of, native, require_plain
from ndcore._core.errors import ArgumentError, ArgumentTypeError, DTypeError, ShapeError
from ndcore._dispatch.calling import protected, writable_operands
from ndcore._dispatch.operands import Operand, mark_written
from ndcore._dispatch.type_rules import INHERIT, TypeRule, Types
from ndcore._libnd4j.invocation import Invocation, OpArguments
from ndcore._libnd4j.ndarray import NDArray, wrap
from ndcore._libnd4j.op import Declaration, Op
from ndcore._libnd4j.registry import register
from ndcore._libnd4j.shape_info import ShapeInfo, layout_of, shape_info_of

ShapeFunction: TypeAlias = Callable[[list[ShapeInfo], OpArguments], Sequence[ShapeInfo]]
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
        self, name: str, shape: ShapeFunction | None, body: Body, **declared: Unpack[Declaration]
    ) -> None:
        super().__init__(name, **declared)
        self._shape = shape
        self._body = body

    def _infer(self, call: Invocation) -> list[ShapeInfo]:
        if len(call.inputs) < self.num_inputs:
            call.input(self.num_inputs - 1)
        inputs = [_describe(operand) for operand in call.inputs]
        if self._shape is None:
            infos: Any = inputs[: self.num_outputs] if self.num_outputs >= 0 else inputs
        else:
            infos = self._shape(inputs, call.arguments)
        if not isinstance(infos, list | tuple) or not all(type(i) is ShapeInfo for i in infos):
            raise ArgumentTypeError(f"the shape function must return ShapeInfos, got {infos!r}")
        if 0 <= self.num_outputs != len(infos):
            raise ArgumentError(f"declares {self.num_outputs} outputs, has shapes for {len(infos)}")
        self._check_outputs(call, [info.dtype for info in infos])
        return [_describe_dense(info) for info in infos]

    def _execute(self, call: Invocation, inplace: bool) -> list[Any]:
        infos, inputs = self._infer(call), call.inputs
        if call.outs is None:
            outputs = [_allocate(info) for info in infos]
        else:
            outputs = writable_operands(call.outs)
            self._check_supplied(call, infos, outputs)
            inputs = [protected(each, outputs) for each in inputs]
        self._body(
            [_as_ndarray(each, writable=False) for each in inputs],
            [_as_ndarray(each, writable=True) for each in outputs],
            call.arguments,
        )
        if call.outs is not None:
            for out in call.outs:
                mark_written(out)
            return list(call.outs)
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


def _describe(operand: Operand) -> ShapeInfo:
    layout = operand.layout()
    if layout.shapeless:
        return shape_info_of(layout)
    return ShapeInfo(layout.shape, layout.dtype, layout.order)


def _describe_dense(info: ShapeInfo) -> ShapeInfo:
    """Outputs are dense, whatever strides the shape function gave."""
    return info if info.is_empty else ShapeInfo(info.shape, info.dtype, info.order)


def _allocate(info: ShapeInfo) -> Operand:
    require_plain(info.dtype)
    layout = layout_of(info)
    array = np.zeros(layout.shape, info.dtype, "F" if info.order == "f" else "C")
    return Operand(array, info.order, layout.shapeless)


def _as_ndarray(operand: Operand, *, writable: bool) -> NDArray:
    view = operand.array.view()
    if not writable:
        view.flags.writeable = False
    return wrap(view, operand.letter, shapeless=operand.shapeless)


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
    inputs: int = 1,
    outputs: int = 1,
    targs: int = 0,
    iargs: int = 0,
    inplace: bool = False,
    input_types: Any = None,
    output_types: Any = None,
    same_mode: bool = False,
) -> Callable[[_Body], _Body]:
    """Register ``body(inputs, outputs, args)`` as an op for ``execute`` and ``infer``.

    The body reads a list of ``NDArray``s and fills another; new outputs start as zeros. ``args``
    has ``iargs``, ``targs``, ``bargs`` and ``dargs``. ``shape(infos, args)`` returns a
    ``ShapeInfo`` for each output; without it, output k is shaped like input k.

    The counts are minimums, with -1 for one or more and -2 for any number. A type rule is a dtype,
    one of ``"ANY"``, ``"ALL_INTS"``, ``"ALL_FLOATS"``, ``"ALL_INDICES"`` and ``"INHERIT"``, a list
    of those, or a dict of them by position. Without ``output_types``, a supplied output must have
    the dtype that the shape function gives.
    """
    if isinstance(synonyms, str):
        synonyms = (synonyms,)
    declared = Declaration(
        synonyms=synonyms,
        inputs=integer(inputs, "inputs", least=-2),
        outputs=integer(outputs, "outputs", least=-1),
        targs=integer(targs, "targs", least=-2),
        iargs=integer(iargs, "iargs", least=-2),
        inplace=inplace,
        input_types=_type_rule(input_types),
        same_mode=same_mode,
    )
    if output_types is not None:
        declared["output_types"] = _type_rule(output_types)
    if shape is not None and not callable(shape):
        raise ArgumentTypeError(f"shape must be a function of (infos, args), got {shape!r}")
    if not isinstance(name, str):
        raise ArgumentTypeError('custom_op needs a name first, as in @custom_op("my_op")')

    def decorate(body: _Body) -> _Body:
        register(CustomOp(name, shape, body, **declared))
        return body

    return decorate
