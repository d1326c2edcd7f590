"""The ``Resize`` step over NumPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ndcore._backends.python.buffers import Buffers
from ndcore._backends.python.resize_taps import WEIGHT_BITS, Taps, taps_for
from ndcore._core.dtypes import Array
from ndcore._core.resize_step import FILTERS, LIBRARIES, Resize

_BLOCK = 1 << 18  # elements in a temporary, unless one row or one reach has more


def _resample(source: Array, taps: Taps) -> Array:
    """Along axis 0, as Pillow and PyTorch do."""
    inputs, weights = taps
    if weights is None:
        return source[inputs[:, 0]]
    result = np.empty((len(inputs), *source.shape[1:]), np.uint8)
    slices = max(_BLOCK // source[0].size, 1)
    outputs = max(slices // inputs.shape[1], 1)
    for first in range(0, len(result), outputs):
        block = slice(first, first + outputs)
        sums = np.full(result[block].shape, 1 << (WEIGHT_BITS - 1), np.int32)
        for tap in range(0, inputs.shape[1], slices):
            part = block, slice(tap, tap + slices)
            sums += np.einsum("jk,jk...->j...", weights[part], source[inputs[part]])
        result[block] = (sums >> WEIGHT_BITS).clip(0, 255)
    return result


def _products(source: Array, taps: Taps) -> Array:
    products: Array = np.einsum("jk,jk...->kj...", taps.weights, source[taps.inputs])  # type: ignore[arg-type]
    return products


def _both_passes(step: Resize, source: Array, first: Taps, second: Taps) -> Array:
    """``first`` goes along axis 0 and ``second`` along axis 1. The result has the two swapped."""
    if LIBRARIES[step.library] != "opencv" or first.weights is None:
        return _resample(_resample(source, first).swapaxes(0, 1), second)
    left, right = _products(source, first)
    upper, lower = _products(((left + right) >> 4).swapaxes(0, 1), second)
    quarters = (upper >> 16) + (lower >> 16)
    rounded: Array = np.rint(quarters / 4) if step.rounds_to_even else (quarters + 2) >> 2
    return rounded


def _premultiplied(pixels: Array) -> Array:
    products = pixels[..., :-1] * pixels[..., -1:].astype(np.uint16) + 128
    colours = ((products + (products >> 8)) >> 8).astype(np.uint8)
    return np.concatenate([colours, pixels[..., -1:]], axis=-1)


def _divide_by_alpha(pixels: Array) -> None:
    colours, alpha = pixels[..., :-1], pixels[..., -1:]
    colours[...] = np.minimum(colours * np.uint16(255) // np.where(alpha, alpha, 255), 255)


def _window(blocks: Sequence[Array], axis: int, start: int, stop: int) -> Array:
    """A range of one axis of the image that the blocks make up, with that axis first."""
    parts = []
    for block in blocks:
        parts.append(block[:, start:stop] if axis else block[max(start, 0) : max(stop, 0)])
        if not axis:
            start, stop = start - len(block), stop - len(block)
    return (np.concatenate(parts) if len(parts) > 1 else parts[0]).swapaxes(0, axis)


def _resize(step: Resize, target: Array, blocks: Sequence[Array]) -> None:
    """In bands of the first pass's outputs, since those share none of their work."""
    if not target.size:
        return
    sides = (sum(map(len, blocks)), blocks[0].shape[1])
    name, library = FILTERS[step.filter], LIBRARIES[step.library]
    axis = 0 if step.is_height_first else 1
    first, second = (
        taps_for(name, library, sides[k], target.shape[k], is_width=k == 1)
        for k in (axis, 1 - axis)
    )
    target = target.swapaxes(0, axis)
    line = max(sides[1 - axis], target.shape[1]) * target[0, 0].size
    band = max(_BLOCK // line * len(target) // max(sides[axis], len(target)), 1)
    for start in range(0, len(target), band):
        part = slice(start, start + band)
        inputs = first.inputs[part]
        window = _window(blocks, axis, inputs[0, 0], inputs[-1, -1] + 1)
        taps = Taps(inputs - inputs[0, 0], None if first.weights is None else first.weights[part])
        pixels = _both_passes(
            step, _premultiplied(window) if step.has_alpha else window, taps, second
        )
        if step.has_alpha:
            _divide_by_alpha(pixels)
        target[part] = pixels.swapaxes(0, 1)


def resize(step: Resize, buffers: Buffers) -> Callable[[], None]:
    blocks = buffers.items if step.listed_rows else [buffers.view(step.source)]
    return partial(_resize, step, buffers.view(step.target), blocks)
