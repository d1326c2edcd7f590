# The step that gives each array of a list its own slot, with a fill around it.

cdef enum:
    AT_START = 0
    AFTER_CENTER = 2
    AT_END = 3
    LEAST_ROW_BYTES = 64  # shorter rows are better left to a mover


@cython.final
@cython.internal
cdef class PlaceStep(ListStep):
    cdef int lead
    cdef const int64_t* axes
    cdef const int64_t* alignments
    cdef const View* fill
    cdef const View* constant
    # For each axis of a slot: the steps along the item's axis that it takes at once, if it is one
    # of several that split that axis, and else 0.
    cdef int64_t units[2 * MAX_RANK]
    cdef int64_t slot_bytes  # if a slot can be written from start to end, row by row; else 0

    cdef int prepare(self, const View* fields) except -1:
        cdef int64_t slots = 1
        cdef int k, other
        self.bind(fields, fields[2].number, SOURCE)
        if not (
            0 <= fields[3].number <= self.rank <= self.whole.rank <= 2 * MAX_RANK
            and fields[4].rank == fields[5].rank == self.rank - fields[3].number
        ):
            refuse_step()
        self.lead = <int>fields[3].number
        self.axes, self.alignments = fields[4].shape, fields[5].shape
        self.fill, self.constant = &fields[6], &fields[7]
        read_stage(&self.stage, self.piece.element, self.whole, &fields[8])
        require_shape(self.fill, self.whole)
        if self.fill.buffer != ABSENT:
            require_convertible(self.fill.element, self.whole.element)
        if self.constant.buffer != ABSENT and (
            self.constant.rank or self.constant.element.size != self.piece.element.size
        ):
            refuse_step()
        if self.is_empty:
            return 0
        for k in range(self.lead):
            slots *= self.whole.shape[k]
        if slots != self.length:
            refuse_step()
        for k in range(self.rank - self.lead):
            for other in range(self.rank - self.lead):
                if other != k and self.axes[other] == self.axes[k] >= 0:
                    self.units[k] = max(self.units[k], 1) * (
                        self.whole.shape[self.lead + other] if other > k else 1
                    )
        if self.lead == 1 and self.fill.buffer == self.constant.buffer == ABSENT:
            self.choose_grouping(0, self.length)
            for k in range(2):
                self.groups &= not (self.stage.views[k] and self.stage.views[k].strides[0])
        self.slot_bytes = self.bytes_of_plain_slot()
        return 0

    cdef int64_t bytes_of_plain_slot(self) noexcept:
        """Of one that is dense, has one value for a fill, and takes the item's own bits."""
        cdef int64_t size = self.whole.element.size
        cdef Stage filling
        start_stage(&filling, self.fill.element, self.whole.element)
        if self.fill.buffer < 0 or self.piece.rank or self.rank == self.lead or 8 % size:
            return 0
        if not (keeps_bits(&self.stage) and keeps_bits(&filling)):
            return 0
        for k in reversed(range(self.lead, self.rank)):
            if self.whole.strides[k] != size or self.fill.strides[k] or self.units[k - self.lead]:
                return 0
            if self.axes[k - self.lead] < 0:
                return 0
            size *= self.whole.shape[k]
        return size if self.constant.buffer == ABSENT or self.whole.element.size == 1 else 0

    cdef inline bint goes_by_rows(self, const Item* item, int64_t limit) noexcept nogil:
        cdef int64_t size = self.whole.element.size, last
        if not self.slot_bytes or item.kind != self.kind:
            return False
        if limit > 1 and self.slot_bytes >= thresholds.thread_bytes:
            return False
        last = self.axes[self.rank - self.lead - 1]
        if self.rank > self.lead + 1 and shape_of_item(item)[last] * size < LEAST_ROW_BYTES:
            return False
        return self.constant.buffer != ABSENT or shape_of_item(item)[item.rank + last] == size

    cdef bint move(
        self, const Call* call, int64_t first, int64_t count, int64_t limit
    ) noexcept nogil:
        if not self.goes_by_rows(item_at(call, first), limit):
            return ListStep.move(self, call, first, count, limit) and self.surround(
                call, first, limit
            )
        self.write_rows(call, item_at(call, first))
        return True

    cdef void write_rows(self, const Call* call, const Item* item) noexcept nogil:
        cdef Axis rows[2 * MAX_RANK]
        cdef int64_t counters[2 * MAX_RANK]
        cdef int64_t extent = 0, count = 1, size = self.whole.element.size
        cdef int k, last = self.rank - self.lead - 1
        cdef uint64_t pattern
        cdef char* fill = start_of(self.fill, call) + self.slot_offset(self.fill, item.position)
        cdef char* slot = start_of(self.whole, call) + self.slot_offset(self.whole, item.position)
        cdef char* written = slot
        cdef int64_t target = 0, source = item.address + self.piece.offset
        for k in range(8):
            (<char*>&pattern)[k] = fill[k & (size - 1)]
        for k in range(last + 1):
            extent, counters[k] = shape_of_item(item)[self.axes[k]], 0
            rows[k] = new_axis(
                extent, shape_of_item(item)[item.rank + self.axes[k]],
                self.whole.strides[self.lead + k],
            )
            target += self.start_in_slot(extent, k) * rows[k].stride[TARGET]
            count *= extent if k < last else min(extent, 1)
        for _ in range(count):
            fill_gap(written, slot + target, pattern)
            if self.constant.buffer == ABSENT:
                copy_bytes(slot + target, <char*><uintptr_t>source, extent * size)
            else:
                memset(slot + target, start_of(self.constant, call)[0], extent)
            written = slot + target + extent * size
            for k in reversed(range(last)):
                counters[k] += 1
                if counters[k] < rows[k].extent:
                    source += rows[k].stride[SOURCE]
                    target += rows[k].stride[TARGET]
                    break
                source -= (counters[k] - 1) * rows[k].stride[SOURCE]
                target -= (counters[k] - 1) * rows[k].stride[TARGET]
                counters[k] = 0
        fill_gap(written, slot + self.slot_bytes, pattern)

    cdef str describe(self, const Call* call):
        if self.goes_by_rows(item_at(call, 0), call.thread_limit):
            threads = self.threads_sharing_items(call)
            return f"{self.length} items, shared among threads={threads}; the first: row by row"
        return ListStep.describe(self, call)

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef int64_t k
        for k in range(0 if self.is_empty else call.item_count):
            item_at(call, k).position = call.first_item + k
            if not self.fits(item_at(call, k)):
                fault.extent = True
                return False
        return True

    cdef inline bint fits(self, const Item* item) noexcept nogil:
        cdef const int64_t* slot = self.whole.shape + self.lead
        cdef int64_t extent
        for k in range(self.rank - self.lead):
            if self.axes[k] >= item.rank:
                return False
            if self.axes[k] < 0:
                continue
            extent = shape_of_item(item)[self.axes[k]]
            if self.units[k] * slot[k] > extent or (not self.units[k] and extent > slot[k]):
                return False
            if not self.units[k] and extent < slot[k] and self.fill.buffer == ABSENT:
                return False
        return True

    cdef inline int64_t extent_in_slot(self, const Item* item, int k) noexcept nogil:
        if self.axes[k] < 0 or self.units[k]:
            return self.whole.shape[self.lead + k]
        return shape_of_item(item)[self.axes[k]]

    cdef inline int64_t start_in_slot(self, int64_t extent, int k) noexcept nogil:
        cdef int64_t spare = self.whole.shape[self.lead + k] - extent
        if self.alignments[k] == AT_START or self.alignments[k] == AT_END:
            return spare if self.alignments[k] == AT_END else 0
        return (spare + (self.alignments[k] == AFTER_CENTER)) // 2

    cdef inline int64_t slot_offset(self, const View* view, int64_t slot) noexcept nogil:
        cdef int64_t offset = 0
        for k in range(self.lead - 1, 0, -1):
            offset += slot % view.shape[k] * view.strides[k]
            slot //= view.shape[k]
        return offset + slot * view.strides[0] if self.lead else 0

    cdef int64_t locate(
        self, const Call* call, int64_t position, Nest* nest, Operands* operands
    ) noexcept nogil:
        cdef const Item* item = item_at(call, position)
        cdef const int64_t* strides = shape_of_item(item) + item.rank
        cdef bint is_read = self.constant.buffer == ABSENT
        cdef Axis axis
        cdef int64_t extent, start
        cdef int k, operand
        if not is_read:
            operands.base[SOURCE] = start_of(self.constant, call)
        operands.base[TARGET] += self.slot_offset(self.whole, item.position)
        for k in range(2):
            if self.stage.views[k]:
                operands.base[SCALE + k] += self.slot_offset(self.stage.views[k], item.position)
        for k in reversed(range(self.rank - self.lead)):
            extent = self.extent_in_slot(item, k)
            axis = staged_axis(
                &self.stage, self.lead + k, extent, 0, self.whole.strides[self.lead + k]
            )
            if is_read and self.axes[k] >= 0 and extent > 1:
                axis.stride[SOURCE] = strides[self.axes[k]] * max(self.units[k], 1)
            start = self.start_in_slot(extent, k)
            for operand in range(TARGET, OPERANDS):
                operands.base[operand] += start * axis.stride[operand]
            add_axis(nest, axis)
        return self.whole.strides[0] if self.lead else 0

    cdef bint surround(self, const Call* call, int64_t position, int64_t limit) noexcept nogil:
        """Fill the slabs before and after the item on each axis, within it on the earlier axes."""
        cdef const Item* item = item_at(call, position)
        cdef const View* fill = self.fill
        cdef const View* whole = self.whole
        cdef int64_t box[2 * MAX_RANK]
        cdef int64_t extent, start, first, side
        cdef int k, axis, rank = whole.rank - self.lead
        cdef char* source
        cdef char* target
        cdef Stage stage
        cdef Nest nest
        if fill.buffer == ABSENT or item.kind != self.kind:
            return True
        start_stage(&stage, fill.element, whole.element)
        source = start_of(fill, call) + self.slot_offset(fill, item.position)
        target = start_of(whole, call) + self.slot_offset(whole, item.position)
        copy_bytes(box, whole.shape + self.lead, 8 * rank)
        for k in range(self.rank - self.lead):
            axis, extent = self.lead + k, self.extent_in_slot(item, k)
            start = self.start_in_slot(extent, k)
            for side in range(2):
                first = start + extent if side else 0
                box[k] = whole.shape[axis] - first if side else start
                if not box[k]:
                    continue
                clear_nest(&nest)
                add_paired_axes(
                    &nest, rank, box, fill.strides + self.lead, whole.strides + self.lead
                )
                if not copy_now(
                    &nest,
                    &stage,
                    operands_at(
                        source + first * fill.strides[axis], target + first * whole.strides[axis]
                    ),
                    limit,
                ):
                    return False
            if not extent:
                break
            box[k] = extent
            source += start * fill.strides[axis]
            target += start * whole.strides[axis]
        return True


cdef inline void fill_gap(char* start, char* stop, uint64_t pattern) noexcept nogil:
    """The pattern holds whole elements, and so does the gap."""
    cdef int64_t k, size = stop - start
    if pattern == (pattern & 0xFF) * <uint64_t>0x0101010101010101:
        memset(start, <int>(pattern & 0xFF), size)
        return
    for k in range(size >> 3):
        copy_bytes(start + 8 * k, &pattern, 8)
    copy_bytes(stop - (size & 7), &pattern, size & 7)


STEP_TYPES[steps.Place] = PlaceStep
