"""A lazy cast that refuses to turn a finite value into an infinite one, or to change an integer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from ndcore._core.blocks import Box
from ndcore._core.dtypes import FLOAT64, Array, DType, is_float, is_integer, native, row_of
from ndcore._core.errors import ArgumentError, NdcoreError
from ndcore._core.layout import Shape, check_shape
from ndcore._dispatch.calling import in_context
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.source import printable
from ndcore._ops.converting import convert


@contextmanager
def naming(name: str | None) -> Iterator[None]:
    """Puts a tensor's name before the message of an error."""
    try:
        yield
    except NdcoreError as error:
        if name is None:
            raise
        raise in_context(error, printable(name[:200]), ()) from error.__cause__


def checked_cast(
    tensor: LazyTensor, dtype: DType, name: str | None, arguments: Mapping[str, Any] = {}
) -> LazyTensor:
    """``arguments`` are those of ``convert``. With a scale or an offset, integers may change."""
    if dtype == tensor.dtype and not _is_scaled(arguments):
        return tensor
    check_shape(tensor.shape, dtype.itemsize)
    return _Cast(tensor, dtype, name, arguments)


def _is_scaled(arguments: Mapping[str, Any]) -> bool:
    return "scale" in arguments or "offset" in arguments


def _largest(dtype: DType) -> float:
    row = row_of(dtype)
    return (row and row.largest) or 0


class _Cast(LazyTensor):
    def __init__(
        self, source: LazyTensor, dtype: DType, name: str | None, arguments: Mapping[str, Any]
    ) -> None:
        self._source, self._name, self._arguments = source, name, arguments
        self.shape, self.dtype, self.order = source.shape, dtype, source.order
        self.chunks = source.chunks
        self._may_overflow = _is_scaled(arguments) or _largest(source.dtype) > _largest(dtype)

    @property
    def strides(self) -> Shape | None:  # type: ignore[override]
        return self._source.strides

    def _read_chunks(self, box: Box) -> Array:
        values, arguments = self._source.read(box), self._arguments
        result = np.empty(values.shape, self.dtype, "F" if self.order == "f" else "C")
        with naming(self._name):
            convert(values, out=result, **arguments)
            if self._may_overflow and has_infinity(result):
                _require_still_finite(values, result)
            if is_integer(values.dtype) and not _is_scaled(arguments):
                _require_same_integers(values, result)
        return result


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


def _require_still_finite(values: Array, result: Array) -> None:
    before, after = convert(values, dtype=FLOAT64), convert(result, dtype=FLOAT64)
    if (lost := before[np.isfinite(before) & np.isinf(after)]).size:
        raise ArgumentError(
            f"the value {lost[0]:g} would become infinite in {native(result.dtype)}"
        )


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
        bound = 2 ** (int(ml_dtypes.finfo(dtype).nmant) + 1)  # type: ignore[no-untyped-call]
        return -bound, bound
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
