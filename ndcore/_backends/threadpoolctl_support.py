"""Letting threadpoolctl, where it is installed, see and limit the thread pool."""

from __future__ import annotations

from contextlib import suppress
from importlib.util import find_spec

import ndcore
from ndcore._backends import threads
from ndcore._backends.selection import compiled


def _register() -> None:
    import threadpoolctl

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "ndcore"
        filename_prefixes = ("_kernels",)
        check_symbols = ("ndcore_kernels",)

        def get_num_threads(self) -> int:
            return threads.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            threads.limit_threads(num_threads)

        def get_version(self) -> str:
            return ndcore.__version__

    threadpoolctl.register(Controller)


if compiled is not None and find_spec("threadpoolctl"):
    # Releases before 3.2 cannot learn of other libraries.
    with suppress(AttributeError):
        _register()
