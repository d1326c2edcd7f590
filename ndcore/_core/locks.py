"""A lock that a forked child finds free, with what it guards in one piece."""

from __future__ import annotations

import os
import threading


def fork_safe_lock() -> threading.RLock:
    # Re-entrant, because a signal handler or a finalizer may call ndcore while it is held.
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock
