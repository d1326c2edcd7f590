# Repeating each block its own number of times. The step's table starts with where each one ends.
# Blocks that are words are spread from a register. Others are gathered, by a list of offsets that
# is made a window at a time.

cdef enum:
    REPEAT_WINDOW = 16384  # positions of the result
    SURPLUS_ENTRIES = 4
    WIDEST_SPREAD = 16
    # Rows that are shorter, and have smaller counts, do better by sharing one list.
    SPREAD_LENGTH = 512
    SPREAD_COUNT = 8


cdef inline int64_t first_ending_after(
    const int64_t* ends, int64_t count, int64_t position
) noexcept nogil:
    cdef int64_t middle, low = 0, high = count - 1
    while low < high:
        middle = (low + high) // 2
        if ends[middle] > position:
            high = middle
        else:
            low = middle + 1
    return low


@cython.final
@cython.internal
cdef class RepeatStep(IndexedStep):
    cdef int64_t length, window, windows, target_stride
    cdef Walk counted  # of the source

    cdef int prepare(self, const View* fields) except -1:
        cdef const View* counts = &fields[2]
        cdef Nest inner
        self.bind(fields)
        self.bind_axes(fields, counts.rank, 1)
        require_extents(counts.shape, self.source.shape + self.axis, counts.rank, True)
        self.numbers = reader_of(counts, counts.rank)
        self.length = self.target.shape[self.axis]
        self.table_entries = self.numbers.walk.size
        self.is_empty |= is_void(self.source)
        if self.is_empty:
            return 0
        self.counted = walk_of(counts.rank, counts.shape, self.source.strides + self.axis)
        self.target_stride = self.target.strides[self.axis] if self.length > 1 else 0
        self.find_blocks(&inner)
        if self.can_spread():
            self.window = max(1, thresholds.tile_bytes // 2 // self.inner_bytes)
            self.windows = ceiling(self.length, self.window)
            self.bytes = self.outer_size * self.length * self.inner_bytes
            self.cut(self.outer_size * self.windows, 0)
            return 0
        # Of equal length, so that the last overlaps little.
        self.window = ceiling(self.length, ceiling(self.length, REPEAT_WINDOW))
        self.table_entries += self.window + SURPLUS_ENTRIES
        self.plan_listed(&inner, new_axis(self.window, LISTED, self.target_stride), True)
        self.bytes *= ceiling(self.length, self.window)
        return 0

    cdef bint can_spread(self) noexcept nogil:
        return (
            self.has_plain_blocks
            and is_word(self.inner_bytes, WIDEST_SPREAD)
            and self.target_stride == self.inner_bytes
            and self.counted.rank == 1
            and (
                self.outer_size == 1
                or self.length >= SPREAD_LENGTH
                or self.length >= SPREAD_COUNT * self.counted.size
            )
        )

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef int64_t* ends = call.table
        cdef int64_t k, length, start = 0, count = self.numbers.walk.size
        cdef uint64_t total = 0, signs = 0
        while start < count:
            length = min(count - start, CHUNK)
            self.numbers.read(ends + start, start_of(self.number_view, call), start, length)
            for k in range(start, start + length):
                total += <uint64_t>ends[k]
                signs |= <uint64_t>ends[k] | total
                ends[k] = <int64_t>total
            start += length
        return not signs >> 63 and <int64_t>total == self.length

    cdef error(self, Fault fault):
        return ArgumentError("the counts do not add up to the length of the result")

    cdef bint run_pieces(
        self, const Call* call, char* scratch, int64_t first, int64_t stop
    ) noexcept nogil:
        cdef int64_t taken, window = first % self.windows
        cdef Cursor outer
        seek(&outer, self.outer.axes, self.outer.rank, first // self.windows)
        while first < stop:
            taken = min(self.windows - window, stop - first)
            self.spread(
                start_of(self.target, call) + offset_at(&outer, TARGET, NULL),
                start_of(self.source, call) + offset_at(&outer, SOURCE, NULL),
                call.table, window * self.window, min((window + taken) * self.window, self.length),
            )
            advance(&outer, 1)
            first, window = first + taken, 0
        return True

    cdef inline void spread(
        self, char* target, const char* source, const int64_t* ends, int64_t start, int64_t stop
    ) noexcept nogil:
        cdef char converted[CHUNK * WIDEST]
        cdef int64_t stride = self.counted.axes[0].stride[SOURCE], item = self.inner_bytes
        cdef int64_t k = first_ending_after(ends, self.counted.size, start) if start else 0
        cdef int64_t count, end
        if not self.block_conversion.count:
            self.kernels.repeat_items(
                target, start, stop, source + k * stride, stride, ends + k, item
            )
            return
        while start < stop:
            count = min(self.counted.size - k, CHUNK)
            end = min(ends[k + count - 1], stop)
            convert_strided(
                &self.block_conversion, converted, item, source + k * stride, stride, count
            )
            self.kernels.repeat_items(target, start, end, converted, item, ends + k, item)
            start, k = end, k + count

    cdef void list_copies(
        self, int64_t* offsets, const int64_t* ends, int64_t start
    ) noexcept nogil:
        """For the window that begins at ``start``."""
        cdef int64_t position = first_ending_after(ends, self.counted.size, start)
        cdef int64_t k, offset, taken, stop = start + self.window
        cdef int64_t stride = self.counted.axes[0].stride[SOURCE]
        cdef bint is_flat = self.counted.rank == 1
        while start < stop:
            taken = min(ends[position], stop) - start
            offset = position * stride if is_flat else self.counted.offset_of(position)
            # Most counts are small, and a loop of unknown length would be mispredicted.
            for k in range(SURPLUS_ENTRIES):
                offsets[k] = offset
            for k in range(SURPLUS_ENTRIES, taken):
                offsets[k] = offset
            offsets += taken
            start += taken
            position += 1

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        cdef int64_t* offsets = call.table + self.counted.size
        cdef int64_t number, start
        cdef Operands operands
        if self.pieces:
            return self.share_pieces(call)
        for number in range(ceiling(self.length, self.window)):
            # The last window overlaps the one before.
            start = min(number * self.window, self.length - self.window)
            self.list_copies(offsets, call.table, start)
            operands = self.operands(call)
            operands.listed[SOURCE] = offsets
            operands.base[SOURCE] += offsets[0] if self.window == 1 else 0
            operands.base[TARGET] += start * self.target_stride
            run_job(&self.job, operands, call.scratch, call.thread_limit)
        return True

    cdef str describe(self, const Call* call):
        if self.pieces:
            return f"spread of {self.inner_bytes}-byte items, {self.describe_threads(call)}"
        return describe_job(&self.job)


STEP_TYPES[steps.Repeat] = RepeatStep
