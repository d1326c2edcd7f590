# Nested loops and no tiles, for a job of few moves, or of long ones that stay in cache.

cdef enum:
    LONG_MOVE_BYTES = 32


cdef bint plan_plain(Job* job, Request* request) noexcept nogil:
    cdef const Nest* nest = request.nest
    cdef bint has_runs = is_run(nest.axes, job.item, job.target_item)
    cdef int64_t moves = size_of(nest.axes + has_runs, nest.rank - has_runs)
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
        if nest.axes[0].extent < 8 or is_listed(nest.axes):
            return False
    arrange_plainly(job, request)
    return True


cdef void arrange_plainly(Job* job, Request* request) noexcept nogil:
    """This takes any job. The first axis is the one that a kernel walks."""
    cdef const Nest* nest = request.nest
    cdef int inner = -1
    cdef int64_t longest = job.run if job.conversion.count else 1
    cdef bint walks_runs = longest > 1
    if not job.conversion.count:
        job.conversion.source_size = job.conversion.target_size = job.item
    for k in range(nest.rank):
        if not is_listed(&nest.axes[k]) and nest.axes[k].extent > longest:
            inner, longest = k, nest.axes[k].extent
            if k == 0 and (longest >= 8 or is_run(nest.axes, job.item, job.target_item)):
                break
    if inner >= 0 or not walks_runs:
        take_axis(job, request, inner)
    if walks_runs:
        append_axis(&job.nest, request.run)
    take_other_axes(job, request)
    if job.factor_kind:
        scale_each_element(job, request.stage)


cdef inline void move_plainly(const Job* job, char** starts) noexcept nogil:
    """Any factors go through dense buffers, a batch at a time."""
    cdef const Axis* axis = &job.nest.axes[0]
    cdef char values[2][BATCH * WIDEST]
    cdef Factors factors = UNSCALED
    cdef int64_t done = 0, count = axis.extent
    cdef int k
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
        move_plainly(job, <char**>operands.base)
        return
    seek(&cursor, job.nest.axes + 1, job.nest.rank - 1, 0)
    for _ in range(size_of(cursor.axes, cursor.rank)):
        for k in range(OPERANDS if job.factor_kind else SCALE):
            starts[k] = operands.base[k] + offset_at(&cursor, k, operands.listed[k])
        move_plainly(job, starts)
        advance(&cursor, 1)


cdef Mover PLAIN = Mover("plain", plan_plain, run_plain, NULL)
