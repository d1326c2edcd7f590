"""``rearrange``: splitting, permuting, repeating and merging axes by their names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import Any, SupportsIndex

from ndcore._backends.selection import active_backend
from ndcore._core.arguments import integer
from ndcore._core.errors import ArgumentError, NdcoreError, ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan, ValueStage
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.planner import Planner
from ndcore._interop.kinds import ArrayLike, Axis, DTypeLike, NamedAxes, Rounding, one_to_one
from ndcore._ops.exactness import require_exact
from ndcore._ops.items import PYTHON_VALUES, fitted
from ndcore._ops.patterns import Group, Pattern, along_axes, flat, named_axes, parsed, with_pattern
from ndcore._ops.values import ValueOptions, split_axes, value_operands

__all__ = ["rearrange"]

_OPTIONS = ("reverse", "out", "dtype", "scale", "offset", "rounding", "table", "along")
_DEFAULTS = (None, None, None, None, None, "trunc", None, None)


def axis_lengths(pattern: Pattern, shape: Shape, given: Mapping[str, object]) -> dict[str, int]:
    """The length of every name."""
    lengths = dict(pattern.counts)
    for name, length in given.items():
        if name not in pattern.names:
            raise ArgumentError(f"{name} has a length, and is not in the pattern")
        lengths[name] = integer(length, f"the length of {name}", least=0)
    for axis, (group, extent) in enumerate(zip(pattern.left, shape, strict=True)):
        unknown = [name for name in group if name not in lengths]
        known = prod([lengths[name] for name in group if name in lengths])
        if len(unknown) > 1:
            raise ArgumentError(f"needs the lengths of all but one of {', '.join(unknown)}")
        if (not known or extent % known) if unknown else known != extent:
            wanted = f"a multiple of {known}" if unknown else known
            raise ShapeError(f"axis {axis}, ({' '.join(group)}), has length {extent}, not {wanted}")
        lengths.update(dict.fromkeys(unknown, extent // known) if unknown else {})
    if missing := [name for name in flat(pattern.right) if name not in lengths]:
        raise ArgumentError(f"the new axis {missing[0]} needs a length")
    return lengths


def _plan_rearrange(
    plan: Plan,
    text: object,
    names: tuple[str, ...],
    given: Shape,
    reverse: object,
    dtype: object,
    operands: tuple[str, ...],
    rounding: object,
    along: object,
) -> None:
    x, items = plan.inputs[0], plan.items
    try:
        if items and (misfit := items.misfit()):
            raise ShapeError(f"item {misfit[0]} has shape {misfit[1]}, item 0 has {x.shape}")
        shape = (items.length, *x.shape) if items else x.shape
        pattern = parsed(text).for_rank(len(shape))
        lengths = axis_lengths(pattern, shape, dict(zip(names, given, strict=True)))
        order, flipped = flat(pattern.right), flat(named_axes(reverse, pattern.left, "reverse"))
        before, after = (
            [tuple(lengths[name] for name in group) for group in side] for side in pattern[:2]
        )
        values = ValueOptions(
            plan, items.dtypes if items else (x.dtype,), dtype, operands, rounding
        )
        result = values.output(tuple(map(prod, after)))
        target = split_axes(result, after)
        stage = values.stage(result, along_axes(along, pattern.left, order), after)
        if items:
            _place_items(plan, pattern.left, order, flipped, target, stage)
        else:
            source = _in_order(split_axes(x, before), flat(pattern.left), order, lengths)
            plan.copy(source.flip(map(order.index, flipped)), target, stage)
    except NdcoreError as error:
        raise with_pattern(error, text) from None


def _in_order(source: Layout, names: Group, order: Group, lengths: Mapping[str, int]) -> Layout:
    strides = dict(zip(names, source.strides, strict=True))
    return source.view(
        tuple(lengths[name] for name in order), tuple(strides.get(name, 0) for name in order)
    )


def _place_items(
    plan: Plan,
    left: Sequence[Group],
    order: Group,
    flipped: Group,
    target: Layout,
    stage: ValueStage,
) -> None:
    """The items cannot be one view, so it is the result that is seen in the input's order."""
    repeats = [name for name in order if name not in flat(left)]
    positions = [order.index(name) for name in (*flat(left), *repeats)]

    def as_input(view: Layout) -> Layout:
        return view.flip(map(order.index, flipped)).permute(
            [*positions, *range(len(order), view.ndim)]
        )

    axes = [axis for axis, group in enumerate(left[1:]) for _ in group] + [-1] * len(repeats)
    plan.place(as_input(target), len(left[0]), tuple(axes), stage.viewed(as_input))


