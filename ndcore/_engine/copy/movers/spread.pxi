# Rows that each repeat one item, which is converted once and written from a register.
#
# The job's axes are a row, the rows, the pieces of the rows, and the rest.

cdef enum:
    LEAST_SPREAD = 16  # bytes in a row


cdef bint plan_spread(Job* job, Request* request) noexcept nogil:
    cdef const Nest* nest = request.nest
    cdef const Axis* row = &nest.axes[0]
    if (
        nest.rank < 2
        or (job.conversion.count and (job.run > 1 or job.factor_kind != NO_FACTORS))
        or row.stride[SOURCE]
        or row.stride[TARGET] != job.target_item
        or not is_word(job.target_item, SQUARE_BYTES)
        or not LEAST_SPREAD <= row.extent * job.target_item <= thresholds.tile_bytes
        or is_listed(row + 1)
    ):
        return False
    job.axes[0], job.axes[1] = row[0], row[1]
    job.rows.tile = min(thresholds.tile_bytes // (row.extent * job.target_item), row[1].extent)
    if job.conversion.count:
        job.rows.tile = min(job.rows.tile, <int64_t>CHUNK)
    job.axes[2] = new_axis(
        ceiling(row[1].extent, job.rows.tile),
        job.rows.tile * row[1].stride[SOURCE],
        job.rows.tile * row[1].stride[TARGET],
    )
    copy_bytes(job.axes + 3, row + 2, (nest.rank - 2) * sizeof(Axis))
    job.rank = nest.rank + 1
    share_tiles(job, size_of(job.axes + 2, job.rank - 2), False)
    return True


cdef void run_spread(
    const Job* job, const Operands* operands, char* scratch, int64_t first, int64_t stop
) noexcept nogil:
    cdef const Axis* rows = &job.axes[1]
    cdef char converted[CHUNK * WIDEST]
    cdef const char* source
    cdef int64_t count, stride
    cdef Cursor cursor
    seek(&cursor, job.axes + 2, job.rank - 2, first)
    for _ in range(first, stop):
        source = operands.base[SOURCE] + offset_at(&cursor, SOURCE, operands.listed[SOURCE])
        count = min(job.rows.tile, rows.extent - cursor.index[0] * job.rows.tile)
        stride = rows.stride[SOURCE]
        if job.conversion.count:
            convert_strided(&job.conversion, converted, job.target_item, source, stride, count)
            source, stride = converted, job.target_item
        job.kernels.spread(
            operands.base[TARGET] + offset_at(&cursor, TARGET, operands.listed[TARGET]),
            rows.stride[TARGET], source, stride, count, job.axes[0].extent, job.target_item,
        )
        advance(&cursor, 1)


cdef Mover SPREAD = Mover("spread", plan_spread, run_spread, NULL)
