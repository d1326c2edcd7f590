# Planning a job, and above all choosing its mover.

cdef enum:
    MAX_PLANES = 8
    PLANE_PITCH = 33 * 64  # in the buffer of a weave
    PADDED_ITEMS = 5  # a side of fewer items than a square has is padded, from this many on

cdef int plan_job(
    Job* job, Nest* nest, Element source, Element target, const Element* factors, bint nearest
) except -1:
    """``factors`` is NULL, or the scale's and the offset's elements. The nest must not be empty."""
    cdef Axis run
    job.conversion = plan_conversion(source, target, ONE_FACTOR if factors else NO_FACTORS, nearest)
    job.kernels = job.conversion.kernels
    job.bytes = size_of(nest.axes, nest.rank) * ((source.size + target.size + 1) // 2)
    if not job.conversion.count:
        # Bytes are all there is to a copy, so wide elements and runs of narrow ones are alike.
        add_axis(nest, new_axis(source.size, 1, 1))
        job.conversion.source_size = job.conversion.target_size = 1
    order_by_target(nest)
    run = take_run(job, nest)
    job.run = run.extent
    job.item = job.run * job.conversion.source_size
    job.target_item = job.run * job.conversion.target_size
    if factors == NULL and is_tiny(job, nest):
        return arrange_plainly(job, nest, run)
    choose_mover(job, nest, run)
    choose_stages(job)
    if factors:
        plan_factors(job, factors, working_float(source, target))
        job.conversion = plan_conversion(source, target, job.factor_kind, nearest)
    cut_tiles(job)
    return 0


cdef inline bint is_run(const Axis* axis, int64_t item, int64_t target_item) noexcept nogil:
    return is_dense(axis, 1, SOURCE, item) and is_dense(axis, 1, TARGET, target_item)


cdef Axis take_run(const Job* job, Nest* nest) noexcept nogil:
    """Remove the first axis if it is a short run on both sides."""
    cdef Axis first = nest.axes[0]
    if (
        nest.rank == 1
        or not is_run(&first, job.conversion.source_size, job.conversion.target_size)
        or first.extent * job.conversion.source_size >= LONG_RUN_BYTES
        or (job.conversion.count and first.extent >= LONG_CONVERTED_RUN)
    ):
        return new_axis(1, 0, 0)
    nest.rank -= 1
    memmove(nest.axes, nest.axes + 1, nest.rank * sizeof(Axis))
    return first


cdef bint is_tiny(const Job* job, const Nest* nest) noexcept nogil:
    cdef int64_t moves = size_of(nest.axes, nest.rank)
    if is_run(nest.axes, job.item, job.target_item):
        moves //= nest.axes[0].extent
    elif job.conversion.count:
        moves *= job.run
    return moves <= thresholds.plain_elements and job.bytes < 2 * thresholds.thread_bytes


cdef int arrange_plainly(Job* job, const Nest* nest, Axis run) except -1:
    cdef int k, longest = 0
    job.mover = PLAIN
    job.rank = nest.rank + 1
    job.axes = <Axis*>zeroed(job.rank, sizeof(Axis))
    copy_bytes(job.shift, nest.shift, sizeof(job.shift))
    job.axes[0] = run
    copy_bytes(job.axes + 1, nest.axes, nest.rank * sizeof(Axis))
    if not job.conversion.count:
        job.conversion.source_size = job.conversion.target_size = job.item
        job.axes[0] = new_axis(1, 0, 0)
    for k in range(1, job.rank):
        if not is_listed(&job.axes[k]) and job.axes[k].extent > job.axes[longest].extent:
            longest = k
    if is_run(nest.axes, job.item, job.target_item):
        longest = 1
    job.axes[0], job.axes[longest] = job.axes[longest], job.axes[0]
    return 0


cdef int choose_mover(Job* job, Nest* nest, Axis run) except -1:
    cdef Grouping grouping
    cdef bint can_transpose
    if is_run(nest.axes, job.item, job.target_item):
        job.mover = RUNS
        group_runs(&grouping, nest, job)
        return arrange(job, nest, run, &grouping)
    if try_weave(job, nest):
        job.mover = WEAVE
        nest.axes[0], nest.axes[1] = nest.axes[1], nest.axes[0]
        start_grouping(&grouping, nest, 1)
        add_row_axis(&grouping, nest, 1)
        return arrange(job, nest, run, &grouping)
    group_axes(&grouping, nest, job, True)
    can_transpose = (
        job.kernels.transpose != NULL
        and job.item in (1, 2, PIXEL_BYTES, 4, 8, 16)
        and nest.axes[0].stride[TARGET] == job.target_item
        and fills_squares(&grouping, nest, job)
    )
    if try_shuffle(job, nest, &grouping, can_transpose):
        job.mover = SHUFFLE
    elif can_transpose:
        job.mover = TRANSPOSE
    else:
        group_axes(&grouping, nest, job, False)
        job.mover = STRIDED if grouping.columns == 1 and not is_listed(nest.axes) else TABLE
    return arrange(job, nest, run, &grouping)


cdef bint rows_follow(const Grouping* grouping, const Nest* nest, const Job* job) noexcept nogil:
    """Whether each row will start in the target where the one before it ends."""
    cdef int k
    for k in range(grouping.rows):
        if grouping.row_axes[k] != grouping.columns + k:
            return False
        if nest.axes[grouping.row_axes[k]].stride[SOURCE] < 0:
            return False
    return is_dense(nest.axes, grouping.columns + grouping.rows, TARGET, job.target_item)


cdef bint fills_squares(const Grouping* grouping, const Nest* nest, const Job* job) noexcept nogil:
    cdef int64_t shorter = min(grouping.row_count, grouping.column_count)
    cdef int64_t side = square_side(job.item), sheet = grouping.row_count * grouping.column_count
    if grouping.column_count < (LONG_ROW // 2 if job.conversion.count else side):
        # Such short rows are staged, and finishing them one by one would take longer than a table.
        if not rows_follow(grouping, nest, job):
            return False
    if job.item == PIXEL_BYTES:
        return shorter >= side and grouping.column_count >= LONG_ROW
    if shorter >= side:
        return shorter > 1 and sheet >= LONG_ROW * (2 if job.conversion.count or side <= 2 else 1)
    return shorter >= PADDED_ITEMS and sheet >= 2 * LONG_ROW


cdef bint try_shuffle(Job* job, const Nest* nest, Grouping* chosen, bint can_transpose) except -1:
    """Take each of the target's first axes for the long one, at each vector width in turn."""
    cdef Grouping grouping
    cdef Block block
    cdef const Kernels* kernels
    cdef int64_t most_terms
    cdef int long_axis, narrower
    if can_transpose and min(chosen.column_count, chosen.row_count) > 2 * MAX_SHARED:
        return False
    for narrower in range(level, PORTABLE, -1):
        kernels = kernels_by_level[narrower]
        if kernels == NULL or 2 * job.item > kernels.window_bytes:
            continue
        if can_transpose and narrower != level:
            continue
        if can_transpose:
            most_terms = MAX_SHARED
        else:
            # A term costs about as much as moving two items one by one.
            most_terms = max(kernels.vector_bytes, 2 * SQUARE_BYTES) // (2 * job.item)
        for long_axis in reversed(range(nest.rank)):
            if find_block(&block, &grouping, job, nest, long_axis) and find_pattern(
                &job.pattern, &block, nest.axes[long_axis].extent, kernels.window_bytes, most_terms
            ):
                job.kernels = kernels
                job.repeat_columns = block.positions * block.columns
                chosen[0] = grouping
                return True
    return False


cdef bint try_weave(Job* job, const Nest* nest) except -1:
    """A few planes that become the channels of a narrower type."""
    cdef Block block
    cdef Axis planes
    if not (
        job.kernels.shuffle != NULL
        and job.target_item < job.item <= WIDEST
        and nest.rank > 1
        and nest.axes[0].extent <= MAX_PLANES
        and nest.axes[1].extent >= 2 * thresholds.plain_elements
        and nest.axes[1].stride[SOURCE] == job.item
        and is_dense(nest.axes, 2, TARGET, job.target_item)
    ):
        return False
    planes = new_axis(nest.axes[0].extent, PLANE_PITCH, 0)
    block.item = block.step = job.target_item
    measure_block(&block, &planes, 1, NULL, 0)
    if not find_pattern(
        &job.pattern, &block, nest.axes[1].extent, job.kernels.window_bytes, MAX_PLANES
    ):
        return False
    job.repeat_columns = block.positions
    return True


cdef bint is_worth_starting(const Grouping* grouping, const Job* job) noexcept nogil:
    """Whether a shuffle's sheet is long enough to beat a table, whose rows may be any length."""
    cdef int64_t each = job.run if job.conversion.count else grouping.row_count
    return grouping.column_count * each >= 2 * thresholds.plain_elements


cdef bint find_block(
    Block* block, Grouping* grouping, const Job* job, const Nest* nest, int long_axis
) noexcept nogil:
    """The axes that lie inside the long one: columns in the target, and rows in the source."""
    cdef Axis rows[MAX_AXES]
    cdef int k
    cdef int64_t columns = size_of(nest.axes, long_axis)
    block.item = job.item
    block.step = nest.axes[long_axis].stride[SOURCE]
    if not (
        0 < llabs(block.step) <= MAX_STEP_BYTES
        and columns * job.item <= MAX_STEP_BYTES
        and is_dense(nest.axes, long_axis + 1, TARGET, job.target_item)
    ):
        return False
    start_grouping(grouping, nest, long_axis + 1)
    for k in range(long_axis + 1, nest.rank):
        if source_distance(&nest.axes[k]) < llabs(block.step):
            rows[grouping.rows] = nest.axes[k]
            add_row_axis(grouping, nest, k)
    if columns * grouping.row_count > MAX_BLOCK_ITEMS or not is_worth_starting(grouping, job):
        return False
    for k in range(long_axis):
        if LISTED > llabs(nest.axes[k].stride[SOURCE]) > (<int64_t>1) << (FAR_BITS - 8):
            return False
    measure_block(block, nest.axes, long_axis, rows, grouping.rows)
    return True
