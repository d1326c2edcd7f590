# Nested loops and no tiles, for a job of few moves, or of long ones that stay in cache.

cdef enum:
    LONG_MOVE_BYTES = 32
    MANY_MOVES = 1024


cdef bint plan_plain(Job* job, Request* request) noexcept nogil:
    cdef const Nest* nest = request.nest
    cdef bint has_runs = is_run(nest.axes, job.item, job.target_item)
    cdef int64_t moves = size_of(nest.axes + has_runs, nest.rank - has_runs)
    cdef int inner
    if job.bytes >= 2 * thresholds.thread_bytes:
        return False
    if job.factor_kind:
        if request.elements > thresholds.plain_elements:
            return False
    elif job.conversion.count:
        if not has_runs and moves * job.run > thresholds.plain_elements:
            return False
    elif moves > thresholds.plain_elements and not has_runs:
        if job.item < LONG_MOVE_BYTES or job.bytes >= thresholds.thread_bytes:
            return False
        # After a short first axis the second is walked, which takes several sweeps of the target.
        inner = nest.axes[0].extent < 8 and nest.rank == 2 and job.bytes < thresholds.tile_bytes
        if nest.axes[inner].extent < (8 if moves < MANY_MOVES else LEAST_WALK):
            return False
        if not can_walk(&nest.axes[inner], job):
            return False
    arrange_plainly(job, request)
    return True


cdef inline bint can_walk(const Axis* axis, const Job* job) noexcept nogil:
    """The kernel for lists only copies, and a side that has no list must be dense."""
    return not is_listed(axis) or (
        not job.conversion.count
        and axis.stride[SOURCE] in (LISTED, job.item)
        and axis.stride[TARGET] in (LISTED, job.item)
    )


cdef void arrange_plainly(Job* job, Request* request) noexcept nogil:
    """This takes any job. The first axis is the one that a kernel walks."""
    cdef const Nest* nest = request.nest
    cdef int inner = -1, first = 0
    cdef int64_t longest = job.run if job.conversion.count else 1
    cdef bint walks_runs = longest > 1
    if not job.conversion.count:
        if is_run(nest.axes, job.item, job.item):  # Without tiles, a run of any length is an item.
            job.item = job.target_item = job.item * nest.axes[0].extent
            request.taken = first = 1
        job.conversion.source_size = job.conversion.target_size = job.item
    for k in range(first, nest.rank):
        if can_walk(&nest.axes[k], job) and nest.axes[k].extent > longest:
            inner, longest = k, nest.axes[k].extent
            if k == first and (longest >= 8 or is_run(&nest.axes[k], job.item, job.target_item)):
                break
    if inner >= 0 or not walks_runs:
        take_axis(job, request, inner)
    if walks_runs:
        append_axis(&job.nest, request.run)
    take_other_axes(job, request)
    if job.factor_kind:
        scale_each_element(job, request.stage)


cdef void move_listed(const Job* job, const Operands* operands, char** starts) noexcept nogil:
    cdef const Axis* axis = &job.nest.axes[0]
    cdef int64_t zero = 0
    cdef Grid grids[2]
    for k in range(2):
        set_grid(
            &grids[k], starts[k], &zero, operands.listed[k] if axis.stride[k] == LISTED else NULL
        )
    job.kernels.move_grid(&grids[TARGET], &grids[SOURCE], 1, axis.extent, job.item)


cdef inline void move_plainly(
    const Job* job, const Operands* operands, char** starts
) noexcept nogil:
    """Any factors go through dense buffers, a batch at a time."""
    cdef const Axis* axis = &job.nest.axes[0]
    cdef char values[2][BATCH * WIDEST]
    cdef Factors factors = UNSCALED
    cdef int64_t done = 0, count = axis.extent
    cdef int k
    if is_listed(axis):
        move_listed(job, operands, starts)
        return
    if job.factor_kind:
        factors = Factors(&values[0][0], &values[1][0], job.factors[0].target_size)
    while done < axis.extent:
        for k in range(SCALE, OPERANDS if job.factor_kind else SCALE):
            count = min(axis.extent - done, BATCH)
            convert_strided(
                &job.factors[k - SCALE], values[k - SCALE], factors.stride,
                starts[k] + done * axis.stride[k], axis.stride[k], count,
            )
        convert_strided(
            &job.conversion, starts[TARGET] + done * axis.stride[TARGET], axis.stride[TARGET],
            starts[SOURCE] + done * axis.stride[SOURCE], axis.stride[SOURCE], count, &factors,
        )
        done += count


cdef void run_plain(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil:
    cdef char* starts[OPERANDS]
    cdef Cursor cursor
    cdef int k
    if job.nest.rank == 1:
        move_plainly(job, operands, <char**>operands.base)
        return
    seek(&cursor, job.nest.axes + 1, job.nest.rank - 1, 0)
    for _ in range(size_of(cursor.axes, cursor.rank)):
        for k in range(OPERANDS if job.factor_kind else SCALE):
            starts[k] = operands.base[k] + offset_at(&cursor, k, operands.listed[k])
        move_plainly(job, operands, starts)
        advance(&cursor, 1)


cdef Mover PLAIN = Mover("plain", plan_plain, run_plain, NULL)
