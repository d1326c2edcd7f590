# Gathering. The indices become a list of offsets, unless that would rival the result in size. Then
# they are checked where they lie, and read again: a window at a time, or by a lookup if they are
# bytes. Another thread may have changed them meanwhile, so the second reading trusts none.

cdef enum:
    BYTE_VALUES = 256
    LISTED_BYTES = 64  # of the result for each index, beside which an offset is small

cdef enum GatherMethod:
    BY_LIST, BY_WINDOWS, BY_LOOKUP


@cython.final
@cython.internal
cdef class GatherStep(IndexedStep):
    cdef GatherMethod method
    cdef int64_t count, window, windows
    cdef int depth
    cdef bint takes_words
    cdef Walk batch  # of the target

    cdef int prepare(self, const View* fields) except -1:
        cdef const View* indices = &fields[2]
        cdef int rank = indices.rank - 1
        self.bind(fields)
        if rank < 0:
            refuse_step()
        self.bind_axes(fields, indices.shape[rank], rank)
        require_extents(indices.shape, self.target.shape + self.axis, rank, True)
        self.depth = self.source_end - self.axis
        if self.is_empty and not self.depth:
            return 0
        self.numbers = reader_of(indices, rank)
        self.table_entries = self.count = self.numbers.walk.size
        # With an empty indexed axis, every index is out of range.
        self.is_empty |= is_void(self.source)
        if not self.is_empty:
            self.batch = walk_of(rank, indices.shape, self.target.strides + self.axis)
            self.choose_method()
        return 0

    cdef int choose_method(self) except -1:
        cdef int64_t stride = self.batch.axes[0].stride[SOURCE]
        cdef Nest inner
        self.find_blocks(&inner)
        self.window = max(2, thresholds.tile_bytes // 64)
        if self.depth and self.count > self.window:
            if (
                self.depth == self.outer_size == self.number_view.element.size == 1
                and self.has_plain_blocks
                and is_word(self.inner_bytes, WIDEST)
            ):
                return self.plan_by_lookup()
            if self.batch.rank == 1 and self.outer_size * self.inner_bytes < LISTED_BYTES:
                self.method, self.table_entries = BY_WINDOWS, 0
                self.takes_words = (
                    self.depth == 1 and self.has_plain_blocks and stride == self.inner_bytes
                    and self.block_conversion.source_size == stride and is_word(stride, 16)
                )
                self.windows = ceiling(self.count, self.window)
                self.window = ceiling(self.count, self.windows)
                self.plan_listed(&inner, new_axis(self.window, LISTED, stride), False)
                self.bytes = self.outer_size * self.count * (self.inner_bytes + 8)
                self.cut(self.outer_size * self.windows, self.job.scratch_bytes + 8 * self.window)
                return 0
        if self.batch.rank > 1:
            stride = LISTED
            self.table_entries *= 2
        return self.plan_listed(&inner, new_axis(self.count, LISTED, stride), True)

    cdef int plan_by_lookup(self) except -1:
        cdef const View* indices = self.number_view
        cdef Nest nest
        clear_nest(&nest)
        add_paired_axes(
            &nest, indices.rank - 1, indices.shape, indices.strides, self.target.strides + self.axis
        )
        plan_lookup(
            &self.job, &nest, native_element(UINT8, 1), native_element(RAW, self.inner_bytes)
        )
        self.method, self.bytes = BY_LOOKUP, self.job.bytes
        self.table_entries = BYTE_VALUES * self.inner_bytes // 8
        return 0

    cdef inline const char* coordinates(self, const Call* call, int k) noexcept nogil:
        cdef const View* view = self.number_view
        return start_of(view, call) + k * view.strides[view.rank - 1]

    cdef bint list_blocks(
        self, const Call* call, int64_t* offsets, int64_t start, int64_t count, Fault* fault
    ) noexcept nogil:
        cdef int64_t extent, stride
        cdef int k
        if not self.depth:
            memset(offsets, 0, 8 * count)
        for k in range(self.depth if count else 0):
            extent = self.source.shape[self.axis + k]
            stride = 0 if self.is_empty or extent < 2 else self.source.strides[self.axis + k]
            if not self.numbers.add_offsets(
                offsets, self.coordinates(call, k), start, count, new_axis(extent, stride, 0),
                k == 0, fault,
            ):
                return False
        return True

    cdef bint are_plainly_valid(self, const Call* call) noexcept nogil:
        """False also where the indices do not lie in long runs."""
        cdef Element element = self.number_view.element
        cdef const Axis* run = self.numbers.walk.axes
        cdef int64_t row, extent = self.source.shape[self.axis]
        if self.depth > 1 or element.is_swapped or run.stride[SOURCE] != element.size:
            return False
        if run.extent < min(self.count, LONG_ROW):
            return False
        for row in range(self.count // run.extent):
            if not self.kernels.all_within[element.number](
                self.coordinates(call, 0) + self.numbers.walk.offset_of(row * run.extent),
                run.extent, -extent, extent - 1,
            ):
                return False
        return True

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef int64_t offsets[CHUNK]
        cdef int64_t start = 0
        if self.method == BY_LIST:
            return self.list_blocks(call, call.table, 0, self.count, fault)
        if self.are_plainly_valid(call):
            return True
        while start < self.count:
            if not self.list_blocks(call, offsets, start, min(CHUNK, self.count - start), fault):
                return False
            start += CHUNK
        return True

    cdef error(self, Fault fault):
        if fault.index == fault.extent == -1:
            return BoundsError("the indices changed during the call, and one is out of range")
        return error_for(fault)

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        cdef Operands operands
        if self.method == BY_WINDOWS:
            fault.index = fault.extent = -1
            return self.share_pieces(call)
        operands = self.operands(call)
        if self.method == BY_LOOKUP:
            self.fill_table(<char*>call.table, operands.base[SOURCE])
            operands.base[SOURCE] = start_of(self.number_view, call)
            operands.base[SCALE] = <char*>call.table
        else:
            operands.listed[SOURCE] = call.table
            if self.count == 1:
                operands.base[SOURCE] += call.table[0]
            if self.batch.rank > 1:
                operands.listed[TARGET] = call.table + self.count
                list_offsets(
                    call.table + self.count, self.batch.axes, self.batch.rank, SOURCE, NULL, 0,
                    self.count,
                )
        run_job(&self.job, operands, call.scratch, call.thread_limit)
        return True

    cdef void fill_table(self, char* table, const char* source) noexcept nogil:
        """An entry for every byte. Negative ones count from the end."""
        cdef int64_t size = self.inner_bytes, extent = self.source.shape[self.axis]
        cdef int64_t stride = self.source.strides[self.axis] if extent > 1 else 0
        cdef int64_t count = min(extent, BYTE_VALUES >> (not self.numbers.is_unsigned))
        memset(table, 0, BYTE_VALUES * size)
        convert_strided(&self.block_conversion, table, size, source, stride, count)
        if not self.numbers.is_unsigned:
            convert_strided(
                &self.block_conversion, table + (BYTE_VALUES - count) * size, size,
                source + (extent - count) * stride, stride, count,
            )

    cdef bint run_pieces(
        self, const Call* call, char* scratch, int64_t first, int64_t stop
    ) noexcept nogil:
        cdef int64_t* offsets = <int64_t*>(scratch + self.piece_scratch) - self.window
        cdef int64_t piece, start
        cdef Operands operands
        cdef Cursor outer
        cdef Fault fault
        for piece in range(first, stop):
            start = piece % self.windows * self.window
            seek(&outer, self.outer.axes, self.outer.rank, piece // self.windows)
            operands = self.operands_within(call, &outer)
            if self.takes_words:
                if not self.take_words(call, operands, offsets, start):
                    return False
                continue
            # The last window overlaps the one before.
            start = min(start, self.count - self.window)
            operands.base[TARGET] += start * self.batch.axes[0].stride[SOURCE]
            if not self.list_blocks(call, offsets, start, self.window, &fault):
                return False
            operands.listed[SOURCE] = offsets
            run_job(&self.job, operands, scratch, 1)
        return True

    cdef inline bint take_words(
        self, const Call* call, Operands operands, int64_t* spare, int64_t start
    ) noexcept nogil:
        """One window, straight from its indices. Any change of byte order follows, in place."""
        cdef int64_t extent = self.source.shape[self.axis]
        cdef int64_t count = min(self.window, self.count - start)
        cdef char* target = operands.base[TARGET] + start * self.inner_bytes
        if count <= 0:
            return True
        if not self.kernels.take_items(
            target, operands.base[SOURCE], self.source.strides[self.axis],
            self.numbers.view_or_read(spare, self.coordinates(call, 0), start, count),
            count, 0 if self.numbers.is_unsigned else extent, extent, self.inner_bytes,
        ):
            return False
        if self.block_conversion.count:
            convert_in_place(self.block_conversion, target, count, NULL, NULL)
        return True

    cdef str describe(self, const Call* call):
        if self.takes_words:
            return f"windows of {self.inner_bytes}-byte words, {self.describe_threads(call)}"
        if self.method == BY_WINDOWS:
            return f"windows, {self.describe_threads(call)}; in each, {describe_job(&self.job)}"
        return describe_job(&self.job)


STEP_TYPES[steps.Gather] = GatherStep
