"""What ``seam.py`` asks of a backend. It is imported on first use, with every step's twin."""

from collections.abc import Sequence
from typing import Any

from ndcore._backends.python.program import describe, replay, run

__all__ = ["NAME", "describe", "integer_rows", "is_plainly_exact", "replay", "run"]

NAME = "python"


def integer_rows(rows: Sequence[Any], least: int, most: int, /) -> None:
    """This backend takes no shortcut, so each row is read as any other list is."""


def is_plainly_exact(
    sources: Sequence[Any], factors: Sequence[Any], names: Sequence[str], /
) -> bool:
    """This backend takes no shortcut, so it also shows what the full check must say."""
    return False
