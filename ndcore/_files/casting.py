"""A lazy cast that refuses to turn a finite value into an infinite one, or to change an integer."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from ndcore._core.blocks import Box
from ndcore._core.dtypes import (
    FLOAT64,
    Array,
    DType,
    import_ml_dtypes,
    is_float,
    is_integer,
    native,
    row_of,
)
from ndcore._core.errors import ArgumentError
from ndcore._core.layout import check_shape
from ndcore._files.lazy_tensor import Derived, LazyTensor
from ndcore._files.source import naming
from ndcore._ops.converting import convert


def checked_cast(
    tensor: LazyTensor, dtype: DType, name: str | None, arguments: Mapping[str, Any] = {}
) -> LazyTensor:
    """``arguments`` are those of ``convert``. With a scale or an offset, integers may change."""
    is_scaled = "scale" in arguments or "offset" in arguments
    if dtype == tensor.dtype and not is_scaled:
        return tensor
    check_shape(tensor.shape, dtype.itemsize)
    read = partial(_cast_box, tensor, dtype, name, arguments, is_scaled)
    shape, chunks = tensor.shape, tensor.chunks
    return Derived(shape, dtype, read, chunks, order=tensor.order, strides=tensor.strides)


def _cast_box(
    tensor: LazyTensor,
    dtype: DType,
    name: str | None,
    arguments: Mapping[str, Any],
    is_scaled: bool,
    box: Box,
) -> Array:
    values = tensor.read(box)
    result = np.empty(values.shape, dtype, "F" if tensor.order == "f" else "C")
    with naming(name):
        convert(values, out=result, **arguments)
        if (is_scaled or largest(values.dtype) > largest(dtype)) and has_infinity(result):
            before, after = convert(values, dtype=FLOAT64), convert(result, dtype=FLOAT64)
            for lost in before[np.isfinite(before) & np.isinf(after)][:1]:
                raise ArgumentError(f"the value {lost:g} would become infinite in {native(dtype)}")
        if is_integer(values.dtype) and not is_scaled:
            _require_same_integers(values, result)
    return result


def largest(dtype: DType) -> float:
    row = row_of(dtype)
    return (row and row.largest) or 0


def has_infinity(values: Array) -> bool:
    """Two reductions over the bits rule it out, unless there is an infinity or a NaN."""
    bits = _bits_of_infinity(native(values.dtype))
    if bits is None or not values.size:
        return False
    order, size = values.dtype.byteorder, values.itemsize
    positive, negative = (int(values.view(f"{order}{kind}{size}").max()) for kind in "iu")
    if positive < bits and negative < bits | 1 << 8 * size - 1:
        return False
    return bool(np.isinf(convert(values, dtype=FLOAT64)).any())


@cache
def _bits_of_infinity(dtype: DType) -> int | None:
    if not is_float(dtype):
        return None
    with np.errstate(all="ignore"):
        infinity = np.array(np.inf).astype(dtype)
    return int(infinity.view(f"u{dtype.itemsize}")) if np.isinf(infinity) else None


def _require_same_integers(values: Array, result: Array) -> None:
    low, high = _exact_integers(native(result.dtype))
    limits = np.iinfo(values.dtype)
    if low <= limits.min and limits.max <= high:
        return
    changed = [int(end) for end in (values.min(), values.max()) if not low <= int(end) <= high]
    if changed and is_float(result.dtype):
        # Beyond its run of whole numbers a float still holds some. The way back saturates, which
        # would hide that the largest integer was rounded up.
        rounded = convert(result, dtype=FLOAT64)
        differs = convert(rounded, dtype=values.dtype) != values
        changed = values[differs | (rounded == float(limits.max + 1))][:1].tolist()
    if changed:
        raise ArgumentError(
            f"the integer {changed[0]} would change in {native(result.dtype)}; "
            "leave it out with --only, or allow that with --scale 1"
        )


@cache
def _exact_integers(dtype: DType) -> tuple[int, int]:
    """The range in which a dtype holds every whole number."""
    if is_float(dtype):
        finfo = np.finfo if issubclass(dtype.type, np.floating) else import_ml_dtypes().finfo
        bound = 2 ** (int(finfo(dtype).nmant) + 1)
        return -bound, bound
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
