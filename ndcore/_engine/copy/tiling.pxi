# Choosing the stages of a job that goes through staging.pxi, and the size of its tiles and strips.

cdef enum:
    MAX_TABLE = 1024  # offsets in one range of a dimension
    SOURCE_RUN_BYTES = 512
    STAGED_ROW_BYTES = 4096
    STRIP_BYTES = 8192  # a strip is this large, unless the mover needs more rows at once
    SHORT_ROW_BYTES = 512  # rows shorter than this have too few whole lines to stream
    CROWDING_STRIDE = 2048


cdef inline bint crowds_cache_sets(const Axis* columns, const Axis* rows) noexcept nogil:
    """Whether a transpose's lines are so spaced that the caches can hold few of them."""
    return not (columns.stride[SOURCE] % CROWDING_STRIDE and rows.stride[TARGET] % CROWDING_STRIDE)


cdef int64_t tile_side(int64_t item) noexcept nogil:
    """Rows in a crossing tile: a long enough run of the source, and the rest for the columns."""
    cdef int64_t side = 1, area = thresholds.tile_bytes
    while 4 * side * side * item <= area and (2 * side * item <= SOURCE_RUN_BYTES or side < 8):
        side *= 2
    # Wide items make long runs by themselves, and their tiles are nearer to square.
    while 16 * side * side * item <= area and item > WIDEST:
        side *= 2
    return side


cdef int64_t farthest_in_source(const Dimension* dimension) noexcept nogil:
    cdef int64_t farthest = 0
    for k in range(dimension.rank):
        farthest = max(farthest, llabs(dimension.axes[k].stride[SOURCE]))
    return farthest


cdef bint varies_along(const Dimension* dimension, int operand) noexcept nogil:
    for k in range(dimension.rank):
        if dimension.axes[k].stride[operand]:
            return True
    return False


cdef bint can_join_rows(const Job* job, const Request* request) noexcept nogil:
    return (
        not job.scatters
        and job.columns.size * job.item <= LONG_RUN_BYTES
        and is_dense(job.rows.axes, job.rows.rank, TARGET, job.columns.size * job.target_item)
        and not (varies_along(&job.rows, SCALE) or varies_along(&job.rows, OFFSET))
        and not (request.factors and job.columns.size * job.run > LONG_CONVERTED_RUN)
    )


cdef void choose_stages(Job* job, int64_t stream_bytes) noexcept nogil:
    cdef int64_t row_bytes = job.columns.size * job.target_item
    job.streams = (
        row_bytes * job.rows.size * job.sheets.size >= stream_bytes
        and job.kernels.vector_bytes
        and not job.scatters
        and row_bytes * (job.rows.size if job.joins_rows else 1) >= SHORT_ROW_BYTES
    )
    job.is_staged = job.conversion.count > 0 or job.streams


cdef void cut(Dimension* dimension, int64_t wanted, int64_t unit) noexcept nogil:
    """Into ranges of about equal length, which is a multiple of ``unit``."""
    if dimension.size <= max(wanted, 1):
        dimension.tile = dimension.room = dimension.size
        dimension.tiles = 1
        return
    dimension.tile = ceiling(dimension.size, ceiling(dimension.size, max(wanted, 1)))
    dimension.tile = min(rounded_up(dimension.tile, unit), dimension.size)
    dimension.tiles = ceiling(dimension.size, dimension.tile)
    # The last range is longer where the cuts are moved back to the start of a line.
    dimension.room = dimension.tile + (dimension.slack if dimension.tiles > 1 else 0)


cdef inline int64_t line_items(int64_t item) noexcept nogil:
    """The fewest items that fill whole lines."""
    cdef int64_t count = LINE
    while count > 1 and not item & 1:
        count, item = count >> 1, item >> 1
    return count


cdef void allow_alignment(Dimension* dimension, int64_t grain, int64_t item) noexcept nogil:
    if grain * item <= LINE:
        dimension.grain, dimension.slack = grain, grain * line_items(grain * item)


cdef inline int64_t unit_of(const Dimension* dimension, int64_t wanted) noexcept nogil:
    # Tiles that start at the same phase of the faster axes can share their tables.
    return dimension.period if 4 * dimension.period <= wanted else 1


