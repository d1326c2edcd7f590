# Squares that are transposed in registers, through tables of the rows' and columns' offsets.

cdef enum:
    PADDED_ITEMS = 5  # a side of fewer items than a square has is padded, from this many on


cdef bint rows_follow(const Grouping* grouping, const Nest* nest, const Job* job) noexcept nogil:
    """Whether each row will start in the target where the one before it ends."""
    cdef int k
    for k in range(grouping.rows):
        if grouping.row_axes[k] != grouping.columns + k:
            return False
        if nest.axes[grouping.row_axes[k]].stride[SOURCE] < 0:
            return False
    return is_dense(nest.axes, grouping.columns + grouping.rows, TARGET, job.target_item)


cdef bint fills_squares(const Grouping* grouping, const Nest* nest, const Job* job) noexcept nogil:
    cdef int64_t shorter = min(grouping.row_count, grouping.column_count)
    cdef int64_t side = square_side(job.item), sheet = grouping.row_count * grouping.column_count
    if grouping.column_count < (LONG_ROW // 2 if job.conversion.count else side):
        # Such short rows are staged, and finishing them one by one would take longer than a table.
        if not rows_follow(grouping, nest, job):
            return False
    if job.item == PIXEL_BYTES:
        return shorter >= side and grouping.column_count >= LONG_ROW
    if shorter >= side:
        return shorter > 1 and sheet >= LONG_ROW * (2 if job.conversion.count or side <= 2 else 1)
    return shorter >= PADDED_ITEMS and sheet >= 2 * LONG_ROW


cdef bint can_transpose(const Job* job, Request* request) noexcept nogil:
    """The answer is kept in the request, with the grouping that it is for."""
    cdef const Nest* nest = request.nest
    if request.is_grouped:
        return request.can_transpose
    request.is_grouped = True
    request.can_transpose = (
        job.kernels.transpose != NULL
        and job.item in (1, 2, PIXEL_BYTES, 4, 8, 16)
        and nest.axes[0].stride[TARGET] == job.target_item
    )
    if request.can_transpose:
        group_axes(&request.grouping, nest, job, True)
        request.can_transpose = fills_squares(&request.grouping, nest, job)
    return request.can_transpose


cdef bint plan_transpose(Job* job, Request* request) noexcept nogil:
    cdef bint is_padded
    cdef int64_t uncached
    cdef int k
    if not can_transpose(job, request):
        return False
    arrange(job, request, &request.grouping)
    for k in range(job.rows.rank):
        if job.rows.axes[k].stride[SOURCE] < 0:
            flip_axis(&job.rows.axes[k], job.shift)
    is_padded = min(job.rows.size, job.columns.size) * job.item < SQUARE_BYTES
    job.move_rows = transpose_padded if is_padded else transpose_rows
    job.crosses = job.columns.is_tabled[SOURCE] = True
    job.joins_rows = can_join_rows(job, request)
    uncached = thresholds.ordered_stream_bytes if is_padded else thresholds.stream_bytes
    choose_stages(job, uncached >> crowds_cache_sets(job.columns.axes, job.rows.axes))
    job.is_staged |= is_padded
    if job.streams or job.bytes >= uncached:
        job.lookahead = DOWN_COLUMNS
    plan_factors(job, request)
    cut_transposed_tiles(job)
    cut_strips(job, line_items(job.item))
    if is_padded:
        job.buffer_rows = max(job.buffer_rows, SQUARE_BYTES)
        job.buffer_bytes = job.buffer_rows * job.strip_pitch + SQUARE_BYTES
    finish_tiling(job, True)
    return True


cdef void cut_transposed_tiles(Job* job) noexcept nogil:
    cdef int64_t rows = tile_side(job.item), columns, unit = line_items(job.item)
    if job.streams and not (job.joins_rows or job.conversion.count):
        rows = min(rows * thresholds.tile_stretch, MAX_TABLE)
    columns = size_crossing_tile(job, thresholds.tile_bytes, &rows)
    allow_alignment(&job.rows, 1, job.item)
    if not job.scatters:
        allow_alignment(&job.columns, 1, job.target_item)
    job.rows.least = min(job.rows.size, square_side(job.item))
    job.columns.least = min(job.columns.size, square_side(job.item))
    cut(&job.rows, rows, unit)
    cut(&job.columns, columns, max(unit, line_items(job.target_item)))
    cut_sheets(job)


cdef void transpose_rows(
    Worker* worker, const Grid* target, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    cdef const Job* job = worker.job
    job.kernels.transpose(target, source, rows, columns, job.item, movers_prefetch(worker))


cdef void transpose_padded(
    Worker* worker, const Grid* strip, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    if rows * worker.job.item < SQUARE_BYTES:
        transpose_shallow(worker.job, strip, source, rows, columns)
    else:
        transpose_narrow(worker.job, strip, source, rows, columns)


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


cdef void transpose_shallow(
    const Job* job, const Grid* strip, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    """With too few rows, what follows them is read as well, and lands in the strip's spare rows."""
    cdef char spaced[LINE * SQUARE_BYTES]
    cdef int64_t places[LINE]
    cdef int64_t k, count, done = 0, zero = 0, side = SQUARE_BYTES // job.item
    cdef Grid read, written
    if job.columns.rank == 1 and rows * job.item <= job.columns.axes[0].stride[SOURCE] <= LINE:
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


cdef Mover TRANSPOSE = Mover("transpose", plan_transpose, run_tiles, describe_tiles)
