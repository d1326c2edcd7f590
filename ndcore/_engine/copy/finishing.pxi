# Taking staged rows the rest of the way: converting, streaming or scattering them.

cdef enum:
    ROWS_AHEAD = 16


cdef void stream_converted(
    Worker* worker, Carry* carry, char* target, const char* source, int64_t count,
    const char* scale, const char* offset, int64_t factor_stride,
) noexcept nogil:
    """In short pieces, so that the stores drain while the next is converted."""
    cdef const Conversion* conversion = &worker.job.conversion
    cdef int64_t size = conversion.target_size, source_size = conversion.source_size
    cdef int64_t length, piece = STREAMED_BYTES // max(size, source_size)
    while count:
        length = count if count < piece + piece // 2 else piece
        if source_size > size:
            prefetch_lines(&worker.ahead, length * (source_size - size) // LINE)
        convert_run(conversion, worker.converted, source, length, scale, offset, factor_stride)
        conversion.kernels.stream_run(target, worker.converted, length * size, &worker.ahead, carry)
        target += length * size
        source += length * source_size
        if factor_stride:
            scale += length * factor_stride
            offset += length * factor_stride
        count -= length


cdef inline void fetch_ragged_ends(const Job* job, const Strip* strip, int64_t row) noexcept nogil:
    """Part of a line cannot be streamed, and an ordinary store that misses holds up the rest."""
    cdef const Range* columns = &strip.tile.columns
    cdef uintptr_t start = <uintptr_t>strip.target.base + strip.target.rows[row]
    cdef uintptr_t end = start + columns.count * job.target_item
    if start % LINE and columns.start == 0:
        prefetch_line(start)
    if end % LINE and columns.start + columns.count == job.columns.size:
        prefetch_line(end)


cdef inline int64_t find_factors(
    const char** factors, Worker* worker, const Tile* tile, int64_t sheet, int64_t row,
    int64_t elements,
) noexcept nogil:
    """A row's scale and offset. Returns the distance from one element's to the next one's."""
    cdef const Job* job = worker.job
    cdef int k
    factors[0] = factors[1] = NULL
    for k in range(SCALE, OPERANDS if job.factor_kind else SCALE):
        factors[k - SCALE] = factor_row(
            job, k, &worker.factors[k - SCALE],
            sheet_base(worker, tile, sheet, k) + tile.rows.offsets[k][row],
            tile.columns.start * job.run, elements,
        )
    return job.factors[0].conversion.target_size if job.factor_kind == FACTOR_EACH else 0


cdef void finish_row(
    Worker* worker, const Strip* strip, int64_t row, char* items, int64_t count
) noexcept nogil:
    cdef const Job* job = worker.job
    cdef const Tile* tile = strip.tile
    cdef const Kernels* kernels = job.conversion.kernels
    cdef const char* factors[2]
    cdef Grid converted, target
    cdef char* written = strip.target.base + strip.target.rows[row]
    cdef Carry* carry = worker.carries + (row if job.streams and job.carries_by_row else 0)
    cdef int64_t zero = 0, elements = count * job.run, factor_stride
    if job.streams and not job.joins_rows and row + ROWS_AHEAD < tile.rows.count:
        fetch_ragged_ends(job, strip, row + ROWS_AHEAD)
    if not job.conversion.count:
        if job.streams:
            kernels.stream_run(written, items, count * job.item, &worker.ahead, carry)
        else:
            kernels.move_run(written, items, count * job.item, &worker.ahead)
        return
    factor_stride = find_factors(factors, worker, tile, strip.sheet, row, elements)
    if job.streams:
        stream_converted(
            worker, carry, written, items, elements, factors[0], factors[1], factor_stride
        )
        return
    if job.lookahead:
        prefetch_lines(&worker.ahead, lines_to_fetch(job, count))
    convert_run(
        &job.conversion, worker.converted if job.scatters else written, items, elements,
        factors[0], factors[1], factor_stride,
    )
    if job.scatters:
        set_grid(&converted, worker.converted, &zero, NULL)
        set_grid(&target, written, &zero, strip.target.columns)
        kernels.move_grid(&target, &converted, 1, count, job.target_item)


cdef void finish_strip(Worker* worker, const Strip* strip) noexcept nogil:
    cdef int64_t row, together = strip.rows - strip.finished if worker.job.joins_rows else 1
    row = strip.finished
    while row < strip.rows:
        finish_row(
            worker, strip, strip.first_row + row, strip.items.base + strip.items.rows[row],
            together * strip.tile.columns.count,
        )
        row += together
