# Choosing each element from one of two arrays. A tile's inputs are read before its target is
# written, so any of them may be the target.

cdef enum:
    OTHER = SCALE
    CONDITION = OFFSET


@cython.final
@cython.internal
cdef class SelectStep(StagedStep):
    cdef const View* views[OPERANDS]

    cdef int prepare(self) except -1:
        self.take_source_and_target()
        cdef Element wanted[OPERANDS]
        cdef Element chosen = native_element(self.target.element.number, self.target.element.size)
        cdef Axis axis = new_axis(1, 0, 0)
        cdef int k, operand
        self.views[SOURCE], self.views[TARGET] = self.source, self.target
        self.views[OTHER] = self.take_input("other")
        self.views[CONDITION] = self.take_input("condition")
        wanted[SOURCE] = wanted[TARGET] = wanted[OTHER] = chosen
        wanted[CONDITION] = flag_element(self.views[CONDITION].element)
        for operand in range(OPERANDS):
            require_shape(self.views[operand], self.target)
            require_convertible(self.views[operand].element, wanted[operand])
        if self.is_empty:
            return 0
        for k in reversed(range(self.target.rank)):
            axis.extent = self.target.shape[k]
            for operand in range(OPERANDS):
                axis.stride[operand] = self.views[operand].strides[k]
            add_axis(&self.nest, axis)
        order_by_target(&self.nest)
        self.cut(staged_bytes() // chosen.size)
        for operand in range(OPERANDS):
            self.stage_as(operand, wanted[operand])
        self.bytes = count_of(self.target) * (2 * chosen.size + 1)
        self.work = plan_work(count_tiles(&self.nest), self.bytes, False, self.scratch_bytes)
        return 0

    cdef void stage_as(self, int operand, Element wanted) noexcept nogil:
        cdef Element own = self.views[operand].element
        self.stage(
            operand, wanted if operand == TARGET else own, own if operand == TARGET else wanted,
            is_dense(self.nest.axes, self.tile_rank, operand, own.size),
            self.tile_size * wanted.size,
        )

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        cdef Operands operands = operands_at(NULL, NULL)
        cdef Staged held[OPERANDS]
        cdef Tile tile
        cdef int operand
        for operand in range(OPERANDS):
            operands.base[operand] = start_of(self.views[operand], call)
            held[operand] = Staged(NULL, 0)
        follow_flips(&operands, &self.nest)
        start_tiles(&tile, &self.nest, &operands, chunk.first, chunk.stop)
        while next_tile(&tile):
            for operand in range(OPERANDS):
                if operand != TARGET and self.read(&tile, operand, chunk.scratch, &held[operand]):
                    return NO_MEMORY
            self.kernels.select(
                self.items_of(&tile, TARGET, chunk.scratch),
                self.items_of(&tile, SOURCE, chunk.scratch),
                self.items_of(&tile, OTHER, chunk.scratch),
                self.items_of(&tile, CONDITION, chunk.scratch),
                product(tile.count, self.nest.rank), self.target.element.size,
            )
            if self.write(&tile, chunk.scratch):
                return NO_MEMORY
        return 0


cdef inline Element flag_element(Element condition) noexcept nogil:
    """The kernels take any byte that is not zero for true, so integers of one byte need no cast."""
    return condition if condition.number in (INT8, UINT8) else native_element(BOOLEAN, 1)


STEP_TYPES[index_steps.Select] = SelectStep
