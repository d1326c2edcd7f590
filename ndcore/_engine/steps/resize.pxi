# The Resize step. Its planning, weights and passes are the C files in resize/.

from ndcore._core.resize_step import FILTERS, LIBRARIES, MAX_SIDE, Resize

cdef extern from "steps/resize/resize.h" nogil:
    ctypedef struct ResizeMethod:
        int filter, library
        bint is_height_first, has_alpha, rounds_to_even, is_listed

    ctypedef struct ResizeSide:
        int64_t inputs, outputs, source_stride, target_stride

    ctypedef struct ResizeKernels:
        const char* name

    ctypedef struct Resampling:
        const ResizeKernels* kernels

    ctypedef struct ResizeJob:
        ResizeMethod method
        Resampling rows, columns
        bint gathers, scatters
        Nest planes
        int64_t samples, table_bytes
        Work work

    void plan_resize(
        ResizeJob* job, ResizeMethod method, ResizeSide height, ResizeSide width, int simd_level
    )
    int run_resize(
        const ResizeJob* job, char* target, const char* source, const int64_t* source_rows,
        char* tables,
    )

cdef int64_t RESIZE_FILTERS = len(FILTERS), RESIZE_LIBRARIES = len(LIBRARIES)
cdef int64_t RESIZE_MAX_SIDE = MAX_SIDE
cdef int RESIZE_NEAREST = FILTERS.index("nearest")


@cython.final
@cython.internal
cdef class ResizeStep(Step):
    """Its table has the offset of each listed row, and then the job's own tables."""

    cdef ResizeJob job
    cdef int64_t listed_rows

    cdef int prepare(self) except -1:
        self.take_source_and_target()
        self.listed_rows = self.take_integer("listed_rows")
        cdef ResizeMethod method = ResizeMethod(
            filter=<int>self.take_integer("filter", RESIZE_FILTERS - 1),
            library=<int>self.take_integer("library", RESIZE_LIBRARIES - 1),
            is_height_first=self.take_flag("is_height_first"),
            has_alpha=self.take_flag("has_alpha"),
            rounds_to_even=self.take_flag("rounds_to_even"),
            is_listed=self.listed_rows > 0,
        )
        cdef const View* source = self.source
        cdef const View* target = self.target
        require(
            source.element.size == target.element.size
            and (source.element.size == 1 or method.filter == RESIZE_NEAREST),
            "a step averages elements that are not bytes, or changes their size",
        )
        require(
            2 <= source.rank == target.rank <= MAX_RANK
            and same_words(source.shape + 2, target.shape + 2, source.rank - 2),
            "a step's views differ on an axis that it does not resize",
        )
        require(
            not method.is_listed or source.buffer == source.offset == 0,
            "a step's source is not the first of the arrays that it lists",
        )
        cdef ResizeSide height = self.side(0, self.listed_rows or source.shape[0])
        cdef ResizeSide width = self.side(1, source.shape[1])
        if not self.is_empty:
            add_axis(&self.job.planes, new_axis(source.element.size, 1, 1))
            add_paired_axes(
                &self.job.planes, source.rank - 2, source.shape + 2, source.strides + 2,
                target.strides + 2,
            )
            plan_resize(&self.job, method, height, width, level)
            self.bytes, self.work = self.job.samples, self.job.work
        self.table_entries = self.listed_rows + self.job.table_bytes // 8
        return 0

    cdef ResizeSide side(self, int axis, int64_t inputs) except *:
        cdef int64_t outputs = self.target.shape[axis]
        require(
            0 < inputs <= RESIZE_MAX_SIDE and 0 < outputs <= RESIZE_MAX_SIDE,
            "a step resizes a side that is empty or too long",
        )
        return ResizeSide(inputs, outputs, self.source.strides[axis], self.target.strides[axis])

    cdef bint check(self, const Call* call, Fault* fault) noexcept nogil:
        cdef const View* source = self.source
        cdef const Item* item
        cdef const int64_t* shape
        cdef int64_t position, start, y, rows = 0
        if not self.listed_rows:
            return True
        for position in range(call.item_count):
            item = item_at(call, position)
            shape = shape_of_item(item)
            if not (
                item.kind == 0
                and item.rank == source.rank
                and same_words(shape + 1, source.shape + 1, source.rank - 1)
                and same_words(shape + source.rank, source.strides, source.rank)
                and (position or shape[0] == source.shape[0])
                and shape[0] <= self.listed_rows - rows
            ):
                return False
            start = item.address - item_at(call, 0).address
            for y in range(shape[0]):
                call.table[rows + y] = start + y * source.strides[0]
            rows += shape[0]
        return rows == self.listed_rows

    cdef error(self, const Fault* fault):
        return ExtentError("a step's listed arrays do not make up its image")

    cdef int run(self, Call* call) noexcept nogil:
        return run_resize(
            &self.job, start_of(self.target, call), start_of(self.source, call),
            call.table if self.listed_rows else NULL, <char*>(call.table + self.listed_rows),
        )

    cdef str describe(self, const Call* call):
        cdef int64_t planes = size_of(self.job.planes.axes, self.job.planes.rank)
        words = [FILTERS[self.job.method.filter], f"planes {planes}"]
        if self.job.columns.kernels:
            words.append(f"{self.job.columns.kernels.name.decode()} along rows")
        if self.job.rows.kernels:
            words.append(f"{self.job.rows.kernels.name.decode()} between rows")
        words += ["gathered"] * self.job.gathers + ["scattered"] * self.job.scatters
        return ", ".join([*words, Step.describe(self, call)])


STEP_TYPES[Resize] = ResizeStep
