# Repeating each block its own number of times. The step's table starts with where each one ends.
# Blocks that are words are spread from a register. Others are gathered, by a list of offsets that
# is made a window at a time.

cdef enum:
    REPEAT_WINDOW = 16384  # A list has offsets for this many positions of the result.
    WIDEST_SPREAD = 16
    # Rows that are shorter, and have smaller counts, do better by sharing one list.
    SPREAD_LENGTH = 512
    SPREAD_COUNT = 8
    FEW_BLOCKS = 8


cdef int64_t first_ending_after(const int64_t* ends, int64_t count, int64_t start) noexcept nogil:
    cdef int64_t middle, low = 0, high = count - 1 if start else 0
    while low < high:
        middle = (low + high) // 2
        if ends[middle] > start:
            high = middle
        else:
            low = middle + 1
    return low


cdef int64_t add_counts(const Integers* integers, const char* base, int64_t* ends) noexcept nogil:
    """Return their sum, or -1 if a count or the sum is out of range. ``ends`` may be NULL."""
    cdef int64_t spare[PASS_LENGTH]
    cdef const int64_t* counts
    cdef int64_t k, length, start = 0
    cdef uint64_t count, total = 0, signs = 0
    while start < integers.count:
        length = min(integers.count - start, PASS_LENGTH)
        counts = read_integers(integers, spare, base, start, length)
        for k in range(length):
            count = counts[k]
            total += count
            signs |= count | total
            if ends:
                ends[start + k] = <int64_t>total
        start += length
    return -1 if signs >> 63 else <int64_t>total


def sum_of_counts(cnp.ndarray counts not None, /):
    cdef cnp.dtype dtype = <cnp.dtype>cnp.PyArray_DESCR(counts)
    cdef int64_t size = dtype.itemsize, total
    cdef int number = (UINT8 if cnp.PyArray_ISUNSIGNED(counts) else INT8) + min(size // 2, 3)
    cdef const char* base = cnp.PyArray_BYTES(counts)
    cdef Integers integers
    require(cnp.PyArray_ISINTEGER(counts) and counts.ndim == 1, "counts are no vector of integers")
    start_integers(
        &integers, Element(number, not cnp.PyArray_ISNBO(dtype.byteorder), size), 1,
        <const int64_t*>cnp.PyArray_DIMS(counts), <const int64_t*>cnp.PyArray_STRIDES(counts),
    )
    with nogil:
        total = add_counts(&integers, base, NULL)
    return None if total < 0 else total


@cython.final
@cython.internal
cdef class RepeatStep(IndexedStep):
    cdef int64_t length, window, target_stride

    cdef int prepare(self) except -1:
        cdef const View* counts = self.take_input("counts")
        cdef Nest inner
        self.take_source_and_target()
        self.take_axes(counts.rank, 1)
        require(
            same_words(counts.shape, self.source.shape + self.axis, counts.rank),
            "a step has not one count for each block",
        )
        plan_integers(self.integers, counts, counts.rank)
        self.numbers, self.table_entries = counts, self.integers.count
        self.length = self.target.shape[self.axis]
        self.is_empty |= is_void(self.source)
        if self.is_empty:
            return 0
        walk_in_c_order(self.walk, counts.rank, counts.shape, self.source.strides + self.axis)
        self.target_stride = self.target.strides[self.axis] if self.length > 1 else 0
        self.find_blocks(&inner, self.length)
        if self.can_spread():
            self.window = max(1, thresholds.tile_bytes // 2 // self.block_bytes)
            self.cut_windows(self.window, self.block_bytes, 0)
            return 0
        # The windows have equal lengths, so that the last overlaps little.
        self.window = ceiling(self.length, ceiling(self.length, REPEAT_WINDOW))
        self.table_entries += self.window
        self.plan_listed(&inner, new_axis(self.window, LISTED, self.target_stride))
        self.bytes *= ceiling(self.length, self.window)
        return 0

    cdef bint can_spread(self) noexcept nogil:
        return (
            self.has_plain_blocks
            and is_word(self.block_bytes, WIDEST_SPREAD)
            and self.target_stride == self.block_bytes
            and self.walk.rank == 1
            and (
                self.outer_size == 1
                or self.length >= min(SPREAD_LENGTH, SPREAD_COUNT * self.integers.count)
            )
        )

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        return add_counts(self.integers, start_of(self.numbers, call), call.table) == self.length

    cdef error(self, const Fault* fault):
        return ArgumentError("the counts do not add up to the length of the result")

    cdef int move_tile(self, const Call* call, const Tile* tile, int64_t* spare) noexcept nogil:
        cdef int64_t reads = self.windows.axes[1].stride[SOURCE]
        cdef int64_t writes = self.windows.axes[1].stride[TARGET]
        cdef int64_t start = tile.start[0], stop = start + tile.count[0]
        cdef int64_t k, stride = self.walk.axes[0].stride[SOURCE]
        cdef char* source = tile.base[SOURCE]
        cdef char* target = tile.base[TARGET]
        if self.integers.count > min(tile.count[1] - 1, FEW_BLOCKS) or self.block_conversion.count:
            for k in range(tile.count[1]):
                self.spread_row(call, target + k * writes, source + k * reads, start, stop)
            return 0
        # Rows of a few blocks are written a block at a time, down all of them.
        for k in range(self.integers.count):
            self.kernels.spread(
                target + start * self.block_bytes, writes, source + k * stride, reads,
                tile.count[1], call.table[k] - start, self.block_bytes,
            )
            start = call.table[k]
        return 0

    cdef void spread_row(
        self, const Call* call, char* target, const char* source, int64_t start, int64_t stop
    ) noexcept nogil:
        """Write some positions of a row. With no source, write the offsets of their blocks."""
        cdef int64_t words[PASS_LENGTH]
        cdef const int64_t* ends = call.table
        cdef const Axis* axes = self.walk.axes
        cdef int64_t stride = axes[0].stride[SOURCE], item = self.block_bytes if source else 8
        cdef int64_t count, end, k = first_ending_after(ends, self.integers.count, start)
        if source and not self.block_conversion.count:
            source += k * stride
            self.kernels.repeat_items(target, start, stop, source, stride, ends + k, item)
            return
        while start < stop:
            count = min(self.integers.count - k, PASS_LENGTH)
            end = min(ends[k + count - 1], stop)
            if source:
                convert_strided(
                    &self.block_conversion, <char*>words, item, source + k * stride, stride, count
                )
            else:
                list_offsets(words, axes, self.walk.rank, SOURCE, NULL, k, count)
            self.kernels.repeat_items(target, start, end, <char*>words, item, ends + k, item)
            start, k = end, k + count

    cdef int run(self, Call* call) noexcept nogil:
        cdef int64_t* offsets = call.table + self.integers.count
        cdef int64_t number, start
        cdef Operands operands
        if self.work.tiles:
            return self.share(call, &self.work)
        for number in range(ceiling(self.length, self.window)):
            start = min(number * self.window, self.length - self.window)  # The last one overlaps.
            self.spread_row(call, <char*>offsets - 8 * start, NULL, start, start + self.window)
            operands = self.operands(call)
            operands.listed[SOURCE] = offsets
            operands.base[SOURCE] += offsets[0] if self.window == 1 else 0
            operands.base[TARGET] += start * self.target_stride
            if run_job(self.job, operands):
                return NO_MEMORY
        return 0

    cdef str describe(self, const Call* call):
        if self.work.tiles:
            return f"spread of {self.block_bytes}-byte items, {Step.describe(self, call)}"
        return describe_job(self.job)


STEP_TYPES[steps.Repeat] = RepeatStep
