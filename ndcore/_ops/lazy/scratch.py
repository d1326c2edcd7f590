"""An array in a temporary file, which is written in blocks of one shape and read in another."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise, product
from math import prod
from typing import IO

import numpy as np

from ndcore._core.blocks import Box, shape_of_box
from ndcore._core.dtypes import Array, DType
from ndcore._core.layout import Shape
from ndcore._core.memory import flat_bytes


class Scratch:
    """The file holds tiles, each in one run. They are cut wherever a block of either shape ends."""

    def __init__(self, file: IO[bytes], shape: Shape, dtype: DType, *blocks: Shape) -> None:
        self._file, self.shape, self.dtype = file, shape, dtype
        self._edges = [
            sorted({extent}.union(*(range(0, extent, length) for length in lengths)))
            for extent, *lengths in zip(shape, *blocks, strict=True)
        ]

    def __setitem__(self, box: Box, values: Array) -> None:
        for offset, part in self._tiles_in(box):
            self._file.seek(offset)
            self._file.write(flat_bytes(np.ascontiguousarray(values[part]))[0].data)

    def __getitem__(self, box: Box) -> Array:
        values = np.zeros(shape_of_box(box), self.dtype)
        for offset, part in self._tiles_in(box):
            tile = values[part]
            self._file.seek(offset)
            tile[...] = np.ndarray(tile.shape, self.dtype, self._file.read(tile.nbytes))
        return values

    def _tiles_in(self, box: Box) -> Iterator[tuple[int, Box]]:
        """Where each tile lies in the file, and in the box."""
        spans = [
            pairwise(edges[bisect_left(edges, part.start) : bisect_left(edges, part.stop) + 1])
            for edges, part in zip(self._edges, box, strict=True)
        ]
        for tile in product(*spans):
            # Tiles lie in C order, so each axis skips those that agree on all the earlier axes.
            skipped, thickness = 0, 1
            for axis, (start, stop) in enumerate(tile):
                skipped += thickness * start * prod(self.shape[axis + 1 :])
                thickness *= stop - start
            pairs = zip(tile, box, strict=True)
            within = [slice(start - part.start, stop - part.start) for (start, stop), part in pairs]
            yield skipped * self.dtype.itemsize, tuple(within)
