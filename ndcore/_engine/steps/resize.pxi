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
        int64_t planes, work

    ctypedef struct ResizeTask:
        pass

    void plan_resize(
        ResizeJob* job,
        int rank,
        const int64_t* source_shape,
        const int64_t* source_strides,
        const int64_t* target_shape,
        const int64_t* target_strides,
        int filter,
        bint is_height_first,
        int simd_level,
    )
    int resize_threads(const ResizeJob* job, int64_t limit, int64_t least_work)
    int64_t resize_scratch_bytes(const ResizeJob* job, int threads)
    void start_resize(
        ResizeTask* task, const ResizeJob*, char* target, const char* source, char*, int threads
    )
    void work_on_resize(void* task, int seat) noexcept

cdef int64_t RESIZE_FILTERS = len(FILTERS), RESIZE_MAX_SIDE = MAX_SIDE


@cython.final
@cython.internal
cdef class ResizeStep(Step):
    cdef ResizeJob job
    cdef const View* fields
    cdef int64_t least_work

    cdef int prepare(self, const View* fields) except -1:
        cdef const View* source = &fields[0]
        cdef const View* target = &fields[1]
        for k in range(2):
            if fields[k].buffer < 0 or fields[k].rank < 2 or fields[k].element.size != 1:
                refuse_step()
            for axis in range(2):
                if not 1 <= fields[k].shape[axis] <= RESIZE_MAX_SIDE:
                    refuse_step()
        if not 0 <= fields[2].number < RESIZE_FILTERS:
            refuse_step()
        require_extents(
            source.shape + 2, target.shape + 2, target.rank - 2, source.rank == target.rank
        )
        self.fields, self.is_empty = fields, is_void(target)
        if not self.is_empty:
            plan_resize(
                &self.job,
                source.rank,
                source.shape,
                source.strides,
                target.shape,
                target.strides,
                <int>fields[2].number,
                fields[3].number != 0,
                level,
            )
            self.bytes, self.least_work = self.job.work, thresholds.thread_bytes
        return 0

    cdef inline int threads(self, int64_t thread_limit) noexcept nogil:
        return resize_threads(&self.job, thread_limit, self.least_work)

    cdef int64_t scratch_bytes(self, int64_t thread_limit) noexcept nogil:
        return resize_scratch_bytes(&self.job, self.threads(thread_limit))

    cdef bint run(self, const Call* call, Fault* fault) noexcept nogil:
        cdef ResizeTask task
        cdef int threads = self.threads(call.thread_limit)
        cdef char* source = start_of(&self.fields[0], call)
        cdef char* target = start_of(&self.fields[1], call)
        start_resize(&task, &self.job, target, source, call.scratch, threads)
        share_work(work_on_resize, &task, threads)
        return True

    cdef str describe(self, const Call* call):
        words = [FILTERS[self.fields[2].number], f"planes {self.job.planes}"]
        if self.job.columns.kernels:
            words.append(f"{self.job.columns.kernels.name.decode()} along rows")
        if self.job.rows.kernels:
            words.append(f"{self.job.rows.kernels.name.decode()} between rows")
        words += ["gathered"] * self.job.gathers + ["scattered"] * self.job.scatters
        return ", ".join([*words, f"threads {self.threads(call.thread_limit)}"])


STEP_TYPES[Resize] = ResizeStep
