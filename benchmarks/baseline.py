"""Another build of ndcore, loaded beside this one so that both are timed in one run."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


def _exchange_modules(others: dict[str, ModuleType]) -> dict[str, ModuleType]:
    names = [name for name in sys.modules if name.partition(".")[0] == "ndcore"]
    removed = {name: sys.modules.pop(name) for name in names}
    sys.modules.update(others)
    return removed


class Baseline:
    def __init__(self, folder: str) -> None:
        """The folder holds the package, with its extension built in place."""
        self._modules: dict[str, ModuleType] = {}
        sys.path.insert(0, folder)
        with self._importable():
            self.nd = import_module("ndcore")
        sys.path.remove(folder)

    @contextmanager
    def _importable(self) -> Iterator[None]:
        ours = _exchange_modules(self._modules)
        try:
            yield
        finally:
            self._modules = _exchange_modules(ours)

    def warmed(self, run: Callable[[], Any]) -> Callable[[], Any]:
        """A first call may import more of the package, and must find its own."""
        with self._importable():
            run()
        return run
