# A few planes that become the channels of a narrower type. The rows are the planes, which shrink
# by conversion first and are then shuffled together.

cdef enum:
    MAX_PLANES = 8
    WOVEN_BYTES = 4096  # A tile reads this much of each plane, and converts it to at most half.
    PLANE_PITCH = 33 * 64  # The converted planes lie this far apart in the buffer.


cdef bint plan_weave(Job* job, Request* request) noexcept nogil:
    cdef Shuffling* shuffling = <Shuffling*>state_of(job)
    cdef Axis* axes = request.nest.axes
    cdef int64_t columns, planes = axes[0].extent
    cdef Grouping grouping
    cdef Block block
    if not (
        job.kernels.shuffle != NULL
        and job.target_item < job.item <= WIDEST
        and request.nest.rank > 1
        and planes <= MAX_PLANES
        and axes[1].extent >= 2 * thresholds.plain_elements
        and axes[1].stride[SOURCE] == job.item
        and is_dense(axes, 2, TARGET, job.target_item)
    ):
        return False
    start_block(&block, job.target_item, job.target_item, 1)
    extend_block(&block, planes, FAR_APART)
    shuffling.pattern = find_pattern(&block, axes[1].extent, job.kernels.window_bytes, MAX_PLANES)
    if not shuffling.pattern:
        return False
    shuffling.repeat_columns = block.positions
    shuffling.far_rank, shuffling.far_axes[0] = 1, new_axis(planes, PLANE_PITCH, 0)
    axes[0], axes[1] = axes[1], axes[0]
    start_grouping(&grouping, request.nest, 1)
    add_row_axis(&grouping, request.nest, 1)
    cdef Tiling* tiling = start_tiling(job, request, &grouping)
    tiling.move_layer, tiling.scatters = weave_layer, False
    choose_stages(tiling, job, thresholds.ordered_stream_bytes)
    if job.streams or job.bytes >= thresholds.ordered_stream_bytes:
        tiling.lookahead = ALONG_ROWS
    plan_factors(tiling, job, request.stage)
    # The planes of a tile, and the next one's on their way in, share the first cache.
    columns = min(WOVEN_BYTES, thresholds.tile_bytes // (10 * planes)) // job.item
    cut_repeats(shuffling, job, columns - columns % block.positions)
    tiling.buffer_bytes = planes * PLANE_PITCH
    tiling.converted_bytes = job.streams * tiling.buffer_bytes
    finish_tiling(tiling, job, True)
    return True


cdef void weave_layer(Worker* worker, const Ranges* tile, int64_t layer) noexcept nogil:
    cdef const Job* job = worker.job
    cdef Grid* planes = &worker.strip.items
    cdef int64_t row, zero = 0, columns = tile.columns.count
    cdef Grid source, target, woven
    cdef Factors factors
    find_grid(&source, worker, tile, layer, SOURCE)
    find_grid(&target, worker, tile, layer, TARGET)
    for row in range(tile.rows.count):
        find_factors(&factors, worker, tile, layer, row, columns * job.run)
        if worker.tiling.lookahead:
            prefetch_lines(&worker.ahead, columns * (job.item - job.target_item) // LINE + 1)
        convert_run(
            &job.conversion, planes.base + row * PLANE_PITCH, source.base + source.rows[row],
            columns * job.run, &factors,
        )
    set_grid(&woven, worker.converted if job.streams else target.base, &zero, NULL)
    shuffle_rows(worker, &woven, planes, 1, columns)
    if job.streams:
        job.kernels.stream_run(
            target.base, woven.base, tile.rows.count * columns * job.target_item, &worker.ahead,
            worker.carries,
        )


cdef Mover WEAVE = Mover("weave", plan_weave, run_shuffle, describe_shuffle)
