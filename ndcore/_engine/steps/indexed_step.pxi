# What gather and repeat share: outer axes, the axes that their integers go along, and inner axes.
# The inner axes make a block. Either step is one job with a listed axis, or works in windows of
# that axis.

cdef int64_t spare_integers = 0


@cython.internal
cdef class IndexedStep(JobStep):
    cdef const View* numbers
    cdef Integers* integers  # It starts one block of memory, which holds the two nests too.
    cdef int axis, source_end
    cdef Nest* windows  # Its first axis counts blocks, and the others are the outer axes.
    cdef Nest* walk  # The numbers go along these axes: of a gather's target, or a repeat's source.
    cdef int64_t outer_size, block_bytes
    # Blocks are plain if they are single elements, or adjacent bytes that stay as they are.
    cdef bint has_plain_blocks
    cdef Conversion block_conversion

    def __cinit__(self):
        self.integers = <Integers*>take_block(&spare_integers, sizeof(Integers) + 2 * sizeof(Nest))
        self.windows = <Nest*>(self.integers + 1)
        self.walk = self.windows + 1

    def __dealloc__(self):
        return_block(&spare_integers, self.integers)

    cdef int take_axes(self, int64_t source_axes, int64_t target_axes) except -1:
        """The views must agree before ``axis``, and after each side's own axes."""
        cdef const View* source = self.source
        cdef const View* target = self.target
        cdef int64_t axis = self.take_integer("axis", source.rank - source_axes)
        cdef int64_t end = axis + source_axes, inner = source.rank - end
        require(
            source_axes >= 0 and inner == target.rank - axis - target_axes,
            "a step indexes axes that its views lack",
        )
        require(
            same_words(source.shape, target.shape, axis)
            and same_words(source.shape + end, target.shape + axis + target_axes, inner),
            "a step's views differ on an axis that it does not index",
        )
        self.axis, self.source_end = <int>axis, <int>end
        return self.start_stage()

    cdef void find_blocks(self, Nest* inner, int64_t count) noexcept nogil:
        """Neither view may be void."""
        cdef const View* source = self.source
        cdef const View* target = self.target
        cdef Element read = source.element, written = target.element
        cdef int rank = source.rank - self.source_end
        clear_nest(self.windows)
        append_axis(self.windows, new_axis(count, 0, 0))
        self.windows.axes[0].label = True
        add_paired_axes(self.windows, self.axis, source.shape, source.strides, target.strides)
        merge_axes(self.windows)
        self.outer_size = product(source.shape, self.axis)
        clear_nest(inner)
        add_paired_axes(
            inner, rank, source.shape + self.source_end, source.strides + self.source_end,
            target.strides + target.rank - rank,
        )
        self.block_bytes = size_of(inner.axes, inner.rank) * written.size
        self.has_plain_blocks = inner.rank == 0 or (
            has_same_bits(read, written)
            and is_dense(inner.axes, inner.rank, SOURCE, read.size)
            and is_dense(inner.axes, inner.rank, TARGET, read.size)
        )
        if inner.rank:
            read = written = native_element(RAW, self.block_bytes)
        self.block_conversion = plan_conversion(read, written)

    cdef void plan_listed(self, Nest* inner, Axis listed) noexcept nogil:
        for k in range(1, self.windows.rank):
            add_axis(inner, self.windows.axes[k])
        add_axis(inner, listed)
        self.plan(inner)

    cdef void cut_windows(self, int64_t window, int64_t block_cost, int64_t scratch) noexcept nogil:
        """A tile has a window of blocks, or several whole rows of them."""
        append_axis(self.windows, new_axis(1, 0, 0))
        self.windows.axes[0].tile = window
        self.windows.axes[1].tile = max(1, window // self.windows.axes[0].extent)
        self.bytes = self.outer_size * self.windows.axes[0].extent * block_cost
        self.work = plan_work(count_tiles(self.windows), self.bytes, False, scratch)

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        cdef Operands operands = self.operands(call)
        cdef int failure = 0
        cdef Tile tile
        start_tiles(&tile, self.windows, &operands, chunk.first, chunk.stop)
        while not failure and next_tile(&tile):
            failure = self.move_tile(call, &tile, <int64_t*>chunk.scratch)
        return failure

    cdef int move_tile(self, const Call* call, const Tile* tile, int64_t* spare) noexcept nogil:
        """The tile's bases are the starts of its first row, wherever its window is."""
        return 0
