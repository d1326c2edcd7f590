"""``batch``: stacking arrays of different sizes, each permuted, converted and padded on the way."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from ndcore._backends.selection import active_backend
from ndcore._core.arguments import choice, integers, shown
from ndcore._core.dtypes import Array, as_dtype, can_cast, is_castable
from ndcore._core.errors import ArgumentError, DTypeError, NdcoreError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.lists import Rows
from ndcore._core.plan import Plan
from ndcore._core.steps import AFTER_CENTER, AT_END, AT_START, BEFORE_CENTER
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.operands import dtype_of
from ndcore._dispatch.planner import planned
from ndcore._interop.freezing import freeze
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
from ndcore._ops.common import fill_value, promoted
from ndcore._ops.exactness import require_exact
from ndcore._ops.items import are_alike, listed, made_alike, result_dtype
from ndcore._ops.patterns import Group, along_axes, flat, named_axes, parsed, with_pattern
from ndcore._ops.values import ValueOptions, spread, value_operands

__all__ = ["batch"]

_ALIGNMENTS = {"start": AT_START, "center": BEFORE_CENTER, "end": AT_END}
_FEW_FILL_VALUES = 4096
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
    free = _ragged_axes(text, ragged, first.ndim)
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


def _ragged_axes(text: object, ragged: object, rank: int) -> list[int]:
    left = _axis_names(text, rank)[0]
    return [left.index(group) for group in named_axes(ragged, left, "ragged")]


def _mask(plan: Plan, geometry: _Geometry, spelling: object) -> None:
    dtype = as_dtype(bool if spelling is True else spelling)
    if not is_castable(dtype):
        raise DTypeError(f"the mask must be of bools, integers or floats, got {dtype}")
    shape = (plan.listed.length, *[geometry.extents[axis] for axis in geometry.ragged])
    target = plan.output(shape, dtype)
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
    # A few values are cast once. Of many, only those that land in the padding are.
    is_cast_later = can_cast(value.dtype, target.dtype) and value.size > _FEW_FILL_VALUES
    if value.dtype != target.dtype and not is_cast_later:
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
    mask: object,
    reverse: object,
    dtype: object,
    operands: tuple[str, ...],
    rounding: object,
    along: object,
    is_mixed: bool,
) -> None:
    """After the value options, one more input may hold the fill.

    ``is_mixed`` only keeps apart the recipes for items that went through ``made_alike``.
    """
    try:
        geometry = _geometry(plan, text, ragged, size, multiple_of, align)
        left, order = geometry.left, ("", *geometry.order)
        values = ValueOptions(plan, plan.listed.dtypes, dtype, operands, rounding)
        target = values.output((plan.listed.length, *[geometry.extents[a] for a in geometry.axes]))
        if mask is not False:
            plan.expect_outputs(2)
            _mask(plan, geometry, mask)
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
    plan: Plan,
    text: object,
    ragged: object,
    size: object,
    multiple_of: object,
    align: object,
    mask: object,
) -> None:
    try:
        _mask(plan, _geometry(plan, text, ragged, size, multiple_of, align), mask)
    except NdcoreError as error:
        raise with_pattern(error, text) from None


def _rows(
    items: Sequence[Any], pattern: Any, ragged: Any, fill: Any, dtype: Any, out: Any
) -> Sequence[Any]:
    def ragged_axes(rank: int) -> list[int]:
        return _ragged_axes(pattern, freeze(ragged), rank)

    return made_alike(items, result_dtype(dtype, out), ragged_axes, fill)


def _fill_operand(fill: Any, dtype: Any, out: Any, table: Any, items: Sequence[Any]) -> Array:
    """``items`` has an item of each dtype."""
    if dtype is not None:
        return values_for(fill, as_dtype(dtype))
    if out is not None or table is not None:
        return fill_value(fill, table if out is None else out)
    if len(items) == 1:
        return fill_value(fill, items[0])
    return values_for(fill, promoted(list(dict.fromkeys(map(dtype_of, items)))))


@overload
def batch(
    arrays: Iterable[ArrayLike], pattern: str | None = None, dtype: DTypeLike | None = None, *,
    ragged: NamedAxes | None = None, size: Integers | None = None, multiple_of: Integers = 1,
    align: Alignment = "start", fill: ArrayLike = 0, mask: Literal[True] | DTypeLike,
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
    mask: bool | DTypeLike = False,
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

    With ``mask=True``, or a dtype for it, the result is a pair. The mask is 1 on data, and has the
    batch axis and the ragged axes. ``reverse`` and the value options are those of ``rearrange``.

    ``arrays`` may be an Arrow column of lists. An empty item takes the others' dtype, and ``[]``
    takes their shape too.

    >>> nd.batch([[1, 2, 3], [4]], ragged=0, fill=-1)
    array([[ 1,  2,  3],
           [ 4, -1, -1]])
    """
    items = tuple(arrays) if type(arrays) is list else listed(plan_batch, arrays)
    operands, given = value_operands(scale, offset, table)
    needs_check = given and not active_backend().is_plainly_exact(items, operands, given)
    has_fill = type(fill) is not int or fill != 0
    if type(mask) is not bool and (mask is None or isinstance(mask, int | np.bool)):
        mask = bool(mask)
    # One plan has new results or supplied ones, so beside an out the mask is a call of its own.
    is_mask_apart = mask is not False and out is not None
    geometry = (pattern, ragged, size, multiple_of, align)
    args = (*geometry, not is_mask_apart and mask, reverse, dtype, given, rounding, along)

    # A recipe that is not mixed serves only arrays of one dtype and rank, so to replay one saves
    # a look at each item, which would cost a fifth of a batch of short rows.
    is_plain = type(items) is tuple and items and hasattr(items[0], "dtype")
    if is_plain and not (needs_check or is_mask_apart):
        try:
            border = (_fill_operand(fill, dtype, out, table, items[:1]),) if has_fill else ()
            inputs = (items, *operands, *border)
            result = active_backend().replay(plan_batch, inputs, (*args, False), out)
            if result is not None:
                return result if mask is False else tuple(result)
        except NdcoreError:
            pass  # The first item may not have the result's dtype. A true error comes again below.

    is_typed = not given and (dtype is not None or out is not None)
    is_mixed = is_typed if type(items) is Rows else not are_alike(items)
    if is_mixed:
        target = (dtype, out) if is_typed else (None, None)
        items = prepare(plan_batch, _rows, items, pattern, ragged, fill, *target)
    if needs_check:
        require_exact(plan_batch, items, operands, given, dtype, out)
    if has_fill and items:
        samples = (items.values,) if type(items) is Rows else items if is_mixed else items[:1]
        operands += (prepare(plan_batch, _fill_operand, fill, dtype, out, table, samples),)
    apart = call(_plan_mask, (items,), (*geometry, mask)) if is_mask_apart else None
    result = call(plan_batch, (items, *operands), (*args, is_mixed), out)
    return (result, apart) if is_mask_apart else result if mask is False else tuple(result)
