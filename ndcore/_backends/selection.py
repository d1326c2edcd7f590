"""Choosing between the compiled backend and its pure-Python twin."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ndcore._core.arguments import choice
from ndcore._core.errors import BackendError

if TYPE_CHECKING:
    from ndcore._backends.seam import Backend

try:
    import ndcore._kernels as _kernels
except ImportError as error:
    compiled = None
    _missing = f"ndcore's compiled extension did not load ({error})"
else:
    compiled = _kernels


def _named(name: str, what: str) -> Backend:
    if choice(name, ("cython", "python"), what) == "python":
        from ndcore._backends import python

        return python
    if compiled is None:
        raise BackendError(f"{_missing}; reinstall ndcore with a C compiler present")
    return compiled


def _default() -> Backend:
    name = os.environ.get("NDCORE_BACKEND")
    if not name and compiled is None:
        warnings.warn(f"{_missing}; using the Python backend", RuntimeWarning, stacklevel=2)
        name = "python"
    return _named(name or "cython", "NDCORE_BACKEND")


_active: ContextVar[Backend] = ContextVar("ndcore_backend", default=_default())  # noqa: B039
active_backend = _active.get


def get_backend() -> str:
    """The backend in use: ``"cython"`` or ``"python"``."""
    return active_backend().NAME


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Use the ``"cython"`` or ``"python"`` backend in this block, in this thread or task only.

    >>> with nd.use_backend("python"):
    ...     nd.get_backend()
    'python'
    """
    token = _active.set(_named(name, "the backend"))
    try:
        yield
    finally:
        _active.reset(token)


def simd_level() -> str:
    """The instruction set that the active backend's kernels use."""
    return compiled.simd_level() if compiled is not None and get_backend() == "cython" else "none"


if compiled is not None and (_cap := os.environ.get("NDCORE_SIMD")):
    compiled.cap_simd(choice(_cap.lower(), ("portable", "neon", "avx2", "avx512"), "NDCORE_SIMD"))
