"""A progress bar, drawn only on a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_WIDTH = 30


@contextmanager
def progress_bar(total_bytes: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the bytes just done. The bar is erased afterwards."""
    if not total_bytes or not sys.stderr.isatty():
        yield lambda _: None
        return
    done, line = 0, ""

    def advance(count: int) -> None:
        nonlocal done, line
        done += count
        bar = "#" * (_WIDTH * done // total_bytes)
        line = f"[{bar:<{_WIDTH}}] {100 * done // total_bytes:3}% of {total_bytes / 1e6:,.1f} MB"
        print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        advance(0)
        yield advance
    finally:
        print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
