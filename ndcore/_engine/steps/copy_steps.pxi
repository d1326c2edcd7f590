# The two steps that only copy.


@cython.final
@cython.internal
cdef class CopyStep(JobStep):
    cdef Stage stage
    cdef bint is_fill
    cdef Conversion first_conversion  # of a fill's one value

    cdef int prepare(self, const View* fields) except -1:
        cdef Nest nest
        self.bind(fields)
        require_shape(self.source, self.target)
        read_stage(&self.stage, self.source.element, self.target, &fields[2])
        if self.is_empty:
            return 0
        self.build_nest(&nest)
        self.is_fill = nest.rank and not (
            self.stage.scales or self.stage.looks_up or keeps_bits(&self.stage)
        )
        for k in range(nest.rank):
            self.is_fill &= nest.axes[k].stride[SOURCE] == 0
        if self.is_fill:
            self.first_conversion = plan_conversion(
                self.stage.source, self.stage.target, NO_FACTORS, self.stage.nearest
            )
            self.is_fill = self.first_conversion.count > 0
            self.stage.source = self.stage.target
        plan_stage(&self.job, &nest, &self.stage)
        self.bytes = self.job.bytes
        return 0

    cdef inline void build_nest(self, Nest* nest) noexcept nogil:
        cdef const View* source = self.source
        clear_nest(nest)
        for k in reversed(range(source.rank)):
            add_axis(
                nest,
                staged_axis(
                    &self.stage, k, source.shape[k], source.strides[k], self.target.strides[k]
                ),
            )

    cdef bint is_elementwise(self) noexcept nogil:
        """Whether each element would land on itself, if both buffers were one."""
        for k in range(self.source.rank):
            if self.source.shape[k] > 1 and self.source.strides[k] != self.target.strides[k]:
                return False
        return (
            self.source.offset == self.target.offset
            and self.source.element.size == self.target.element.size
        )

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        cdef Operands operands = self.operands(call)
        cdef Nest nest
        cdef int64_t value
        point_at_stage(&operands, &self.stage, call)
        if self.is_fill:
            convert_run(&self.first_conversion, <char*>&value, operands.base[SOURCE], 1)
            operands.base[SOURCE] = <char*>&value
        elif operands.base[SOURCE] == operands.base[TARGET] and self.is_elementwise():
            if self.stage.looks_up or not self.job.may_overwrite:
                self.build_nest(&nest)
                return overwrite(&nest, &self.stage, operands, call.thread_limit)
        run_job(&self.job, operands, call.scratch, call.thread_limit)
        return True


@cython.final
@cython.internal
cdef class ReflowStep(Step):
    cdef const View* fields
    cdef Walk source, target
    cdef Conversion conversion

    cdef int prepare(self, const View* fields) except -1:
        cdef int k
        cdef int64_t start, length = fields[4].number
        for k in range(2):
            start = fields[2 + k].number
            if fields[k].buffer < 0 or not 0 <= start <= start + length <= count_of(&fields[k]):
                refuse_step()
        require_convertible(fields[SOURCE].element, fields[TARGET].element)
        self.is_empty = not length or is_void(&fields[TARGET])
        if not self.is_empty:
            self.fields = fields
            self.source = walk_of(fields[SOURCE].rank, fields[SOURCE].shape, fields[SOURCE].strides)
            self.target = walk_of(fields[TARGET].rank, fields[TARGET].shape, fields[TARGET].strides)
            self.conversion = plan_conversion(fields[SOURCE].element, fields[TARGET].element)
            self.bytes = length * self.conversion.target_size
        return 0

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        cdef Cursor source, target
        cdef int64_t length, left = self.fields[4].number
        seek(&source, self.source.axes, self.source.rank, self.fields[2].number)
        seek(&target, self.target.axes, self.target.rank, self.fields[3].number)
        while left:
            length = run_length(&target, run_length(&source, left))
            convert_strided(
                &self.conversion,
                start_of(&self.fields[TARGET], call) + offset_at(&target, SOURCE, NULL),
                target.axes[0].stride[SOURCE],
                start_of(&self.fields[SOURCE], call) + offset_at(&source, SOURCE, NULL),
                source.axes[0].stride[SOURCE],
                length,
            )
            advance(&source, length)
            advance(&target, length)
            left -= length
        return True

    cdef str describe(self, const Call* call):
        return "runs in C order, threads=1"


STEP_TYPES[steps.Copy] = CopyStep
STEP_TYPES[steps.Reflow] = ReflowStep
