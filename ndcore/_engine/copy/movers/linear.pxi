# One run on both sides, which has at most one scale and offset and is not worth streaming.

cdef enum:
    LINEAR_TILE = 16384  # A tile has this many elements.


cdef inline bint mostly_reads(const Job* job) noexcept nogil:
    """Staging such a run for streaming would hold up its reading."""
    return job.item > job.target_item and job.kernels.vector_bytes < LINE


cdef bint plan_linear(Job* job, Request* request) noexcept nogil:
    cdef const Axis* axis = request.nest.axes
    if (
        request.nest.rank > 1
        or not is_run(axis, job.item, job.target_item)
        or varies_factors(axis)
        or (job.item > LINE and job.bytes > thresholds.thread_bytes)
        or (axis.extent * job.target_item >= request.stream_bytes and not mostly_reads(job))
    ):
        return False
    take_axis(job, request, 0)
    job.may_overwrite = job.conversion.count > 0
    job.work = plan_work(ceiling(axis.extent, LINEAR_TILE), job.bytes, False, 0)
    return True


cdef void run_linear(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil:
    cdef int64_t start = chunk.first * LINEAR_TILE
    cdef int64_t count = min(chunk.stop * LINEAR_TILE, job.nest.axes[0].extent) - start
    cdef char* target = operands.base[TARGET] + start * job.target_item
    cdef const char* source = operands.base[SOURCE] + start * job.item
    cdef char values[2][WIDEST]
    cdef Factors factors = Factors(&values[0][0], &values[1][0], 0)
    cdef int k
    if not job.conversion.count:
        job.kernels.move_long(target, source, count * job.item)
        return
    for k in range(2 if job.factor_kind else 0):
        convert_strided(&job.factors[k], values[k], 0, operands.base[SCALE + k], 0, 1)
    if target == source:
        convert_in_place(job.conversion, target, count, &factors)
    else:
        convert_run(&job.conversion, target, source, count, &factors)


cdef Mover LINEAR = Mover("linear", plan_linear, run_linear, NULL)
