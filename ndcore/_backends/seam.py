"""What a backend offers. ``ndcore._kernels`` and ``ndcore._backends.python`` both match it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from ndcore._core.dtypes import Array
    from ndcore._core.plan import Plan


class Program(Protocol):
    """A compiled plan. It holds no arrays, and any number of threads may run it at once."""

    def run(self, arrays: Sequence[Array], out: Any, /) -> Any:
        """Fill ``out`` (an array or a list of them), or new outputs if it is None."""


class Elements(Protocol):
    """Access to one array's elements by linear index, in logical C order."""

    def get(self, index: int, /) -> Any: ...
    def set(self, index: int, value: bool | float, /) -> None: ...
    def take(self, indices: Array, /) -> Array: ...
    def put(self, indices: Array, values: Array, /) -> None: ...


class Backend(Protocol):
    @property
    def NAME(self) -> str: ...  # noqa: N802

    def fingerprint(self, token: int, arrays: Any, args: Any, out: Any, /) -> Hashable | None:
        """A cache key that tells apart every layout and every argument's type and value.

        None unless all arrays are plain ``ndarray``s, all arguments are plain values, and ``out``
        is None or writable and clear of the inputs.
        """

    def compile_plan(self, plan: Plan, /) -> Program: ...

    def elements(self, array: Array, /) -> Elements: ...

    def memcpy(self, target: Array, target_start: int, source: Array, /) -> None:
        """Copy a flat byte array into another, which it may overlap."""

    def shape_words(
        self, shape: Sequence[int], strides: Sequence[int] | None, extras: int, order: int, /
    ) -> tuple[int, ...]:
        """libnd4j's shape info, with fresh strides where ``strides`` is None."""
