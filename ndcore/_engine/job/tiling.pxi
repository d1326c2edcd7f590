# Choosing a job's stages, and the size of its tiles and strips.

cdef enum:
    MAX_TABLE = 1024  # offsets in one range of a dimension
    CROWDING_STRIDE = 2048
    SOURCE_RUN_BYTES = 512
    WOVEN_BYTES = 4096  # of each plane; converted, they are at most half that, and fit PLANE_PITCH
    STAGED_ROW_BYTES = 4096
    STRIP_BYTES = 8192  # a strip is this large, unless the mover needs more rows at once
    SHORT_ROW_BYTES = 512  # rows shorter than this have too few whole lines to stream


cdef int64_t tile_side(int64_t item) noexcept nogil:
    """Rows in a crossing tile: a long enough run of the source, and the rest for the columns."""
    cdef int64_t side = 1, area = thresholds.tile_bytes // item
    while 4 * side * side <= area and (2 * side * item <= SOURCE_RUN_BYTES or side < 8):
        side *= 2
    # Wide items make long runs by themselves, and their tiles are nearer to square.
    while 16 * side * side <= area and item > WIDEST:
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


cdef bint crowds_cache_sets(const Job* job) noexcept nogil:
    """Whether a transpose's lines are so spaced that the caches can hold few of them."""
    return job.mover == TRANSPOSE and (
        job.columns.axes[0].stride[SOURCE] % CROWDING_STRIDE == 0
        or job.rows.axes[0].stride[TARGET] % CROWDING_STRIDE == 0
    )


cdef int64_t uncached_bytes(const Job* job) noexcept nogil:
    """The size from which streaming and prefetching pay."""
    if job.crosses and not job.is_padded:
        return thresholds.stream_bytes
    return thresholds.ordered_stream_bytes


cdef void choose_stages(Job* job) noexcept nogil:
    cdef int64_t row_bytes = job.columns.size * job.target_item
    cdef int64_t target_bytes = row_bytes * job.rows.size * job.sheets.size
    cdef int64_t row_distance = source_distance(job.rows.axes)
    cdef int64_t column_distance = farthest_in_source(&job.columns)
    job.scatters = job.mover != WEAVE and not is_dense(
        job.columns.axes, job.columns.rank, TARGET, job.target_item
    )
    job.crosses = job.mover == TRANSPOSE or (
        job.mover in (STRIDED, TABLE)
        and row_distance <= max(<int64_t>LINE, 2 * job.item)
        and row_distance < column_distance
    )
    job.joins_rows = (
        job.mover not in (RUNS, SHUFFLE, WEAVE)
        and not job.scatters
        and job.columns.size * job.item <= LONG_RUN_BYTES
        and is_dense(job.rows.axes, job.rows.rank, TARGET, row_bytes)
        and not (varies_along(&job.rows, SCALE) or varies_along(&job.rows, OFFSET))
    )
    job.is_padded = (
        job.mover == TRANSPOSE and min(job.rows.size, job.columns.size) * job.item < SQUARE_BYTES
    )
    job.streams = (
        target_bytes >= uncached_bytes(job) // (2 if crowds_cache_sets(job) else 1)
        and job.kernels.vector_bytes
        and not job.scatters
        and row_bytes * (job.rows.size if job.joins_rows else 1) >= SHORT_ROW_BYTES
    )
    # A shuffle that makes one pass can stream from its registers.
    job.is_staged = job.is_padded or job.conversion.count or (
        job.streams and not (job.mover == SHUFFLE and job.pattern.groups == 1)
    )
    job.lookahead = lookahead_for(job, column_distance)


