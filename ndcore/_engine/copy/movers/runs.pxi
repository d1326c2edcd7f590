# The columns are adjacent on both sides already, so the source itself serves as the strip.


cdef bint plan_runs(Job* job, Request* request) noexcept nogil:
    cdef const Nest* nest = request.nest
    cdef Grouping grouping
    cdef int k, columns = 1
    if not is_run(nest.axes, job.item, job.target_item):
        return False
    # Only factors keep adjacent axes apart. Short ones are still best taken together.
    while (
        columns < nest.rank
        and size_of(nest.axes, columns) * job.run < LONG_CONVERTED_RUN
        and is_dense(nest.axes, columns + 1, SOURCE, job.item)
        and is_dense(nest.axes, columns + 1, TARGET, job.target_item)
    ):
        columns += 1
    start_grouping(&grouping, nest, columns)
    for k in range(columns, nest.rank):
        add_row_axis(&grouping, nest, k)
    arrange(job, request, &grouping)
    job.move_sheet = move_runs
    choose_stages(job, thresholds.ordered_stream_bytes)
    if job.streams and job.columns.rank == 1:
        job.lookahead = ALONG_ROWS
    plan_factors(job, request)
    allow_alignment(&job.columns, job.columns.period, job.target_item)
    cut_wide_tiles(job, wide_columns(job, 1, False))
    cut_sheets(job)
    job.strip_rows, job.strip_pitch = job.rows.room, 0
    finish_tiling(job, False)
    return True


cdef void move_runs(Worker* worker, const Tile* tile, int64_t sheet) noexcept nogil:
    cdef const Job* job = worker.job
    cdef Strip* strip = start_strip(worker, tile, sheet, 0)
    cdef int64_t row
    find_grid(&strip.items, worker, tile, sheet, SOURCE, job.item)
    if job.is_staged:
        finish_strip(worker, strip)
        return
    for row in range(strip.rows):
        job.kernels.move_run(
            strip.target.base + strip.target.rows[row], strip.items.base + strip.items.rows[row],
            tile.columns.count * job.item, &worker.ahead,
        )


cdef Mover RUNS = Mover("runs", plan_runs, run_tiles, describe_tiles)
