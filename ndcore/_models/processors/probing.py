"""Trusting a step only after it has given the original's result, since releases and CPUs differ."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ndcore._core.dtypes import Array
from ndcore._interop import pytorch

Step: TypeAlias = Callable[..., Any]
Probes: TypeAlias = Callable[[], Iterable[tuple[Any, ...]]]  # gives the arguments of some calls

_T = TypeVar("_T")
_MOST_REMEMBERED = 256


def noise(*shape: int) -> Array:
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def is_plain(image: Any, *dtypes: str) -> bool:
    """Whether it is an ordinary array, or an ordinary tensor on the CPU, of one of these dtypes."""
    if type(image) is np.ndarray:
        return any(image.dtype == dtype for dtype in dtypes)
    if not pytorch.is_tensor(image):
        return False
    torch = sys.modules["torch"]
    return (
        type(image) is torch.Tensor
        and not torch.compiler.is_compiling()
        and any(image.dtype is getattr(torch, dtype) for dtype in dtypes)
        and image.is_cpu
        and not image.requires_grad
    )


def remembered(processor: Any, key: object, compute: Callable[[], _T]) -> _T:
    memo: dict[object, _T] = processor._ndcore_memo
    try:
        return memo[key]
    except KeyError:
        pass
    if len(memo) >= _MOST_REMEMBERED:
        memo.clear()
    value = memo[key] = compute()
    return value


def agree(ours: Step, original: Step, probes: Probes) -> bool:
    try:
        return all(_are_same(ours(*probe), original(*probe)) for probe in probes())
    except Exception:  # another release may have changed the step in any way
        return False


def run_checked(
    processor: Any, key: object, ours: Step, original: Step, probes: Probes, *arguments: Any
) -> Any:
    """Our step, if it passed the probes for this key and takes the arguments. Else the original."""
    if remembered(processor, key, lambda: agree(ours, original, probes)):
        with suppress(Exception):  # whether bad input is an error, and which, is for the original
            return ours(*arguments)
    return original(*arguments)


def inherits(processor: Any, steps: type, *names: str) -> bool:
    """Whether these methods are still the shared ones, whose behaviour a shortcut relies on."""
    return all(
        getattr(getattr(processor, name), "__func__", None) is getattr(steps, name)
        for name in names
    )


def _are_same(ours: Any, theirs: Any) -> bool:
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, list | tuple):
        return len(ours) == len(theirs) and all(map(_are_same, ours, theirs))
    first, second = np.asarray(ours), np.asarray(theirs)
    is_alike = (first.dtype, first.shape) == (second.dtype, second.shape)
    return is_alike and first.tobytes() == second.tobytes()
