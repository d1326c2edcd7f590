# The steps that go through a list of arrays. Each item's job is planned on the stack when its turn
# comes, so nothing that they keep grows with the list.

cdef enum:
    NARROW_BYTES = 256  # Items this close together in the target are best moved in one pass.
    FEW_ITEMS = 5
    LARGE_BYTES = 4 << 20
    LIST_WINDOW = 2048  # This many items are read before any of them is moved.
    ITEM_COST = 256  # This many bytes could be copied in the time that it takes to start an item.


cdef inline Item* item_at(const Call* call, int64_t position) noexcept nogil:
    return <Item*>(call.item_words + call.item_starts[position])


cdef inline const int64_t* shape_of_item(const Item* item) noexcept nogil:
    return <const int64_t*>(item + 1)


cdef inline int64_t size_of_item(const Item* item) noexcept nogil:
    return product(shape_of_item(item), item.rank)


cdef inline bint are_alike(const Item* first, const Item* second) noexcept nogil:
    return (
        first.kind == second.kind
        and first.rank == second.rank
        and same_words(shape_of_item(first), shape_of_item(second), 2 * first.rank)
    )


@cython.internal
cdef class ListStep(CopyingStep):
    """Its source is the piece of each item's elements, and its target is the whole."""

    cdef int rank  # The target has this many axes before those of the piece.
    cdef int64_t kind, length
    cdef bint runs_backwards  # The whole is read, and the items are written.
    cdef bint is_narrow  # The items are interleaved, so threads that shared them would share lines.
    cdef bint groups  # Neighbours that are alike make one job, with a listed axis.

    cdef int take_piece(self, const View* whole, int64_t kind) except -1:
        cdef const View* piece = self.take("piece")
        self.source, self.target, self.kind, self.rank = piece, whole, kind, whole.rank - piece.rank
        self.views[TARGET] = whole
        require(piece.buffer == IN_ITEMS, "a step's piece is not in the items of the list")
        require(
            self.rank >= 0 and same_words(piece.shape, whole.shape + self.rank, piece.rank),
            "a step's piece does not have the last axes of the whole",
        )
        self.is_empty = is_void(whole)
        self.bytes = count_of(whole) * whole.element.size
        self.table_entries = 1 + min(self.length, LIST_WINDOW)
        return 0

    cdef void choose_grouping(self, int axis) noexcept:
        cdef double span = <double>llabs(self.target.strides[axis]) * self.target.shape[axis]
        self.is_narrow = span < NARROW_BYTES * max(1, self.length) and 4 * span <= self.bytes
        # Only as one job is a large result known to be large, and streamed.
        self.groups = self.is_narrow or (keeps_bits(&self.stage) and self.bytes > LARGE_BYTES)

    cdef int64_t locate(
        self, const Call* call, const Item* item, Nest* nest, Operands* operands
    ) noexcept nogil:
        """Add an item's axes, and move the operands from the whole's start to its place there.

        Return the distance to the place of a next item that is alike.
        """
        return 0

    cdef inline bint arrange(
        self, const Call* call, int64_t first, int64_t count, Nest* nest, Operands* operands
    ) noexcept nogil:
        """Return false if there is nothing to move."""
        cdef const Item* item = item_at(call, first)
        cdef const View* piece = self.source
        cdef int64_t k, spacing
        cdef int64_t* strides
        if item.kind != self.kind:
            return False
        operands[0] = self.operands(call)
        operands.base[SOURCE] = <char*><uintptr_t>item.address + piece.offset
        clear_nest(nest)
        add_paired_axes(
            nest, piece.rank, piece.shape, piece.strides, self.target.strides + self.rank
        )
        spacing = self.locate(call, item, nest, operands)
        if count > 1:
            for k in range(count):
                call.table[1 + k] = item_at(call, first + k).address - item.address
            operands.listed[SOURCE] = operands.listed[TARGET] = call.table + 1
            add_axis(nest, new_axis(count, LISTED, spacing))
        if self.runs_backwards:
            operands.base[0], operands.base[1] = operands.base[1], operands.base[0]
            for k in range(nest.rank):
                strides = nest.axes[k].stride
                strides[SOURCE], strides[TARGET] = strides[TARGET], strides[SOURCE]
        return size_of(nest.axes, nest.rank) != 0

    cdef int move(self, const Call* call, int64_t first, int64_t count) noexcept nogil:
        cdef Nest nest
        cdef Operands operands
        if not self.arrange(call, first, count, &nest, &operands):
            return 0
        return copy_nest(&nest, &self.stage, operands)

    cdef int64_t group_length(self, const Call* call, int64_t first) noexcept nogil:
        cdef const Item* item = item_at(call, first)
        cdef int64_t stop = first + 1, span = self.span_of(item) if self.groups else 0
        while (
            self.groups
            and stop < call.item_count
            and are_alike(item, item_at(call, stop))
            and item_at(call, stop).position == item.position + (stop - first) * span
        ):
            stop += 1
        # A few that leave gaps between them cannot be shuffled, and are quicker one by one.
        if self.is_narrow and stop - first < min(call.item_count, FEW_ITEMS):
            return 1
        return stop - first

    cdef int64_t span_of(self, const Item* item) noexcept nogil:
        """Return the number of positions that an item takes."""
        return 1

    cdef Work plan_sharing(self, const Call* call) noexcept nogil:
        """Threads share the items, unless they do better by sharing each item's job."""
        cdef int64_t count = call.item_count, each = self.bytes // self.length + ITEM_COST
        cdef Work work = plan_work(count, count * each, True, 0)
        cdef int threads = threads_for(&work)
        if threads > 1 and (
            self.is_narrow
            or 2 * self.group_length(call, 0) > count
            or (count < 2 * threads and each >= thresholds.thread_bytes)
        ):
            work.most_threads = 1
        return work

    cdef int run(self, Call* call) noexcept nogil:
        cdef Work work = self.plan_sharing(call)
        cdef int64_t count, first = 0
        if threads_for(&work) > 1:
            return self.share(call, &work)
        while first < call.item_count:
            count = self.group_length(call, first)
            if self.move(call, first, count):
                return NO_MEMORY
            first += count
        return 0

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        for position in range(chunk.first, chunk.stop):
            if self.move(call, position, 1):
                return NO_MEMORY
        return 0

    cdef error(self, const Fault* fault):
        return ExtentError("an item does not fit its place")

    cdef str describe(self, const Call* call):
        cdef Work work = self.plan_sharing(call)
        first = self.describe_first(call)
        return f"{self.length} items, shared among threads={threads_for(&work)}; {first}"

    cdef str describe_first(self, const Call* call):
        cdef Job job
        cdef Nest nest
        cdef Operands operands
        cdef int64_t count = self.group_length(call, 0)
        if not self.arrange(call, 0, count, &nest, &operands):
            return "the first: not moved"
        plan_job(&job, &nest, &self.stage)
        return f"the first {count}: {describe_job(&job)}"


