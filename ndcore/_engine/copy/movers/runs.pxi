# Rows whose columns are adjacent on both sides already, so that the source serves as the strip.


cdef bint plan_runs(Job* job, Request* request) noexcept nogil:
    cdef const Nest* nest = request.nest
    cdef Grouping grouping
    cdef int columns = 1
    if not is_run(nest.axes, job.item, job.target_item):
        return False
    # Only factors keep adjacent axes apart. Short ones are still best taken together.
    while (
        columns < nest.rank
        and not has_a_factor_for_each_row(nest)
        and size_of(nest.axes, columns) * job.run < LONG_CONVERTED_RUN
        and is_dense(nest.axes, columns + 1, SOURCE, job.item)
        and is_dense(nest.axes, columns + 1, TARGET, job.target_item)
    ):
        columns += 1
    start_grouping(&grouping, nest, columns)
    for k in range(columns, nest.rank):
        add_row_axis(&grouping, nest, k)
    cdef Tiling* tiling = start_tiling(job, request, &grouping)
    tiling.move_layer = move_runs
    choose_stages(tiling, job, request.stream_bytes)
    if job.streams and columns == 1:
        tiling.lookahead = ALONG_ROWS
    plan_factors(tiling, job, request.stage)
    allow_alignment(&tiling.columns, tiling.columns.period, job.target_item)
    cut_wide_tiles(tiling, job, False)
    cut_layers(tiling, job)
    tiling.strip_rows = tiling.rows.room
    job.may_overwrite = job.conversion.count and not job.streams
    finish_tiling(tiling, job, False)
    return True


cdef void move_runs(Worker* worker, const Ranges* tile, int64_t layer) noexcept nogil:
    cdef const Job* job = worker.job
    cdef Strip* strip = start_strip(worker, tile, layer, 0)
    cdef int64_t row
    find_grid(&strip.items, worker, tile, layer, SOURCE, job.item)
    if worker.tiling.is_staged:
        finish_strip(worker)
        return
    for row in range(strip.rows):
        job.kernels.move_run(
            strip.target.base + strip.target.rows[row], strip.items.base + strip.items.rows[row],
            tile.columns.count * job.item, &worker.ahead,
        )


cdef Mover RUNS = Mover("runs", plan_runs, run_tiling, describe_tiling)
