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
_MAX_DEPTH = 8
_MAX_ENTRIES = 2**24


def freeze(value: Any, depth: int = 0) -> Any:
    """Sequences and arrays become tuples, and their numbers Python's. A bool stays a bool."""
    if type(value) in _PLAIN or isinstance(value, np.dtype):
        return value
    if depth > _MAX_DEPTH:
        raise ArgumentError("an argument is nested too deeply")
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        _check_length(len(value))
        return tuple([e if type(e) is int else freeze(e, depth + 1) for e in value])
    if isinstance(value, dict):
        return {freeze(key, depth + 1): freeze(entry, depth + 1) for key, entry in value.items()}
    if isinstance(value, type) or type(value).__name__ == "dtype":
        return as_dtype(value)
    if hasattr(value, "__array__") or hasattr(value, "__dlpack__"):
        array = import_array(value)
        _check_length(array.size)
        return freeze(array.tolist(), depth + 1)
    return operator.index(value) if hasattr(value, "__index__") else value


def _check_length(length: int) -> None:
    if length > _MAX_ENTRIES:
        raise ArgumentError(f"an argument has {length} entries, above the limit of {_MAX_ENTRIES}")
