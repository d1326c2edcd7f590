# The four steps of a plan. All but Reflow are a job, which may have one listed axis.

cdef enum:
    REPEAT_WINDOW = 16384  # positions of a Repeat's result that are listed at a time
    SURPLUS_ENTRIES = 4

cdef double NEUTRAL_FACTORS[2]
NEUTRAL_FACTORS[:] = [1.0, -0.0]  # which change no value, not even the sign of a zero

# What one call gives each step.
cdef struct Call:
    char** buffers
    int64_t* table  # the step's own
    char* scratch
    int64_t thread_limit


@cython.internal
cdef class Step:
    cdef Job job
    cdef Py_ssize_t buffers[OPERANDS]
    cdef int64_t table_entries
    cdef bint is_empty

    def __dealloc__(self):
        release_job(&self.job)

    def __repr__(self):
        return "nothing" if self.is_empty else describe_job(&self.job)

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        """Fill the table. No step runs until all have passed."""
        return True

    cdef error(self, Fault fault):
        return error_for(fault)

    cdef void run(self, const Call* call) noexcept nogil:
        pass

    cdef int bind(self, step, Extents extents) except -1:
        self.buffers[SOURCE] = extents.admit_layout(step.source, False)
        self.buffers[TARGET] = extents.admit_layout(step.target, True)
        self.is_empty = 0 in step.target.shape or not step.target.dtype.itemsize
        return 0

    cdef int plan(
        self, step, Nest* nest, const Element* factors=NULL, bint nearest=False
    ) except -1:
        nest.shift[SOURCE] += step.source.offset
        nest.shift[TARGET] += step.target.offset
        require_convertible(step.source.dtype, step.target.dtype)
        return plan_job(
            &self.job, nest, element_of(step.source.dtype), element_of(step.target.dtype),
            factors, nearest,
        )

    cdef inline Operands operands(self, const Call* call) noexcept nogil:
        cdef Operands operands
        memset(&operands, 0, sizeof(Operands))
        operands.base[SOURCE] = call.buffers[self.buffers[SOURCE]]
        operands.base[TARGET] = call.buffers[self.buffers[TARGET]]
        return operands


cdef int require_convertible(source, target) except -1:
    if source != target and not (number_of(source) and number_of(target)):
        raise DTypeError(f"cannot cast {source} to {target}")
    return 0


cdef int require_shapes(tuple first, tuple second) except -1:
    if first != second:
        raise ExtentError(f"a step pairs shape {first} with shape {second}")
    return 0


cdef struct Place:
    Py_ssize_t buffer
    int64_t shift


