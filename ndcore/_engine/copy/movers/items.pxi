# Two movers that take items one by one. "strided" walks a single axis of columns. "indirect" goes
# through a list of the columns' offsets, and takes any job.

cdef enum:
    LEAST_WALK = 16  # This many columns pay for a call of a kernel in each row.
    FEW_WORDS = 8  # An item of more numbers is swapped sooner by vectors.


cdef bint plan_strided(Job* job, Request* request) noexcept nogil:
    cdef Grouping grouping
    if is_listed(request.nest.axes) or swaps_short_runs(&request.run, job):
        return False
    group_axes(&grouping, request.nest, job, False)
    if grouping.columns > 1 or grouping.column_count < LEAST_WALK:
        return False
    cdef Tiling* tiling = start_tiling(job, request, &grouping)
    tiling.move_rows = move_strided_rows
    if tiling.scatters and job.run <= FEW_WORDS and only_swaps(&job.conversion):
        # Such are the fields of records, which staging would gather, swap and scatter again.
        tiling.move_rows, tiling.mover_converts = swap_strided_rows, True
    if not tiling.scatters:
        allow_alignment(&tiling.columns, 1, job.target_item)
    cut_item_tiles(tiling, job, request.stage)
    return True


cdef bint plan_indirect(Job* job, Request* request) noexcept nogil:
    cdef Grouping grouping
    group_axes(&grouping, request.nest, job, False)
    cdef Tiling* tiling = start_tiling(job, request, &grouping)
    tiling.move_rows = move_indirect_rows
    tiling.mover_converts = swaps_short_runs(&request.run, job)
    tiling.columns.lists_offsets[SOURCE] = True
    tiling.columns.lists_offsets[TARGET] = tiling.scatters
    cut_item_tiles(tiling, job, request.stage)
    return True


cdef inline bint swaps_short_runs(const Axis* run, const Job* job) noexcept nogil:
    """In a job too small to stream, the indirect mover swaps these as it moves them."""
    return (
        job.kernels.swap_grid != NULL
        and only_swaps(&job.conversion)
        and job.bytes < min(thresholds.stream_bytes, thresholds.ordered_stream_bytes)
        and is_run(run, job.conversion.source_size, job.conversion.source_size)
        and SQUARE_BYTES < run.extent * job.conversion.source_size < 2 * LONG_RUN_BYTES
    )


cdef void cut_item_tiles(Tiling* tiling, Job* job, const Stage* stage) noexcept nogil:
    cdef int64_t row_distance = source_distance(tiling.rows.axes), column_distance = 0
    cdef int64_t uncached, rows, columns
    for k in range(tiling.columns.rank):
        column_distance = max(column_distance, llabs(tiling.columns.axes[k].stride[SOURCE]))
    tiling.crosses = row_distance <= min(max(<int64_t>LINE, 2 * job.item), column_distance - 1)
    tiling.joins_rows = can_join_rows(tiling, job)
    uncached = thresholds.stream_bytes if tiling.crosses else thresholds.ordered_stream_bytes
    choose_stages(tiling, job, uncached)
    # Prefetches slow a copy that is in the caches already.
    if job.streams or job.bytes >= uncached:
        if tiling.crosses or LINE // 2 <= job.item < column_distance:
            tiling.lookahead = DOWN_COLUMNS
        elif job.streams and tiling.columns.rank == 1:
            if 0 < column_distance <= max(<int64_t>LINE, job.item):
                tiling.lookahead = ALONG_ROWS
    plan_factors(tiling, job, stage)
    if tiling.crosses:
        rows = tile_side(job.item)
        columns = size_crossing_tile(tiling, job, thresholds.tile_bytes // 2, &rows)
        cut(&tiling.rows, rows, 1)
        cut_in_phase(&tiling.columns, columns)
    else:
        cut_wide_tiles(tiling, job, tiling.is_staged)
    cut_layers(tiling, job)
    cut_strips(tiling, job, 1)
    finish_tiling(tiling, job, True)


cdef void move_strided_rows(
    Worker* worker, const Grid* target, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    cdef const Axis* axis = worker.tiling.columns.axes
    cdef int64_t row, item = worker.job.item
    cdef int64_t target_stride = item if worker.tiling.is_staged else axis.stride[TARGET]
    for row in range(rows):
        if mover_prefetches(worker):
            prefetch_for(worker, columns)
        worker.job.kernels.move_strided(
            target.base + target.rows[row], target_stride, source.base + source.rows[row],
            axis.stride[SOURCE], columns, item,
        )


cdef void swap_strided_rows(
    Worker* worker, const Grid* target, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    cdef const Axis* axis = worker.tiling.columns.axes
    cdef int64_t row, word, size = worker.job.conversion.source_size
    for row in range(rows):
        for word in range(worker.job.run):
            worker.job.kernels.swap_strided[size](
                target.base + target.rows[row] + word * size, axis.stride[TARGET],
                source.base + source.rows[row] + word * size, axis.stride[SOURCE], columns,
            )


cdef void move_indirect_rows(
    Worker* worker, const Grid* target, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    cdef const Job* job = worker.job
    cdef Grid read, written
    cdef int64_t row
    if worker.tiling.mover_converts:
        job.kernels.swap_grid(target, source, rows, columns, job.item, job.conversion.source_size)
        return
    if not mover_prefetches(worker):
        job.kernels.move_grid(target, source, rows, columns, job.item)
        return
    for row in range(rows):
        prefetch_for(worker, columns)
        set_grid(&written, target.base, target.rows + row, target.columns)
        set_grid(&read, source.base, source.rows + row, source.columns)
        job.kernels.move_grid(&written, &read, 1, columns, job.item)


cdef Mover STRIDED = Mover("strided", plan_strided, run_tiling, describe_tiling)
cdef Mover INDIRECT = Mover("indirect", plan_indirect, run_tiling, describe_tiling)
