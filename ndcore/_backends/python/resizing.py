"""The ``Resize`` step over NumPy.

The order of every floating-point operation in the weights decides bytes of the result, and
``_engine/resizing/weights.c`` has the same.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ndcore._backends.python.buffers import Buffers
from ndcore._core.dtypes import Array
from ndcore._core.resize_step import FILTERS, Resize

_WEIGHT_BITS = 22
_BLOCK = 1 << 18  # elements in a temporary, unless one row or one reach has more
_LEAST_BAND = 16  # rows; each band repeats some of its neighbour's first pass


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


class _Taps(NamedTuple):
    """A row for each output. A short row repeats its last input, with a weight of 0."""

    inputs: Array
    weights: Array | None  # None where each output is a copy of one input


def _taps(name: str, inputs: int, outputs: int) -> _Taps:
    step = inputs / outputs
    if name == "nearest" or inputs == outputs:
        increments = np.full(outputs, step)
        increments[0] = step * 0.5
        return _Taps(np.minimum(increments.cumsum().astype(np.intp), inputs - 1)[:, None], None)

    radius, curve = _RADII_AND_CURVES[name]
    stretch = max(step, 1.0)
    centres = (np.arange(outputs)[:, None] + 0.5) * step
    starts = np.maximum((centres - radius * stretch + 0.5).astype(np.intp), 0)
    stops = np.minimum((centres + radius * stretch + 0.5).astype(np.intp), inputs)
    positions = starts + np.arange((stops - starts).max())
    values = np.where(positions < stops, curve((positions - centres + 0.5) * (1 / stretch)), 0.0)
    sums = values.cumsum(axis=1)[:, -1:]  # unlike sum, it adds in order
    weights = values / np.where(sums == 0, 1.0, sums) * (1 << _WEIGHT_BITS)
    rounded = (weights + np.copysign(0.5, weights)).astype(np.int32)
    return _Taps(np.minimum(positions, stops - 1), rounded)


def _resample(target: Array, source: Array, taps: _Taps) -> None:
    """Along axis 0."""
    inputs, weights = taps
    slices = max(_BLOCK // source[0].size, 1)
    outputs = max(slices // inputs.shape[1], 1)
    for first in range(0, len(target), outputs):
        block = slice(first, first + outputs)
        if weights is None:
            target[block] = source[inputs[block, 0]]
            continue
        sums = np.full(target[block].shape, 1 << (_WEIGHT_BITS - 1), np.int32)
        for tap in range(0, inputs.shape[1], slices):
            part = block, slice(tap, tap + slices)
            sums += np.einsum("jk,jk...->j...", weights[part], source[inputs[part]])
        target[block] = (sums >> _WEIGHT_BITS).clip(0, 255)


def _resize_band(
    target: Array, source: Array, rows: _Taps, columns: _Taps, is_height_first: bool
) -> None:
    height = len(target) if is_height_first else len(source)
    width = source.shape[1] if is_height_first else target.shape[1]
    between = np.empty((height, width, *source.shape[2:]), np.uint8)
    if is_height_first:
        _resample(between, source, rows)
        _resample(target.swapaxes(0, 1), between.swapaxes(0, 1), columns)
    else:
        _resample(between.swapaxes(0, 1), source.swapaxes(0, 1), columns)
        _resample(target, between, rows)


def _resize_in_bands(
    target: Array, source: Array, rows: _Taps, columns: _Taps, is_height_first: bool
) -> None:
    others = source.shape[2:]
    row = (source if is_height_first else target)[0].size  # between the passes
    if row * _LEAST_BAND > _BLOCK and math.prod(others) > 1:
        axis = 2 + others.index(max(others))
        for halves in zip(*(np.array_split(x, 2, axis) for x in (target, source)), strict=True):
            _resize_in_bands(halves[0], halves[1], rows, columns, is_height_first)
        return
    band = max(_BLOCK // row, _LEAST_BAND)
    if not is_height_first:
        band = max(band * len(target) // len(source), _LEAST_BAND)
    for first in range(0, len(target), band):
        part = slice(first, first + band)
        inputs = rows.inputs[part]
        low, high = inputs[0, 0], inputs[-1, -1]
        taps = _Taps(inputs - low, None if rows.weights is None else rows.weights[part])
        _resize_band(target[part], source[low : high + 1], taps, columns, is_height_first)


def _resize(target: Array, source: Array, name: str, is_height_first: bool) -> None:
    if target.size:
        rows, columns = (_taps(name, source.shape[k], target.shape[k]) for k in (0, 1))
        _resize_in_bands(target, source, rows, columns, is_height_first)


def resize(step: Resize, buffers: Buffers) -> Callable[[], None]:
    source, target = buffers.view(step.source), buffers.view(step.target)
    return partial(_resize, target, source, FILTERS[step.filter], step.is_height_first)
