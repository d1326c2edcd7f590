"""What several families of ops share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ndcore._core.arguments import order_letter
from ndcore._core.dtypes import Array
from ndcore._core.errors import ArgumentError, ArgumentTypeError
from ndcore._core.layout import Layout, Shape
from ndcore._dispatch.calling import Planner
from ndcore._dispatch.operands import dtype_of
from ndcore._interop.operand_values import values_for

# As a planner's order argument: that of the first input, which is what libnd4j mostly returns.
AS_INPUT = ("as input",)

# Past this many block copies, going through a temporary keeps a plan small.
MAX_BLOCKS = 81


def result_order(order: Any, x: Layout) -> str:
    return x.order if order == AS_INPUT else order_letter(order)


def order_from_code(code: int, c: int, f: int) -> str:
    if code not in (c, f):
        raise ArgumentError(f"the order must be {c} (c) or {f} (f), got {code}")
    return "c" if code == c else "f"


def listed(planner: Planner, arrays: Any) -> tuple[Any, ...]:
    """A sequence of arrays as a tuple, which no other thread can change during the call."""
    if type(arrays) is list or type(arrays) is tuple:
        return tuple(arrays)
    if not isinstance(arrays, Iterable) or getattr(arrays, "ndim", 1) == 0:
        raise ArgumentTypeError(
            f"{planner.name}: needs a sequence of arrays, got {type(arrays).__name__}"
        )
    return tuple(arrays)


def fill_value(value: Any, like: Any) -> Array:
    """``value`` as an operand from which to fill an array of the dtype of ``like``."""
    return values_for(value, dtype_of(like))


def paired(values: Shape) -> tuple[Shape, ...]:
    return tuple(zip(values[::2], values[1::2], strict=True))
