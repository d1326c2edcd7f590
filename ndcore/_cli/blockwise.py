"""Converting from file to file, a block at a time, in bounded memory.

The files are read and written rather than mapped. Mapped pages would count as resident, and a full
disk or a shrinking input would raise SIGBUS instead of an error.
"""

from __future__ import annotations

from math import prod
from typing import BinaryIO

import numpy as np

from ndcore._cli.progress import progress_bar
from ndcore._core.blocks import Box, block_shape, boxes, runs, slowest_first
from ndcore._core.dtypes import BYTE, Array
from ndcore._core.layout import Layout
from ndcore._files.entries import transcode
from ndcore._files.source import Source

BLOCK_BYTES = 64 << 20


def is_gapless(layout: Layout) -> bool:
    return layout.permute(slowest_first(layout)).is_dense()


def convert_blockwise(
    source: Source, read: Layout, file: BinaryIO, written: Layout, factors: dict[str, float]
) -> None:
    """The layouts are gapless and of one shape, and their offsets are positions in the files."""
    # With the axes in the target's order, blocks that are neighbours there are written in turn.
    axes = slowest_first(written)
    read, written = read.permute(axes), written.permute(axes)
    source_axes = slowest_first(read)
    block = block_shape([read, written], BLOCK_BYTES)
    incoming, outgoing = (np.zeros(prod(block) * x.dtype.itemsize, BYTE) for x in (read, written))
    with progress_bar(written.size * written.dtype.itemsize) as advance:
        for box in boxes(written.shape, block):
            source_box = tuple(box[axis] for axis in source_axes)
            values = _read_box(source, read.permute(source_axes), source_box, incoming)
            result = _box_in(outgoing, written, box)
            transcode(values.transpose(np.argsort(source_axes)), result, **factors)
            _write_box(file, written, box, outgoing)
            advance(result.nbytes)


def _box_in(memory: Array, layout: Layout, box: Box) -> Array:
    return np.ndarray([part.stop - part.start for part in box], layout.dtype, memory)


def _read_box(source: Source, layout: Layout, box: Box, memory: Array) -> Array:
    starts, length = runs(layout, box)
    for index, start in enumerate(starts):
        source.file.seek(start)
        if source.file.readinto(memory.data[index * length : (index + 1) * length]) != length:
            raise source.error("truncated while it was being read")
    return _box_in(memory, layout, box)


def _write_box(file: BinaryIO, layout: Layout, box: Box, memory: Array) -> None:
    starts, length = runs(layout, box)
    for index, start in enumerate(starts):
        file.seek(start)
        file.write(memory.data[index * length : (index + 1) * length])
