"""An op's declaration: names, arity and allowed types, and the checks that follow from them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypedDict, Unpack

from ndcore._core.dtypes import DType, native, row_of
from ndcore._core.errors import ArityError, DTypeError
from ndcore._dispatch.operands import Operand, as_operand
from ndcore._dispatch.type_rules import INHERIT, TypeRule, check_type, types_at
from ndcore._libnd4j.invocation import Invocation
from ndcore._libnd4j.shape_info import ShapeInfo

_MAX_REMEMBERED = 256
_MAX_REMEMBERED_INPUTS = 64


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

    # How ``execute`` reads an input.
    _read: Callable[[Any], Operand] = staticmethod(as_operand)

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
        self._has_output_rules = self.output_types is not None or self.same_mode
        counts = (min(self.num_inputs, 1), self.num_targs, self.num_iargs)
        self._least = [1 if count == -1 else count for count in counts]
        # The signatures of calls that have passed ``_check_call``, and need not be checked again.
        self._accepted: set[tuple[Any, ...]] = set()

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def _check_call(self, call: Invocation) -> None:
        for what, least in zip(("inputs", "targs", "iargs"), self._least, strict=True):
            if (given := len(getattr(call, what))) < least:
                raise ArityError(f"needs {least} or more {what}, got {given}")
        if self.input_types is not None:
            dtypes = [operand.dtype for operand in call.inputs]
            for position, dtype in enumerate(dtypes):
                check_type(f"input {position}", dtype, types_at(self.input_types, position))
            # The class of any other dtype, such as a string's, does not tell its name.
            if not all(row_of(dtype) and dtype.names is None for dtype in dtypes):
                return
        if len(call.inputs) <= _MAX_REMEMBERED_INPUTS and len(self._accepted) < _MAX_REMEMBERED:
            self._accepted.add(call.signature)

    def _check_outputs(self, call: Invocation, dtypes: Sequence[DType]) -> None:
        if not self._has_output_rules:
            return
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
