"""Arrays whose elements are not in memory, and what they say without being read.

A store is any object with a shape, a dtype and slicing: an h5py dataset, a Zarr array, a netCDF
variable.
"""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from operator import index
from typing import Any

import numpy as np

from ndcore._core.blocks import Box
from ndcore._core.dtypes import Array, DType
from ndcore._core.errors import (
    ArgumentError,
    ArgumentTypeError,
    DTypeError,
    ExchangeError,
    ShapeError,
)
from ndcore._core.import_hooks import is_instance
from ndcore._core.layout import Layout, Shape, check_shape, dense_strides
from ndcore._core.locks import fork_safe_lock
from ndcore._core.memory import watched
from ndcore._interop import pytorch
from ndcore._interop.importing import OwnArray, import_array, is_dask_array
from ndcore._interop.lost_meaning import has_masked_elements, is_masked

# An object with any of these is an array in its own right, and is taken by its own protocol.
_PROTOCOLS = ("__dlpack__", "__array_interface__", "__array_struct__", "__array_ufunc__")

# Where stores say how they are chunked. Zarr reads a shard in parts, and writes it whole.
_READ_CHUNKS = ("chunks", "read_chunk_sizes", "chunking")
_WRITTEN_CHUNKS = ("shards", "write_chunk_sizes", *_READ_CHUNKS)
# nibabel decompresses such a file from its start for each slice, so it is all one chunk.
_COMPRESSED = (".gz", ".mgz", ".bz2", ".zst")
_CANNOT_SLICE = (LookupError, TypeError, ValueError, NotImplementedError)

# netCDF's library crashes if two threads enter it, even for different files.
_lock = fork_safe_lock()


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


class Store:
    """A user's store, with the shape and the dtype that its slices have.

    Its own attributes may differ: netCDF and nibabel unpack scaled integers, and an h5py dataset of
    an array dtype gives each element's axes after its own. Every access goes through this class.
    """

    def __init__(self, handle: Any, to_write: bool = False) -> None:
        self.handle = handle
        with self._exclusive():
            own_shape = tuple(map(index, handle.shape))
            sample = _empty_slice(handle, to_write)
            chunks = _grid_of(handle, _WRITTEN_CHUNKS if to_write else _READ_CHUNKS)
        self._rank = len(own_shape)
        element_shape = sample.shape[self._rank :]
        if sample.shape != (0,) * self._rank + handle.dtype.shape:
            raise ShapeError(f"an empty slice of this {self.kind} has shape {sample.shape}")
        self.shape: Shape = own_shape + element_shape
        self.ndim = len(self.shape)
        self.dtype: DType = sample.dtype
        order = "f" if getattr(handle, "order", None) in ("F", "f") else "c"
        self.strides = dense_strides(self.shape, self.dtype.itemsize, order)
        if str(getattr(handle, "file_like", "")).endswith(_COMPRESSED) and 0 not in own_shape:
            chunks = own_shape
        if element_shape:  # An element cannot be written in parts.
            chunks = (chunks or (1,) * self._rank) + element_shape
        self.chunks = chunks

    @property
    def kind(self) -> str:
        return type(self.handle).__name__

    def __getitem__(self, box: Box) -> Array:
        """The slices may have positive steps."""
        pairs = zip(box, self.shape, strict=True)
        ranges = [range(extent)[part] for part, extent in pairs]
        shape = tuple(map(len, ranges))
        if 0 in shape:
            return np.empty(shape, self.dtype)
        with self._exclusive():
            block = self.handle[box[: self._rank]]
        require_no_mask(block, self.kind)
        array = _as_array(block, self.handle)
        if array.shape[: self._rank] != shape[: self._rank]:
            raise ShapeError(f"slice {box} of this {self.kind} has shape {array.shape}")
        within_elements: Any = (..., *box[self._rank :])
        return as_declared(array[within_elements], self.dtype, self.kind)

    def __setitem__(self, box: Box, values: Array) -> None:
        with self._exclusive():
            if self.dtype.kind == "f" and self.handle.dtype.kind in "iu":
                _require_packable(values, self.handle)
            self.handle[box[: self._rank]] = values

    def whole(self) -> Array:
        return self[tuple(slice(0, extent) for extent in self.shape)]

    def _exclusive(self) -> AbstractContextManager[Any]:
        return nullcontext() if is_instance(self.handle, "zarr", "Array") else _lock


def _require_packable(values: Array, handle: Any) -> None:
    """netCDF would wrap a value that the integers of a packed variable cannot stand for."""
    scale, offset = getattr(handle, "scale_factor", 1), getattr(handle, "add_offset", 0)
    is_unsigned = str(getattr(handle, "_Unsigned", "")).lower() == "true"
    limits = np.iinfo(f"{'u' if is_unsigned else handle.dtype.kind}{handle.dtype.itemsize}")
    for value in (values.min(), values.max()) if values.size else ():
        if not limits.min <= np.rint((float(value) - offset) / scale) <= limits.max:
            raise ArgumentError(
                f"{value} does not fit this packed {type(handle).__name__}: "
                f"{limits.dtype} with scale_factor {scale} and add_offset {offset}"
            )


