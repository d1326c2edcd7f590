"""Letting threadpoolctl, where a program uses it, see and limit the thread pool."""

from __future__ import annotations

import sys
from typing import Any

from ndcore._backends import threads
from ndcore._backends.selection import compiled
from ndcore._core.import_hooks import when_imported


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):
        return  # releases before 3.2 cannot learn of other libraries

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "ndcore"
        filename_prefixes = ("_kernels",)
        check_symbols = ("ndcore_kernels",)

        def get_num_threads(self) -> int:
            return threads.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            threads.limit_threads(num_threads)

        def get_version(self) -> str:
            return str(sys.modules["ndcore"].__version__)

    threadpoolctl.register(Controller)


# Importing threadpoolctl ourselves would set KMP_DUPLICATE_LIB_OK for the whole process.
if compiled is not None:
    when_imported("threadpoolctl", _register)
