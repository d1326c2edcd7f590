# What every compiled step has, and the two steps that only copy.

cdef double NEUTRAL_FACTORS[2]
NEUTRAL_FACTORS[:] = [1.0, -0.0]  # which change no value, not even the sign of a zero

# What one call gives each step.
cdef struct Call:
    char** buffers
    int64_t* table  # the step's own
    char* scratch
    int64_t thread_limit


@cython.internal
cdef class Step:
    cdef Job job
    cdef Py_ssize_t buffers[OPERANDS]
    cdef int64_t table_entries
    cdef bint is_empty

    def __dealloc__(self):
        release_job(&self.job)

    def __repr__(self):
        return "nothing" if self.is_empty else describe_job(&self.job)

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        """Fill the table. No step runs until all have passed."""
        return True

    cdef error(self, Fault fault):
        return error_for(fault)

    cdef void run(self, const Call* call) noexcept nogil:
        pass

    cdef int bind(self, step, Extents extents) except -1:
        self.buffers[SOURCE] = extents.admit_layout(step.source, False)
        self.buffers[TARGET] = extents.admit_layout(step.target, True)
        self.is_empty = 0 in step.target.shape or not step.target.dtype.itemsize
        return 0

    cdef int plan(
        self, step, Nest* nest, const Element* factors=NULL, bint nearest=False
    ) except -1:
        nest.shift[SOURCE] += step.source.offset
        nest.shift[TARGET] += step.target.offset
        require_convertible(step.source.dtype, step.target.dtype)
        plan_job(
            &self.job, nest, element_of(step.source.dtype), element_of(step.target.dtype),
            factors, nearest,
        )
        return 0

    cdef inline Operands operands(self, const Call* call) noexcept nogil:
        cdef Operands operands
        memset(&operands, 0, sizeof(Operands))
        operands.base[SOURCE] = call.buffers[self.buffers[SOURCE]]
        operands.base[TARGET] = call.buffers[self.buffers[TARGET]]
        return operands


cdef int require_convertible(source, target) except -1:
    if source != target and not can_cast(source, target):
        raise DTypeError(f"cannot cast {source} to {target}")
    return 0


cdef int require_shapes(tuple first, tuple second) except -1:
    if first != second:
        raise ExtentError(f"a step pairs shape {first} with shape {second}")
    return 0


cdef struct Place:
    Py_ssize_t buffer
    int64_t shift


