# From values to codes and scales. A tile of whole blocks is measured, and then encoded while it is
# in cache. Blocks too large for that take two sweeps, which share a table of largest magnitudes.

cdef enum:
    WHOLE_BLOCKS, MEASURING, ENCODING  # what a sweep does with each tile
    NOT_FINITE = 2  # as a task's failure; 1 is a lack of memory
    ENCODED_COLUMNS = 512  # at a time, between requests for the lines of the next tile

# One thread's memory, and the size of its tile.
cdef struct Encoder:
    uint32_t* maxima
    float* scales
    float* spread
    uint8_t* powers
    char* codes
    char* staged
    int64_t blocks  # in a band: the rows of the tile that lie in the same blocks
    int64_t sheets  # the tile's positions on the axes beyond its rows


@cython.final
@cython.internal
cdef class QuantizeStep(BlockStep):
    cdef Encode encode
    cdef Measure measure
    cdef bint has_powers
    cdef int64_t ahead  # bytes from a tile's values to those of the next

    cdef int prepare(self, const View* fields) except -1:
        cdef BlockAxis* axes = self.axes
        cdef Element scales = fields[2].element, values = fields[0].element
        cdef Encoder encoder
        cdef bint is_bfloat16 = values.number == BFLOAT16
        self.read_fields(fields, 1)
        self.has_powers = scales.number == FLOAT8_E8M0FNU
        self.encode = self.low.quantize[self.format][self.has_powers][is_bfloat16]
        self.measure = self.low.measure[is_bfloat16]
        if not self.encode or scales.is_swapped or scales.number not in (FLOAT32, FLOAT8_E8M0FNU):
            raise DTypeError("a step takes codes, values or scales of the wrong dtype")
        if self.is_empty:
            return 0
        self.is_staged |= values.is_swapped or values.number != self.working.number
        if not self.cut_whole_blocks():
            self.cut_anywhere()
            self.table_entries = count_of(&fields[2])
        self.count_tiles()
        for k in reversed(range(self.rank)):
            if axes[k].tile < axes[k].extent:
                self.ahead = axes[k].tile * axes[k].stride[VALUES]
        if self.axes[0].tile * self.axes[1].tile * values.size > 2 * thresholds.tile_bytes:
            self.ahead = 0
        self.seat_bytes = self.lay_out(&encoder, NULL)
        return 0

    cdef int64_t lay_out(self, Encoder* encoder, char* memory) noexcept nogil:
        cdef int64_t used = 0
        encoder.maxima = <uint32_t*>carve(memory, &used, 4 * self.most_blocks())
        encoder.scales = <float*>carve(memory, &used, 4 * self.most_blocks())
        encoder.powers = <uint8_t*>carve(memory, &used, self.most_blocks())
        encoder.spread = <float*>carve(memory, &used, self.spread_bytes())
        encoder.codes = <char*>carve(memory, &used, ENCODED_COLUMNS)
        encoder.staged = <char*>carve(memory, &used, self.stage_bytes())
        return used

    cdef bint cut_whole_blocks(self) noexcept nogil:
        """False if such a tile, with runs long enough to read quickly, would leave the cache."""
        cdef BlockAxis* axes = self.axes
        cdef int64_t wanted = max(thresholds.tile_bytes // 8, 64), run = wanted // 4
        cdef int64_t unit = axes[0].block, depth = 1, bands
        cdef int64_t most = (12 if self.is_staged else 32) * wanted
        cdef int k
        if self.packs and unit % 2:
            unit *= 2
        for k in range(1, self.rank):
            axes[k].tile = axes[k].block
            depth *= axes[k].block
        if self.is_transposed():  # the runs go down the rows
            bands = min(ceiling(run // 16, depth), ceiling(axes[1].extent, axes[1].block))
            axes[1].tile, depth, run = axes[1].tile * bands, depth * bands, run // 32
        run = max(min(run, most // depth), run // 8, wanted // depth, 1)
        axes[0].tile = min(rounded_up(run, unit), axes[0].extent)
        if axes[0].tile > (most + most // 4) // depth:
            return False
        axes[1].tile *= max(1, wanted // (depth * axes[0].tile))
        return True

    cdef void cut_anywhere(self) noexcept nogil:
        cdef BlockAxis* axes = self.axes
        cdef int64_t wanted = max(thresholds.tile_bytes // 2, 256), columns = wanted
        for k in range(2, self.rank):
            axes[k].tile = 1
        if self.is_transposed():
            columns = wanted // min(axes[1].extent, 256)
        elif axes[0].block < SCALE_GRAIN:  # each tile takes about a scale for each column
            columns = wanted // 16
            wanted *= 1 if self.is_staged else 8
        axes[0].tile = min(rounded_up(columns, SCALE_GRAIN), axes[0].extent)
        axes[1].tile = wanted // axes[0].tile

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        cdef BlockTask task
        task.sweep, task.has_failed = WHOLE_BLOCKS, False
        if self.table_entries:
            memset(call.table, 0, 8 * self.table_entries)
            task.sweep = MEASURING
            self.share(quantize_tiles, &task, call)
            task.sweep = ENCODING
        if not task.has_failed:
            self.share(quantize_tiles, &task, call)
        fault.index = task.has_failed
        return not task.has_failed

    cdef error(self, Fault fault):
        return ArgumentError(NOT_FINITE_MESSAGE) if fault.index == NOT_FINITE else MemoryError()

    cdef void work(self, BlockTask* task, int seat) noexcept nogil:
        cdef Encoder encoder
        cdef BlockTile tile
        cdef int64_t index, failure, first = shared_add(&task.next_tile, task.batch)
        self.lay_out(&encoder, task.scratch + seat * self.seat_bytes)
        while first < self.tiles and not shared_load(&task.has_failed):
            for index in range(first, min(first + task.batch, self.tiles)):
                self.find_tile(&tile, task, index)
                failure = self.do_tile(&encoder, &tile, task)
                if failure:
                    shared_swap(&task.has_failed, failure)
                    return
            first = shared_add(&task.next_tile, task.batch)

    cdef int do_tile(self, Encoder* encoder, const BlockTile* tile, BlockTask* task) noexcept nogil:
        """Band by band. Returns the failure, if any."""
        cdef const BlockAxis* rows = &self.axes[1]
        cdef int64_t band = 0, top = 0, bottom = rows.block - tile.start[1] % rows.block
        if self.is_staged and not self.move_stage(tile, encoder.staged, True):
            return 1
        encoder.blocks = blocks_touched(&self.axes[0], tile.start[0], tile.count[0])
        encoder.sheets = 1
        for k in range(2, self.rank):
            encoder.sheets *= tile.count[k]
        while top < tile.count[1]:
            bottom = min(bottom, tile.count[1])
            if task.sweep != ENCODING:
                self.measure_band(encoder, tile, top, bottom)
            if task.sweep != WHOLE_BLOCKS:
                self.exchange_maxima(encoder, tile, task, band)
            if task.sweep != MEASURING:
                if not self.low.choose_scales(
                    encoder.scales, encoder.powers if self.has_powers else NULL,
                    encoder.maxima, encoder.blocks, self.format,
                ):
                    return NOT_FINITE
                self.store_scales(encoder, tile, band)
                self.encode_band(encoder, tile, top, bottom)
            band, top, bottom = band + 1, bottom, bottom + rows.block
        return 0

    cdef inline int64_t offset_of_row(
        self, const BlockTile* tile, int operand, int64_t sheet, int64_t row
    ) noexcept nogil:
        cdef int64_t offset = row * self.axes[1].stride[operand]
        cdef int k = 2
        while sheet:
            offset += sheet % tile.count[k] * self.axes[k].stride[operand]
            sheet, k = sheet // tile.count[k], k + 1
        return offset

    cdef inline const char* values_of_row(
        self, const Encoder* encoder, const BlockTile* tile, int64_t sheet, int64_t row
    ) noexcept nogil:
        if self.is_staged:
            return encoder.staged + (sheet * tile.count[1] + row) * self.stage_pitch()
        return tile.base[VALUES] + self.offset_of_row(tile, VALUES, sheet, row)

    cdef void measure_band(
        self, Encoder* encoder, const BlockTile* tile, int64_t top, int64_t bottom
    ) noexcept nogil:
        """A row may start and end inside a block."""
        cdef int64_t block = self.axes[0].block, size = self.working.size, sheet, row
        cdef int64_t head = min((block - tile.start[0] % block) % block, tile.count[0])
        cdef int64_t whole = (tile.count[0] - head) // block, tail = (tile.count[0] - head) % block
        cdef uint32_t* maxima = encoder.maxima + (head != 0)
        cdef const char* values
        memset(encoder.maxima, 0, 4 * encoder.blocks)
        for sheet in range(encoder.sheets):
            for row in range(top, bottom):
                values = self.values_of_row(encoder, tile, sheet, row)
                if head:
                    self.measure(encoder.maxima, values, 1, head)
                if whole:
                    self.measure(maxima, values + head * size, whole, block)
                if tail:
                    self.measure(maxima + whole, values + (tile.count[0] - tail) * size, 1, tail)

    cdef void exchange_maxima(
        self, Encoder* encoder, const BlockTile* tile, BlockTask* task, int64_t band
    ) noexcept nogil:
        """Raise the table's entries to the band's, or in the second sweep, read them."""
        cdef int64_t k, seen, position = 0
        cdef int64_t* entries
        for k in reversed(range(self.rank)):
            position *= ceiling(self.axes[k].extent, self.axes[k].block)
            position += tile.start[k] // self.axes[k].block + (band if k == 1 else 0)
        entries = task.table + position
        if task.sweep == ENCODING:
            for k in range(encoder.blocks):
                encoder.maxima[k] = <uint32_t>entries[k]
            return
        for k in range(encoder.blocks):
            seen = shared_load(&entries[k])
            while seen < encoder.maxima[k] and not shared_replace(
                &entries[k], seen, encoder.maxima[k]
            ):
                seen = shared_load(&entries[k])

    cdef void store_scales(
        self, Encoder* encoder, const BlockTile* tile, int64_t band
    ) noexcept nogil:
        """Those of the blocks that begin in this tile."""
        cdef int64_t skipped = 0, size = 1 if self.has_powers else 4
        cdef int64_t stride = self.axes[0].stride[SCALES]
        cdef char* scales = <char*>encoder.powers if self.has_powers else <char*>encoder.scales
        cdef char* target = tile.base[SCALES] + band * self.axes[1].stride[SCALES]
        if self.table_entries:
            for k in range(2 if band else 1, self.rank):
                if tile.start[k] % self.axes[k].block:
                    return
            skipped = tile.start[0] % self.axes[0].block != 0
        if skipped == encoder.blocks:
            return
        target, scales = target + skipped * stride, scales + skipped * size
        if stride == size:
            copy_bytes(target, scales, (encoder.blocks - skipped) * size)
        else:
            self.kernels.move_strided(target, stride, scales, size, encoder.blocks - skipped, size)

    cdef void encode_band(
        self, Encoder* encoder, const BlockTile* tile, int64_t top, int64_t bottom
    ) noexcept nogil:
        cdef const float* scales = self.spread(encoder.spread, encoder.scales, tile)
        cdef int64_t sheet, row, piece, done, length, stride = self.axes[0].stride[CODES]
        cdef const char* values
        cdef char* codes
        cdef char* target
        cdef uintptr_t upcoming
        for sheet in range(encoder.sheets):
            for row in range(top, bottom):
                values = self.values_of_row(encoder, tile, sheet, row)
                codes = tile.base[CODES] + self.offset_of_row(tile, CODES, sheet, row)
                upcoming = <uintptr_t>tile.base[VALUES] + self.ahead
                upcoming += self.offset_of_row(tile, VALUES, sheet, row)
                for piece in range(ceiling(tile.count[0], ENCODED_COLUMNS)):
                    done = piece * ENCODED_COLUMNS
                    length = min(tile.count[0] - done, ENCODED_COLUMNS)
                    self.fetch(upcoming, done, length)
                    target = codes + (done >> self.packs) * stride
                    self.encode(
                        target if stride == 1 else encoder.codes, values + done * self.working.size,
                        length, scales + (done if self.grain == 1 else done // SCALE_GRAIN),
                        self.sharing,
                    )
                    if stride != 1:
                        self.kernels.move_strided(
                            target, stride, encoder.codes, 1, length >> self.packs, 1
                        )

    cdef inline void fetch(self, uintptr_t row, int64_t start, int64_t count) noexcept nogil:
        """Measuring waits for memory and encoding does not, so this asks for the next tile."""
        cdef int64_t line, size = self.views[VALUES].element.size
        if self.ahead and self.axes[0].stride[VALUES] == size:
            for line in range(ceiling(count * size, LINE)):
                prefetch_line(row + start * size + line * LINE)


cdef void quantize_tiles(void* task, int seat) noexcept nogil:
    (<QuantizeStep>(<BlockTask*>task).step).work(<BlockTask*>task, seat)


STEP_TYPES[Quantize] = QuantizeStep
