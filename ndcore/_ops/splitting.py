"""Ops that cut one array into several."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

import numpy as np

from ndcore._core.arguments import integer, integers, one_axis
from ndcore._core.dtypes import INT64, Array
from ndcore._core.errors import ShapeError
from ndcore._core.layout import MAX_BYTES, Layout
from ndcore._core.lists import Parts
from ndcore._core.plan import Plan
from ndcore._core.symbols import larger, smaller
from ndcore._dispatch.calling import call, prepare
from ndcore._dispatch.planner import planned
from ndcore._interop.freezing import LONG_LIST, freeze
from ndcore._interop.importing import import_array
from ndcore._interop.kinds import ArrayLike, Axis, Integers, one_to_list, one_to_tuple
from ndcore._interop.operand_values import is_array

__all__ = ["split", "split_v", "unpack", "unstack"]


_FEW_BOUNDS = 16  # these are arguments; more become an array, which costs no Python for each


def cut_evenly(plan: Plan, axis: int, number: int, order: str, *, drops_axis: bool = False) -> None:
    x = plan.inputs[0]
    length = 1 if drops_axis else x.shape[axis] // number
    plan.output_parts(Parts(x, axis, number, length, None, drops_axis, order == "f"))


def _cut_at(plan: Plan, axis: int, bounds: Layout, order: str) -> None:
    plan.output_parts(
        Parts(plan.inputs[0], axis, bounds.shape[0] - 1, 0, bounds, False, order == "f")
    )


def _as_integers(values: object, what: str) -> Array | None:
    """A long list of integers as an int64 vector, clamped; else None."""
    if is_array(values):
        vector = import_array(values)
        if vector.ndim != 1 or vector.dtype.kind not in "iu" or len(vector) <= _FEW_BOUNDS:
            return None
        if vector.dtype.kind == "u" and vector.itemsize == 8:
            vector = np.minimum(vector, MAX_BYTES)
        return vector.astype(INT64, copy=False)
    if type(values) not in (list, tuple):
        values = freeze(values, LONG_LIST)
    if not isinstance(values, list | tuple) or len(values) <= _FEW_BOUNDS:
        return None
    if set(map(type, values)) != {int}:
        values = integers(freeze(values, len(values)), what)
    try:
        return np.fromiter(values, INT64, len(values))
    except OverflowError:
        return np.array([max(-MAX_BYTES, min(value, MAX_BYTES)) for value in values], INT64)


@planned("unstack")
def plan_unstack(plan: Plan, axis: object, order: str = "c") -> None:
    (x,) = plan.inputs
    axis = one_axis(axis, x.ndim)
    cut_evenly(plan, axis, x.shape[axis], order, drops_axis=True)


@one_to_tuple
def unstack(x: ArrayLike, axis: Axis = 0) -> tuple[Any, ...]:
    """A tuple of copies of x's slices along an axis, each without that axis.

    >>> nd.unstack(np.array([[1, 2], [3, 4]]), axis=1)
    (array([1, 3]), array([2, 4]))
    """
    return tuple(call(plan_unstack, (x,), (axis,)))


unpack = unstack


@planned("split", varying=["sections"])
def plan_split(plan: Plan, sections: object, axis: object, order: str = "c") -> None:
    x, *bounds = plan.inputs
    axis = one_axis(axis, x.ndim)
    length = x.shape[axis]
    if type(sections) is tuple:
        cuts = [larger(-length, smaller(cut, length)) for cut in integers(sections, "the indices")]
        bounds = [plan.integers((0, *cuts, length))]
    if bounds:
        return _cut_at(plan, axis, bounds[0], order)
    number = integer(sections, "the number of parts", least=1)
    plan.expect_outputs(number)
    if length % number:
        raise ShapeError(f"axis {axis} of length {length} does not split into {number} equal parts")
    return cut_evenly(plan, axis, number, order)


@one_to_list
def split(x: ArrayLike, indices_or_sections: Integers, axis: Axis = 0) -> list[Any]:
    """A list of copies: a number of equal parts, or the parts between the given indices.

    >>> nd.split(np.arange(4), 2)
    [array([0, 1]), array([2, 3])]
    """
    cuts, kind = None, type(indices_or_sections)
    if kind is not int and (kind not in (list, tuple) or len(indices_or_sections) > _FEW_BOUNDS):  # type: ignore[arg-type]
        cuts = prepare(plan_split, _as_integers, indices_or_sections, "the indices")
    if cuts is None:
        return call(plan_split, (x,), (indices_or_sections, axis))  # type: ignore[no-any-return]
    bounds = np.empty(len(cuts) + 2, INT64)
    bounds[0], bounds[1:-1], bounds[-1] = 0, cuts, MAX_BYTES
    return call(plan_split, (x, bounds), (None, axis))  # type: ignore[no-any-return]


@planned("split_v", varying=["sizes"])
def plan_split_v(
    plan: Plan, sizes: object, axis: object, must_cover: bool = False, order: str = "c"
) -> None:
    """If input 1 has the bounds, ``sizes`` is only their sum."""
    x, *given = plan.inputs
    axis = one_axis(axis, x.ndim)
    bounds = (0, *accumulate(integers(sizes, "the sizes", least=0)))
    if bounds[-1] > x.shape[axis] or (must_cover and bounds[-1] < x.shape[axis]):
        raise ShapeError(f"the sizes add up to {bounds[-1]}, axis {axis} has {x.shape[axis]}")
    _cut_at(plan, axis, given[0] if given else plan.integers(bounds), order)


def size_operands(sizes: object) -> tuple[tuple[Array, ...], object]:
    """The further inputs of ``plan_split_v``, and its first argument."""
    many = _as_integers(sizes, "the sizes")
    if many is None or many.min() < 0 or many.max() > MAX_BYTES // len(many):
        return (), sizes
    bounds = np.concatenate(([0], np.cumsum(many)))
    return (bounds,), int(bounds[-1])


@one_to_list
def split_v(x: ArrayLike, sizes: Integers, axis: Axis = 0) -> list[Any]:
    """A list of copies of consecutive parts with the given sizes, which add up to the axis.

    >>> nd.split_v(np.arange(5), [1, 4])
    [array([0]), array([1, 2, 3, 4])]
    """
    if isinstance(sizes, list) and len(sizes) <= _FEW_BOUNDS:
        return call(plan_split_v, (x,), (sizes, axis, True))  # type: ignore[no-any-return]
    bounds, total = prepare(plan_split_v, size_operands, sizes)
    return call(plan_split_v, (x, *bounds), (total, axis, True))  # type: ignore[no-any-return]
