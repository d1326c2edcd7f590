"""ndcore's cast rules, from NumPy operations whose results are defined."""

from __future__ import annotations

import numpy as np

from ndcore._backends.python.small_floats import decoded, encoded
from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import (
    FLOAT32,
    FLOAT64,
    Array,
    DType,
    is_castable,
    is_float,
    is_float8,
    is_integer,
    name_of,
    native,
    working_dtype,
)

_BLOCK_ELEMENTS = 1 << 16


def convert_into(
    target: Array,
    source: Array,
    scale: Array | None = None,
    offset: Array | None = None,
    nearest: bool = False,
) -> None:
    """``target[...] = source * scale + offset`` for arrays of one shape."""
    plain = scale is None and offset is None
    if plain and source.dtype == target.dtype:
        # Given the very same dtype on both sides, NumPy skips the copy of an array onto itself.
        raw = raw_dtype(target.itemsize)
        np.copyto(target.view(raw), source.view(raw))
        return
    if plain and native(source.dtype) == native(target.dtype):
        np.copyto(_bits(target), _bits(source))
        return
    with np.errstate(all="ignore"):
        if plain and _numpy_agrees(source.dtype, target.dtype):
            np.copyto(target, source, casting="unsafe")
        else:
            _convert_blocks(target, source, scale, offset, nearest)


def _bits(array: Array) -> Array:
    raw = raw_dtype(array.itemsize)
    swapped = is_castable(array.dtype) and not array.dtype.isnative
    return array.view(raw.newbyteorder() if swapped else raw)


def _numpy_agrees(source: DType, target: DType) -> bool:
    if source.kind == "b" or "bfloat16" in (name_of(source), name_of(target)):
        return False
    if is_float8(source) or is_float8(target):
        return False
    return not (is_float(source) and is_integer(target))


def _convert_blocks(
    target: Array, source: Array, scale: Array | None, offset: Array | None, nearest: bool
) -> None:
    """Halve the slowest axis until the temporaries fit a cache."""
    if target.size > _BLOCK_ELEMENTS:
        axis = max(range(target.ndim), key=lambda k: (target.shape[k] > 1, abs(target.strides[k])))
        middle = target.shape[axis] // 2
        for half in (slice(middle), slice(middle, None)):
            part = (*[slice(None)] * axis, half)
            factors = [None if factor is None else factor[part] for factor in (scale, offset)]
            _convert_blocks(target[part], source[part], factors[0], factors[1], nearest)
        return
    if scale is not None or offset is not None:
        working = working_dtype(source.dtype, target.dtype)
        source = _cast(source, working)
        for factor, operation in ((scale, np.multiply), (offset, np.add)):
            if factor is not None:
                distinct = tuple(slice(None if stride else 1) for stride in factor.strides)
                operation(source, _cast(factor[distinct], working), out=source)
    np.copyto(_bits(target), _bits(_cast(source, native(target.dtype), nearest)))


def _cast(values: Array, dtype: DType, nearest: bool = False) -> Array:
    """A new array of a native dtype."""
    if values.dtype.kind == "b":
        values = values.view(np.uint8) != 0
    elif name_of(values.dtype) == "bfloat16":
        values = (_bits(values).astype(np.uint32) << 16).view(FLOAT32)
    elif is_float8(values.dtype):
        values = decoded(_bits(values), name_of(values.dtype))
    if is_float8(dtype):
        return encoded(_as_if_exact(values), name_of(dtype)).view(dtype)
    if name_of(dtype) == "bfloat16":
        return _to_bfloat16_bits(values).view(dtype)
    if is_float(values.dtype) and is_integer(dtype):
        return _saturate(values, dtype, nearest)
    return values.astype(dtype)


def _saturate(values: Array, dtype: DType, nearest: bool) -> Array:
    values = values.astype(working_dtype(values.dtype, dtype))
    limits = np.iinfo(dtype)
    if nearest:
        np.rint(values, out=values)
    np.copyto(values, 0, where=np.isnan(values))
    result: Array = np.clip(values, limits.min, limits.max).astype(dtype)
    if dtype.itemsize == 8:
        # The largest 64-bit integers are not floats, so clipping rounds the limit out of range.
        result[values >= float(limits.max)] = limits.max
    return result


def _as_if_exact(values: Array) -> Array:
    """As float32 values that round to any narrower float as the originals do."""
    if values.itemsize == 8 and is_integer(values.dtype):
        values = _to_odd_float64(values)
    if working_dtype(values.dtype, FLOAT32) == FLOAT64:
        values = _to_odd_float32(values.astype(FLOAT64))
    return values.astype(FLOAT32)


def _to_bfloat16_bits(values: Array) -> Array:
    single = _as_if_exact(values)
    bits = single.view(np.uint32)
    rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(single), (bits >> 16) | 0x40, rounded).astype(np.uint16)


# Rounding to odd keeps a trace of what was dropped, so that a second rounding acts as the only one.


def _to_odd_float32(values: Array) -> Array:
    single = values.astype(FLOAT32)
    bits = single.view(np.uint32)
    bits -= np.abs(single) > np.abs(values)
    bits |= single != values
    return single


def _to_odd_float64(values: Array) -> Array:
    low = values & 0x7FF
    sticky = np.where(low != 0, (values - low) | 0x800, values)
    return np.where(np.abs(values.astype(FLOAT64)) >= 2.0**53, sticky, values).astype(FLOAT64)
