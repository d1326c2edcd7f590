"""Each output's inputs and weights, along one axis of a resize.

The order of every floating-point operation here decides bytes of the result, and the engine's
``weights.c`` has the same.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ndcore._core.dtypes import Array

WEIGHT_BITS = 22
_OPENCV_ONE = 2048  # the weight that stands for 1


class Taps(NamedTuple):
    """A row for each output. A short row repeats its last input, with a weight of 0."""

    inputs: Array
    weights: Array | None  # None where each output is a copy of one input


def _box(x: Array) -> Array:
    return np.where((x > -0.5) & (x <= 0.5), 1.0, 0.0)


def _bilinear(x: Array) -> Array:
    return np.where(abs(x) < 1, 1 - abs(x), 0.0)


def _bicubic(x: Array) -> Array:
    d = abs(x)
    near, far = (1.5 * d - 2.5) * d * d + 1, (((d - 5) * d + 8) * d - 4) * -0.5
    return np.where(d < 1, near, np.where(d < 2, far, 0.0))


def _sinc(x: Array) -> Array:
    angles = x * math.pi
    # The C library's sine, as in Pillow. NumPy's own may differ in the last bit.
    sines = np.fromiter(map(math.sin, angles.flat), np.float64, x.size).reshape(x.shape)
    ratios: Array = np.divide(sines, angles, out=np.ones_like(x), where=x != 0)
    return ratios


def _lanczos(x: Array) -> Array:
    return np.where((x >= -3) & (x < 3), _sinc(x) * _sinc(x / 3), 0.0)


_RADII_AND_CURVES = {
    "box": (0.5, _box),
    "bilinear": (1.0, _bilinear),
    "bicubic": (2.0, _bicubic),
    "lanczos": (3.0, _lanczos),
}


def taps_for(name: str, library: str, inputs: int, outputs: int, *, is_width: bool) -> Taps:
    if library == "opencv" and name != "nearest":
        return _two_taps(inputs, outputs, is_width)
    if name == "nearest" or inputs == outputs:
        positions = _nearest_positions(library, inputs, outputs)
        return Taps(np.minimum(positions.astype(np.intp), inputs - 1)[:, None], None)
    reach, weights = _antialiased(name, inputs, outputs)
    bits = _torch_precision(weights.max()) if library == "torch" else WEIGHT_BITS
    scaled = weights * (1 << bits)
    return Taps(reach, (scaled + np.copysign(0.5, scaled)).astype(np.int32) << (WEIGHT_BITS - bits))


def _nearest_positions(library: str, inputs: int, outputs: int) -> Array:
    if library == "torch":
        return np.arange(outputs, dtype=np.float32) * (np.float32(inputs) / np.float32(outputs))
    if library == "opencv":
        return np.arange(outputs) * (1 / (outputs / inputs))
    if library == "pillow16":
        return (np.arange(outputs) + 0.5) * (inputs / outputs)
    increments = np.full(outputs, inputs / outputs)
    increments[0] *= 0.5
    return increments.cumsum()


def _antialiased(name: str, inputs: int, outputs: int) -> tuple[Array, Array]:
    radius, curve = _RADII_AND_CURVES[name]
    step = inputs / outputs
    stretch = max(step, 1.0)
    centres = (np.arange(outputs)[:, None] + 0.5) * step
    starts = np.maximum((centres - radius * stretch + 0.5).astype(np.intp), 0)
    stops = np.minimum((centres + radius * stretch + 0.5).astype(np.intp), inputs)
    positions = starts + np.arange((stops - starts).max())
    values = np.where(positions < stops, curve((positions - centres + 0.5) * (1 / stretch)), 0.0)
    sums = values.cumsum(axis=1)[:, -1:]  # unlike sum, it adds in order
    return np.minimum(positions, stops - 1), values / np.where(sums == 0, 1.0, sums)


def _torch_precision(largest: float) -> int:
    """PyTorch keeps as many bits as leave the largest weight within an int16."""
    too_many = (bits for bits in range(WEIGHT_BITS) if int(0.5 + largest * (2 << bits)) >= 2**15)
    return next(too_many, WEIGHT_BITS)


def _two_taps(inputs: int, outputs: int, is_width: bool) -> Taps:
    """OpenCV's bilinear filter, which does not antialias."""
    positions = ((np.arange(outputs) + 0.5) * (1 / (outputs / inputs)) - 0.5).astype(np.float32)
    starts = np.floor(positions)
    fractions = positions - starts
    if is_width:
        fractions[(starts < 0) | (starts >= inputs - 1)] = 0
    weights = np.rint(np.stack([1 - fractions, fractions], axis=1) * _OPENCV_ONE)
    reach = starts.astype(np.intp)[:, None] + (0, 1)
    return Taps(reach.clip(0, inputs - 1), weights.astype(np.int32))
