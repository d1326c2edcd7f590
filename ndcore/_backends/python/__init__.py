"""The pure-Python backend: the compiled core's primitives over NumPy, giving the same bits."""

from ndcore._backends.python.element_access import Elements as elements  # noqa: N813
from ndcore._backends.python.keys import fingerprint
from ndcore._backends.python.program import Program as compile_plan  # noqa: N813
from ndcore._backends.python.storage import memcpy, shape_words

__all__ = ["NAME", "compile_plan", "elements", "fingerprint", "memcpy", "shape_words"]

NAME = "python"
