"""A Plan: the outputs of one call and the steps that fill them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ndcore._core.dtypes import (
    BYTE,
    INT64,
    DType,
    as_dtype,
    can_cast,
    is_castable,
    is_coded,
    is_readable,
    native,
    require_plain,
    values_of_codes,
)
from ndcore._core.errors import ArgumentError, DTypeError, ShapeError
from ndcore._core.index_steps import Put, Select, Take
from ndcore._core.layout import Layout, Shape, check_shape, dense_strides
from ndcore._core.lists import Items, Parts
from ndcore._core.records import has_holes, raw_pairs
from ndcore._core.steps import (
    AT_START,
    PAD_MODES,
    Copy,
    Cut,
    Gather,
    Join,
    Pad,
    Place,
    Reflow,
    Repeat,
    Step,
)

MAX_OUTPUTS = 2**20


class ValueStage(NamedTuple):
    """What a copy does to each value. The layouts are shaped as in ``Copy``."""

    scale: Layout | None = None
    offset: Layout | None = None
    table: Layout | None = None
    nearest: bool = False

    def viewed(self, view: Callable[[Layout], Layout]) -> ValueStage:
        """To go with the same view of the target."""
        scale, offset, table = (each and view(each) for each in self[:3])
        return ValueStage(scale, offset, table, self.nearest)


UNCHANGED = ValueStage()


class Plan:
    """What an op's planning function writes to, and what a backend then runs.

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
        self.items: Items | None = None  # for an op that takes a list
        self.supplied = supplied
        self.constants = b""
        self.numbers: list[tuple[int, int]] = []  # int64 constants that vary, each by its offset
        self.outputs: list[Layout] = []
        self.parts: Parts | None = None  # in place of outputs
        self.temporaries: list[Layout] = []
        self.steps: list[Step] = []
        self.is_view = False  # the one output is a view of input 0
        self.is_list = False  # the caller gets a list, even of one output
        self.starts_zeroed = False  # new outputs must be allocated as zeros
        self.keeps_padding = True  # input 0 is data, and not a value that NumPy made
        self.in_place_inputs: set[int] = set()  # each needs no copy if it starts where out does
        self._converts_outputs = converts_outputs

    @property
    def out(self) -> Layout | None:
        """The first output, if the caller supplied it."""
        return self.supplied[0] if self.supplied else None

    @property
    def listed(self) -> Items:
        assert self.items is not None
        return self.items

    def emit(self, view: Layout, order: str = "c", *, shapeless: bool = False) -> None:
        """Return a dense copy of a view, which is all that most ops have to do."""
        self.copy(view, self.output(view.shape, view.dtype, order, shapeless=shapeless))

    def output(
        self, shape: Shape, dtype: DType, order: str = "c", *, shapeless: bool = False
    ) -> Layout:
        """Declare the next output, in native byte order. A supplied one keeps its layout."""
        return self._output(shape, native(dtype), order, shapeless)

    def result_dtype(self, requested: object, default: DType) -> DType:
        """The dtype asked for, with its byte order; else that of ``out``, else the default."""
        if requested is not None:
            return as_dtype(requested, keep_order=True)
        return native(default if self.out is None else self.out.dtype)

    def typed_output(
        self,
        shape: Shape,
        requested: object,
        default: DType,
        order: str = "c",
        *,
        shapeless: bool = False,
    ) -> Layout:
        """The next output of an op that has a ``dtype`` argument."""
        return self._output(shape, self.result_dtype(requested, default), order, shapeless)

    def _output(self, shape: Shape, dtype: DType, order: str, shapeless: bool) -> Layout:
        if self.temporaries:
            raise AssertionError("an output would share its buffer with an earlier temporary")
        require_plain(dtype)
        check_shape(shape, dtype.itemsize)
        position = len(self.outputs)
        if self.supplied is None:
            strides = dense_strides(shape, dtype.itemsize, order)
            self.starts_zeroed |= has_holes(dtype)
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
        if native(given.dtype) != native(dtype) and not self._converts_outputs:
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

    def output_parts(self, parts: Parts) -> None:
        whole = parts.whole
        require_plain(whole.dtype)
        self.expect_outputs(parts.number)
        self.parts, self.starts_zeroed = parts, has_holes(whole.dtype)
        for source, piece in self._movable(whole, _element(native(whole.dtype))):
            self.steps.append(Cut(piece, source, parts.axis))

    def spell_out_parts(self, bounds: Sequence[int] | None) -> None:
        """Give each part an output and a step, for supplied outputs and for shape inference."""
        parts, self.parts, self.steps = self.parts, None, []
        assert parts is not None
        for start, length in parts.ranges(bounds):
            view = parts.whole.slice(parts.axis, start, length)
            view = view.select(parts.axis, 0) if parts.drops_axis else view
            self.emit(view, "f" if parts.is_fortran else "c")

    def temporary(self, shape: Shape, dtype: DType) -> Layout:
        """A dense array that lives for one call. Declare it after the outputs."""
        check_shape(shape, dtype.itemsize)
        buffer = len(self.inputs) + 1 + len(self.outputs) + len(self.temporaries)
        layout = Layout(shape, dense_strides(shape, dtype.itemsize), dtype, 0, buffer)
        self.temporaries.append(layout)
        return layout

    def constant(self, values: Any, dtype: DType) -> Layout:
        """Values that the op's options determine. Any others must be operands, or ``integers``."""
        array = np.array(values, native(dtype))
        layout = Layout(
            array.shape, array.strides, array.dtype, len(self.constants), len(self.inputs)
        )
        self.constants += array.tobytes()
        return layout

    def integers(self, values: Shape) -> Layout:
        """An int64 vector of numbers that follow from the call's shapes."""
        layout = self.constant([0] * len(values), INT64)
        self.numbers += [(layout.offset + 8 * k, value) for k, value in enumerate(values)]
        return layout

    def zero(self, target: Layout) -> None:
        self.copy(self.constant(np.zeros((), target.dtype), target.dtype), target)

    def copy(self, source: Layout, target: Layout, stage: ValueStage = UNCHANGED) -> None:
        """Broadcast ``source`` to ``target``, casting if their dtypes differ."""
        if is_coded(source.dtype) and is_castable(target.dtype):
            if stage.scale is None and stage.offset is None:
                source, stage = source.retype(BYTE), self._decoding(source.dtype, target, stage)
            else:
                decoded = self.temporary(source.shape, values_of_codes(source.dtype).dtype)
                self.copy(source, decoded)
                source = decoded
        for read, written in self._movable(source.broadcast(target.shape), target, stage):
            self.steps.append(Copy(read, written, *stage))

    def _decoding(self, dtype: DType, target: Layout, stage: ValueStage) -> ValueStage:
        """A cast from a dtype that has no kernel, as a table of what each of its bytes casts to."""
        values = values_of_codes(dtype)
        table = self.temporary(values.shape, target.dtype)
        self.copy(self.constant(values, values.dtype), table, stage)
        return ValueStage(table=table.broadcast((*target.shape, *values.shape)))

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
        read, flat = source.try_reshape((source.size,)), target.try_reshape((target.size,))
        if read is not None and flat is not None:
            self.copy(read.slice(0, source_start, length), flat.slice(0, target_start, length))
        elif flat is not None:
            for box, run in _boxes_and_runs(source, source_start, flat, target_start, length):
                self.copy(box, run)
        elif read is not None:
            for box, run in _boxes_and_runs(target, target_start, read, source_start, length):
                self.copy(run, box)
        elif length:
            for read, written in self._movable(source, target):
                each = read.size // source.size
                self.steps.append(
                    Reflow(read, written, source_start * each, target_start * each, length * each)
                )
        return None

    def pad(
        self, source: Layout, target: Layout, before: Shape, mode: str, fill: Layout | None = None
    ) -> None:
        """With a ``fill``, the elements must be such as move whole."""
        for read, written in self._movable(source, target):
            inside = (0,) * (read.ndim - source.ndim)
            self.steps.append(Pad(read, written, before + inside, PAD_MODES.index(mode), fill))

    def gather(self, source: Layout, target: Layout, indices: Layout, axis: int) -> None:
        # Kept even for an empty target, because the step checks the indices.
        for pair in self._movable(source, target):
            self.steps.append(Gather(*pair, indices, axis, self.supplied is not None))

    def take(self, source: Layout, target: Layout, indices: Layout) -> None:
        """Shaped as in ``Take``, but that the indices may lack last axes."""
        for read, written in self._movable(source, target):
            self.steps.append(Take(read, written, *self._checked(indices, written.ndim)))

    def put(self, source: Layout, target: Layout, indices: Layout) -> None:
        """Shaped as in ``Put``, but that the indices may lack last axes."""
        for read, written in self._movable(source, target):
            self.steps.append(Put(read, written, *self._checked(indices, read.ndim)))

    def _checked(self, indices: Layout, rank: int) -> tuple[Layout, bool]:
        """An error discards a new output, so only a supplied one needs an early check."""
        is_input = indices.buffer < len(self.inputs)
        return indices.with_rank(1 + rank), is_input and self.supplied is not None

    def select(self, condition: Layout, source: Layout, other: Layout, target: Layout) -> None:
        """Broadcast all three to the target, and cast the two choices."""
        self.keeps_padding = False
        if not is_castable(target.dtype) and other.dtype != source.dtype:
            # Only choices of one dtype are sure to fall into the same pieces.
            alike = self.temporary(other.shape, source.dtype)
            self.copy(other, alike)
            other = alike
        condition, source, other = (x.broadcast(target.shape) for x in (condition, source, other))
        for each in (condition, source, other):
            self.allow_in_place(each, target)
        pieces = zip(self._movable(source, target), self._movable(other, target), strict=True)
        for (first, written), (second, _) in pieces:
            flags = condition.with_rank(written.ndim).broadcast(written.shape)
            self.steps.append(Select(first, written, second, flags))

    def allow_in_place(self, view: Layout, target: Layout) -> None:
        """Say that the steps read each element of an input only to write it to the same place."""
        if self.supplied is None or view.buffer >= len(self.inputs):
            return
        axes = zip(target.shape, view.strides, target.strides, strict=True)
        if (view.dtype, view.offset) == (target.dtype, target.offset) and all(
            own == other or extent < 2 for extent, own, other in axes
        ):
            self.in_place_inputs.add(view.buffer)

    def repeat(self, source: Layout, target: Layout, counts: Layout, axis: int) -> None:
        self.steps += [Repeat(*pair, counts, axis) for pair in self._movable(source, target)]

    def join(self, target: Layout, axis: int) -> None:
        """Lay the items end to end along an axis."""
        self.steps += [Join(*each, axis) for each in self._pieces(target)]

    def join_flat(self, target: Layout, order: str) -> None:
        self.steps += [Join(*each, 0, True, order == "f") for each in self._pieces(target)]

    def place(
        self,
        target: Layout,
        lead: int,
        axes: Shape,
        stage: ValueStage = UNCHANGED,
        *,
        alignments: Shape | None = None,
        fill: Layout | None = None,
        constant: Layout | None = None,
    ) -> None:
        """Copy each item to its own slot, as ``Place`` describes."""
        slot = (lead, axes, alignments or (AT_START,) * len(axes))
        self.keeps_padding = fill is None
        if constant is not None:
            for kind in range(len(self.listed.dtypes)):
                piece = _element(constant.dtype)
                self.steps.append(Place(piece, target, kind, *slot, fill, constant))
            return
        for piece, written, kind, own_stage in self._staged_pieces(target, stage):
            border = fill
            if fill is not None and written.dtype != target.dtype:
                # The fill has the target's dtype, so the same piece of it lies at the same place.
                inside = slice(target.ndim, None)
                shift = written.offset - target.offset
                border = fill.retype(
                    written.dtype, written.shape[inside], written.strides[inside], shift
                )
            self.steps.append(Place._make((piece, written, kind, *slot, border, None, *own_stage)))

    def _pieces(self, target: Layout) -> Iterator[tuple[Layout, Layout, int]]:
        for kind, dtype in enumerate(self.listed.dtypes):
            for piece, written in self._movable(_element(dtype), target):
                yield piece, written, kind

    def _staged_pieces(
        self, target: Layout, stage: ValueStage
    ) -> Iterator[tuple[Layout, Layout, int, ValueStage]]:
        is_unscaled = stage.scale is None and stage.offset is None
        for kind, dtype in enumerate(self.listed.dtypes):
            if is_coded(dtype) and is_castable(target.dtype) and is_unscaled:
                yield _element(BYTE), target, kind, self._decoding(dtype, target, stage)
                continue
            for piece, written in self._movable(_element(dtype), target, stage):
                yield piece, written, kind, stage

    def _movable(
        self, source: Layout, target: Layout, stage: ValueStage = UNCHANGED
    ) -> list[tuple[Layout, Layout]]:
        """The copy as pairs of views whose dtypes the seam accepts."""
        if stage.table is not None:
            return [(source, target)]
        if stage.scale is not None or stage.offset is not None:
            read = [
                layout.dtype for layout in (source, stage.scale, stage.offset) if layout is not None
            ]
            for dtype in (*read, target.dtype):
                if not (is_castable(dtype) if dtype is target.dtype else is_readable(dtype)):
                    raise DTypeError(f"dtype {dtype} can be moved, but not scaled or cast")
        if can_cast(source.dtype, target.dtype):
            return [(source, target)]
        require_plain(source.dtype)
        if native(source.dtype) != native(target.dtype):
            raise DTypeError(
                f"cannot cast {source.dtype} to {target.dtype}: "
                "only bool, integers, float16, bfloat16, float32, float64 and four float8 types "
                "can be cast"
            )
        return self._raw_pairs(source, target)

    def _raw_pairs(self, source: Layout, target: Layout) -> list[tuple[Layout, Layout]]:
        """A new copy of the data keeps its records' padding. Nothing else writes any."""
        is_new_copy = self.supplied is None and source.buffer <= 0 and self.keeps_padding
        if is_new_copy and source.dtype == target.dtype:
            return [(source, target)]
        return list(raw_pairs(source, target))

    def read_inputs(self) -> set[int]:
        """The inputs whose elements, and not only whose layouts, the steps need."""
        views = [field for step in self.steps for field in step if isinstance(field, Layout)]
        return {view.buffer for view in views if 0 <= view.buffer < len(self.inputs)}


def _element(dtype: DType) -> Layout:
    """One element of an item, which is in none of the plan's numbered buffers."""
    return Layout((), (), dtype, buffer=-1)


def _boxes_and_runs(
    shaped: Layout, start: int, flat: Layout, position: int, length: int
) -> list[tuple[Layout, Layout]]:
    pieces = []
    for box in shaped.boxes(start, start + length):
        pieces.append((box, flat.slice(0, position, box.size).split(0, *box.shape)))
        position += box.size
    return pieces