@cython.final
@cython.internal
cdef class CopyStep(Step):
    """Its places are one more axis, so that many narrow inputs are interleaved in one pass."""

    cdef Place* places[2]  # of each side on which they are listed
    cdef int64_t count
    cdef bint has_factor[OPERANDS]
    cdef Conversion first_conversion  # of a fill's one value

    def __init__(self, step, Extents extents):
        cdef Nest nest
        cdef Element factors[2]
        cdef Axis axis = new_axis(len(step.places), 0, 0)
        cdef int k
        layouts = (step.source, step.target, step.scale, step.offset)
        self.count = axis.extent
        self.is_empty = not self.count or 0 in step.target.shape or not step.target.dtype.itemsize
        if self.is_empty:
            return
        clear_nest(&nest)
        for k in range(OPERANDS):
            if layouts[k] is not None:
                require_shapes(layouts[k].shape, step.target.shape)
            if k < SCALE:
                axis.stride[k] = self.read_places(step.places, layouts[k], k, extents, &nest)
            else:
                factors[k - SCALE] = self.read_factor(layouts[k], k, extents, &nest)
        if (reach_size(step.target) * self.count) >> 63:
            raise ExtentError("a step would leave its buffer")
        still = (0,) * len(step.target.shape)
        add_axes(&nest, step.target.shape, tuple([x.strides if x else still for x in layouts]))
        add_axis(&nest, axis)
        if self.has_factor[SCALE] or self.has_factor[OFFSET]:
            for layout in layouts:
                if layout and not number_of(layout.dtype):
                    raise DTypeError(f"dtype {layout.dtype} cannot be scaled")
            self.plan(step, &nest, factors, step.nearest)
        elif self.count == 1 and not any(step.source.strides) and number_of(step.source.dtype):
            self.plan_fill(step, &nest)
        else:
            self.plan(step, &nest, NULL, step.nearest)

    def __dealloc__(self):
        PyMem_Free(self.places[SOURCE])
        PyMem_Free(self.places[TARGET])

    cdef int64_t read_places(
        self, places, layout, int side, Extents extents, Nest* nest
    ) except? -1:
        """The stride from place to place, if they are evenly spaced in one buffer."""
        cdef Reach reach = reach_of_layout(layout)
        cdef Place* read = <Place*>zeroed(self.count, sizeof(Place))
        cdef int64_t k, stride = 0
        cdef tuple place
        self.places[side] = read
        for k in range(self.count):
            place = tuple(places[k])
            read[k].buffer = extents.admit(reach, place[2 * side], place[2 * side + 1], side)
            read[k].shift = place[2 * side + 1]
        self.buffers[side] = read[0].buffer
        if self.count > 1:
            stride = read[1].shift - read[0].shift
        for k in range(1, self.count):
            if read[k].buffer != read[0].buffer or read[k].shift - read[k - 1].shift != stride:
                self.table_entries += self.count
                return LISTED
        nest.shift[side] = read[0].shift
        PyMem_Free(read)
        self.places[side] = NULL
        return stride

    cdef Element read_factor(self, layout, int operand, Extents extents, Nest* nest) except *:
        if layout is None:
            return native_element(FLOAT64, 8)
        self.has_factor[operand] = True
        self.buffers[operand] = extents.admit_layout(layout, False)
        nest.shift[operand] = layout.offset
        return element_of(layout.dtype)

    cdef int plan_fill(self, step, Nest* nest) except -1:
        cdef Element target = element_of(step.target.dtype)
        require_convertible(step.source.dtype, step.target.dtype)
        self.first_conversion = plan_conversion(
            element_of(step.source.dtype), target, NO_FACTORS, step.nearest
        )
        nest.shift[SOURCE] += step.source.offset
        nest.shift[TARGET] += step.target.offset
        return plan_job(&self.job, nest, target, target, NULL, False)

    cdef void run(self, const Call* call) noexcept nogil:
        cdef Operands operands = self.operands(call)
        cdef int64_t* table = call.table
        cdef int64_t k, value
        cdef int side
        for side in range(SCALE):
            if self.places[side]:
                for k in range(self.count):
                    table[k] = self.places[side][k].shift + <int64_t>(
                        <uintptr_t>call.buffers[self.places[side][k].buffer]
                        - <uintptr_t>operands.base[side]
                    )
                operands.listed[side] = table
                table += self.count
        for side in range(SCALE, OPERANDS):
            if self.has_factor[side]:
                operands.base[side] = call.buffers[self.buffers[side]]
            else:
                operands.base[side] = <char*>&NEUTRAL_FACTORS[side - SCALE]
        if self.first_conversion.count:
            convert_run(
                &self.first_conversion, <char*>&value,
                operands.base[SOURCE] + self.job.shift[SOURCE], 1,
            )
            operands.base[SOURCE] = <char*>(<uintptr_t>&value - self.job.shift[SOURCE])
        run_job(&self.job, operands, call.scratch, call.thread_limit)


cdef reach_size(layout):
    return layout.size * layout.dtype.itemsize