@cython.final
@cython.internal
cdef class CopyStep(Step):
    """Its places are one more axis, so that many narrow inputs are interleaved in one pass."""

    cdef Place* places[2]  # of each side on which they are listed
    cdef int64_t count
    cdef bint has_factor[OPERANDS]
    cdef Conversion first_conversion  # of a fill's one value

    def __init__(self, step, Extents extents):
        cdef Nest nest
        cdef Element factors[2]
        cdef Axis axis = new_axis(len(step.places), 0, 0)
        cdef int k
        layouts = (step.source, step.target, step.scale, step.offset)
        self.count = axis.extent
        self.is_empty = not self.count or 0 in step.target.shape or not step.target.dtype.itemsize
        if self.is_empty:
            return
        clear_nest(&nest)
        for k in range(OPERANDS):
            if layouts[k] is not None:
                require_shapes(layouts[k].shape, step.target.shape)
            if k < SCALE:
                axis.stride[k] = self.read_places(step.places, layouts[k], k, extents, &nest)
            else:
                factors[k - SCALE] = self.read_factor(layouts[k], k, extents, &nest)
        if (byte_count(step.target) * self.count) >> 63:
            raise ExtentError("a step would leave its buffer")
        still = (0,) * len(step.target.shape)
        add_axes(&nest, step.target.shape, tuple([x.strides if x else still for x in layouts]))
        add_axis(&nest, axis)
        if self.has_factor[SCALE] or self.has_factor[OFFSET]:
            for layout in layouts:
                if layout and not can_cast(layout.dtype, step.target.dtype):
                    raise DTypeError(f"dtype {layout.dtype} cannot be scaled")
            self.plan(step, &nest, factors, step.nearest)
        elif self.count == 1 and not any(step.source.strides) and is_castable(step.source.dtype):
            self.plan_fill(step, &nest)
        else:
            self.plan(step, &nest, NULL, step.nearest)

    def __dealloc__(self):
        PyMem_Free(self.places[SOURCE])
        PyMem_Free(self.places[TARGET])

    cdef int64_t read_places(
        self, places, layout, int side, Extents extents, Nest* nest
    ) except? -1:
        """The stride from place to place, if they are evenly spaced in one buffer."""
        cdef Reach reach = reach_of_layout(layout)
        cdef Place* read = <Place*>zeroed(self.count, sizeof(Place))
        cdef int64_t k, stride = 0
        cdef tuple place
        self.places[side] = read
        for k in range(self.count):
            place = tuple(places[k])
            read[k].buffer = extents.admit(reach, place[2 * side], place[2 * side + 1], side)
            read[k].shift = place[2 * side + 1]
        self.buffers[side] = read[0].buffer
        if self.count > 1:
            stride = read[1].shift - read[0].shift
        for k in range(1, self.count):
            if read[k].buffer != read[0].buffer or read[k].shift - read[k - 1].shift != stride:
                self.table_entries += self.count
                return LISTED
        nest.shift[side] = read[0].shift
        PyMem_Free(read)
        self.places[side] = NULL
        return stride

    cdef Element read_factor(self, layout, int operand, Extents extents, Nest* nest) except *:
        if layout is None:
            return native_element(FLOAT64, 8)
        self.has_factor[operand] = True
        self.buffers[operand] = extents.admit_layout(layout, False)
        nest.shift[operand] = layout.offset
        return element_of(layout.dtype)

    cdef int plan_fill(self, step, Nest* nest) except -1:
        cdef Element target = element_of(step.target.dtype)
        require_convertible(step.source.dtype, step.target.dtype)
        self.first_conversion = plan_conversion(
            element_of(step.source.dtype), target, NO_FACTORS, step.nearest
        )
        nest.shift[SOURCE] += step.source.offset
        nest.shift[TARGET] += step.target.offset
        plan_job(&self.job, nest, target, target, NULL, False)
        return 0

    cdef void run(self, const Call* call) noexcept nogil:
        cdef Operands operands = self.operands(call)
        cdef int64_t* table = call.table
        cdef int64_t k, value
        cdef int side
        for side in range(SCALE):
            if self.places[side]:
                for k in range(self.count):
                    table[k] = self.places[side][k].shift + <int64_t>(
                        <uintptr_t>call.buffers[self.places[side][k].buffer]
                        - <uintptr_t>operands.base[side]
                    )
                operands.listed[side] = table
                table += self.count
        for side in range(SCALE, OPERANDS):
            if self.has_factor[side]:
                operands.base[side] = call.buffers[self.buffers[side]]
            else:
                operands.base[side] = <char*>&NEUTRAL_FACTORS[side - SCALE]
        if self.first_conversion.count:
            convert_run(
                &self.first_conversion, <char*>&value,
                operands.base[SOURCE] + self.job.shift[SOURCE], 1,
            )
            operands.base[SOURCE] = <char*>(<uintptr_t>&value - self.job.shift[SOURCE])
        run_job(&self.job, operands, call.scratch, call.thread_limit)


cdef byte_count(layout):
    return layout.size * layout.dtype.itemsize


@cython.final
@cython.internal
cdef class ReflowStep(Step):
    cdef Walk source, target
    cdef int64_t starts[2]
    cdef int64_t length

    def __init__(self, step, Extents extents):
        self.bind(step, extents)
        for layout, start in ((step.source, step.source_start), (step.target, step.target_start)):
            if not 0 <= start <= start + step.length <= layout.size:
                raise ExtentError("a step would leave its buffer")
        self.is_empty |= not step.length
        if self.is_empty:
            return
        require_convertible(step.source.dtype, step.target.dtype)
        self.source = Walk(step.source.shape, step.source.strides)
        self.target = Walk(step.target.shape, step.target.strides)
        self.starts[:] = [step.source_start, step.target_start]
        self.length = step.length
        self.job.conversion = plan_conversion(
            element_of(step.source.dtype), element_of(step.target.dtype)
        )
        self.job.item = self.job.conversion.source_size
        self.job.bytes = self.length * self.job.conversion.target_size
        self.job.shift[SOURCE], self.job.shift[TARGET] = step.source.offset, step.target.offset

    cdef void run(self, const Call* call) noexcept nogil:
        cdef Operands operands = self.operands(call)
        cdef Cursor source, target
        cdef int64_t length, left = self.length
        seek(&source, self.source.axes, self.source.rank, self.starts[SOURCE])
        seek(&target, self.target.axes, self.target.rank, self.starts[TARGET])
        while left:
            length = run_length(&target, run_length(&source, left))
            convert_strided(
                &self.job.conversion,
                operands.base[TARGET] + self.job.shift[TARGET] + offset_at(&target, SOURCE, NULL),
                target.axes[0].stride[SOURCE],
                operands.base[SOURCE] + self.job.shift[SOURCE] + offset_at(&source, SOURCE, NULL),
                source.axes[0].stride[SOURCE],
                length,
            )
            advance(&source, length)
            advance(&target, length)
            left -= length
