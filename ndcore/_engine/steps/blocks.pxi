# What quantising and dequantising share: the axes of codes, values and scales, cut into tiles.
# The kernels run along the first axis, the columns. The second is the rows.

from ndcore._core.block_steps import NOT_FINITE_MESSAGE, Dequantize, Quantize

cdef enum:
    CODES, VALUES, SCALES, BLOCK_OPERANDS
    SHORT_ROW = 24  # elements; a kernel would spend longer starting than working

cdef struct BlockAxis:
    int64_t extent, block, tile
    int64_t stride[BLOCK_OPERANDS]  # from block to block for scales, and by pairs for packed codes

cdef struct BlockTile:
    int64_t start[MAX_RANK]
    int64_t count[MAX_RANK]
    char* base[BLOCK_OPERANDS]  # its first element, and that element's scale

# What the threads of one call share.
cdef struct BlockTask:
    PyObject* step
    char* base[BLOCK_OPERANDS]
    char* scratch
    int64_t* table
    int64_t next_tile, batch, has_failed, sweep


cdef inline bint absorb_axis(BlockAxis* inner, const BlockAxis* outer, int packs) noexcept nogil:
    """Make two axes one, if single strides can walk their elements and their blocks."""
    if (
        outer.stride[VALUES] != inner.stride[VALUES] * inner.extent
        or outer.stride[CODES] != inner.stride[CODES] * (inner.extent >> packs)
    ):
        return False
    if inner.block == inner.extent:
        inner.block *= outer.block
        inner.stride[SCALES] = outer.stride[SCALES]
    elif (
        outer.block != 1
        or inner.extent % inner.block
        or outer.stride[SCALES] != inner.stride[SCALES] * (inner.extent // inner.block)
    ):
        return False
    inner.extent *= outer.extent
    return True


cdef inline int64_t blocks_touched(
    const BlockAxis* axis, int64_t start, int64_t count
) noexcept nogil:
    return (start + count - 1) // axis.block - start // axis.block + 1


@cython.internal
cdef class BlockStep(Step):
    """Its fields are a source, a target, the scales, a block's lengths and the packing."""

    cdef const Kernels* kernels
    cdef const LowPrecision* low
    cdef const View* views[BLOCK_OPERANDS]
    cdef BlockAxis axes[MAX_RANK]
    cdef int rank, format
    cdef int packs  # 1 if two codes share a byte
    cdef int sharing
    cdef int64_t grain  # columns that share an entry in a row of scales
    cdef Element working  # the values as the kernels take them
    cdef bint is_staged  # the engine copies each tile of values to or from a dense buffer
    cdef int64_t tiles, seat_bytes, most_threads

    cdef int read_fields(self, const View* fields, int codes_field) except -1:
        cdef const View* codes = &fields[codes_field]
        cdef const View* values = &fields[1 - codes_field]
        cdef const View* scales = &fields[2]
        cdef const View* block = &fields[3]
        cdef int64_t packing = fields[4].number
        cdef int k, last = values.rank - 1
        self.views[CODES], self.views[VALUES], self.views[SCALES] = codes, values, scales
        self.kernels, self.low = kernels_by_level[level], low_precision_kernels(level)
        self.packs = packing != 0
        self.format = codes.element.number
        if self.packs:
            self.format = PACKED_INT4 if packing == 1 else PACKED_FLOAT4
        if (
            min(codes.buffer, values.buffer, scales.buffer) < 0
            or not self.packs <= values.rank == codes.rank == scales.rank == block.rank <= MAX_RANK
        ):
            refuse_step()
        if (
            codes.element.size != 1
            or self.format == RAW
            or self.low.dequantize[self.format][0] == NULL
            or not (is_float(values.element.number) and is_float(scales.element.number))
        ):
            raise DTypeError("a step takes codes, values or scales of the wrong dtype")
        for k in range(values.rank):
            if (
                block.shape[k] < 1
                or values.shape[k] != codes.shape[k] * (2 if self.packs and k == last else 1)
                or scales.shape[k] != ceiling(values.shape[k], block.shape[k])
            ):
                raise ExtentError("a step pairs views of different shapes")
        self.is_empty = is_void(values)
        if self.is_empty:
            return 0
        self.bytes = count_of(values) // 2 * (values.element.size + 1)
        self.working = native_element(FLOAT32, 4)
        if values.element.number == BFLOAT16:
            self.working = native_element(BFLOAT16, 2)
        self.list_axes(block.shape)
        self.merge_axes()
        self.choose_columns_and_rows()
        return 0

    cdef void list_axes(self, const int64_t* block) noexcept nogil:
        """In the order of the codes' strides, except that pairs of codes stay first."""
        cdef BlockAxis axis
        cdef int k, place, operand
        self.rank = 0
        for k in reversed(range(self.views[VALUES].rank)):
            axis.extent = self.views[VALUES].shape[k]
            if axis.extent == 1:
                continue
            axis.block, axis.tile = min(block[k], axis.extent), 1
            for operand in range(BLOCK_OPERANDS):
                axis.stride[operand] = self.views[operand].strides[k]
                if self.views[operand].shape[k] == 1:  # one pair, or one block
                    axis.stride[operand] = operand == CODES
            place = self.rank
            while place > self.packs and (
                llabs(self.axes[place - 1].stride[CODES]) > llabs(axis.stride[CODES])
            ):
                self.axes[place] = self.axes[place - 1]
                place -= 1
            self.axes[place] = axis
            self.rank += 1

    cdef void merge_axes(self) noexcept nogil:
        """At least two remain."""
        cdef int k, kept = min(self.rank, 1)
        for k in range(1, self.rank):
            if not absorb_axis(&self.axes[kept - 1], &self.axes[k], self.packs and kept == 1):
                self.axes[kept] = self.axes[k]
                kept += 1
        for k in range(kept, 2):
            self.axes[k].extent = self.axes[k].block = self.axes[k].tile = 1
            self.axes[k].stride[CODES], self.axes[k].stride[SCALES] = 1, 0
            self.axes[k].stride[VALUES] = self.views[VALUES].element.size
        self.rank = max(kept, 2)

    cdef void choose_columns_and_rows(self) noexcept nogil:
        cdef BlockAxis* axes = self.axes
        cdef int k
        for k in range(1, 0 if self.packs else self.rank):
            if axes[0].extent < min(SHORT_ROW, axes[k].extent):
                axes[0], axes[k] = axes[k], axes[0]
        for k in range(2, self.rank):
            if llabs(axes[k].stride[VALUES]) < llabs(axes[1].stride[VALUES]):
                axes[1], axes[k] = axes[k], axes[1]
        self.is_staged = axes[0].stride[VALUES] != self.views[VALUES].element.size
        self.sharing = SCALE_EACH if axes[0].block % SCALE_GRAIN else SHARED_SCALES
        if axes[0].block == axes[0].extent or axes[0].block % WIDE_GRAIN == 0:
            self.sharing = WIDE_SCALES
        self.grain = 1 if self.sharing == SCALE_EACH else SCALE_GRAIN

    cdef inline bint is_transposed(self) noexcept nogil:
        cdef int64_t across = llabs(self.axes[0].stride[VALUES])
        return self.axes[1].extent > 1 and llabs(self.axes[1].stride[VALUES]) < across

    cdef void count_tiles(self) noexcept nogil:
        self.tiles = 1
        for k in range(self.rank):
            self.axes[k].tile = max(1, min(self.axes[k].tile, self.axes[k].extent))
            self.tiles *= ceiling(self.axes[k].extent, self.axes[k].tile)
        # Coding takes about twice as long as copying, so it is worth sharing sooner.
        self.most_threads = min(self.tiles, self.bytes // max(1, thresholds.thread_bytes // 2))

    cdef inline int64_t stage_pitch(self) noexcept nogil:
        """An odd number of lines, so that the rows of a transposed tile share no cache set."""
        cdef int64_t size = self.axes[0].tile * self.working.size
        return size if size < 4 * LINE else (ceiling(size, LINE) | 1) * LINE

    cdef inline int64_t spread_bytes(self) noexcept nogil:
        return 4 * (self.axes[0].tile // self.grain + 1 + SCALE_GRAIN)

    cdef inline int64_t stage_bytes(self) noexcept nogil:
        cdef int64_t size = self.stage_pitch() if self.is_staged else 0
        for k in range(1, self.rank):
            size *= self.axes[k].tile
        return size

    cdef inline int64_t most_blocks(self) noexcept nogil:
        """That a row of a tile can touch."""
        return self.axes[0].tile // self.axes[0].block + 2

    cdef inline int threads(self, int64_t limit) noexcept nogil:
        return <int>max(1, min(limit, self.most_threads))

    cdef int64_t scratch_bytes(self, int64_t thread_limit) noexcept nogil:
        return self.seat_bytes * self.threads(thread_limit)

    cdef void share(self, Work work, BlockTask* task, const Call* call) noexcept nogil:
        cdef int threads = self.threads(call.thread_limit)
        task.step, task.scratch, task.table = <PyObject*>self, call.scratch, call.table
        task.next_tile, task.has_failed = 0, False
        task.batch = self.tiles if threads == 1 else max(1, self.tiles // (threads * CLAIMS))
        for k in range(BLOCK_OPERANDS):
            task.base[k] = start_of(self.views[k], call)
        share_work(work, task, threads)

    cdef void find_tile(self, BlockTile* tile, const BlockTask* task, int64_t index) noexcept nogil:
        cdef const BlockAxis* axis
        cdef int64_t start, tiles
        cdef int k
        copy_bytes(tile.base, task.base, sizeof(tile.base))
        for k in range(self.rank):
            axis, start = &self.axes[k], 0
            if index and axis.tile < axis.extent:
                tiles = ceiling(axis.extent, axis.tile)
                start, index = index % tiles * axis.tile, index // tiles
                tile.base[CODES] += (start >> (0 if k else self.packs)) * axis.stride[CODES]
                tile.base[VALUES] += start * axis.stride[VALUES]
                tile.base[SCALES] += start // axis.block * axis.stride[SCALES]
            tile.start[k], tile.count[k] = start, min(axis.tile, axis.extent - start)

    cdef const float* spread(
        self, float* row, const float* scales, const BlockTile* tile
    ) noexcept nogil:
        """From a scale for each block in a row of the tile, to one for each grain."""
        cdef int64_t block = self.axes[0].block
        if block <= self.grain:
            return scales
        self.low.spread_scales(
            row, scales, ceiling(tile.count[0], self.grain),
            ceiling(block - tile.start[0] % block, self.grain), ceiling(block, self.grain),
        )
        return row

    cdef bint move_stage(self, const BlockTile* tile, char* staged, bint is_read) noexcept nogil:
        """Between a tile's values and dense rows of working values. False without memory."""
        cdef Nest nest
        cdef Stage stage
        cdef Element values = self.views[VALUES].element
        cdef int64_t theirs, ours = self.working.size
        cdef int k
        clear_nest(&nest)
        for k in range(self.rank):
            theirs = self.axes[k].stride[VALUES]
            add_axis(
                &nest,
                new_axis(tile.count[k], theirs, ours) if is_read
                else new_axis(tile.count[k], ours, theirs),
            )
            ours = ours * tile.count[k] if k else self.stage_pitch()
        if is_read:
            start_stage(&stage, values, self.working)
            return copy_now(&nest, &stage, operands_at(tile.base[VALUES], staged), 1)
        start_stage(&stage, self.working, values)
        return copy_now(&nest, &stage, operands_at(staged, tile.base[VALUES]), 1)

    cdef str describe(self, const Call* call):
        return (
            f"{self.tiles} tile(s) of {self.axes[1].tile} x {self.axes[0].tile}"
            f"{', through a buffer' if self.is_staged else ''}"
        )
