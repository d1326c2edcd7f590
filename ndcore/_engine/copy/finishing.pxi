# Taking staged rows the rest of the way: converting, streaming or scattering them.

cdef enum:
    ROWS_AHEAD = 16


cdef void stream_converted(
    Worker* worker, Carry* carry, char* target, const char* source, int64_t count, Factors* factors
) noexcept nogil:
    """It goes in short runs, so that the stores of one drain while the next is converted."""
    cdef const Conversion* conversion = &worker.job.conversion
    cdef int64_t size = conversion.target_size, source_size = conversion.source_size
    cdef int64_t length, usual = STREAMED_BYTES // max(size, source_size)
    while count:
        length = count if count < usual + usual // 2 else usual
        if source_size > size:
            prefetch_lines(&worker.ahead, length * (source_size - size) // LINE)
        convert_run(conversion, worker.converted, source, length, factors)
        conversion.kernels.stream_run(target, worker.converted, length * size, &worker.ahead, carry)
        target += length * size
        source += length * source_size
        factors.scale += length * factors.stride
        factors.offset += length * factors.stride
        count -= length


cdef inline void fetch_ragged_ends(const Worker* worker, int64_t row) noexcept nogil:
    """Part of a line cannot be streamed, and an ordinary store that misses holds up the rest."""
    cdef const Range* columns = &worker.strip.tile.columns
    cdef uintptr_t start = <uintptr_t>worker.strip.target.base + worker.strip.target.rows[row]
    cdef uintptr_t end = start + columns.count * worker.job.target_item
    if start % LINE and columns.start == 0:
        prefetch_line(start)
    if end % LINE and columns.start + columns.count == worker.tiling.columns.size:
        prefetch_line(end)


cdef void finish_row(Worker* worker, int64_t row, char* items, int64_t count) noexcept nogil:
    cdef const Job* job = worker.job
    cdef const Tiling* tiling = worker.tiling
    cdef const Strip* strip = &worker.strip
    cdef const Kernels* kernels = job.conversion.kernels
    cdef char* written = strip.target.base + strip.target.rows[row]
    cdef Carry* carry = worker.carries + (row if job.streams and tiling.carries_by_row else 0)
    cdef int64_t zero = 0, elements = count * job.run
    cdef Grid converted, target
    cdef Factors factors
    if job.streams and not tiling.joins_rows and row + ROWS_AHEAD < strip.tile.rows.count:
        fetch_ragged_ends(worker, row + ROWS_AHEAD)
    if not job.conversion.count:
        if job.streams:
            kernels.stream_run(written, items, count * job.item, &worker.ahead, carry)
        else:
            kernels.move_run(written, items, count * job.item, &worker.ahead)
        return
    find_factors(&factors, worker, strip.tile, strip.layer, row, elements)
    if job.streams:
        stream_converted(worker, carry, written, items, elements, &factors)
        return
    if written == items:
        convert_in_place(job.conversion, written, elements, &factors)
        return
    if tiling.lookahead:
        prefetch_for(worker, count)
    convert_run(
        &job.conversion, worker.converted if tiling.scatters else written, items, elements, &factors
    )
    if tiling.scatters:
        set_grid(&converted, worker.converted, &zero, NULL)
        set_grid(&target, written, &zero, strip.target.columns)
        kernels.move_grid(&target, &converted, 1, count, job.target_item)


cdef void finish_strip(Worker* worker) noexcept nogil:
    cdef const Strip* strip = &worker.strip
    cdef const Tiling* tiling = worker.tiling
    cdef int64_t row = strip.finished, first = strip.tile.rows.start + strip.first_row, together
    while row < strip.rows:
        together = strip.rows - row if tiling.joins_rows else 1
        if tiling.joined_rows:
            together = min(together, tiling.joined_rows - (first + row) % tiling.joined_rows)
        finish_row(
            worker, strip.first_row + row, strip.items.base + strip.items.rows[row],
            together * strip.tile.columns.count,
        )
        row += together
