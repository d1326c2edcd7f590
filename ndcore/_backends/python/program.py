"""Running a plan's steps on NumPy views."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from ndcore._backends.python.casts import convert_into
from ndcore._backends.python.indices import checked_indices
from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import BYTE, INT64, Array
from ndcore._core.errors import ArgumentError, ExtentError, OutputError
from ndcore._core.layout import Layout
from ndcore._core.memory import flat_bytes
from ndcore._core.plan import Plan
from ndcore._core.steps import Copy, Gather, Reflow, Repeat, Step
from ndcore._core.workspace import allocate

_Buffers = list[tuple[Array, int]]


class Program:
    def __init__(self, plan: Plan) -> None:
        self._outputs = plan.outputs
        self._temporaries = plan.temporaries
        self._constants = plan.constants
        self._is_list = plan.is_list
        self._starts_zeroed = plan.starts_zeroed
        self._steps = [_simplified(s) if isinstance(s, Copy) else s for s in plan.steps]

    def run(self, arrays: Sequence[Array], out: Any, /) -> Any:
        if out is None:
            outputs = [self._allocate(layout) for layout in self._outputs]
        else:
            outputs = out if isinstance(out, list) else [out]
            if not all(output.flags.writeable for output in outputs):
                raise OutputError("the target is read-only")
        if self._steps:
            constants = np.frombuffer(self._constants, BYTE)
            temporaries = map(self._allocate, self._temporaries)
            buffers = [flat_bytes(a) for a in (*arrays, constants, *outputs, *temporaries)]
            # Every table is checked before the first write.
            tables = [_table(step, buffers) for step in self._steps]
            for step, table in zip(self._steps, tables, strict=True):
                _RUNNERS[type(step)](step, buffers, table)
        return outputs if self._is_list else outputs[0]

    def _allocate(self, layout: Layout) -> Array:
        if self._starts_zeroed:
            return np.zeros(layout.shape, layout.dtype, "F" if layout.letter == "f" else "C")
        nbytes = layout.size * layout.dtype.itemsize
        return allocate(layout.shape, layout.dtype, layout.strides, nbytes)


def _simplified(step: Copy) -> Copy:
    """Without unit axes, which NumPy would count against its rank limit, and not of rank 0."""
    shape = tuple(extent for extent in step.target.shape if extent != 1) or (1,)
    source, target, scale, offset = (
        layout and layout.try_reshape(shape)
        for layout in (step.source, step.target, step.scale, step.offset)
    )
    assert source is not None
    assert target is not None
    return Copy(source, target, step.places, scale, offset, step.nearest)


def _view(buffers: _Buffers, layout: Layout, buffer: int | None = None, shift: int = 0) -> Array:
    if 0 in layout.shape:
        return np.empty(layout.shape, layout.dtype)
    memory, origin = buffers[layout.buffer if buffer is None else buffer]
    try:
        if layout.dtype.hasobject or (memory.size == 0 and layout.dtype.itemsize):
            raise ValueError("no plain memory")
        offset = origin + layout.offset + shift
        return np.ndarray(layout.shape, layout.dtype, memory, offset, layout.strides)
    except (ValueError, TypeError) as error:
        raise ExtentError("a step would leave its buffer") from error


def _raw_view(buffers: _Buffers, layout: Layout) -> Array:
    return _view(buffers, layout.retype(raw_dtype(layout.dtype.itemsize)))


def _table(step: Step, buffers: _Buffers) -> Any:
    if isinstance(step, Gather):
        indices = _view(buffers, step.indices)
        extents = step.source.shape[step.axis : step.axis + indices.shape[-1]]
        return [checked_indices(indices[..., k], extent) for k, extent in enumerate(extents)]
    if isinstance(step, Repeat):
        counts = _view(buffers, step.counts).astype(INT64).ravel()
        if counts.min(initial=0) < 0 or counts.sum() != step.target.shape[step.axis]:
            raise ArgumentError("the counts do not add up to the length of the result")
        return counts
    return None


def _copy(step: Copy, buffers: _Buffers, _: None) -> None:
    scale, offset = (None if f is None else _view(buffers, f) for f in (step.scale, step.offset))
    for source_buffer, source_shift, target_buffer, target_shift in step.places:
        source = _view(buffers, step.source, source_buffer, source_shift)
        target = _view(buffers, step.target, target_buffer, target_shift)
        convert_into(target, source, scale, offset, step.nearest)


def _reflow(step: Reflow, buffers: _Buffers, _: None) -> None:
    source = _raw_view(buffers, step.source).reshape(-1)[step.source_start :]
    for box in step.target.boxes(step.target_start, step.target_start + step.length):
        values = source[: box.size].view(step.source.dtype).reshape(box.shape or (1,))
        convert_into(np.atleast_1d(_view(buffers, box)), values)
        source = source[box.size :]


def _gather(step: Gather, buffers: _Buffers, coordinates: list[Array]) -> None:
    source, target = _raw_view(buffers, step.source), _raw_view(buffers, step.target)
    if target.nbytes == 0:
        return
    if not coordinates:
        batch = range(step.axis, step.axis + step.indices.ndim - 1)
        target[...] = np.expand_dims(source, tuple(batch))
    elif len(coordinates) == 1 and source.flags.c_contiguous and source.flags.aligned:
        # "clip" spares NumPy a buffered copy; the indices are already checked.
        np.take(source, coordinates[0], step.axis, target, "clip")
    else:
        key: Any = (*[slice(None)] * step.axis, *coordinates, ...)
        target[...] = source[key]


def _repeat(step: Repeat, buffers: _Buffers, counts: Array) -> None:
    source, target = _raw_view(buffers, step.source), _raw_view(buffers, step.target)
    shape = target.shape
    merged = (*shape[: step.axis], prod(step.counts.shape), *shape[step.axis + 1 :])
    target[...] = np.repeat(source.reshape(merged), counts, step.axis)


_RUNNERS: dict[type, Any] = {Copy: _copy, Reflow: _reflow, Gather: _gather, Repeat: _repeat}
