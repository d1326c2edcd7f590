"""Block formats in a checkpoint: ``NAME`` holds the values and ``NAME_scale_inv`` their scales."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod

import numpy as np

from ndcore._core.blocks import Box, shape_of_box
from ndcore._core.dtypes import BYTE, FLOAT32, Array, DType, name_of
from ndcore._core.errors import DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape, check_shape
from ndcore._files import blockwise
from ndcore._files.blockwise import Reader, Tensor, cut, held_tensor, whole
from ndcore._files.entries import dense_layout
from ndcore._ops import quantizing
from ndcore._ops.converting import convert

SCALES = "_scale_inv"


class _Grid:
    """The blocks of a tensor. Its shape and its boxes count unpacked elements."""

    def __init__(self, shape: Shape, block: Shape | None) -> None:
        self.block = (-1,) * len(shape) if block is None else block
        if len(self.block) != len(shape):
            raise ShapeError(f"--block {block} needs a length for each axis of shape {shape}")
        pairs = zip(self.block, shape, strict=True)
        self.lengths = tuple(max(extent if n == -1 else min(n, extent), 1) for n, extent in pairs)
        self.counts = tuple(-(-extent // n) for n, extent in zip(self.lengths, shape, strict=True))

    def blocks_in(self, box: Box) -> Box:
        pairs = zip(box, self.lengths, strict=True)
        return tuple(slice(part.start // n, -(-part.stop // n)) for part, n in pairs)


def quantized(x: Tensor, dtype: DType, block: Shape | None) -> tuple[Tensor, Tensor]:
    """The values and the scales."""
    # A trial gives the op's own refusals before anything is written.
    trial, _ = quantizing.quantize(np.zeros(2, x.dtype), dtype)
    packed = name_of(dtype).removesuffix("_x2") if trial.size == 1 else None
    if packed and (not x.shape or x.shape[-1] % 2):
        raise ShapeError(f"{packed} needs an even last axis, got shape {x.shape}")
    grid = _Grid(x.shape, block)
    # One scale for a large tensor takes a pass of its own, or the tensor would have to be held.
    takes_two_passes = prod(grid.counts) == 1 and x.nbytes > blockwise.BLOCK_BYTES
    chunks = (1,) * len(x.shape) if takes_two_passes else grid.lengths
    shape = x.shape
    if packed:
        shape = (*shape[:-1], shape[-1] // 2)
        chunks = (*chunks[:-1], chunks[-1] if chunks[-1] % 2 else chunks[-1] // 2)
    finished: list[Array] = []

    @contextmanager
    def opened() -> Iterator[Reader]:
        scales = np.ones(grid.counts, FLOAT32)
        peak = _largest_magnitude(x) if takes_two_passes else None

        def read_quantized(packed_box: Box) -> Array:
            box = _with_last(packed_box, 2, 1) if packed else packed_box
            if peak is None:
                q, scales[grid.blocks_in(box)] = quantizing.quantize(read(box), dtype, grid.block)
                return np.asarray(q)
            q, (scales[...],) = quantizing.quantize(_followed_by(read(box), peak), dtype)
            return np.reshape(q[: prod(shape_of_box(packed_box))], shape_of_box(packed_box))

        with x.open() as read:
            yield read_quantized
        finished[:] = [scales]

    values = Tensor(
        shape, trial.dtype, opened, _stored_as(x.stored, shape), chunks, x.order, packed=packed
    )

    def take_scales() -> Array:
        if not finished:  # they precede the values in the file
            with values.open() as read:
                for box in cut(values):
                    read(box)
        return finished.pop()

    return values, held_tensor(grid.counts, FLOAT32, take_scales)


def _largest_magnitude(x: Tensor) -> float:
    with x.open() as read:
        return float(np.max([np.abs(convert(read(box), dtype=FLOAT32)).max() for box in cut(x)]))


def _followed_by(values: Array, peak: float) -> Array:
    """The values in a row, and then a pair that gives them the scale of the whole tensor."""
    row = np.empty(values.size + 2, FLOAT32)
    convert(values, out=row[:-2].reshape(values.shape))
    row[-2:] = peak
    return row


def dequantized(q: Tensor, scales: Tensor, block: Shape | None, dtype: DType | None) -> Tensor:
    if q.dtype == BYTE and not q.packed:
        raise DTypeError("the file does not say what this uint8 packs; use nd.dequantize")
    dtype = FLOAT32 if dtype is None else dtype
    result = dtype.newbyteorder("=")
    quantizing.dequantize(
        np.zeros(2, q.dtype), np.ones(1, scales.dtype), None, result, packed=q.packed
    )
    shape = (*q.shape[:-1], 2 * q.shape[-1]) if q.packed else q.shape
    check_shape(shape, dtype.itemsize)
    grid = _Grid(shape, block)
    if scales.shape != grid.counts and not prod(scales.shape) == prod(grid.counts) == 1:
        given = "no --block" if block is None else f"--block {','.join(map(str, block))}"
        raise ShapeError(
            f"shape {shape} with {given} needs scales of shape {grid.counts}, got {scales.shape}"
        )
    # An axis that has one scale can be cut anywhere.
    chunks = tuple(
        n if count > 1 else 1 for n, count in zip(grid.lengths, grid.counts, strict=True)
    )
    if q.packed and chunks[-1] % 2:
        chunks = (*chunks[:-1], 2 * chunks[-1])

    @contextmanager
    def opened() -> Iterator[Reader]:
        factors = whole(scales).reshape(grid.counts)

        def read_dequantized(box: Box) -> Array:
            values = read(_with_last(box, 1, 2) if q.packed else box)
            part = np.asarray(factors[grid.blocks_in(box)])
            return quantizing.dequantize(values, part, grid.block, result, packed=q.packed)

        with q.open() as read:
            yield read_dequantized

    return Tensor(shape, dtype, opened, _stored_as(q.stored, shape), chunks)


def _with_last(box: Box, times: int, divisor: int) -> Box:
    return (*box[:-1], slice(box[-1].start * times // divisor, box[-1].stop * times // divisor))


def _stored_as(stored: Layout | None, shape: Shape) -> Layout | None:
    """The source's order of axes, for a result whose last axis may be packed or unpacked."""
    if stored is not None and stored.is_dense():
        return dense_layout(shape, stored.dtype)
    return stored and stored._replace(shape=shape)