@cython.final
@cython.internal
cdef class ReflowStep(Step):
    cdef Walk source, target
    cdef int64_t starts[2]
    cdef int64_t length

    def __init__(self, step, Extents extents):
        self.bind(step, extents)
        for layout, start in ((step.source, step.source_start), (step.target, step.target_start)):
            if not 0 <= start <= start + step.length <= layout.size:
                raise ExtentError("a step would leave its buffer")
        self.is_empty |= not step.length
        if self.is_empty:
            return
        require_convertible(step.source.dtype, step.target.dtype)
        self.source = Walk(step.source.shape, step.source.strides)
        self.target = Walk(step.target.shape, step.target.strides)
        self.starts[:] = [step.source_start, step.target_start]
        self.length = step.length
        self.job.conversion = plan_conversion(
            element_of(step.source.dtype), element_of(step.target.dtype)
        )
        self.job.item = self.job.conversion.source_size
        self.job.bytes = self.length * self.job.conversion.target_size
        self.job.shift[SOURCE], self.job.shift[TARGET] = step.source.offset, step.target.offset

    cdef void run(self, const Call* call) noexcept nogil:
        cdef Operands operands = self.operands(call)
        cdef Cursor source, target
        cdef int64_t length, left = self.length
        seek(&source, self.source.axes, self.source.rank, self.starts[SOURCE])
        seek(&target, self.target.axes, self.target.rank, self.starts[TARGET])
        while left:
            length = run_length(&target, run_length(&source, left))
            convert_strided(
                &self.job.conversion,
                operands.base[TARGET] + self.job.shift[TARGET] + offset_at(&target, SOURCE, NULL),
                target.axes[0].stride[SOURCE],
                operands.base[SOURCE] + self.job.shift[SOURCE] + offset_at(&source, SOURCE, NULL),
                source.axes[0].stride[SOURCE],
                length,
            )
            advance(&source, length)
            advance(&target, length)
            left -= length


cdef int add_shared_axes(Nest* nest, step, Py_ssize_t source_end, Py_ssize_t target_end) except -1:
    """Start a nest with the axes before ``step.axis``, and those after each side's own."""
    source, target, axis = step.source, step.target, step.axis
    clear_nest(nest)
    add_axes(
        nest,
        source.shape[:axis] + source.shape[source_end:],
        (
            source.strides[:axis] + source.strides[source_end:],
            target.strides[:axis] + target.strides[target_end:],
        ),
    )
    return 0


@cython.final
@cython.internal
cdef class GatherStep(Step):
    cdef IntegerReader indices
    cdef Py_ssize_t index_buffer
    cdef int64_t index_shift, coordinate_stride, count
    cdef Axis* indexed
    cdef int depth
    cdef Walk batch  # of the target

    def __init__(self, step, Extents extents):
        cdef Nest nest
        source, target, indices, axis = step
        self.bind(step, extents)
        self.index_buffer = extents.admit_layout(indices, False)
        batch, depth = indices.shape[:indices.ndim - 1], indices.shape[indices.ndim - 1]
        if not 0 <= axis <= axis + depth <= source.ndim:
            raise ExtentError("a step indexes axes that its source lacks")
        require_shapes(target.shape, source.shape[:axis] + batch + source.shape[axis + depth:])
        if self.is_empty and not depth:
            return
        self.indexed = <Axis*>zeroed(depth, sizeof(Axis))
        self.depth = depth
        for k in range(depth):
            stride = 0 if self.is_empty or source.shape[axis + k] < 2 else source.strides[axis + k]
            self.indexed[k] = new_axis(source.shape[axis + k], stride, 0)
        self.indices = IntegerReader(batch, indices.strides[:len(batch)], indices.dtype)
        self.index_shift = indices.offset
        self.coordinate_stride = indices.strides[len(batch)] if depth > 1 else 0
        self.table_entries = self.count = self.indices.walk.size
        if self.is_empty or 0 in source.shape:
            # With an empty indexed axis, every index is out of range.
            self.is_empty = True
            return
        self.batch = Walk(batch, target.strides[axis:axis + len(batch)])
        stride = self.batch.axes[0].stride[SOURCE]
        if self.batch.rank > 1:
            stride = LISTED
            self.table_entries *= 2
        add_shared_axes(&nest, step, axis + depth, axis + len(batch))
        add_axis(&nest, new_axis(self.count, LISTED, stride))
        self.plan(step, &nest)

    def __dealloc__(self):
        PyMem_Free(self.indexed)

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef const char* base = call.buffers[self.index_buffer] + self.index_shift
        cdef int k
        if not self.depth:
            memset(call.table, 0, 8 * self.count)
        for k in range(self.depth):
            if not self.indices.add_offsets(
                call.table, base + k * self.coordinate_stride, 0, self.count, self.indexed[k],
                k == 0, fault,
            ):
                return False
        return True

    cdef void run(self, const Call* call) noexcept nogil:
        cdef Operands operands = self.operands(call)
        cdef int64_t* places = call.table + self.count
        operands.listed[SOURCE] = call.table
        if self.count == 1:
            operands.base[SOURCE] += call.table[0]
        if self.batch.rank > 1:
            list_offsets(places, self.batch.axes, self.batch.rank, SOURCE, NULL, 0, self.count)
            operands.listed[TARGET] = places
        run_job(&self.job, operands, call.scratch, call.thread_limit)


