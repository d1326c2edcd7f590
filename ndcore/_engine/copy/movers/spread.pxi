# Rows that each repeat one item, which is converted once and written from a register. The job's
# axes are a row, the rows, and the rest.

cdef enum:
    LEAST_SPREAD = 16  # A row has at least this many bytes.


cdef bint plan_spread(Job* job, Request* request) noexcept nogil:
    cdef const Axis* row = request.nest.axes
    cdef int64_t rows, row_bytes = row.extent * job.target_item
    if (
        (job.conversion.count and (job.run > 1 or job.factor_kind != NO_FACTORS))
        or row.stride[SOURCE]
        or row.stride[TARGET] != job.target_item
        or not is_word(job.target_item, SQUARE_BYTES)
        or row_bytes < LEAST_SPREAD
        or (row_bytes > thresholds.tile_bytes and job.bytes >= request.stream_bytes)
        or (request.nest.rank > 1 and is_listed(row + 1))
    ):
        return False
    take_other_axes(job, request)
    if job.nest.rank == 1:
        take_axis(job, request, -1)
    rows = max(1, thresholds.tile_bytes // row_bytes)
    job.nest.axes[0].tile = max(1, thresholds.tile_bytes // job.target_item)
    job.nest.axes[1].tile = min(rows, PASS_LENGTH) if job.conversion.count else rows
    job.work = plan_work(count_tiles(&job.nest), job.bytes, False, 0)
    return True


cdef void run_spread(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil:
    cdef const Axis* rows = &job.nest.axes[1]
    cdef char converted[PASS_LENGTH * WIDEST]
    cdef const char* source
    cdef int64_t stride, item = job.target_item
    cdef Tile tile
    start_tiles(&tile, &job.nest, operands, chunk.first, chunk.stop)
    while next_tile(&tile):
        source, stride = tile.base[SOURCE], rows.stride[SOURCE]
        if job.conversion.count:
            convert_strided(&job.conversion, converted, item, source, stride, tile.count[1])
            source, stride = converted, item
        job.kernels.spread(
            tile.base[TARGET], rows.stride[TARGET], source, stride, tile.count[1], tile.count[0],
            item,
        )


cdef Mover SPREAD = Mover("spread", plan_spread, run_spread, NULL)
