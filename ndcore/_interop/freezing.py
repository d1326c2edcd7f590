"""Turning users' structural arguments into plain immutable values, fit for a cache key."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.dtypes import as_dtype
from ndcore._core.errors import ArgumentError
from ndcore._interop.importing import import_array

_PLAIN = frozenset({int, bool, float, str, type(None), type})
_SEQUENCES = (tuple, list, Sequence)  # The abstract class is much slower to ask.
_MAX_DEPTH = 8
_MAX_ENTRIES = 2**18  # far above any axes, shape or widths, and yet refused in milliseconds
LONG_LIST = 2**24  # the limit for an argument that may hold a number for each part or element


def freeze(value: Any, limit: int = _MAX_ENTRIES, depth: int = 0) -> Any:
    """Sequences and arrays become tuples, and their numbers Python's. A bool stays a bool."""
    if type(value) in _PLAIN or isinstance(value, np.dtype):
        return value
    if depth > _MAX_DEPTH:
        raise ArgumentError("an argument is nested too deeply")
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, _SEQUENCES) and not isinstance(value, bytes):
        if not len(value):
            return ()
        _check_size(len(value), limit)
        share = limit // len(value)
        return tuple([e if type(e) in _PLAIN else freeze(e, share, depth + 1) for e in value])
    if isinstance(value, dict):
        return {freeze(k, limit, depth + 1): freeze(v, limit, depth + 1) for k, v in value.items()}
    if isinstance(value, type) or type(value).__name__ == "dtype":
        return as_dtype(value)
    if hasattr(value, "__array__") or hasattr(value, "__dlpack__"):
        if isinstance(size := getattr(value, "size", None), int | np.integer):
            _check_size(int(size), limit)  # before a store is read
        array = import_array(value)
        _check_size(array.size, limit)
        return freeze(array.tolist(), limit, depth + 1)
    return operator.index(value) if hasattr(value, "__index__") else value


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ArgumentError("an argument is above the limit on its entries; is it the data?")
