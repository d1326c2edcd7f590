"""An op's declaration: names, arity and allowed types, and the checks that follow from them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeAlias, TypedDict, Unpack

from ndcore._core.dtypes import DType, name_of, native
from ndcore._core.errors import ArityError, DTypeError
from ndcore._libnd4j.invocation import Invocation
from ndcore._libnd4j.shape_info import ShapeInfo

Types: TypeAlias = frozenset[str] | None  # dtype names; None allows any
TypeRule: TypeAlias = Types | Mapping[int, Types]

# In a set of output types: the dtype of any input.
INHERIT = "inherit"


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

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def _check_call(self, call: Invocation) -> None:
        for what, declared, got in (
            ("inputs", min(self.num_inputs, 1), len(call.inputs)),
            ("targs", self.num_targs, len(call.targs)),
            ("iargs", self.num_iargs, len(call.iargs)),
        ):
            least = 1 if declared == -1 else declared
            if got < least:
                raise ArityError(f"needs {least} or more {what}, got {got}")
        if self.input_types is not None:
            for position, operand in enumerate(call.inputs):
                _check(f"input {position}", operand.dtype, _types_at(self.input_types, position))

    def _check_outputs(self, call: Invocation, dtypes: Sequence[DType]) -> None:
        inputs = [native(operand.dtype) for operand in call.inputs]
        for position, dtype in enumerate(dtypes):
            allowed = _types_at(self.output_types, position)
            if self.same_mode and inputs:
                wanted = inputs[position if position < len(inputs) else 0]
                if native(dtype) != wanted:
                    raise DTypeError(f"output {position} has dtype {dtype}, needs {wanted}")
            elif not (allowed and INHERIT in allowed and native(dtype) in inputs):
                _check(f"output {position}", dtype, allowed)

    @abstractmethod
    def _execute(self, call: Invocation, *, inplace: bool) -> list[Any]: ...

    @abstractmethod
    def _infer(self, call: Invocation) -> list[ShapeInfo]: ...


def _read_only(rule: TypeRule) -> TypeRule:
    return MappingProxyType(dict(rule)) if isinstance(rule, Mapping) else rule


def _types_at(rule: TypeRule, position: int) -> Types:
    return rule.get(position) if isinstance(rule, Mapping) else rule


def _check(what: str, dtype: DType, allowed: Types) -> None:
    if allowed is not None and name_of(dtype) not in allowed:
        names = ", ".join(sorted(allowed)).replace(INHERIT, "the dtype of an input")
        raise DTypeError(f"{what} has dtype {dtype}, needs one of: {names}")
