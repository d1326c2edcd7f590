"""Running an op's planning function: on one call's own numbers, or on symbols for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from typing import Any, TypedDict, Unpack

from ndcore._backends import threads
from ndcore._core.dtypes import DType
from ndcore._core.errors import ArgumentError, ShapeError
from ndcore._core.layout import Layout, check_rank
from ndcore._core.lists import Items, summary_of
from ndcore._core.plan import Plan
from ndcore._core.symbols import LIMIT, Tape
from ndcore._dispatch.operands import Operand, as_operand
from ndcore._dispatch.type_rules import TypeRule, check_type, types_at

_numbers = count()
_VARYING_BITS = 2**32 - 2


class Traits(TypedDict, total=False):
    varying: Sequence[str]  # the arguments whose integers are run-time values, like extents
    takes_list: bool  # input 0 is a tuple of arrays, which the plan sees as ``items``
    takes_shapeless: bool
    reads_only_shapes: bool
    fills_like_input: bool  # of input 0, only the shape, the dtype and the order are read
    input_types: TypeRule
    converts_outputs: bool  # a supplied output may have another dtype than the result


class Planner:
    """A function ``(plan, *args)`` that writes one op's outputs and steps into the plan."""

    __slots__ = ("code", "function", "name", "takes_list", "traits", "varying")

    def __init__(self, name: str, function: Callable[..., None], **traits: Unpack[Traits]) -> None:
        self.name = name
        self.function = function
        self.traits = traits
        self.takes_list = traits.get("takes_list", False)
        parameters = function.__code__.co_varnames[1:]
        self.varying = [parameters.index(each) for each in traits.get("varying", ())]
        # All that the engine knows of an op.
        self.code = next(_numbers) << 32 | sum(2 << k for k in self.varying) | self.takes_list

    def wrapped(self, function: Callable[..., None], **changes: Unpack[Traits]) -> Planner:
        """One for another function of the same arguments."""
        other = Planner(self.name, function, **self.traits | changes | {"varying": ()})
        other.varying = self.varying
        other.code |= self.code & _VARYING_BITS
        return other

    def plan(
        self,
        arrays: Sequence[Any],
        args: tuple[Any, ...],
        outputs: Sequence[Operand] | None = None,
        *,
        lists_outputs: bool = False,
    ) -> Plan:
        """The plan for exactly these imported arrays and frozen arguments."""
        operands = self._operands(arrays)
        inputs = [operand.layout(buffer) for buffer, operand in enumerate(operands)]
        supplied = None if outputs is None else [operand.layout() for operand in outputs]
        plan = Plan(inputs, supplied, converts_outputs=self.traits.get("converts_outputs", False))
        if self.takes_list:
            plan.items = summary_of(_plain(arrays[0]))
        self._run(plan, args)
        if lists_outputs or supplied is not None:
            _list_outputs(plan, operands)
        return plan

    def trace(
        self,
        arrays: Sequence[Any],
        args: tuple[Any, ...],
        outputs: Sequence[Operand] | None,
        values: list[int],
        item_dtypes: Sequence[DType],
        item_ranks: tuple[int, int],
    ) -> tuple[Plan, Tape] | None:
        """The plan for any ``values`` that pass the tape's guards; None if there is no such plan.

        The values are in the order in which the engine reads them.
        """
        tape = Tape(values)
        symbols = iter(tape.inputs())
        operands = self._operands(arrays)
        inputs = [_traced(each.layout(buffer), symbols) for buffer, each in enumerate(operands)]
        supplied = None if outputs is None else [_traced(e.layout(), symbols) for e in outputs]
        plan = Plan(inputs, supplied, converts_outputs=self.traits.get("converts_outputs", False))
        if self.takes_list:
            totals = (next(symbols), next(symbols))
            by_axis = [tuple(islice(symbols, inputs[0].ndim)) for _ in range(3)]
            plan.items = Items(_plain(arrays[0]), tuple(item_dtypes), item_ranks, *totals, *by_axis)
        args = tuple([_varied(a, symbols) if k in self.varying else a for k, a in enumerate(args)])
        self._run(plan, args)
        if supplied is not None:
            if plan.parts is not None and plan.read_inputs() - {0}:
                return None  # the outputs' shapes depend on the elements of an input
            _list_outputs(plan, operands)
        return (plan, tape) if max(map(abs, tape.registers), default=0) < LIMIT else None

    def _operands(self, arrays: Sequence[Any]) -> list[Operand]:
        return list(map(as_operand, (arrays[0][0], *arrays[1:]) if self.takes_list else arrays))

    def _run(self, plan: Plan, args: tuple[Any, ...]) -> None:
        threads.settle()
        if not self.traits.get("takes_shapeless") and any(x.shapeless for x in plan.inputs):
            raise ShapeError("cannot take a shapeless (rank-0 empty) array")
        if self.takes_list:
            check_rank(plan.listed.ranks[1])
        for position, x in enumerate(plan.inputs):
            allowed = types_at(self.traits.get("input_types"), position)
            check_type(f"input {position}", x.dtype, allowed)
        self.function(plan, *args)


def planned(name: str, **traits: Unpack[Traits]) -> Callable[[Callable[..., None]], Planner]:
    return lambda function: Planner(name, function, **traits)


def _plain(items: tuple[Any, ...]) -> tuple[Any, ...]:
    if type(items[0]) is not Operand:
        return items
    return tuple([item.array if type(item) is Operand else item for item in items])


def _traced(layout: Layout, symbols: Iterator[int]) -> Layout:
    shape, strides = (tuple(islice(symbols, layout.ndim)) for _ in range(2))
    return layout._replace(shape=shape, strides=strides)


def _varied(value: Any, symbols: Iterator[int]) -> Any:
    if type(value) is tuple:
        return tuple([_varied(entry, symbols) for entry in value])
    return next(symbols) if type(value) is int else value


def part_bounds(plan: Plan, operands: Sequence[Operand]) -> list[int] | None:
    bounds = plan.parts and plan.parts.bounds
    if not bounds:
        return None
    if bounds.buffer == len(operands):
        return [value for _, value in plan.numbers]
    return operands[bounds.buffer].array.tolist()  # type: ignore[no-any-return]


def _list_outputs(plan: Plan, operands: Sequence[Operand]) -> None:
    if plan.parts is not None:
        plan.spell_out_parts(part_bounds(plan, operands))
    if plan.supplied is not None and len(plan.supplied) != len(plan.outputs):
        raise ArgumentError(f"has {len(plan.outputs)} results, got {len(plan.supplied)} outputs")
