"""Byte swaps as views: a swapped word is an axis of bytes walked backwards."""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd

import numpy as np

from ndcore._core.dtypes import BYTE, DType, native
from ndcore._core.errors import DTypeError
from ndcore._core.layout import Layout, dense_strides


def is_swapped(dtype: DType) -> bool:
    return native(dtype) != dtype


def raw_dtype(itemsize: int) -> DType:
    return np.dtype(f"u{itemsize}" if itemsize in (1, 2, 4, 8) else f"V{itemsize}")


def native_bytes(layout: Layout) -> Layout:
    """The bytes of each element as they would lie in native order, along two new last axes."""
    dtype = layout.dtype
    word = {"c": dtype.itemsize // 2, "U": 4}.get(dtype.kind, dtype.itemsize) or 1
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


def raw_pairs(source: Layout, target: Layout) -> Iterator[tuple[Layout, Layout]]:
    """Views whose plain copies, made in turn, move values that differ at most in byte order."""
    if source.dtype == target.dtype:
        yield source, target
    elif source.dtype.names is None:
        yield native_bytes(source), native_bytes(target)
    else:
        whole = raw_dtype(source.dtype.itemsize)
        yield source.retype(whole), target.retype(whole)
        for name in source.dtype.names:
            source_field, target_field = _field(source, name), _field(target, name)
            if source_field.dtype != target_field.dtype:
                yield from raw_pairs(source_field, target_field)


def _field(record: Layout, name: str) -> Layout:
    assert record.dtype.fields is not None
    dtype, shift = record.dtype.fields[name][:2]
    return record.retype(
        dtype.base, dtype.shape, dense_strides(dtype.shape, dtype.base.itemsize), shift
    )
