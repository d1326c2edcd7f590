# Squares that are transposed in registers, through lists of the rows' and columns' offsets.

cdef enum:
    PADDED_ITEMS = 5  # From this many items on, a side that is shorter than a square's is padded.


cdef bint rows_follow(const Grouping* grouping, const Nest* nest, const Job* job) noexcept nogil:
    """Say whether each row will start in the target where the one before it ends."""
    cdef int k
    for k in range(grouping.rows):
        if grouping.row_axes[k] != grouping.columns + k:
            return False
        if nest.axes[grouping.row_axes[k]].stride[SOURCE] < 0:
            return False
    return is_dense(nest.axes, grouping.columns + grouping.rows, TARGET, job.target_item)


cdef bint fills_squares(const Grouping* grouping, const Nest* nest, const Job* job) noexcept nogil:
    cdef int64_t shorter = min(grouping.row_count, grouping.column_count)
    cdef int64_t side = square_side(job.item), area = grouping.row_count * grouping.column_count
    if grouping.column_count < (LONG_ROW // 2 if job.conversion.count else side):
        # Such short rows are staged, and finishing them one by one loses to the indirect mover.
        if not rows_follow(grouping, nest, job):
            return False
    if job.item == PIXEL_BYTES:
        return shorter >= side and grouping.column_count >= LONG_ROW
    if shorter >= side:
        return shorter > 1 and area >= LONG_ROW * (2 if job.conversion.count or side <= 2 else 1)
    return shorter >= PADDED_ITEMS and area >= 2 * LONG_ROW


cdef bint can_transpose(Grouping* grouping, const Nest* nest, const Job* job) noexcept nogil:
    if not job.kernels.transpose or job.item not in (1, 2, PIXEL_BYTES, 4, 8, 16):
        return False
    if nest.axes[0].stride[TARGET] != job.target_item:
        return False
    group_axes(grouping, nest, job, True)
    return fills_squares(grouping, nest, job)


cdef bint plan_transpose(Job* job, Request* request) noexcept nogil:
    cdef Grouping grouping
    if not can_transpose(&grouping, request.nest, job):
        return False
    cdef Tiling* tiling = start_tiling(job, request, &grouping)
    cdef bint is_padded = min(tiling.rows.size, tiling.columns.size) * job.item < SQUARE_BYTES
    cdef int64_t uncached = thresholds.stream_bytes
    for k in range(tiling.rows.rank):
        if tiling.rows.axes[k].stride[SOURCE] < 0:
            flip_axis(&job.nest, &tiling.rows.axes[k])
    tiling.move_rows = transpose_rows
    if is_padded:
        tiling.move_rows, uncached = transpose_padded, thresholds.ordered_stream_bytes
    tiling.crosses = tiling.columns.lists_offsets[SOURCE] = True
    tiling.joins_rows = can_join_rows(tiling, job)
    if job.bytes >= uncached and not is_padded:
        join_groups_of_rows(tiling, job)
    choose_stages(tiling, job, uncached >> crowds_cache_sets(tiling.columns.axes, tiling.rows.axes))
    tiling.is_staged |= is_padded
    if job.streams or job.bytes >= uncached:
        tiling.lookahead = DOWN_COLUMNS
    plan_factors(tiling, job, request.stage)
    cut_transposed_tiles(tiling, job)
    if job.streams and tiling.rows.tiles == 1:
        tiling.shares_prefetching = not (is_padded or job.conversion.count)
    if is_padded:
        tiling.buffer_rows = max(tiling.buffer_rows, SQUARE_BYTES)
        tiling.buffer_bytes = tiling.buffer_rows * tiling.strip_pitch + SQUARE_BYTES
    finish_tiling(tiling, job, True)
    return True


cdef void cut_transposed_tiles(Tiling* tiling, const Job* job) noexcept nogil:
    cdef int64_t rows = tile_side(job.item), columns, multiple = line_items(job.item)
    if job.streams and not (tiling.joins_rows or job.conversion.count):
        rows = min(rows * thresholds.tile_stretch, MAX_OFFSETS)
    columns = size_crossing_tile(tiling, job, thresholds.tile_bytes, &rows)
    allow_alignment(&tiling.rows, 1, job.item)
    if not tiling.scatters:
        allow_alignment(&tiling.columns, 1, job.target_item)
    tiling.rows.least = min(tiling.rows.size, square_side(job.item))
    tiling.columns.least = min(tiling.columns.size, square_side(job.item))
    cut(&tiling.rows, rows, multiple)
    cut(&tiling.columns, columns, max(multiple, line_items(job.target_item)))
    cut_layers(tiling, job)
    cut_strips(tiling, job, multiple)


cdef void transpose_rows(
    Worker* worker, const Grid* target, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    cdef bint prefetches = mover_prefetches(worker) or worker.tiling.shares_prefetching
    cdef Prefetch* ahead = &worker.ahead if prefetches else NULL
    worker.job.kernels.transpose(target, source, rows, columns, worker.job.item, ahead)


cdef void transpose_narrow(
    const Job* job, const Grid* strip, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    """With too few columns, the last is repeated. The surplus of a row lands on the next one."""
    cdef int64_t padded[SQUARE_BYTES]
    cdef int64_t k, side = SQUARE_BYTES // job.item
    cdef Grid read
    set_grid(&read, source.base, source.rows, source.columns)
    if columns < side:
        for k in range(side):
            padded[k] = source.columns[min(k, columns - 1)]
        read.columns = padded
    job.kernels.transpose(strip, &read, rows, max(columns, side), job.item, NULL)


cdef void transpose_padded(
    Worker* worker, const Grid* strip, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    """With too few rows, what follows them is read as well, and lands in the strip's spare rows."""
    cdef const Job* job = worker.job
    cdef const Dimension* along = &worker.tiling.columns
    cdef char spaced[LINE * SQUARE_BYTES]
    cdef int64_t places[LINE]
    cdef int64_t k, count, done = 0, zero = 0, side = SQUARE_BYTES // job.item
    cdef Grid read, written
    if rows >= side:
        transpose_narrow(job, strip, source, rows, columns)
        return
    if along.rank == 1 and rows * job.item <= along.axes[0].stride[SOURCE] <= LINE:
        # The next columns follow closely, so only the last ones are unsafe to read past.
        done = columns - (side - 1) // rows
        if done < side:
            done = 0
        else:
            job.kernels.transpose(strip, source, side, done, job.item, NULL)
    for k in range(min(max(columns - done, side), LINE)):
        places[k] = k * SQUARE_BYTES
    while done < columns:
        done = max(0, min(done, columns - side))
        count = min(columns - done, LINE)
        set_grid(&written, spaced, &zero, places)
        set_grid(&read, source.base, source.rows, source.columns + done)
        job.kernels.move_grid(&written, &read, 1, count, rows * job.item)
        set_grid(&read, strip.base + done * job.item, strip.rows, NULL)
        transpose_narrow(job, &read, &written, side, count)
        done += count


cdef Mover TRANSPOSE = Mover("transpose", plan_transpose, run_tiling, describe_tiling)
