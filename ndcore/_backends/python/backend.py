"""What ``seam.py`` asks of a backend. It is imported on first use, with every step's twin."""

from ndcore._backends.python.program import describe, replay, run

__all__ = ["NAME", "describe", "replay", "run"]

NAME = "python"
