# From codes and scales to values, a row of a tile at a time.

cdef enum:
    DECODED_BYTES = 4096  # This much is decoded at a time, for another dtype or for streaming.

# These are a row's scales or its zero points, in float32.
cdef struct RowFactors:
    float* by_block
    float* by_group
    const char* origin  # They were read from here, and the other rows of a block want them again.

# This is one thread's memory.
cdef struct Decoder:
    RowFactors scales, zero_points
    float codebook[CODEBOOK_LENGTH]
    Scaling scaling
    int64_t first_column  # The scaling is of the row that starts here.
    char* codes
    char* decoded
    char* staged
    # Two buffers take turns: the kernel fills one while it streams the waiting lines of the other.
    char* filled
    char* other
    Lines waiting
    Carry carry


cdef Conversion plan_reading_floats(const View* view) except *:
    cdef Element floats = native_element(FLOAT32, 4)
    require_convertible(view.element, floats)
    return plan_conversion(view.element, floats)


@cython.final
@cython.internal
cdef class DequantizeStep(BlockStep):
    cdef Decode decode
    cdef Conversion read_scales, read_zero_points, read_codebook, finish
    cdef const View* codebook
    cdef bint streams

    cdef int prepare(self) except -1:
        cdef const View* values = self.take_output("target")
        cdef const View* scales = self.take_input("scales")
        cdef const View* zero_points = self.take_optional("zero_points")
        cdef Axis* axes = self.nest.axes
        cdef Decoder decoder
        cdef int64_t elements = max(thresholds.tile_bytes // 4, 64)
        self.codebook = self.take_optional("codebook")
        self.take_blocks(self.take_input("source"), values, scales, zero_points)
        if self.codebook:
            require(
                self.codebook.rank == 1 and self.codebook.shape[0] == CODEBOOK_LENGTH,
                "a step's codebook has not one entry for each code",
            )
            self.read_codebook = plan_reading_floats(self.codebook)
        if zero_points:
            self.read_zero_points = plan_reading_floats(zero_points)
        if self.is_empty:
            return 0
        self.decode = self.coders.dequantize[self.format][self.working.number == BFLOAT16]
        self.read_scales = plan_reading_floats(scales)
        self.finish = plan_conversion(self.working, values.element)
        self.streams = (
            not self.is_staged
            and self.kernels.vector_bytes != 0
            and count_of(values) * values.element.size >= thresholds.ordered_stream_bytes
        )
        if self.is_transposed():
            elements = elements * 8 // self.working.size
            axes[1].tile = min(axes[1].extent, max(elements // 256, 1))
            axes[0].tile = min(elements // axes[1].tile, elements // 8)
        else:
            axes[0].tile = elements // (8 if self.group == 1 else 2)
        axes[0].tile = min(round_up(axes[0].tile, WIDE_GROUP), axes[0].extent)
        axes[1].tile = elements // axes[0].tile
        tiles = self.settle_tiles()
        self.work = plan_work(tiles, self.bytes, True, self.lay_out(&decoder, NULL))
        return 0

    cdef int64_t lay_out(self, Decoder* decoder, char* memory) noexcept nogil:
        cdef int64_t used = 0, gathered = self.axes[0].tile * (self.axes[0].stride[CODES] != 1)
        decoder.scales.by_block = <float*>carve(memory, &used, 4 * self.most_blocks())
        decoder.scales.by_group = <float*>carve(memory, &used, self.spread_bytes())
        if self.views[ZERO_POINTS]:
            decoder.zero_points.by_block = <float*>carve(memory, &used, 4 * self.most_blocks())
            decoder.zero_points.by_group = <float*>carve(memory, &used, self.spread_bytes())
        decoder.codes = <char*>carve(memory, &used, gathered)
        decoder.decoded = <char*>carve(memory, &used, DECODED_BYTES)
        decoder.filled = <char*>carve(memory, &used, 2 * DECODED_BYTES + LINE)
        decoder.other = <char*>carve(memory, &used, 2 * DECODED_BYTES)
        decoder.staged = <char*>carve(memory, &used, self.stage_bytes())
        return used

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        cdef Stage stage = plain_stage(self.working, self.views[VALUES].element)
        cdef Operands operands = self.operands(call)
        cdef Decoder decoder
        cdef Tile tile
        memset(&decoder, 0, sizeof(Decoder))
        self.lay_out(&decoder, chunk.scratch)
        if self.format == PACKED_UINT4:
            self.load_codebook(&decoder, call)
        start_tiles(&tile, &self.nest, &operands, chunk.first, chunk.stop)
        while next_tile(&tile):
            self.decode_tile(&decoder, &tile)
            if self.is_staged:
                if copy_tile(&tile, VALUES, &stage, decoder.staged, SOURCE, self.stage_pitch()):
                    return NO_MEMORY
        if self.streams:
            self.stream_waiting(&decoder.waiting)
            flush_carry(&decoder.carry)
            finish_streaming()
        return 0

    cdef void decode_tile(self, Decoder* decoder, const Tile* tile) noexcept nogil:
        cdef const Axis* rows = &self.axes[1]
        cdef char* scales = tile.base[SCALE]
        cdef char* zero_points = tile.base[ZERO_POINTS]
        cdef const char* codes
        cdef char* target
        cdef int64_t row, columns = tile.count[0], stride = self.axes[0].stride[CODES]
        cdef int64_t rows_left = rows.block - tile.start[1] % rows.block
        for row in range(tile.count[1]):
            if not rows_left:
                scales, rows_left = scales + rows.stride[SCALE], rows.block
                zero_points += rows.stride[ZERO_POINTS]
            rows_left -= 1
            if (
                scales != decoder.scales.origin
                or zero_points != decoder.zero_points.origin
                or tile.start[0] != decoder.first_column
            ):
                self.load_scaling(decoder, tile, scales, zero_points)
            codes = self.codes_of(tile) + row * rows.stride[CODES]
            if stride != 1:
                self.kernels.move_strided(decoder.codes, 1, codes, stride, columns >> self.packs, 1)
                codes = decoder.codes
            target = tile.base[VALUES] + row * rows.stride[VALUES]
            if self.is_staged:
                target = decoder.staged + row * self.stage_pitch()
                self.fetch_row(tile, row + 8)
            elif self.streams or self.finish.count:
                self.decode_in_runs(decoder, target, codes, columns)
                continue
            self.decode(target, codes, columns, &decoder.scaling, &decoder.waiting)

    cdef inline void fetch_row(self, const Tile* tile, int64_t row) noexcept nogil:
        """A transposed tile's runs of codes are too short for the processor to foresee."""
        cdef uintptr_t start = <uintptr_t>self.codes_of(tile) + row * self.axes[1].stride[CODES]
        cdef int64_t line
        for line in range(min((tile.count[0] >> self.packs) // LINE + 1, 16)):
            prefetch_line(start + line * LINE)

    cdef void load_codebook(self, Decoder* decoder, const Call* call) noexcept nogil:
        """Without a codebook, each code stands for itself."""
        cdef int code
        decoder.scaling.codebook = decoder.codebook
        if not self.codebook:
            for code in range(CODEBOOK_LENGTH):
                decoder.codebook[code] = code
            return
        self.read_floats(
            &self.read_codebook, decoder.codebook, start_of(self.codebook, call),
            self.codebook.strides[0], CODEBOOK_LENGTH,
        )

    cdef void load_scaling(
        self, Decoder* decoder, const Tile* tile, char* scales, char* zero_points
    ) noexcept nogil:
        cdef int64_t count = blocks_touched(tile)
        cdef const int64_t* strides = self.axes[0].stride
        cdef RowFactors* row = &decoder.scales
        cdef Scaling* scaling = &decoder.scaling
        cdef bint is_exact
        is_exact = self.read_floats(&self.read_scales, row.by_block, scales, strides[SCALE], count)
        scaling.scales, row.origin = self.spread(row.by_group, row.by_block, tile), scales
        if self.views[ZERO_POINTS]:
            row = &decoder.zero_points
            self.read_floats(
                &self.read_zero_points, row.by_block, zero_points, strides[ZERO_POINTS], count
            )
            scaling.zero_points = self.spread(row.by_group, row.by_block, tile)
        decoder.zero_points.origin = zero_points
        scaling.sharing, decoder.first_column = self.sharing, tile.start[0]
        # A difference or a codebook's entry may have more bits than a bfloat16.
        is_exact &= not (scaling.zero_points or self.codebook)
        if is_exact and self.sharing == SHARED_SCALES:
            scaling.sharing = EXACT_SCALES

    cdef inline bint read_floats(
        self, const Conversion* read, float* floats, char* first, int64_t stride, int64_t count
    ) noexcept nogil:
        """Return whether, as scales, they give products that need no rounding."""
        convert_strided(read, <char*>floats, 4, first, stride, count)
        return self.working.number == BFLOAT16 and self.coders.inspect_scales(floats, count)

    cdef void decode_in_runs(
        self, Decoder* decoder, char* target, const char* codes, int64_t count
    ) noexcept nogil:
        cdef int64_t length, size = self.finish.target_size
        cdef int64_t run = DECODED_BYTES // self.working.size, run_scales = run // self.group
        cdef Scaling scaling = decoder.scaling
        cdef char* finished
        while True:
            length, finished = min(count, run), decoder.filled if self.streams else target
            self.decode(
                decoder.decoded if self.finish.count else finished, codes, length, &scaling,
                &decoder.waiting,
            )
            if self.finish.count:
                convert_run(&self.finish, finished, decoder.decoded, length)
            if self.streams:
                self.stream_ends(decoder, target, length * size)
            if length == count:
                return
            target, codes = target + run * size, codes + (run >> self.packs)
            count -= run
            scaling.scales += run_scales
            if scaling.zero_points:
                scaling.zero_points += run_scales

    cdef void stream_ends(self, Decoder* decoder, char* target, int64_t size) noexcept nogil:
        """Streaming a run in one burst would leave the arithmetic idle, so its middle waits."""
        cdef char* run = decoder.filled
        cdef int64_t head = line_aligned(target) - target + LINE
        cdef int64_t lines = (size - head) // LINE - 1, tail = head + lines * LINE
        self.stream_waiting(&decoder.waiting)
        if lines <= 0:
            stream_buffer(self.kernels, target, run, size, &decoder.carry)
            return
        stream_buffer(self.kernels, target, run, head, &decoder.carry)
        stream_buffer(self.kernels, target + tail, run + tail, size - tail, &decoder.carry)
        decoder.waiting = Lines(target + head, run + head, lines)
        decoder.filled, decoder.other = decoder.other, run

    cdef void stream_waiting(self, Lines* lines) noexcept nogil:
        cdef Carry unused
        if lines.count:
            unused.end = NULL
            stream_buffer(self.kernels, lines.target, lines.source, lines.count * LINE, &unused)
            lines.count = 0


STEP_TYPES[Dequantize] = DequantizeStep
