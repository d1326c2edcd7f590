# Running a job, tile by tile, on one thread or several.

cdef enum:
    CLAIMS = 16  # batches of tiles for each thread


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
    find_grid(&strip.target, worker.task, tile, sheet, TARGET, job.target_item * (not job.scatters))
    if row == 0 and job.streams and not job.joins_rows:
        for k in range(min(tile.rows.count, ROWS_AHEAD)):
            fetch_ragged_ends(job, strip, k)
    return strip


cdef void run_sheet(Worker* worker, const Tile* tile, int64_t sheet) noexcept nogil:
    cdef const Job* job = worker.job
    cdef int64_t row = 0
    cdef Grid source, target
    cdef Strip* strip
    if job.mover == WEAVE:
        weave_sheet(worker, tile, sheet)
        return
    find_grid(&source, worker.task, tile, sheet, SOURCE, job.item * (job.mover == RUNS))
    if not job.is_staged:
        find_grid(&target, worker.task, tile, sheet, TARGET, job.target_item * (not job.scatters))
        move_rows(worker, &target, &source, tile.rows.count, tile.columns.count)
        return
    while row < tile.rows.count:
        strip = start_strip(worker, tile, sheet, row)
        source.rows = tile.rows.offsets[SOURCE] + strip.first_row
        row = strip.first_row + strip.rows
        if job.mover == RUNS:
            set_grid(&strip.items, source.base, source.rows, NULL)
        else:
            move_rows(worker, &strip.items, &source, strip.rows, tile.columns.count)
        finish_strip(worker, strip)


cdef void run_tiles(Worker* worker, int64_t first, int64_t stop) noexcept nogil:
    cdef int slot = 0, slots = slots_for(worker.job)
    cdef Tile* tile
    cdef Tile* following = &worker.tiles[0]
    cdef int64_t number, sheet
    cdef bint looks_ahead
    find_tile(following, worker.task, first)
    for number in range(first + 1, stop + 1):
        slot = slot + 1 if slot + 1 < slots else 0
        tile, following = following, &worker.tiles[slot]
        looks_ahead = number < stop and worker.job.lookahead
        if looks_ahead:
            find_tile(following, worker.task, number)
        for sheet in range(tile.sheets.count):
            if looks_ahead and sheet < following.sheets.count:
                look_ahead(worker, following, sheet)
            run_sheet(worker, tile, sheet)
        memset(&worker.ahead, 0, sizeof(Prefetch))
        if number < stop and not looks_ahead:
            find_tile(following, worker.task, number)


cdef void work_on(void* argument, int seat) noexcept nogil:
    cdef Task* task = <Task*>argument
    cdef const Job* job = task.job
    cdef Worker worker
    cdef int64_t k, first
    start_worker(&worker, task, seat)
    while True:
        first = shared_add(&task.next_tile, task.batch)
        if first >= job.tiles:
            break
        run_tiles(&worker, first, min(first + task.batch, job.tiles))
    if job.streams:
        for k in range(carry_count(job)):
            flush_carry(&worker.carries[k])
        finish_streaming()


cdef int64_t items_into_line(
    const Dimension* dimension, const char* start, int64_t item
) noexcept nogil:
    """How far back the cuts must move for tiles to start at a line; 0 if they cannot."""
    cdef int64_t early = 0
    if dimension.tiles == 1 or dimension.tile * item % LINE:
        return 0
    while early < min(dimension.slack, dimension.tile):
        if (<uintptr_t>start - early * item) % LINE == 0:
            return early
        early += dimension.grain
    return 0


cdef void run_job(const Job* job, Operands operands, char* scratch, int64_t limit) noexcept nogil:
    """``scratch`` starts at a line, and has room for each thread that ``limit`` allows the job."""
    cdef Task task
    cdef int threads
    for k in range(OPERANDS):
        operands.base[k] = <char*>(<uintptr_t>operands.base[k] + job.shift[k])
    if job.mover == PLAIN:
        run_plainly(job, &operands)
        return
    threads = threads_for(job, limit)
    task = Task(job, operands, scratch, 0, 0, 0, job.tiles)
    if threads > 1:
        task.batch = max(1, job.tiles // (threads * CLAIMS))
    task.early_columns = items_into_line(&job.columns, operands.base[TARGET], job.target_item)
    task.early_rows = items_into_line(&job.rows, operands.base[SOURCE], job.item)
    share_work(work_on, &task, threads)


cdef void run_plainly(const Job* job, const Operands* operands) noexcept nogil:
    cdef const Axis* inner = job.axes
    cdef Cursor cursor
    seek(&cursor, job.axes + 1, job.rank - 1, 0)
    for _ in range(size_of(cursor.axes, cursor.rank)):
        convert_strided(
            &job.conversion,
            operands.base[TARGET] + offset_at(&cursor, TARGET, operands.listed[TARGET]),
            inner.stride[TARGET],
            operands.base[SOURCE] + offset_at(&cursor, SOURCE, operands.listed[SOURCE]),
            inner.stride[SOURCE],
            inner.extent,
        )
        advance(&cursor, 1)
