"""The steps that move elements by an array of indices, or of flags.

Packed flags are a vector of uint64 words. Flag k is bit ``k % 64`` of word ``k // 64``.
"""

from __future__ import annotations

from typing import NamedTuple

from ndcore._core.layout import Layout, Shape


class Take(NamedTuple):
    """``target[p] = source[*indices[:, *p], *p]`` for each position p of the target.

    The first axis of the indices holds one or more coordinates, for as many first axes of the
    source. The other axes of both are broadcast to the target's. The indices are checked before any
    step writes if ``checks_first``, and in any case as they are used.
    """

    source: Layout
    target: Layout
    indices: Layout
    checks_first: bool


class Put(NamedTuple):
    """``Take`` with the sides exchanged. Of writes to one element, the last in C order stays."""

    source: Layout
    target: Layout
    indices: Layout
    checks_first: bool


class Select(NamedTuple):
    """Copy ``source`` where the condition is not zero, and else ``other``. All have one shape.

    Any of them may be the very elements of the target.
    """

    source: Layout
    target: Layout
    other: Layout
    condition: Layout


class Pack(NamedTuple):
    """Pack a flag for each element of a vector: whether it is not zero. Spare bits are zeros.

    The summary is two int64: the number of set flags, and the position after the last of them.
    """

    source: Layout
    target: Layout
    summary_target: Layout


class Compress(NamedTuple):
    """Copy the positions of the middle axis whose packed flags are set.

    Both sides are dense, of rank 3 and of one dtype. The target has a position for each set flag.
    """

    source: Layout
    target: Layout
    flags: Layout


class Locate(NamedTuple):
    """Write a dense row of int64 for each set flag: its coordinates, in C order, in ``shape``."""

    flags: Layout
    target: Layout
    shape: Shape