cdef Lookahead lookahead_for(const Job* job, int64_t column_distance) noexcept nogil:
    # Prefetches slow a copy that is in the caches already. A shuffle makes its own.
    if (job.bytes < uncached_bytes(job) and not job.streams) or job.mover == SHUFFLE:
        return NO_LOOKAHEAD
    if job.crosses or (job.mover != RUNS and LINE // 2 <= job.item < column_distance):
        return DOWN_COLUMNS
    if job.columns.rank == 1 and 0 < column_distance <= max(<int64_t>LINE, job.item):
        return ALONG_ROWS if job.streams or job.mover == WEAVE else NO_LOOKAHEAD
    return NO_LOOKAHEAD


cdef void cut(Dimension* dimension, int64_t wanted, int64_t unit) noexcept nogil:
    """Into ranges of about equal length, which is a multiple of ``unit``."""
    dimension.tile = ceiling(dimension.size, ceiling(dimension.size, max(wanted, 1)))
    dimension.tile = min(rounded_up(dimension.tile, unit), dimension.size)
    dimension.tiles = ceiling(dimension.size, dimension.tile)
    # The last range is longer where the cuts are moved back to the start of a line.
    dimension.room = dimension.tile + (dimension.slack if dimension.tiles > 1 else 0)


cdef int64_t line_items(int64_t item) noexcept nogil:
    """The fewest items that fill whole lines."""
    cdef int64_t count = 1
    while count * item % LINE:
        count *= 2
    return count


cdef void allow_alignment(Dimension* dimension, int64_t grain, int64_t item) noexcept nogil:
    if grain * item <= LINE:
        dimension.grain, dimension.slack = grain, grain * line_items(grain * item)


cdef inline int64_t unit_of(const Dimension* dimension, int64_t wanted) noexcept nogil:
    # Tiles that start at the same phase of the faster axes can share their tables.
    return dimension.period if 4 * dimension.period <= wanted else 1


cdef void cut_crossing_tiles(Job* job) noexcept nogil:
    cdef int64_t tile_bytes = thresholds.tile_bytes // (1 if job.mover == TRANSPOSE else 2)
    cdef int64_t items = max(1, tile_bytes // max(job.item, job.target_item // 2))
    cdef int64_t widest = max(1, STAGED_ROW_BYTES // max(job.item, job.target_item))
    cdef int64_t rows = max(tile_side(job.item), items // job.columns.size)
    cdef int64_t columns, unit = line_items(job.item) if job.mover == TRANSPOSE else 1
    if job.streams and job.mover == TRANSPOSE and not (job.joins_rows or job.conversion.count):
        rows = max(rows, min(tile_side(job.item) * thresholds.tile_stretch, MAX_TABLE))
    columns = min(items // min(rows, job.rows.size), widest, MAX_TABLE)
    if job.joins_rows:
        columns = job.columns.size
    elif columns < job.columns.size <= min(2 * columns, MAX_TABLE):
        # Whole rows of the target have fewer ragged ends.
        columns, rows = job.columns.size, max(1, items // job.columns.size)
    cut(&job.rows, min(rows, MAX_TABLE), unit)
    if job.mover == TRANSPOSE:
        job.rows.least = min(job.rows.size, square_side(job.item))
        job.columns.least = min(job.columns.size, square_side(job.item))
        cut(&job.columns, columns, max(unit, line_items(job.target_item)))
    else:
        cut(&job.columns, columns, unit_of(&job.columns, columns))


cdef void cut_wide_tiles(Job* job) noexcept nogil:
    cdef int64_t widest = max(job.item, job.target_item), tile_bytes = thresholds.tile_bytes // 4
    cdef int64_t rows, columns, together = job.rows.size if job.mover == SHUFFLE else 1
    if not job.lookahead:
        # No tile has to fit a cache, so there need only be enough of them to share out.
        tile_bytes = max(tile_bytes, min(job.bytes // 32, 8 * thresholds.tile_bytes))
    columns = tile_bytes // (together * widest)
    if job.is_staged and job.mover != RUNS:
        columns = min(columns, STRIP_BYTES // (together * job.item))
    if job.factor_kind == FACTOR_EACH:
        columns = min(columns, STAGED_ROW_BYTES // (4 * job.run))
    if job.mover == TABLE or job.scatters or job.lookahead == DOWN_COLUMNS:
        columns = min(columns, MAX_TABLE)
    if job.mover == SHUFFLE:
        job.columns.least = job.repeat_columns
        job.rows.least = job.rows.size
        cut(&job.columns, columns, job.repeat_columns)
        cut(&job.rows, job.rows.size, 1)
        return
    if job.columns.period == 1 and columns >= LINE:
        cut(&job.columns, columns, line_items(job.target_item))
    else:
        cut(&job.columns, columns, unit_of(&job.columns, columns))
    rows = min(tile_bytes // (job.columns.size * widest), MAX_TABLE // 4)
    if job.columns.tiles > 1:
        rows = 1
    cut(&job.rows, rows, unit_of(&job.rows, rows))


cdef void cut_woven_tiles(Job* job) noexcept nogil:
    # The planes of a tile, and the next one's on their way in, share the first cache.
    cdef int64_t plane_bytes = min(WOVEN_BYTES, thresholds.tile_bytes // (10 * job.rows.size))
    cdef int64_t columns = plane_bytes // job.item
    job.columns.least, job.rows.least = job.repeat_columns, job.rows.size
    cut(&job.columns, columns - columns % job.repeat_columns, job.repeat_columns)
    cut(&job.rows, job.rows.size, 1)


cdef void cut_tiles(Job* job) noexcept nogil:
    cdef int64_t least_share, sheets = 1
    cdef int operand
    cdef Worker sizing
    if job.mover == TRANSPOSE:
        allow_alignment(&job.rows, 1, job.item)
    if not job.scatters and job.mover not in (TABLE, WEAVE):
        allow_alignment(
            &job.columns, 1 if job.mover == TRANSPOSE else job.columns.period, job.target_item
        )
    if job.crosses:
        cut_crossing_tiles(job)
    elif job.mover == WEAVE:
        cut_woven_tiles(job)
    else:
        cut_wide_tiles(job)
    if job.rows.tiles == job.columns.tiles == 1:
        sheets = thresholds.tile_bytes // 8 // (job.rows.size * job.columns.size * job.item)
        sheets = min(sheets, MAX_TABLE // 4)
    cut(&job.sheets, sheets, unit_of(&job.sheets, sheets))
    job.joins_rows &= job.columns.tiles == 1
    cut_strips(job)

    for operand in range(OPERANDS if job.factor_kind else SCALE):
        job.sheets.is_tabled[operand] = job.rows.is_tabled[operand] = True
    job.columns.is_tabled[SOURCE] = (
        job.mover in (TABLE, TRANSPOSE) or job.lookahead == DOWN_COLUMNS
    )
    job.columns.is_tabled[TARGET] = job.scatters and (job.is_staged or job.mover == TABLE)
    job.tiles = job.sheets.tiles * job.rows.tiles * job.columns.tiles
    # Rearranging takes about twice as long as copying, so it is worth sharing sooner.
    least_share = thresholds.thread_bytes // (1 if job.mover == RUNS else 2)
    job.most_threads = min(job.tiles, job.bytes // max(1, least_share))
    job.scratch_bytes = lay_out_worker(&sizing, job, NULL)


cdef void cut_strips(Job* job) noexcept nogil:
    cdef int64_t unit = line_items(job.item) if job.mover == TRANSPOSE else job.rows.least
    job.strip_pitch = job.columns.room * job.item
    if not job.joins_rows:
        # An odd number of lines spreads the rows over the cache's sets.
        job.strip_pitch = (ceiling(job.strip_pitch, LINE) | 1) * LINE
    job.strip_rows = max(unit, STRIP_BYTES // job.strip_pitch // unit * unit)
    job.strip_rows = job.rows.room if job.mover == RUNS else min(job.strip_rows, job.rows.room)
    if job.mover == WEAVE:
        job.strip_rows, job.strip_pitch = job.rows.size, PLANE_PITCH
    job.carries_by_row = not job.joins_rows and (job.crosses or job.mover == SHUFFLE)
