"""Timing contenders fairly: in turn, in one process, each by its best round."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from time import perf_counter

import numpy as np

from ndcore._core.dtypes import BYTE

_ROUND_SECONDS = 0.01
_LEAST_CALLS = 2  # the first call of a round finds another contender's data in the caches


def plain_copy(moved_bytes: int) -> Callable[[], None]:
    """The unit of time: one thread copying so that ``moved_bytes`` are read and written in all."""
    return partial(np.copyto, np.ones(moved_bytes // 2, BYTE), np.ones(moved_bytes // 2, BYTE))


def best_seconds(
    contenders: Mapping[str, Callable[[], object]], rounds: int = 5
) -> dict[str, float]:
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, run in contenders.items():
            best[name] = min(best[name], _best_of_round(run))
    return best


def _best_of_round(run: Callable[[], object]) -> float:
    """Short calls are timed in batches, so that reading the clock does not count."""
    best, batch, calls = float("inf"), 1, 0
    deadline = perf_counter() + _ROUND_SECONDS
    while calls < _LEAST_CALLS or perf_counter() < deadline:
        start = perf_counter()
        for _ in range(batch):
            run()
        seconds = perf_counter() - start
        best, calls = min(best, seconds / batch), calls + batch
        if seconds < _ROUND_SECONDS / 50:
            batch *= 2
    return best
