"""What the engine remembers between calls. Thread-safe, bounded, and free of arrays.

A *recipe* is a traced plan, good for every shape that passes its guards. A *program* is a recipe
worked out for one set of shapes.
"""

from __future__ import annotations

from collections import deque

from ndcore._core.locks import fork_safe_lock

_CAPACITY = 2**20  # words in all recipes
_VARIANTS = 64  # recipes for one key

# Reading takes no lock, and leaves no trace: the oldest recipe goes first, however hot it is.
recipes: dict[bytes, tuple[object, ...]] = {}
# The latest for each hash of a call's key, and for each hash of its key and shapes.
latest_recipes: list[object] = [None] * 256
programs: list[object] = [None] * 256

_arrivals: deque[tuple[bytes, object, int]] = deque()
_weight = 0
_lock = fork_safe_lock()


def store(key: bytes, recipe: object, words: int) -> None:
    global _weight
    if words > _CAPACITY // 8:
        return
    with _lock:
        recipes[key] = (*recipes.get(key, ())[1 - _VARIANTS :], recipe)
        _arrivals.append((key, recipe, words))
        _weight += words
        while _weight > _CAPACITY:
            _evict()


def _evict() -> None:
    global _weight
    key, recipe, words = _arrivals.popleft()
    _weight -= words
    if kept := tuple(each for each in recipes.pop(key, ()) if each is not recipe):
        recipes[key] = kept


def clear() -> None:
    with _lock:
        while _arrivals:
            _evict()
        programs[:] = latest_recipes[:] = [None] * len(programs)
