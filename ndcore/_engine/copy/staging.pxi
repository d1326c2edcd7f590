# What the general movers share: running a job in tiles of tabled offsets.
#
# The job's first axis runs through an item. The others fall into three dimensions: columns (the
# target's fastest axes), rows (the source's) and sheets (the rest). A tile is a range of each. The
# mover puts a strip of a tile's rows into the target's order; if the job is staged, it puts them in
# a buffer, from which each row is converted, streamed or scattered to the target.

cdef int64_t all_prefetched = 0


def prefetched_bytes():
    """In all jobs so far. Prefetching changes no result, so this is how a test sees it."""
    return shared_load(&all_prefetched)


cdef inline void stop_prefetching(Worker* worker) noexcept nogil:
    worker.prefetched -= (worker.ahead.runs_end - worker.ahead.runs) * worker.ahead.run_bytes
    memset(&worker.ahead, 0, sizeof(Prefetch))


cdef void look_ahead(Worker* worker, const Tile* tile, int64_t sheet) noexcept nogil:
    """Aim the prefetches at a sheet of the source."""
    cdef const Job* job = worker.job
    cdef Grid source
    cdef Prefetch* ahead = &worker.ahead
    cdef int64_t first = 0, last, count, stride = job.columns.axes[0].stride[SOURCE]
    stop_prefetching(worker)
    find_grid(&source, worker, tile, sheet, SOURCE, 0)
    if job.lookahead == DOWN_COLUMNS:
        first, last = source.rows[0], source.rows[tile.rows.count - 1]
        if llabs(last - first) > tile.rows.count * max(<int64_t>LINE, 2 * job.item):
            last = first
        ahead.runs, count = source.columns, tile.columns.count
        if job.columns.rank == 1 and 0 < stride <= last - first + job.item + LINE // 2:
            # The runs touch, so they are one.
            last, count = last + (count - 1) * stride, 1
    else:
        last = (tile.columns.count - 1) * stride
        ahead.runs, count = source.rows, tile.rows.count
    ahead.runs_end = ahead.runs + count
    ahead.base = <uintptr_t>source.base + min(first, last)
    ahead.run_bytes = llabs(last - first) + job.item
    worker.prefetched += count * ahead.run_bytes


cdef inline Prefetch* movers_prefetch(Worker* worker) noexcept nogil:
    """A staged job leaves the prefetching to the stage after the mover."""
    return &worker.ahead if worker.job.lookahead and not worker.job.is_staged else NULL


cdef inline int64_t lines_to_fetch(const Job* job, int64_t items) noexcept nogil:
    """A little more than the items hold, because runs seldom start at a line."""
    return 5 * items * job.item // (4 * LINE) + 1


cdef Strip* start_strip(
    Worker* worker, const Tile* tile, int64_t sheet, int64_t row
) noexcept nogil:
    cdef const Job* job = worker.job
    cdef Strip* strip = &worker.strip
    cdef int64_t k
    strip.tile, strip.sheet = tile, sheet
    strip.first_row = min(row, tile.rows.count - job.rows.least)
    strip.rows = min(job.strip_rows, tile.rows.count - strip.first_row)
    strip.finished = row - strip.first_row
    find_grid(&strip.target, worker, tile, sheet, TARGET, job.target_item * (not job.scatters))
    if row == 0 and job.streams and not job.joins_rows:
        for k in range(min(tile.rows.count, ROWS_AHEAD)):
            fetch_ragged_ends(job, strip, k)
    return strip


cdef void move_strips(Worker* worker, const Tile* tile, int64_t sheet) noexcept nogil:
    cdef const Job* job = worker.job
    cdef int64_t row = 0
    cdef Grid source, target
    cdef Strip* strip
    find_grid(&source, worker, tile, sheet, SOURCE, 0)
    if not job.is_staged:
        find_grid(&target, worker, tile, sheet, TARGET, job.target_item * (not job.scatters))
        job.move_rows(worker, &target, &source, tile.rows.count, tile.columns.count)
        return
    while row < tile.rows.count:
        strip = start_strip(worker, tile, sheet, row)
        source.rows = tile.rows.offsets[SOURCE] + strip.first_row
        row = strip.first_row + strip.rows
        job.move_rows(worker, &strip.items, &source, strip.rows, tile.columns.count)
        finish_strip(worker, strip)


cdef void work_through(Worker* worker, int64_t first, int64_t stop) noexcept nogil:
    cdef const Job* job = worker.job
    cdef int slot = 0, slots = slots_for(job)
    cdef Tile* tile
    cdef Tile* following = &worker.tiles[0]
    cdef int64_t k, number, sheet
    cdef bint looks_ahead
    find_tile(following, worker, first)
    for number in range(first + 1, stop + 1):
        slot = slot + 1 if slot + 1 < slots else 0
        tile, following = following, &worker.tiles[slot]
        looks_ahead = number < stop and job.lookahead
        if looks_ahead:
            find_tile(following, worker, number)
        for sheet in range(tile.sheets.count):
            if looks_ahead and sheet < following.sheets.count:
                look_ahead(worker, following, sheet)
            job.move_sheet(worker, tile, sheet)
        stop_prefetching(worker)
        if number < stop and not looks_ahead:
            find_tile(following, worker, number)
    for k in range(carry_count(job)):
        flush_carry(&worker.carries[k])
    if worker.prefetched:
        shared_add(&all_prefetched, worker.prefetched)


cdef void run_tiles(
    const Job* job, const Operands* operands, char* scratch, int64_t first, int64_t stop
) noexcept nogil:
    cdef Worker worker
    start_worker(&worker, job, operands, scratch)
    work_through(&worker, first, stop)


cdef list describe_tiles(const Job* job):
    words = [f"tiles of {job.sheets.tile}x{job.rows.tile}x{job.columns.tile}"]
    return words + ["staged"] * job.is_staged + ["prefetched"] * (job.lookahead != NO_LOOKAHEAD)
