"""A plan's layouts as NumPy views of one call's memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import Array
from ndcore._core.errors import ExtentError
from ndcore._core.layout import Layout
from ndcore._core.memory import flat_bytes


class Buffers:
    def __init__(self, arrays: Sequence[Array]) -> None:
        self._memories = list(map(flat_bytes, arrays))
        self.items: Sequence[Array] = ()
        self.positions: Sequence[int] = ()  # where each item lies, if they are cut from a whole

    def view(self, layout: Layout) -> Array:
        return view_of(self._memories[layout.buffer], layout)

    def raw_view(self, layout: Layout) -> Array:
        return self.view(layout.retype(raw_dtype(layout.dtype.itemsize)))


def view_of(memory: tuple[Array, int], layout: Layout) -> Array:
    if 0 in layout.shape:
        return np.empty(layout.shape, layout.dtype)
    raw, origin = memory
    try:
        if layout.dtype.hasobject or (raw.size == 0 and layout.dtype.itemsize):
            raise ValueError("no plain memory")
        return np.ndarray(layout.shape, layout.dtype, raw, origin + layout.offset, layout.strides)
    except (ValueError, TypeError) as error:
        raise ExtentError("a step would leave its buffer") from error


# A twin takes a step and the buffers, makes its checks, and returns the function that writes.
Twin: TypeAlias = Callable[[Any, Buffers], Callable[[], None]]
