"""A Plan: the outputs of one call and the steps that fill them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndcore._core.byte_order import raw_pairs
from ndcore._core.dtypes import DType, as_dtype, can_cast, is_readable, native, require_plain
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.layout import Layout, Shape, check_shape, dense_strides
from ndcore._core.steps import Copy, Gather, Place, Reflow, Repeat, Step

MAX_OUTPUTS = 2**20


class Plan:
    """What an op's planning function writes to, and what a backend then compiles.

    Buffers are numbered: the inputs, one buffer of constants, the outputs, the temporaries.
    """

    def __init__(
        self,
        inputs: Sequence[Layout],
        supplied: Sequence[Layout] | None = None,
        *,
        converts_outputs: bool = False,
    ) -> None:
        self.inputs = inputs
        self.supplied = supplied
        self.constants = b""
        self.outputs: list[Layout] = []
        self.temporaries: list[Layout] = []
        self.steps: list[Step] = []
        self.is_view = False  # the one output is a view of input 0
        self.is_list = False  # the caller gets a list, even of one output
        self.starts_zeroed = False  # new outputs must be allocated as zeros
        self._converts_outputs = converts_outputs

    @property
    def out(self) -> Layout | None:
        """The first output, if the caller supplied it."""
        return self.supplied[0] if self.supplied else None

    def result_dtype(self, requested: Any, default: DType) -> DType:
        """The dtype asked for, else that of ``out``, else the default."""
        if requested is not None:
            return as_dtype(requested)
        return native(default if self.out is None else self.out.dtype)

    def output(
        self, shape: Shape, dtype: DType, order: str = "c", *, shapeless: bool = False
    ) -> Layout:
        """Declare the next output. The layout is the caller's if they supplied one."""
        require_plain(dtype)
        dtype = native(dtype)
        check_shape(shape, dtype.itemsize)
        position = len(self.outputs)
        if self.supplied is None:
            strides = dense_strides(shape, dtype.itemsize, order)
        else:
            given = self._supplied_output(position, shape, dtype)
            strides, dtype = given.strides, given.dtype
        layout = Layout(shape, strides, dtype, 0, len(self.inputs) + 1 + position, order, shapeless)
        self.outputs.append(layout)
        return layout

    def _supplied_output(self, position: int, shape: Shape, dtype: DType) -> Layout:
        assert self.supplied is not None
        if position >= len(self.supplied):
            raise ArgumentError(f"has more results than the {len(self.supplied)} outputs supplied")
        given = self.supplied[position]
        require_plain(given.dtype)
        if given.shape != shape:
            raise ShapeError(f"out has shape {given.reported_shape}, the result has shape {shape}")
        if native(given.dtype) != dtype and not self._converts_outputs:
            raise DTypeError(f"out has dtype {given.dtype}, the result has dtype {dtype}")
        return given

    def output_like(
        self, x: Layout, dtype: DType | None = None, order: str | None = None
    ) -> Layout:
        dtype = x.dtype if dtype is None else dtype
        return self.output(x.shape, dtype, order or x.order, shapeless=x.shapeless)

    def output_view(self, view: Layout) -> None:
        require_plain(view.dtype)
        check_shape(view.shape, view.dtype.itemsize)
        self.outputs.append(view)
        self.is_view = True

    def expect_outputs(self, count: int) -> None:
        """Say that the result is a list, before declaring its ``count`` entries."""
        if count > MAX_OUTPUTS:
            raise ShapeError(f"{count} results are above the limit of {MAX_OUTPUTS}")
        self.is_list = True

    def temporary(self, shape: Shape, dtype: DType) -> Layout:
        """A dense array that lives for one call. Declare it after the outputs."""
        check_shape(shape, dtype.itemsize)
        buffer = len(self.inputs) + 1 + len(self.outputs) + len(self.temporaries)
        layout = Layout(shape, dense_strides(shape, dtype.itemsize), native(dtype), 0, buffer)
        self.temporaries.append(layout)
        return layout

    def constant(self, values: Any, dtype: DType) -> Layout:
        """Values that the plan's key determines. Any others must be run-time operands."""
        array = np.array(values, native(dtype))
        layout = Layout(
            array.shape, array.strides, array.dtype, len(self.constants), len(self.inputs)
        )
        self.constants += array.tobytes()
        return layout

    def zero(self, target: Layout) -> None:
        self.copy(self.constant(np.zeros((), target.dtype), target.dtype), target)

    def copy(self, source: Layout, target: Layout) -> None:
        """Broadcast ``source`` to ``target``, casting if their dtypes differ."""
        self.copy_each(source, target, [(source.buffer, 0, target.buffer, 0)])

    def copy_each(self, source: Layout, target: Layout, places: Sequence[Place]) -> None:
        """One copy, made at several places whose targets do not overlap."""
        for read, written in _movable(source.broadcast(target.shape), target):
            self.steps.append(Copy(read, written, places))

    def convert(
        self,
        source: Layout,
        target: Layout,
        scale: Layout | None,
        offset: Layout | None,
        *,
        nearest: bool,
    ) -> None:
        for layout in (source, target, scale, offset):
            if layout is not None and not can_cast(layout.dtype, target.dtype):
                culprit = target if is_readable(layout.dtype) else layout
                raise DTypeError(f"dtype {culprit.dtype} can be moved, but not scaled or cast")
        if target.size:
            places = [(source.buffer, 0, target.buffer, 0)]
            self.steps.append(Copy(source, target, places, scale, offset, nearest))

    def copy_flat(
        self,
        source: Layout,
        target: Layout,
        source_start: int = 0,
        target_start: int = 0,
        length: int | None = None,
    ) -> None:
        """Copy a range of elements, paired in C order whatever the two shapes."""
        if length is None:
            length = source.size
        if length == source.size == target.size:
            if (view := target.try_reshape(source.shape)) is not None:
                return self.copy(source, view)
            if (view := source.try_reshape(target.shape)) is not None:
                return self.copy(view, target)
        if (flat := target.try_reshape((target.size,))) is not None:
            for box, run in _boxes_and_runs(source, source_start, flat, target_start, length):
                self.copy(box, run)
        elif (flat := source.try_reshape((source.size,))) is not None:
            for box, run in _boxes_and_runs(target, target_start, flat, source_start, length):
                self.copy(run, box)
        elif length:
            for read, written in _movable(source, target):
                parts = read.size // source.size
                self.steps.append(
                    Reflow(
                        read, written, source_start * parts, target_start * parts, length * parts
                    )
                )
        return None

    def gather(self, source: Layout, target: Layout, indices: Layout, axis: int) -> None:
        # Kept even for an empty target, because the step checks the indices.
        self.steps += [Gather(*pair, indices, axis) for pair in raw_pairs(source, target)]

    def repeat(self, source: Layout, target: Layout, counts: Layout, axis: int) -> None:
        self.steps += [Repeat(*pair, counts, axis) for pair in raw_pairs(source, target)]

    def read_inputs(self) -> tuple[int, ...]:
        """The inputs whose elements, and not only whose layouts, the steps need."""
        buffers = set()
        for step in self.steps:
            if isinstance(step, Copy):
                buffers |= {place[0] for place in step.places}
                buffers |= {f.buffer for f in (step.scale, step.offset) if f is not None}
            else:
                buffers |= {field.buffer for field in step if isinstance(field, Layout)}
        return tuple(buffer for buffer in buffers if buffer < len(self.inputs))


def _movable(source: Layout, target: Layout) -> list[tuple[Layout, Layout]]:
    """The copy as pairs of views whose dtypes the seam accepts."""
    if source.dtype == target.dtype or can_cast(source.dtype, target.dtype):
        views = [(source, target)]
    elif native(source.dtype) == native(target.dtype):
        views = list(raw_pairs(source, target))
    else:
        require_plain(source.dtype)
        raise DTypeError(
            f"cannot cast {source.dtype} to {target.dtype}: "
            "only bool, integers, float16, bfloat16, float32, float64 and four float8s can be cast"
        )
    return views if target.dtype.itemsize and 0 not in target.shape else []


def _boxes_and_runs(
    shaped: Layout, start: int, flat: Layout, position: int, length: int
) -> list[tuple[Layout, Layout]]:
    pieces = []
    for box in shaped.boxes(start, start + length):
        pieces.append((box, flat.slice(0, position, box.size).split(0, *box.shape)))
        position += box.size
    return pieces
