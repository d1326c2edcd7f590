"""Block formats in a checkpoint: ``NAME`` holds the codes and ``NAME_scale_inv`` their scales."""

from __future__ import annotations

from functools import lru_cache
from math import lcm, prod
from typing import NamedTuple

import numpy as np

from ndcore._core.blocks import Box, shape_of_box
from ndcore._core.dtypes import (
    BYTE,
    FLOAT32,
    POWERS_OF_TWO,
    Array,
    DType,
    as_dtype,
    name_of,
    native,
)
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Shape, check_shape
from ndcore._files import writing
from ndcore._files.casting import has_infinity, largest
from ndcore._files.lazy_tensor import Derived, LazyTensor
from ndcore._files.source import naming
from ndcore._ops import quantizing
from ndcore._ops.converting import convert

SCALES = "_scale_inv"

_LARGEST_INTEGER_CODE = 255


class _Grid(NamedTuple):
    """The blocks of a tensor. Its lengths and its boxes count unpacked elements."""

    lengths: Shape
    counts: Shape

    def blocks_in(self, box: Box) -> Box:
        pairs = zip(box, self.lengths, strict=True)
        return tuple(slice(part.start // n, -(-part.stop // n)) for part, n in pairs)


@lru_cache(maxsize=256)
def _grid(shape: Shape, block: Shape | None) -> _Grid:
    """A block of lower rank applies to the last axes, as to each matrix of stacked experts."""
    block = (-1,) * len(shape) if block is None else block
    if len(block) > len(shape):
        raise ShapeError(f"--block {_spelled(block)} has more lengths than shape {shape} has axes")
    pairs = zip((1,) * (len(shape) - len(block)) + block, shape, strict=True)
    lengths = tuple(max(extent if n == -1 else min(n, extent), 1) for n, extent in pairs)
    return _Grid(lengths, tuple(-(-extent // n) for n, extent in zip(lengths, shape, strict=True)))


def quantized(
    x: LazyTensor, dtype: DType, block: Shape | None, name: str | None
) -> tuple[LazyTensor, LazyTensor]:
    """The codes and the scales. Reading the scales after the codes takes no second pass."""
    codes = _Codes(x, dtype, block, name)
    return codes, Derived(codes.grid.counts, FLOAT32, codes.scales)


def block_lengths(shape: Shape, block: Shape | None) -> Shape | None:
    """What to record of a block. One scale for the whole tensor can be read in only one way."""
    grid = _grid(shape, block)
    return grid.lengths if prod(grid.counts) > 1 else None


class _Codes(LazyTensor):
    def __init__(self, x: LazyTensor, dtype: DType, block: Shape | None, name: str | None) -> None:
        self.dtype, self.packed = _try_quantizing(x.dtype, dtype)
        if self.packed and (not x.shape or x.shape[-1] % 2):
            raise ShapeError(f"{self.packed} needs an even last axis, got shape {x.shape}")
        self._x, self._format, self._name, self.grid = x, dtype, name, _grid(x.shape, block)
        # One scale for a large tensor takes a pass of its own, or the tensor would have to be held.
        self._takes_two_passes = prod(self.grid.counts) == 1 and x.nbytes > writing.BLOCK_BYTES
        shape, chunks = x.shape, (1,) * x.ndim if self._takes_two_passes else self.grid.lengths
        if self.packed:
            shape = (*shape[:-1], shape[-1] // 2)
            chunks = (*chunks[:-1], chunks[-1] if chunks[-1] % 2 else chunks[-1] // 2)
        self.shape, self.chunks, self.order, self.strides = shape, chunks, x.order, x.strides
        self.block = None
        self._peak: float | None = None
        self._found: Array | None = None  # These are the scales so far, with NaN for the others.
        self._are_scales_due = True

    def _read_chunks(self, box: Box) -> Array:
        codes, place, scales = self._quantize(box)
        if self._are_scales_due:
            found = self._found = self._scales_found()
            found[place] = scales
        return codes

    def scales(self, box: Box) -> Array:
        found = self._scales_found()
        if np.isnan(found[box]).any():
            for part in writing.boxes_of(self):
                if np.isnan(found[self.grid.blocks_in(self._unpacked(part))]).any():
                    _, place, scales = self._quantize(part)
                    found[place] = scales
        # After their last box they are forgotten, so that memory does not grow with the model.
        self._are_scales_due = tuple(part.stop for part in box) != self.grid.counts
        self._found = found if self._are_scales_due else None
        return np.array(found[box])

    def _scales_found(self) -> Array:
        found = self._found
        return np.full(self.grid.counts, np.nan, FLOAT32) if found is None else found

    def _unpacked(self, box: Box) -> Box:
        return _with_last(box, 2, 1) if self.packed else box

    def _quantize(self, packed_box: Box) -> tuple[Array, Box, Array]:
        """The codes of a box, the place of its scales, and those."""
        box, shape = self._unpacked(packed_box), shape_of_box(packed_box)
        if self._takes_two_passes and self._peak is None:
            self._peak = _largest_magnitude(self._x)
        values = self._x.read(box)
        with naming(self._name):
            if self._peak is None:
                codes, scales = quantizing.quantize(values, self._format, self.grid.lengths)
            else:
                codes, scales = quantizing.quantize(_followed_by(values, self._peak), self._format)
                codes = codes[: prod(shape)].reshape(shape)
        return np.asarray(codes), self.grid.blocks_in(box), scales


@lru_cache
def _try_quantizing(given: DType, dtype: DType) -> tuple[DType, str | None]:
    """The dtype of the codes, and what it packs. A trial gives the op's own refusals early."""
    trial, _ = quantizing.quantize(np.zeros(2, given), dtype)
    return trial.dtype, name_of(dtype).removesuffix("_x2") if trial.size == 1 else None


def _largest_magnitude(x: LazyTensor) -> float:
    blocks = (convert(x.read(box), dtype=FLOAT32) for box in writing.boxes_of(x))
    return float(np.max([_magnitude(block) for block in blocks]))


def _followed_by(values: Array, peak: float) -> Array:
    """The values in a row, and then a pair that gives them the scale of the whole tensor."""
    row = np.empty(values.size + 2, FLOAT32)
    convert(values, out=row[:-2].reshape(values.shape))
    row[-2:] = peak
    return row


class Dequantized(LazyTensor):
    """Scales in uint8 are the exponents of E8M0. A block that the codes record must agree."""

    def __init__(
        self,
        q: LazyTensor,
        scales: LazyTensor,
        block: Shape | None,
        dtype: DType,
        name: str,
        *,
        zero_points: LazyTensor | None = None,
        codebook: Array | None = None,
    ) -> None:
        if q.dtype == BYTE and not q.packed and zero_points is None:
            raise DTypeError("the file does not say what this uint8 packs; use nd.dequantize")
        if q.unpacked_shape:
            raise ShapeError(f"4-bit codes need an even last axis, got shape {q.unpacked_shape}")
        self._q, self._scales, self._name = q, scales, name
        self._zero_points, self._codebook = zero_points, codebook
        self._scale_dtype = as_dtype(POWERS_OF_TWO) if scales.dtype == BYTE else scales.dtype
        _try_dequantizing(q.dtype, self._scale_dtype, native(dtype), q.packed)
        self.shape = (*q.shape[:-1], 2 * q.shape[-1]) if q.packed else q.shape
        check_shape(self.shape, dtype.itemsize)
        self._grid = _fitting_grid(self.shape, scales.shape, block, q.block)
        # An axis that has one scale can be cut anywhere.
        chunks = tuple(n if count > 1 else 1 for n, count in zip(*self._grid, strict=True))
        # The codes may be computed in chunks of their own, and a pair is never cut.
        theirs = q.chunks or (1,) * q.ndim
        if q.packed:
            theirs = (*theirs[:-1], 2 * theirs[-1])
        self.dtype, self.chunks, self.strides = dtype, tuple(map(lcm, chunks, theirs)), q.strides

    def _read_chunks(self, box: Box) -> Array:
        q, dtype = self._q, native(self.dtype)
        codes = q.read(_with_last(box, 1, 2) if q.packed else box)
        stored = self._of_blocks(self._scales, box)
        scales = stored.view(self._scale_dtype) if stored.dtype == BYTE else stored
        scales = convert(scales, dtype=FLOAT32)
        zero_points = self._zero_points
        zeros = None if zero_points is None else convert(self._of_blocks(zero_points, box))
        values: Array = quantizing.dequantize(
            codes,
            scales,
            self._grid.lengths,
            dtype,
            packed=q.packed,
            zero_points=zeros,
            codebook=self._codebook,
        )
        # The scales are few, and usually show that the values need not be searched.
        if self._largest_code(zeros) * _magnitude(scales) <= largest(dtype):
            return values
        if has_infinity(values) and not has_infinity(codes) and not has_infinity(scales):
            with naming(self._name):
                raise ArgumentError(f"a finite value would become infinite in {dtype}")
        return values

    def _of_blocks(self, tensor: LazyTensor, box: Box) -> Array:
        """The scales or the zero points of a box."""
        if prod(self._grid.counts) == 1:
            return tensor.load().reshape(self._grid.counts)
        return tensor.read(self._grid.blocks_in(box))

    def _largest_code(self, zero_points: Array | None) -> float:
        if self._codebook is not None:
            return _magnitude(self._codebook)
        name = self._q.packed or name_of(self._q.dtype)
        if name.startswith("float"):
            return largest(as_dtype(name))
        return _LARGEST_INTEGER_CODE + (0 if zero_points is None else _magnitude(zero_points))


def _magnitude(values: Array) -> float:
    """The largest one, or NaN if there is a NaN."""
    return max(float(values.max()), -float(values.min()))


@lru_cache
def _try_dequantizing(codes: DType, scales: DType, result: DType, packed: str | None) -> None:
    """A trial gives the op's own refusals before anything is written."""
    quantizing.dequantize(np.zeros(2, codes), np.ones(1, scales), None, result, packed=packed)


def _fitting_grid(
    shape: Shape, scales: Shape, block: Shape | None, recorded: Shape | None
) -> _Grid:
    grid = _grid(shape, block or recorded)
    given = "no --block" if block is None else f"--block {_spelled(block)}"
    if recorded and grid != _grid(shape, recorded):
        raise ShapeError(f"it was quantized with --block {_spelled(recorded)}, not with {given}")
    if scales != grid.counts and not prod(scales) == prod(grid.counts) == 1:
        raise ShapeError(
            f"shape {shape} with {given} needs scales of shape {grid.counts}, got {scales}"
        )
    return grid


def _spelled(block: Shape) -> str:
    return ",".join(map(str, block))


def _with_last(box: Box, times: int, divisor: int) -> Box:
    return (*box[:-1], slice(box[-1].start * times // divisor, box[-1].stop * times // divisor))
