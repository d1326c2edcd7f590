# What every compiled step has, and the value stage that the copying ones share.

cdef enum:
    STACK_SCRATCH = 4 << 10

cdef double NEUTRAL_FACTORS[2]
NEUTRAL_FACTORS[:] = [1.0, -0.0]  # which change no value, not even the sign of a zero

# The class that runs each kind of step. A step's file adds its own.
cdef dict STEP_TYPES = {}

# One array of the call's list. Its shape and then its strides follow it in memory.
cdef struct Item:
    int64_t address, kind, rank
    int64_t position  # along the axis on which it is joined or cut

# What one call gives each step.
cdef struct Call:
    char** buffers
    int64_t* table  # the step's own
    char* scratch  # starts at a line
    int64_t thread_limit
    # A long list comes a window at a time.
    int64_t* item_words
    const int64_t* item_starts
    int64_t first_item, item_count


@cython.internal
cdef class Step:
    """Prepared for one set of shapes, and then run any number of times by any number of threads."""

    cdef int64_t table_entries
    cdef int64_t bytes  # roughly, that it moves
    cdef bint is_empty  # then it is checked, and not run

    cdef int prepare(self, const View* fields) except -1:
        """The fields lie inside their buffers, and live as long as the step."""
        return 0

    cdef int64_t scratch_bytes(self, int64_t thread_limit) noexcept nogil:
        return 0

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        """Fill the table. No step runs until all have passed."""
        return True

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        return True

    cdef error(self, Fault fault):
        """What to raise after ``check`` or ``run`` has returned false."""
        return MemoryError()

    cdef str describe(self, const Call* call):
        return ""


@cython.internal
cdef class JobStep(Step):
    """One that is a single job, from its first field to its second."""

    cdef Job job
    cdef const View* source
    cdef const View* target

    cdef int bind(self, const View* fields) except -1:
        self.source, self.target = &fields[0], &fields[1]
        self.is_empty = is_void(self.target)
        if self.source.buffer < 0 or self.target.buffer < 0:
            refuse_step()
        return 0

    cdef int plan(self, Nest* nest) except -1:
        require_convertible(self.source.element, self.target.element)
        plan_job(&self.job, nest, self.source.element, self.target.element, NULL, False)
        self.bytes = self.job.bytes
        return 0

    cdef int64_t scratch_bytes(self, int64_t thread_limit) noexcept nogil:
        return self.job.scratch_bytes * threads_for(&self.job, thread_limit)

    cdef inline Operands operands(self, const Call* call) noexcept nogil:
        return operands_at(start_of(self.source, call), start_of(self.target, call))

    cdef str describe(self, const Call* call):
        return describe_job(&self.job)


cdef inline char* start_of(const View* view, const Call* call) noexcept nogil:
    return call.buffers[view.buffer] + view.offset


cdef inline Operands operands_at(char* source, char* target) noexcept nogil:
    cdef Operands operands
    memset(&operands, 0, sizeof(Operands))
    operands.base[SOURCE], operands.base[TARGET] = source, target
    return operands


cdef struct Stage:
    Element source, target
    Element factors[2]
    const View* views[2]  # for the operands SCALE and OFFSET, or NULL; a table stands in for SCALE
    bint scales, looks_up, nearest


cdef inline void start_stage(Stage* stage, Element source, Element target) noexcept nogil:
    memset(stage, 0, sizeof(Stage))
    stage.source, stage.target = source, target


cdef int read_stage(Stage* stage, Element source, const View* target, const View* fields) except -1:
    """From the fields scale, offset, table and nearest."""
    cdef const View* table = &fields[2]
    start_stage(stage, source, target.element)
    stage.nearest = fields[3].number != 0
    if table.buffer != ABSENT:
        require_shape(table, target, 1)
        if (
            table.buffer < 0
            or source.number not in (UINT8, UINT16)
            or table.element.size != target.element.size
            or table.shape[target.rank] != 1 << 8 * source.size
            or table.strides[target.rank] != table.element.size
        ):
            refuse_step()
        stage.looks_up, stage.views[0] = True, table
        return 0
    require_convertible(source, target.element)
    for k in range(2):
        stage.factors[k] = native_element(FLOAT64, 8)
        if fields[k].buffer != ABSENT:
            require_shape(&fields[k], target)
            if fields[k].buffer < 0 or RAW in (source.number, fields[k].element.number):
                raise DTypeError("a step scales a dtype that can only be moved")
            stage.scales, stage.views[k], stage.factors[k] = True, &fields[k], fields[k].element
    return 0


cdef inline bint keeps_bits(const Stage* stage) noexcept nogil:
    return (
        stage.source.number == stage.target.number
        and stage.source.is_swapped == stage.target.is_swapped
        and not (stage.scales or stage.looks_up)
    )


cdef inline Axis staged_axis(
    const Stage* stage, int axis, int64_t extent, int64_t source, int64_t target
) noexcept nogil:
    cdef int k
    cdef Axis result = new_axis(extent, source, target)
    for k in range(2):
        if stage.views[k]:
            result.stride[SCALE + k] = stage.views[k].strides[axis]
    return result


cdef inline void point_at_stage(
    Operands* operands, const Stage* stage, const Call* call
) noexcept nogil:
    cdef int k
    for k in range(2):
        operands.base[SCALE + k] = (
            start_of(stage.views[k], call) if stage.views[k] else <char*>&NEUTRAL_FACTORS[k]
        )


cdef inline void plan_stage(Job* job, Nest* nest, const Stage* stage) noexcept nogil:
    cdef const Element* factors = <Element*>stage.factors if stage.scales else NULL
    if stage.looks_up:
        plan_lookup(job, nest, stage.source, stage.target)
    else:
        plan_job(job, nest, stage.source, stage.target, factors, stage.nearest)


cdef bint copy_now(Nest* nest, const Stage* stage, Operands operands, int64_t limit) noexcept nogil:
    """Plan a job on the stack and run it. False if there is no memory for its scratch."""
    cdef Job job
    cdef char little[STACK_SCRATCH + LINE]
    cdef char* memory = little
    cdef int64_t size = size_of(nest.axes, nest.rank) * stage.source.size
    if (
        size < thresholds.thread_bytes
        and keeps_bits(stage)
        and is_dense(nest.axes, nest.rank, SOURCE, stage.source.size)
        and is_dense(nest.axes, nest.rank, TARGET, stage.source.size)
    ):
        copy_bytes(operands.base[TARGET], operands.base[SOURCE], size)
        return True
    plan_stage(&job, nest, stage)
    size = job.scratch_bytes * threads_for(&job, limit)
    if size > STACK_SCRATCH:
        memory = <char*>PyMem_RawMalloc(size + LINE)
        if memory == NULL:
            return False
    run_job(&job, operands, line_aligned(memory), limit)
    if size > STACK_SCRATCH:
        PyMem_RawFree(memory)
    return True
