"""What a backend offers. ``ndcore._kernels`` and ``python/backend.py`` both match it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    from ndcore._core.plan import Plan


class Planner(Protocol):
    """An op, as ``_dispatch/planner.py`` offers it."""

    @property
    def takes_list(self) -> bool: ...

    def plan(self, arrays: Sequence[Any], args: tuple[Any, ...], outputs: Any, /) -> Plan: ...


# Is told which inputs may overlap the outputs, and says whether it has replaced any.
Protect: TypeAlias = Callable[[Sequence[int]], bool] | None


class Backend(Protocol):
    @property
    def NAME(self) -> str: ...  # noqa: N802

    def replay(self, planner: Planner, arrays: Sequence[Any], args: Any, out: Any, /) -> Any:
        """The result of a call like an earlier one, if it needs no closer look; else None."""

    def run(
        self,
        planner: Planner,
        arrays: Sequence[Any],
        args: Any,
        outs: Sequence[Any] | None,
        protect: Protect,
        /,
    ) -> Any:
        """Plan and run a call on operands and frozen arguments. None if an input was replaced."""

    def describe(
        self,
        planner: Planner,
        arrays: Sequence[Any],
        args: Any,
        outs: Sequence[Any] | None,
        protect: Protect,
        /,
    ) -> list[str]:
        """A line for each step and temporary of what ``run`` would do."""
