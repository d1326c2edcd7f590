# The two steps that read numbers from an array, and list the source's offsets from them.

cdef enum:
    REPEAT_WINDOW = 16384  # positions of a Repeat's result that are listed at a time
    SURPLUS_ENTRIES = 4


cdef int require_shared_axes(
    const View* source, const View* target, int64_t axis, int64_t source_end, int64_t target_end
) except -1:
    """Those before ``axis``, and those after each side's own."""
    if not (0 <= axis <= source_end <= source.rank and axis <= target_end <= target.rank):
        raise ExtentError("a step indexes axes that its views lack")
    require_extents(source.shape, target.shape, axis, True)
    return require_extents(
        source.shape + source_end, target.shape + target_end, source.rank - source_end,
        source.rank - source_end == target.rank - target_end,
    )


cdef void add_shared_axes(
    Nest* nest, const View* source, const View* target, int axis, int source_end
) noexcept nogil:
    cdef int inner = source.rank - source_end
    clear_nest(nest)
    add_paired_axes(
        nest, inner, source.shape + source_end, source.strides + source_end,
        target.strides + target.rank - inner,
    )
    add_paired_axes(nest, axis, source.shape, source.strides, target.strides)


@cython.final
@cython.internal
cdef class GatherStep(JobStep):
    cdef IntegerReader indices
    cdef const View* index_view
    cdef int64_t count
    cdef int axis, depth
    cdef Walk batch  # of the target

    cdef int prepare(self, const View* fields) except -1:
        cdef const View* indices = &fields[2]
        cdef int rank = indices.rank - 1
        cdef int64_t stride, axis = fields[3].number
        cdef Nest nest
        self.bind(fields)
        if rank < 0:
            refuse_step()
        require_shared_axes(self.source, self.target, axis, axis + indices.shape[rank], axis + rank)
        require_extents(indices.shape, self.target.shape + axis, rank, True)
        self.index_view, self.axis, self.depth = indices, <int>axis, <int>indices.shape[rank]
        if self.is_empty and not self.depth:
            return 0
        self.indices = reader_of(indices, rank)
        self.table_entries = self.count = self.indices.walk.size
        if self.is_empty or is_void(self.source):
            # With an empty indexed axis, every index is out of range.
            self.is_empty = True
            return 0
        self.batch = walk_of(rank, indices.shape, self.target.strides + axis)
        stride = self.batch.axes[0].stride[SOURCE]
        if self.batch.rank > 1:
            stride = LISTED
            self.table_entries *= 2
        add_shared_axes(&nest, self.source, self.target, self.axis, self.axis + self.depth)
        add_axis(&nest, new_axis(self.count, LISTED, stride))
        return self.plan(&nest)

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef const View* view = self.index_view
        cdef int64_t extent, stride
        cdef int k
        if not self.depth:
            memset(call.table, 0, 8 * self.count)
        for k in range(self.depth if self.count else 0):
            extent = self.source.shape[self.axis + k]
            stride = 0 if self.is_empty or extent < 2 else self.source.strides[self.axis + k]
            if not self.indices.add_offsets(
                call.table, start_of(view, call) + k * view.strides[view.rank - 1], 0, self.count,
                new_axis(extent, stride, 0), k == 0, fault,
            ):
                return False
        return True

    cdef error(self, Fault fault):
        return error_for(fault)

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        cdef Operands operands = self.operands(call)
        cdef int64_t* places = call.table + self.count
        operands.listed[SOURCE] = call.table
        if self.count == 1:
            operands.base[SOURCE] += call.table[0]
        if self.batch.rank > 1:
            list_offsets(places, self.batch.axes, self.batch.rank, SOURCE, NULL, 0, self.count)
            operands.listed[TARGET] = places
        run_job(&self.job, operands, call.scratch, call.thread_limit)
        return True


@cython.final
@cython.internal
cdef class RepeatStep(JobStep):
    """A gather whose list is made from the counts, a window at a time."""

    cdef IntegerReader counts
    cdef const View* count_view
    cdef int64_t length, window, target_stride
    cdef Walk counted  # of the source

    cdef int prepare(self, const View* fields) except -1:
        cdef const View* counts = &fields[2]
        cdef int64_t axis = fields[3].number
        cdef Nest nest
        self.bind(fields)
        require_shared_axes(self.source, self.target, axis, axis + counts.rank, axis + 1)
        require_extents(counts.shape, self.source.shape + axis, counts.rank, True)
        self.counts, self.count_view = reader_of(counts, counts.rank), counts
        self.length = self.target.shape[axis]
        self.window = min(self.length, REPEAT_WINDOW)
        self.table_entries = self.counts.walk.size + self.window + SURPLUS_ENTRIES
        if self.is_empty or is_void(self.source):
            self.is_empty = True
            return 0
        self.counted = walk_of(counts.rank, counts.shape, self.source.strides + axis)
        self.target_stride = self.target.strides[axis] if self.length > 1 else 0
        add_shared_axes(&nest, self.source, self.target, <int>axis, <int>axis + counts.rank)
        add_axis(&nest, new_axis(self.window, LISTED, self.target_stride))
        self.plan(&nest)
        self.bytes *= ceiling(self.length, self.window)
        return 0

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef int64_t k, left = self.length, count = self.counts.walk.size
        self.counts.read(call.table, start_of(self.count_view, call), 0, count)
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

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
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
        return True


STEP_TYPES[steps.Gather] = GatherStep
STEP_TYPES[steps.Repeat] = RepeatStep
