# What the steps share whose kernels want adjacent items of one dtype. Such a step works a tile at a
# time, and an operand that is not as its kernel wants goes through a buffer, by an ordinary copy.

from ndcore._core import index_steps

cdef struct Staging:
    bint is_used
    Stage stage
    int64_t place  # The buffer lies here in a thread's scratch.

# This is what an input's buffer holds. A broadcast input is the same in many tiles.
cdef struct Staged:
    const char* origin
    int64_t size

# A thread writes only the part of the target that has this number, out of so many.
cdef struct Share:
    int64_t part, parts


@cython.internal
cdef class StagedStep(Step):
    cdef Nest nest
    cdef Staging stagings[OPERANDS]
    cdef int64_t tile_size, scratch_bytes
    cdef int tile_rank  # Every slower axis has one position in a tile.

    cdef void cut(self, int64_t elements) noexcept nogil:
        cut_tiles(&self.nest, max(1, elements))
        self.tile_size = 1
        for k in range(self.nest.rank):
            self.tile_size *= self.nest.axes[k].tile
            self.tile_rank += self.nest.axes[k].tile > 1

    cdef void stage(self, int operand, Element wanted, bint in_order, int64_t size) noexcept nogil:
        """Give the operand a buffer of this size, unless it is in order and keeps its bits."""
        cdef Staging* staging = &self.stagings[operand]
        cdef Element own = self.views[operand].element
        staging.stage = plain_stage(wanted, own) if operand == TARGET else plain_stage(own, wanted)
        staging.is_used = not (in_order and keeps_bits(&staging.stage))
        if staging.is_used:
            staging.place = self.scratch_bytes
            self.scratch_bytes += round_up(size, LINE)

    cdef inline char* items_of(self, const Tile* tile, int operand, char* scratch) noexcept nogil:
        cdef const Staging* staging = &self.stagings[operand]
        return scratch + staging.place if staging.is_used else tile.base[operand]

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        return self.run_tiles(call, chunk, Share(0, 1))

    cdef int run_tiles(self, const Call* call, Chunk chunk, Share share) noexcept nogil:
        cdef const Staging* result = &self.stagings[TARGET]
        cdef Operands operands = self.operands(call)
        cdef Staged held[OPERANDS]
        cdef Tile tile
        cdef int k
        memset(held, 0, sizeof(held))
        follow_flips(&operands, &self.nest)
        start_tiles(&tile, &self.nest, &operands, chunk.first, chunk.stop)
        while next_tile(&tile):
            for k in range(OPERANDS):
                if k != TARGET and self.stagings[k].is_used and not is_held(&held[k], &tile, k):
                    if self.fill_buffer(&tile, k, self.items_of(&tile, k, chunk.scratch)):
                        return NO_MEMORY
            if not self.move_tile(&tile, chunk.scratch, share):
                return BAD_DATA
            if result.is_used and copy_tile(
                &tile, TARGET, &result.stage, chunk.scratch + result.place, SOURCE,
                tile.count[0] * result.stage.source.size,
            ):
                return NO_MEMORY
        return 0

    cdef bint move_tile(self, const Tile* tile, char* scratch, Share share) noexcept nogil:
        """Run the kernel on the tile's ``items_of`` each operand. Return false for bad data."""
        return True

    cdef int fill_buffer(self, const Tile* tile, int operand, char* buffer) noexcept nogil:
        """One value, or one run, needs no job, whose planning a small call would notice."""
        cdef const Stage* stage = &self.stagings[operand].stage
        cdef int64_t size = stage.target.size, count = product(tile.count, self.tile_rank)
        cdef bint is_one_value = is_dense(self.nest.axes, self.tile_rank, operand, 0)
        cdef Conversion conversion
        if not is_one_value and count > tile.count[0]:
            return copy_tile(tile, operand, stage, buffer, TARGET, tile.count[0] * size)
        conversion = plan_conversion(stage.source, stage.target)
        convert_strided(
            &conversion, buffer, size, tile.base[operand], self.nest.axes[0].stride[operand],
            1 if is_one_value else count,
        )
        if is_one_value and count > 1:
            self.kernels.move_strided(buffer + size, size, buffer, 0, count - 1, size)
        return 0

    cdef str describe(self, const Call* call):
        cdef int staged = 0
        for k in range(OPERANDS):
            staged += self.stagings[k].is_used
        return f"{staged} operands through buffers, {Step.describe(self, call)}"


cdef inline int64_t staged_bytes() noexcept nogil:
    """Up to four buffers of this size share the caches with what passes through them."""
    return thresholds.tile_bytes // 4


cdef inline bint is_held(Staged* held, const Tile* tile, int operand) noexcept nogil:
    """If the tile is not, this notes that it will be. A short tile is the start of a whole one."""
    cdef int64_t size = product(tile.count, tile.nest.rank)
    if held.origin == tile.base[operand] and size <= held.size:
        return True
    held[0] = Staged(tile.base[operand], size)
    return False
