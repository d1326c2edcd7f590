# The steps that go through a list of arrays. Each item's job is planned on the stack when its turn
# comes, so nothing that they keep grows with the list.

cdef enum:
    NARROW_BYTES = 256  # items this close together in the whole are best moved in one pass
    LARGE_BYTES = 4 << 20
    LIST_WINDOW = 2048  # items that are read before any of them is moved
    ITEM_COST = 256  # the bytes that could be copied in the time that it takes to start on an item

cdef struct Errand:
    PyObject* step
    const Call* call
    int64_t next_item, batch, failures


cdef inline Item* item_at(const Call* call, int64_t position) noexcept nogil:
    return <Item*>(call.item_words + call.item_starts[position])


cdef inline const int64_t* shape_of_item(const Item* item) noexcept nogil:
    return <const int64_t*>(item + 1)


cdef inline int64_t size_of_item(const Item* item) noexcept nogil:
    cdef uint64_t size = 1
    for k in range(item.rank):
        size *= <uint64_t>shape_of_item(item)[k]
    return <int64_t>size


cdef inline bint are_alike(const Item* first, const Item* second) noexcept nogil:
    return (
        first.kind == second.kind
        and first.rank == second.rank
        and same_words(shape_of_item(first), shape_of_item(second), 2 * first.rank)
    )


