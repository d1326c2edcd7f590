# A program is a recipe worked out for one set of shapes, with checked views and prepared steps.

cdef enum:
    FEW_ENTRIES = 160  # The tables of a small call fit on the stack.
    HELD_BYTES = 64 << 10  # A smaller call is over before another thread could take the GIL.

cdef int64_t RECYCLED_BYTES = workspace.RECYCLED_BYTES
cdef object entered_workspaces = workspace.entered.get

# A span is the address of an array's first element, and the bytes that it reaches from there.
cdef struct Span:
    int64_t address
    Reach reach


cdef inline const Span* span_at(const Words* spans, Py_ssize_t position) noexcept:
    return <const Span*>spans.at + position


cdef inline bint may_overlap(const Span* one, const Span* other) noexcept:
    return (
        one.address + one.reach.low < other.address + other.reach.high
        and other.address + other.reach.low < one.address + one.reach.high
    )


cdef inline int64_t dense_bytes(const View* view) except -1:
    cdef double size = view.element.size
    for k in range(view.rank):
        size *= <double>view.shape[k]
    if size > MAX_REACH:
        raise MemoryError(f"cannot allocate {size:.0f} bytes")
    require(view.rank <= MAX_RANK and not view.offset, "a new array has an offset or too many axes")
    return count_of(view) * view.element.size


cdef cnp.ndarray allocate(
    cnp.dtype dtype, int rank, const int64_t* shape, const int64_t* strides, int64_t size,
    bint is_zeroed, bint is_fortran,
):
    """The strides are dense, and ``is_fortran`` agrees with them."""
    dtype = own_dtype(dtype)
    if not is_zeroed and (not size or (size >= RECYCLED_BYTES and entered_workspaces())):
        return workspace.allocate(
            tuple([shape[k] for k in range(rank)]), dtype,
            tuple([strides[k] for k in range(rank)]), size,
        )
    Py_INCREF(dtype)
    if is_zeroed:
        return PyArray_Zeros(rank, <cnp.npy_intp*>shape, dtype, is_fortran)
    return PyArray_NewFromDescr(
        &PyArray_Type, dtype, rank, <cnp.npy_intp*>shape, <cnp.npy_intp*>strides, NULL, 0, NULL
    )