def as_store(value: Any, *, to_write: bool = False) -> Any:
    """A ``Store`` if the value is a store that can be cut into boxes; else the value itself."""
    if type(value) in (np.ndarray, Store) or not is_store(value):
        return value
    try:
        return Store(value, to_write)
    except _CANNOT_SLICE:
        return value


def _empty_slice(handle: Any, to_write: bool) -> Array:
    try:
        return _as_array(handle[tuple(slice(0, 0) for _ in handle.shape)], handle)
    except _CANNOT_SLICE:
        if not to_write:
            raise
    # A store that can only be written is taken at its word.
    return np.empty((0,) * len(handle.shape), handle.dtype)


def _as_array(block: Any, handle: Any) -> Array:
    if is_masked(block):
        # NumPy's one masked scalar is a float64, which is right only for a packed variable.
        is_packed = hasattr(handle, "scale_factor") or hasattr(handle, "add_offset")
        is_typed = block is not np.ma.masked or is_packed
        return np.asarray(block.data, None if is_typed else handle.dtype)
    if isinstance(block, str | bytes) or not hasattr(block, "dtype"):
        # A store of rank 0 may give a Python scalar, or a string that is shorter than its dtype.
        return import_array(block) if handle.shape else np.asarray(block, handle.dtype)
    return import_array(block)


def require_no_mask(block: Any, kind: str) -> None:
    if has_masked_elements(block):
        raise ExchangeError(f"this {kind} has masked elements; fill them first, as by np.ma.filled")


def as_declared(block: Array, dtype: DType, kind: str) -> Array:
    """A block in the dtype that its whole array declares, if that holds all of its values."""
    if block.dtype == dtype:
        return block
    rounds = block.dtype.kind in "iu" and block.itemsize == 8 and dtype.kind in "fc"
    if rounds or not np.can_cast(block.dtype, dtype):
        raise DTypeError(
            f"this {kind} declares dtype {dtype}, and a part of it has {block.dtype}; "
            "cast it to the dtype that it should have"
        )
    return block.astype(dtype)


def _grid_of(handle: Any, names: tuple[str, ...]) -> Shape | None:
    """From the first of these attributes that has one. Uneven chunks count as their longest."""
    for name in names:
        try:
            grid = getattr(handle, name, None)
        except NotImplementedError:  # Zarr says this of uneven chunks.
            continue
        grid = grid() if callable(grid) else grid
        if isinstance(grid, tuple | list) and len(grid) == len(handle.shape):
            longest = [max(n, default=0) if isinstance(n, tuple | list) else n for n in grid]
            if all(isinstance(n, int | np.integer) and n > 0 for n in longest):
                return tuple(map(int, longest))
    return None


def stand_in(value: Any) -> Array:
    """An array of the same shape and dtype, whose elements are all one zero."""
    value = as_store(value)
    if any(extent != extent for extent in value.shape):
        raise ExchangeError(
            "takes no Dask array with chunks of unknown length; call its compute_chunk_sizes()"
        )
    return zeros_in_no_memory(tuple(map(index, value.shape)), value.dtype)


def zeros_in_no_memory(shape: Shape, dtype: DType) -> Array:
    check_shape(shape, dtype.itemsize)
    return np.broadcast_to(np.zeros((), dtype), shape)


class Unread(Layout):
    """For shape inference: the layout of a dense copy, and where to get the values if need be."""

    source: Any

    @classmethod
    def of(cls, value: Any) -> Unread:
        like = stand_in(value)
        layout = cls(like.shape, dense_strides(like.shape, like.itemsize), like.dtype)
        layout.source = value
        return layout


def import_shared(value: Any) -> Array:
    """As ``import_array``, but read-only where a write would go to a copy of the elements.

    A list or a number has no elements to share, so its array is the caller's own. Autograd is told
    of each write to the array of a tensor.
    """
    store = as_store(value)
    array = store.whole() if type(store) is Store else import_array(value)
    if pytorch.is_tensor(value) and not (value.is_neg() or value.is_conj()):
        pytorch.pin(value)
        return watched(array, partial(pytorch.mark_written, value))
    if array.flags.writeable and (type(store) is Store or _gives_copies(value)):
        array = array.view()
        array.flags.writeable = False
    return array


def _gives_copies(value: Any) -> bool:
    is_plain = isinstance(value, np.ndarray | np.generic | OwnArray)
    if is_plain or not hasattr(value, "__array__"):
        return False
    try:
        import_array(value, to_write=True)
    except (ArgumentTypeError, ExchangeError):
        return True
    return False
