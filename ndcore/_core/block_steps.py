"""The steps between values and blocks of codes that share a scale.

``block`` has a positive length for each axis, and the scales have an element for each block.
Packed codes lie two to a byte along the last axis, the first in the low half.
"""

from __future__ import annotations

from typing import NamedTuple

from ndcore._core.layout import Layout, Shape

# A step's ``packing`` is a position in this. Unpacked codes have their own dtype.
PACKINGS = (None, "int4", "float4_e2m1fn", "uint4")
CODEBOOK_LENGTH = 16

NOT_FINITE_MESSAGE = (
    "x holds a NaN, an infinity or a value beyond float32, which no scale can serve"
)


class Quantize(NamedTuple):
    """Choose each block's scale, and divide. It may fail midway, so its targets must be new."""

    source: Layout
    target: Layout
    scale_target: Layout
    block: Shape
    packing: int


class Dequantize(NamedTuple):
    """``target = (float32(source) - float32(zero point)) * float32(scale)``.

    Only integer codes have zero points, which are shaped like the scales. Only uint4 codes have a
    codebook, whose entries then stand in for them. No step has both.
    """

    source: Layout
    target: Layout
    scales: Layout
    block: Shape
    packing: int
    zero_points: Layout | None = None
    codebook: Layout | None = None
