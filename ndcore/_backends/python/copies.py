"""The twins of the steps that read one array."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ndcore._backends.python.buffers import Buffers
from ndcore._backends.python.casts import convert_into
from ndcore._backends.python.indices import checked_indices
from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import INT64, Array
from ndcore._core.errors import ArgumentError
from ndcore._core.layout import Layout
from ndcore._core.steps import Copy, Gather, Reflow, Repeat


def _squeezed(layout: Layout, target: Layout) -> Layout:
    """Without unit axes, which NumPy would count against its rank limit, and not of rank 0."""
    if target.shape and 1 not in target.shape:
        return layout
    kept = [k for k in range(layout.ndim) if k >= target.ndim or target.shape[k] != 1]
    view = layout.permute(kept)
    return view.insert(0) if target.size == 1 else view


def copy(step: Copy, buffers: Buffers) -> Callable[[], None]:
    return copy_views(step, buffers.view, buffers)


def copy_views(step: Copy, read: Callable[[Layout], Array], buffers: Buffers) -> Callable[[], None]:
    """``read`` finds the source, which may lie outside the buffers."""
    if 0 in step.target.shape:
        return lambda: None
    source = read(_squeezed(step.source, step.target))
    target, scale, offset, table = (
        layout and buffers.view(_squeezed(layout, step.target)) for layout in step[1:5]
    )
    assert isinstance(target, np.ndarray)
    if isinstance(table, np.ndarray):
        return partial(_look_up, target, source, table)
    return partial(convert_into, target, source, scale, offset, step.nearest)


def _look_up(target: Array, source: Array, table: Array) -> None:
    raw = raw_dtype(target.itemsize)
    target.view(raw)[...] = np.take_along_axis(table.view(raw), source[..., None], -1)[..., 0]


def reflow(step: Reflow, buffers: Buffers) -> Callable[[], None]:
    whole = buffers.raw_view(step.source)

    def write() -> None:
        source = whole.reshape(-1)[step.source_start :]
        for box in step.target.boxes(step.target_start, step.target_start + step.length):
            values = source[: box.size].view(step.source.dtype).reshape(box.shape or (1,))
            convert_into(np.atleast_1d(buffers.view(box)), values)
            source = source[box.size :]

    return write


def _raw_views(step: Gather | Repeat, buffers: Buffers) -> tuple[Array, Array]:
    """The source and the target, which differ at most in byte order, as words that NumPy moves."""
    source, target = buffers.raw_view(step.source), buffers.raw_view(step.target)
    if step.source.dtype != step.target.dtype:
        source = source.view(source.dtype.newbyteorder())
    return source, target


def gather(step: Gather, buffers: Buffers) -> Callable[[], None]:
    indices = buffers.view(step.indices)
    extents = step.source.shape[step.axis : step.axis + indices.shape[-1]]
    coordinates = [checked_indices(indices[..., k], extent) for k, extent in enumerate(extents)]
    source, target = _raw_views(step, buffers)
    is_direct = source.flags.aligned and source.dtype == target.dtype

    def write() -> None:
        if target.nbytes == 0:
            return
        if not coordinates:
            batch = range(step.axis, step.axis + step.indices.ndim - 1)
            target[...] = np.expand_dims(source, tuple(batch))
        elif len(coordinates) == 1 and source.flags.c_contiguous and is_direct:
            # "clip" spares NumPy a buffered copy; the indices are already checked.
            np.take(source, coordinates[0], step.axis, target, "clip")
        else:
            key: Any = (*[slice(None)] * step.axis, *coordinates, ...)
            target[...] = source[key]

    return write


def repeat(step: Repeat, buffers: Buffers) -> Callable[[], None]:
    counts = buffers.view(step.counts).astype(INT64).ravel()
    if counts.min(initial=0) < 0 or counts.sum() != step.target.shape[step.axis]:
        raise ArgumentError("the counts do not add up to the length of the result")
    source, target = _raw_views(step, buffers)
    merged = (*target.shape[: step.axis], prod(step.counts.shape), *target.shape[step.axis + 1 :])

    def write() -> None:
        target[...] = np.repeat(source.reshape(merged), counts, step.axis)

    return write
