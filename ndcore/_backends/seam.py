"""What a backend offers. ``ndcore._kernels`` and ``python/backend.py`` both match it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    from ndcore._core.dtypes import Array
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

    def integer_rows(
        self, rows: Sequence[Any], least: int, most: int, /
    ) -> tuple[Array, Array] | None:
        """Lists of Python's integers in this range, as int64 values and offsets; else None."""

    def sum_of_counts(self, counts: Array, /) -> int | None:
        """The sum of a vector of integers; None if one is negative, or the sum may be too large."""

    def is_plainly_exact(
        self, sources: Sequence[Any], factors: Sequence[Any], names: Sequence[str], /
    ) -> bool:
        """A quick proof that these value options need no look from ``_ops/exactness.py``."""
