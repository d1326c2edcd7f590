"""Telling the dispatcher how to read an ``NDArray``, and how to return one."""

from __future__ import annotations

from ndcore._core.dtypes import Array
from ndcore._dispatch.operands import KINDS
from ndcore._libnd4j.ndarray import NDArray, wrap


def _export(result: Array, letter: str, shapeless: bool) -> NDArray:
    return wrap(result, letter, shapeless=shapeless)


KINDS[NDArray] = lambda array: (array._array, array._letter, array._shapeless, _export)
