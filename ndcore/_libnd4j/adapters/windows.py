"""Sliding windows over images. Each op is one strided view of the image, padded if need be."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ndcore._core.arguments import integers
from ndcore._core.dtypes import native
from ndcore._core.errors import ShapeError
from ndcore._core.layout import Layout, Shape
from ndcore._core.plan import Plan
from ndcore._core.symbols import larger
from ndcore._dispatch.operands import Operand
from ndcore._dispatch.planner import planned
from ndcore._interop.operand_values import values_for
from ndcore._libnd4j.invocation import Adapted, Invocation
from ndcore._libnd4j.planned_op import builtin

# Huge strides can leave a small result of a huge padded image. One that has more pixels than this
# may be only so many times as large as the input and the result together.
_SMALL_IMAGE_PIXELS = 2**22
_MAX_GROWTH = 16


class _Sweep(NamedTuple):
    """How a window moves along one axis of an image."""

    size: int
    stride: int
    dilation: int
    positions: int = 0
    before: int = 0  # the padding ahead of the image

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    @property
    def reach(self) -> int:
        """The length of the padded axis that the windows cover."""
        return (self.positions - 1) * self.stride + self.span

    def over(self, extent: int, padding: int, is_same: bool) -> _Sweep:
        if is_same:
            return self._replace(positions=-(-extent // self.stride), before=padding)
        padded = extent + 2 * padding
        if self.span > padded:
            raise ShapeError(f"a window that spans {self.span} does not fit a side of {padded}")
        return self._replace(positions=(padded - self.span) // self.stride + 1, before=padding)


def _sweeps(x: Layout, sizes: Shape, strides: Shape, dilations: Shape) -> list[_Sweep]:
    if x.ndim != 4:
        raise ShapeError(f"needs rank 4, got rank {x.ndim}")
    integers(sizes, "the kernel's sizes", least=1)
    integers(strides, "the strides", least=1)
    integers(dilations, "the dilations", least=1)
    return list(map(_Sweep, sizes, strides, dilations))


def _padded(plan: Plan, x: Layout, first_axis: int, sweeps: Sequence[_Sweep]) -> Layout:
    """x with the border that the windows reach. Input 1, if there is one, fills the border."""
    down, across = sweeps
    sides = x.shape[first_axis : first_axis + 2]
    height, width = (larger(s.reach, s.before + n) for s, n in zip(sweeps, sides, strict=True))
    if (height, width) == sides:
        return x
    used = sides[0] * sides[1] + down.size * down.positions * across.size * across.positions
    if height * width > larger(_SMALL_IMAGE_PIXELS, _MAX_GROWTH * used):
        raise ShapeError(
            f"the padded image, of {height} x {width}, is above the limit of {_MAX_GROWTH} times "
            "the input and the result"
        )
    shape = (*x.shape[:first_axis], height, width, *x.shape[first_axis + 2 :])
    whole = middle = plan.temporary(shape, native(x.dtype))
    zero = plan.constant(np.zeros((), whole.dtype), whole.dtype)
    fill = plan.inputs[1] if len(plan.inputs) > 1 else zero
    for axis, sweep in enumerate(sweeps, first_axis):
        end = sweep.before + x.shape[axis]
        plan.copy(fill, middle.slice(axis, 0, sweep.before))
        plan.copy(fill, middle.slice(axis, end, middle.shape[axis] - end))
        middle = middle.slice(axis, sweep.before, x.shape[axis])
    plan.copy(x, middle)
    return whole


def _windows(image: Layout, first_axis: int, sweeps: Sequence[_Sweep]) -> Layout:
    """Each of the two swept axes becomes two: the window's position, and the place within it."""
    for axis, sweep in reversed(list(enumerate(sweeps, first_axis))):
        within = image.slice(axis, 0, sweep.size, sweep.dilation)
        moving = image.slice(axis, 0, sweep.positions, sweep.stride)
        image = image.view(
            moving.shape[: axis + 1] + within.shape[axis:],
            moving.strides[: axis + 1] + within.strides[axis:],
        )
    return image


@planned("im2col")
def _plan_im2col(
    plan: Plan, sizes: Shape, strides: Shape, paddings: Shape, dilations: Shape, is_same: bool
) -> None:
    x = plan.inputs[0]
    sweeps = _sweeps(x, sizes, strides, dilations)
    integers(paddings, "the paddings", least=0)
    sweeps = [sweep.over(x.shape[2 + k], paddings[k], is_same) for k, sweep in enumerate(sweeps)]
    target = plan.output((*x.shape[:2], *sizes, *(each.positions for each in sweeps)), x.dtype)
    if target.size:
        windows = _windows(_padded(plan, x, 2, sweeps), 2, sweeps)
        plan.copy(windows.permute((0, 1, 3, 5, 2, 4)), target)


@builtin(_plan_im2col, iargs=9, same_mode=True)
def _im2col(call: Invocation) -> Adapted:
    i = call.iargs
    fill = [Operand(values_for(value, call.x.dtype)) for value in call.targs[:1]]
    return (call.x, *fill), (i[0:2], i[2:4], i[4:6], i[6:8], i[8] > 0)


@planned("extract_image_patches")
def _plan_patches(
    plan: Plan, sizes: Shape, strides: Shape, dilations: Shape, is_same: bool
) -> None:
    (x,) = plan.inputs
    sweeps = []
    for k, sweep in enumerate(_sweeps(x, sizes, strides, dilations)):
        sweep = sweep.over(x.shape[1 + k], 0, is_same)
        sweeps.append(sweep._replace(before=larger(sweep.reach - x.shape[1 + k], 0) // 2))
    patch = (*sizes, x.shape[3])
    shape = (x.shape[0], *(each.positions for each in sweeps), patch[0] * patch[1] * patch[2])
    target = plan.output(shape, x.dtype, x.order)
    if target.size:
        windows = _windows(_padded(plan, x, 1, sweeps), 1, sweeps)
        plan.copy(windows.permute((0, 1, 3, 2, 4, 5)), target.split(3, *patch))


@builtin(_plan_patches, iargs=7, same_mode=True)
def _extract_image_patches(call: Invocation) -> Adapted:
    i = call.iargs
    return (call.x,), (i[0:2], i[2:4], i[4:6], i[6] != 0)
