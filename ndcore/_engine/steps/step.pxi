# What every compiled step has, and the value stage that the copying ones share.

# This gives the class that runs each kind of step. A step's file adds its own.
cdef dict STEP_TYPES = {}

# This is one array of the call's list. Its shape and then its strides follow it in memory.
cdef struct Item:
    int64_t address, kind, rank
    int64_t position  # It is joined or cut at this place along the axis.

# This is what one call gives each step.
cdef struct Call:
    char** buffers
    int64_t* table  # These entries are the step's own.
    int setting  # A step's ``run`` may tell its chunks something here, such as the sweep.
    # A long list comes a window at a time.
    int64_t* item_words
    const int64_t* item_starts
    int64_t first_item, item_count

# This is what a check found.
cdef struct Fault:
    int64_t index, extent
    bint is_unsigned

cdef struct StepCall:
    PyObject* step
    const Call* call


@cython.internal
cdef class Step(Fields):
    """It is prepared for one set of shapes, and then run any number of times, by any threads."""

    cdef const Kernels* kernels
    cdef const View* source
    cdef const View* target
    cdef const View* views[OPERANDS]  # These are the operands of its nests, and any may be NULL.
    cdef Work work
    cdef int64_t table_entries
    cdef int64_t bytes  # It moves roughly this many.
    cdef bint is_empty  # Such a step is checked, and not run.

    def __cinit__(self):
        self.kernels = kernels_by_level[level]

    cdef int take_source_and_target(self) except -1:
        self.views[SOURCE] = self.source = self.take_input("source")
        self.views[TARGET] = self.target = self.take_output("target")
        self.is_empty = is_void(self.target)
        return 0

    cdef inline Axis axis_of_views(self, int axis, int64_t extent) noexcept nogil:
        cdef Axis result = new_axis(extent, 0, 0)
        for k in range(OPERANDS):
            if self.views[k]:
                result.stride[k] = self.views[k].strides[axis]
        return result

    cdef inline void nest_views(self, Nest* nest) noexcept nogil:
        """Make a nest of the source's axes, with the strides of every view."""
        clear_nest(nest)
        for k in reversed(range(self.source.rank)):
            add_axis(nest, self.axis_of_views(k, self.source.shape[k]))

    cdef inline Operands operands(self, const Call* call) noexcept nogil:
        cdef Operands operands = operands_at(NULL, NULL)
        for k in range(OPERANDS):
            if self.views[k]:
                operands.base[k] = start_of(self.views[k], call)
        return operands

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        """Check the data, and fill the table. No step runs until all have passed."""
        return True

    cdef bint recheck(self, const Call* call, Fault* fault) noexcept nogil:
        """After a failure, a step that left the checking to ``run`` can find the fault here."""
        return True

    cdef int run(self, Call* call) noexcept nogil:
        """Return 0, NO_MEMORY or BAD_DATA."""
        return self.share(call, &self.work)

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        """Run some tiles, while other threads may be running others. Return as ``run`` does."""
        return 0

    cdef int share(self, const Call* call, const Work* work) noexcept nogil:
        cdef StepCall context = StepCall(<PyObject*>self, call)
        return parallel_for(work, run_step_chunk, &context)

    cdef error(self, const Fault* fault):
        """Return the exception for a failed check, or with no fault, for BAD_DATA."""

    cdef str describe(self, const Call* call):
        return f"threads={threads_for(&self.work)}"


cdef int run_step_chunk(void* context, Chunk chunk) noexcept nogil:
    return (<Step>(<StepCall*>context).step).run_chunk((<StepCall*>context).call, chunk)


cdef inline char* start_of(const View* view, const Call* call) noexcept nogil:
    return call.buffers[view.buffer] + view.offset


@cython.internal
cdef class CopyingStep(Step):
    """Its values go through a stage on their way to the target."""

    cdef Stage stage

    cdef int start_stage(self) except -1:
        self.stage = plain_stage(self.source.element, self.target.element)
        return require_convertible(self.stage.source, self.stage.target)

    cdef int take_stage(self) except -1:
        cdef const View* table = self.take_optional("table")
        cdef const View* target = self.target
        cdef Element source = self.source.element
        cdef const View** factors = &self.views[SCALE]
        factors[0], factors[1] = self.take_optional("scale"), self.take_optional("offset")
        self.stage = plain_stage(source, target.element)
        self.stage.nearest = self.take_flag("nearest")
        if table:
            require_shape(table, target, 1)
            require(source.number in (UINT8, UINT16), "a table's indices are not uint8 or uint16")
            require(
                table.shape[target.rank] == 1 << 8 * source.size
                and table.strides[target.rank] == table.element.size == target.element.size,
                "a table's row is not one entry of the target's size for each index",
            )
            self.stage.looks_up, factors[0], factors[1] = True, table, NULL
            return 0
        for k in range(2):
            self.stage.factors[k] = native_element(FLOAT64, 8)
            if factors[k]:
                require_shape(factors[k], target)
                if RAW in (source.number, factors[k].element.number):
                    raise DTypeError("a step scales a dtype that can only be moved")
                self.stage.scales, self.stage.factors[k] = True, factors[k].element
        return require_convertible(source, target.element)


cdef void* take_block(int64_t* spare, size_t size) except NULL:
    """Each new shape needs a few blocks that are too large for Python's quick allocator."""
    cdef void* memory = <void*><uintptr_t>shared_swap(spare, 0)
    if memory == NULL:
        memory = PyMem_Malloc(size)
    if memory == NULL:
        raise MemoryError()
    return memory


cdef inline void return_block(int64_t* spare, void* memory) noexcept:
    PyMem_Free(<void*><uintptr_t>shared_swap(spare, <int64_t><uintptr_t>memory))


cdef int64_t spare_job = 0


@cython.internal
cdef class JobStep(CopyingStep):
    # A nest takes 4 KB and uses little of it, so it lies outside the object, which Python zeroes.
    cdef Job* job

    def __cinit__(self):
        self.job = <Job*>take_block(&spare_job, sizeof(Job))

    def __dealloc__(self):
        return_block(&spare_job, self.job)

    cdef void plan(self, Nest* nest) noexcept nogil:
        plan_job(self.job, nest, &self.stage)
        self.bytes = self.job.bytes

    cdef str describe(self, const Call* call):
        return describe_job(self.job)
