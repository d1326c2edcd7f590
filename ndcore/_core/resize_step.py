"""The step that resamples images."""

from __future__ import annotations

from typing import NamedTuple

from ndcore._core.layout import Layout

FILTERS = ("nearest", "box", "bilinear", "bicubic", "lanczos")
# Pillow has other code for its 16-bit modes, whose nearest filter breaks ties differently.
LIBRARIES = ("pillow", "torch", "opencv", "pillow16")
MAX_SIDE = 2**24  # Pillow holds a side in a float32, so beyond this it has other weights


class Resize(NamedTuple):
    """Resample axes 0 and 1 of a view, one after the other, to the target's extents.

    Those four extents are from 1 to ``MAX_SIDE``, and all others are alike on both sides.
    Elements are bytes, except that the nearest filter moves elements of any size.
    """

    source: Layout
    target: Layout
    filter: int  # a position in FILTERS
    library: int  # the position in LIBRARIES of the one whose arithmetic is followed
    is_height_first: bool = False
    # The last sample on axis 2 is alpha. The others are multiplied by it first, and divided last.
    has_alpha: bool = False
    rounds_to_even: bool = False  # only for OpenCV's bilinear filter
    # If this is not 0, the image has so many rows, and is the call's list of arrays laid end to end
    # along axis 0. They differ only in that axis, and the source is the first of them.
    listed_rows: int = 0
