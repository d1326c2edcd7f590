"""Arrow's columns of lists, read where they lie. Whoever holds one has imported pyarrow."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.dtypes import INT64, Array
from ndcore._core.errors import ShapeError
from ndcore._core.import_hooks import is_instance
from ndcore._core.lists import Rows
from ndcore._interop.importing import import_array
from ndcore._interop.lost_meaning import nulls_error


def is_column(value: object) -> bool:
    return is_instance(value, "pyarrow", "Array") or is_instance(value, "pyarrow", "ChunkedArray")


def rows_of(column: Any) -> Sequence[Array]:
    """An array for each entry of the column. Lists of lists have an axis for each level."""
    if hasattr(column, "chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if not _holds_lists(column):
        return tuple(_values_of(column))
    values, offsets = _flattened(column)
    try:
        return Rows(_dense(values), offsets)
    except ShapeError:  # Each row may still have a shape of its own.
        return tuple([_dense(row.values) for row in column])


def _holds_lists(column: Any) -> bool:
    pyarrow = sys.modules["pyarrow"]
    kinds = (pyarrow.ListType, pyarrow.LargeListType, pyarrow.FixedSizeListType)
    return isinstance(column.type, kinds)


def _flattened(column: Any) -> tuple[Any, Array]:
    """The values of all the lists, and where each list starts among them and the last one ends."""
    if column.null_count:
        raise nulls_error(column)
    if hasattr(column.type, "list_size"):
        size = column.type.list_size
        offsets = np.arange(column.offset, column.offset + len(column) + 1) * size
    else:
        offsets = column.offsets.to_numpy() if len(column) else np.zeros(1, INT64)
    # A slice of a column keeps the values of the whole, whose other nulls do not matter.
    values, offsets = column.values, offsets.astype(INT64)
    first, last = offsets.item(0), offsets.item(-1)
    if first or last < len(values):
        return values.slice(first, last - first), offsets - first
    return values, offsets


def _values_of(column: Any) -> Array:
    """Without nulls there is nothing to check, which takes longer than a small batch."""
    return import_array(column) if column.null_count else column.to_numpy(zero_copy_only=False)


def _dense(column: Any) -> Array:
    if not _holds_lists(column):
        return _values_of(column)
    values, offsets = _flattened(column)
    lengths = np.diff(offsets)
    length = int(lengths[0]) if len(lengths) else getattr(column.type, "list_size", 0)
    if (lengths != length).any():
        raise ShapeError("the lists inside one row of the Arrow column differ in length")
    inner = _dense(values)
    return inner.reshape(len(column), length, *inner.shape[1:])
