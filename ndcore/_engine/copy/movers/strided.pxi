# Items one by one, along a single axis of columns.


cdef bint plan_strided(Job* job, Request* request) noexcept nogil:
    cdef Grouping grouping
    group_axes(&grouping, request.nest, job, False)
    if grouping.columns > 1 or is_listed(request.nest.axes):
        return False
    arrange(job, request, &grouping)
    job.move_rows = move_strided_rows
    if not job.scatters:
        allow_alignment(&job.columns, 1, job.target_item)
    cut_item_tiles(job, request)
    finish_tiling(job, True)
    return True


cdef void move_strided_rows(
    Worker* worker, const Grid* target, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    cdef const Job* job = worker.job
    cdef const int64_t* strides = job.columns.axes[0].stride
    cdef Prefetch* ahead = movers_prefetch(worker)
    cdef int64_t row
    for row in range(rows):
        if ahead:
            prefetch_lines(ahead, lines_to_fetch(job, columns))
        job.kernels.move_strided(
            target.base + target.rows[row], job.item if job.is_staged else strides[TARGET],
            source.base + source.rows[row], strides[SOURCE], columns, job.item,
        )


cdef Mover STRIDED = Mover("strided", plan_strided, run_tiles, describe_tiles)
