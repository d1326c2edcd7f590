# The two steps that only copy.


@cython.final
@cython.internal
cdef class CopyStep(JobStep):
    cdef Conversion fill_conversion  # A source of one value is converted once, before it is copied.

    cdef int prepare(self) except -1:
        cdef Nest nest
        self.take_source_and_target()
        require_shape(self.source, self.target)
        self.take_stage()
        if self.is_empty:
            return 0
        self.nest_views(&nest)
        if nest.rank and not (self.stage.scales or self.stage.looks_up) and self.is_fill(&nest):
            self.fill_conversion = plan_conversion(
                self.stage.source, self.stage.target, NO_FACTORS, self.stage.nearest
            )
            self.stage.source = self.stage.target
        self.plan(&nest)
        return 0

    cdef inline bint is_fill(self, const Nest* nest) noexcept nogil:
        for k in range(nest.rank):
            if nest.axes[k].stride[SOURCE]:
                return False
        return True

    cdef bint is_elementwise(self) noexcept nogil:
        """Say whether each element would land on itself, if both buffers were one."""
        for k in range(self.source.rank):
            if self.source.shape[k] > 1 and self.source.strides[k] != self.target.strides[k]:
                return False
        return (
            self.source.offset == self.target.offset
            and self.source.element.size == self.target.element.size
        )

    cdef int run(self, Call* call) noexcept nogil:
        cdef Operands operands = self.operands(call)
        cdef Nest nest
        cdef int64_t value
        if self.fill_conversion.count:
            convert_run(&self.fill_conversion, <char*>&value, operands.base[SOURCE], 1)
            operands.base[SOURCE] = <char*>&value
        elif operands.base[SOURCE] == operands.base[TARGET] and self.is_elementwise():
            if not self.job.may_overwrite:
                self.nest_views(&nest)
                return overwrite(&nest, &self.stage, operands)
        return run_job(self.job, operands)


@cython.final
@cython.internal
cdef class ReflowStep(CopyingStep):
    cdef Nest reading, writing
    cdef Conversion conversion
    cdef int64_t source_start, target_start, length

    cdef int prepare(self) except -1:
        self.take_source_and_target()
        self.start_stage()
        self.length = self.take_integer("length")
        self.source_start = self.take_integer("source_start", count_of(self.source) - self.length)
        self.target_start = self.take_integer("target_start", count_of(self.target) - self.length)
        self.is_empty |= not self.length
        if not self.is_empty:
            walk_in_c_order(&self.reading, self.source.rank, self.source.shape, self.source.strides)
            walk_in_c_order(&self.writing, self.target.rank, self.target.shape, self.target.strides)
            self.conversion = plan_conversion(self.source.element, self.target.element)
            self.bytes = self.length * self.target.element.size
        return 0

    cdef int run(self, Call* call) noexcept nogil:
        cdef Cursor source, target
        seek(&source, self.reading.axes, self.reading.rank, self.source_start)
        seek(&target, self.writing.axes, self.writing.rank, self.target_start)
        convert_along(
            &self.conversion, start_of(self.target, call), &target, start_of(self.source, call),
            &source, self.length,
        )
        return 0

    cdef str describe(self, const Call* call):
        return "runs in C order, threads=1"


STEP_TYPES[steps.Copy] = CopyStep
STEP_TYPES[steps.Reflow] = ReflowStep
