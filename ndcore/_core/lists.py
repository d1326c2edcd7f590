"""Lists of arrays, in and out, described so that a plan does not grow with their length."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ndcore._core.dtypes import Array, DType
from ndcore._core.layout import Layout, Shape, replaced


class Rows(Sequence[Array]):
    """A list of arrays that lie end to end in one: row k is ``values[offsets[k]:offsets[k + 1]]``.

    The offsets are a dense int64 vector. The engine walks them, and so makes no object for a row.
    """

    __slots__ = ("offsets", "values")

    def __init__(self, values: Array, offsets: Array) -> None:
        self.values, self.offsets = values, offsets

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, key: Any) -> Any:
        starts, stops = self.offsets[:-1][key], self.offsets[1:][key]
        if isinstance(key, slice):
            return [self.values[start:stop] for start, stop in zip(starts, stops, strict=True)]
        return self.values[starts:stops]

    def __iter__(self) -> Iterator[Array]:
        values = self.values
        return iter([values[start:stop] for start, stop in pairwise(self.offsets.tolist())])


class Items(NamedTuple):
    """The list that a call takes. Its first array is also the plan's input 0."""

    arrays: Sequence[Any]  # only for naming the culprit in an error
    dtypes: tuple[DType, ...]  # each once, in order of appearance
    ranks: tuple[int, int]  # the lowest and the highest
    length: int
    size: int  # of all together
    # For each axis of the first array. They mean nothing unless all ranks are equal.
    shortest: Shape
    longest: Shape
    totals: Shape

    def misfit(self, free_axes: Sequence[int] = ()) -> tuple[int, Shape] | None:
        """The position and shape of an item that differs from the first on another axis."""
        fixed = [k for k in range(len(self.longest)) if k not in free_axes]
        if self.ranks[0] == self.ranks[1] and all(
            self.shortest[k] == self.longest[k] for k in fixed
        ):
            return None
        first = self.arrays[0].shape
        return next(
            (position, array.shape)
            for position, array in enumerate(self.arrays)
            if array.ndim != len(first) or any(array.shape[k] != first[k] for k in fixed)
        )


def summary_of(arrays: Sequence[Any]) -> Items:
    shapes = [array.shape for array in arrays]
    ranks = set(map(len, shapes))
    columns = list(zip(*[shape for shape in shapes if len(shape) == len(shapes[0])], strict=True))
    return Items(
        arrays,
        tuple(dict.fromkeys(array.dtype for array in arrays)),
        (min(ranks), max(ranks)),
        len(arrays),
        sum(array.size for array in arrays),
        *(tuple(map(combine, columns)) for combine in (min, max, sum)),
    )


class Parts(NamedTuple):
    """The list that a call returns: ``number`` dense copies of ranges of one axis of ``whole``.

    Part k is ``whole[bounds[k]:bounds[k + 1]]`` along the axis, by Python's rules for slices.
    Without bounds, the parts follow each other and have one ``length``.
    """

    whole: Layout
    axis: int
    number: int
    length: int
    bounds: Layout | None
    drops_axis: bool
    is_fortran: bool

    def ranges(self, bounds: Sequence[int] | None) -> Iterator[tuple[int, int]]:
        """The start and length of each part."""
        if bounds is None:
            return ((k * self.length, self.length) for k in range(self.number))
        positions = range(self.whole.shape[self.axis])
        picked = (positions[start:stop] for start, stop in pairwise(bounds))
        return ((each.start, len(each)) for each in picked)

    def shape_for(self, length: int) -> Shape:
        return replaced(self.whole.shape, self.axis, *[length] * (not self.drops_axis))
