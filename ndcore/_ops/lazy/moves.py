"""Dask's own functions, held to the cases in which they agree with NumPy's."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod
from typing import Any

import dask.array as da
import numpy as np

from ndcore._core.blocks import Box
from ndcore._core.dtypes import Array
from ndcore._core.layout import Shape
from ndcore._interop.stores import Store


def lazy(x: Any) -> Any:
    """As a Dask array without empty chunks, on which several of Dask's functions stumble."""
    if not isinstance(x, da.Array):
        return da.from_array(x.copy(), "auto" if x.size and x.itemsize else -1)
    if x.size and any(0 in lengths for lengths in x.chunks):
        return x.rechunk(tuple(tuple(filter(None, lengths)) for lengths in x.chunks))
    return x


def lazy_store(store: Store) -> Any:
    """Its name is random, because Dask cannot hash what a store holds."""
    meta = np.empty((0,) * store.ndim, store.dtype)
    chunks = "auto" if prod(store.shape) and store.dtype.itemsize else -1
    return da.from_array(store, chunks, name=False, fancy=False, meta=meta, getitem=_read)


def _read(store: Store, box: Box, **_: Any) -> Array:
    """Dask merges later slices into its own function, which would then ask for more than boxes."""
    return store[box]


def cut(x: Any, axis: int, part: Any) -> Any:
    return x[(*[slice(None)] * axis, part)]


def flipped(x: Any, axes: Iterable[int]) -> Any:
    for axis in axes:
        x = lazy(da.flip(x, axis))
    return x


def reshaped(x: Any, shape: Shape, order: str = "c") -> Any:
    """Dask can merge axes or split one, and loses its way among axes of length 1."""
    if not isinstance(x, da.Array):
        return x.reshape(shape, order=order)
    if order == "f":
        return reshaped(x.T, shape[::-1]).T
    if x.shape == shape:
        return x
    if not shape:  # indexing would give a scalar, whose dtype may be shorter
        return x.map_blocks(np.squeeze, drop_axis=range(x.ndim), meta=np.zeros((), x.dtype))
    if 1 in x.shape:
        x = x.squeeze() if x.size > 1 else reshaped(x, ())
    wanted, axis = [extent for extent in shape if extent != 1], 0
    while axis < len(wanted):
        read = written = axis + 1
        while (have := prod(x.shape[axis:read])) != (want := prod(wanted[axis:written])):
            read, written = read + (have < want), written + (have > want)
        x = x.reshape((*x.shape[:axis], have, *x.shape[read:]))
        x = x.reshape((*wanted[:written], *x.shape[axis + 1 :]))
        axis = written
    units = [axis for axis, extent in enumerate(shape) if extent == 1]
    return lazy(da.expand_dims(x, units) if units else x)


def broadcast(x: Any, shape: Shape, chunks: Any = "auto") -> Any:
    """``chunks`` are for the axes that x does not have in full."""
    x = reshaped(x, (1,) * (len(shape) - x.ndim) + x.shape)
    chunks = [chunks] * len(shape) if isinstance(chunks, str) else chunks
    kept = zip(x.chunks, x.shape, shape, chunks, strict=True)
    wanted = tuple(own if extent == full else other for own, extent, full, other in kept)
    return da.broadcast_to(x, shape, da.core.normalize_chunks(wanted, shape, dtype=x.dtype))


def taken(x: Any, positions: Any, axis: int) -> Any:
    """The positions are a vector, and in range."""
    return lazy(cut(x, axis, positions))


def continued(start: int, stop: int, extent: int, mode: str) -> Array:
    """The positions of an axis that a border shows from ``start`` to ``stop``."""
    places = np.arange(start, stop)
    if mode == "edge" or extent == 1:
        return places.clip(0, extent - 1)
    if mode == "wrap":
        return places % extent
    period = 2 * (extent - (mode == "reflect"))
    places %= period
    return np.where(places < extent, places, period - places - (mode == "symmetric"))
