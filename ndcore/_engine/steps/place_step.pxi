# The step that gives each array of a list its own slot, with a fill around it.

cdef enum:
    AT_START = 0
    AFTER_CENTER = 2
    AT_END = 3
    LEAST_ROW_BYTES = 64  # Shorter rows are better left to a mover.


@cython.final
@cython.internal
cdef class PlaceStep(ListStep):
    cdef int lead, slot_rank
    cdef const int64_t* axes
    cdef const int64_t* alignments
    cdef const int64_t* slot_shape
    cdef const View* fill
    cdef const View* constant
    # Where several axes of a slot split one of the item's, each takes so many of its steps at once.
    # The others have 0 here.
    cdef int64_t units[2 * MAX_RANK]
    cdef int64_t slot_bytes  # It is 0 unless a slot can be written from start to end, row by row.

    cdef int prepare(self) except -1:
        self.take_piece(self.take_output("target"), self.take_integer("kind"))
        self.take_stage()
        self.lead = <int>self.take_integer("lead", self.rank)
        self.slot_rank, self.slot_shape = self.rank - self.lead, self.target.shape + self.lead
        self.axes = self.take_integers("axes", self.slot_rank)
        self.alignments = self.take_integers("alignments", self.slot_rank)
        self.fill, self.constant = self.take_optional("fill"), self.take_optional("constant")
        require(self.target.rank <= 2 * MAX_RANK, "a step's slots have too many axes")
        require_shape(self.fill, self.target)
        if self.fill:
            require_convertible(self.fill.element, self.target.element)
        if self.constant:
            require(
                not self.constant.rank and self.constant.element.size == self.source.element.size,
                "a step's constant is not one element of the items",
            )
        if self.is_empty:
            return 0
        require(product(self.target.shape, self.lead) == self.length, "an item has no slot")
        for k in range(self.slot_rank):
            for other in range(self.slot_rank):
                if other != k and self.axes[other] == self.axes[k] >= 0:
                    self.units[k] = max(self.units[k], 1)
                    self.units[k] *= self.slot_shape[other] if other > k else 1
        if self.lead == 1 and not (self.fill or self.constant):
            self.choose_grouping(0)
            slots = self.axis_of_views(0, self.length)
            self.groups &= not varies_factors(&slots)
        self.slot_bytes = self.bytes_of_plain_slot()
        return 0

    cdef int64_t bytes_of_plain_slot(self) noexcept:
        """A plain slot is dense, has one value for a fill, and takes the item's own bits."""
        cdef int64_t k, size = self.target.element.size
        if not self.fill or self.source.rank or not self.slot_rank or 8 % size:
            return 0
        if not (keeps_bits(&self.stage) and has_same_bits(self.fill.element, self.target.element)):
            return 0
        if self.constant and size > 1:
            return 0
        for k in reversed(range(self.slot_rank)):
            if self.target.strides[self.lead + k] != size or self.fill.strides[self.lead + k]:
                return 0
            if self.units[k] or self.axes[k] < 0:
                return 0
            size *= self.slot_shape[k]
        return size

    cdef inline bint goes_by_rows(self, const Call* call, const Item* item) noexcept nogil:
        cdef int64_t size = self.target.element.size, last
        cdef Work sharing
        if not self.slot_bytes or item.kind != self.kind:
            return False
        if self.slot_bytes >= thresholds.thread_bytes and shared_load(&thread_limit) > 1:
            # Threads that do not share the items can share a job, but not these rows.
            sharing = self.plan_sharing(call)
            if threads_for(&sharing) == 1:
                return False
        last = self.axes[self.slot_rank - 1]
        if self.slot_rank > 1 and shape_of_item(item)[last] * size < LEAST_ROW_BYTES:
            return False
        return self.constant != NULL or shape_of_item(item)[item.rank + last] == size

    cdef int move(self, const Call* call, int64_t first, int64_t count) noexcept nogil:
        cdef const Item* item = item_at(call, first)
        if not self.goes_by_rows(call, item):
            return ListStep.move(self, call, first, count) or self.surround(call, item)
        self.write_rows(call, item)
        return 0

    cdef void write_rows(self, const Call* call, const Item* item) noexcept nogil:
        cdef const int64_t* shape = shape_of_item(item)
        cdef const char* source = <char*><uintptr_t>item.address + self.source.offset
        cdef char* fill = self.slot_of(self.fill, call, item)
        cdef char* slot = self.slot_of(self.target, call, item)
        cdef char* corner = slot
        cdef char* written = slot
        cdef int k
        cdef int64_t extent, stride, size = self.target.element.size
        cdef Cursor layers
        cdef Nest nest
        clear_nest(&nest)
        for k in reversed(range(self.slot_rank)):
            extent, stride = shape[self.axes[k]], self.target.strides[self.lead + k]
            append_axis(&nest, new_axis(extent, shape[item.rank + self.axes[k]], stride))
            corner += self.start_in_slot(extent, k) * stride
        while nest.rank < 3:
            append_axis(&nest, new_axis(1, 0, 0))
        size *= nest.axes[0].extent
        seek(&layers, nest.axes + 2, nest.rank - 2, 0)
        for _ in range(size_of(layers.axes, layers.rank) if size else 0):
            read = source + offset_at(&layers, SOURCE, NULL)
            row = corner + offset_at(&layers, TARGET, NULL)
            for _ in range(nest.axes[1].extent):
                self.fill_gap(written, row, fill)
                if self.constant:
                    memset(row, start_of(self.constant, call)[0], size)
                else:
                    self.kernels.move_long(row, read, size)
                written = row + size
                read, row = read + nest.axes[1].stride[SOURCE], row + nest.axes[1].stride[TARGET]
            advance(&layers, 1)
        self.fill_gap(written, slot + self.slot_bytes, fill)

    cdef inline void fill_gap(self, char* start, char* stop, const char* fill) noexcept nogil:
        cdef int64_t size = self.target.element.size
        if size == 1:
            memset(start, fill[0], stop - start)
        elif start != stop:
            self.kernels.spread(start, 0, fill, 0, 1, (stop - start) // size, size)

    cdef str describe_first(self, const Call* call):
        if self.goes_by_rows(call, item_at(call, 0)):
            return "the first: row by row"
        return ListStep.describe_first(self, call)

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef int64_t k
        for k in range(0 if self.is_empty else call.item_count):
            item_at(call, k).position = call.first_item + k
            if not self.fits(item_at(call, k)):
                return False
        return True

    cdef inline bint fits(self, const Item* item) noexcept nogil:
        cdef int64_t extent, room
        for k in range(self.slot_rank):
            if self.axes[k] >= item.rank:
                return False
            if self.axes[k] < 0:
                continue
            extent, room = shape_of_item(item)[self.axes[k]], self.slot_shape[k]
            if self.units[k] * room > extent:
                return False
            if not self.units[k] and (extent > room or (extent < room and not self.fill)):
                return False
        return True

    cdef inline int64_t extent_in_slot(self, const Item* item, int k) noexcept nogil:
        if self.axes[k] < 0 or self.units[k]:
            return self.slot_shape[k]
        return shape_of_item(item)[self.axes[k]]

    cdef inline int64_t start_in_slot(self, int64_t extent, int k) noexcept nogil:
        cdef int64_t spare = self.slot_shape[k] - extent
        if self.alignments[k] == AT_START or self.alignments[k] == AT_END:
            return spare if self.alignments[k] == AT_END else 0
        return (spare + (self.alignments[k] == AFTER_CENTER)) // 2

    cdef inline char* slot_of(
        self, const View* view, const Call* call, const Item* item
    ) noexcept nogil:
        cdef int64_t slot = item.position, offset = 0
        for k in range(self.lead - 1, 0, -1):
            offset += slot % view.shape[k] * view.strides[k]
            slot //= view.shape[k]
        return start_of(view, call) + (offset + slot * view.strides[0] if self.lead else 0)

    cdef int64_t locate(
        self, const Call* call, const Item* item, Nest* nest, Operands* operands
    ) noexcept nogil:
        cdef const int64_t* strides = shape_of_item(item) + item.rank
        cdef Axis axis
        cdef int64_t extent, start
        cdef int k, operand
        if self.constant:
            operands.base[SOURCE] = start_of(self.constant, call)
        for operand in range(TARGET, OPERANDS):
            if self.views[operand]:
                operands.base[operand] = self.slot_of(self.views[operand], call, item)
        for k in reversed(range(self.slot_rank)):
            extent = self.extent_in_slot(item, k)
            axis = self.axis_of_views(self.lead + k, extent)
            if not self.constant and self.axes[k] >= 0 and extent > 1:
                axis.stride[SOURCE] = strides[self.axes[k]] * max(self.units[k], 1)
            start = self.start_in_slot(extent, k)
            for operand in range(TARGET, OPERANDS):
                operands.base[operand] += start * axis.stride[operand]
            add_axis(nest, axis)
        return self.target.strides[0] if self.lead else 0

    cdef int surround(self, const Call* call, const Item* item) noexcept nogil:
        """Fill the slabs before and after the item on each axis, within it on the earlier axes."""
        if not self.fill or item.kind != self.kind:
            return 0
        cdef const int64_t* reads = self.fill.strides + self.lead
        cdef const int64_t* writes = self.target.strides + self.lead
        cdef char* source = self.slot_of(self.fill, call, item)
        cdef char* target = self.slot_of(self.target, call, item)
        cdef Stage stage = plain_stage(self.fill.element, self.target.element)
        cdef int64_t box[2 * MAX_RANK]
        cdef int64_t extent, start, first
        cdef int k, rank = self.target.rank - self.lead
        cdef Nest nest
        copy_bytes(box, self.slot_shape, 8 * rank)
        for k in range(self.slot_rank):
            extent = self.extent_in_slot(item, k)
            start = self.start_in_slot(extent, k)
            for is_after in range(2):
                first = start + extent if is_after else 0
                box[k] = self.slot_shape[k] - first if is_after else start
                if not box[k]:
                    continue
                clear_nest(&nest)
                add_paired_axes(&nest, rank, box, reads, writes)
                slab = operands_at(source + first * reads[k], target + first * writes[k])
                if copy_nest(&nest, &stage, slab):
                    return NO_MEMORY
            if not extent:
                break
            box[k], source, target = extent, source + start * reads[k], target + start * writes[k]
        return 0


STEP_TYPES[steps.Place] = PlaceStep
