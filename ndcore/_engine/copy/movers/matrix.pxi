# Plain transposes of matrices with long sides, straight from the source to the target. The job's
# axes are the rows, the columns, and the rest.

cdef enum:
    LEAST_SIDE = 16  # There are at least this many columns.
    CACHED_BAND = 256  # A tile that stays in cache has this many bytes of each row of the target.
    STREAMED_SIDE = 4096  # A streamed tile has this many bytes of each run of the source.
    LEAST_STREAMED_TILES = 16
    PAGE_WAYS = 8  # The first cache holds this many of the lines at one place in their pages.
    PAGE = 4096

cdef struct StreamedMatrix:
    int64_t strip_rows


cdef bint plan_matrix(Job* job, Request* request) noexcept nogil:
    cdef const Nest* nest = request.nest
    cdef Axis* rows = &job.nest.axes[0]
    cdef Axis* columns = &job.nest.axes[1]
    cdef int across = 0
    cdef int64_t scratch_bytes, uncached = thresholds.stream_bytes
    if job.conversion.count or not is_word(job.item, WIDEST) or not job.kernels.transpose_matrix:
        return False
    for k in range(1, nest.rank):
        if nest.axes[k].stride[SOURCE] == job.item:
            across = k
    if not across or nest.axes[0].stride[TARGET] != job.item:
        return False
    take_axis(job, request, across)
    take_other_axes(job, request)
    if is_listed(rows) or is_listed(columns):
        return False
    if columns.extent < max(LEAST_SIDE, LINE // job.item):
        return False
    if rows.extent < max(FUSED_CHANNELS + 1, square_side(job.item)):
        return False
    if job.kernels.fill_sliver:  # Streaming then beats a transpose in the last cache.
        uncached = min(uncached, thresholds.ordered_stream_bytes // 2)
    if crowds_cache_sets(columns, rows):
        uncached //= 2
        # A square of narrow items has more rows than one set of the cache can hold.
        if job.bytes < uncached and job.item < 4:
            return False
    job.streams, job.nest.joins_remainder = job.bytes >= uncached, True
    if not (cut_streamed_matrix if job.streams else cut_cached_matrix)(job, rows, columns):
        return False
    scratch_bytes = (2 * rows.tile + LINE) * LINE if job.streams else 0
    job.work = plan_work(count_tiles(&job.nest), job.bytes, True, scratch_bytes)
    return True


cdef bint cut_cached_matrix(Job* job, Axis* rows, Axis* columns) noexcept nogil:
    """Each column holds a line of the source, and a round stride leaves room for few."""
    cdef int64_t stride = columns.stride[SOURCE] | PAGE
    cdef bint loads_vectors = job.item >= 4 and 2 * job.kernels.vector_bytes == LINE
    cdef int64_t lines = PAGE // (stride & -stride) * PAGE_WAYS
    cdef int64_t band = min(CACHED_BAND << loads_vectors, lines * job.item)
    columns.tile = max(band, 2 * LINE) // job.item
    rows.tile = max(LINE, thresholds.tile_bytes // CACHED_BAND)
    # Where a vector is a line, the transpose mover needs no room for the source's lines.
    return band >= (LINE if job.item == 4 and job.kernels.vector_bytes < LINE else 2 * LINE)


cdef bint cut_streamed_matrix(Job* job, Axis* rows, Axis* columns) noexcept nogil:
    cdef int64_t side = max(2 * LINE, min(STREAMED_SIDE, thresholds.tile_bytes // 8))
    cdef int64_t pitch = rows.stride[TARGET], item = job.item, width = LINE // item
    if not thresholds.strip_rows or item < thresholds.strip_item:
        return False
    # A strip of bytes has so many rows that it wins only where staging crowds the cache.
    if item == 1 and columns.stride[SOURCE] % CROWDING_STRIDE:
        return False
    # Narrower vectors cannot join ragged lines, and are slow on rows a round distance apart.
    if job.kernels.vector_bytes < LINE and (pitch % LINE or pitch % 1024 == 0):
        return False
    # Each row's two ends are stored as usual, which only a long row makes up for.
    if columns.extent * item < (side if item >= 4 else side // 4):
        return False
    if rows.extent * item < max(side // 8, LINE):
        return False
    rows.tile = max(rows.extent // ceiling(rows.extent * item, side), LEAST_SIDE, width)
    columns.tile = 4 * side // item
    # Threads need several tiles. A cut is cheap where it can fall between lines in every row.
    while (
        columns.tile * item > (side if pitch % LINE else max(side // 4, 2 * LINE))
        and columns.tile * rows.tile * item > job.bytes // LEAST_STREAMED_TILES
    ):
        columns.tile //= 2
    (<StreamedMatrix*>state_of(job)).strip_rows = max(width, min(thresholds.strip_rows, 2 * width))
    return True


cdef void run_matrix(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil:
    cdef const Axis* columns = &job.nest.axes[1]
    cdef int64_t early, before, after, shared = job.nest.axes[0].stride[TARGET] | LINE
    cdef Matrix matrix
    cdef Tile tile
    matrix.source_stride = columns.stride[SOURCE]
    matrix.target_stride = job.nest.axes[0].stride[TARGET]
    start_tiles(&tile, &job.nest, operands, chunk.first, chunk.stop)
    while next_tile(&tile):
        # The cuts move back to fall between lines, or between the parts that all rows share.
        early = (<uintptr_t>tile.base[TARGET] - tile.start[1] * job.item) % (shared & -shared)
        before = early // job.item if tile.start[1] else 0
        after = early // job.item if tile.start[1] + tile.count[1] < columns.extent else 0
        matrix.rows, matrix.columns = tile.count[0], tile.count[1] + before - after
        matrix.target = tile.base[TARGET] - before * job.item
        matrix.source = tile.base[SOURCE] - before * matrix.source_stride
        if job.streams:
            strip_rows = (<const StreamedMatrix*>state_of(job)).strip_rows
            job.kernels.stream_matrix(&matrix, job.item, strip_rows, chunk.scratch)
        else:
            job.kernels.transpose_matrix(&matrix, job.item)


cdef list describe_matrix(const Job* job):
    words = [f"tiles of {job.nest.axes[0].tile}x{job.nest.axes[1].tile}"]
    if job.streams:
        words.append(f"strips of {(<const StreamedMatrix*>state_of(job)).strip_rows}")
    return words


cdef Mover MATRIX = Mover("matrix", plan_matrix, run_matrix, describe_matrix)
