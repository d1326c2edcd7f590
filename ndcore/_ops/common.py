"""What several families of ops share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.dtypes import Array, DType, can_cast, native, require_plain
from ndcore._core.errors import DTypeError
from ndcore._core.layout import Layout
from ndcore._core.plan import Plan
from ndcore._core.records import raw_pairs
from ndcore._dispatch.operands import dtype_of
from ndcore._interop.operand_values import is_array, values_for

# Past this many block copies, going through a temporary keeps a plan small.
MAX_BLOCKS = 81

_MAX_SWAPPED_BYTES = 512 << 10

PYTHON_NUMBERS = frozenset({bool, int, float, complex})


def swapped_once(plan: Plan, x: Layout, target: Layout) -> Layout:
    """x, or a copy in the target's byte order if it is small and its elements are used often."""
    if x.dtype == target.dtype or native(x.dtype) != native(target.dtype):
        return x
    # One pass swaps nearly as fast as it copies, but a record may need a pass for each field.
    has_one_pass = len(list(raw_pairs(x, target))) == 1
    is_reused = target.size >= 4 * x.size if has_one_pass else 2 * target.size >= 3 * x.size
    if not is_reused or x.size * x.dtype.itemsize > _MAX_SWAPPED_BYTES:
        return x
    copy = plan.temporary(x.shape, target.dtype)
    plan.copy(x, copy)
    return copy


def fill_value(value: Any, like: Any) -> Array:
    """``value`` as an operand from which to fill an array of the dtype of ``like``."""
    return values_for(value, like.dtype if type(like) is np.ndarray else dtype_of(like))


def are_alike(first: Any, second: Any) -> bool:
    """A quick proof that two values are arrays of one kind and dtype."""
    dtype = getattr(first, "dtype", None)
    return type(first) is type(second) and dtype is not None and dtype is second.dtype


def castable_to(value: Any, dtype: DType) -> Any:
    """``value`` as an operand that a step can copy to a dtype. A fit array stays unread."""
    if is_array(value):
        own = dtype_of(value)
        if can_cast(own, dtype) or native(own) == native(dtype):
            return value
    return values_for(value, dtype)


def flattened(plan: Plan, x: Layout, dtype: DType | None = None) -> Layout:
    """x as a vector in C order: a view if there is one, else a temporary of the dtype."""
    if (view := x.try_reshape((x.size,))) is not None:
        return view
    flat = plan.temporary((x.size,), native(x.dtype) if dtype is None else dtype)
    plan.copy_flat(x, flat)
    return flat


def promoted(dtypes: Sequence[DType]) -> DType:
    for dtype in dtypes:
        require_plain(dtype)
    if len({native(dtype) for dtype in dtypes}) == 1:
        return dtypes[0]
    try:
        return np.result_type(*dtypes)
    except TypeError as error:
        raise DTypeError(f"dtypes {', '.join(map(str, dtypes))} have no common dtype") from error
