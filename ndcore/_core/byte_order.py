"""Byte swaps as views: a swapped word is an axis of bytes walked backwards."""

from __future__ import annotations

from functools import lru_cache
from math import gcd

import numpy as np

from ndcore._core.dtypes import BYTE, DType, native
from ndcore._core.errors import DTypeError
from ndcore._core.layout import Layout


def is_swapped(dtype: DType) -> bool:
    return native(dtype) != dtype


@lru_cache
def raw_dtype(itemsize: int) -> DType:
    return np.dtype(f"u{itemsize}" if itemsize in (1, 2, 4, 8) else f"V{itemsize}")


def _word_size(dtype: DType) -> int:
    return {"c": dtype.itemsize // 2, "U": 4}.get(dtype.kind, dtype.itemsize) or 1


def ordered_words(layout: Layout) -> Layout:
    """Each element as unsigned words of its own byte order, or as bytes if none is that wide."""
    word = _word_size(layout.dtype)
    if word not in (2, 4, 8):
        return native_bytes(layout)
    dtype = raw_dtype(word).newbyteorder() if is_swapped(layout.dtype) else raw_dtype(word)
    return layout.retype(dtype, (layout.dtype.itemsize // word,), (word,))


def native_bytes(layout: Layout) -> Layout:
    """The bytes of each element as they would lie in native order, along two new last axes."""
    dtype = layout.dtype
    word = _word_size(dtype)
    shape = (dtype.itemsize // word, word)
    if not is_swapped(dtype):
        return layout.retype(BYTE, shape, (word, 1))
    if dtype.names is not None:
        raise DTypeError(f"cannot reinterpret the bytes of {dtype}: its fields are not native")
    return layout.retype(BYTE, shape, (word, -1), word - 1)


def common_words(source: Layout, target: Layout) -> tuple[Layout, Layout]:
    """Both as arrays of the widest word that divides both item sizes."""
    if is_swapped(source.dtype) or is_swapped(target.dtype):
        return native_bytes(source), native_bytes(target)
    unit = gcd(source.dtype.itemsize, target.dtype.itemsize) or 1
    word = raw_dtype(unit)
    return (
        source.retype(word, (source.dtype.itemsize // unit,), (unit,)),
        target.retype(word, (target.dtype.itemsize // unit,), (unit,)),
    )
