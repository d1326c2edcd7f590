# Looking values up in a table of 256 or 65,536 entries. The scale's operand is the table: it gives
# each element the start of its row. Pixels go to a single-loop kernel, where there is one.

cdef enum:
    LOOKUP_SIDE = 64  # of a tile whose two axes cross


cdef void plan_lookup(Job* job, Nest* nest, Element source, Element target) noexcept nogil:
    """The source is uint8 or uint16. Entries are copied as they are. The nest must not be empty."""
    cdef PixelLoop* loop = &job.fusion.loop
    cdef int64_t elements
    order_by_target(nest)
    elements = size_of(nest.axes, nest.rank)
    job.factor_kind = NO_FACTORS
    job.conversion.count = 0
    job.bytes = elements * ((source.size + target.size + 1) >> 1)
    job.run, job.item, job.target_item = 1, source.size, target.size
    start_job(job, nest)
    loop.stage, loop.swaps, loop.scales, loop.nearest = LOOKS_UP, source.is_swapped, False, False
    if not (elements > 4 * thresholds.plain_elements and plan_fused_lookup(job, nest, target)):
        plan_single_lookups(job, nest)


cdef bint plan_fused_lookup(Job* job, const Nest* nest, Element target) noexcept nogil:
    cdef Fusion* fusion = &job.fusion
    cdef int pixel_axis, channel_axis
    if job.item > 1 or target.size not in (1, 2, 4):
        return False
    job.mover = &FUSED_LOOKUP
    fusion.loop.source_number, fusion.loop.source_size = UINT8, 1
    fusion.loop.target_number = RAW if target.is_swapped else target.number
    fusion.loop.target_size = <int>target.size
    return (
        find_pixels(job, nest, &pixel_axis, &channel_axis)
        and fusion.kernels.choose(&fusion.loop, fusion.inner[0].extent)
        and cut_areas(job, nest, pixel_axis, channel_axis)
    )


cdef void plan_single_lookups(Job* job, const Nest* nest) noexcept nogil:
    """A tile has two axes, which the job's first two count in pieces: the first long one of the
    target, and of the others the one whose neighbours are nearest in the source."""
    cdef Axis* inner = job.fusion.inner
    cdef const Axis* axes = &nest.axes[0]
    cdef int k, first = -1, second = -1
    cdef int64_t piece, room = max(thresholds.tile_bytes // 8 // job.target_item, 1)
    job.mover = &LOOKUP
    for k in range(nest.rank):
        if not is_listed(&axes[k]):
            if first < 0 or axes[first].extent < min(LEAST_PIXELS, axes[k].extent):
                first = k
    for k in range(nest.rank):
        if k != first and not is_listed(&axes[k]):
            if second < 0 or llabs(axes[k].stride[SOURCE]) < llabs(axes[second].stride[SOURCE]):
                second = k
    inner[0] = new_axis(1, 0, 0) if first < 0 else axes[first]
    inner[1] = new_axis(1, 0, 0) if second < 0 else axes[second]
    piece = room
    if llabs(inner[1].stride[SOURCE]) < llabs(inner[0].stride[SOURCE]) or second < first:
        piece = max(room // min(inner[1].extent, LOOKUP_SIDE), 1)
    for k in range(2):
        piece = job.fusion.pieces[k] = min(piece, inner[k].extent)
        job.axes[k] = inner[k]
        job.axes[k].extent = ceiling(inner[k].extent, piece)
        for operand in range(OPERANDS):
            job.axes[k].stride[operand] *= piece
        piece = max(room // piece, 1)
    job.rank = 2
    for k in range(nest.rank):
        if k != first and k != second:
            job.axes[job.rank] = axes[k]
            job.rank += 1
    share_tiles(job, size_of(job.axes, job.rank), True)


cdef void run_lookup(
    const Job* job, const Operands* operands, char* scratch, int64_t first, int64_t stop
) noexcept nogil:
    cdef const Axis* inner = &job.fusion.inner[0]
    cdef const int64_t* pieces = &job.fusion.pieces[0]
    cdef LookupAxis axes[2]
    cdef Cursor cursor
    cdef int k
    seek(&cursor, job.axes, job.rank, first)
    for _ in range(first, stop):
        for k in range(2):
            axes[k] = LookupAxis(
                min(pieces[k], inner[k].extent - cursor.index[k] * pieces[k]),
                inner[k].stride[TARGET], inner[k].stride[SOURCE], inner[k].stride[SCALE],
            )
        ndcore_look_up(
            operands.base[TARGET] + offset_at(&cursor, TARGET, operands.listed[TARGET]),
            operands.base[SOURCE] + offset_at(&cursor, SOURCE, operands.listed[SOURCE]),
            operands.base[SCALE] + offset_at(&cursor, SCALE, NULL),
            axes, job.target_item, job.item, job.fusion.loop.swaps,
        )
        advance(&cursor, 1)


cdef Mover LOOKUP = Mover("lookup", NULL, run_lookup, NULL)
cdef Mover FUSED_LOOKUP = Mover("fused lookup", NULL, run_fused, describe_fused)