@cython.final
@cython.internal
@cython.no_gc
cdef class Program:
    cdef Recipe recipe
    cdef Parts parts
    cdef View* views  # They start one block of memory, which holds the next three too.
    cdef int64_t* signature
    cdef PyObject** step_pointers  # Each holds a reference.
    cdef char* constants
    cdef Py_ssize_t key_length, value_count, step_count
    cdef int64_t bytes, table_entries
    cdef uint64_t in_place_mask  # Each of these inputs may be the very array that is written.

    def __dealloc__(self):
        for k in range(self.step_count):
            Py_DECREF(<object>self.step_pointers[k])
        PyMem_Free(self.views)

    cdef int lay_out(self, const Signature* signature, const int64_t* registers) except -1:
        cdef Recipe recipe = self.recipe
        cdef const Field* field
        cdef View* view
        cdef Py_ssize_t k, count = recipe.sources.count, step_count = len(recipe.step_types)
        cdef int64_t* numbers
        self.key_length, self.value_count = signature.key.count, signature.values.count
        self.views = <View*>PyMem_Malloc(
            recipe.field_count * sizeof(View) + len(recipe.constants)
            + 8 * (count + self.key_length + self.value_count + step_count)
        )
        if self.views == NULL:
            raise MemoryError()
        numbers = <int64_t*>(self.views + recipe.field_count)
        self.signature = numbers + count
        self.step_pointers = <PyObject**>(self.signature + self.key_length + self.value_count)
        self.constants = <char*>(self.step_pointers + step_count)
        copy_bytes(self.signature, signature.key.at, 8 * self.key_length)
        copy_bytes(self.signature + self.key_length, signature.values.at, 8 * self.value_count)
        copy_bytes(self.constants, <char*>recipe.constants, len(recipe.constants))
        for k in range(count):
            numbers[k] = registers[recipe.sources.at[k]]
        for k in range(recipe.field_count):
            field, view = &recipe.fields[k], &self.views[k]
            view.buffer, view.rank, view.element = field.buffer, field.rank, field.element
            view.is_writable = field.buffer >= recipe.first_output
            view.offset = numbers[field.start]
            view.shape = numbers + field.start + 1
            view.strides = view.shape + field.rank
        for k in range(recipe.steps_start - recipe.number_count, recipe.steps_start):
            copy_bytes(self.constants + self.views[k].shape[0], &self.views[k].shape[1], 8)
        return 0

    cdef int admit_views(self, const Words* spans) except -1:
        """``spans`` has the inputs, and then any outputs that the caller supplied."""
        cdef Recipe recipe = self.recipe
        cdef Py_ssize_t k, buffer, inputs = recipe.first_output - 1, given = spans.count // 3
        cdef const View* view
        cdef Reach reach = Reach(0, 0)
        if given != inputs + recipe.is_supplied * recipe.output_count:
            raise ExtentError("the arrays are not those that the plan was made for")
        for k in range(recipe.field_count):
            view, buffer = &self.views[k], self.views[k].buffer
            if buffer < 0:
                continue
            if buffer == inputs:
                reach = Reach(0, len(recipe.constants))
            elif buffer <= given:
                reach = span_at(spans, buffer - (buffer > inputs)).reach
            else:
                require(buffer - given <= recipe.new_count, "a view's buffer does not exist")
                reach = Reach(0, dense_bytes(&self.views[buffer - given - 1]))
            admit(view, reach)
        return 0

    cdef int prepare_steps(self, int64_t list_length) except -1:
        cdef Recipe recipe = self.recipe
        cdef const View* fields = self.views + recipe.steps_start
        cdef Step step
        cdef double entries = 0, size = 0
        if recipe.has_parts:
            self.parts = Parts.__new__(Parts)
            self.parts.bind(self.views + recipe.new_count, recipe.parts_fields)
            list_length = self.parts.number
        for k in range(len(recipe.step_types)):
            step = new_step(recipe.step_types[k])
            Py_INCREF(step)
            self.step_pointers[k] = <PyObject*>step
            self.step_count += 1
            if isinstance(step, ListStep):
                (<ListStep>step).length = list_length
            step.bind(fields, <tuple>recipe.step_fields[k])
            fields += len(step.names)
            entries += step.table_entries
            size += step.bytes
        if 8 * entries > MAX_REACH:
            raise MemoryError(f"cannot allocate {entries:.0f} offsets")
        self.table_entries = <int64_t>entries
        self.bytes = <int64_t>min(size + 8 * entries, MAX_REACH)
        self.in_place_mask = recipe.in_place_mask
        if self.step_count == 1 and type(step) is CopyStep and (<CopyStep>step).is_elementwise():
            self.in_place_mask = bit_of_input((<CopyStep>step).source.buffer)
        return 0

    cdef inline bint serves(self, const Signature* signature) noexcept:
        return (
            self.key_length == signature.key.count
            and self.value_count == signature.values.count
            and same_words(self.signature + self.key_length, signature.values.at, self.value_count)
            and same_words(self.signature, signature.key.at, self.key_length)
        )

    cdef inline cnp.ndarray new_array(self, Py_ssize_t position, bint is_output):
        cdef const View* view = &self.views[position]
        cdef bint is_zeroed = is_output and self.recipe.starts_zeroed
        return allocate(
            <cnp.dtype>self.recipe.new_dtypes[position], view.rank, view.shape, view.strides,
            count_of(view) * view.element.size, is_zeroed,
            is_zeroed and self.recipe.traits[position][0] == "f",
        )

    cdef int run(self, Call* call) except -1:
        cdef Fault fault = Fault(0, 0, False)
        cdef Py_ssize_t stopped
        cdef int failure = 0
        if self.bytes <= HELD_BYTES:
            stopped = self.run_steps(call[0], &fault, &failure)
        else:
            with nogil:
                stopped = self.run_steps(call[0], &fault, &failure)
        if failure == NO_MEMORY:
            raise MemoryError()
        if stopped < self.step_count:
            raise (<Step>self.step_pointers[stopped]).error(NULL if failure else &fault)
        return 0

    cdef Py_ssize_t run_steps(self, Call call, Fault* fault, int* failure) noexcept nogil:
        """Return the number of steps, or the position of one that failed."""
        cdef int64_t* tables = call.table
        cdef Py_ssize_t k
        for k in range(self.step_count):
            if not (<Step>self.step_pointers[k]).check(&call, fault):
                return k
            call.table += (<Step>self.step_pointers[k]).table_entries
        call.table = tables
        for k in range(self.step_count):
            if not (<Step>self.step_pointers[k]).is_empty:
                failure[0] = (<Step>self.step_pointers[k]).run(&call)
                if failure[0]:
                    if not (<Step>self.step_pointers[k]).recheck(&call, fault):
                        failure[0] = 0  # Now the fault says what is wrong.
                    return k
            call.table += (<Step>self.step_pointers[k]).table_entries
        return self.step_count


cdef inline Step new_step(kind):
    return <Step>new_instance(<PyTypeObject*>kind, NO_ARGUMENTS)


cdef tuple NO_ARGUMENTS = ()


cdef Program program_from(
    Recipe recipe, const int64_t* registers, const Signature* signature, const Words* spans,
    int64_t list_length,
):
    cdef Program program = Program.__new__(Program)
    program.recipe = recipe
    program.lay_out(signature, registers)
    program.admit_views(spans)
    program.prepare_steps(list_length)
    return program
