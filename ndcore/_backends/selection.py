"""Choosing between the compiled backend and its pure-Python twin."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ndcore._core.arguments import choice
from ndcore._core.errors import BackendError, NdcoreError

if TYPE_CHECKING:
    from ndcore._backends.seam import Backend

try:
    import ndcore._kernels as _kernels
except ImportError as error:
    compiled = None
    _missing = f"ndcore's compiled extension did not load ({error})"
else:
    compiled = _kernels

SIMD_LEVELS = ("portable", "neon", "avx2", "avx512")


def _named(name: str, what: str) -> Backend:
    if choice(name, ("cython", "python"), what) == "python":
        from ndcore._backends.python import backend

        return backend
    if compiled is None:
        raise BackendError(f"{_missing}; reinstall ndcore with a C compiler present")
    return compiled


def _from_environment() -> Backend:
    if compiled is not None and (cap := os.environ.get("NDCORE_SIMD")):
        compiled.cap_simd(choice(cap.lower(), SIMD_LEVELS, "NDCORE_SIMD"))
    name = os.environ.get("NDCORE_BACKEND")
    if not name and compiled is None:
        warnings.warn(f"{_missing}; using the Python backend", RuntimeWarning, stacklevel=2)
        name = "python"
    return _named(name or "cython", "NDCORE_BACKEND")


def _is_command_line() -> bool:
    """Whether this import is that of ``ndcore ...`` or ``python -m ndcore ...``."""
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # until the module has been found
        return sys.orig_argv[-len(sys.argv)] in ("ndcore", "-mndcore")
    return os.path.basename(program) in ("ndcore", "ndcore.exe")


try:
    _default = _from_environment()
except NdcoreError as error:
    # The command's own handler of errors cannot run before the package has been imported.
    if _is_command_line():
        sys.exit(f"ndcore: {error}")
    raise

active: ContextVar[Backend] = ContextVar("ndcore_backend", default=_default)
active_backend = active.get
# The open blocks, each under a key of its own. Generators may close them in any order.
_blocks: ContextVar[tuple[tuple[object, Backend], ...]] = ContextVar("ndcore_blocks", default=())


def _set_blocks(blocks: tuple[tuple[object, Backend], ...]) -> None:
    _blocks.set(blocks)
    active.set(blocks[-1][1] if blocks else _default)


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
    block = (object(), _named(name, "the backend"))
    _set_blocks((*_blocks.get(), block))
    try:
        yield
    finally:
        _set_blocks(tuple([other for other in _blocks.get() if other is not block]))


def simd_level() -> str:
    """The instruction set that the active backend's kernels use."""
    return compiled.simd_level() if compiled is not None and get_backend() == "cython" else "none"


def tuning() -> str:
    """The row of sizes and thresholds that the active backend's kernels use on this CPU."""
    return compiled.tuning() if compiled is not None and get_backend() == "cython" else "none"
