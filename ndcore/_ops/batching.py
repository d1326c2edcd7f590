"""``batch``: stacking arrays of different sizes, each permuted, converted and padded on the way."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from ndcore._core.arguments import choice, integers, shown
from ndcore._core.dtypes import Array, as_dtype
from ndcore._core.errors import ArgumentError, NdcoreError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._core.steps import AFTER_CENTER, AT_END, AT_START, BEFORE_CENTER
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.operands import dtype_of
from ndcore._dispatch.planner import planned
from ndcore._interop.importing import import_array
from ndcore._interop.kinds import (
    Alignment,
    ArrayLike,
    Axis,
    DTypeLike,
    Integers,
    NamedAxes,
    Rounding,
)
from ndcore._interop.operand_values import values_for
from ndcore._ops.common import listed
from ndcore._ops.patterns import Group, along_axes, flat, named_axes, parsed, with_pattern
from ndcore._ops.values import ValueOptions, spread, value_operands

__all__ = ["batch"]

_ALIGNMENTS = {"start": AT_START, "center": BEFORE_CENTER, "end": AT_END}
_MIRRORED = {AT_START: AT_END, BEFORE_CENTER: AFTER_CENTER, AT_END: AT_START}


class _Geometry(NamedTuple):
    left: tuple[Group, ...]  # an item's axes, by name
    order: Group  # the names in the result's order
    axes: Shape  # the item's axis for each of the result's, after the first
    ragged: Shape  # those that are padded, in that order
    extents: Shape  # of a slot, for each axis of an item
    alignment: int


def _axis_names(text: object, rank: int) -> tuple[tuple[Group, ...], Group]:
    pattern = parsed("... -> ..." if text is None else text).for_rank(rank)
    order = flat(pattern.right)
    if len(order) != rank or any(len(group) != 1 for group in (*pattern.left, *pattern.right)):
        raise ArgumentError("the pattern may only permute an item's axes")
    return pattern.left, order


def _for_each(value: object, count: int, what: str, least: int) -> Shape:
    numbers = integers(value, what, least)
    if len(numbers) not in (1, count):
        raise ArgumentError(f"{what} needs one number or {count}, got {shown(value)}")
    return numbers if len(numbers) == count else numbers * count


def _geometry(
    plan: Plan, text: object, ragged: object, size: object, multiple_of: object, align: object
) -> _Geometry:
    items, first = plan.listed, plan.inputs[0]
    left, order = _axis_names(text, first.ndim)
    free = [left.index(group) for group in named_axes(ragged, left, "ragged")]
    if misfit := items.misfit(free):
        raise ShapeError(
            f"item {misfit[0]} has shape {misfit[1]}, item 0 has {first.shape}; "
            "they may differ only on the axes that ragged lists"
        )
    if size is not None and not free:
        raise ArgumentError("size is the length of the ragged axes, and ragged lists none")
    extents = list(items.longest)
    units = _for_each(multiple_of, len(free), "multiple_of", 1)
    sizes = None if size is None else _for_each(size, len(free), "size", 0)
    for k, axis in enumerate(free):
        extents[axis] = -(-extents[axis] // units[k]) * units[k] if sizes is None else sizes[k]
        if sizes is not None and items.longest[axis] > sizes[k]:
            position = next(j for j, x in enumerate(items.arrays) if x.shape[axis] > sizes[k])
            name = left[axis][0] if left[axis][0].isidentifier() else axis
            raise ShapeError(
                f"item {position} has length {items.arrays[position].shape[axis]} on axis {name}, "
                f"above the size of {sizes[k]}"
            )
    axes = tuple(left.index((name,)) for name in order)
    alignment = _ALIGNMENTS[choice(align, _ALIGNMENTS, "align")]
    return _Geometry(
        left, order, axes, tuple(a for a in axes if a in free), tuple(extents), alignment
    )


def _mask(plan: Plan, geometry: _Geometry) -> None:
    shape = (plan.listed.length, *[geometry.extents[axis] for axis in geometry.ragged])
    target = plan.output(shape, np.dtype(bool))
    plan.place(
        target,
        1,
        geometry.ragged,
        alignments=(geometry.alignment,) * len(geometry.ragged),
        fill=plan.constant(False, target.dtype).broadcast(shape),
        constant=plan.constant(True, target.dtype),
    )


def _fill(plan: Plan, given: Layout | None, target: Layout, along: Shape | None) -> Layout:
    """In the result's dtype, and shaped like it."""
    value = plan.constant(np.zeros((), target.dtype), target.dtype) if given is None else given
    if value.dtype != target.dtype:
        converted = plan.temporary(value.shape, target.dtype)
        plan.copy(value, converted)
        value = converted
    return spread("fill", value, target.shape, along)


