"""The steps that cross the backend seam. They name no op, and both backends run all four.

The elements that one step reads are never those that it writes. ``Copy`` and ``Reflow`` convert
between castable dtypes of either byte order; otherwise both sides have one dtype.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ndcore._core.layout import Layout

# Source buffer, bytes added to the source's offset, target buffer, bytes added to the target's.
Place: TypeAlias = tuple[int, int, int, int]


class Copy(NamedTuple):
    """``target = source * scale + offset`` over views of one shape, once for each place."""

    source: Layout
    target: Layout
    places: Sequence[Place]
    scale: Layout | None = None
    offset: Layout | None = None
    nearest: bool = False


class Reflow(NamedTuple):
    """Copy ``length`` elements, paired in C order, between views that share no shape."""

    source: Layout
    target: Layout
    source_start: int
    target_start: int
    length: int


class Gather(NamedTuple):
    """Look up blocks by the coordinates along the last axis of ``indices``.

    With ``axis`` outer axes, the shapes are: source ``outer + indexed + inner``, indices
    ``batch + (len(indexed),)``, target ``outer + batch + inner``.
    """

    source: Layout
    target: Layout
    indices: Layout
    axis: int


class Repeat(NamedTuple):
    """Write each block as many times as ``counts`` says.

    With ``axis`` outer axes, the shapes are: source ``outer + counts.shape + inner``, target
    ``outer + (sum of counts,) + inner``.
    """

    source: Layout
    target: Layout
    counts: Layout
    axis: int


Step: TypeAlias = Copy | Reflow | Gather | Repeat
