"""How many threads a large copy may use."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import SupportsIndex

from ndcore._backends.selection import compiled
from ndcore._core.arguments import integer
from ndcore._interop.freezing import freeze

MAX_THREADS = 256

_count = 1
_is_explicit = False


def get_num_threads() -> int:
    """The most threads that one call may use."""
    return _count


def set_num_threads(n: SupportsIndex) -> None:
    """Let each later call use up to ``n`` threads (at most 256). Forked children inherit it."""
    _apply(integer(freeze(n), "the thread count", least=1), explicit=True)


def limit_threads(count: int) -> None:
    """For a passing limit, whose undoing must not turn the default into an explicit count."""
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


def _words(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read().split()
    except OSError:
        return []


def _quotas(root: str) -> Iterator[int]:
    """Whole CPUs allowed by this process's cgroup and by each one above it, version 1 or 2."""
    groups = {"/"}
    for line in _words(f"{root}/proc/self/cgroup"):
        group = line.split(":", 2)[-1]
        while group.startswith("/") and group not in groups:
            groups.add(group)
            group = os.path.dirname(group)
    for group in groups:
        version_1 = f"{root}/sys/fs/cgroup/cpu{group}"
        limit = _words(f"{root}/sys/fs/cgroup{group}/cpu.max") or (
            _words(f"{version_1}/cpu.cfs_quota_us") + _words(f"{version_1}/cpu.cfs_period_us")
        )
        if len(limit) == 2 and limit[0].isdecimal():
            yield max(1, int(limit[0]) // int(limit[1]))


def available_cpus(root: str = "") -> int:
    """What affinity and the container's quota allow."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([visible or 1, *_quotas(root)])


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