@cython.internal
cdef class ListStep(Step):
    cdef const View* piece
    cdef const View* whole
    cdef int rank  # of the whole, without the piece's axes
    cdef int64_t kind, length  # of the list
    cdef Stage stage
    cdef int item_side  # SOURCE or TARGET
    cdef bint is_narrow  # the items are interleaved, so threads that shared them would share lines
    cdef bint groups  # neighbours that are alike make one job, with a listed axis

    cdef int bind(self, const View* fields, int64_t kind, int item_side) except -1:
        self.piece, self.whole, self.kind, self.item_side = &fields[0], &fields[1], kind, item_side
        self.rank = self.whole.rank - self.piece.rank
        if self.piece.buffer != IN_ITEMS or self.whole.buffer < 0 or self.rank < 0:
            refuse_step()
        require_extents(self.piece.shape, self.whole.shape + self.rank, self.piece.rank, True)
        self.is_empty = is_void(self.whole)
        self.bytes = count_of(self.whole) * self.whole.element.size
        self.table_entries = 1 + min(self.length, LIST_WINDOW)
        return 0

    cdef void choose_grouping(self, int axis, int64_t slots) noexcept:
        """The items take ``slots`` positions of the axis in all."""
        cdef double spacing = <double>llabs(self.whole.strides[axis]) * slots / max(1, self.length)
        self.is_narrow = spacing < NARROW_BYTES and 4 * spacing * self.length <= self.bytes
        # Only as one job is a large result known to be large, and streamed.
        self.groups = self.is_narrow or (keeps_bits(&self.stage) and self.bytes > LARGE_BYTES)

    cdef int64_t locate(
        self, const Call* call, int64_t position, Nest* nest, Operands* operands
    ) noexcept nogil:
        """Add an item's axes, and move the operands from the whole's start to its place there.

        Returns the distance to the place of a next item that is alike.
        """
        return 0

    cdef inline bint arrange(
        self, const Call* call, int64_t first, int64_t count, Nest* nest, Operands* operands
    ) noexcept nogil:
        """False if there is nothing to move."""
        cdef const Item* item = item_at(call, first)
        cdef int64_t k, spacing
        if item.kind != self.kind:
            return False
        operands[0] = operands_at(
            <char*><uintptr_t>item.address + self.piece.offset, start_of(self.whole, call)
        )
        point_at_stage(operands, &self.stage, call)
        clear_nest(nest)
        add_paired_axes(
            nest, self.piece.rank, self.piece.shape, self.piece.strides,
            self.whole.strides + self.rank,
        )
        spacing = self.locate(call, first, nest, operands)
        if size_of(nest.axes, nest.rank) == 0:
            return False
        if count > 1:
            for k in range(count):
                call.table[1 + k] = item_at(call, first + k).address - item.address
            operands.listed[self.item_side] = call.table + 1
            add_axis(nest, new_axis(count, LISTED, spacing))
        if self.item_side == TARGET:
            operands.base[0], operands.base[1] = operands.base[1], operands.base[0]
            for k in range(nest.rank):
                spacing = nest.axes[k].stride[SOURCE]
                nest.axes[k].stride[SOURCE] = nest.axes[k].stride[TARGET]
                nest.axes[k].stride[TARGET] = spacing
        return True

    cdef bint move(
        self, const Call* call, int64_t first, int64_t count, int64_t limit
    ) noexcept nogil:
        cdef Nest nest
        cdef Operands operands
        if not self.arrange(call, first, count, &nest, &operands):
            return True
        return copy_now(&nest, &self.stage, operands, limit)

    cdef int64_t group_length(self, const Call* call, int64_t first) noexcept nogil:
        cdef const Item* item = item_at(call, first)
        cdef int64_t stop = first + 1
        cdef int64_t step = item_at(call, stop).position - item.position if (
            stop < call.item_count
        ) else 0
        if not self.groups or step != self.span_of(item):
            return 1
        while (
            stop < call.item_count
            and are_alike(item, item_at(call, stop))
            and item_at(call, stop).position == item.position + (stop - first) * step
        ):
            stop += 1
        return stop - first

    cdef int64_t span_of(self, const Item* item) noexcept nogil:
        """The positions that an item takes."""
        return 1

    cdef int threads_sharing_items(self, const Call* call) noexcept nogil:
        cdef int64_t each = self.bytes // self.length + ITEM_COST
        cdef int64_t share = max(1, thresholds.thread_bytes // 2)
        cdef int64_t threads = min(call.thread_limit, each * call.item_count // share)
        if threads < 2 or self.is_narrow or 2 * self.group_length(call, 0) > call.item_count:
            return 1
        # A few large items are better split, one after the other.
        return <int>threads if call.item_count >= 2 * threads or each < 2 * share else 1

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        cdef int threads = self.threads_sharing_items(call)
        cdef Errand errand
        cdef int64_t count, first = 0
        if threads > 1:
            errand = Errand(<PyObject*>self, call, 0, 1 + call.item_count // (16 * threads), 0)
            share_work(move_items, &errand, threads)
            return errand.failures == 0
        while first < call.item_count:
            count = self.group_length(call, first) if self.groups else 1
            if not self.move(call, first, count, call.thread_limit):
                return False
            first += count
        return True

    cdef error(self, Fault fault):
        return MemoryError() if not fault.extent else ExtentError("an item does not fit its place")

    cdef str describe(self, const Call* call):
        cdef Job job
        cdef Nest nest
        cdef Operands operands
        cdef int64_t count = self.group_length(call, 0)
        words = f"{self.length} items, shared among threads={self.threads_sharing_items(call)}"
        if not self.arrange(call, 0, count, &nest, &operands):
            return words
        plan_stage(&job, &nest, &self.stage)
        return f"{words}; the first {count}: {describe_job(&job)}"


cdef void move_items(void* argument, int seat) noexcept nogil:
    cdef Errand* errand = <Errand*>argument
    cdef int64_t position, first = shared_add(&errand.next_item, errand.batch)
    while first < errand.call.item_count:
        for position in range(first, min(first + errand.batch, errand.call.item_count)):
            if not (<ListStep>errand.step).move(errand.call, position, 1, 1):
                shared_add(&errand.failures, 1)
        first = shared_add(&errand.next_item, errand.batch)


@cython.internal
cdef class JoinStep(ListStep):
    cdef int axis
    cdef bint is_flat, is_fortran

    cdef int prepare(self, const View* fields) except -1:
        self.bind(fields, fields[2].number, SOURCE)
        self.is_flat, self.is_fortran = fields[4].number, fields[5].number
        return self.prepare_axis(fields[3].number)

    cdef int prepare_axis(self, int64_t axis) except -1:
        if not 0 <= axis < self.rank or (self.is_flat and self.rank != 1):
            refuse_step()
        self.axis = <int>axis
        require_convertible(self.piece.element, self.whole.element)
        if self.item_side == SOURCE:
            start_stage(&self.stage, self.piece.element, self.whole.element)
        else:
            start_stage(&self.stage, self.whole.element, self.piece.element)
        self.choose_grouping(self.axis, self.whole.shape[axis])
        return 0

    cdef int64_t span_of(self, const Item* item) noexcept nogil:
        return size_of_item(item) if self.is_flat else shape_of_item(item)[self.axis]

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef Item* item
        cdef int64_t k, position = call.table[0] if call.first_item else 0
        fault.extent = True
        for k in range(call.item_count):
            item = item_at(call, k)
            if not (self.is_flat or self.fits(item)):
                return False
            if self.item_side == SOURCE:
                item.position = position
                position += self.span_of(item)
            if not 0 <= item.position <= self.whole.shape[self.axis] - self.span_of(item):
                return False
        call.table[0], fault.extent = position, False
        return True

    cdef inline bint fits(self, const Item* item) noexcept nogil:
        for k in range(self.rank if item.rank == self.rank else 0):
            if k != self.axis and shape_of_item(item)[k] != self.whole.shape[k]:
                return False
        return item.rank == self.rank

    cdef int64_t locate(
        self, const Call* call, int64_t position, Nest* nest, Operands* operands
    ) noexcept nogil:
        cdef const Item* item = item_at(call, position)
        cdef const int64_t* shape = shape_of_item(item)
        cdef int64_t k, axis, stride = self.whole.strides[self.axis]
        operands.base[TARGET] += item.position * stride
        if not self.is_flat:
            add_paired_axes(nest, self.rank, shape, shape + self.rank, self.whole.strides)
            return shape[self.axis] * stride
        for k in range(item.rank):
            axis = k if self.is_fortran else item.rank - 1 - k
            add_axis(nest, new_axis(shape[axis], shape[item.rank + axis], stride))
            stride *= shape[axis]
        return stride


@cython.final
@cython.internal
cdef class CutStep(JoinStep):
    cdef int prepare(self, const View* fields) except -1:
        self.bind(fields, 0, TARGET)
        return self.prepare_axis(fields[2].number)


STEP_TYPES[steps.Join] = JoinStep
STEP_TYPES[steps.Cut] = CutStep
