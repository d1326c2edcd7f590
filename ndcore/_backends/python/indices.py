"""Copying and checking indices."""

from __future__ import annotations

from ndcore._core.dtypes import INT64, Array
from ndcore._core.errors import BoundsError


def checked_indices(indices: Array, extent: int) -> Array:
    """A private int64 copy, with negative indices counted from the end."""
    own = indices.copy()
    if own.size == 0:
        return own.astype(INT64)
    lowest, highest = int(own.min()), int(own.max())
    for index in (lowest, highest):
        if not -extent <= index < extent:
            raise BoundsError(f"index {index} is out of range for length {extent}")
    own = own.astype(INT64, copy=False)
    if lowest < 0:
        own[own < 0] += extent
    return own
