# Packing flags into words of bits, and the two steps that write something for each set bit.

cdef enum:
    WORD_BITS = 64
    CONVERTED_FLAGS = 64 * WORD_BITS


cdef int require_dense(const View* view, int rank) except -1:
    cdef int64_t size = view.element.size
    require(view.rank == rank, "a step's view has the wrong rank")
    for k in reversed(range(0 if is_void(view) else rank)):
        require(view.shape[k] == 1 or view.strides[k] == size, "a step's view is not dense")
        size *= view.shape[k]
    return 0


cdef int64_t length_in_words(const View* view) except -1:
    require_dense(view, 1)
    require(view.element.size == 8, "a step's view is not of words")
    return view.shape[0]


cdef int64_t end_of_flags(const char* words, int64_t length) noexcept nogil:
    """Return the position after the last set flag."""
    cdef uint64_t word = 0
    while length and not word:
        length -= 1
        copy_bytes(&word, words + 8 * length, 8)
    length *= WORD_BITS
    while word:
        length, word = length + 1, word >> 1
    return length


@cython.final
@cython.internal
cdef class PackStep(Step):
    """Its one table entry counts the set flags."""

    cdef const View* summary
    cdef Conversion conversion
    cdef int64_t tile_flags

    cdef int prepare(self) except -1:
        self.take_source_and_target()
        self.summary = self.take_output("summary_target")
        cdef Element flag = flag_element(self.source.element)
        cdef int64_t count = count_of(self.source)
        require(
            self.source.rank == 1
            and length_in_words(self.target) == ceiling(count, WORD_BITS)
            and length_in_words(self.summary) == 2,
            "a step's words do not fit its flags",
        )
        require_convertible(self.source.element, flag)
        self.conversion = plan_conversion(self.source.element, flag)
        self.tile_flags = WORD_BITS * ceiling(
            thresholds.tile_bytes, WORD_BITS * self.source.element.size
        )
        self.is_empty, self.table_entries = False, 1
        self.bytes = count * self.source.element.size
        self.work = plan_work(ceiling(count, self.tile_flags), self.bytes // 2, False, 0)
        return 0

    cdef int run(self, Call* call) noexcept nogil:
        cdef int64_t summary[2]
        call.table[0] = 0
        self.share(call, &self.work)
        summary[0] = call.table[0]
        summary[1] = end_of_flags(start_of(self.target, call), self.target.shape[0])
        copy_bytes(start_of(self.summary, call), summary, sizeof(summary))
        return 0

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        cdef char converted[CONVERTED_FLAGS]
        cdef int64_t count, hits = 0, stride = self.source.strides[0]
        cdef int64_t start = chunk.first * self.tile_flags
        cdef int64_t stop = min(chunk.stop * self.tile_flags, self.source.shape[0])
        cdef const char* flags
        while start < stop:
            flags, count = start_of(self.source, call) + start * stride, stop - start
            if self.conversion.count or stride != 1:
                count = min(count, CONVERTED_FLAGS)
                convert_strided(&self.conversion, converted, 1, flags, stride, count)
                flags = converted
            hits += self.kernels.selecting.pack(
                start_of(self.target, call) + start // 8, flags, count
            )
            start += count
        shared_add(call.table, hits)
        return 0


@cython.internal
cdef class FlagStep(Step):
    """Each line of the target has a row for each set flag, and is cut into the same tiles.

    The table says at which row of its line each tile starts.
    """

    cdef const View* flags
    cdef int64_t positions, rows, row_bytes, tile_words, line_tiles

    cdef int plan(self, int64_t lines, int64_t positions) except -1:
        """The flags stand for so many positions. The target's last two axes are a line."""
        cdef const int64_t* line = self.target.shape + self.target.rank - 2
        self.flags, self.positions = self.take_input("flags"), positions
        self.is_empty = is_void(self.target)
        self.rows = line[0]
        self.row_bytes = 1 if self.is_empty else line[1] * self.target.element.size
        self.tile_words = max(1, thresholds.tile_bytes // WORD_BITS // self.row_bytes)
        self.line_tiles = ceiling(length_in_words(self.flags), self.tile_words)
        self.table_entries = self.line_tiles + 1
        if not self.is_empty:
            self.bytes = lines * (self.rows * self.row_bytes + 8 * self.flags.shape[0])
            self.work = plan_work(lines * self.line_tiles, self.bytes, True, 0)
        return 0

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef const char* words = start_of(self.flags, call)
        cdef int64_t tile, first, length = self.flags.shape[0]
        call.table[0] = 0
        for tile in range(self.line_tiles):
            first = tile * self.tile_words
            call.table[tile + 1] = call.table[tile] + self.kernels.selecting.count(
                words + 8 * first, min(self.tile_words, length - first)
            )
        return (
            call.table[self.line_tiles] == self.rows
            and end_of_flags(words, length) <= self.positions
        )

    cdef error(self, const Fault* fault):
        return ExtentError("a step's flags do not fit its views")

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        cdef int64_t line = chunk.first // self.line_tiles, first = chunk.first % self.line_tiles
        cdef int64_t stop, row
        while line * self.line_tiles + first < chunk.stop:
            stop = min(self.line_tiles, chunk.stop - line * self.line_tiles)
            row = line * self.rows + call.table[first]
            if call.table[stop] > call.table[first]:
                self.write_rows(
                    call, start_of(self.target, call) + row * self.row_bytes, line,
                    first * self.tile_words, call.table[stop] - call.table[first],
                )
            line, first = line + 1, 0
        return 0

    cdef void write_rows(
        self, const Call* call, char* target, int64_t line, int64_t word, int64_t rows
    ) noexcept nogil:
        """Write the rows for the flags from this word on."""


@cython.final
@cython.internal
cdef class CompressStep(FlagStep):
    cdef int prepare(self) except -1:
        self.take_source_and_target()
        require_dense(self.source, 3)
        require_dense(self.target, 3)
        require(
            self.source.shape[0] == self.target.shape[0]
            and self.source.shape[2] == self.target.shape[2]
            and self.source.element.size == self.target.element.size,
            "a step's views differ in their lines or their rows",
        )
        return self.plan(self.source.shape[0], self.source.shape[1])

    cdef void write_rows(
        self, const Call* call, char* target, int64_t line, int64_t word, int64_t rows
    ) noexcept nogil:
        cdef int64_t position = line * self.positions + WORD_BITS * word
        self.kernels.selecting.compress(
            target, start_of(self.source, call) + position * self.row_bytes,
            start_of(self.flags, call) + 8 * word, rows, self.row_bytes,
        )


@cython.final
@cython.internal
cdef class LocateStep(FlagStep):
    cdef const int64_t* shape

    cdef int prepare(self) except -1:
        self.target = self.take_output("target")
        require_dense(self.target, 2)
        require(
            self.target.shape[1] <= MAX_LOCATED_RANK and self.target.element.size == 8,
            "a step's target is not rows of coordinates",
        )
        self.shape = self.take_integers("shape", <int>self.target.shape[1])
        return self.plan(1, product(self.shape, self.target.shape[1]))

    cdef void write_rows(
        self, const Call* call, char* target, int64_t line, int64_t word, int64_t rows
    ) noexcept nogil:
        self.kernels.selecting.locate(
            target, start_of(self.flags, call) + 8 * word, rows, WORD_BITS * word, self.shape,
            self.target.shape[1],
        )


STEP_TYPES[index_steps.Pack] = PackStep
STEP_TYPES[index_steps.Compress] = CompressStep
STEP_TYPES[index_steps.Locate] = LocateStep
