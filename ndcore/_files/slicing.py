"""NumPy's indexing of a lazy tensor, reading little more than what is picked."""

from __future__ import annotations

import reprlib
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from ndcore._core.blocks import shape_of_box
from ndcore._core.dtypes import Array
from ndcore._core.errors import ArgumentTypeError, BoundsError

if TYPE_CHECKING:
    from ndcore._files.lazy_tensor import LazyTensor

# Reading past this many unwanted bytes costs about as much as starting another read.
_CHEAP_BYTES = 128 << 10


def sliced(tensor: LazyTensor, key: Any) -> Any:
    """The places picked along each axis are read, and NumPy then arranges them as the key asks."""
    if tensor.shape and (key is ... or (type(key) is slice and key == slice(None))):
        return tensor.load()
    items = key if isinstance(key, tuple) else (key,)
    if len(items) == tensor.ndim > 0 and all(type(x) is slice and x.step is None for x in items):
        spans = (range(extent)[item] for item, extent in zip(items, tensor.shape, strict=True))
        return tensor.read(tuple(slice(span.start, span.start + len(span)) for span in spans))
    spare = tensor.ndim - sum(item is not None and item is not ... for item in items)
    if spare < 0 or sum(item is ... for item in items) > 1:
        raise BoundsError(f"{reprlib.repr(key)} has too many indices for shape {tensor.shape}")
    picks: list[Any] = []
    arrangement: list[Any] = []
    for item in items:
        if item is ...:
            picks += map(range, tensor.shape[len(picks) : len(picks) + spare])
        elif item is not None:
            places, item = _places(item, tensor.shape[len(picks)])
            picks.append(places)
        arrangement.append(item)
    picks += map(range, tensor.shape[len(picks) :])
    result = _picked(tensor, picks)[tuple(arrangement)]
    # PyTorch takes no negative strides.
    return result.copy() if any(stride < 0 for stride in result.strides) else result


def _places(item: Any, extent: int) -> tuple[Any, Any]:
    """The ascending places that an index picks, and the index that does its work among those."""
    if isinstance(item, slice):
        places = range(extent)[item]
        return (places, slice(None)) if places.step > 0 else (places[::-1], slice(None, None, -1))
    if type(item) is int and -extent <= item < extent:
        return range(extent)[item:][:1], 0
    indices = np.asarray(item)
    if indices.dtype == np.bool_ and indices.shape == (extent,):
        indices = np.flatnonzero(indices)
    if indices.size and indices.dtype.kind not in "iu":
        raise ArgumentTypeError(
            f"an index must be integers, a slice or the mask of one axis, got {reprlib.repr(item)}"
        )
    if indices.size and not -extent <= int(indices.min()) <= int(indices.max()) < extent:
        raise BoundsError(f"index {reprlib.repr(item)} is out of range for length {extent}")
    if not indices.ndim:
        return _places(int(indices), extent)
    unique, inverse = np.unique(indices.astype(np.intp) % (extent or 1), return_inverse=True)
    return unique, inverse.reshape(indices.shape)


def _picked(tensor: LazyTensor, picks: list[Any]) -> Array:
    shape = tuple(map(len, picks))
    if 0 in shape:
        return np.empty(shape, tensor.dtype)
    box = tuple(slice(int(places[0]), int(places[-1]) + 1) for places in picks)
    if shape_of_box(box) == shape:
        return tensor.read(box)
    result = np.empty(shape, tensor.dtype)
    _fill(result, tensor, picks)
    return result


def _fill(result: Array, tensor: LazyTensor, picks: list[Any]) -> None:
    """Halves the picks until the box around them holds little else, or cannot be read in parts."""
    box = tuple(slice(int(places[0]), int(places[-1]) + 1) for places in picks)
    spans = shape_of_box(box)
    chunks = tensor.chunks or (1,) * tensor.ndim
    divisible = [axis for axis, span in enumerate(spans) if span > chunks[axis]]
    if divisible and (prod(spans) - result.size) * result.itemsize > _CHEAP_BYTES:
        axis = divisible[0]
        middle = len(picks[axis]) // 2
        for half in (slice(middle), slice(middle, None)):
            part = result[(slice(None),) * axis + (half,)]
            _fill(part, tensor, [*picks[:axis], picks[axis][half], *picks[axis + 1 :]])
        return
    values = tensor.read(box)
    for axis, places in enumerate(picks):
        if len(places) < spans[axis]:
            steps = slice(None, None, places.step) if type(places) is range else places - places[0]
            values = values[(slice(None),) * axis + (steps,)]
    result[...] = values