@cython.final
@cython.internal
cdef class RepeatStep(Step):
    """A gather whose list is made from the counts, a window at a time."""

    cdef IntegerReader counts
    cdef Py_ssize_t count_buffer
    cdef int64_t count_shift, length, window, target_stride
    cdef Walk counted  # of the source

    def __init__(self, step, Extents extents):
        cdef Nest nest
        source, target, counts, axis = step
        self.bind(step, extents)
        self.count_buffer = extents.admit_layout(counts, False)
        if not 0 <= axis < target.ndim:
            raise ExtentError("a step repeats along an axis that its target lacks")
        require_shapes(source.shape, target.shape[:axis] + counts.shape + target.shape[axis + 1:])
        self.counts = IntegerReader(counts.shape, counts.strides, counts.dtype)
        self.count_shift = counts.offset
        self.length = target.shape[axis]
        self.window = min(self.length, REPEAT_WINDOW)
        self.table_entries = self.counts.walk.size + self.window + SURPLUS_ENTRIES
        if self.is_empty or 0 in source.shape:
            self.is_empty = True
            return
        self.counted = Walk(counts.shape, source.strides[axis:axis + counts.ndim])
        self.target_stride = target.strides[axis] if self.length > 1 else 0
        add_shared_axes(&nest, step, axis + counts.ndim, axis + 1)
        add_axis(&nest, new_axis(self.window, LISTED, self.target_stride))
        self.plan(step, &nest)
        self.job.bytes *= ceiling(self.length, self.window)

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef int64_t k, left = self.length, count = self.counts.walk.size
        self.counts.read(call.table, call.buffers[self.count_buffer] + self.count_shift, 0, count)
        for k in range(count):
            if not 0 <= call.table[k] <= left:
                return False
            left -= call.table[k]
        return left == 0

    cdef error(self, Fault fault):
        return ArgumentError("the counts do not add up to the length of the result")

    cdef int64_t list_copies(
        self, int64_t* offsets, int64_t room, int64_t* counts, int64_t position
    ) noexcept nogil:
        """Fill the room from ``position`` on, and return the position that is then unfinished."""
        cdef int64_t k, offset, taken, stride = self.counted.axes[0].stride[SOURCE]
        cdef bint is_flat = self.counted.rank == 1
        while True:
            taken = min(counts[position], room)
            offset = position * stride if is_flat else self.counted.offset_of(position)
            # Most counts are small, and a loop of unknown length would be mispredicted.
            for k in range(SURPLUS_ENTRIES):
                offsets[k] = offset
            for k in range(SURPLUS_ENTRIES, taken):
                offsets[k] = offset
            if taken == room:
                counts[position] -= taken
                return position
            offsets += taken
            room -= taken
            position += 1

    cdef void run(self, const Call* call) noexcept nogil:
        cdef int64_t* offsets = call.table + self.counted.size
        cdef int64_t kept, fresh, position = 0, done = 0
        cdef Operands operands
        while done < self.length:
            # A short last window starts with the end of the one before.
            fresh = min(self.window, self.length - done)
            kept = self.window - fresh
            memmove(offsets, offsets + fresh, 8 * kept)
            position = self.list_copies(offsets + kept, fresh, call.table, position)
            done += fresh
            operands = self.operands(call)
            operands.listed[SOURCE] = offsets
            operands.base[SOURCE] += offsets[0] if self.window == 1 else 0
            operands.base[TARGET] += (done - self.window) * self.target_stride
            run_job(&self.job, operands, call.scratch, call.thread_limit)


cdef dict STEP_TYPES = {Copy: CopyStep, Reflow: ReflowStep, Gather: GatherStep, Repeat: RepeatStep}
