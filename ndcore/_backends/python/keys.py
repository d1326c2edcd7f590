"""Cache keys."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

_MAX_DEPTH = 4
_PLAIN = frozenset({bool, str, type(None), type})


class _NotPlainError(Exception):
    pass


def _tagged(value: Any, depth: int) -> Hashable:
    """The value with its type, because Python takes ``1``, ``True`` and ``1.0`` for one key."""
    kind = type(value)
    if kind is int:
        return value  # type: ignore[no-any-return]
    if kind in _PLAIN or isinstance(value, np.dtype):
        return kind, value  # type: ignore[return-value]
    if (kind is tuple or kind is list) and depth < _MAX_DEPTH:
        return tuple, *[_tagged(entry, depth + 1) for entry in value]
    raise _NotPlainError


def fingerprint(token: int, arrays: Any, args: Any, out: Any, /) -> Hashable | None:
    key: list[Hashable] = [token]
    if out is not None:
        if type(out) is not np.ndarray or not out.flags.writeable:
            return None
        key += (None, out.shape, out.strides, out.dtype)
    for array in arrays:
        if type(array) is not np.ndarray or (out is not None and np.may_share_memory(array, out)):
            return None
        key += (array.shape, array.strides, array.dtype)
    try:
        return _tagged(args, 0), *key
    except _NotPlainError:
        return None
