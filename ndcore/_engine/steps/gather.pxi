# Gathering. The indices become a list of offsets, unless the result is small, or not much larger
# than that list. Then they are read where they lie: a window at a time, or by a lookup if they are
# bytes. Another thread may have changed them since any check, so that reading trusts none.

cdef enum:
    BYTE_VALUES = 256
    LISTED_BYTES = 64  # Beside this much of the result for each index, an offset is small.

cdef enum GatherMethod:
    BY_LIST, BY_WINDOWS, BY_KERNEL, BY_LOOKUP


@cython.final
@cython.internal
cdef class GatherStep(IndexedStep):
    cdef GatherMethod method
    cdef int64_t count
    cdef int depth
    cdef bint checks_first

    cdef int prepare(self) except -1:
        self.take_source_and_target()
        self.numbers = self.take_input("indices")
        self.checks_first = self.take_flag("checks_first")
        cdef const int64_t* shape = self.numbers.shape
        cdef int rank = self.numbers.rank - 1
        require(rank >= 0, "a step's indices have no axis of coordinates")
        self.take_axes(shape[rank], rank)
        require(
            same_words(shape, self.target.shape + self.axis, rank),
            "a step's indices do not fit its target",
        )
        self.depth = self.source_end - self.axis
        if self.is_empty and not self.depth:
            return 0
        plan_integers(self.integers, self.numbers, rank)
        self.table_entries = self.count = self.integers.count
        # With an empty indexed axis, every index is out of range.
        self.is_empty |= is_void(self.source)
        if not self.is_empty:
            walk_in_c_order(self.walk, rank, shape, self.target.strides + self.axis)
            self.choose_method()
        return 0

    cdef void choose_method(self) noexcept nogil:
        cdef int64_t stride = self.walk.axes[0].stride[TARGET]
        cdef int64_t window = max(2, thresholds.tile_bytes // 64)
        cdef Nest inner
        self.find_blocks(&inner, self.count)
        cdef Element source = self.source.element, target = self.target.element
        cdef bint is_single = self.depth == self.outer_size == 1
        cdef bint is_long = self.depth and self.count > window
        cdef bint takes_bytes = (
            is_single
            and self.walk.rank == 1
            and stride == self.block_bytes
            and source.size == target.size
            and (has_same_bits(source, target) or self.block_bytes < LISTED_BYTES)
            and is_dense(inner.axes, inner.rank, SOURCE, source.size)
            and is_dense(inner.axes, inner.rank, TARGET, source.size)
        )
        if is_long and is_single and self.has_plain_blocks and self.numbers.element.size == 1:
            if is_word(self.block_bytes, WIDEST):
                self.plan_by_lookup()
                return
        is_long &= self.walk.rank == 1 and self.outer_size * self.block_bytes < LISTED_BYTES
        # A small result would not repay the planning of a job.
        if is_long or (takes_bytes and self.count * self.block_bytes < thresholds.thread_bytes):
            self.method = BY_KERNEL if takes_bytes else BY_WINDOWS
            self.table_entries, window = 0, ceiling(self.count, ceiling(self.count, window))
            if takes_bytes:
                self.block_conversion = plan_conversion(source, target)
            else:
                self.plan_listed(&inner, new_axis(window, LISTED, stride))
                self.windows.rank = 1  # Every row then shares a window's list.
            self.cut_windows(window, self.block_bytes + 8, 8 * window)
            return
        if self.walk.rank > 1:
            stride = LISTED
            self.table_entries *= 2
        self.plan_listed(&inner, new_axis(self.count, LISTED, stride))

    cdef void plan_by_lookup(self) noexcept nogil:
        cdef const View* indices = self.numbers
        cdef Nest nest
        clear_nest(&nest)
        add_paired_axes(
            &nest, indices.rank - 1, indices.shape, indices.strides, self.target.strides + self.axis
        )
        self.stage = plain_stage(native_element(UINT8, 1), native_element(RAW, self.block_bytes))
        self.stage.looks_up = True
        self.plan(&nest)
        self.method, self.table_entries = BY_LOOKUP, BYTE_VALUES * self.block_bytes // 8

    cdef bint list_blocks(
        self, const Call* call, int64_t* offsets, int64_t start, int64_t count, Fault* fault
    ) noexcept nogil:
        cdef const char* coordinates = start_of(self.numbers, call)
        cdef int64_t extent, stride
        cdef int k
        if not self.depth:
            memset(offsets, 0, 8 * count)
        for k in range(self.depth if count else 0):
            extent = self.source.shape[self.axis + k]
            stride = 0 if self.is_empty or extent < 2 else self.source.strides[self.axis + k]
            if not add_offsets(
                self.integers, offsets, coordinates, start, count, new_axis(extent, stride, 0),
                k == 0, fault,
            ):
                return False
            coordinates += self.numbers.strides[self.numbers.rank - 1] if self.depth > 1 else 0
        return True

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        if self.method == BY_LIST:
            return self.list_blocks(call, call.table, 0, self.count, fault)
        return self.recheck(call, fault) if self.checks_first or self.method == BY_LOOKUP else True

    cdef bint recheck(self, const Call* call, Fault* fault) noexcept nogil:
        cdef int64_t stride = self.numbers.strides[self.numbers.rank - 1]
        return check_coordinates(
            self.integers, start_of(self.numbers, call), stride, self.source.shape + self.axis,
            self.depth, fault,
        )

    cdef error(self, const Fault* fault):
        return index_error(fault)

    cdef int run(self, Call* call) noexcept nogil:
        cdef Operands operands = self.operands(call)
        if self.work.tiles:
            return self.share(call, &self.work)
        if self.method == BY_LOOKUP:
            self.fill_table(<char*>call.table, operands.base[SOURCE])
            operands.base[SOURCE] = start_of(self.numbers, call)
            operands.base[SCALE] = <char*>call.table
            return run_job(self.job, operands)
        operands.listed[SOURCE] = call.table
        if self.count == 1:
            operands.base[SOURCE] += call.table[0]
        if self.walk.rank > 1:
            operands.listed[TARGET] = call.table + self.count
            list_offsets(
                call.table + self.count, self.walk.axes, self.walk.rank, TARGET, NULL, 0,
                self.count,
            )
        return run_job(self.job, operands)

    cdef void fill_table(self, char* table, const char* source) noexcept nogil:
        """It has an entry for every byte. Negative ones count from the end."""
        cdef int64_t size = self.block_bytes, extent = self.source.shape[self.axis]
        cdef int64_t stride = self.source.strides[self.axis] if extent > 1 else 0
        cdef int64_t count = min(extent, BYTE_VALUES >> (not self.integers.is_unsigned))
        memset(table, 0, BYTE_VALUES * size)
        convert_strided(&self.block_conversion, table, size, source, stride, count)
        if not self.integers.is_unsigned:
            convert_strided(
                &self.block_conversion, table + (BYTE_VALUES - count) * size, size,
                source + (extent - count) * stride, stride, count,
            )

    cdef int move_tile(self, const Call* call, const Tile* tile, int64_t* spare) noexcept nogil:
        cdef int64_t window = self.windows.axes[0].tile
        cdef int64_t start = min(tile.start[0], self.count - window)  # The last one overlaps.
        cdef Operands operands = operands_at(tile.base[SOURCE], tile.base[TARGET])
        cdef Fault fault
        if self.method == BY_KERNEL:
            return self.take_blocks(call, tile, spare)
        if not self.list_blocks(call, spare, start, window, &fault):
            return BAD_DATA
        operands.base[TARGET] += start * self.walk.axes[0].stride[TARGET]
        operands.listed[SOURCE] = spare
        return run_job(self.job, operands)

    cdef int take_blocks(self, const Call* call, const Tile* tile, int64_t* spare) noexcept nogil:
        """They come straight from their indices. Any change of byte order follows, in place."""
        cdef IndexedMove move
        cdef int64_t start = tile.start[0], count = tile.count[0]
        cdef char* target = tile.base[TARGET] + start * self.block_bytes
        move.plain, move.indexed = target, tile.base[SOURCE]
        move.item, move.depth = self.block_bytes, 1
        move.indices = <const char*>read_integers(
            self.integers, spare, start_of(self.numbers, call), start, count
        )
        move.columns, move.rows = IndexedAxis(count, move.item, 0, 8), IndexedAxis(1, 0, 0, 0)
        move.extents, move.strides = &self.source.shape[self.axis], &self.source.strides[self.axis]
        move.coordinate_stride, move.wraps = 0, not self.integers.is_unsigned
        if not self.kernels.selecting.take(&move):
            return BAD_DATA
        if self.block_conversion.count:
            count *= self.block_bytes // self.target.element.size
            convert_in_place(self.block_conversion, target, count, &UNSCALED)
        return 0

    cdef str describe(self, const Call* call):
        if self.method == BY_KERNEL:
            return f"windows of {self.block_bytes}-byte items, {Step.describe(self, call)}"
        if self.method == BY_WINDOWS:
            return f"windows, {Step.describe(self, call)}; in each, {describe_job(self.job)}"
        return describe_job(self.job)


STEP_TYPES[steps.Gather] = GatherStep
