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


@cython.internal
cdef class StagedStep(Step):
    cdef const SelectingKernels* kernels
    cdef Nest nest
    cdef Staging stagings[OPERANDS]
    cdef int64_t tile_size, scratch_bytes
    cdef int tile_rank  # Every slower axis has one position in a tile.

    cdef void cut(self, int64_t elements) noexcept nogil:
        cut_tiles(&self.nest, max(1, elements))
        self.kernels, self.tile_size = &kernels_by_level[level].selecting, 1
        for k in range(self.nest.rank):
            self.tile_size *= self.nest.axes[k].tile
            self.tile_rank += self.nest.axes[k].tile > 1

    cdef void stage(
        self, int operand, Element source, Element target, bint is_in_order, int64_t size
    ) noexcept nogil:
        """Give the operand a buffer of this size, unless it is in order and keeps its bits."""
        cdef Staging* staging = &self.stagings[operand]
        staging.stage = plain_stage(source, target)
        staging.is_used = not (is_in_order and keeps_bits(&staging.stage))
        if staging.is_used:
            staging.place = self.scratch_bytes
            self.scratch_bytes += rounded_up(size, LINE)

    cdef inline char* items_of(self, const Tile* tile, int operand, char* scratch) noexcept nogil:
        cdef const Staging* staging = &self.stagings[operand]
        return scratch + staging.place if staging.is_used else tile.base[operand]

    cdef int read(self, const Tile* tile, int operand, char* scratch, Staged* held) noexcept nogil:
        cdef const Staging* staging = &self.stagings[operand]
        if not staging.is_used or is_held(held, tile, operand):
            return 0
        return self.fill_buffer(tile, operand, scratch + staging.place)

    cdef int fill_buffer(self, const Tile* tile, int operand, char* buffer) noexcept nogil:
        """One value, or one run, needs no job, whose planning a small call would notice."""
        cdef const Stage* stage = &self.stagings[operand].stage
        cdef int64_t size = stage.target.size, count = product(tile.count, self.tile_rank)
        cdef bint is_one_value = True
        cdef Conversion conversion
        for k in range(self.tile_rank):
            is_one_value &= self.nest.axes[k].stride[operand] == 0
        if not is_one_value and count > tile.count[0]:
            return copy_tile(tile, operand, stage, buffer, TARGET, tile.count[0] * size)
        conversion = plan_conversion(stage.source, stage.target)
        convert_strided(
            &conversion, buffer, size, tile.base[operand], self.nest.axes[0].stride[operand],
            1 if is_one_value else count,
        )
        if is_one_value and count > 1:
            conversion.kernels.move_strided(buffer + size, size, buffer, 0, count - 1, size)
        return 0

    cdef int write(self, const Tile* tile, char* scratch) noexcept nogil:
        cdef const Staging* staging = &self.stagings[TARGET]
        if not staging.is_used:
            return 0
        return copy_tile(
            tile, TARGET, &staging.stage, scratch + staging.place, SOURCE,
            tile.count[0] * staging.stage.source.size,
        )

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
