"""Introducing ndcore to a library when the program imports it, without importing it ourselves."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_Callback = Callable[[ModuleType], None]


def is_instance(value: Any, module: str, name: str) -> bool:
    """Whether it is of another library's class, which is not imported for the question."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


class _Loader:
    """Stands in for a module's loader until the module is run."""

    def __init__(self, loader: Any, callback: _Callback) -> None:
        self._loader, self._callback = loader, callback

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._callback(module)


class _Finder:
    def __init__(self) -> None:
        self.callbacks: dict[str, _Callback] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.callbacks:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader, self.callbacks[name])  # type: ignore[assignment]
                return spec
        return None


_finder = _Finder()


def when_imported(name: str, callback: _Callback) -> None:
    """Call ``callback(module)`` now if the module is imported, and otherwise once it is."""
    module = sys.modules.get(name)
    if module is not None:
        callback(module)
        return
    _finder.callbacks[name] = callback
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
