"""The value options that ``convert``, ``rearrange`` and ``batch`` share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.arguments import choice
from ndcore._core.dtypes import FLOAT64, DType, as_dtype, is_castable, is_float, name_of, native
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan, ValueStage
from ndcore._core.records import require_no_holes
from ndcore._interop.operand_values import narrowed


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
    if (kind is tuple or kind is list) and set(map(type, value)) == {float}:
        return np.array(value)
    return np.asarray(narrowed(value, FLOAT64)) if kind is int else value


class ValueOptions:
    """The options of one plan, whose inputs from 1 on are the operands that ``names`` lists."""

    def __init__(
        self, plan: Plan, source: DType, dtype: object, names: Sequence[str], rounding: object
    ) -> None:
        if "table" in names and len(names) > 1:
            raise ArgumentError(f"takes a table or {names[1]}, not both")
        self._plan, self._source, self._dtype = plan, source, dtype
        self._operands = dict(zip(names, plan.inputs[1:], strict=False))
        self._nearest = choice(rounding, ("trunc", "nearest"), "rounding") == "nearest"

    def output(self, shape: Shape, order: str = "c") -> Layout:
        plan, source, table = self._plan, self._source, self._operands.get("table")
        if table is not None:
            self._check_table(table)
            asked = native(table.dtype) if self._dtype is None else self._dtype
            return plan.typed_output(shape, asked, table.dtype, order)
        is_untyped = self._dtype is None and plan.out is None
        if self._operands and is_untyped and is_castable(source) and not is_float(source):
            raise DTypeError(f"scaling {source} needs a dtype or an out, such as dtype='float32'")
        return plan.typed_output(shape, self._dtype, source, order)

    def _check_table(self, table: Layout) -> None:
        if name_of(self._source) not in ("uint8", "uint16"):
            raise DTypeError(f"a table needs a uint8 or uint16 source, got {self._source}")
        entries = 256**self._source.itemsize
        if not table.shape or table.shape[-1] != entries:
            raise ShapeError(
                f"a table for {name_of(self._source)} needs {entries} entries on its last axis, "
                f"got shape {table.shape}"
            )
        if self._dtype is not None and as_dtype(self._dtype) != native(table.dtype):
            raise DTypeError(f"dtype is {as_dtype(self._dtype)}, the table has dtype {table.dtype}")
        require_no_holes(self._plan.out)

    def stage(self, target: Layout, along: int | None) -> ValueStage:
        """Shaped like the result, of which ``along`` is an axis."""
        if (table := self._operands.get("table")) is not None:
            return ValueStage(table=self._rows(table, target, along))
        views = {
            name: spread(name, factor, target.shape, along)
            for name, factor in self._operands.items()
        }
        return ValueStage(views.get("scale"), views.get("offset"), None, self._nearest)

    def _rows(self, table: Layout, target: Layout, along: int | None) -> Layout:
        if table.ndim > 1 and (along is None or table.ndim > 2):
            raise ShapeError(
                f"a table is a vector, or with along has a row for each position; got {table.shape}"
            )
        if table.dtype != target.dtype or table.strides[-1] != table.dtype.itemsize:
            given, table = table, self._plan.temporary(table.shape, target.dtype)
            self._plan.copy(given, table)
        rows = spread("table", table.select(table.ndim - 1, 0), target.shape, along)
        return rows.retype(table.dtype, table.shape[-1:], table.strides[-1:])


def spread(name: str, values: Layout, shape: Shape, along: int | None) -> Layout:
    """Values broadcast to a shape; a vector goes along the given axis, if there is one."""
    if along is not None and values.ndim == 1:
        if values.shape[0] != shape[along] and values.shape[0] != 1:
            raise ShapeError(
                f"{name} has {values.shape[0]} {'rows' if name == 'table' else 'values'}, "
                f"the axis that along names has length {shape[along]}"
            )
        values = values.split(0, values.shape[0], *[1] * (len(shape) - along - 1))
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
