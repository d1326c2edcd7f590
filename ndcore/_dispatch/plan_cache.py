"""Compiled plans by key. Thread-safe, bounded, and free of arrays."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from ndcore._core.locks import fork_safe_lock
from ndcore._core.plan import Plan

# A step weighs as much as this many inputs, outputs or listed arguments, roughly by their memory.
_STEP_WEIGHT = 128
_CAPACITY = 2048 * _STEP_WEIGHT


class Entry(NamedTuple):
    run: Callable[[Any, Any], Any]
    traits: list[tuple[str, bool]]  # each output's order letter, and whether it is shapeless
    read_inputs: tuple[int, ...]  # those that a supplied output must not overlap


_entries: dict[Hashable, Entry] = {}
_arrivals: deque[tuple[Hashable, int]] = deque()
_weight = 0
_lock = fork_safe_lock()

# Reading takes no lock, and leaves no trace: the oldest entry goes first, however hot it is.
lookup = _entries.get


def store(key: Hashable, entry: Entry, plan: Plan, args: tuple[Any, ...]) -> None:
    global _weight
    weight = _STEP_WEIGHT * max(1, len(plan.steps)) + len(plan.inputs) + len(plan.outputs)
    weight += sum([len(argument) for argument in args if type(argument) is tuple])
    if weight > _CAPACITY:
        return
    with _lock:
        if key in _entries:
            return
        _arrivals.append((key, weight))
        _weight += weight
        _entries[key] = entry
        while _weight > _CAPACITY:
            _evict()


def _evict() -> None:
    global _weight
    key, weight = _arrivals.popleft()
    _weight -= weight
    _entries.pop(key, None)


def clear() -> None:
    with _lock:
        while _arrivals:
            _evict()