cdef int64_t size_crossing_tile(const Job* job, int64_t tile_bytes, int64_t* rows) noexcept nogil:
    """Returns the columns. ``rows`` holds the fewest that are wanted, and is given their number."""
    cdef int64_t items = max(1, tile_bytes // max(job.item, job.target_item // 2))
    cdef int64_t columns, widest = max(1, STAGED_ROW_BYTES // max(job.item, job.target_item))
    rows[0] = max(rows[0], items // job.columns.size)
    columns = min(items // min(rows[0], job.rows.size), widest, MAX_TABLE)
    if job.joins_rows:
        columns = job.columns.size
    elif columns < job.columns.size <= min(2 * columns, MAX_TABLE):
        # Whole rows of the target have fewer ragged ends.
        columns, rows[0] = job.columns.size, max(1, items // job.columns.size)
    rows[0] = min(rows[0], MAX_TABLE)
    return columns


cdef inline int64_t wide_tile_bytes(const Job* job) noexcept nogil:
    if job.lookahead:
        return thresholds.tile_bytes // 4
    # No tile has to fit a cache, so there need only be enough of them to share out.
    return max(thresholds.tile_bytes // 4, min(job.bytes // 32, 8 * thresholds.tile_bytes))


cdef int64_t wide_columns(const Job* job, int64_t together, bint is_buffered) noexcept nogil:
    """For a tile that follows the target, of which ``together`` rows are moved at once."""
    cdef int64_t columns = wide_tile_bytes(job) // (together * max(job.item, job.target_item))
    if is_buffered:
        columns = min(columns, STRIP_BYTES // (together * job.item))
    if job.factor_kind == FACTOR_EACH:
        columns = min(columns, STAGED_ROW_BYTES // (4 * job.run))
    if job.columns.is_tabled[SOURCE] or job.scatters or job.lookahead == DOWN_COLUMNS:
        columns = min(columns, MAX_TABLE)
    return columns


cdef void cut_wide_tiles(Job* job, int64_t columns) noexcept nogil:
    cdef int64_t rows = 1
    if job.columns.period == 1 and columns >= LINE:
        cut(&job.columns, columns, line_items(job.target_item))
    else:
        cut(&job.columns, columns, unit_of(&job.columns, columns))
    if job.columns.tiles == 1:
        rows = wide_tile_bytes(job) // (job.columns.size * max(job.item, job.target_item))
        rows = min(rows, MAX_TABLE // 4)
    cut(&job.rows, rows, unit_of(&job.rows, rows))


cdef void cut_item_tiles(Job* job, const Request* request) noexcept nogil:
    """The stages, tiles and strips for a mover that takes items one by one."""
    cdef int64_t row_distance = source_distance(job.rows.axes)
    cdef int64_t column_distance = farthest_in_source(&job.columns)
    cdef int64_t uncached, rows, columns
    job.crosses = row_distance <= max(<int64_t>LINE, 2 * job.item) and (
        row_distance < column_distance
    )
    job.joins_rows = can_join_rows(job, request)
    uncached = thresholds.stream_bytes if job.crosses else thresholds.ordered_stream_bytes
    choose_stages(job, uncached)
    # Prefetches slow a copy that is in the caches already.
    if job.streams or job.bytes >= uncached:
        if job.crosses or LINE // 2 <= job.item < column_distance:
            job.lookahead = DOWN_COLUMNS
        elif job.streams and job.columns.rank == 1:
            if 0 < column_distance <= max(<int64_t>LINE, job.item):
                job.lookahead = ALONG_ROWS
    plan_factors(job, request)
    if job.crosses:
        rows = tile_side(job.item)
        columns = size_crossing_tile(job, thresholds.tile_bytes // 2, &rows)
        cut(&job.rows, rows, 1)
        cut(&job.columns, columns, unit_of(&job.columns, columns))
    else:
        cut_wide_tiles(job, wide_columns(job, 1, job.is_staged))
    cut_sheets(job)
    cut_strips(job, 1)


cdef void cut_sheets(Job* job) noexcept nogil:
    cdef int64_t sheets = 1
    if job.rows.tiles == job.columns.tiles == 1 and job.sheets.size > 1:
        sheets = thresholds.tile_bytes // 8 // (job.rows.size * job.columns.size * job.item)
        sheets = min(sheets, MAX_TABLE // 4)
    cut(&job.sheets, sheets, unit_of(&job.sheets, sheets))
    job.joins_rows &= job.columns.tiles == 1
    job.carries_by_row |= job.crosses and not job.joins_rows


cdef void cut_strips(Job* job, int64_t unit) noexcept nogil:
    """The buffer of a staged job holds a multiple of ``unit`` rows."""
    if not job.is_staged:
        return
    job.strip_pitch = job.columns.room * job.item
    if not job.joins_rows:
        # An odd number of lines spreads the rows over the cache's sets.
        job.strip_pitch = (ceiling(job.strip_pitch, LINE) | 1) * LINE
    job.strip_rows = min(max(1, STRIP_BYTES // (job.strip_pitch * unit)) * unit, job.rows.room)
    job.buffer_rows = job.strip_rows
    job.buffer_bytes = job.strip_rows * job.strip_pitch


cdef void finish_tiling(Job* job, bint rearranges) noexcept nogil:
    cdef Worker sizing
    cdef int operand
    for operand in range(OPERANDS if job.factor_kind else SCALE):
        job.sheets.is_tabled[operand] = job.rows.is_tabled[operand] = True
    job.columns.is_tabled[SOURCE] |= job.lookahead == DOWN_COLUMNS
    job.columns.is_tabled[TARGET] |= job.scatters and job.is_staged
    if job.conversion.count and job.streams:
        job.converted_bytes = max(job.converted_bytes, 2 * STREAMED_BYTES)
    elif job.conversion.count and job.scatters:
        job.converted_bytes = job.columns.room * job.target_item
    share_tiles(job, job.sheets.tiles * job.rows.tiles * job.columns.tiles, rearranges)
    job.scratch_bytes = lay_out_worker(&sizing, job, NULL)
