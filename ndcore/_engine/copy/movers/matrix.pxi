# Plain transposes of matrices with long sides, straight from the source to the target. The job's
# axes are the rows, the columns, and the rest.

cdef enum:
    LEAST_SIDE = 16  # There are at least this many columns.
    CACHED_BAND = 256  # A tile that stays in cache has this many bytes of each row of the target.
    STREAMED_SIDE = 4096  # A streamed tile has this many bytes of each run of the source.
    LEAST_STREAMED_TILES = 16
    DIAGONAL_BYTES = 512  # A matrix that goes by diagonals has rows of at least this many bytes.
    ROUND = 512  # A multiple of this stride reaches few of the first cache's sets.
    PAGE_WAYS = 8  # The first cache holds this many of the lines at one place in their pages.

cdef struct MatrixWalk:
    int64_t strip_rows  # A streamed tile takes so many columns at a time.
    bint is_diagonal


cdef bint plan_matrix(Job* job, Request* request) noexcept nogil:
    cdef const Nest* nest = request.nest
    cdef Axis* rows = &job.nest.axes[0]
    cdef Axis* columns = &job.nest.axes[1]
    cdef MatrixWalk* walk = <MatrixWalk*>state_of(job)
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
    walk.is_diagonal = job.bytes < uncached // 4 * 3 and suits_diagonals(rows, columns, job.item)
    job.nest.joins_remainder = True
    if walk.is_diagonal:
        rows.tile = columns.tile = max(2 * LINE, thresholds.tile_bytes // 128) // job.item
    else:
        if crowds_cache_sets(columns, rows):
            uncached //= 2
            # A square of narrow items has more rows than one set of the cache can hold.
            if job.bytes < uncached and job.item < 4:
                return False
        job.streams = job.bytes >= uncached
        if not (cut_streamed_matrix if job.streams else cut_cached_matrix)(job, rows, columns):
            return False
    scratch_bytes = (2 * rows.tile + LINE) * LINE if job.streams else 0
    job.work = plan_work(count_tiles(&job.nest), job.bytes, True, scratch_bytes)
    return True


cdef bint suits_diagonals(const Axis* rows, const Axis* columns, int64_t item) noexcept nogil:
    """They need several squares a side. Narrow items gain only from the roundest strides."""
    cdef int64_t reads = columns.stride[SOURCE], writes = rows.stride[TARGET]
    if columns.extent * item < DIAGONAL_BYTES:
        return False
    if item >= 4:
        return rows.extent * item >= DIAGONAL_BYTES and not (reads % ROUND and writes % ROUND)
    return rows.extent * item >= LINE and not (reads % (ROUND * item) and writes % CROWDING_STRIDE)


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
    (<MatrixWalk*>state_of(job)).strip_rows = max(width, min(thresholds.strip_rows, 2 * width))
    return True


cdef inline void cut_between_lines(
    const Tile* tile, int axis, int side, int64_t item, int64_t* count, Matrix* matrix
) noexcept nogil:
    """Move a tile's two cuts back to a line of one side, or to a part that all its runs share."""
    cdef const Axis* along = &tile.nest.axes[axis]
    cdef int64_t start = tile.start[axis], stride = tile.nest.axes[1 - axis].stride[side]
    cdef int64_t early = items_late(tile.base[side] - start * item, stride, item)
    if start + tile.count[axis] < along.extent:
        count[0] -= early
    if start:
        count[0] += early
        matrix.source -= early * along.stride[SOURCE]
        matrix.target -= early * along.stride[TARGET]


cdef void run_matrix(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil:
    cdef const MatrixWalk* walk = <const MatrixWalk*>state_of(job)
    cdef Matrix matrix
    cdef Tile tile
    matrix.source_stride = job.nest.axes[1].stride[SOURCE]
    matrix.target_stride = job.nest.axes[0].stride[TARGET]
    start_tiles(&tile, &job.nest, operands, chunk.first, chunk.stop)
    while next_tile(&tile):
        matrix.rows, matrix.columns = tile.count[0], tile.count[1]
        matrix.source, matrix.target = tile.base[SOURCE], tile.base[TARGET]
        cut_between_lines(&tile, 1, TARGET, job.item, &matrix.columns, &matrix)
        if walk.is_diagonal:
            cut_between_lines(&tile, 0, SOURCE, job.item, &matrix.rows, &matrix)
            job.kernels.transpose_diagonals(&matrix, job.item)
        elif job.streams:
            job.kernels.stream_matrix(&matrix, job.item, walk.strip_rows, chunk.scratch)
        else:
            job.kernels.transpose_matrix(&matrix, job.item)


cdef list describe_matrix(const Job* job):
    cdef const MatrixWalk* walk = <const MatrixWalk*>state_of(job)
    words = [f"tiles of {job.nest.axes[0].tile}x{job.nest.axes[1].tile}"]
    if job.streams:
        words.append(f"strips of {walk.strip_rows}")
    return words + ["along diagonals"] * walk.is_diagonal


cdef Mover MATRIX = Mover("matrix", plan_matrix, run_matrix, describe_matrix)
