"""Arrays whose elements are not in memory, and what they say without being read.

A store is any object with a shape, a dtype and slicing: an h5py dataset, a Zarr array, a netCDF
variable.
"""

from __future__ import annotations

import os
from math import prod
from operator import index
from typing import Any

import numpy as np

from ndcore._core.blocks import Box
from ndcore._core.dtypes import Array, DType
from ndcore._core.errors import ExchangeError, ShapeError
from ndcore._core.layout import Layout, Shape, check_shape, dense_strides
from ndcore._interop.importing import OwnArray, import_array, is_dask_array

# An object with any of these is an array in its own right, and is taken by its own protocol.
_PROTOCOLS = ("__dlpack__", "__array_interface__", "__array_struct__", "__array_ufunc__")


def is_store(value: Any) -> bool:
    kind = type(value)
    return (
        hasattr(kind, "__getitem__")
        and not isinstance(value, OwnArray)
        and not any(hasattr(kind, name) for name in _PROTOCOLS)
        and isinstance(getattr(value, "dtype", None), np.dtype)
        and isinstance(getattr(value, "shape", None), tuple | list)
    )


def is_elsewhere(value: Any) -> bool:
    return type(value) is not np.ndarray and (is_dask_array(value) or is_store(value))


def stand_in(value: Any, dtype: DType | None = None) -> Array:
    """An array of the same shape and dtype, whose elements are all one zero."""
    if any(extent != extent for extent in value.shape):
        raise ExchangeError(
            "takes no Dask array with chunks of unknown length; call its compute_chunk_sizes()"
        )
    return zeros_in_no_memory(tuple(map(index, value.shape)), dtype or value.dtype)


class Unread(Layout):
    """For shape inference: the layout of a dense copy, and where to get the values if need be."""

    source: Any

    @classmethod
    def of(cls, value: Any) -> Unread:
        shape, dtype = stand_in(value).shape, value.dtype
        layout = cls(shape, dense_strides(shape, dtype.itemsize), dtype)
        layout.source = value
        return layout


def zeros_in_no_memory(shape: Shape, dtype: DType) -> Array:
    check_shape(shape, dtype.itemsize)
    return np.broadcast_to(np.zeros((), dtype), shape)


def sliced_dtype(store: Any) -> DType | None:
    """That of its slices, which a netCDF variable unpacks; None if it cannot be cut into boxes."""
    try:
        nothing = read_box(store, tuple(slice(0, 0) for _ in store.shape))
    except (LookupError, TypeError, ValueError):
        return None
    return nothing.dtype


def read_box(store: Any, box: Box) -> Array:
    block = store[box]
    if hasattr(block, "mask"):
        if np.ma.flatten_mask(np.ma.getmask(block)).any():
            raise ExchangeError(
                f"this {type(store).__name__} has masked elements; pass x[...].filled(value)"
            )
        block = block.data
    array = import_array(block) if box else np.asarray(block, getattr(block, "dtype", store.dtype))
    if array.shape != tuple(part.stop - part.start for part in box):
        raise ShapeError(f"slice {box} of this {type(store).__name__} has shape {array.shape}")
    return array


def chunks_of(store: Any, *, to_write: bool = False) -> Shape | None:
    """The boxes that it reads or writes whole. Zarr reads a shard in parts, and writes it whole."""
    chunks = getattr(store, "shards", None) if to_write else None
    chunks = chunks or getattr(store, "chunks", None) or getattr(store, "chunking", lambda: None)()
    if not isinstance(chunks, tuple | list) or len(chunks) != len(store.shape):
        return None
    is_grid = all(isinstance(length, int | np.integer) for length in chunks) and prod(chunks) > 0
    return tuple(map(int, chunks)) if is_grid else None


def are_one_store(first: Any, second: Any) -> bool:
    """Also if it was opened twice: h5py compares datasets by identity, and Zarr gives a place."""
    if hasattr(first, "store_path") and hasattr(second, "store_path"):
        places = [str(each.store_path).removeprefix("file://") for each in (first, second)]
        return os.path.realpath(places[0]) == os.path.realpath(places[1])
    return first is second or (type(first) is type(second) and (first == second) is True)