@cython.internal
cdef class JoinStep(ListStep):
    cdef int axis
    cdef bint is_flat, is_fortran

    cdef int prepare(self) except -1:
        self.take_piece(self.take_output("target"), self.take_integer("kind"))
        self.is_flat, self.is_fortran = self.take_flag("is_flat"), self.take_flag("is_fortran")
        require(self.rank == 1 or not self.is_flat, "a step lays items flat along several axes")
        return self.take_axis()

    cdef int take_axis(self) except -1:
        self.axis = <int>self.take_integer("axis", self.rank - 1)
        self.start_stage()
        self.choose_grouping(self.axis)
        return 0

    cdef int64_t span_of(self, const Item* item) noexcept nogil:
        return size_of_item(item) if self.is_flat else shape_of_item(item)[self.axis]

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef Item* item
        cdef int64_t k, position = call.table[0] if call.first_item else 0
        for k in range(call.item_count):
            item = item_at(call, k)
            if not (self.is_flat or self.fits(item)):
                return False
            if not self.runs_backwards:
                item.position = position
                position += self.span_of(item)
            if not 0 <= item.position <= self.target.shape[self.axis] - self.span_of(item):
                return False
        call.table[0] = position
        return True

    cdef inline bint fits(self, const Item* item) noexcept nogil:
        for k in range(self.rank if item.rank == self.rank else 0):
            if k != self.axis and shape_of_item(item)[k] != self.target.shape[k]:
                return False
        return item.rank == self.rank

    cdef int64_t locate(
        self, const Call* call, const Item* item, Nest* nest, Operands* operands
    ) noexcept nogil:
        cdef const int64_t* shape = shape_of_item(item)
        cdef int64_t k, axis, stride = self.target.strides[self.axis]
        operands.base[TARGET] += item.position * stride
        if not self.is_flat:
            add_paired_axes(nest, self.rank, shape, shape + self.rank, self.target.strides)
            return shape[self.axis] * stride
        for k in range(item.rank):
            axis = k if self.is_fortran else item.rank - 1 - k
            add_axis(nest, new_axis(shape[axis], shape[item.rank + axis], stride))
            stride *= shape[axis]
        return stride


@cython.final
@cython.internal
cdef class CutStep(JoinStep):
    cdef int prepare(self) except -1:
        self.take_piece(self.take_input("source"), 0)
        self.take_axis()
        self.stage, self.runs_backwards = plain_stage(self.stage.target, self.stage.source), True
        return 0


STEP_TYPES[steps.Join] = JoinStep
STEP_TYPES[steps.Cut] = CutStep
