# The two steps that read numbers from an array, and list the source's offsets from them.

cdef enum:
    REPEAT_WINDOW = 16384  # positions of a Repeat's result that are listed at a time
    SURPLUS_ENTRIES = 4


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
