# Plain transposes of matrices with long sides, straight from the source to the target.
#
# The job's axes are the columns, the rows, the pieces of the rows and of the columns, and the rest.

cdef enum:
    LEAST_SIDE = 32  # items
    CACHED_BAND = 256  # bytes of each row of the target in a tile that stays in cache
    STREAMED_SIDE = 4096  # bytes of each run of the source in a tile that is streamed
    LEAST_STREAMED_TILES = 16
    PAGE_WAYS = 8  # lines that the first cache holds, of those at one place in their pages
    PAGE = 4096


cdef bint plan_matrix(Job* job, Request* request) noexcept nogil:
    cdef const Nest* nest = request.nest
    cdef int k, across = 0
    cdef int64_t uncached = thresholds.stream_bytes
    if job.conversion.count or not is_word(job.item, WIDEST):
        return False
    if job.kernels.transpose_matrix == NULL:
        return False
    for k in range(1, nest.rank):
        if nest.axes[k].stride[SOURCE] == job.item:
            across = k
    job.axes[0], job.axes[1] = nest.axes[0], nest.axes[across]
    if not across or job.axes[0].stride[TARGET] != job.item:
        return False
    for k in range(2):
        if is_listed(&job.axes[k]) or job.axes[k].extent < max(LEAST_SIDE, LINE // job.item):
            return False
    if crowds_cache_sets(job.axes, job.axes + 1):
        uncached //= 2
        # A square of narrow items has more rows than one set of the cache can hold.
        if job.bytes < uncached and job.item < 4:
            return False
    if not (cut_cached_matrix(job) if job.bytes < uncached else cut_streamed_matrix(job)):
        return False
    job.rank = 4
    job.axes[2] = new_axis(max(1, job.axes[1].extent // job.rows.tile), 0, 0)
    job.axes[3] = new_axis(max(1, job.axes[0].extent // job.columns.tile), 0, 0)
    for k in range(1, nest.rank):
        if k != across:
            job.axes[job.rank] = nest.axes[k]
            job.rank += 1
    share_tiles(job, size_of(job.axes + 2, job.rank - 2), True)
    return True


cdef inline bint cut_cached_matrix(Job* job) noexcept nogil:
    """Each column holds a line of the source, and a round stride leaves room for few."""
    cdef int64_t stride = job.axes[0].stride[SOURCE] | PAGE
    job.columns.tile = min(CACHED_BAND // job.item, PAGE // (stride & -stride) * PAGE_WAYS)
    job.rows.tile = max(LINE, thresholds.tile_bytes // CACHED_BAND)
    return job.columns.tile * job.item >= 2 * LINE


cdef bint cut_streamed_matrix(Job* job) noexcept nogil:
    cdef int64_t side = max(2 * LINE, min(STREAMED_SIDE, thresholds.tile_bytes // 8))
    cdef int64_t pitch = job.axes[1].stride[TARGET], width = LINE // job.item
    if not thresholds.strip_rows or job.item < thresholds.strip_item:
        return False
    # A strip of bytes has so many rows that it wins only where staging crowds the cache.
    if job.item == 1 and job.axes[0].stride[SOURCE] % CROWDING_STRIDE:
        return False
    # Narrower vectors cannot join ragged lines, and are slow on eight rows a round distance apart.
    if job.kernels.vector_bytes < LINE and (pitch % LINE or (job.item == 4 and pitch % 1024 == 0)):
        return False
    # Each row's two ends are stored as usual, which only a long row makes up for.
    if job.axes[0].extent * job.item < (side if job.item >= 4 else side // 4):
        return False
    if job.axes[1].extent * job.item < side // 8:
        return False
    job.rows.tile = job.axes[1].extent // ceiling(job.axes[1].extent * job.item, side)
    job.rows.tile = max(job.rows.tile, LEAST_SIDE, width)
    job.columns.tile = 4 * side // job.item
    # Threads need several tiles. A cut is cheap where it can fall between lines in every row.
    while (
        job.columns.tile * job.item > (side if pitch % LINE else max(side // 4, 2 * LINE))
        and job.columns.tile * job.rows.tile * job.item > job.bytes // LEAST_STREAMED_TILES
    ):
        job.columns.tile //= 2
    job.strip_rows = max(width, min(thresholds.strip_rows, 2 * width))
    job.scratch_bytes = (2 * job.rows.tile + LINE) * LINE
    job.streams = True
    return True


cdef void run_matrix(
    const Job* job, const Operands* operands, char* scratch, int64_t first, int64_t stop
) noexcept nogil:
    """The last piece of each side takes in what is left over."""
    cdef Matrix matrix
    cdef Cursor cursor
    cdef char* target
    cdef int64_t top, left, right, early, shared = job.axes[1].stride[TARGET] | LINE
    matrix.source_stride = job.axes[0].stride[SOURCE]
    matrix.target_stride = job.axes[1].stride[TARGET]
    seek(&cursor, job.axes + 2, job.rank - 2, first)
    for _ in range(first, stop):
        target = operands.base[TARGET] + offset_at(&cursor, TARGET, operands.listed[TARGET])
        top = cursor.index[0] * job.rows.tile
        matrix.rows = job.rows.tile
        if cursor.index[0] + 1 == cursor.axes[0].extent:
            matrix.rows = job.axes[1].extent - top
        # The cuts move back to fall between lines, or between the parts that all rows share.
        early = <uintptr_t>target % (shared & -shared) // job.item
        left = cursor.index[1] * job.columns.tile - early
        left, right = max(left, 0), left + job.columns.tile
        if cursor.index[1] + 1 == cursor.axes[1].extent:
            right = job.axes[0].extent
        matrix.columns = right - left
        matrix.target = target + top * matrix.target_stride + left * job.item
        matrix.source = operands.base[SOURCE] + (
            offset_at(&cursor, SOURCE, operands.listed[SOURCE])
            + left * matrix.source_stride + top * job.item
        )
        if job.streams:
            job.kernels.stream_matrix(&matrix, job.item, job.strip_rows, scratch)
        else:
            job.kernels.transpose_matrix(&matrix, job.item)
        advance(&cursor, 1)


cdef list describe_matrix(const Job* job):
    words = [f"tiles of {job.rows.tile}x{job.columns.tile}"]
    return words + [f"strips of {job.strip_rows}"] * job.streams


cdef Mover MATRIX = Mover("matrix", plan_matrix, run_matrix, describe_matrix)
