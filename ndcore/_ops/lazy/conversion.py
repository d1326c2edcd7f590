"""A call of ``convert``, ``cast`` or ``permute``, in a form that can be cut into blocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ndcore._core.arguments import one_axis, permutation
from ndcore._core.dtypes import Array, DType
from ndcore._core.layout import Shape
from ndcore._ops.converting import convert

CONVERSIONS = ("convert", "cast", "permute", "transpose")


class Conversion(NamedTuple):
    """Each operand has the result's axes, with length 1 where it does not vary.

    A table has its entries on one more axis.
    """

    axes: Shape
    dtype: DType
    operands: Mapping[str, Any] = {}
    rounding: Any = "trunc"
    order: Any = "C"

    def of_block(self, block: Array, operands: Sequence[Array], out: Array | None = None) -> Array:
        options: dict[str, Any] = dict(zip(self.operands, operands, strict=True))
        if (table := options.get("table")) is not None:
            along = [axis for axis, n in zip(self.axes, table.shape, strict=False) if n != 1]
            table = table.reshape(-1, table.shape[-1])
            options = {"table": table, "along": along[0]} if along else {"table": table[0]}
        options |= {"rounding": self.rounding, "order": self.order, "out": out}
        return convert(block, self.axes, self.dtype, **options)


def conversion_of(
    name: str, rank: int, dtype: DType, operands: Sequence[Any], args: tuple[Any, ...]
) -> Conversion:
    """From a planner's arguments, which it has already checked."""
    if name == "cast":
        return Conversion(_axes(None, rank), dtype)
    if name != "convert":
        return Conversion(_axes(args[0], rank)[:: -1 if args[0] is None else 1], dtype)
    given, _, names, rounding, order, along = args
    axes = _axes(given, rank)
    position = None if along is None else axes.index(one_axis(along, rank))
    aligned = {
        name: _with_result_axes(operand, rank, position, name == "table")
        for name, operand in zip(names, operands, strict=True)
    }
    return Conversion(axes, dtype, aligned, rounding, order)


def _axes(given: object, rank: int) -> Shape:
    return tuple(range(rank)) if given is None else permutation(given, rank)


def _with_result_axes(operand: Any, rank: int, along: int | None, has_entries: bool) -> Any:
    own = operand.ndim - has_entries
    if along is not None and own == 1:
        return operand[(*[None] * along, slice(None), *[None] * (rank - along - 1))]
    return operand[(*[None] * (rank - own), ...)]
