"""Reading the list of arrays that an op takes, whatever it is given as."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence, ValuesView
from collections.abc import Set as AbstractSet
from operator import attrgetter
from typing import Any

import numpy as np

from ndcore._backends.selection import active_backend
from ndcore._core.dtypes import INT64, Array, DType, as_dtype, is_castable, is_integer
from ndcore._core.errors import ArgumentTypeError
from ndcore._core.lists import Rows
from ndcore._dispatch.calling import prepare
from ndcore._dispatch.operands import Operand, as_operand, dtype_of, with_lists_matched
from ndcore._dispatch.planner import Planner
from ndcore._interop import arrow
from ndcore._interop.importing import LISTS, import_array
from ndcore._interop.operand_values import (
    integer_range,
    is_array,
    is_spelled,
    require_in_range,
    values_for,
)
from ndcore._interop.stores import is_elsewhere

PYTHON_VALUES = frozenset({list, tuple, int, float})  # the usual types that ``fitted`` checks
_DTYPE_AND_RANK = attrgetter("dtype", "ndim")


def listed(planner: Planner, arrays: Any) -> Sequence[Any]:
    """A sequence of arrays that neither its source nor another thread can change."""
    if type(arrays) is list or type(arrays) is tuple:
        return tuple(arrays)
    return prepare(planner, _entries, arrays)


def _entries(arrays: Any) -> Sequence[Any]:
    if arrow.is_column(arrays):
        return arrow.rows_of(arrays)
    # Iterating over these would give keys, letters or column names, or no certain order.
    has_keys = isinstance(arrays, Mapping | AbstractSet | str) or hasattr(type(arrays), "columns")
    if has_keys or not isinstance(arrays, Iterable) or getattr(arrays, "ndim", 1) == 0:
        raise ArgumentTypeError(f"needs a sequence of arrays, got {type(arrays).__name__}")
    if isinstance(arrays, (*LISTS, ValuesView)) or hasattr(arrays, "__array__"):
        return tuple(arrays)
    return tuple(map(_snapshot, arrays))


def _snapshot(item: Any) -> Any:
    """A copy, because an iterator may reuse an item for the next, as Pillow's does its frame."""
    if isinstance(item, LISTS):
        is_flat = not item or isinstance(item[0], int | float)
        return list(item if is_flat else map(_snapshot, item))
    if isinstance(item, int | float | complex | str | np.generic) or is_elsewhere(item):
        return item
    operand = as_operand(item)
    copy = operand.array.copy("K")
    return copy if operand.export is None else operand._replace(array=copy)


def result_dtype(dtype: Any, out: Any) -> DType | None:
    """The dtype that the caller chose, if any."""
    if dtype is not None:
        return as_dtype(dtype)
    return None if out is None else dtype_of(out)


def fitted(value: Any, dtype: Any, out: Any) -> Any:
    """Data that is about to be cast. Numbers that are spelled out must fit the result."""
    if hasattr(value, "shape") or not is_spelled(value):
        return value
    return _spelled(value, result_dtype(dtype, out))


def _spelled(value: Any, target: DType | None) -> Array:
    array = import_array(value)
    if target is not None and is_integer(target):
        if array.dtype.kind in "iu":
            require_in_range(array, target)
        else:
            values_for(value, target)  # The floats themselves go on, to be rounded as asked.
    return array


def are_alike(items: Sequence[Any]) -> bool:
    """Whether the items are arrays that need nothing from ``made_alike``."""
    if not items:
        return True
    if type(items[0]) is list:
        return False
    try:
        return len(set(map(_DTYPE_AND_RANK, items))) == 1
    except (AttributeError, TypeError):
        return False


def made_alike(
    items: Sequence[Any],
    target: DType | None,
    ragged_axes: Callable[[int], Sequence[int]],
    fill: Any,
) -> Sequence[Any]:
    """The rows of a batch, read so that how one is spelled does not change the others.

    Numbers must fit the ``target``, if they go straight to one. ``ragged_axes`` takes a rank.
    """
    if type(items) is Rows:
        return Rows(_as_target(items.values, target), items.offsets)
    rows = _integer_rows(items, target) if target is None or is_castable(target) else None
    if rows is not None:
        return rows
    read = [_read(item, target) for item in items]
    are_spelled = list(map(is_spelled, items))
    if target is None:
        read = with_lists_matched(read, are_spelled)
    return _with_empty_rows_matched(read, are_spelled, ragged_axes, fill)


def _with_empty_rows_matched(
    rows: list[Any], are_lists: list[bool], ragged_axes: Callable[[int], Sequence[int]], fill: Any
) -> tuple[Any, ...]:
    """An empty row has no values to give it a dtype, and as a vector it has no shape either."""

    def vagueness(k: int) -> tuple[bool, bool, bool]:
        return 0 in rows[k].shape, rows[k].shape == (0,), are_lists[k]

    position = min(range(len(rows)), key=vagueness)
    model = rows[position]
    dtype = dtype_of(model)
    if are_lists[position] and 0 in model.shape and isinstance(fill, int | np.integer):
        dtype = INT64  # Only the fill can tell what a batch of empty lists is meant to hold.
    axes = ragged_axes(len(model.shape))
    emptied = tuple([0 if k in axes else extent for k, extent in enumerate(model.shape)])
    for k, row in enumerate(rows):
        if 0 in row.shape:
            shape = emptied if row.shape == (0,) and axes else tuple(row.shape)
            rows[k] = _empty(shape, dtype, model if are_lists[k] else row)
    return tuple(rows)


def _read(item: Any, target: DType | None) -> Any:
    if is_spelled(item):
        if target is None or is_castable(target):
            return _spelled(item, target)
        return values_for(item, target)
    return item if is_array(item) else as_operand(item)


def _empty(shape: tuple[int, ...], dtype: DType, kind: Any) -> Any:
    """An empty array that, as a first item, makes the result one of the same kind as ``kind``."""
    export = None if is_elsewhere(kind) else as_operand(kind).export
    return Operand(np.empty(shape, dtype), export=export)


def _integer_rows(rows: Sequence[Any], target: DType | None) -> Rows | None:
    """Lists of Python's integers in one array, several times sooner than NumPy reads them."""
    allowed = None if target is None else integer_range(target)
    least, most = (allowed.start, allowed.stop - 1) if allowed else (-(2**63), 2**63)
    found = active_backend().integer_rows(rows, least, min(most, 2**63 - 1))
    if found is None:
        return None
    values, offsets = found
    return Rows(values.astype(target, copy=False) if allowed else values, offsets)


def _as_target(values: Array, target: DType | None) -> Array:
    """The values of all the rows. Integers are cast at once, which beats a cast of each row."""
    if target is None or not (values.dtype.kind in "iu" and is_integer(target)):
        return values
    require_in_range(values, target)
    return values.astype(target, copy=False)
