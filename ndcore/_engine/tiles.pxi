# Running a job, tile by tile, on one thread or several.

cdef enum:
    STREAMED_BYTES = 1024  # converted at a time
    CLAIMS = 16  # batches of tiles for each thread

# One dimension's part of a tile. Position k of an operand is at shift + offsets[k].
cdef struct Range:
    int64_t start, count
    int64_t shift[OPERANDS]
    const int64_t* offsets[OPERANDS]
    int64_t* tables[OPERANDS]
    int64_t tabled_phase, tabled_count

cdef struct Tile:
    Range columns, rows, sheets

cdef struct Task:
    const Job* job
    Operands operands
    char* scratch
    int64_t early_columns, early_rows  # how far the cuts are moved back, to fall between lines
    int64_t next_tile, batch

cdef struct Worker:
    const Job* job
    const Task* task
    Tile tiles[2]  # this one and the next
    Prefetch ahead
    Shuffle pattern
    FactorRow factors[2]
    char* strip
    int64_t* strip_rows
    char* converted


cdef inline void* carve(char* memory, int64_t* used, int64_t size) noexcept nogil:
    used[0] += rounded_up(size, LINE)
    return memory + used[0] - rounded_up(size, LINE) if memory else NULL


cdef void lay_out_range(
    Range* part, const Dimension* dimension, char* memory, int64_t* used
) noexcept nogil:
    part.tabled_phase = part.tabled_count = 0
    for k in range(OPERANDS):
        part.offsets[k] = NULL
        if dimension.is_tabled[k]:
            part.tables[k] = <int64_t*>carve(memory, used, 8 * max(dimension.room, SQUARE_BYTES))


cdef int64_t lay_out_worker(Worker* worker, const Job* job, char* memory) noexcept nogil:
    """Share out the scratch memory, or with none, only count its bytes."""
    cdef int64_t rows, used = 0, factor_bytes = WIDEST
    for k in range(2 if job.lookahead else 1):
        lay_out_range(&worker.tiles[k].columns, &job.columns, memory, &used)
        lay_out_range(&worker.tiles[k].rows, &job.rows, memory, &used)
        lay_out_range(&worker.tiles[k].sheets, &job.sheets, memory, &used)
    if job.is_staged and job.mover != RUNS:
        rows = max(job.strip_rows, SQUARE_BYTES * job.is_padded)
        worker.strip = <char*>carve(memory, &used, rows * job.strip_pitch + SQUARE_BYTES)
        worker.strip_rows = <int64_t*>carve(memory, &used, 8 * rows)
    if job.conversion.count and (job.streams or job.scatters):
        worker.converted = <char*>carve(memory, &used, job.finished_items * job.target_item)
    if job.factor_kind == FACTOR_EACH:
        factor_bytes = job.finished_items * job.run * job.factors[0].conversion.target_size
    for k in range(2 if job.factor_kind else 0):
        worker.factors[k].values = <char*>carve(memory, &used, factor_bytes)
        worker.factors[k].base = NULL
    if job.mover == SHUFFLE:
        worker.pattern = job.pattern
        if farthest_in_source(&job.columns) == LISTED:
            worker.pattern.windows = <int64_t*>carve(memory, &used, 8 * window_count(job))
    return used


cdef void find_range(
    Range* part, const Dimension* dimension, const Operands* operands, int64_t tile, int64_t early
) noexcept nogil:
    cdef const Axis* slowest = &dimension.axes[dimension.rank - 1]
    cdef int64_t start = max(0, tile * dimension.tile - early), stop = dimension.size
    cdef int64_t steps, phase = 0, count
    cdef bint is_stale
    if tile + 1 < dimension.tiles:
        stop = max((tile + 1) * dimension.tile - early, dimension.least)
    steps = part.start = start = min(start, dimension.size - dimension.least)
    count = part.count = stop - start
    if dimension.period > 1:
        steps, phase = start // dimension.period, start % dimension.period
    is_stale = phase != part.tabled_phase or count > part.tabled_count
    if is_stale:
        part.tabled_phase, part.tabled_count = phase, count
    for k in range(OPERANDS):
        part.shift[k] = 0 if slowest.stride[k] == LISTED else steps * slowest.stride[k]
        if not dimension.is_tabled[k]:
            continue
        part.offsets[k] = part.tables[k]
        if slowest.stride[k] == LISTED and dimension.rank == 1:
            part.offsets[k] = operands.listed[k] + start
        elif slowest.stride[k] == LISTED or is_stale:
            list_offsets(
                part.tables[k], dimension.axes, dimension.rank, k, operands.listed[k],
                start if slowest.stride[k] == LISTED else phase, count,
            )


