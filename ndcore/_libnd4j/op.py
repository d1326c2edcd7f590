"""An op's declaration: names, arity and allowed types, and the checks that follow from them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypedDict, Unpack

from ndcore._core.dtypes import DType, name_of, native
from ndcore._core.errors import ArityError, DTypeError
from ndcore._dispatch.type_rules import INHERIT, TypeRule, check_type, types_at
from ndcore._libnd4j.invocation import Invocation
from ndcore._libnd4j.shape_info import ShapeInfo


class Declaration(TypedDict, total=False):
    synonyms: Sequence[str]
    inputs: int
    outputs: int
    targs: int
    iargs: int
    inplace: bool
    input_types: TypeRule
    output_types: TypeRule
    same_mode: bool


class Op(ABC):
    """An entry of the registry.

    Counts follow libnd4j: -1 is one or more, and -2 any number. A type rule is None for any dtype,
    a set of dtype names, or a mapping from position to either. In same mode, a supplied output
    must have the dtype of its input.
    """

    _reads_only_shapes = False

    def __init__(self, name: str, **declared: Unpack[Declaration]) -> None:
        self.name = name
        self.synonyms = tuple(declared.get("synonyms", ()))
        self.num_inputs = declared.get("inputs", 1)
        self.num_outputs = declared.get("outputs", 1)
        self.num_targs = declared.get("targs", 0)
        self.num_iargs = declared.get("iargs", 0)
        self.inplace = declared.get("inplace", False)
        self.input_types = _read_only(declared.get("input_types"))
        self.output_types = _read_only(declared.get("output_types"))
        self.same_mode = declared.get("same_mode", False)
        # An op that declares no rule for its outputs insists on exactly the inferred dtype.
        self._converts_outputs = "output_types" in declared
        counts = (min(self.num_inputs, 1), self.num_targs, self.num_iargs)
        self._least = [1 if count == -1 else count for count in counts]

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def _check_call(self, call: Invocation) -> None:
        given = (len(call.inputs), len(call.targs), len(call.iargs))
        least = self._least
        if given[0] < least[0] or given[1] < least[1] or given[2] < least[2]:
            for what, needed, got in zip(("inputs", "targs", "iargs"), least, given, strict=True):
                if got < needed:
                    raise ArityError(f"needs {needed} or more {what}, got {got}")
        if self.input_types is None:
            return
        for position, operand in enumerate(call.inputs):
            allowed = types_at(self.input_types, position)
            if allowed is not None and name_of(operand.array.dtype) not in allowed:
                check_type(f"input {position}", operand.dtype, allowed)

    def _check_outputs(self, call: Invocation, dtypes: Sequence[DType]) -> None:
        inputs = [native(operand.dtype) for operand in call.inputs]
        for position, dtype in enumerate(dtypes):
            allowed = types_at(self.output_types, position)
            if self.same_mode and inputs:
                wanted = inputs[position if position < len(inputs) else 0]
                if native(dtype) != wanted:
                    raise DTypeError(f"output {position} has dtype {dtype}, needs {wanted}")
            elif not (allowed and INHERIT in allowed and native(dtype) in inputs):
                check_type(f"output {position}", dtype, allowed)

    @abstractmethod
    def _execute(self, call: Invocation, inplace: bool) -> list[Any]: ...

    @abstractmethod
    def _infer(self, call: Invocation) -> list[ShapeInfo]: ...


def _read_only(rule: TypeRule) -> TypeRule:
    return MappingProxyType(dict(rule)) if isinstance(rule, Mapping) else rule
