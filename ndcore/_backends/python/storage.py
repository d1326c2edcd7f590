"""Flat buffers and shape-info words."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from ndcore._core.dtypes import Array
from ndcore._core.errors import ExtentError
from ndcore._core.layout import dense_strides

_EMPTY_BIT = 8


def memcpy(target: Array, target_start: int, source: Array, /) -> None:
    if not 0 <= target_start <= len(target) - len(source):
        raise ExtentError("the copy would leave its buffer")
    target[target_start : target_start + len(source)] = source


def shape_words(
    shape: Sequence[int], strides: Sequence[int] | None, extras: int, order: int, /
) -> tuple[int, ...]:
    if 0 in shape:
        return len(shape), *shape, *[0] * len(shape), extras | _EMPTY_BIT, 0, order
    if strides is None:
        strides = dense_strides(tuple(shape), 1, chr(order))
    return len(shape), *shape, *strides, extras, _elementwise_stride(shape, strides), order


def _elementwise_stride(shape: Sequence[int], strides: Sequence[int]) -> int:
    axes = [(extent, stride) for extent, stride in zip(shape, strides, strict=True) if extent != 1]
    if not axes:
        return 1
    for walk in (axes[::-1], axes):
        if all(outer == extent * inner for (extent, inner), (_, outer) in pairwise(walk)):
            return walk[0][1]
    return 0
