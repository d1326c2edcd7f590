"""The twin of the step that pads."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ndcore._backends.python.buffers import Buffers
from ndcore._backends.python.casts import convert_into
from ndcore._backends.python.copies import copy
from ndcore._core.dtypes import Array
from ndcore._core.steps import PAD_MODES, Copy, Pad


def pad(step: Pad, buffers: Buffers) -> Callable[[], None]:
    whole, middle = buffers.raw_view(step.target), step.target
    spans = list(zip(step.before, step.source.shape, strict=True))
    for axis, span in enumerate(spans):
        middle = middle.slice(axis, *span)
    write_middle = copy(Copy(step.source, middle), buffers)
    fill = np.zeros(1, whole.dtype)
    constant = None if step.fill is None else buffers.view(step.fill.insert(0))

    def write() -> None:
        if not whole.nbytes:
            return
        write_middle()
        if constant is not None:
            convert_into(fill.view(step.target.dtype), constant)
        for axis, (before, extent) in reversed(list(enumerate(spans))):
            known = tuple(slice(start, start + count) for start, count in spans[:axis])
            line = np.moveaxis(whole[known], axis, 0)
            # The leading border is the trailing one of the flipped array.
            for side in (line[before:], line[before + extent - 1 :: -1]):
                _continue(side, extent, PAD_MODES[step.mode], fill)

    return write


def _continue(line: Array, extent: int, mode: str, fill: Array) -> None:
    """Write what follows the first ``extent`` entries: one period, and then twice what is there."""
    if mode in ("constant", "edge") or extent == 1:
        line[extent:] = fill if mode == "constant" else line[extent - 1 : extent]
        return
    known = period = extent
    if mode != "wrap":
        mirrored = extent - (mode == "reflect")
        known, period = extent + mirrored, 2 * mirrored
        line[extent:known] = line[mirrored - 1 :: -1][: len(line) - extent]
    while known < len(line):
        copied = line[known % period : known][: len(line) - known]
        line[known : known + len(copied)] = copied
        known += len(copied)
