"""``explain``: a call made on a backend that describes, and writes nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import partial
from typing import Any, NoReturn, ParamSpec, cast

from ndcore._backends import selection, threads
from ndcore._backends.seam import Backend, Protect
from ndcore._core.arguments import shown
from ndcore._core.errors import ArgumentTypeError
from ndcore._dispatch.planner import Planner

_P = ParamSpec("_P")


class _Described(BaseException):
    """Carries the lines out past the function, which would go on to use the result."""


class _Describer:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    def replay(self, *call: object) -> None:
        return None

    def run(
        self,
        planner: Planner,
        arrays: Sequence[Any],
        args: Any,
        outs: Any,
        protect: Protect,
    ) -> NoReturn:
        copies: list[str] = []

        def note(positions: Sequence[int]) -> bool:
            # Making the copies is harmless, and only the real backend can.
            if protect and copy_context().run(_on, self._backend, protect, positions):
                copies.append("temporary: a copy of each input that overlaps out")
            return False

        lines = self._backend.describe(planner, arrays, args, outs, note)
        raise _Described(planner.name, [*(lines or ["no step: nothing is copied"]), *copies])


def _on(backend: Backend, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    selection.active.set(backend)
    return function(*args, **kwargs)


def explain(function: Callable[_P, object], /, *args: _P.args, **kwargs: _P.kwargs) -> str:
    """How a call of an op would run: its steps, movers, SIMD level, threads and temporaries.

    Nothing is written. The wording may change from one release to the next.

    >>> nd.explain(nd.permute, np.zeros((300, 200)), (1, 0)).startswith("permute, on the")
    True
    """
    if not _is_op(function, args):
        raise ArgumentTypeError(
            f"explain: needs an op, or execute of a built-in one; got {shown(function)}"
        )
    describer = cast(Backend, _Describer(selection.active_backend()))
    try:
        copy_context().run(partial(_on, describer, partial(function, *args, **kwargs)))
    except _Described as described:
        name, lines = described.args
    else:
        name, lines = function.__name__, ["no step: nothing is copied now"]
    if not any(line.startswith("temporary") for line in lines):
        lines.append("no temporary")
    heading = (
        f"{name}, on the {selection.get_backend()} backend, SIMD level {selection.simd_level()}, "
        f"thread limit {threads.get_num_threads()}"
    )
    return "\n  ".join([heading, *lines])


def family_of(function: object) -> str | None:
    """The module of ``_ops`` that defines a named function; None for any other object."""
    package, _, name = getattr(function, "__globals__", {}).get("__name__", "").rpartition(".")
    return str(name) if package == "ndcore._ops" else None


def _is_op(function: object, args: tuple[Any, ...]) -> bool:
    """Any other function might write by itself."""
    if family_of(function) is not None:
        return True
    if getattr(function, "__qualname__", "") != "Registry.execute" or not args:
        return False
    return hasattr(function.__self__[args[0]], "_planner")  # type: ignore[attr-defined]