plan_rearrange = Planner("rearrange", _plan_rearrange, varying=["given"])
plan_rearrange_list = Planner("rearrange", _plan_rearrange, varying=["given"], takes_list=True)


@one_to_one
def rearrange(
    x: ArrayLike,
    pattern: str,
    /,
    *,
    reverse: NamedAxes | None = None,
    out: ArrayLike = None,
    dtype: DTypeLike | SupportsIndex | None = None,
    scale: ArrayLike = None,
    offset: ArrayLike = None,
    rounding: Rounding | SupportsIndex = "trunc",
    table: ArrayLike = None,
    along: Axis | str | None = None,
    **lengths: Axis,
) -> Any:
    """Split, permute, repeat and merge axes by an einops pattern, in one pass, into a new array.

    Each side of ``->`` has names, groups in parentheses, ``1`` for an axis of length 1, and at
    most one ``...``. A new name with a length, or a number, repeats. A keyword that names an axis
    is its length, even if it also names an option. A list of arrays counts as stacked on axis 0.

    ``reverse`` names axes to read backwards. The value options are those of ``convert``; ``along``
    may be a name, and its vectors are in the result's order.

    >>> nd.rearrange(np.arange(8).reshape(2, 4), "h (w p) -> w (h p)", p=2)
    array([[0, 1, 4, 5],
           [2, 3, 6, 7]])
    """
    if isinstance(pattern, str) and (names := _options_named_in(pattern)):
        options = dict(
            zip(_OPTIONS, (reverse, out, dtype, scale, offset, rounding, table, along), strict=True)
        )
        reverse, out, dtype, scale, offset, rounding, table, along = _without_axes(
            options, names, lengths
        )
    planner = plan_rearrange
    if isinstance(x, (list, tuple)):
        planner, x = plan_rearrange_list, tuple(x)
    operands, given = value_operands(scale, offset, table)
    is_typed_list = planner.takes_list and (dtype is not None or out is not None)
    if given:
        sources = x if planner.takes_list else (x,)
        if not active_backend().is_plainly_exact(sources, operands, given):
            require_exact(planner, sources, operands, given, dtype, out)
    elif is_typed_list and not PYTHON_VALUES.isdisjoint(map(type, x)):
        x = tuple([prepare(planner, fitted, item, dtype, out) for item in x])
    args = (
        pattern,
        tuple(lengths),
        tuple(lengths.values()),
        reverse,
        dtype,
        given,
        rounding,
        along,
    )
    return call(planner, (x, *operands), args, out)


@lru_cache(maxsize=512)
def _options_named_in(pattern: str) -> frozenset[str]:
    try:
        return parsed(pattern).names.intersection(_OPTIONS)
    except NdcoreError:
        return frozenset()  # planning will say what is wrong, and for which input


def _without_axes(
    options: dict[str, Any], names: frozenset[str], lengths: dict[str, Any]
) -> list[Any]:
    """Move to ``lengths`` what was given under a name that the pattern has taken."""
    for name, default in zip(_OPTIONS, _DEFAULTS, strict=True):
        if name in names and options[name] is not default:
            lengths[name], options[name] = options[name], default
    return list(options.values())
