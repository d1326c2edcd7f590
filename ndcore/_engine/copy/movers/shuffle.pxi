# A small block of axes that repeats along a long one, rearranged by byte shuffles.


cdef bint plan_shuffle(Job* job, Request* request) noexcept nogil:
    cdef Grouping grouping
    if not find_shuffle(job, request, &grouping):
        return False
    arrange(job, request, &grouping)
    job.move_rows = shuffle_rows
    choose_stages(job, thresholds.ordered_stream_bytes)
    if job.pattern.groups == 1 and not job.conversion.count:
        # One pass can stream from its registers.
        job.is_staged = False
    job.carries_by_row = True
    plan_factors(job, request)
    allow_alignment(&job.columns, job.columns.period, job.target_item)
    job.columns.least, job.rows.least = job.repeat_columns, job.rows.size
    cut(&job.columns, wide_columns(job, job.rows.size, job.is_staged), job.repeat_columns)
    cut(&job.rows, job.rows.size, 1)
    cut_sheets(job)
    cut_strips(job, job.rows.size)
    finish_tiling(job, True)
    return True


cdef bint find_shuffle(Job* job, Request* request, Grouping* grouping) noexcept nogil:
    """Take each of the target's first axes for the long one, at each vector width in turn."""
    cdef const Nest* nest = request.nest
    cdef const Kernels* kernels
    cdef Block block
    cdef int64_t most_terms
    cdef int long_axis, narrower
    cdef bint has_rival = can_transpose(job, request)
    if has_rival:
        if min(request.grouping.column_count, request.grouping.row_count) > 2 * MAX_SHARED:
            return False
    for narrower in range(level, level - 1 if has_rival else PORTABLE, -1):
        kernels = kernels_by_level[narrower]
        if kernels == NULL or 2 * job.item > kernels.window_bytes:
            continue
        if has_rival:
            most_terms = MAX_SHARED
        else:
            # A term costs about as much as moving two items one by one.
            most_terms = max(kernels.vector_bytes, 2 * SQUARE_BYTES) // (2 * job.item)
        for long_axis in reversed(range(nest.rank)):
            if find_block(&block, grouping, job, nest, long_axis):
                job.pattern = find_pattern(
                    &block, nest.axes[long_axis].extent, kernels.window_bytes, most_terms
                )
                if job.pattern:
                    job.kernels = kernels
                    job.repeat_columns = block.positions * size_of(nest.axes, long_axis)
                    return True
    return False


cdef bint is_worth_starting(const Grouping* grouping, const Job* job) noexcept nogil:
    """Whether a shuffle's sheet is long enough to beat a table, whose rows may be any length."""
    cdef int64_t each = job.run if job.conversion.count else grouping.row_count
    return grouping.column_count * each >= 2 * thresholds.plain_elements


cdef bint find_block(
    Block* block, Grouping* grouping, Job* job, const Nest* nest, int long_axis
) noexcept nogil:
    """The axes that lie inside the long one: columns in the target, and rows in the source."""
    cdef const Axis* axis
    cdef int k
    cdef int64_t columns = size_of(nest.axes, long_axis), step = nest.axes[long_axis].stride[SOURCE]
    cdef int64_t far
    if not (
        0 < llabs(step) <= MAX_STEP_BYTES
        and columns * job.item <= MAX_STEP_BYTES
        and is_dense(nest.axes, long_axis + 1, TARGET, job.target_item)
    ):
        return False
    start_grouping(grouping, nest, long_axis + 1)
    for k in range(long_axis + 1, nest.rank):
        if source_distance(&nest.axes[k]) < llabs(step):
            add_row_axis(grouping, nest, k)
    if columns * grouping.row_count > MAX_BLOCK_ITEMS or not is_worth_starting(grouping, job):
        return False
    # The distance between planes changes with the shape, so it is kept out of the pattern.
    far = min(max(llabs(step) * nest.axes[long_axis].extent, LINE), MAX_STEP_BYTES + 1)
    start_block(block, job.item, step, long_axis)
    job.far_axes = 0
    for k in range(long_axis):
        axis = &nest.axes[k]
        if llabs(axis.stride[SOURCE]) >= far:
            job.far_axes |= 1 << k
        extend_block(block, axis.extent, FAR_APART if job.far_axes >> k else axis.stride[SOURCE])
    for k in range(grouping.rows):
        axis = &nest.axes[grouping.row_axes[k]]
        extend_block(block, axis.extent, axis.stride[SOURCE])
    return True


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


cdef void shuffle_rows(
    Worker* worker, const Grid* target, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    shuffle_columns(worker, target, source.base, columns)


cdef void run_shuffle(
    const Job* job, const Operands* operands, char* scratch, int64_t first, int64_t stop
) noexcept nogil:
    cdef int64_t windows[MAX_OUTPUTS * MAX_TERMS]
    cdef Axis far[MAX_BLOCK_AXES]
    cdef Worker worker
    cdef int k, rank = 0
    for k in range(job.columns.rank - 1):
        if job.far_axes >> k & 1:
            far[rank] = job.columns.axes[k]
            rank += 1
    start_worker(&worker, job, operands, scratch)
    place_pattern(&worker.pattern, windows, job.pattern, far, rank, operands.listed[SOURCE])
    work_through(&worker, first, stop)


cdef list describe_shuffle(const Job* job):
    return [*describe_tiles(job), f"{job.pattern.terms} terms"]


cdef Mover SHUFFLE = Mover("shuffle", plan_shuffle, run_shuffle, describe_shuffle)
