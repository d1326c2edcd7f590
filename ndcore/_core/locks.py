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


# Modules that are imported on first use are imported under this. A fork then waits for the import,
# whose own lock the child could otherwise never take.
IMPORT_LOCK = fork_safe_lock()
