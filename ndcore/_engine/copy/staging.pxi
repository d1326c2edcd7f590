# Running the tiles of a Tiling, through lists of their offsets.
#
# The mover puts a strip of a tile's rows into the target's order. If the job is staged, it puts
# them in a buffer, from which each row is converted, streamed or scattered to the target.


cdef void look_ahead(Worker* worker, const Ranges* tile, int64_t layer) noexcept nogil:
    """Aim the prefetches at a layer of the source."""
    cdef const Dimension* columns = &worker.tiling.columns
    cdef Prefetch* ahead = &worker.ahead
    cdef int64_t item = worker.job.item, stride = columns.axes[0].stride[SOURCE]
    cdef int64_t first = 0, last, count
    cdef Grid source
    find_grid(&source, worker, tile, layer, SOURCE)
    if worker.tiling.lookahead == DOWN_COLUMNS:
        first, last = source.rows[0], source.rows[tile.rows.count - 1]
        if llabs(last - first) > tile.rows.count * max(<int64_t>LINE, 2 * item):
            last = first
        ahead.runs, count = source.columns, tile.columns.count
        if columns.rank == 1 and 0 < stride <= last - first + item + LINE // 2:
            # The runs touch, so they are one.
            last, count = last + (count - 1) * stride, 1
    else:
        last = (tile.columns.count - 1) * stride
        ahead.runs, count = source.rows, tile.rows.count
    ahead.next, ahead.end, ahead.is_shared = 0, 0, worker.tiling.shares_prefetching
    ahead.runs_end = ahead.runs + count
    ahead.base = <uintptr_t>source.base + min(first, last)
    ahead.run_bytes = llabs(last - first) + item


cdef inline bint mover_prefetches(const Worker* worker) noexcept nogil:
    """A staged job leaves the prefetching to the stage after the mover."""
    return worker.tiling.lookahead and not worker.tiling.is_staged


cdef inline void prefetch_for(Worker* worker, int64_t items) noexcept nogil:
    """Fetch a little more than so many items hold, because runs seldom start at a line."""
    prefetch_lines(&worker.ahead, 5 * items * worker.job.item // (4 * LINE) + 1)


cdef Strip* start_strip(
    Worker* worker, const Ranges* tile, int64_t layer, int64_t row
) noexcept nogil:
    cdef const Tiling* tiling = worker.tiling
    cdef Strip* strip = &worker.strip
    cdef int64_t k, dense_item = 0 if tiling.scatters else worker.job.target_item
    strip.tile, strip.layer = tile, layer
    strip.first_row = min(row, tile.rows.count - tiling.rows.least)
    strip.rows = min(tiling.strip_rows, tile.rows.count - strip.first_row)
    strip.finished = row - strip.first_row
    find_grid(&strip.target, worker, tile, layer, TARGET, dense_item)
    if row == 0 and worker.job.streams and not tiling.joins_rows:
        for k in range(min(tile.rows.count, ROWS_AHEAD)):
            fetch_ragged_ends(worker, k)
    return strip


cdef void move_strips(Worker* worker, const Ranges* tile, int64_t layer) noexcept nogil:
    cdef const Tiling* tiling = worker.tiling
    cdef int64_t row = 0, dense_item = 0 if tiling.scatters else worker.job.target_item
    cdef Grid source, target
    cdef Strip* strip
    find_grid(&source, worker, tile, layer, SOURCE)
    if not tiling.is_staged:
        find_grid(&target, worker, tile, layer, TARGET, dense_item)
        tiling.move_rows(worker, &target, &source, tile.rows.count, tile.columns.count)
        return
    while row < tile.rows.count:
        strip = start_strip(worker, tile, layer, row)
        source.rows = tile.rows.offsets[SOURCE] + strip.first_row
        row = strip.first_row + strip.rows
        tiling.move_rows(worker, &strip.items, &source, strip.rows, tile.columns.count)
        finish_strip(worker)


cdef void work_through(
    Worker* worker, const Job* job, const Operands* operands, Chunk chunk
) noexcept nogil:
    cdef const Tiling* tiling = <const Tiling*>state_of(job)
    cdef Ranges* tile = &worker.tiles[1 if tiling.lookahead else 0]
    cdef Ranges* following = &worker.tiles[0]
    cdef int64_t k, number, layer
    cdef bint looks_ahead
    lay_out_worker(worker, job, chunk.scratch)
    worker.operands = operands
    worker.early_columns = items_into_line(&tiling.columns, operands.base[TARGET], job.target_item)
    worker.early_rows = items_into_line(&tiling.rows, operands.base[SOURCE], job.item)
    for k in range(tiling.buffer_rows):
        (<int64_t*>worker.strip.items.rows)[k] = k * tiling.strip_pitch
    for k in range(worker.carry_count):
        worker.carries[k].end = NULL
    for number in range(chunk.first, chunk.stop):
        if number == chunk.first or not tiling.lookahead:
            find_ranges(following, worker, number)
        tile, following = following, tile
        looks_ahead = tiling.lookahead and number + 1 < chunk.stop
        if looks_ahead:
            find_ranges(following, worker, number + 1)
        memset(&worker.ahead, 0, sizeof(Prefetch))
        for layer in range(tile.layers.count):
            if looks_ahead and layer < following.layers.count:
                look_ahead(worker, following, layer)
            tiling.move_layer(worker, tile, layer)
    for k in range(worker.carry_count):
        flush_carry(&worker.carries[k])


cdef void run_tiling(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil:
    cdef Worker worker
    work_through(&worker, job, operands, chunk)


cdef list describe_tiling(const Job* job):
    cdef const Tiling* tiling = <const Tiling*>state_of(job)
    words = [f"tiles of {tiling.layers.tile}x{tiling.rows.tile}x{tiling.columns.tile}"]
    return words + ["staged"] * tiling.is_staged + ["prefetched"] * bool(tiling.lookahead)
