"""The pure-Python backend: the compiled core's primitives over NumPy, giving the same bits."""

from ndcore._backends.python.element_access import Elements as elements  # noqa: N813
from ndcore._backends.python.program import describe, replay, run
from ndcore._backends.python.storage import memcpy, shape_words

__all__ = ["NAME", "describe", "elements", "memcpy", "replay", "run", "shape_words"]

NAME = "python"
