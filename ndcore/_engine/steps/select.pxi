# Choosing each element from one of two arrays. A tile's inputs are read before its target is
# written, so any of them may be the target.

cdef enum:
    OTHER = SCALE
    CONDITION = OFFSET


@cython.final
@cython.internal
cdef class SelectStep(StagedStep):
    cdef int prepare(self) except -1:
        self.take_source_and_target()
        cdef Element wanted[OPERANDS]
        cdef Element chosen = native_element(self.target.element.number, self.target.element.size)
        cdef int k
        self.views[OTHER] = self.take_input("other")
        self.views[CONDITION] = self.take_input("condition")
        wanted[SOURCE] = wanted[TARGET] = wanted[OTHER] = chosen
        wanted[CONDITION] = flag_element(self.views[CONDITION].element)
        for k in range(OPERANDS):
            require_shape(self.views[k], self.target)
            require_convertible(self.views[k].element, wanted[k])
        if self.is_empty:
            return 0
        self.nest_views(&self.nest)
        order_by_target(&self.nest)
        self.cut(staged_bytes() // chosen.size)
        for k in range(OPERANDS):
            in_order = is_dense(self.nest.axes, self.tile_rank, k, self.views[k].element.size)
            self.stage(k, wanted[k], in_order, self.tile_size * wanted[k].size)
        self.bytes = count_of(self.target) * (2 * chosen.size + 1)
        self.work = plan_work(count_tiles(&self.nest), self.bytes, False, self.scratch_bytes)
        return 0

    cdef bint move_tile(self, const Tile* tile, char* scratch, Share share) noexcept nogil:
        self.kernels.selecting.select(
            self.items_of(tile, TARGET, scratch), self.items_of(tile, SOURCE, scratch),
            self.items_of(tile, OTHER, scratch), self.items_of(tile, CONDITION, scratch),
            product(tile.count, self.nest.rank), self.target.element.size,
        )
        return True


cdef inline Element flag_element(Element condition) noexcept nogil:
    """The kernels take any byte that is not zero for true, so integers of one byte need no cast."""
    return condition if condition.number in (INT8, UINT8) else native_element(BOOLEAN, 1)


STEP_TYPES[index_steps.Select] = SelectStep
