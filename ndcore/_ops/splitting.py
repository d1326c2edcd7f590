"""Ops that cut one array into several."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from ndcore._core.arguments import integer, integers, one_axis
from ndcore._core.dtypes import INTEGERS
from ndcore._core.errors import ShapeError
from ndcore._core.layout import Layout
from ndcore._core.plan import Plan
from ndcore._core.steps import Place
from ndcore._dispatch.calling import call
from ndcore._interop.kinds import ArrayLike, Axis, Integers, one_to_many
from ndcore._libnd4j.invocation import Adapted, Invocation
from ndcore._libnd4j.planned_op import op
from ndcore._ops.common import AS_INPUT, result_order

__all__ = ["split", "split_v", "unpack", "unstack"]

_SCALAR_SHAPES = ((), (1,), (1, 1))


def _copy_parts(plan: Plan, parts: Sequence[Layout], order: Any) -> None:
    """Give each view of the input an output. Those of equal layout share a step."""
    order = result_order(order, plan.inputs[0])
    places: dict[Any, list[Place]] = defaultdict(list)
    for part in parts:
        target = plan.output(part.shape, part.dtype, order)
        places[part[:3], target[:3]].append((0, part.offset, target.buffer, 0))
    for (source, written), group in places.items():
        plan.copy_each(Layout(*source), Layout(*written), group)


def _cut(plan: Plan, axis: int, bounds: Sequence[int], order: Any) -> None:
    (x,) = plan.inputs
    plan.expect_outputs(len(bounds) - 1)
    ranges = [range(x.shape[axis])[start:stop] for start, stop in pairwise(bounds)]
    _copy_parts(plan, [x.slice(axis, part.start, len(part)) for part in ranges], order)


@op(
    "unstack",
    lambda call: ([call.x], (call.iargs[0], AS_INPUT)),
    synonyms=["unpack"],
    outputs=-1,
    iargs=1,
)
def _unstack(plan: Plan, axis: Any, order: Any) -> None:
    (x,) = plan.inputs
    axis = one_axis(axis, x.ndim)
    plan.expect_outputs(x.shape[axis])
    _copy_parts(plan, [x.select(axis, index) for index in range(x.shape[axis])], order)


@one_to_many
def unstack(x: ArrayLike, axis: Axis = 0) -> tuple[Any, ...]:
    """A tuple of copies of x's slices along an axis, each without that axis.

    >>> nd.unstack(np.array([[1, 2], [3, 4]]), axis=1)
    (array([1, 3]), array([2, 4]))
    """
    return tuple(call(_unstack, (x,), (axis, "c")))


unpack = unstack


def _adapt_split(call: Invocation) -> Adapted:
    x, axis = call.x, 0
    if call.has(1):
        looks_like_axis = [each.shape in _SCALAR_SHAPES for each in call.inputs[:2]]
        if not any(looks_like_axis):
            raise ShapeError("of two inputs, one must be the axis: a single number")
        # One-element data is told from the axis by its dtype, where that can tell.
        floats_first = x.dtype.kind not in "iu" and call.inputs[1].dtype.kind in "iu"
        position = int(not looks_like_axis[0] or (looks_like_axis[1] and floats_first))
        x = call.inputs[1 - position]
        if len(call.iargs) != 2:
            axis = call.first_integer(position, "the axis")
    return [x], (call.iargs[0], call.iargs[1] if len(call.iargs) == 2 else axis, AS_INPUT)


@op("split", _adapt_split, outputs=-1, iargs=1)
def _split(plan: Plan, sections: Any, axis: Any, order: Any) -> None:
    (x,) = plan.inputs
    axis = one_axis(axis, x.ndim)
    length = x.shape[axis]
    if type(sections) is tuple:
        return _cut(plan, axis, (0, *integers(sections, "the indices"), length), order)
    plan.expect_outputs(integer(sections, "the number of parts", least=1))
    # Upstream lets an empty array be split unevenly.
    if length % sections and (x.size or order != AS_INPUT):
        raise ShapeError(
            f"axis {axis} of length {length} does not split into {sections} equal parts"
        )
    return _cut(plan, axis, [length // sections * k for k in range(sections + 1)], order)


@one_to_many
def split(x: ArrayLike, indices_or_sections: Integers, axis: Axis = 0) -> list[Any]:
    """A list of copies: a number of equal parts, or the parts between the given indices.

    >>> nd.split(np.arange(4), 2)
    [array([0, 1]), array([2, 3])]
    """
    return call(_split, (x,), (indices_or_sections, axis, "c"))  # type: ignore[no-any-return]


def _adapt_split_v(call: Invocation) -> Adapted:
    axis = call.iargs[0] if call.iargs else call.first_integer(2, "the axis") if call.has(2) else 0
    return [call.x], (call.integers(1), axis, AS_INPUT)


@op("split_v", _adapt_split_v, inputs=2, outputs=-1, input_types={1: INTEGERS, 2: INTEGERS})
def _split_v(plan: Plan, sizes: Any, axis: Any, order: Any) -> None:
    (x,) = plan.inputs
    axis = one_axis(axis, x.ndim)
    bounds = [0, *accumulate(integers(sizes, "the sizes", least=0))]
    if bounds[-1] > x.shape[axis]:
        raise ShapeError(f"the sizes add up to {bounds[-1]}, axis {axis} has {x.shape[axis]}")
    _cut(plan, axis, bounds, order)


@one_to_many
def split_v(x: ArrayLike, sizes: Integers, axis: Axis = 0) -> list[Any]:
    """A list of copies of consecutive parts with the given sizes. What is left over is dropped.

    >>> nd.split_v(np.arange(5), [1, 3])
    [array([0]), array([1, 2, 3])]
    """
    return call(_split_v, (x,), (sizes, axis, "c"))  # type: ignore[no-any-return]
