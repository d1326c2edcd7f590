# From values to codes and scales. A tile of whole blocks is measured, and then encoded while it is
# in cache. Blocks too large for that take two sweeps, which share a table of largest magnitudes.

cdef enum:
    WHOLE_BLOCKS, MEASURING, ENCODING  # A sweep does one of these with each tile.
    ENCODED_COLUMNS = 512  # This many are encoded at a time, through a buffer if they lie apart.

# This is one thread's memory, and the size of its tile.
cdef struct Encoder:
    uint32_t* maxima
    float* scales
    float* spread
    uint8_t* powers
    char* codes
    char* staged
    int64_t blocks  # A band, the rows of the tile that lie in the same blocks, has this many.
    int64_t layers  # The tile has this many positions on the axes beyond its rows.


@cython.final
@cython.internal
cdef class QuantizeStep(BlockStep):
    cdef Encode encode
    cdef Measure measure
    cdef bint has_powers
    cdef int64_t ahead  # The next tile's values lie this many bytes further on.

    cdef int prepare(self) except -1:
        cdef const View* values = self.take_input("source")
        cdef const View* scales = self.take_output("scale_target")
        cdef bint is_bfloat16 = values.element.number == BFLOAT16
        cdef Encoder encoder
        self.take_blocks(self.take_output("target"), values, scales, NULL)
        self.has_powers = scales.element.number == FLOAT8_E8M0FNU
        self.encode = self.coders.quantize[self.format][self.has_powers][is_bfloat16]
        self.measure = self.coders.measure[is_bfloat16]
        if not (self.has_powers or has_same_bits(scales.element, native_element(FLOAT32, 4))):
            raise DTypeError("a step's new scales are not float32 or float8_e8m0fnu")
        if not self.encode:
            raise DTypeError("a step cannot make such codes with such scales")
        if self.is_empty:
            return 0
        self.is_staged |= not has_same_bits(values.element, self.working)
        if not self.cut_whole_blocks():
            self.cut_anywhere()
            self.table_entries = count_of(scales)
        tiles = self.settle_tiles()
        self.work = plan_work(tiles, self.bytes, True, self.lay_out(&encoder, NULL))
        for k in reversed(range(self.nest.rank)):
            if self.axes[k].tile < self.axes[k].extent:
                self.ahead = self.axes[k].tile * self.axes[k].stride[VALUES]
        if self.axes[0].tile * self.axes[1].tile * values.element.size > 2 * thresholds.tile_bytes:
            self.ahead = 0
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
        """Return false if such a tile, with runs that can be read quickly, leaves the cache."""
        cdef Axis* axes = self.axes
        cdef int64_t wanted = max(thresholds.tile_bytes // 8, 64), run = wanted // 4
        cdef int64_t unit = axes[0].block, depth = 1, bands
        cdef int64_t most = (12 if self.is_staged else 32) * wanted
        cdef int k
        if self.packs and unit % 2:
            unit *= 2
        for k in range(1, self.nest.rank):
            axes[k].tile = axes[k].block
            depth *= axes[k].block
        if self.is_transposed():  # The runs go down the rows.
            bands = min(ceiling(run // 16, depth), ceiling(axes[1].extent, axes[1].block))
            axes[1].tile, depth, run = axes[1].tile * bands, depth * bands, run // 32
        run = max(min(run, most // depth), run // 8, wanted // depth, 1)
        axes[0].tile = min(round_up(run, unit), axes[0].extent)
        if axes[0].tile > (most + most // 4) // depth:
            return False
        axes[1].tile *= max(1, wanted // (depth * axes[0].tile))
        return True

    cdef void cut_anywhere(self) noexcept nogil:
        cdef Axis* axes = self.axes
        cdef int64_t wanted = max(thresholds.tile_bytes // 2, 256), columns = wanted
        for k in range(2, self.nest.rank):
            axes[k].tile = 1
        if self.is_transposed():
            columns = wanted // min(axes[1].extent, 256)
        elif axes[0].block < SCALE_GROUP:  # Each tile takes about a scale for each column.
            columns = wanted // 16
            wanted *= 1 if self.is_staged else 8
        axes[0].tile = min(round_up(columns, SCALE_GROUP), axes[0].extent)
        axes[1].tile = wanted // axes[0].tile

    cdef int run(self, Call* call) noexcept nogil:
        call.setting = WHOLE_BLOCKS
        if self.table_entries:
            memset(call.table, 0, 8 * self.table_entries)
            call.setting = MEASURING
            if self.share(call, &self.work):
                return NO_MEMORY
            call.setting = ENCODING
        return self.share(call, &self.work)

    cdef error(self, const Fault* fault):
        return ArgumentError(NOT_FINITE_MESSAGE)

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        cdef Stage stage = plain_stage(self.views[VALUES].element, self.working)
        cdef Operands operands = self.operands(call)
        cdef Encoder encoder
        cdef Tile tile
        self.lay_out(&encoder, chunk.scratch)
        start_tiles(&tile, &self.nest, &operands, chunk.first, chunk.stop)
        while next_tile(&tile):
            if self.is_staged:
                if copy_tile(&tile, VALUES, &stage, encoder.staged, TARGET, self.stage_pitch()):
                    return NO_MEMORY
            if not self.do_bands(&encoder, &tile, call):
                return BAD_DATA
        return 0

    cdef bint do_bands(self, Encoder* encoder, const Tile* tile, const Call* call) noexcept nogil:
        """Return false if a value is not finite."""
        cdef const Axis* rows = &self.axes[1]
        cdef int64_t band = 0, top = 0, bottom = rows.block - tile.start[1] % rows.block
        encoder.blocks = blocks_touched(tile)
        encoder.layers = 1
        for k in range(2, self.nest.rank):
            encoder.layers *= tile.count[k]
        while top < tile.count[1]:
            bottom = min(bottom, tile.count[1])
            if call.setting != ENCODING:
                self.measure_band(encoder, tile, top, bottom)
            if call.setting != WHOLE_BLOCKS:
                self.exchange_maxima(encoder, tile, call, band)
            if call.setting != MEASURING:
                if not self.coders.choose_scales(
                    encoder.scales, encoder.powers if self.has_powers else NULL,
                    encoder.maxima, encoder.blocks, self.format,
                ):
                    return False
                self.store_scales(encoder, tile, band)
                self.encode_band(encoder, tile, top, bottom)
            band, top, bottom = band + 1, bottom, bottom + rows.block
        return True

    cdef inline int64_t offset_of_row(
        self, const Tile* tile, int operand, int64_t layer, int64_t row
    ) noexcept nogil:
        cdef int64_t offset = row * self.axes[1].stride[operand]
        cdef int k = 2
        while layer:
            offset += layer % tile.count[k] * self.axes[k].stride[operand]
            layer, k = layer // tile.count[k], k + 1
        return offset

    cdef inline const char* values_of_row(
        self, const Encoder* encoder, const Tile* tile, int64_t layer, int64_t row
    ) noexcept nogil:
        if self.is_staged:
            return encoder.staged + (layer * tile.count[1] + row) * self.stage_pitch()
        return tile.base[VALUES] + self.offset_of_row(tile, VALUES, layer, row)

    cdef inline uintptr_t upcoming_row(
        self, const Tile* tile, int64_t layer, int64_t row, const char* values
    ) noexcept nogil:
        """Find this row in the next tile. If that is not worth fetching, the row itself will do."""
        if not self.ahead or self.axes[0].stride[VALUES] != self.views[VALUES].element.size:
            return <uintptr_t>values
        cdef int64_t offset = self.offset_of_row(tile, VALUES, layer, row) + self.ahead
        return <uintptr_t>tile.base[VALUES] + offset

    cdef void measure_band(
        self, Encoder* encoder, const Tile* tile, int64_t top, int64_t bottom
    ) noexcept nogil:
        """A row may start and end inside a block."""
        cdef int64_t block = self.axes[0].block, size = self.working.size, layer, row
        cdef int64_t head = min((block - tile.start[0] % block) % block, tile.count[0])
        cdef int64_t whole = (tile.count[0] - head) // block, tail = (tile.count[0] - head) % block
        cdef uint32_t* maxima = encoder.maxima + (head != 0)
        cdef const char* values
        memset(encoder.maxima, 0, 4 * encoder.blocks)
        for layer in range(encoder.layers):
            for row in range(top, bottom):
                values = self.values_of_row(encoder, tile, layer, row)
                upcoming = self.upcoming_row(tile, layer, row, values)
                if head:
                    self.measure(encoder.maxima, values, 1, head, upcoming)
                if whole:
                    self.measure(maxima, values + head * size, whole, block, upcoming)
                if tail:
                    values += (tile.count[0] - tail) * size
                    self.measure(maxima + whole, values, 1, tail, upcoming)

    cdef void exchange_maxima(
        self, Encoder* encoder, const Tile* tile, const Call* call, int64_t band
    ) noexcept nogil:
        """Raise the table's entries to the band's, or in the second sweep, read them."""
        cdef int64_t k, seen, position = 0
        cdef int64_t* entries
        for k in reversed(range(self.nest.rank)):
            position *= ceiling(self.axes[k].extent, self.axes[k].block)
            position += tile.start[k] // self.axes[k].block + (band if k == 1 else 0)
        entries = call.table + position
        if call.setting == ENCODING:
            for k in range(encoder.blocks):
                encoder.maxima[k] = <uint32_t>entries[k]
            return
        for k in range(encoder.blocks):
            seen = shared_load(&entries[k])
            while seen < encoder.maxima[k] and not shared_replace(
                &entries[k], seen, encoder.maxima[k]
            ):
                seen = shared_load(&entries[k])

    cdef void store_scales(self, Encoder* encoder, const Tile* tile, int64_t band) noexcept nogil:
        """Store those of the blocks that begin in this tile."""
        cdef int64_t skipped = 0, size = 1 if self.has_powers else 4
        cdef int64_t stride = self.axes[0].stride[SCALE]
        cdef char* scales = <char*>encoder.powers if self.has_powers else <char*>encoder.scales
        cdef char* target = tile.base[SCALE] + band * self.axes[1].stride[SCALE]
        if self.table_entries:
            for k in range(2 if band else 1, self.nest.rank):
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
        self, Encoder* encoder, const Tile* tile, int64_t top, int64_t bottom
    ) noexcept nogil:
        cdef const float* scales = self.spread(encoder.spread, encoder.scales, tile)
        cdef int64_t layer, row, done, length, stride = self.axes[0].stride[CODES]
        cdef int64_t size = self.views[VALUES].element.size
        cdef const char* values
        cdef char* codes
        cdef char* target
        cdef uintptr_t upcoming
        for layer in range(encoder.layers):
            for row in range(top, bottom):
                values = self.values_of_row(encoder, tile, layer, row)
                codes = self.codes_of(tile) + self.offset_of_row(tile, CODES, layer, row)
                done, upcoming = 0, self.upcoming_row(tile, layer, row, values)
                while done < tile.count[0]:
                    length = min(tile.count[0] - done, ENCODED_COLUMNS)
                    target = codes + (done >> self.packs) * stride
                    self.encode(
                        target if stride == 1 else encoder.codes, values + done * self.working.size,
                        length, scales + (done if self.group == 1 else done // SCALE_GROUP),
                        self.sharing, upcoming + (tile.count[0] + done) * size // 2,
                    )
                    if stride != 1:
                        self.kernels.move_strided(
                            target, stride, encoder.codes, 1, length >> self.packs, 1
                        )
                    done += length


STEP_TYPES[Quantize] = QuantizeStep
