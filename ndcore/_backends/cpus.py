"""How many CPUs this process may use."""

from __future__ import annotations

import os
import posixpath
import sys
from collections.abc import Iterator


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape", newline="\n") as file:
            return file.read()
    except OSError:
        return ""


def _groups(root: str, controller: str) -> set[str]:
    """This process's cgroup under a controller (none, for version 2), and each one above it."""
    groups = {"/"}
    for line in _text(f"{root}/proc/self/cgroup").split("\n"):
        controllers, _, group = line.partition(":")[2].partition(":")
        if controller in controllers.split(","):
            while group.startswith("/") and group not in groups:
                groups.add(group)
                group = posixpath.dirname(group)
    return groups


def _quotas(root: str) -> Iterator[int]:
    mount = f"{root}/sys/fs/cgroup"
    limits = [_text(f"{mount}{group}/cpu.max").split() for group in _groups(root, "")]
    limits += [
        [_text(f"{mount}/cpu{group}/cpu.cfs_{name}_us").strip() for name in ("quota", "period")]
        for group in _groups(root, "cpu")
    ]
    for limit in limits:
        if len(limit) == 2 and "".join(limit).isdecimal() and all(limit):
            yield max(1, int(limit[0]) // int(limit[1]))


def available_cpus(root: str = "") -> int:
    """The count that Python was told, or else what affinity and the container's quota allow."""
    told = str(sys._xoptions.get("cpu_count", os.environ.get("PYTHON_CPU_COUNT")))
    if told.isdecimal() and int(told) > 0:
        return int(told)
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([visible or 1, *_quotas(root)])
