# Transposes beyond the caches, with long sides, by way of slivers (see slivers-inl.h).
#
# A stretch is up to SLIVER_ROWS whole rows of the target, and a band is a few lines of each.

cdef enum:
    TILE_BANDS = 4  # A chunk's first band is read, and its last written, with nothing meanwhile.
    LEAST_SOURCE_RUN = 128
    LEAST_CONVERTED_ROWS = 128  # Each run is converted by a call of its own.
    LEAST_TARGET_ROW = 384  # The two ends of a row cannot be streamed.


cdef void group_for_slivers(Grouping* grouping, const Nest* nest, const Job* job) noexcept nogil:
    """The side with fewer bytes takes the next axis, but a row that is too short has a claim."""
    cdef int64_t run, row
    cdef bint can_widen, can_deepen
    cdef int nearest
    start_grouping(grouping, nest, 1)
    while True:
        run, row = grouping.row_count * job.item, grouping.column_count * job.target_item
        nearest = nearest_in_source(grouping, nest)
        can_deepen = nearest >= 0 and continues_rows(&nest.axes[nearest], grouping, job.item)
        can_widen = (
            grouping.columns < nest.rank
            and is_free(grouping, grouping.columns)
            and is_dense(nest.axes, grouping.columns + 1, TARGET, job.target_item)
        )
        if can_widen and (
            not can_deepen or row < run or (row < LEAST_TARGET_ROW and run >= LEAST_SOURCE_RUN)
        ):
            grouping.column_count *= nest.axes[grouping.columns].extent
            grouping.columns += 1
        elif can_deepen:
            add_row_axis(grouping, nest, nearest)
        else:
            return


cdef bint suits_slivers(Grouping* grouping, const Nest* nest, const Job* job) noexcept nogil:
    cdef int64_t item = job.target_item, size = size_of(nest.axes, nest.rank) * item
    if (
        job.kernels.fill_sliver == NULL
        or size < thresholds.ordered_stream_bytes // 4
        or not is_word(item, SQUARE_BYTES)
        or (job.conversion.count and job.run > 1)
        or nest.axes[0].stride[TARGET] != item
    ):
        return False
    group_for_slivers(grouping, nest, job)
    if grouping.row_count < SLIVER_STEP or grouping.row_count * job.item < LEAST_SOURCE_RUN:
        return False
    if job.conversion.count and grouping.row_count < LEAST_CONVERTED_ROWS:
        return False
    # Short rows that follow each other are better streamed as one.
    if grouping.column_count * item < (
        LONG_RUN_BYTES if rows_follow(grouping, nest, job) else LEAST_TARGET_ROW
    ):
        return False
    for k in range(grouping.columns):
        if varies_factors(&nest.axes[k]):
            return False
    if crowds_cache_sets(nest.axes, &nest.axes[grouping.row_axes[0]]):
        return True
    # Numbers that grow are better transposed before they do.
    return size >= thresholds.ordered_stream_bytes // 2 and item <= job.item


cdef bint plan_slivers(Job* job, Request* request) noexcept nogil:
    cdef SliverWorker sizing
    cdef Grouping grouping
    if not suits_slivers(&grouping, request.nest, job):
        return False
    cdef Tiling* tiling = start_tiling(job, request, &grouping)
    # A row may reach into one more line than its bytes fill.
    cdef int64_t lines = ceiling(tiling.columns.size * job.target_item, LINE) + 1
    for k in range(tiling.rows.rank):
        if tiling.rows.axes[k].stride[SOURCE] < 0:
            flip_axis(&job.nest, &tiling.rows.axes[k])
        if varies_factors(&tiling.rows.axes[k]):
            scale_each_element(job, request.stage)
    cut(&tiling.rows, min(thresholds.tile_bytes // 16, SLIVER_ROWS), SLIVER_STEP)
    tiling.columns.tiles, job.streams = ceiling(lines, BAND_LINES), True
    job.work = plan_work(
        ceiling(count_bands(tiling), TILE_BANDS), job.bytes, True, lay_out_ring(&sizing, job, NULL)
    )
    return True


cdef inline int64_t count_bands(const Tiling* tiling) noexcept nogil:
    return tiling.columns.tiles * tiling.rows.tiles * tiling.layers.size


cdef list describe_slivers(const Job* job):
    cdef const Tiling* tiling = <const Tiling*>state_of(job)
    return [f"stretches of {tiling.rows.tile}x{tiling.columns.size}", "prefetched"]


cdef Mover SLIVERS = Mover("slivers", plan_slivers, run_slivers, describe_slivers)
