"""How many threads a large copy may use."""

from __future__ import annotations

import os
import sys
from typing import SupportsIndex

from ndcore._backends.cpus import available_cpus as available_cpus
from ndcore._backends.selection import compiled
from ndcore._core.arguments import integer
from ndcore._core.scalars import plain_number

MAX_THREADS = 256

_count = 1
_is_explicit = False
_is_settled = False


def settle() -> None:
    """Give a worker process one thread, as workers share the cores. Call it before any work."""
    global _is_settled
    if not _is_settled:
        _is_settled = True
        if not _is_explicit and _is_worker():
            _apply(1, explicit=False)


def get_num_threads() -> int:
    """The most threads that one call may use."""
    settle()
    return _count


def set_num_threads(n: SupportsIndex) -> None:
    """Let each later call use up to ``n`` threads (at most 256). Forked children inherit it."""
    _apply(integer(plain_number(n), "the thread count", least=1), explicit=True)


def limit_threads(count: int) -> None:
    """For a passing limit, whose undoing must not turn the default into an explicit count."""
    settle()
    _apply(max(1, count), explicit=_is_explicit)


def _apply(count: int, *, explicit: bool) -> None:
    global _count, _is_explicit
    _count, _is_explicit = min(count, MAX_THREADS), explicit
    if compiled is not None:
        compiled.set_threads(_count)


def _from_environment() -> int | None:
    for name in ("NDCORE_NUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP allows a list, of which the first entry is the outer level's.
        text = os.environ.get(name, "").split(",")[0].strip()
        if text.isdecimal() and int(text) > 0:
            return int(text)
    return None


def _is_worker() -> bool:
    process = sys.modules.get("multiprocessing.process")
    # A spawned child has no parent yet while it imports the main module.
    return process is not None and (
        process.parent_process() is not None or hasattr(process.current_process(), "_inheriting")
    )


def _after_fork() -> None:
    if compiled is not None:
        compiled.forget_threads()
    if not _is_explicit:
        # A forked child is usually one of several loader workers, which share the cores.
        _apply(1, explicit=False)


_requested = _from_environment()
_apply(_requested or available_cpus(), explicit=_requested is not None)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
