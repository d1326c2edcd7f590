"""The table that turns an image's bytes into a model's floats."""

from __future__ import annotations

import numpy as np

from ndcore._core.arguments import shown
from ndcore._core.dtypes import Array, is_castable
from ndcore._core.errors import ArgumentError, ArgumentTypeError, ShapeError
from ndcore._interop.importing import import_array


def normalization_table(mean: object, std: object) -> Array:
    means, deviations = _for_each_channel(mean, "mean"), _for_each_channel(std, "std")
    if means.size != deviations.size and 1 not in (means.size, deviations.size):
        raise ShapeError(f"normalization: mean has {means.size} values, and std {deviations.size}")
    if not deviations.all():
        raise ArgumentError(f"normalization: std must not be 0, got {shown(std)}")
    fractions = np.arange(256, dtype=np.float32) / 255
    table: Array = (fractions - means[..., None]) / deviations[..., None]
    return table


def _for_each_channel(values: object, name: str) -> Array:
    array = import_array(values)
    if not is_castable(array.dtype):
        raise ArgumentTypeError(f"normalization: {name} must be numbers, got {shown(values)}")
    if array.ndim > 1 or not array.size:
        raise ShapeError(
            f"normalization: {name} must be a number, or one for each channel; "
            f"got shape {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ArgumentError(f"normalization: {name} must be finite, got {shown(values)}")
    return array.astype(np.float32)
