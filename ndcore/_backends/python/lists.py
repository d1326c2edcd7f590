"""The twins of the steps that go through a list of arrays: a ``Copy`` for each item."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from math import prod

import numpy as np

from ndcore._backends.python.buffers import Buffers, view_of
from ndcore._backends.python.casts import convert_into
from ndcore._backends.python.copies import copy, copy_views
from ndcore._core.dtypes import Array
from ndcore._core.layout import Layout, Shape
from ndcore._core.memory import flat_bytes
from ndcore._core.steps import AFTER_CENTER, AT_END, AT_START, Copy, Cut, Join, Place


def _of_kind(buffers: Buffers, kind: int) -> Iterator[tuple[int, Array]]:
    dtype = list(dict.fromkeys(item.dtype for item in buffers.items))[kind]
    return ((k, item) for k, item in enumerate(buffers.items) if item.dtype == dtype)


def _pieces(piece: Layout, shape: Shape, strides: Shape) -> Layout:
    return Layout(shape + piece.shape, strides + piece.strides, piece.dtype, piece.offset)


def _copy_item(step: Copy, item: Array, buffers: Buffers) -> None:
    copy_views(step, partial(view_of, flat_bytes(item)), buffers)()


def join(step: Join, buffers: Buffers) -> Callable[[], None]:
    def write() -> None:
        spans = [item.size if step.is_flat else item.shape[step.axis] for item in buffers.items]
        starts = [0, *accumulate(spans)]
        for k, item in _of_kind(buffers, step.kind):
            walked = item.T if step.is_fortran else item
            slot = step.target.slice(step.axis, starts[k], spans[k])
            slot = slot.split(0, *walked.shape) if step.is_flat else slot
            _copy_item(Copy(_pieces(step.piece, walked.shape, walked.strides), slot), item, buffers)

    return write


def cut(step: Cut, buffers: Buffers) -> Callable[[], None]:
    def write() -> None:
        for item, start in zip(buffers.items, buffers.positions, strict=True):
            source = buffers.view(step.source.slice(step.axis, start, item.shape[step.axis]))
            pieces = _pieces(step.piece, item.shape, item.strides)
            convert_into(view_of(flat_bytes(item), pieces), source)

    return write


def place(step: Place, buffers: Buffers) -> Callable[[], None]:
    def write() -> None:
        for position, item in _of_kind(buffers, step.kind) if step.target.size else ():
            _place_item(step, position, item, buffers)

    return write


def _place_item(step: Place, position: int, item: Array, buffers: Buffers) -> None:
    views = [step.target, step.scale, step.offset, step.table, step.fill]
    for index in np.unravel_index(position, step.target.shape[: step.lead]):
        views = [view and view.select(0, int(index)) for view in views]
    slot = step.target.shape[step.lead :]
    extents, strides = [], []
    for k, axis in enumerate(step.axes):
        finer = [slot[j] for j in range(k + 1, len(step.axes)) if step.axes[j] == axis]
        is_whole = axis >= 0 and step.axes.count(axis) == 1
        extents.append(item.shape[axis] if is_whole else slot[k])
        strides.append(item.strides[axis] * prod(finer) if axis >= 0 else 0)
    for k, (extent, alignment) in enumerate(zip(extents, step.alignments, strict=True)):
        spare = slot[k] - extent
        start = {AT_START: 0, AT_END: spare}.get(
            alignment, (spare + (alignment == AFTER_CENTER)) // 2
        )
        target, fill = views[0], views[-1]
        if target is not None and fill is not None and spare:
            for slab in ((k, 0, start), (k, start + extent, spare - start)):
                copy(Copy(fill.slice(*slab), target.slice(*slab)), buffers)()
        views = [view and view.slice(k, start, extent) for view in views]
    target, scale, offset, table, _ = views
    assert target is not None
    if step.constant is not None:
        copy(Copy(step.constant.broadcast(target.shape), target), buffers)()
    else:
        source = _pieces(step.piece, tuple(extents), tuple(strides))
        _copy_item(Copy(source, target, scale, offset, table, step.nearest), item, buffers)
