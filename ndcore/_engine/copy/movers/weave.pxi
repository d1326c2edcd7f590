# A few planes that become the channels of a narrower type. The rows are the planes, which shrink
# by conversion first and are then shuffled together.

cdef enum:
    MAX_PLANES = 8
    WOVEN_BYTES = 4096  # of each plane; converted, they are at most half that, and fit PLANE_PITCH
    PLANE_PITCH = 33 * 64  # in the buffer


cdef bint plan_weave(Job* job, Request* request) noexcept nogil:
    cdef Nest* nest = request.nest
    cdef Grouping grouping
    cdef Block block
    if not (
        job.kernels.shuffle != NULL
        and job.target_item < job.item <= WIDEST
        and nest.rank > 1
        and nest.axes[0].extent <= MAX_PLANES
        and nest.axes[1].extent >= 2 * thresholds.plain_elements
        and nest.axes[1].stride[SOURCE] == job.item
        and is_dense(nest.axes, 2, TARGET, job.target_item)
    ):
        return False
    start_block(&block, job.target_item, job.target_item, 1)
    extend_block(&block, nest.axes[0].extent, FAR_APART)
    job.pattern = find_pattern(&block, nest.axes[1].extent, job.kernels.window_bytes, MAX_PLANES)
    if not job.pattern:
        return False
    job.repeat_columns = block.positions
    nest.axes[0], nest.axes[1] = nest.axes[1], nest.axes[0]
    start_grouping(&grouping, nest, 1)
    add_row_axis(&grouping, nest, 1)
    arrange(job, request, &grouping)
    job.move_sheet = weave_sheet
    job.scatters = False
    choose_stages(job, thresholds.ordered_stream_bytes)
    if job.streams or job.bytes >= thresholds.ordered_stream_bytes:
        job.lookahead = ALONG_ROWS
    plan_factors(job, request)
    cut_woven_tiles(job)
    finish_tiling(job, True)
    return True


cdef void cut_woven_tiles(Job* job) noexcept nogil:
    # The planes of a tile, and the next one's on their way in, share the first cache.
    cdef int64_t plane_bytes = min(WOVEN_BYTES, thresholds.tile_bytes // (10 * job.rows.size))
    cdef int64_t columns = plane_bytes // job.item
    job.columns.least, job.rows.least = job.repeat_columns, job.rows.size
    cut(&job.columns, columns - columns % job.repeat_columns, job.repeat_columns)
    cut(&job.rows, job.rows.size, 1)
    cut_sheets(job)
    job.buffer_bytes = job.rows.size * PLANE_PITCH
    job.converted_bytes = job.streams * job.buffer_bytes


cdef void weave_sheet(Worker* worker, const Tile* tile, int64_t sheet) noexcept nogil:
    cdef const Job* job = worker.job
    cdef char* planes = worker.strip.items.base
    cdef int64_t row, factor_stride, zero = 0, columns = tile.columns.count
    cdef const char* factors[2]
    cdef Grid source, target, woven
    find_grid(&source, worker, tile, sheet, SOURCE, 0)
    find_grid(&target, worker, tile, sheet, TARGET, 0)
    for row in range(tile.rows.count):
        factor_stride = find_factors(factors, worker, tile, sheet, row, columns * job.run)
        if job.lookahead:
            prefetch_lines(&worker.ahead, columns * (job.item - job.target_item) // LINE + 1)
        convert_run(
            &job.conversion, planes + row * PLANE_PITCH, source.base + source.rows[row],
            columns * job.run, factors[0], factors[1], factor_stride,
        )
    set_grid(&woven, worker.converted if job.streams else target.base, &zero, NULL)
    shuffle_columns(worker, &woven, planes, columns)
    if job.streams:
        job.kernels.stream_run(
            target.base, woven.base, tile.rows.count * columns * job.target_item, &worker.ahead,
            worker.carries,
        )


cdef void run_weave(
    const Job* job, const Operands* operands, char* scratch, int64_t first, int64_t stop
) noexcept nogil:
    cdef int64_t windows[MAX_OUTPUTS * MAX_TERMS]
    cdef Axis planes[MAX_BLOCK_AXES]
    cdef Worker worker
    start_worker(&worker, job, operands, scratch)
    planes[0] = new_axis(job.rows.size, PLANE_PITCH, 0)
    place_pattern(&worker.pattern, windows, job.pattern, planes, 1, NULL)
    work_through(&worker, first, stop)


cdef Mover WEAVE = Mover("weave", plan_weave, run_weave, describe_shuffle)