@planned("batch", varying=["size"], takes_list=True)
def plan_batch(
    plan: Plan,
    text: object,
    ragged: object,
    size: object,
    multiple_of: object,
    align: object,
    has_mask: bool,
    reverse: object,
    dtype: object,
    operands: tuple[str, ...],
    rounding: object,
    along: object,
) -> None:
    """After the value options, one more input may hold the fill."""
    try:
        geometry = _geometry(plan, text, ragged, size, multiple_of, align)
        left, order = geometry.left, ("", *geometry.order)
        values = ValueOptions(plan, plan.listed.dtypes, dtype, operands, rounding)
        target = values.output((plan.listed.length, *[geometry.extents[a] for a in geometry.axes]))
        if has_mask:
            plan.expect_outputs(2)
            _mask(plan, geometry)
        axis = along_axes(along, left, order)
        stage = values.stage(target, axis)
        given = plan.inputs[-1] if len(plan.inputs) > 1 + len(operands) else None
        fill = _fill(plan, given, target, axis)
        # Writing an axis backwards reads it backwards, but also moves the data to the other end.
        flipped = [order.index(name) for name in flat(named_axes(reverse, left, "reverse"))]
        alignment = geometry.alignment
        plan.place(
            target.flip(flipped),
            1,
            geometry.axes,
            stage.viewed(lambda view: view.flip(flipped)),
            alignments=tuple(
                _MIRRORED[alignment] if k in flipped else alignment for k in range(1, target.ndim)
            ),
            fill=fill.flip(flipped) if geometry.ragged else None,
        )
    except NdcoreError as error:
        raise with_pattern(error, text) from None


@planned("batch", varying=["size"], takes_list=True)
def _plan_mask(
    plan: Plan, text: object, ragged: object, size: object, multiple_of: object, align: object
) -> None:
    try:
        _mask(plan, _geometry(plan, text, ragged, size, multiple_of, align))
    except NdcoreError as error:
        raise with_pattern(error, text) from None


def _with_lists_read(items: tuple[Any, ...]) -> tuple[Any, ...]:
    """An empty list has no dtype of its own, and must not turn a batch of tokens into floats."""
    read = [import_array(item) if type(item) is list and item else item for item in items]
    if typed := [item for item in read if type(item) is not list]:
        return tuple([np.empty(0, dtype_of(typed[0])) if type(e) is list else e for e in read])
    return items


def _fill_operand(fill: Any, dtype: Any, *arrays: Any) -> Array:
    """The first of the arrays that is given has the result's dtype, or one that casts alike."""
    if dtype is not None:
        return values_for(fill, as_dtype(dtype))
    like = next(array for array in arrays if array is not None)
    return values_for(fill, dtype_of(like))


@overload
def batch(
    arrays: Iterable[ArrayLike], pattern: str | None = None, dtype: DTypeLike | None = None, *,
    ragged: NamedAxes | None = None, size: Integers | None = None, multiple_of: Integers = 1,
    align: Alignment = "start", fill: ArrayLike = 0, mask: Literal[True],
    reverse: NamedAxes | None = None, out: ArrayLike = None, scale: ArrayLike = None,
    offset: ArrayLike = None, rounding: Rounding = "trunc", table: ArrayLike = None,
    along: Axis | str | None = None,
) -> tuple[Any, Any]: ...  # fmt: skip
@overload
def batch(
    arrays: Iterable[ArrayLike], pattern: str | None = None, dtype: DTypeLike | None = None, *,
    ragged: NamedAxes | None = None, size: Integers | None = None, multiple_of: Integers = 1,
    align: Alignment = "start", fill: ArrayLike = 0, mask: bool = False,
    reverse: NamedAxes | None = None, out: ArrayLike = None, scale: ArrayLike = None,
    offset: ArrayLike = None, rounding: Rounding = "trunc", table: ArrayLike = None,
    along: Axis | str | None = None,
) -> Any: ...  # fmt: skip
def batch(
    arrays: Iterable[ArrayLike],
    pattern: str | None = None,
    dtype: DTypeLike | None = None,
    *,
    ragged: NamedAxes | None = None,
    size: Integers | None = None,
    multiple_of: Integers = 1,
    align: Alignment = "start",
    fill: ArrayLike = 0,
    mask: bool = False,
    reverse: NamedAxes | None = None,
    out: ArrayLike = None,
    scale: ArrayLike = None,
    offset: ArrayLike = None,
    rounding: Rounding = "trunc",
    table: ArrayLike = None,
    along: Axis | str | None = None,
) -> Any:
    """Stack arrays on a new first axis, and permute, convert and pad each in the same pass.

    ``pattern`` permutes one item, whose axes are then given by name or by number. Items may differ
    on the ``ragged`` axes. Each of those is padded with ``fill``, a value of the result, to
    ``size``, or else to the longest item rounded up to ``multiple_of``. ``align`` says where the
    data lies: ``"start"``, ``"center"`` or ``"end"``.

    With ``mask=True`` the result is a pair. The mask is true on data, and has the batch axis and
    the ragged axes. ``reverse`` and the value options are those of ``rearrange``.

    >>> nd.batch([[1, 2, 3], [4]], ragged=0, fill=-1)
    array([[ 1,  2,  3],
           [ 4, -1, -1]])
    """
    items = tuple(arrays) if type(arrays) is list else listed(plan_batch, arrays)
    if list in map(type, items):
        items = prepare(plan_batch, _with_lists_read, items)
    operands, given = value_operands(scale, offset, table)
    if items and (type(fill) is not int or fill):
        operands += (prepare(plan_batch, _fill_operand, fill, dtype, out, table, items[0]),)
    geometry = (pattern, ragged, size, multiple_of, align)
    # One plan has new results or supplied ones. The mask goes first, so that out is written last.
    apart = call(_plan_mask, (items,), geometry) if mask and out is not None else None
    args = (*geometry, bool(mask) and out is None, reverse, dtype, given, rounding, along)
    result = call(plan_batch, (items, *operands), args, out)
    return (result, apart) if apart is not None else tuple(result) if mask else result
