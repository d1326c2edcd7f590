"""Checks on structural arguments: integers, axes, shapes and choices."""

from __future__ import annotations

import reprlib
from collections.abc import Collection
from typing import TypeGuard

from ndcore._core.errors import ArgumentError, ArgumentTypeError, AxisError, ShapeError
from ndcore._core.layout import MAX_RANK, Shape, check_rank
from ndcore._core.symbols import Symbol

_INTEGER_TYPES = (int, Symbol)
_brief = reprlib.Repr()
_brief.maxtuple, _brief.maxlevel = 2 * MAX_RANK, 2
_brief.maxstring = _brief.maxother = 100


def shown(value: object) -> str:
    """An argument as a message quotes it: cut short, in case it is a whole array."""
    text = _brief.repr(value)
    return text if len(text) <= 300 else f"{text[:300]}..."


def is_whole_number(value: object) -> TypeGuard[int]:
    return type(value) in _INTEGER_TYPES


def integer(value: object, what: str, least: int | None = None) -> int:
    if not is_whole_number(value):
        raise ArgumentTypeError(f"{what} must be an integer, got {shown(value)}")
    if least is not None and value < least:
        raise ArgumentError(f"{what} must be at least {least}, got {shown(value)}")
    return value


def integers(value: object, what: str, least: int | None = None) -> Shape:
    """One integer, or a flat sequence of them, as a tuple."""
    values = value if type(value) is tuple else (value,)
    for entry in values:
        if type(entry) not in _INTEGER_TYPES:
            raise ArgumentTypeError(f"{what} must be integers, got {shown(value)}")
    if least is not None and any(entry < least for entry in values):
        raise ArgumentError(f"{what} must be at least {least}, got {shown(value)}")
    return values


def dimensions(value: object) -> Shape:
    shape = integers(value, "the dimensions")
    check_rank(len(shape))
    if any(extent < 0 for extent in shape):
        raise ShapeError(f"shape {shape} has a negative dimension")
    return shape


def pairs(value: object, count: int, what: str) -> list[Shape]:
    """``count`` pairs of amounts, broadcast from a number, a pair or a column, as in ``np.pad``."""
    nested = value if type(value) is tuple and all(type(r) is tuple for r in value) else (value,)
    rows = [integers(row, what, least=0) for row in nested]
    widths = {len(row) for row in rows}
    if len(rows) not in (1, count) or not (widths <= {1} or widths == {2}):
        raise ShapeError(f"{what} must be a number, a pair or {count} pairs, got {shown(value)}")
    return [(row[0], row[-1]) for row in (rows if len(rows) == count else rows * count)]


def one_axis(value: object, rank: int) -> int:
    axis = integer(value, "the axis")
    if not -rank <= axis < rank:
        raise AxisError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def distinct_axes(value: object, rank: int) -> Shape:
    axes = tuple([one_axis(axis, rank) for axis in integers(value, "the axes")])
    if len(set(axes)) != len(axes):
        raise ArgumentError(f"axes {shown(value)} repeat an axis")
    return axes


def permutation(value: object, rank: int) -> Shape:
    axes = distinct_axes(value, rank)
    if len(axes) != rank:
        raise ArgumentError(f"axes {shown(value)} must name each of the {rank} axes once")
    return axes


def choice(value: object, options: Collection[str], what: str) -> str:
    if not isinstance(value, str) or value not in options:
        raise ArgumentError(f"{what} must be one of {', '.join(options)}; got {shown(value)}")
    return value


def order_letter(value: object) -> str:
    return choice(value, ("C", "F", "c", "f"), "order").lower()
