"""Refusing integer arithmetic that ``scale`` and ``offset``, which work in floats, would round."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ndcore._core.dtypes import FLOAT64, Array, DType, is_castable, is_float, working_dtype
from ndcore._core.errors import ArgumentError
from ndcore._core.lists import Rows
from ndcore._dispatch.calling import prepare
from ndcore._dispatch.operands import as_operand, dtype_of
from ndcore._dispatch.planner import Planner
from ndcore._interop.importing import is_dask_array
from ndcore._interop.operand_values import integer_range
from ndcore._interop.stores import Store, as_store
from ndcore._ops.items import fitted, result_dtype

_FEW = 256  # elements in a small array, and small arrays in one block


def require_exact(
    planner: Planner,
    sources: Sequence[Any],
    factors: Sequence[Any],
    names: Sequence[str],
    dtype: Any,
    out: Any,
) -> None:
    """For what ``value_operands`` gave, where the backend's ``is_plainly_exact`` has no proof."""
    if names[0] == "table":
        prepare(planner, fitted, factors[0], dtype, out)  # The entries of a list must fit.
    else:
        prepare(planner, _check, sources, dict(zip(names, factors, strict=True)), dtype, out)


def _check(sources: Sequence[Any], factors: dict[str, Any], dtype: Any, out: Any) -> None:
    if any(dtype_of(factor).kind not in "biu" for factor in factors.values()):
        return
    sources = (sources.values,) if type(sources) is Rows else sources
    if any(map(is_dask_array, (*sources, *factors.values()))):
        return  # Each block is checked when it is converted.
    target = result_dtype(dtype, out)
    if target is None or not is_castable(target):
        return  # Planning refuses the call, if its source is of integers.
    by_dtype: dict[DType, list[Any]] = {}
    for each in sources:
        by_dtype.setdefault(dtype_of(each), []).append(each)
    if all(source.kind not in "biu" for source in by_dtype):
        return
    sizes = {name: _magnitude([factor]) for name, factor in factors.items()}
    scale, offset = sizes.get("scale", 1), sizes.get("offset", 0)
    for source, arrays in by_dtype.items():
        if source.kind not in "biu":
            continue
        limit = 2**53 if working_dtype(source, target) == FLOAT64 else 2**24
        if is_float(target):
            # A float result is rounded anyway, but an offset may cancel all its true digits.
            is_harmless = not offset or limit == 2**24
        else:
            is_harmless = _largest(target) + offset <= limit  # Any rounded value saturates.
        if is_harmless or _largest(source) * scale + offset <= limit:
            continue
        if _magnitude(arrays) * scale + offset > limit:
            raise ArgumentError(
                f"x * scale + offset is worked out in {working_dtype(source, target)}, which would "
                "round integers as large as these; do that arithmetic in NumPy first"
            )


def _largest(dtype: DType) -> int:
    values = integer_range(dtype) or range(2)
    return max(-values.start, values.stop - 1)


def _magnitude(arrays: Sequence[Any]) -> int:
    if len(arrays) == 1 and type(only := arrays[0]) is np.ndarray and only.size == 1:
        return abs(int(only.item()))
    extremes = [max(-int(each.min()), int(each.max())) for each in _blocks(arrays) if each.size]
    return max(extremes, default=0)


def _blocks(arrays: Sequence[Any]) -> Iterator[Array]:
    """Their elements, with stores cut into blocks, and small arrays joined to save calls."""
    small: list[Array] = []
    for each in arrays:
        if type(each) is not np.ndarray and type(store := as_store(each)) is Store:
            from ndcore._ops.lazy.block_loop import blocks_of

            yield from (store[box] for box in blocks_of(store))
        elif (array := as_operand(each).array).size > _FEW:
            yield array
        else:
            small.append(array)
    for start in range(0, len(small), _FEW):
        yield np.concatenate(small[start : start + _FEW], axis=None)
