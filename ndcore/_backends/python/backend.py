"""What ``seam.py`` asks of a backend. It is imported on first use, with every step's twin."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._backends.python.program import describe, replay, run
from ndcore._core.dtypes import Array
from ndcore._core.layout import MAX_BYTES

__all__ = ["NAME", "describe", "integer_rows", "is_plainly_exact", "replay", "run", "sum_of_counts"]

NAME = "python"


def integer_rows(rows: Sequence[Any], least: int, most: int, /) -> None:
    """This backend takes no shortcut, so each row is read as any other list is."""


def sum_of_counts(counts: Array, /) -> int | None:
    if 0 <= int(np.bitwise_or.reduce(counts)) * counts.size <= MAX_BYTES:
        return int(np.add.reduce(counts, dtype=np.int64))
    return None


def is_plainly_exact(
    sources: Sequence[Any], factors: Sequence[Any], names: Sequence[str], /
) -> bool:
    """This backend takes no shortcut, so it also shows what the full check must say."""
    return False