cdef void find_tile(Tile* tile, const Task* task, int64_t number) noexcept nogil:
    cdef const Job* job = task.job
    cdef int64_t band = number // job.columns.tiles
    find_range(
        &tile.columns, &job.columns, &task.operands, number % job.columns.tiles, task.early_columns
    )
    find_range(&tile.rows, &job.rows, &task.operands, band % job.rows.tiles, task.early_rows)
    find_range(&tile.sheets, &job.sheets, &task.operands, band // job.rows.tiles, 0)


cdef inline char* sheet_base(
    const Task* task, const Tile* tile, int64_t sheet, int operand
) noexcept nogil:
    cdef int64_t shift = tile.sheets.shift[operand] + tile.rows.shift[operand]
    return task.operands.base[operand] + shift + tile.sheets.offsets[operand][sheet]


cdef inline Grid grid_of(
    const Task* task, const Tile* tile, int64_t sheet, int operand, int64_t dense_item
) noexcept nogil:
    """``dense_item`` is the distance between columns if they are adjacent, else 0."""
    cdef Grid grid
    grid.base = sheet_base(task, tile, sheet, operand)
    grid.rows = tile.rows.offsets[operand]
    grid.columns = tile.columns.offsets[operand]
    if dense_item and grid.columns == NULL:
        grid.base += tile.columns.start * dense_item
    else:
        grid.base += tile.columns.shift[operand]
    return grid


cdef void look_ahead(Worker* worker, const Tile* tile, int64_t sheet) noexcept nogil:
    """Aim the prefetches at a sheet of the source."""
    cdef const Job* job = worker.job
    cdef Grid source = grid_of(worker.task, tile, sheet, SOURCE, 0)
    cdef Prefetch* ahead = &worker.ahead
    cdef int64_t first = 0, last, count
    if job.lookahead == DOWN_COLUMNS:
        first, last = source.rows[0], source.rows[tile.rows.count - 1]
        if llabs(last - first) > tile.rows.count * max(<int64_t>LINE, 2 * job.item):
            last = first
        ahead.runs, count = source.columns, tile.columns.count
    else:
        last = (tile.columns.count - 1) * job.columns.axes[0].stride[SOURCE]
        ahead.runs, count = source.rows, tile.rows.count
    ahead.runs_end = ahead.runs + count
    ahead.base = <uintptr_t>source.base + min(first, last)
    ahead.run_bytes = llabs(last - first) + job.item
    ahead.next = ahead.end = 0


cdef void shuffle_columns(
    Worker* worker, const Grid* target, const char* source, int64_t columns
) noexcept nogil:
    cdef const Job* job = worker.job
    cdef const Shuffle* pattern = &worker.pattern
    cdef int64_t done
    job.kernels.shuffle(pattern, target.base, target.rows, source, columns // job.repeat_columns)
    if columns % job.repeat_columns:
        done = columns - job.repeat_columns
        source += done // job.columns.period * job.columns.axes[job.columns.rank - 1].stride[SOURCE]
        job.kernels.shuffle(pattern, target.base + done * job.item, target.rows, source, 1)


cdef void transpose_padded(
    const Job* job, Grid strip, Grid source, int64_t rows, int64_t columns
) noexcept nogil:
    """Transpose whole squares. What is surplus lands in spare rows, or is written over."""
    cdef int64_t padded[SQUARE_BYTES]
    cdef int64_t k, side = SQUARE_BYTES // job.item, spared
    cdef Grid shifted = source
    shifted.base += source.rows[0]
    if columns < side:
        for k in range(side):
            padded[k] = source.columns[min(k, columns - 1)]
        shifted.columns = padded
        job.kernels.transpose(&strip, &shifted, rows, side, job.item, NULL)
        return
    # Nothing follows the last columns, so reading past them could fault.
    spared = ceiling(side, rows) - 1
    job.kernels.transpose(&strip, &shifted, side, columns - spared, job.item, NULL)
    strip.base += (columns - spared) * job.item
    source.columns += columns - spared
    job.kernels.move_grid(&strip, &source, rows, spared, job.item)


cdef void move_rows(
    Worker* worker, Grid target, Grid source, int64_t rows, int64_t columns
) noexcept nogil:
    cdef const Job* job = worker.job
    cdef const Kernels* kernels = job.kernels
    cdef const int64_t* strides = job.columns.axes[0].stride
    cdef bint prefetches = job.lookahead and not job.is_staged
    cdef int64_t row
    if job.is_padded:
        transpose_padded(job, target, source, rows, columns)
    elif job.mover == TRANSPOSE:
        source.base += source.rows[0]
        kernels.transpose(
            &target, &source, rows, columns, job.item, &worker.ahead if prefetches or ndcore_tune[10] else NULL
        )
    elif job.mover == SHUFFLE:
        shuffle_columns(worker, &target, source.base, columns)
    elif job.mover == RUNS:
        for row in range(rows):
            if ndcore_tune[11]:
                copy_bytes(target.base + target.rows[row], source.base + source.rows[row], columns * job.item)
                continue
            kernels.move_run(
                target.base + target.rows[row], source.base + source.rows[row],
                columns * job.item, &worker.ahead,
            )
    elif walks_down_columns(job):
        target.rows, target.columns = target.columns, target.rows
        source.rows, source.columns = source.columns, source.rows
        kernels.move_grid(&target, &source, columns, rows, job.item)
    else:
        for row in range(rows):
            if prefetches:
                prefetch_lines(&worker.ahead, columns * (job.item + LINE // 4) // LINE if job.item >= LINE // 2 else columns * job.item // LINE + 1)
            if job.mover == TABLE:
                kernels.move_grid(&target, &source, 1, columns, job.item)
            else:
                kernels.move_strided(
                    target.base + target.rows[0], job.item if job.is_staged else strides[TARGET],
                    source.base + source.rows[0], strides[SOURCE], columns, job.item,
                )
            target.rows += 1
            source.rows += 1


cdef void stream_converted(
    Worker* worker, char* target, const char* source, int64_t count, const char* scale,
    const char* offset, int64_t factor_stride,
) noexcept nogil:
    """In short pieces that end at lines, so that the stores drain while the next is converted."""
    cdef const Conversion* conversion = &worker.job.conversion
    cdef int64_t size = conversion.target_size
    cdef int64_t length, done = 0, piece = (ndcore_tune[15] or STREAMED_BYTES)
    while done < count:
        length = count - done
        if length * size > 2 * piece:
            length = (piece - <int64_t>(<uintptr_t>target % LINE)) // size
        if conversion.source_size > size:
            prefetch_lines(&worker.ahead, length * (conversion.source_size - size) // LINE)
        convert_run(conversion, worker.converted, source, length, scale, offset, factor_stride)
        conversion.kernels.stream_run(target, worker.converted, length * size, &worker.ahead)
        target += length * size
        source += length * conversion.source_size
        if factor_stride:
            scale += length * factor_stride
            offset += length * factor_stride
        done += length


cdef void finish_row(
    Worker* worker, const Tile* tile, int64_t sheet, int64_t row, Grid target, char* items,
    int64_t count,
) noexcept nogil:
    """Take adjacent items in the source's dtype the rest of the way to the target."""
    cdef const Job* job = worker.job
    cdef const Kernels* kernels = job.conversion.kernels
    cdef const char* factors[2]
    cdef char* written = target.base + target.rows[row]
    cdef int64_t zero = 0, elements = count * job.run, factor_stride = 0
    cdef Grid converted
    cdef int k
    if not job.conversion.count:
        if job.streams:
            kernels.stream_run(written, items, count * job.item, &worker.ahead)
        else:
            kernels.move_run(written, items, count * job.item, &worker.ahead)
        return
    factors[0] = factors[1] = NULL
    for k in range(SCALE, OPERANDS if job.factor_kind else SCALE):
        factors[k - SCALE] = factor_row(
            job, k, &worker.factors[k - SCALE],
            sheet_base(worker.task, tile, sheet, k) + tile.rows.offsets[k][row],
            tile.columns.start * job.run, elements,
        )
    if job.factor_kind == FACTOR_EACH:
        factor_stride = job.factors[0].conversion.target_size
    if job.streams:
        stream_converted(worker, written, items, elements, factors[0], factors[1], factor_stride)
        return
    if job.lookahead:
        prefetch_lines(&worker.ahead, count * job.item // LINE + 1)
    convert_run(
        &job.conversion, worker.converted if job.scatters else written, items, elements,
        factors[0], factors[1], factor_stride,
    )
    if job.scatters:
        converted = Grid(worker.converted, &zero, NULL)
        target.rows += row
        kernels.move_grid(&target, &converted, 1, count, job.target_item)


cdef inline void fetch_ragged_ends(const char* start, int64_t length) noexcept nogil:
    """Part of a line cannot be streamed, and an ordinary store that misses holds up the rest."""
    if <uintptr_t>start % LINE:
        prefetch_line(<uintptr_t>start)
    if (<uintptr_t>start + length) % LINE:
        prefetch_line(<uintptr_t>start + length)


cdef void run_sheet(Worker* worker, const Tile* tile, int64_t sheet) noexcept nogil:
    cdef const Job* job = worker.job
    cdef Grid source = grid_of(worker.task, tile, sheet, SOURCE, job.item * (job.mover == RUNS))
    cdef Grid target = grid_of(worker.task, tile, sheet, TARGET, job.target_item * (not job.scatters))
    cdef int64_t rows = tile.rows.count, columns = tile.columns.count
    cdef int64_t k, count, row = 0
    cdef Grid strip, part = source
    if not job.is_staged:
        move_rows(worker, target, source, rows, columns)
        return
    if job.mover == RUNS:
        for row in range(rows):
            finish_row(worker, tile, sheet, row, target, source.base + source.rows[row], columns)
        return
    strip = Grid(worker.strip, worker.strip_rows, NULL)
    if job.streams and not job.joins_rows and not ndcore_tune[13]:
        for k in range(min(rows, 16)):
            fetch_ragged_ends(target.base + target.rows[k], columns * job.target_item)
    while row < rows:
        row = min(row, rows - job.rows.least)
        count = min(job.strip_rows, rows - row)
        part.rows = source.rows + row
        move_rows(worker, strip, part, count, columns)
        if job.joins_rows:
            finish_row(worker, tile, sheet, row, target, strip.base, count * columns)
        else:
            for k in range(count):
                if job.streams and not ndcore_tune[13] and row + k + 16 < rows:
                    fetch_ragged_ends(target.base + target.rows[row + k + 16], columns * job.target_item)
                finish_row(worker, tile, sheet, row + k, target, strip.base + strip.rows[k], columns)
        row += count


cdef void run_tiles(Worker* worker, int64_t first, int64_t stop) noexcept nogil:
    cdef Tile* tile = &worker.tiles[0]
    cdef Tile* following = &worker.tiles[1 if worker.job.lookahead else 0]
    cdef int64_t number, sheet
    cdef bint looks_ahead
    find_tile(tile, worker.task, first)
    for number in range(first + 1, stop + 1):
        looks_ahead = number < stop and following != tile
        if looks_ahead:
            find_tile(following, worker.task, number)
        for sheet in range(tile.sheets.count):
            if looks_ahead and sheet < following.sheets.count:
                look_ahead(worker, following, sheet)
            run_sheet(worker, tile, sheet)
        memset(&worker.ahead, 0, sizeof(Prefetch))
        if number < stop and not looks_ahead:
            find_tile(following, worker.task, number)
        tile, following = following, tile


cdef void work_on(void* argument, int seat) noexcept nogil:
    cdef Task* task = <Task*>argument
    cdef const Job* job = task.job
    cdef Worker worker
    cdef int64_t k, first
    worker.job, worker.task = job, task
    worker.strip_rows = worker.converted = NULL
    memset(&worker.ahead, 0, sizeof(Prefetch))
    lay_out_worker(&worker, job, task.scratch + seat * job.scratch_bytes)
    for k in range(max(job.strip_rows, SQUARE_BYTES * job.is_padded) if worker.strip_rows else 0):
        worker.strip_rows[k] = k * job.strip_pitch
    if job.mover == SHUFFLE and worker.pattern.windows != job.pattern.windows:
        relocate_windows(worker.pattern.windows, job, task.operands.listed[SOURCE])
    while True:
        first = shared_add(&task.next_tile, task.batch)
        if first >= job.tiles:
            break
        run_tiles(&worker, first, min(first + task.batch, job.tiles))
    if job.streams:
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
