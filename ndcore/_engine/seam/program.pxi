# A compiled plan: allocate the results, check every buffer and index, then run the steps.

cdef enum:
    MAX_RANK = 32
    FEW_BUFFERS = 16  # these and the tables of a small call fit on the stack
    FEW_ENTRIES = 128
    HELD_BYTES = 8192  # a smaller call is over before another thread could take the GIL

cdef dict STEP_TYPES = {Copy: CopyStep, Reflow: ReflowStep, Gather: GatherStep, Repeat: RepeatStep}
cdef int64_t RECYCLED_BYTES = workspace.RECYCLED_BYTES
cdef object entered_workspaces = workspace.entered.get


@cython.final
@cython.internal
cdef class Allocation:
    cdef object layout
    cdef cnp.dtype dtype
    cdef int rank
    cdef bint is_zeroed, is_fortran
    cdef int64_t size
    cdef cnp.npy_intp shape[MAX_RANK]
    cdef cnp.npy_intp strides[MAX_RANK]

    def __cinit__(self, layout, bint is_zeroed):
        cdef Reach reach
        self.layout, self.dtype, self.is_zeroed = layout, layout.dtype, is_zeroed
        self.is_fortran = layout.letter == "f"
        self.rank = len(layout.shape)
        self.size = byte_count(layout)
        if self.size > MAX_REACH:
            raise MemoryError(f"cannot allocate {self.size} bytes")
        reach = reach_of_layout(layout)
        if self.rank > MAX_RANK or reach.low < 0 or reach.high > self.size or layout.offset:
            raise ExtentError("a new array must be dense")
        for k in range(self.rank):
            self.shape[k], self.strides[k] = layout.shape[k], layout.strides[k]

    cdef allocate(self):
        if self.is_zeroed:
            Py_INCREF(self.dtype)
            return PyArray_Zeros(self.rank, self.shape, self.dtype, self.is_fortran)
        if not self.size or (self.size >= RECYCLED_BYTES and entered_workspaces()):
            return workspace.allocate(self.layout.shape, self.dtype, self.layout.strides, self.size)
        Py_INCREF(self.dtype)
        return PyArray_NewFromDescr(
            &PyArray_Type, self.dtype, self.rank, self.shape, self.strides, NULL, 0, NULL
        )


