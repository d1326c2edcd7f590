# Planning a job: putting its nest in order, and offering it to each mover in turn.


cdef void plan_job(
    Job* job, Nest* nest, Element source, Element target, const Element* factors, bint nearest
) noexcept nogil:
    """``factors`` is NULL, or the scale's and the offset's elements. The nest must not be empty."""
    cdef Request request
    order_by_target(nest)
    request.nest, request.source, request.target = nest, source, target
    request.factors, request.nearest = factors, nearest
    request.elements = size_of(nest.axes, nest.rank)
    request.is_grouped = False
    job.factor_kind = ONE_FACTOR if factors else NO_FACTORS
    job.conversion = plan_conversion(source, target, job.factor_kind, nearest)
    job.bytes = request.elements * ((source.size + target.size + 1) >> 1)
    job.run, job.item, job.target_item = 1, source.size, target.size
    start_job(job, nest)
    if offer(job, &request, ELEMENT_MOVERS):
        return
    gather_items(job, &request)
    offer(job, &request, ITEM_MOVERS)
    if job.scratch_bytes > MAX_SCRATCH:
        start_job(job, nest)
        arrange_plainly(job, &request)


cdef inline void start_job(Job* job, const Nest* nest) noexcept nogil:
    job.kernels = kernels_by_level[level]
    for k in range(OPERANDS):
        job.shift[k] = nest.shift[k]
    job.tiles = job.most_threads = 1
    job.scratch_bytes = 0
    job.streams = job.may_overwrite = False


cdef inline bint offer(Job* job, Request* request, const Mover** movers) noexcept nogil:
    while movers[0]:
        job.mover = movers[0]
        if job.mover.plan(job, request):
            return True
        movers += 1
    return False


cdef inline void gather_items(Job* job, Request* request) noexcept nogil:
    """Make the first axis part of the item, if it is a short run on both sides."""
    cdef Nest* nest = request.nest
    cdef Axis* first = nest.axes
    cdef int k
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
    if (
        nest.rank == 1
        or not is_adjacent
        or first.extent * job.item >= LONG_RUN_BYTES
        or (job.conversion.count and first.extent >= LONG_CONVERTED_RUN)
    ):
        request.run = new_axis(1, 0, 0)
        return
    request.run = first[0]
    job.run = first.extent
    job.item *= job.run
    job.target_item *= job.run
    nest.rank -= 1
    for k in range(nest.rank):
        first[k] = first[k + 1]
