"""Integers that record what is done to them, so that one run of an op serves every shape.

An op is plain integer arithmetic. Run on symbols, it leaves that arithmetic on a tape, with a guard
for each comparison. Any other values that pass the guards would take the same path through the op,
so the engine can replay the tape in its place.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from numbers import Number
from typing import Any, cast

import numpy as np

# The engine knows these by position. The first four are guards, and write no register.
EQUAL, UNEQUAL, BELOW, AT_MOST, ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, LEAST, MOST = range(11)
_ARITHMETIC: dict[int, Callable[[int, int], int]] = {
    ADD: operator.add,
    SUBTRACT: operator.sub,
    MULTIPLY: operator.mul,
    DIVIDE: operator.floordiv,
    REMAINDER: operator.mod,
    LEAST: min,
    MOST: max,
}
_NEUTRAL = {ADD: 0, SUBTRACT: 0, MULTIPLY: 1, DIVIDE: 1}

# A replay gives up at this magnitude, so that its sums cannot overflow.
LIMIT = 2**62

Instruction = tuple[int, int, int, int]  # operation, result's register, operands' registers


class Tape:
    """Registers, which start with the inputs, and the instructions that fill the later ones."""

    def __init__(self, inputs: Iterable[int] = ()) -> None:
        self.registers = list(inputs)
        self.input_count = len(self.registers)
        self._instructions: list[Instruction] = []
        self._constants: dict[int, int] = {}
        self._recorded: dict[tuple[int, int, int], Any] = {}

    def inputs(self) -> list[int]:
        return cast("list[int]", [Symbol(self, k) for k in range(self.input_count)])

    def register_of(self, number: Symbol | int) -> int:
        if isinstance(number, Symbol):
            return number.register
        if number not in self._constants:
            self._constants[number] = len(self.registers)
            self.registers.append(int(number))
        return self._constants[number]

    def compute(self, operation: int, left: Any, right: Any) -> Any:
        if type(right) is int:
            if right == _NEUTRAL.get(operation):
                return left
            if right == 0 and operation == MULTIPLY:
                return 0
        key = (operation, self.register_of(left), self.register_of(right))
        if key not in self._recorded:
            result = _ARITHMETIC[operation](self.registers[key[1]], self.registers[key[2]])
            self._recorded[key] = Symbol(self, len(self.registers))
            self._instructions.append((operation, len(self.registers), key[1], key[2]))
            self.registers.append(result)
        return self._recorded[key]

    def compare(self, relation: int, left: Any, right: Any) -> bool:
        """Whether ``left`` is ``EQUAL`` to or ``BELOW`` ``right``, which a replay must find too."""
        a, b = concrete(left), concrete(right)
        holds = a == b if relation == EQUAL else a < b
        constant = a if type(left) is not Symbol else b if type(right) is not Symbol else 0
        if abs(constant) >= LIMIT:
            # The answer is the same for any value that a replay can reach, if it does reach one.
            left = right = left if isinstance(left, Symbol) else right
            relation, outcome = EQUAL, True
        else:
            outcome = holds
        first, second = self.register_of(left), self.register_of(right)
        opposite = (UNEQUAL if relation == EQUAL else AT_MOST, second, first)
        key = (relation, first, second) if outcome else opposite
        if key not in self._recorded:
            self._recorded[key] = None
            self._instructions.append((key[0], 0, key[1], key[2]))
        return holds

    def instructions_for(self, results: Sequence[int]) -> list[Instruction]:
        """The guards, and what they and the registers ``results`` depend on."""
        needed, kept = set(results), []
        for instruction in reversed(self._instructions):
            if instruction[0] <= AT_MOST or instruction[1] in needed:
                needed.update(instruction[2:])
                kept.append(instruction)
        return kept[::-1]


def _on_its_value(
    function: Callable[[Any, Any], Any], *, is_reflected: bool = False
) -> Callable[[Symbol, Any], Any]:
    """An operator that the tape cannot record, and that therefore ties it to the value."""

    def method(self: Symbol, other: Any) -> Any:
        if not isinstance(other, Number | np.generic | np.ndarray):
            return NotImplemented
        return (
            function(_tied(other), int(self)) if is_reflected else function(int(self), _tied(other))
        )

    return method


def _tied(value: Any) -> Any:
    return int(value) if isinstance(value, Symbol) else value


def _arithmetic(operation: int, *, is_reflected: bool = False) -> Callable[[Symbol, Any], Any]:
    unrecorded = _on_its_value(_ARITHMETIC[operation], is_reflected=is_reflected)

    def method(self: Symbol, other: Any) -> Any:
        if not isinstance(other, Symbol | int):
            return unrecorded(self, other)
        if is_reflected:
            return self.tape.compute(operation, other, self)
        return self.tape.compute(operation, self, other)

    return method


def _comparison(
    function: Callable[[Any, Any], Any],
    relation: int,
    *,
    is_reflected: bool = False,
    is_negated: bool = False,
) -> Callable[[Symbol, Any], Any]:
    unrecorded = _on_its_value(function)

    def method(self: Symbol, other: Any) -> Any:
        if not isinstance(other, Symbol | int):
            return unrecorded(self, other)
        left, right = (other, self) if is_reflected else (self, other)
        return self.tape.compare(relation, left, right) != is_negated

    return method


class Symbol:
    """Stands in for an ``int``, and gives what that would in any use but ``type``.

    What the tape cannot record goes through ``__index__``, which ties the tape to this very value.
    It does not inherit from ``int``, so that no C code can read it unnoticed.
    """

    __slots__ = ("register", "tape")

    def __init__(self, tape: Tape, register: int) -> None:
        self.tape = tape
        self.register = register

    __add__ = __radd__ = _arithmetic(ADD)
    __mul__ = __rmul__ = _arithmetic(MULTIPLY)
    __sub__ = _arithmetic(SUBTRACT)
    __rsub__ = _arithmetic(SUBTRACT, is_reflected=True)
    __floordiv__ = _arithmetic(DIVIDE)
    __rfloordiv__ = _arithmetic(DIVIDE, is_reflected=True)
    __mod__ = _arithmetic(REMAINDER)
    __rmod__ = _arithmetic(REMAINDER, is_reflected=True)
    __eq__ = _comparison(operator.eq, EQUAL)
    __ne__ = _comparison(operator.ne, EQUAL, is_negated=True)
    __lt__ = _comparison(operator.lt, BELOW)
    __ge__ = _comparison(operator.ge, BELOW, is_negated=True)
    __gt__ = _comparison(operator.gt, BELOW, is_reflected=True)
    __le__ = _comparison(operator.le, BELOW, is_reflected=True, is_negated=True)

    __and__ = __rand__ = _on_its_value(operator.and_)
    __or__ = __ror__ = _on_its_value(operator.or_)
    __xor__ = __rxor__ = _on_its_value(operator.xor)
    __lshift__ = _on_its_value(operator.lshift)
    __rlshift__ = _on_its_value(operator.lshift, is_reflected=True)
    __rshift__ = _on_its_value(operator.rshift)
    __rrshift__ = _on_its_value(operator.rshift, is_reflected=True)
    __truediv__ = _on_its_value(operator.truediv)
    __rtruediv__ = _on_its_value(operator.truediv, is_reflected=True)
    __pow__ = _on_its_value(operator.pow)
    __rpow__ = _on_its_value(operator.pow, is_reflected=True)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """``isinstance`` asks this, once the true type has not matched."""
        return int

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __neg__(self) -> Any:
        return 0 - self

    def __pos__(self) -> Any:
        return self

    __trunc__ = __floor__ = __ceil__ = __pos__

    def __invert__(self) -> Any:
        return -1 - self

    def __round__(self, digits: int = 0) -> int:
        return round(int(self), digits)

    def __abs__(self) -> Any:
        return self.tape.compute(MOST, self, -self)

    def __bool__(self) -> bool:
        return not self.tape.compare(EQUAL, self, 0)

    def __index__(self) -> int:
        self.tape.compare(EQUAL, self, concrete(self))
        return concrete(self)

    def __hash__(self) -> int:
        return hash(self.__index__())

    def __repr__(self) -> str:
        return repr(int(self))

    def __format__(self, spec: str) -> str:
        return format(int(self), spec)

    def __getattr__(self, name: str) -> Any:
        if not hasattr(int, name):
            raise AttributeError(f"'int' object has no attribute {name!r}")
        return getattr(int(self), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(int(self), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(_tied, inputs), **options)


def concrete(number: Symbol | int) -> int:
    """The value in the call that is being traced. Only for what no replay depends on."""
    return number.tape.registers[number.register] if isinstance(number, Symbol) else number


def _extreme(operation: int, first: Any, second: Any) -> int:
    symbol = first if type(first) is Symbol else second
    if type(symbol) is Symbol:
        return cast("int", symbol.tape.compute(operation, first, second))
    return _ARITHMETIC[operation](first, second)


def smaller(first: int, second: int) -> int:
    """``min`` without a guard, so that one tape serves whichever is smaller."""
    return _extreme(LEAST, first, second)


def larger(first: int, second: int) -> int:
    if type(first) is int and type(second) is int:
        return first if first > second else second
    return _extreme(MOST, first, second)
