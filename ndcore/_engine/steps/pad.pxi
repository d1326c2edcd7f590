# The step that pads. pad/padding.c plans and writes its tiles.

cdef extern from "steps/pad/padding.h" nogil:
    enum:
        PAD_CONSTANT, PAD_WRAP

    ctypedef struct Padding:
        const Kernels* kernels
        int mode
        bint is_in_place, streams
        int64_t element, item
        const int64_t* extents
        const int64_t* before
        Nest nest

    Work plan_padding(Padding*)
    void pad_tiles(const Padding*, char* target, const char* source, const char* fill, Chunk)


@cython.final
@cython.internal
cdef class PadStep(JobStep):
    """A source that has no rows to copy as they are goes to the middle first, as a job."""

    cdef Padding padding
    cdef const View* fill
    cdef Conversion fill_conversion
    cdef int64_t middle  # The source lands at this offset in the target.

    cdef int prepare(self) except -1:
        cdef Padding* padding = &self.padding
        self.take_source_and_target()
        self.start_stage()
        self.fill = self.take_optional("fill")
        padding.mode = <int>self.take_integer("mode", PAD_WRAP)
        padding.before = self.take_integers("before", self.target.rank)
        padding.extents = self.source.shape
        require(self.source.rank == self.target.rank, "a step pads to another rank")
        require(self.is_empty or not is_void(self.source), "a step pads an empty source")
        for k in range(self.source.rank):
            require(
                0 <= padding.before[k] <= self.target.shape[k] - self.source.shape[k],
                "a step's source does not fit between its borders",
            )
        if padding.mode == PAD_CONSTANT:
            require(self.fill != NULL and not self.fill.rank, "a step's fill is not one element")
            require_convertible(self.fill.element, self.target.element)
            self.fill_conversion = plan_conversion(self.fill.element, self.target.element)
        if not self.is_empty:
            self.plan_tiles()
        return 0

    cdef void plan_tiles(self) noexcept nogil:
        cdef Padding* padding = &self.padding
        cdef const View* target = self.target
        cdef Axis axis
        cdef Nest nest
        cdef int k
        for k in reversed(range(target.rank)):
            axis = self.axis_of_views(k, target.shape[k])
            axis.label = 0 if self.source.shape[k] == axis.extent else 1 + k
            add_axis(&padding.nest, axis)
            self.middle += padding.before[k] * target.strides[k]
        padding.kernels, padding.element = self.kernels, target.element.size
        padding.is_in_place = not keeps_bits(&self.stage)
        self.work = plan_padding(padding)
        if padding.is_in_place:
            self.nest_views(&nest)
            self.plan(&nest)
        self.bytes = count_of(target) * padding.element

    cdef int run(self, Call* call) noexcept nogil:
        cdef Operands operands = self.operands(call)
        operands.base[TARGET] += self.middle
        if self.padding.is_in_place and run_job(self.job, operands):
            return NO_MEMORY
        return self.share(call, &self.work)

    cdef int run_chunk(self, const Call* call, Chunk chunk) noexcept nogil:
        cdef char* target = start_of(self.target, call)
        cdef char* source = start_of(self.source, call)
        cdef char* fill = start_of(self.fill, call) if self.fill else NULL
        cdef int64_t value
        if self.padding.is_in_place:
            source = target + self.middle
        if self.fill_conversion.count:
            convert_run(&self.fill_conversion, <char*>&value, fill, 1)
            fill = <char*>&value
        pad_tiles(&self.padding, target, source, fill, chunk)
        return 0

    cdef str describe(self, const Call* call):
        middle = f"{describe_job(self.job)}; then " if self.padding.is_in_place else ""
        words = [f"{middle}rows of {self.padding.item}-byte items"]
        return ", ".join(words + ["streamed"] * self.padding.streams + [Step.describe(self, call)])


STEP_TYPES[steps.Pad] = PadStep
