# Looking values up one at a time, in a table of 256 or 65,536 entries. The SCALE operand gives each
# element the start of its row of the table.

cdef enum:
    LOOKUP_SIDE = 64  # A tile whose two axes cross is this deep.

cdef struct Lookup:
    bint swaps_indices


cdef bint plan_lookup(Job* job, Request* request) noexcept nogil:
    """A tile has two axes: the target's first long one, and then the source's fastest."""
    cdef const Axis* axes = request.nest.axes
    cdef Axis* inner = job.nest.axes
    cdef int k, first = -1, second = -1
    cdef int64_t room
    if not request.stage.looks_up:
        return False
    for k in range(request.nest.rank):
        if not is_listed(&axes[k]):
            if first < 0 or axes[first].extent < min(LEAST_PIXELS, axes[k].extent):
                first = k
    for k in range(request.nest.rank):
        if k != first and not is_listed(&axes[k]):
            if second < 0 or llabs(axes[k].stride[SOURCE]) < llabs(axes[second].stride[SOURCE]):
                second = k
    take_axis(job, request, first)
    take_axis(job, request, second)
    take_other_axes(job, request)
    inner[0].tile = room = max(thresholds.tile_bytes // 8 // job.target_item, 1)
    if llabs(inner[1].stride[SOURCE]) < llabs(inner[0].stride[SOURCE]) or second < first:
        inner[0].tile = max(room // min(inner[1].extent, LOOKUP_SIDE), 1)
    inner[1].tile = room // min(inner[0].tile, inner[0].extent)
    (<Lookup*>state_of(job)).swaps_indices = request.stage.source.is_swapped
    job.work = plan_work(count_tiles(&job.nest), job.bytes, True, 0)
    return True


cdef inline LookupAxis lookup_axis(const Axis* axis, int64_t count) noexcept nogil:
    return LookupAxis(count, axis.stride[TARGET], axis.stride[SOURCE], axis.stride[SCALE])


cdef void run_lookup(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil:
    cdef LookupAxis axes[2]
    cdef Tile tile
    start_tiles(&tile, &job.nest, operands, chunk.first, chunk.stop)
    while next_tile(&tile):
        for k in range(2):
            axes[k] = lookup_axis(&job.nest.axes[k], tile.count[k])
        job.kernels.look_up(
            tile.base[TARGET], tile.base[SOURCE], tile.base[SCALE], axes, job.target_item, job.item,
            (<const Lookup*>state_of(job)).swaps_indices,
        )


cdef Mover LOOKUP = Mover("lookup", plan_lookup, run_lookup, NULL)
