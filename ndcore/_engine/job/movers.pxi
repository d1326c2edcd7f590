# Putting a tile's rows into the target's order, and prefetching for the next tile.


cdef void look_ahead(Worker* worker, const Tile* tile, int64_t sheet) noexcept nogil:
    """Aim the prefetches at a sheet of the source."""
    cdef const Job* job = worker.job
    cdef Grid source
    cdef Prefetch* ahead = &worker.ahead
    cdef int64_t first = 0, last, count, stride = job.columns.axes[0].stride[SOURCE]
    find_grid(&source, worker.task, tile, sheet, SOURCE, 0)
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
    ahead.next = ahead.end = 0


cdef void shuffle_columns(
    Worker* worker, const Grid* target, const char* source, int64_t columns
) noexcept nogil:
    """What is left after the whole repeats is covered by one that overlaps them."""
    cdef const Shuffle* pattern = &worker.pattern
    cdef int64_t each = worker.job.repeat_columns, last = columns - each
    cdef bint streams = worker.job.streams and not worker.job.is_staged
    worker.job.kernels.shuffle(pattern, target.base, target.rows, source, columns // each, streams)
    if columns % each:
        worker.job.kernels.shuffle(
            pattern,
            target.base + last * pattern.target_step // each,
            target.rows,
            source + last * pattern.source_step // each,
            1,
            False,
        )


cdef void transpose_narrow(
    const Job* job, const Grid* strip, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    """With too few columns, the last is repeated. The surplus of a row lands on the next one."""
    cdef int64_t padded[SQUARE_BYTES]
    cdef int64_t k, side = SQUARE_BYTES // job.item
    cdef Grid read
    set_grid(&read, source.base, source.rows, source.columns)
    if columns < side:
        for k in range(side):
            padded[k] = source.columns[min(k, columns - 1)]
        read.columns = padded
    job.kernels.transpose(strip, &read, rows, max(columns, side), job.item, NULL)


cdef void transpose_shallow(
    const Job* job, const Grid* strip, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    """With too few rows, what follows them is read as well, and lands in the strip's spare rows."""
    cdef char spaced[LINE * SQUARE_BYTES]
    cdef int64_t places[LINE]
    cdef int64_t k, count, done = 0, zero = 0, side = SQUARE_BYTES // job.item
    cdef Grid read, written
    if job.columns.rank == 1 and rows * job.item <= job.columns.axes[0].stride[SOURCE] <= LINE:
        # The next columns follow closely, so only the last ones are unsafe to read past.
        done = columns - (side - 1) // rows
        if done < side:
            done = 0
        else:
            job.kernels.transpose(strip, source, side, done, job.item, NULL)
    for k in range(min(max(columns - done, side), LINE)):
        places[k] = k * SQUARE_BYTES
    while done < columns:
        done = max(0, min(done, columns - side))
        count = min(columns - done, LINE)
        set_grid(&written, spaced, &zero, places)
        set_grid(&read, source.base, source.rows, source.columns + done)
        job.kernels.move_grid(&written, &read, 1, count, rows * job.item)
        set_grid(&read, strip.base + done * job.item, strip.rows, NULL)
        transpose_narrow(job, &read, &written, side, count)
        done += count


cdef void move_rows(
    Worker* worker, const Grid* target, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    """A staged job leaves the prefetching to the stage after this one."""
    cdef const Job* job = worker.job
    cdef const Kernels* kernels = job.kernels
    cdef const int64_t* strides = job.columns.axes[0].stride
    cdef Prefetch* ahead = &worker.ahead if job.lookahead and not job.is_staged else NULL
    cdef Grid read, written
    cdef int64_t row
    if job.is_padded and rows * job.item < SQUARE_BYTES:
        transpose_shallow(job, target, source, rows, columns)
    elif job.is_padded:
        transpose_narrow(job, target, source, rows, columns)
    elif job.mover == TRANSPOSE:
        kernels.transpose(target, source, rows, columns, job.item, ahead)
    elif job.mover == SHUFFLE:
        shuffle_columns(worker, target, source.base, columns)
    elif job.mover == RUNS:
        for row in range(rows):
            kernels.move_run(
                target.base + target.rows[row], source.base + source.rows[row],
                columns * job.item, &worker.ahead,
            )
    elif job.mover == TABLE and not ahead:
        kernels.move_grid(target, source, rows, columns, job.item)
    else:
        for row in range(rows):
            if ahead:
                prefetch_lines(ahead, lines_to_fetch(job, columns))
            if job.mover == TABLE:
                set_grid(&written, target.base, target.rows + row, target.columns)
                set_grid(&read, source.base, source.rows + row, source.columns)
                kernels.move_grid(&written, &read, 1, columns, job.item)
            else:
                kernels.move_strided(
                    target.base + target.rows[row], job.item if job.is_staged else strides[TARGET],
                    source.base + source.rows[row], strides[SOURCE], columns, job.item,
                )


cdef inline int64_t lines_to_fetch(const Job* job, int64_t items) noexcept nogil:
    """A little more than the items hold, because runs seldom start at a line."""
    return 5 * items * job.item // (4 * LINE) + 1
