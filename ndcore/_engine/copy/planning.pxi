# Planning a job: putting its nest in order, and offering it to each mover in turn.


cdef void plan_job(Job* job, Nest* nest, const Stage* stage) noexcept nogil:
    """The nest must not be empty."""
    cdef Request request
    start_job(job, &request, nest, stage)
    if offer(job, &request, ELEMENT_MOVERS):
        return
    gather_items(job, &request)
    offer(job, &request, ITEM_MOVERS)
    if job.work.scratch_bytes > MAX_SCRATCH:
        hand_over(job, &request, &PLAIN)
        arrange_plainly(job, &request)


cdef bint plan_overwriting_job(Job* job, Nest nest, const Stage* stage) noexcept nogil:
    """Only runs can be converted onto themselves. Reading caches them, so none is streamed."""
    cdef Request request
    start_job(job, &request, &nest, stage)
    request.stream_bytes = INT64_MAX
    hand_over(job, &request, &LINEAR)
    if not plan_linear(job, &request):
        gather_items(job, &request)
        hand_over(job, &request, &RUNS)
        plan_runs(job, &request)
    return job.may_overwrite


cdef inline void start_job(
    Job* job, Request* request, Nest* nest, const Stage* stage
) noexcept nogil:
    cdef Element source = stage.source, target = stage.target
    order_by_target(nest)
    request.nest, request.stage, request.elements = nest, stage, size_of(nest.axes, nest.rank)
    request.stream_bytes = thresholds.ordered_stream_bytes
    job.kernels = kernels_by_level[level]
    job.factor_kind = ONE_FACTOR if stage.scales else NO_FACTORS
    # A table's entries are copied as they are.
    job.conversion = plan_conversion(
        target if stage.looks_up else source, target, job.factor_kind, stage.nearest
    )
    for k in range(2 if stage.scales else 0):
        job.factors[k] = plan_conversion(stage.factors[k], working_float(source, target))
    job.bytes = request.elements * ((source.size + target.size + 1) >> 1)
    job.run, job.item, job.target_item = 1, source.size, target.size


cdef inline void hand_over(Job* job, Request* request, const Mover* mover) noexcept nogil:
    """A mover starts with no axes, one tile and no scratch."""
    job.mover, job.work = mover, Work(1, 1, 0)
    job.streams = job.may_overwrite = job.nest.joins_remainder = False
    job.nest.rank = request.taken = 0
    copy_bytes(job.nest.shift, request.nest.shift, sizeof(job.nest.shift))


cdef inline bint offer(Job* job, Request* request, const Mover** movers) noexcept nogil:
    while movers[0]:
        hand_over(job, request, movers[0])
        if job.mover.plan(job, request):
            return True
        movers += 1
    return False


cdef inline bint is_long_to_convert(int64_t count, const Job* job) noexcept nogil:
    """Gathering runs costs a pass over their bytes, and converting each by itself costs a call."""
    if count >= LONG_CONVERTED_RUN:
        return True
    if job.factor_kind or job.bytes >= thresholds.stream_bytes:
        return False
    return count >= BATCH and count * job.item >= LONG_RUN_BYTES // 2


cdef inline void gather_items(Job* job, Request* request) noexcept nogil:
    """Make the first axis part of the item, if it is a short run on both sides."""
    cdef Nest* nest = request.nest
    cdef Axis* first = nest.axes
    cdef bint is_adjacent = is_run(first, job.item, job.target_item)
    if not job.conversion.count:
        # Bytes are all there is to a copy, so wide elements and runs of narrow ones are alike.
        job.conversion.source_size = job.conversion.target_size = 1
        if is_adjacent:
            first.extent *= job.item
            first.stride[SOURCE] = first.stride[TARGET] = 1
        elif job.item < LONG_RUN_BYTES:
            job.run = job.item
            request.run = new_axis(job.item, 1, 1)
            return
        else:
            memmove(first + 1, first, nest.rank * sizeof(Axis))
            first[0] = new_axis(job.item, 1, 1)
            nest.rank += 1
        job.item = job.target_item = 1
    cdef bint is_long = first.extent * job.item >= LONG_RUN_BYTES or (
        job.conversion.count and is_long_to_convert(first.extent, job)
    )
    if (
        nest.rank == 1
        or not is_adjacent
        or (is_long and not swaps_short_runs(first, job))
        or has_a_factor_for_each_row(nest)
    ):
        request.run = new_axis(1, 0, 0)
        return
    request.run = first[0]
    job.run = first.extent
    job.item *= job.run
    job.target_item *= job.run
    nest.rank -= 1
    memmove(first, first + 1, nest.rank * sizeof(Axis))
