"""The steps that cross the backend seam. They name no op, and both backends run all of them.

A field is a layout, None, an integer or a tuple of integers. The engine takes each by its name, and
refuses to write one that lies in an input. A step never reads what it writes, but for a ``Copy`` of
each element onto itself. Castable dtypes of either byte order are converted; otherwise both sides
have one dtype.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from ndcore._core.layout import Layout, Shape

Step: TypeAlias = tuple[Any, ...]

# Where an item lies along an axis of its slot, by the share of the padding that comes before it.
AT_START, BEFORE_CENTER, AFTER_CENTER, AT_END = range(4)

PAD_MODES = ("constant", "reflect", "symmetric", "edge", "wrap")


class Copy(NamedTuple):
    """``target = source * scale + offset``, or ``table[source]``, over views of one shape.

    The table has one more axis, whose adjacent entries have the target's dtype.
    """

    source: Layout
    target: Layout
    scale: Layout | None = None
    offset: Layout | None = None
    table: Layout | None = None
    nearest: bool = False


class Reflow(NamedTuple):
    """Copy ``length`` elements, paired in C order, between views that share no shape."""

    source: Layout
    target: Layout
    source_start: int
    target_start: int
    length: int


class Pad(NamedTuple):
    """Copy the source to position ``before`` of the target, and write the rest by the mode.

    The mode is a position in ``PAD_MODES``. A constant is the ``fill``, which has rank 0. The
    source is empty only if the target is.
    """

    source: Layout
    target: Layout
    before: Shape
    mode: int
    fill: Layout | None = None


class Gather(NamedTuple):
    """Look up blocks by the coordinates along the last axis of ``indices``.

    With ``axis`` outer axes, the shapes are: source ``outer + indexed + inner``, indices
    ``batch + (len(indexed),)``, target ``outer + batch + inner``. The indices are checked before
    any step writes if ``checks_first``, and in any case as they are used.
    """

    source: Layout
    target: Layout
    indices: Layout
    axis: int
    checks_first: bool = True


class Repeat(NamedTuple):
    """Write each block as many times as ``counts`` says.

    With ``axis`` outer axes, the shapes are: source ``outer + counts.shape + inner``, target
    ``outer + (sum of counts,) + inner``.
    """

    source: Layout
    target: Layout
    counts: Layout
    axis: int


# The remaining steps go through the call's list of arrays, and move the items of dtype number
# ``kind``. ``piece`` is what to move of each element; its axes are the last ones of the other side.


class Join(NamedTuple):
    """Lay the items end to end along an axis, or flat in ``"c"`` or ``"f"`` order."""

    piece: Layout
    target: Layout
    kind: int
    axis: int
    is_flat: bool = False
    is_fortran: bool = False


class Place(NamedTuple):
    """Copy each item to its own slot. The first ``lead`` axes of the target count the slots.

    Each further axis walks the item's axis that ``axes`` names, or repeats for -1. Where several
    name one axis, they split it. A slot may be longer than its item on an axis that is not split,
    if there is a ``fill`` for the rest. A ``constant`` is written in place of the item's values.
    The last five layouts are shaped as in ``Copy``.
    """

    piece: Layout
    target: Layout
    kind: int
    lead: int
    axes: Shape
    alignments: Shape
    fill: Layout | None = None
    constant: Layout | None = None
    scale: Layout | None = None
    offset: Layout | None = None
    table: Layout | None = None
    nearest: bool = False


class Cut(NamedTuple):
    """The reverse of ``Join``: fill the items, which are the plan's new ``Parts``."""

    piece: Layout
    source: Layout
    axis: int
