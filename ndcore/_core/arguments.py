"""Checks on structural arguments: integers, axes, shapes and choices."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ndcore._core.errors import ArgumentError, ArgumentTypeError, AxisError, ShapeError
from ndcore._core.layout import Shape, check_rank


def integer(value: Any, what: str, least: int | None = None) -> int:
    if type(value) is not int:
        raise ArgumentTypeError(f"{what} must be an integer, got {value!r}")
    if least is not None and value < least:
        raise ArgumentError(f"{what} must be at least {least}, got {value}")
    return value


def integers(value: Any, what: str, least: int | None = None) -> Shape:
    """One integer, or a flat sequence of them, as a tuple."""
    values = value if type(value) is tuple else (value,)
    for entry in values:
        if type(entry) is not int:
            raise ArgumentTypeError(f"{what} must be integers, got {value!r}")
    if least is not None and values and min(values) < least:
        raise ArgumentError(f"{what} must be at least {least}, got {value}")
    return values


def dimensions(value: Any) -> Shape:
    shape = integers(value, "the dimensions")
    check_rank(len(shape))
    if shape and min(shape) < 0:
        raise ShapeError(f"shape {shape} has a negative dimension")
    return shape


def pairs(value: Any, count: int, what: str) -> list[Shape]:
    """``count`` pairs of amounts, broadcast from a number, a pair or a column, as in ``np.pad``."""
    nested = type(value) is tuple and all(type(row) is tuple for row in value)
    rows = [integers(row, what, least=0) for row in (value if nested else (value,))]
    widths = {len(row) for row in rows}
    if len(rows) not in (1, count) or not (widths <= {1} or widths == {2}):
        raise ShapeError(f"{what} must be a number, a pair or {count} pairs, got {value}")
    return [(row[0], row[-1]) for row in (rows if len(rows) == count else rows * count)]


def one_axis(value: Any, rank: int) -> int:
    axis = integer(value, "the axis")
    if not -rank <= axis < rank:
        raise AxisError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def distinct_axes(value: Any, rank: int) -> Shape:
    axes = tuple([one_axis(axis, rank) for axis in integers(value, "the axes")])
    if len(set(axes)) != len(axes):
        raise ArgumentError(f"axes {value} repeat an axis")
    return axes


def permutation(value: Any, rank: int) -> Shape:
    axes = distinct_axes(value, rank)
    if len(axes) != rank:
        raise ArgumentError(f"axes {value} must name each of the {rank} axes once")
    return axes


def choice(value: Any, options: Collection[str], what: str) -> str:
    if not isinstance(value, str) or value not in options:
        raise ArgumentError(f"{what} must be one of {', '.join(options)}; got {value!r}")
    return value


def order_letter(value: Any) -> str:
    return choice(value, ("C", "F", "c", "f"), "order").lower()
