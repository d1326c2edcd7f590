# What quantising and dequantising share: a nest of codes, values and scales, cut into tiles.
# The kernels run along its first axis, the columns. The second is the rows.

from ndcore._core.block_steps import NOT_FINITE_MESSAGE, PACKINGS, Dequantize, Quantize

cdef enum:
    # The codes and the values are these operands of the nest, whichever of them is written.
    # Along the columns, the stride of packed codes is from one pair to the next.
    CODES = SOURCE
    VALUES = TARGET
    ZERO_POINTS = OFFSET
    SHORT_ROW = 24  # On fewer elements, a kernel would spend longer starting than working.


cdef inline int64_t blocks_touched(const Tile* tile) noexcept nogil:
    cdef int64_t block = tile.nest.axes[0].block
    return (tile.start[0] + tile.count[0] - 1) // block - tile.start[0] // block + 1


@cython.internal
cdef class BlockStep(Step):
    cdef const QuantizingKernels* coders
    cdef Nest nest
    cdef Axis* axes
    cdef int format, sharing
    cdef int packs  # It is 1 if two codes share a byte.
    cdef int64_t group  # This many columns share an entry in a row of scales.
    cdef Element working  # The kernels take the values as this.
    cdef bint is_staged  # The engine copies each tile of values to or from a dense buffer.

    cdef int take_blocks(
        self, const View* codes, const View* values, const View* scales, const View* zero_points
    ) except -1:
        cdef const int64_t* block = self.take_integers("block", values.rank)
        cdef int64_t packing = self.take_integer("packing", len(PACKINGS) - 1)
        self.views[:] = [codes, values, scales, zero_points]
        self.coders = &self.kernels.quantizing
        self.packs, self.format, self.axes = packing != 0, codes.element.number, self.nest.axes
        if self.packs:
            self.format = PACKED_INT4 + packing - 1  # The two lists are in the same order.
        require(
            self.packs <= values.rank == codes.rank == scales.rank <= MAX_RANK,
            "a step's codes, values and scales differ in rank",
        )
        require_shape(zero_points, scales)
        if codes.element.size != 1 or self.format == RAW:
            raise DTypeError("a step's codes are not bytes")
        if not self.coders.dequantize[self.format][0]:
            raise DTypeError("a step's codes have no known format")
        if not (is_float(values.element.number) and is_float(scales.element.number)):
            raise DTypeError("a step's values or scales are not floats")
        for k in range(values.rank):
            require(
                values.shape[k] == codes.shape[k] << (self.packs and k == values.rank - 1),
                "a step has not one code for each value",
            )
            require(
                block[k] > 0 and scales.shape[k] == ceiling(values.shape[k], block[k]),
                "a step has not one scale for each block",
            )
        self.is_empty = is_void(values)
        if self.is_empty:
            return 0
        self.bytes = count_of(values) // 2 * (values.element.size + 1)
        self.working = native_element(FLOAT32, 4)
        if values.element.number == BFLOAT16:
            self.working = native_element(BFLOAT16, 2)
        self.order_axes(block)
        self.choose_columns_and_rows()
        return 0

    cdef void order_axes(self, const int64_t* block) noexcept nogil:
        """They follow the codes' strides, except that pairs of codes stay first."""
        cdef const View* view
        cdef Axis axis
        for k in reversed(range(self.views[VALUES].rank)):
            axis = new_axis(self.views[VALUES].shape[k], 1, 0)
            axis.block = min(block[k], axis.extent)
            for operand in range(OPERANDS):
                view = self.views[operand]
                if view and view.shape[k] > 1:
                    axis.stride[operand] = view.strides[k]
            # Packed codes are counted in half bytes until the axes are merged.
            axis.stride[CODES] *= 2 if self.packs and self.nest.rank else 1
            add_axis(&self.nest, axis)
        sort_axes(self.axes + self.packs, self.nest.rank - self.packs, CODES)
        if self.nest.rank:
            merge_axes(&self.nest)
        for k in range(1, self.nest.rank if self.packs else 0):
            self.axes[k].stride[CODES] //= 2
        while self.nest.rank < 2:
            append_axis(&self.nest, new_axis(1, 1, self.views[VALUES].element.size))

    cdef void choose_columns_and_rows(self) noexcept nogil:
        cdef Axis* axes = self.axes
        for k in range(1, 0 if self.packs else self.nest.rank):
            if axes[0].extent < min(SHORT_ROW, axes[k].extent):
                axes[0], axes[k] = axes[k], axes[0]
        for k in range(2, self.nest.rank):
            if llabs(axes[k].stride[VALUES]) < llabs(axes[1].stride[VALUES]):
                axes[1], axes[k] = axes[k], axes[1]
        self.is_staged = axes[0].stride[VALUES] != self.views[VALUES].element.size
        self.sharing = SCALE_EACH if axes[0].block % SCALE_GROUP else SHARED_SCALES
        if axes[0].block == axes[0].extent or axes[0].block % WIDE_GROUP == 0:
            self.sharing = WIDE_SCALES
        self.group = 1 if self.sharing == SCALE_EACH else SCALE_GROUP

    cdef inline bint is_transposed(self) noexcept nogil:
        cdef int64_t across = llabs(self.axes[0].stride[VALUES])
        return self.axes[1].extent > 1 and llabs(self.axes[1].stride[VALUES]) < across

    cdef int64_t settle_tiles(self) noexcept nogil:
        """Return their number."""
        for k in range(self.nest.rank):
            self.axes[k].tile = max(1, min(self.axes[k].tile, self.axes[k].extent))
        return count_tiles(&self.nest)

    cdef inline int64_t stage_pitch(self) noexcept nogil:
        """With an odd number of lines, the rows of a transposed tile share no cache set."""
        cdef int64_t size = self.axes[0].tile * self.working.size
        return size if size < 4 * LINE else odd_lines(size)

    cdef inline int64_t spread_bytes(self) noexcept nogil:
        return 4 * (self.axes[0].tile // self.group + 1 + SCALE_GROUP)

    cdef inline int64_t stage_bytes(self) noexcept nogil:
        cdef int64_t size = self.stage_pitch() if self.is_staged else 0
        for k in range(1, self.nest.rank):
            size *= self.axes[k].tile
        return size

    cdef inline int64_t most_blocks(self) noexcept nogil:
        """Return the most blocks that a row of a tile can touch."""
        return self.axes[0].tile // self.axes[0].block + 2

    cdef inline char* codes_of(self, const Tile* tile) noexcept nogil:
        """A tile's base takes one stride for each column, which is twice too many for pairs."""
        return tile.base[CODES] - self.packs * (tile.start[0] // 2) * self.axes[0].stride[CODES]

    cdef const float* spread(self, float* row, float* scales, const Tile* tile) noexcept nogil:
        """Turn a value for each block in a row of the tile into one for each group."""
        cdef int64_t block = self.axes[0].block
        if block <= self.group:
            return scales
        self.coders.spread_scales(
            row, scales, ceiling(tile.count[0], self.group),
            ceiling(block - tile.start[0] % block, self.group), ceiling(block, self.group),
        )
        return row

    cdef str describe(self, const Call* call):
        words = [f"{self.work.tiles} tile(s) of {self.axes[1].tile} x {self.axes[0].tile}"]
        return ", ".join(words + ["staged"] * self.is_staged + [Step.describe(self, call)])
