"""The twins of the steps that move elements by indices or by flags."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

import numpy as np

from ndcore._backends.python.buffers import Buffers
from ndcore._backends.python.casts import convert_into
from ndcore._backends.python.indices import checked_indices
from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import BOOL, BYTE, Array, DType
from ndcore._core.index_steps import Compress, Locate, Pack, Put, Select, Take
from ndcore._core.layout import Layout


def _raw_as(values: Array, dtype: DType) -> Array:
    """The values converted to a dtype, as words that NumPy moves bit for bit."""
    if values.dtype != dtype:
        converted = np.empty(values.shape, dtype)
        convert_into(np.atleast_1d(converted), np.atleast_1d(values))
        values = converted
    return values.view(raw_dtype(dtype.itemsize))


class _Lookup:
    """A ``Take`` or a ``Put`` as NumPy's indexing by vectors, which NumPy walks in their order."""

    def __init__(self, plain: Layout, indexed: Layout, indices: Layout) -> None:
        self._depth = depth = indices.shape[0]
        long_axes = [k for k, extent in enumerate(plain.shape) if extent != 1]
        # Along these axes, one index names a whole block.
        blocks = [k for k in long_axes if indices.shape[1 + k] == 1 != indexed.shape[depth + k]]
        listed = [k for k in long_axes if k not in blocks]
        self._walked = [k for k in listed if indexed.shape[depth + k] != 1]
        self._listed = listed
        self.plain = plain.permute(listed + blocks).insert(0)
        self.indexed = indexed.permute([*range(depth), *[depth + k for k in self._walked + blocks]])
        self._indices = indices.permute([0, *[1 + k for k in listed]])
        self._shape = tuple(plain.shape[k] for k in listed)
        self.blocks_shape = (prod(self._shape), *[plain.shape[k] for k in blocks])

    def coordinates(self, buffers: Buffers) -> list[Array]:
        indices = buffers.view(self._indices)
        extents = self.indexed.shape[: self._depth]
        return [checked_indices(indices[k, ...], extent) for k, extent in enumerate(extents)]

    def key(self, coordinates: list[Array]) -> tuple[Array, ...]:
        places = np.indices(self._shape, sparse=True)
        walked = [places[self._listed.index(axis)] for axis in self._walked]
        return tuple(np.broadcast_to(each, self._shape).ravel() for each in coordinates + walked)


def take(step: Take, buffers: Buffers) -> Callable[[], None]:
    lookup = _Lookup(step.target, step.source, step.indices)
    checked = lookup.coordinates(buffers) if step.checks_first else None

    def write() -> None:
        coordinates = checked or lookup.coordinates(buffers)
        target = buffers.view(lookup.plain)
        if target.nbytes:
            taken = buffers.raw_view(lookup.indexed)[lookup.key(coordinates)]
            convert_into(target, taken.reshape(target.shape).view(step.source.dtype))

    return write


def put(step: Put, buffers: Buffers) -> Callable[[], None]:
    lookup = _Lookup(step.source, step.target, step.indices)
    coordinates = lookup.coordinates(buffers)

    def write() -> None:
        if step.source.size * step.target.dtype.itemsize:
            updates = _raw_as(buffers.view(lookup.plain), step.target.dtype)
            target = buffers.raw_view(lookup.indexed)
            target[lookup.key(coordinates)] = updates.reshape(lookup.blocks_shape)

    return write


def select(step: Select, buffers: Buffers) -> Callable[[], None]:
    long_axes = [k for k, extent in enumerate(step.target.shape) if extent != 1]

    def read(layout: Layout, dtype: DType) -> Array:
        """A repeated element is converted only once."""
        view = buffers.view(layout.permute(long_axes).insert(0))
        return _raw_as(view[tuple(slice(None if n else 1) for n in view.strides)], dtype)

    def write() -> None:
        dtype = step.target.dtype
        if step.target.size * dtype.itemsize:
            choices = read(step.source, dtype), read(step.other, dtype)
            chosen = np.where(read(step.condition, BOOL), *choices)
            buffers.raw_view(step.target.permute(long_axes).insert(0))[...] = chosen

    return write


def pack(step: Pack, buffers: Buffers) -> Callable[[], None]:
    def write() -> None:
        packed = np.packbits(_raw_as(buffers.view(step.source), BOOL), bitorder="little")
        words = buffers.view(step.target)
        words[-1:] = 0
        words.view(BYTE)[: packed.size] = packed
        last = np.flatnonzero(words)[-1:].tolist()
        end = 64 * last[0] + int(words[last[0]]).bit_length() if last else 0
        buffers.view(step.summary_target)[:] = np.bitwise_count(words).sum(), end

    return write


def _positions(flags: Layout, buffers: Buffers) -> Array:
    return np.flatnonzero(np.unpackbits(buffers.view(flags).view(BYTE), bitorder="little"))


def compress(step: Compress, buffers: Buffers) -> Callable[[], None]:
    def write() -> None:
        target = buffers.raw_view(step.target)
        if target.nbytes:
            target[...] = buffers.raw_view(step.source)[:, _positions(step.flags, buffers)]

    return write


def locate(step: Locate, buffers: Buffers) -> Callable[[], None]:
    def write() -> None:
        rows = buffers.view(step.target)
        if rows.size:
            for axis, places in enumerate(
                np.unravel_index(_positions(step.flags, buffers), step.shape)
            ):
                rows[:, axis] = places

    return write
