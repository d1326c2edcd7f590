"""The value options that ``convert``, ``rearrange`` and ``batch`` share."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, TypeAlias

import numpy as np

from ndcore._core.arguments import choice
from ndcore._core.dtypes import FLOAT64, DType, is_castable, is_float, name_of
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan, ValueStage
from ndcore._core.records import require_no_holes
from ndcore._interop.operand_values import narrowed
from ndcore._ops.common import promoted

Groups: TypeAlias = Sequence[Shape] | None  # for each axis, the extents into which it is split


def value_operands(scale: Any, offset: Any, table: Any) -> tuple[tuple[Any, ...], tuple[str, ...]]:
    """The options that were given, as run-time operands, and their names."""
    if table is not None:
        if scale is None and offset is None:
            return (table,), ("table",)
        return (table,), ("table", "scale" if offset is None else "offset")  # to be refused
    if offset is None:
        return ((), ()) if scale is None else ((_factor(scale),), ("scale",))
    if scale is None:
        return (_factor(offset),), ("offset",)
    return (_factor(scale), _factor(offset)), ("scale", "offset")


def _factor(value: Any) -> Any:
    kind = type(value)
    if kind is np.ndarray:
        return value
    if kind is float or isinstance(value, np.generic):
        return np.asarray(value)
    if kind is int:
        return np.asarray(value if -(2**63) <= value < 2**63 else narrowed(value, FLOAT64))
    if kind is tuple or kind is list:
        kinds = set(map(type, value))
        if kinds == {float} or (kinds == {int} and max(value) < 2**63):
            return np.array(value)
    return value


class ValueOptions:
    """The options of one plan, whose inputs from 1 on are the operands that ``names`` lists."""

    def __init__(
        self,
        plan: Plan,
        sources: Sequence[DType],
        dtype: object,
        names: Sequence[str],
        rounding: object,
    ) -> None:
        if "table" in names and len(names) > 1:
            raise ArgumentError(f"takes a table or {names[1]}, not both")
        self._plan, self._sources, self._dtype = plan, sources, dtype
        self._operands = dict(zip(names, plan.inputs[1:], strict=False))
        self._nearest = choice(rounding, ("trunc", "nearest"), "rounding") == "nearest"

    def output(self, shape: Shape, order: str = "c") -> Layout:
        plan, table = self._plan, self._operands.get("table")
        if table is not None:
            self._check_table(table)
            return plan.typed_output(shape, self._dtype, table.dtype, order)
        is_untyped = self._dtype is None and plan.out is None
        source = promoted(self._sources) if is_untyped else self._sources[0]
        if self._operands and is_untyped and is_castable(source) and not is_float(source):
            raise DTypeError(f"scaling {source} needs a dtype or an out, such as dtype='float32'")
        return plan.typed_output(shape, self._dtype, source, order)

    def _check_table(self, table: Layout) -> None:
        names = sorted(set(map(name_of, self._sources)))
        if names not in (["uint8"], ["uint16"]):
            raise DTypeError(f"a table needs a uint8 or a uint16 source, got {' and '.join(names)}")
        entries = 256 ** self._sources[0].itemsize
        if not table.shape or table.shape[-1] != entries:
            raise ShapeError(
                f"a table for {names[0]} needs {entries} entries on its last axis, "
                f"got shape {table.shape}"
            )
        require_no_holes(self._plan.out)

    def stage(self, result: Layout, along: Shape | None, groups: Groups = None) -> ValueStage:
        """Shaped like the result, with the last two arguments as for ``spread``."""
        if (table := self._operands.get("table")) is not None:
            table = self._adjacent(table, result, along)
            rows = spread("table", table.select(table.ndim - 1, 0), result.shape, along, groups)
            return ValueStage(table=rows.retype(table.dtype, table.shape[-1:], table.strides[-1:]))
        views = {
            name: spread(name, factor, result.shape, along, groups)
            for name, factor in self._operands.items()
        }
        return ValueStage(views.get("scale"), views.get("offset"), None, self._nearest)

    def _adjacent(self, table: Layout, result: Layout, along: Shape | None) -> Layout:
        """With its entries side by side, in the result's dtype and byte order."""
        if table.ndim > 1 and (along is None or table.ndim > 2):
            raise ShapeError(
                f"a table is a vector, or with along has a row for each position; got {table.shape}"
            )
        if table.dtype == result.dtype and table.strides[-1] == table.dtype.itemsize:
            return table
        copy = self._plan.temporary(table.shape, result.dtype)
        self._plan.copy(table, copy, ValueStage(nearest=self._nearest))
        return copy


def split_axes(view: Layout, groups: Groups) -> Layout:
    for axis, extents in reversed(list(enumerate(groups or ()))):
        view = view.split(axis, *extents)
    return view


def spread(
    name: str, values: Layout, shape: Shape, along: Shape | None, groups: Groups = None
) -> Layout:
    """Values broadcast to a shape, whose axes are then split into ``groups``.

    A vector goes along the axes ``along`` of the latter instead, if there are such.
    """
    if along is None or values.ndim != 1:
        return split_axes(_broadcast(name, values, shape), groups)
    fine = shape if groups is None else tuple(extent for group in groups for extent in group)
    extents = [fine[axis] for axis in along]
    if values.shape[0] != prod(extents):
        if values.shape[0] != 1:
            raise ShapeError(
                f"{name} has {values.shape[0]} {'rows' if name == 'table' else 'values'}, "
                f"the axis that along names has length {prod(extents)}"
            )
        values = values.broadcast((prod(extents),))
    strides = dict(zip(along, values.split(0, *extents).strides, strict=True))
    return values.view(fine, tuple(strides.get(axis, 0) for axis in range(len(fine))))


def _broadcast(name: str, values: Layout, shape: Shape) -> Layout:
    try:
        return values.broadcast(shape)
    except ShapeError:
        lengths = [extent for extent in values.shape if extent != 1]
        fits = [
            str((extent, *[1] * (len(shape) - axis - 1)))
            for axis, extent in enumerate(shape)
            if lengths == [extent]
        ]
        hint = f"; give it shape {' or '.join(fits)}" if fits else ""
        raise ShapeError(
            f"{name} of shape {values.shape} does not broadcast to {shape}{hint}"
        ) from None
