# The Resize step. Its planning, weights and passes are the C files in resize/.

from ndcore._core.resize_step import FILTERS, MAX_SIDE, Resize

cdef extern from "steps/resize/resize.h" nogil:
    ctypedef struct ResizeKernels:
        const char* name

    ctypedef struct Resampling:
        const ResizeKernels* kernels

    ctypedef struct ResizeJob:
        Resampling rows, columns
        bint gathers, scatters
        int64_t planes, samples, table_bytes
        Work work

    void plan_resize(
        ResizeJob* job, int rank, const int64_t* source_shape, const int64_t* source_strides,
        const int64_t* target_shape, const int64_t* target_strides, int filter,
        bint is_height_first, int simd_level,
    )
    int run_resize(const ResizeJob* job, char* target, const char* source, char* tables)

cdef int64_t RESIZE_FILTERS = len(FILTERS), RESIZE_MAX_SIDE = MAX_SIDE


@cython.final
@cython.internal
cdef class ResizeStep(Step):
    cdef ResizeJob job
    cdef int filter

    cdef int prepare(self) except -1:
        self.take_source_and_target()
        self.filter = <int>self.take_integer("filter", RESIZE_FILTERS - 1)
        cdef bint is_height_first = self.take_flag("is_height_first")
        cdef const View* source = self.source
        cdef const View* target = self.target
        require(source.element.size == target.element.size == 1, "a step resizes only bytes")
        require(
            2 <= source.rank == target.rank
            and same_words(source.shape + 2, target.shape + 2, source.rank - 2),
            "a step's views differ on an axis that it does not resize",
        )
        for k in range(2):
            require(
                0 < source.shape[k] <= RESIZE_MAX_SIDE and 0 < target.shape[k] <= RESIZE_MAX_SIDE,
                "a step resizes a side that is empty or too long",
            )
        if not self.is_empty:
            plan_resize(
                &self.job, source.rank, source.shape, source.strides, target.shape, target.strides,
                self.filter, is_height_first, level,
            )
            self.bytes, self.work = self.job.samples, self.job.work
        return 0

    cdef int run(self, Call* call) noexcept nogil:
        cdef char* tables = <char*>PyMem_RawMalloc(self.job.table_bytes + LINE)
        cdef int failure = NO_MEMORY
        if tables:
            failure = run_resize(
                &self.job, start_of(self.target, call), start_of(self.source, call),
                line_aligned(tables),
            )
        PyMem_RawFree(tables)
        return failure

    cdef str describe(self, const Call* call):
        words = [FILTERS[self.filter], f"planes {self.job.planes}"]
        if self.job.columns.kernels:
            words.append(f"{self.job.columns.kernels.name.decode()} along rows")
        if self.job.rows.kernels:
            words.append(f"{self.job.rows.kernels.name.decode()} between rows")
        words += ["gathered"] * self.job.gathers + ["scattered"] * self.job.scatters
        return ", ".join([*words, Step.describe(self, call)])


STEP_TYPES[Resize] = ResizeStep
