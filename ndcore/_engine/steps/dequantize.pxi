# From codes and scales to values, a row of a tile at a time.

cdef enum:
    DECODED_BYTES = 4096  # at a time, on their way to another dtype or past the caches

# One thread's memory.
cdef struct Decoder:
    float* scales
    float* spread
    char* codes
    char* decoded
    char* staged
    # What `row_scales` was made for; the rows of a block want the same again.
    const float* row_scales
    int sharing
    const char* first_scale
    int64_t first_column
    Outlet outlet


@cython.final
@cython.internal
cdef class DequantizeStep(BlockStep):
    cdef Decode decode
    cdef Conversion read_scales, finish
    cdef bint streams

    cdef int prepare(self, const View* fields) except -1:
        cdef BlockAxis* axes = self.axes
        cdef Decoder decoder
        cdef Element values = fields[1].element
        cdef int64_t elements = max(thresholds.tile_bytes // 4, 64)
        self.read_fields(fields, 0)
        if self.is_empty:
            return 0
        self.decode = self.low.dequantize[self.format][self.working.number == BFLOAT16]
        self.read_scales = plan_conversion(fields[2].element, native_element(FLOAT32, 4))
        self.finish = plan_conversion(self.working, values)
        self.streams = (
            not self.is_staged
            and self.kernels.vector_bytes != 0
            and count_of(&fields[1]) * values.size >= thresholds.ordered_stream_bytes
        )
        if self.is_transposed():
            elements = elements * 8 // self.working.size
            axes[1].tile = min(axes[1].extent, max(elements // 256, 1))
            axes[0].tile = min(elements // axes[1].tile, elements // 8)
        else:
            axes[0].tile = elements // (8 if self.grain == 1 else 2)
        axes[0].tile = min(rounded_up(axes[0].tile, WIDE_GRAIN), axes[0].extent)
        axes[1].tile = elements // axes[0].tile
        self.count_tiles()
        self.seat_bytes = self.lay_out(&decoder, NULL)
        return 0

    cdef int64_t lay_out(self, Decoder* decoder, char* memory) noexcept nogil:
        cdef int64_t used = 0, gathered = self.axes[0].tile * (self.axes[0].stride[CODES] != 1)
        decoder.scales = <float*>carve(memory, &used, 4 * self.most_blocks())
        decoder.spread = <float*>carve(memory, &used, self.spread_bytes())
        decoder.codes = <char*>carve(memory, &used, gathered)
        decoder.decoded = <char*>carve(memory, &used, DECODED_BYTES)
        memset(&decoder.outlet, 0, sizeof(Outlet))
        carve(memory, &used, LINE)
        decoder.outlet.next = <char*>carve(memory, &used, 2 * DECODED_BYTES + LINE)
        decoder.outlet.other = <char*>carve(memory, &used, 2 * DECODED_BYTES)
        decoder.staged = <char*>carve(memory, &used, self.stage_bytes())
        return used

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        cdef BlockTask task
        self.share(dequantize_tiles, &task, call)
        return not task.has_failed

    cdef void work(self, BlockTask* task, int seat) noexcept nogil:
        cdef Decoder decoder
        cdef BlockTile tile
        cdef int64_t index, first = shared_add(&task.next_tile, task.batch)
        self.lay_out(&decoder, task.scratch + seat * self.seat_bytes)
        decoder.first_scale = NULL
        while first < self.tiles:
            for index in range(first, min(first + task.batch, self.tiles)):
                self.find_tile(&tile, task, index)
                self.decode_tile(&decoder, &tile)
                if self.is_staged and not self.move_stage(&tile, decoder.staged, False):
                    shared_swap(&task.has_failed, True)
            first = shared_add(&task.next_tile, task.batch)
        if self.streams:
            self.low.flush_outlet(&decoder.outlet)
            finish_streaming()

    cdef void decode_tile(self, Decoder* decoder, const BlockTile* tile) noexcept nogil:
        cdef const BlockAxis* rows = &self.axes[1]
        cdef const char* scales = tile.base[SCALES]
        cdef const char* codes
        cdef char* target
        cdef int64_t row, columns = tile.count[0], stride = self.axes[0].stride[CODES]
        cdef int64_t rows_left = rows.block - tile.start[1] % rows.block
        for row in range(tile.count[1]):
            if not rows_left:
                scales, rows_left = scales + rows.stride[SCALES], rows.block
            rows_left -= 1
            if scales != decoder.first_scale or tile.start[0] != decoder.first_column:
                self.load_scales(decoder, tile, scales)
            codes = tile.base[CODES] + row * rows.stride[CODES]
            if stride != 1:
                self.kernels.move_strided(decoder.codes, 1, codes, stride, columns >> self.packs, 1)
                codes = decoder.codes
            target = tile.base[VALUES] + row * rows.stride[VALUES]
            if self.is_staged:
                target = decoder.staged + row * self.stage_pitch()
                self.fetch_row(tile, row + 8)
            elif self.streams or self.finish.count:
                self.decode_in_pieces(decoder, target, codes, columns)
                continue
            self.decode(
                target, codes, columns, decoder.row_scales, decoder.sharing, &decoder.outlet.ready
            )

    cdef inline void fetch_row(self, const BlockTile* tile, int64_t row) noexcept nogil:
        """A transposed tile's runs of codes are too short for the processor to foresee."""
        cdef uintptr_t start = <uintptr_t>tile.base[CODES] + row * self.axes[1].stride[CODES]
        cdef int64_t line
        for line in range(min((tile.count[0] >> self.packs) // LINE + 1, 16)):
            prefetch_line(start + line * LINE)

    cdef void load_scales(
        self, Decoder* decoder, const BlockTile* tile, const char* first
    ) noexcept nogil:
        cdef int64_t count = blocks_touched(&self.axes[0], tile.start[0], tile.count[0])
        convert_strided(
            &self.read_scales, <char*>decoder.scales, 4, first, self.axes[0].stride[SCALES], count
        )
        decoder.sharing = self.sharing
        if self.working.number == BFLOAT16 and self.low.inspect_scales(decoder.scales, count):
            if self.sharing == SHARED_SCALES:
                decoder.sharing = EXACT_SCALES
        decoder.row_scales = self.spread(decoder.spread, decoder.scales, tile)
        decoder.first_scale, decoder.first_column = first, tile.start[0]

    cdef void decode_in_pieces(
        self, Decoder* decoder, char* target, const char* codes, int64_t count
    ) noexcept nogil:
        cdef int64_t length, size = self.finish.target_size
        cdef int64_t piece = DECODED_BYTES // self.working.size, piece_scales = piece // self.grain
        cdef const float* scales = decoder.row_scales
        cdef Outlet* outlet = &decoder.outlet
        cdef char* finished
        while True:
            length, finished = min(count, piece), outlet.next if self.streams else target
            self.decode(
                decoder.decoded if self.finish.count else finished, codes, length, scales,
                decoder.sharing, &outlet.ready,
            )
            if self.finish.count:
                convert_run(&self.finish, finished, decoder.decoded, length)
            if self.streams:
                self.low.send_piece(outlet, target, length * size)
            if length == count:
                return
            target, codes = target + piece * size, codes + (piece >> self.packs)
            scales, count = scales + piece_scales, count - piece


cdef void dequantize_tiles(void* task, int seat) noexcept nogil:
    (<DequantizeStep>(<BlockTask*>task).step).work(<BlockTask*>task, seat)


STEP_TYPES[Dequantize] = DequantizeStep
