"""A progress bar, drawn only on a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_WIDTH = 30


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """Gives a function that takes the bytes done and their total. The bar is erased afterwards."""
    line = ""

    def show(done: int, total: int) -> None:
        nonlocal line
        if total:
            bar, percent = "#" * (_WIDTH * done // total), 100 * done // total
            new = f"[{bar:<{_WIDTH}}] {percent:3}% of {total / 1e6:,.1f} MB"
            if new != line:
                _draw(line := new)

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if line:
            _draw(f"{' ' * len(line)}\r")


def _draw(text: str) -> None:
    with suppress(OSError):  # a lost terminal is no reason to lose the work
        print(f"\r{text}", end="", file=sys.stderr, flush=True)
