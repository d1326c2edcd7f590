# The step that pads. It orders the axes and cuts the tiles, and padding.c writes them.

cdef extern from "padding/padding.h" nogil:
    enum:
        PAD_CONSTANT, PAD_WRAP, PAD_TILE_ROWS

    ctypedef struct PadAxis:
        int64_t extent, before, length, source_stride, target_stride

    ctypedef struct Padding:
        const Kernels* kernels
        int mode, rank
        bint is_in_place, streams
        int64_t element, item, rows, tile_rows, piece, pieces
        PadAxis* axes

    void ndcore_pad_tiles(const Padding*, char*, const char*, const char*, char*, int64_t, int64_t)


cdef inline bint is_bare(const PadAxis* axis) noexcept nogil:
    return axis.extent == axis.length


cdef inline bint steps_by(const PadAxis* axis, int64_t source, int64_t target) noexcept nogil:
    return axis.target_stride == target and (axis.extent == 1 or axis.source_stride == source)


cdef int list_pad_axes(
    PadAxis* axes, const View* source, const View* target, const int64_t* before
) noexcept nogil:
    """Those longer than 1, the fastest in the target first. Returns their number."""
    cdef int k, place, rank = 0
    cdef PadAxis axis
    for k in reversed(range(target.rank)):
        axis = PadAxis(source.shape[k], before[k], target.shape[k], 0, target.strides[k])
        axis.source_stride = source.strides[k] if axis.extent > 1 else 0
        if axis.length > 1:
            place = rank
            while place and llabs(axes[place - 1].target_stride) > llabs(axis.target_stride):
                axes[place] = axes[place - 1]
                place -= 1
            axes[place] = axis
            rank += 1
    return rank


cdef void find_pad_rows(Padding* padding, const PadAxis* axes, int rank) noexcept nogil:
    """Merge the axes that have no border, and take a short run before the rows as their item."""
    cdef PadAxis* last = padding.axes
    cdef int64_t run
    cdef int k
    last[0], padding.item = PadAxis(1, 0, 1, padding.element, padding.element), padding.element
    for k in range(rank):
        run = last.length * last.target_stride
        if not (is_bare(last) and steps_by(&axes[k], last.extent * last.source_stride, run)):
            last += 1
            last[0] = axes[k]
        elif is_bare(&axes[k]):
            last.extent = last.length = last.length * axes[k].length
        elif last == padding.axes and (last.length == 1 or run < LONG_RUN_BYTES):
            last[0], padding.item = axes[k], run
        else:
            last += 1
            last[0] = axes[k]
    if last == padding.axes:
        last += 1
        last[0] = PadAxis(1, 0, 1, 0, 0)
    padding.rank = <int>(last - padding.axes) + 1


cdef void cut_pad_tiles(Padding* padding) noexcept nogil:
    cdef int64_t room = thresholds.tile_bytes // 8, length = padding.axes[0].length
    cdef int64_t size = length * padding.item
    cdef bint is_dense = True
    padding.rows = 1
    for k in range(1, padding.rank):
        is_dense &= padding.axes[k].length == 1 or padding.axes[k].target_stride == size
        padding.rows *= padding.axes[k].length
        size *= padding.axes[k].length
    padding.streams = (
        is_dense
        and size >= thresholds.ordered_stream_bytes
        and padding.kernels.vector_bytes
        and padding.item <= room
        and not padding.is_in_place
    )
    padding.piece = max(1, min(length, room // padding.item))
    padding.pieces = ceiling(length, padding.piece)
    padding.tile_rows = max(1, min(room // (length * padding.item), PAD_TILE_ROWS))


@cython.final
@cython.internal
cdef class PadStep(PiecewiseStep):
    """A source that has no rows to copy as they are goes to the middle first, as a job."""

    cdef Padding padding
    cdef const View* fill
    cdef Conversion fill_conversion
    cdef int64_t middle  # its offset in the target

    cdef int check_fields(self, const View* before, int64_t mode) except -1:
        cdef const View* source = self.source
        if before.buffer != NUMBERS_ONLY or not source.rank == self.target.rank == before.rank:
            refuse_step()
        for k in range(source.rank):
            if not 0 <= before.shape[k] <= self.target.shape[k] - source.shape[k]:
                refuse_step()
        if not PAD_CONSTANT <= mode <= PAD_WRAP or (is_void(source) and not self.is_empty):
            refuse_step()
        if mode == PAD_CONSTANT:
            if self.fill.buffer < 0 or self.fill.rank:
                refuse_step()
            require_convertible(self.fill.element, self.target.element)
            self.fill_conversion = plan_conversion(self.fill.element, self.target.element)
        return require_convertible(source.element, self.target.element)

    cdef int prepare(self, const View* fields) except -1:
        cdef Padding* padding = &self.padding
        cdef PadAxis axes[MAX_AXES]
        cdef int rank
        self.bind(fields)
        self.fill = &fields[4]
        self.check_fields(&fields[2], fields[3].number)
        if self.is_empty:
            return 0
        padding.kernels, padding.mode = kernels_by_level[level], <int>fields[3].number
        padding.element = self.target.element.size
        rank = list_pad_axes(axes, self.source, self.target, fields[2].shape)
        padding.is_in_place = (
            rank and not steps_by(axes, padding.element, padding.element)
        ) or not has_same_bits(self.source.element, self.target.element)
        if padding.is_in_place:
            self.plan_middle(axes, rank)
        find_pad_rows(padding, axes, rank)
        cut_pad_tiles(padding)
        self.bytes = count_of(self.target) * padding.element
        self.cut(
            ceiling(padding.rows, padding.tile_rows) * padding.pieces,
            padding.streams * padding.tile_rows * padding.piece * padding.item,
        )
        return 0

    cdef int plan_middle(self, PadAxis* axes, int rank) except -1:
        cdef Nest nest
        clear_nest(&nest)
        for k in range(rank):
            add_axis(&nest, new_axis(axes[k].extent, axes[k].source_stride, axes[k].target_stride))
            self.middle += axes[k].before * axes[k].target_stride
            axes[k].source_stride = axes[k].target_stride
        return self.plan(&nest)

    cdef int64_t scratch_bytes(self, int64_t thread_limit) noexcept nogil:
        if self.padding.is_in_place:
            return JobStep.scratch_bytes(self, thread_limit)
        return PiecewiseStep.scratch_bytes(self, thread_limit)

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        cdef Operands operands
        if self.padding.is_in_place:
            operands = self.operands(call)
            operands.base[TARGET] += self.middle
            run_job(&self.job, operands, call.scratch, call.thread_limit)
        return self.share_pieces(call)

    cdef bint run_pieces(
        self, const Call* call, char* scratch, int64_t first, int64_t stop
    ) noexcept nogil:
        cdef char* target = start_of(self.target, call)
        cdef const char* source = start_of(self.source, call)
        cdef const char* fill = NULL
        cdef int64_t value
        if self.padding.is_in_place:
            source = target + self.middle
        if self.padding.mode == PAD_CONSTANT:
            fill = start_of(self.fill, call)
            if self.fill_conversion.count:
                convert_run(&self.fill_conversion, <char*>&value, fill, 1)
                fill = <char*>&value
        ndcore_pad_tiles(&self.padding, target, source, fill, scratch, first, stop)
        return True

    cdef str describe(self, const Call* call):
        middle = f"{describe_job(&self.job)}; then " if self.padding.is_in_place else ""
        return (
            f"{middle}rows of {self.padding.item}-byte items"
            f"{', streamed' if self.padding.streams else ''}, {self.describe_threads(call)}"
        )


STEP_TYPES[steps.Pad] = PadStep
