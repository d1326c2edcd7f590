"""Block formats in NumPy, a piece at a time so that the temporaries fit a cache."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from math import frexp

import numpy as np

from ndcore._backends.python.buffers import Buffers
from ndcore._backends.python.casts import convert_into
from ndcore._backends.python.small_floats import decoded, encoded
from ndcore._core.block_steps import NOT_FINITE_MESSAGE, PACKINGS, Dequantize, Quantize
from ndcore._core.blocks import Box, boxes
from ndcore._core.dtypes import BYTE, FLOAT32, POWERS_OF_TWO, TABLE, Array, name_of
from ndcore._core.errors import ArgumentError
from ndcore._core.layout import Shape

_PIECE_ELEMENTS = 1 << 16


def quantize(step: Quantize, buffers: Buffers) -> Callable[[], None]:
    values, codes, scales = map(buffers.view, step[:3])
    return partial(_quantize, values, codes, scales, step.block, step.packing)


def dequantize(step: Dequantize, buffers: Buffers) -> Callable[[], None]:
    codes, values, scales = map(buffers.view, step[:3])
    zero_points, codebook = (
        None if layout is None else np.atleast_1d(buffers.view(layout))
        for layout in (step.zero_points, step.codebook)
    )
    return partial(
        _dequantize, codes, values, scales, step.block, step.packing, zero_points, codebook
    )


def _quantize(values: Array, codes: Array, scales: Array, block: Shape, packing: int) -> None:
    name = PACKINGS[packing] or name_of(codes.dtype)
    largest = TABLE[name].largest
    assert largest is not None
    values, codes, scales = np.atleast_1d(values, codes.view(BYTE), scales)
    maxima = np.zeros(scales.shape, FLOAT32)
    with np.errstate(all="ignore"):
        for box, blocks, lengths in _pieces(values.shape, block or (1,)):
            found = np.abs(_as_float32(values[box]))
            for axis, counts in enumerate(lengths):
                found = np.maximum.reduceat(found, counts.cumsum() - counts, axis)
            np.maximum(maxima[blocks], found, out=maxima[blocks])
        if not np.isfinite(maxima).all():
            raise ArgumentError(NOT_FINITE_MESSAGE)
        if name_of(scales.dtype) == POWERS_OF_TWO:
            headroom = frexp(largest)[1] - 1
            powers = np.maximum((maxima.view(np.int32) >> 23) - headroom, 0)
            scales.view(BYTE)[...] = powers
            # As exact as dividing, and the least scale's inverse is not subnormal.
            factors, apply = ((254 - powers) << 23).view(FLOAT32), np.multiply
        else:
            np.divide(maxima, np.float32(largest), out=scales)
            scales[scales == 0] = 1
            # A scale that was rounded up can carry the largest code past the end of float32.
            scales.view(np.int32)[...] -= np.isinf(scales * np.float32(largest))
            factors, apply = scales, np.divide  # type: ignore[assignment]
        for box, blocks, lengths in _pieces(values.shape, block or (1,)):
            ratios = apply(_as_float32(values[box]), _spread(factors[blocks], lengths))
            np.clip(ratios, -largest, largest, out=ratios)
            if TABLE[name].kind == "int":
                piece = np.rint(ratios).astype(np.int8).view(BYTE)
            else:
                piece = encoded(ratios, name)
            if packing:
                codes[_halved(box)] = piece[..., ::2] & 0xF | piece[..., 1::2] << 4
            else:
                codes[box] = piece


def _dequantize(
    codes: Array,
    values: Array,
    scales: Array,
    block: Shape,
    packing: int,
    zero_points: Array | None,
    codebook: Array | None,
) -> None:
    name = PACKINGS[packing] or name_of(codes.dtype)
    values, codes, scales = np.atleast_1d(values, codes.view(BYTE), scales)
    for box, blocks, lengths in _pieces(values.shape, block or (1,)):
        if packing:
            pairs = codes[_halved(box)]
            piece = np.stack([pairs & 0xF, pairs >> 4], -1).reshape(*pairs.shape[:-1], -1)
        else:
            piece = codes[box]
        numbers = _numbers(piece, name) if codebook is None else _as_float32(codebook)[piece]
        with np.errstate(all="ignore"):
            if zero_points is not None:
                numbers = numbers - _spread(_as_float32(zero_points[blocks]), lengths)
            convert_into(values[box], numbers * _spread(_as_float32(scales[blocks]), lengths))


def _numbers(codes: Array, name: str) -> Array:
    if name in ("uint8", "uint4"):
        return codes
    return codes.view(np.int8) if name == "int8" else decoded(codes, name)


def _pieces(shape: Shape, block: Shape) -> Iterator[tuple[Box, Box, list[Array]]]:
    """Each piece, the blocks that it touches, and along each axis how much of each it holds."""
    piece, room = [], _PIECE_ELEMENTS
    for extent in reversed(shape):
        piece.append(max(1, min(extent, room)))
        room //= piece[-1]
    for box in boxes(shape, tuple(reversed(piece))):
        blocks, lengths = [], []
        for part, length in zip(box, block, strict=True):
            blocks.append(slice(part.start // length, (part.stop - 1) // length + 1))
            edges = np.arange(blocks[-1].start, blocks[-1].stop + 1) * length
            lengths.append(np.diff(edges.clip(part.start, part.stop)))
        yield box, tuple(blocks), lengths


def _spread(scales: Array, lengths: list[Array]) -> Array:
    for axis, counts in reversed(list(enumerate(lengths))):
        if len(counts) > 1:
            scales = scales.repeat(counts, axis)
    return scales


def _halved(box: Box) -> Box:
    return (*box[:-1], slice(box[-1].start // 2, box[-1].stop // 2))


def _as_float32(values: Array) -> Array:
    if values.dtype == FLOAT32:
        return values
    converted = np.empty(values.shape, FLOAT32)
    convert_into(converted, values)
    return converted
