# A small block of axes that repeats along a long one, rearranged by byte shuffles.

cdef struct Shuffling:
    Tiling tiling
    const Shuffle* pattern
    int64_t repeat_columns  # One repeat of the pattern has this many.
    # The distance between planes changes with the shape, so the pattern leaves these axes open.
    int far_rank
    Axis far_axes[MAX_BLOCK_AXES]

cdef struct ShuffleWorker:
    Worker worker
    Shuffle pattern  # Its windows lie where this call's planes are.


cdef bint plan_shuffle(Job* job, Request* request) noexcept nogil:
    cdef Shuffling* shuffling = <Shuffling*>state_of(job)
    cdef Grouping grouping
    if not find_shuffle(shuffling, job, request.nest, &grouping):
        return False
    cdef Tiling* tiling = start_tiling(job, request, &grouping)
    tiling.move_rows = shuffle_rows
    choose_stages(tiling, job, thresholds.ordered_stream_bytes)
    if shuffling.pattern.groups == 1 and not job.conversion.count:
        # One pass can stream from its registers.
        tiling.is_staged = False
    tiling.carries_by_row = True
    plan_factors(tiling, job, request.stage)
    allow_alignment(&tiling.columns, tiling.columns.period, job.target_item)
    cut_repeats(shuffling, job, wide_columns(tiling, job, tiling.rows.size, tiling.is_staged))
    cut_strips(tiling, job, tiling.rows.size)
    finish_tiling(tiling, job, True)
    return True


cdef void cut_repeats(Shuffling* shuffling, const Job* job, int64_t columns) noexcept nogil:
    """A tile has all the rows, and whole repeats of the pattern."""
    cdef Tiling* tiling = &shuffling.tiling
    tiling.columns.least, tiling.rows.least = shuffling.repeat_columns, tiling.rows.size
    cut(&tiling.columns, columns, shuffling.repeat_columns)
    cut(&tiling.rows, tiling.rows.size, 1)
    cut_layers(tiling, job)


cdef inline int64_t most_channels(const Job* job) noexcept nogil:
    """Squares are quicker for more. AVX2 shuffles within lanes, which hold few wide items."""
    if job.kernels.vector_bytes == LINE // 2 and job.item in (4, 8):
        return 4 if job.item == 4 else 6
    return 2 * MAX_SHARED


cdef bint find_shuffle(
    Shuffling* shuffling, Job* job, const Nest* nest, Grouping* grouping
) noexcept nogil:
    """Take each of the target's first axes for the long one, at each vector width in turn."""
    cdef const Kernels* kernels
    cdef Block block
    cdef int64_t most_terms = MAX_SHARED
    cdef int long_axis, narrower
    cdef bint has_rival = can_transpose(grouping, nest, job)
    if has_rival and min(grouping.column_count, grouping.row_count) > most_channels(job):
        return False
    for narrower in range(level, level - 1 if has_rival else PORTABLE, -1):
        kernels = kernels_by_level[narrower]
        if kernels == NULL or 2 * job.item > kernels.window_bytes:
            continue
        if not has_rival:
            # A term costs about as much as moving two items one by one.
            most_terms = max(kernels.vector_bytes, 2 * SQUARE_BYTES) // (2 * job.item)
        for long_axis in reversed(range(nest.rank)):
            if find_block(&block, grouping, job, nest, long_axis):
                shuffling.pattern = find_pattern(
                    &block, nest.axes[long_axis].extent, kernels.window_bytes, most_terms
                )
                if shuffling.pattern:
                    job.kernels = kernels
                    shuffling.repeat_columns = block.positions * size_of(nest.axes, long_axis)
                    return True
    return False


cdef bint find_block(
    Block* block, Grouping* grouping, Job* job, const Nest* nest, int long_axis
) noexcept nogil:
    """Find the axes that lie inside the long one: columns in the target, and rows in the source."""
    cdef Shuffling* shuffling = <Shuffling*>state_of(job)
    cdef const Axis* axis
    cdef int64_t columns = size_of(nest.axes, long_axis), step = nest.axes[long_axis].stride[SOURCE]
    cdef int64_t far, depth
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
    # A short layer loses to the indirect mover, whose rows may have any length.
    depth = job.run if job.conversion.count else grouping.row_count
    if grouping.column_count * depth < 2 * thresholds.plain_elements:
        return False
    if columns * grouping.row_count > MAX_BLOCK_ITEMS:
        return False
    far = min(max(llabs(step) * nest.axes[long_axis].extent, LINE), MAX_STEP_BYTES + 1)
    start_block(block, job.item, step, long_axis)
    shuffling.far_rank = 0
    for k in range(long_axis):
        axis = &nest.axes[k]
        if llabs(axis.stride[SOURCE]) >= far:
            extend_block(block, axis.extent, FAR_APART)
            shuffling.far_axes[shuffling.far_rank] = axis[0]
            shuffling.far_rank += 1
        else:
            extend_block(block, axis.extent, axis.stride[SOURCE])
    for k in range(grouping.rows):
        axis = &nest.axes[grouping.row_axes[k]]
        extend_block(block, axis.extent, axis.stride[SOURCE])
    return True


cdef void shuffle_rows(
    Worker* worker, const Grid* target, const Grid* source, int64_t rows, int64_t columns
) noexcept nogil:
    """What is left after the whole repeats is covered by one that overlaps them."""
    cdef const Job* job = worker.job
    cdef const Shuffle* pattern = &(<ShuffleWorker*>worker).pattern
    cdef int64_t each = (<const Shuffling*>state_of(job)).repeat_columns, last = columns - each
    cdef bint streams = job.streams and not worker.tiling.is_staged
    job.kernels.shuffle(pattern, target.base, target.rows, source.base, columns // each, streams)
    if columns % each:
        job.kernels.shuffle(
            pattern, target.base + last * pattern.target_step // each, target.rows,
            source.base + last * pattern.source_step // each, 1, False,
        )


cdef void run_shuffle(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil:
    cdef const Shuffling* shuffling = <const Shuffling*>state_of(job)
    cdef const Axis* far = &shuffling.far_axes[0]
    cdef int64_t planes[MAX_BLOCK_ITEMS]
    cdef int64_t windows[MAX_OUTPUTS * MAX_TERMS]
    cdef int64_t k, plane, count = size_of(far, shuffling.far_rank)
    cdef ShuffleWorker worker
    worker.pattern = shuffling.pattern[0]
    if shuffling.far_rank:
        list_offsets(planes, far, shuffling.far_rank, SOURCE, operands.listed[SOURCE], 0, count)
        for k in range(worker.pattern.groups * worker.pattern.terms):
            plane = (worker.pattern.windows[k] + (<int64_t>1 << FAR_BITS - 1)) >> FAR_BITS
            windows[k] = worker.pattern.windows[k] - (plane << FAR_BITS) + planes[plane]
        worker.pattern.windows = windows
    work_through(&worker.worker, job, operands, chunk)


cdef list describe_shuffle(const Job* job):
    return [*describe_tiling(job), f"{(<const Shuffling*>state_of(job)).pattern.terms} terms"]


cdef Mover SHUFFLE = Mover("shuffle", plan_shuffle, run_shuffle, describe_shuffle)