@cython.final
cdef class Program:
    cdef Extents extents
    cdef Py_ssize_t input_count, output_count, step_count
    cdef tuple allocations  # for the outputs, unless the caller supplies them
    cdef tuple temporaries
    cdef bytes constants
    cdef bint is_list
    cdef list steps
    cdef PyObject** step_pointers  # borrowed from the list, for use without the GIL
    cdef int64_t bytes, table_entries

    def __cinit__(self, plan):
        cdef Step step
        cdef Reach reach
        self.input_count, self.output_count = len(plan.inputs), len(plan.outputs)
        self.extents = Extents(
            self.input_count + 1 + self.output_count + len(plan.temporaries), self.input_count + 1
        )
        fresh = () if plan.supplied else plan.outputs
        self.allocations = allocations_for(fresh, plan.starts_zeroed)
        self.temporaries = allocations_for(plan.temporaries, False)
        self.constants = plan.constants
        self.is_list = plan.is_list
        self.steps = [STEP_TYPES[type(each)](each, self.extents) for each in plan.steps]
        self.step_pointers = <PyObject**>zeroed(len(self.steps), sizeof(PyObject*))
        entries = size = 0
        for step in self.steps:
            self.step_pointers[self.step_count] = <PyObject*>step
            self.step_count += 1
            entries += <object>step.table_entries
            size += <object>step.job.bytes
        if 8 * entries > MAX_REACH:
            raise MemoryError(f"cannot allocate {entries} offsets")
        self.table_entries = entries
        self.bytes = min(size + 8 * entries, INT64_MAX)
        reach = self.extents.reaches[self.input_count]
        if reach.low < reach.high and (reach.low < 0 or reach.high > len(self.constants)):
            raise ExtentError("a step would leave its buffer")

    def __dealloc__(self):
        PyMem_Free(self.step_pointers)

    def __repr__(self):
        return f"Program({'; '.join(map(repr, self.steps))})"

    def run(self, arrays, out, /):
        cdef tuple outputs
        if out is not None:
            outputs = tuple(out) if type(out) is list else (out,)
        elif len(self.allocations) == 1:
            outputs = ((<Allocation>self.allocations[0]).allocate(),)
        else:
            outputs = allocated(self.allocations)
        # Tuples, so that no other thread can free an array while the GIL is released.
        self.run_on(tuple(arrays), outputs, allocated(self.temporaries) if self.temporaries else ())
        return list(outputs) if self.is_list or not outputs else outputs[0]

    cdef int run_on(self, tuple inputs, tuple outputs, tuple temporaries) except -1:
        cdef char* few_buffers[FEW_BUFFERS]
        cdef int64_t few_entries[FEW_ENTRIES]
        cdef Call call = Call(&few_buffers[0], &few_entries[0], NULL, shared_load(&thread_limit))
        cdef int64_t scratch_bytes = self.scratch_bytes(call.thread_limit)
        cdef char* memory = NULL
        cdef Step failed
        cdef Fault fault
        cdef Py_ssize_t stopped
        if len(inputs) != self.input_count or len(outputs) != self.output_count:
            raise ExtentError("the arrays are not those that the plan was made for")
        if self.table_entries > FEW_ENTRIES:
            table = np.empty(self.table_entries, np.int64)
            call.table = <int64_t*>cnp.PyArray_DATA(<cnp.ndarray>table)
        if scratch_bytes or self.extents.count > FEW_BUFFERS:
            memory = <char*>PyMem_Malloc(self.extents.count * sizeof(char*) + LINE + scratch_bytes)
            if memory == NULL:
                raise MemoryError()
            call.buffers = <char**>memory
            call.scratch = line_aligned(<char*>(call.buffers + self.extents.count))
        try:
            self.find_buffers(call.buffers, 0, inputs)
            call.buffers[self.input_count] = self.constants
            self.find_buffers(call.buffers, self.input_count + 1, outputs)
            self.find_buffers(call.buffers, self.input_count + 1 + self.output_count, temporaries)
            if self.bytes <= HELD_BYTES:
                stopped = self.run_steps(call, &fault)
            else:
                with nogil:
                    stopped = self.run_steps(call, &fault)
        finally:
            PyMem_Free(memory)
        if stopped < self.step_count:
            failed = self.steps[stopped]
            raise failed.error(fault)
        return 0

    cdef inline int64_t scratch_bytes(self, int64_t limit) noexcept:
        cdef int64_t most = 0
        cdef const Job* job
        for k in range(self.step_count):
            job = &(<Step>self.step_pointers[k]).job
            most = max(most, job.scratch_bytes * threads_for(job, limit))
        return most

    cdef inline int find_buffers(self, char** buffers, Py_ssize_t first, tuple arrays) except -1:
        cdef Py_ssize_t k
        for k in range(len(arrays)):
            buffers[first + k] = self.extents.checked_data(first + k, arrays[k])
        return 0

    cdef Py_ssize_t run_steps(self, Call call, Fault* fault) noexcept nogil:
        """Returns the number of steps, or the position of one that failed its check."""
        cdef int64_t* tables = call.table
        cdef Py_ssize_t k
        for k in range(self.step_count if self.table_entries else 0):
            if not (<Step>self.step_pointers[k]).check(&call, fault):
                return k
            call.table += (<Step>self.step_pointers[k]).table_entries
        call.table = tables
        for k in range(self.step_count):
            if not (<Step>self.step_pointers[k]).is_empty:
                (<Step>self.step_pointers[k]).run(&call)
            call.table += (<Step>self.step_pointers[k]).table_entries
        return self.step_count


cdef tuple allocations_for(layouts, bint is_zeroed):
    """Equal neighbours share one, so that a plan with many outputs stays small."""
    cdef Allocation last = None
    allocations = []
    for layout in layouts:
        if last is None or layout[:3] != last.layout[:3] or layout.letter != last.layout.letter:
            last = Allocation(layout, is_zeroed)
        allocations.append(last)
    return tuple(allocations)


cdef tuple allocated(tuple allocations):
    return tuple([(<Allocation>each).allocate() for each in allocations])


def compile_plan(plan, /):
    return Program(plan)
