"""The step that resamples images."""

from __future__ import annotations

from typing import NamedTuple

from ndcore._core.layout import Layout

FILTERS = ("nearest", "box", "bilinear", "bicubic", "lanczos")
MAX_SIDE = 2**24  # Pillow holds a side in a float32, so beyond this it has other weights


class Resize(NamedTuple):
    """Resample axes 0 and 1 of a uint8 view, one after the other, to the target's extents.

    Those four extents are from 1 to ``MAX_SIDE``, and all others are alike on both sides.
    """

    source: Layout
    target: Layout
    filter: int  # a position in FILTERS
    is_height_first: bool
