# Taking and putting by coordinates. One side is plain, with an element for each position, and the
# other is indexed. The fastest axes along which the coordinates stay the same, and the indexed side
# is dense, make a block, which moves as one item.

cdef enum:
    INDICES = SCALE
    MAX_PARTS = 8
    WIDE_BLOCK_BYTES = 256  # Only beside a block of this size is reading its index cheap.


@cython.internal
cdef class CoordinateStep(StagedStep):
    cdef const View* indices
    cdef const View* indexed
    cdef int plain_side, indexed_side, depth, block_rank
    cdef bint checks_first

    cdef int plan(self, int plain_side) except -1:
        self.take_source_and_target()
        self.views[INDICES] = self.indices = self.take_input("indices")
        self.checks_first = self.take_flag("checks_first")
        cdef const View* plain = self.views[plain_side]
        self.plain_side, self.indexed_side = plain_side, SOURCE + TARGET - plain_side
        self.indexed = self.views[self.indexed_side]
        require(
            self.indices.rank == plain.rank + 1
            and 0 < self.indices.shape[0] == self.indexed.rank - plain.rank,
            "a step's coordinates do not fit the ranks of its views",
        )
        require_convertible(self.source.element, self.target.element)
        require_integers(self.indices)
        self.depth = <int>self.indices.shape[0]
        # With an empty indexed axis, every index is out of range.
        self.is_empty = is_void(plain) or is_void(self.indexed)
        if not self.is_empty:
            self.build_nest(plain)
            self.plan_tiles(plain.element)
        return 0

    cdef int build_nest(self, const View* plain) except -1:
        cdef Axis axis = new_axis(1, 0, 0)
        cdef int k
        for k in reversed(range(plain.rank)):
            axis.extent, axis.stride[self.plain_side] = plain.shape[k], plain.strides[k]
            axis.stride[self.indexed_side] = broadcast_stride(
                self.indexed, self.depth + k, axis.extent
            )
            axis.stride[INDICES] = broadcast_stride(self.indices, 1 + k, axis.extent)
            add_axis(&self.nest, axis)
        if self.plain_side == TARGET:
            order_by_target(&self.nest)
        else:
            merge_axes(&self.nest)  # Updates keep their order.
        return 0

    cdef void plan_tiles(self, Element plain) noexcept nogil:
        cdef Element item = self.indexed.element
        cdef const Axis* axes = self.nest.axes
        cdef int64_t block, blocks, size = size_of(axes, self.nest.rank)
        while (
            self.block_rank < self.nest.rank
            and not axes[self.block_rank].stride[INDICES]
            and is_dense(axes, self.block_rank + 1, self.indexed_side, item.size)
        ):
            self.block_rank += 1
        block = size_of(axes, self.block_rank)
        blocks = staged_bytes() // max(item.size * block, 8 * self.depth)
        self.cut(blocks * block if blocks else staged_bytes() // item.size)
        in_order = is_dense(axes, self.block_rank, self.plain_side, plain.size)
        self.stage(self.plain_side, item, in_order, self.tile_size * item.size)
        index_bytes = self.depth * self.staged_coordinate_bytes()
        self.stage(INDICES, native_element(INT64, 8), True, index_bytes)
        self.bytes = size * item.size + size // block * 8 * self.depth
        self.work = plan_work(count_tiles(&self.nest), self.bytes, True, self.scratch_bytes)

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        return self.recheck(call, fault) if self.checks_first or self.is_empty else True

    cdef bint recheck(self, const Call* call, Fault* fault) noexcept nogil:
        cdef const View* view = self.indices
        cdef Integers integers
        start_integers(&integers, view.element, view.rank - 1, view.shape + 1, view.strides + 1)
        return check_coordinates(
            &integers, start_of(view, call), view.strides[0], self.indexed.shape, self.depth, fault
        )

    cdef error(self, const Fault* fault):
        return index_error(fault)

    cdef int fill_buffer(self, const Tile* tile, int operand, char* buffer) noexcept nogil:
        """The buffer has one coordinate after another, each without the axes that repeat it."""
        cdef Tile distinct
        cdef int k
        if operand != INDICES:
            return StagedStep.fill_buffer(self, tile, operand, buffer)
        distinct = tile[0]
        for k in range(self.nest.rank):
            distinct.count[k] = tile.count[k] if self.nest.axes[k].stride[INDICES] else 1
        for k in range(self.depth):
            distinct.base[INDICES] = tile.base[INDICES] + k * self.indices.strides[0]
            if StagedStep.fill_buffer(self, &distinct, INDICES, buffer):
                return NO_MEMORY
            buffer += self.staged_coordinate_bytes()
        return 0

    cdef inline int64_t staged_coordinate_bytes(self) noexcept nogil:
        return 8 * ceiling(self.tile_size, size_of(self.nest.axes, self.block_rank))

    cdef int64_t lay_out(self, Nest* box, const Tile* tile) noexcept nogil:
        """Make a nest of at least three axes of the tile's blocks, and return a block's bytes."""
        cdef int64_t item_stride = self.indexed.element.size, index_stride = 8
        cdef Axis axis
        clear_nest(box)
        for k in range(self.nest.rank):
            axis = self.nest.axes[k]
            axis.extent = tile.count[k]
            if self.stagings[self.plain_side].is_used:
                axis.stride[self.plain_side] = item_stride
                item_stride *= axis.extent
            if self.stagings[INDICES].is_used and axis.stride[INDICES]:
                axis.stride[INDICES] = index_stride
                index_stride *= axis.extent
            if k >= self.block_rank:
                add_axis(box, axis)
        merge_axes(box)
        while box.rank < 3:
            append_axis(box, new_axis(1, 0, 0))
        return self.indexed.element.size * product(tile.count, self.block_rank)

    cdef inline IndexedAxis kernel_axis(self, const Axis* axis) noexcept nogil:
        return IndexedAxis(
            axis.extent, axis.stride[self.plain_side], axis.stride[self.indexed_side],
            axis.stride[INDICES],
        )

    cdef bint move_tile(self, const Tile* tile, char* scratch, Share share) noexcept nogil:
        cdef int plain = self.plain_side, indexed = self.indexed_side
        cdef IndexedMove move
        cdef Cursor layer
        cdef Nest box
        move.item = self.lay_out(&box, tile)
        move.columns, move.rows = self.kernel_axis(&box.axes[0]), self.kernel_axis(&box.axes[1])
        move.depth, move.wraps = self.depth, self.indices.element.number < UINT8
        move.extents, move.strides = self.indexed.shape, self.indexed.strides
        move.coordinate_stride = self.indices.strides[0]
        if self.stagings[INDICES].is_used:
            move.coordinate_stride = self.staged_coordinate_bytes()
        seek(&layer, box.axes + 2, box.rank - 2, 0)
        for _ in range(size_of(layer.axes, layer.rank)):
            move.plain = self.items_of(tile, plain, scratch) + offset_at(&layer, plain, NULL)
            move.indexed = tile.base[indexed] + offset_at(&layer, indexed, NULL)
            move.indices = self.items_of(tile, INDICES, scratch) + offset_at(&layer, INDICES, NULL)
            if not (
                self.kernels.selecting.take(&move) if plain == TARGET
                else self.kernels.selecting.put(&move) if share.parts == 1
                else self.kernels.selecting.put_part(&move, share.part, share.parts)
            ):
                return False
            advance(&layer, 1)
        return True


cdef inline int64_t broadcast_stride(const View* view, int axis, int64_t extent) except? -1:
    require(view.shape[axis] in (1, extent), "a step's view does not broadcast to the other")
    return view.strides[axis] if view.shape[axis] > 1 else 0


@cython.final
@cython.internal
cdef class TakeStep(CoordinateStep):
    cdef int prepare(self) except -1:
        return self.plan(TARGET)


@cython.final
@cython.internal
cdef class PutStep(CoordinateStep):
    """Tiles that may write the same element make a group, which one thread runs in order.

    If there is only one, of wide blocks, each thread goes through it for its part of the target.
    """

    cdef int64_t group_tiles
    cdef bint shares_target

    cdef int prepare(self) except -1:
        cdef int64_t groups, block
        cdef int rank
        self.plan(SOURCE)
        if self.is_empty:
            return 0
        groups, rank = self.work.tiles, self.nest.rank
        # Along the slowest axes that move through the target, tiles cannot meet.
        while self.nest.rank and self.nest.axes[self.nest.rank - 1].stride[TARGET]:
            self.nest.rank -= 1
        self.group_tiles, self.nest.rank = count_tiles(&self.nest), rank
        groups //= self.group_tiles
        block = size_of(self.nest.axes, self.block_rank) * self.target.element.size
        self.shares_target = groups == 1 and block >= WIDE_BLOCK_BYTES
        self.work = plan_work(
            MAX_PARTS if self.shares_target else groups, self.bytes, True, self.scratch_bytes
        )
        return 0

    cdef int run(self, Call* call) noexcept nogil:
        cdef Work work = self.work
        if self.shares_target:
            work.tiles = work.most_threads = call.setting = threads_for(&self.work)
        return self.share(call, &work)

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        cdef Chunk whole = Chunk(0, self.group_tiles, chunk.scratch)
        cdef int64_t part
        if not self.shares_target:
            chunk.first, chunk.stop = chunk.first * self.group_tiles, chunk.stop * self.group_tiles
            return self.run_tiles(call, chunk, Share(0, 1))
        if chunk.stop - chunk.first == call.setting:  # This thread has every part.
            return self.run_tiles(call, whole, Share(0, 1))
        for part in range(chunk.first, chunk.stop):
            failure = self.run_tiles(call, whole, Share(part, call.setting))
            if failure:
                return failure
        return 0


STEP_TYPES[index_steps.Take] = TakeStep
STEP_TYPES[index_steps.Put] = PutStep
