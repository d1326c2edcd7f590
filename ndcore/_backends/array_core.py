"""Putting the compiled array core, ``ndcore._elements``, in front of its pure-Python twin."""

from __future__ import annotations

from typing import Any, TypeVar

from ndcore._backends import selection, threads

_T = TypeVar("_T")

core: Any = None
if selection.compiled is not None:
    import ndcore._elements as _elements

    core = _elements
    core.connect(selection.active, threads.settle)


def compiled_first(twin: _T) -> _T:
    """Replace a function, method or property by the compiled one of the same qualified name.

    That one calls the twin on the Python backend, and for any call that is unusual or wrong.
    """
    if core is None:
        return twin
    function = getattr(twin, "fget", None) or getattr(twin, "__func__", twin)
    return core.compiled_form(function)  # type: ignore[no-any-return]


def known_to_core(kind: type[_T]) -> type[_T]:
    """Let the compiled core make instances of this class."""
    if core is not None:
        core.adopt(kind)
    return kind
