# Single loops that load, shuffle, convert, scale and store in registers, for pixels of a few
# channels. The job's axes are the pixels, rows and layers of an area, and then the rest.

cdef enum:
    AREA_AXES = 3
    LEAST_PIXELS = 7  # A row has at least this many.
    LEAST_AREA = 48  # This many pixels pay for a call of a kernel.
    LONG_PLAIN_RUN = 256  # From this many elements on, starting a pass costs little.
    STREAMED_TILE = 4096  # It has so few bytes of the target that reading and writing overlap.
    LEAST_STREAMED_RUN = 384
    PAGE = 4096
    CLASH_BYTES = 192  # Planes clash if they lie this near to the same place in their pages.

cdef struct Fusion:
    PixelLoop loop
    Axis channels
    int runs  # A staged tile makes this many in the target. It is 0 if tiles are not staged.


cdef bint plan_fused(Job* job, Request* request) noexcept nogil:
    cdef Fusion* fusion = <Fusion*>state_of(job)
    return (
        job.kernels.fused.choose != NULL
        and request.elements > thresholds.plain_elements * (4 if request.stage.looks_up else 1)
        and find_pixels(fusion, job, request)
        and find_stage(&fusion.loop, job, request.stage)
        and beats_other_movers(&fusion.loop, job)
        and choose_loop(&fusion.loop, job)
        and cut_areas(fusion, job, request)
    )


cdef bint find_pixels(Fusion* fusion, Job* job, Request* request) noexcept nogil:
    """Find the loop's form, and take the axes of its pixels and its channels."""
    cdef PixelLoop* loop = &fusion.loop
    cdef const Axis* axes = request.nest.axes
    cdef bint is_far = llabs(axes[0].stride[SOURCE]) > FUSED_CHANNELS * job.item
    cdef bint makes_pixels = axes[0].extent <= (FUSED_CHANNELS if is_far else FEW_CHANNELS)
    cdef const Axis* pixels = axes + makes_pixels
    cdef int rank = request.nest.rank, channel_axis = 0 if makes_pixels else -1
    if rank == makes_pixels or not is_dense(axes, 1 + makes_pixels, TARGET, job.target_item):
        return False
    cdef int64_t step = llabs(pixels.stride[SOURCE])
    if not job.item <= step <= FUSED_CHANNELS * job.item or varies_factors(pixels):
        return False
    cdef int most = FUSED_CHANNELS if step > FEW_CHANNELS * job.item else FEW_CHANNELS
    for k in range(1 + makes_pixels, rank if step > job.item else 0):
        if 0 < llabs(axes[k].stride[SOURCE]) < step and axes[k].extent <= most:
            if channel_axis >= 0:
                return False
            channel_axis = k
    fusion.channels = new_axis(1, 0, 0)
    if channel_axis >= 0:
        fusion.channels, request.taken = axes[channel_axis], <uint64_t>1 << channel_axis
    if step == job.item:
        loop.form = FROM_PLANES
    elif llabs(fusion.channels.stride[SOURCE]) < step:
        loop.form = BETWEEN_PIXELS if makes_pixels else TO_PLANES
    else:
        return False
    take_axis(job, request, makes_pixels)
    loop.channels, loop.pixel_stride = <int>fusion.channels.extent, pixels.stride[SOURCE]
    loop.channel_stride = 0 if loop.form == FROM_PLANES else fusion.channels.stride[SOURCE]
    return pixels.extent >= LEAST_PIXELS


cdef inline bint is_fused_number(int number) noexcept nogil:
    return number in (UINT8, INT16, UINT16, FLOAT16, BFLOAT16, FLOAT32)


cdef bint find_stage(PixelLoop* loop, const Job* job, const Stage* stage) noexcept nogil:
    cdef Element source = stage.source, target = stage.target
    loop.source_number, loop.target_number = source.number, target.number
    loop.source_size, loop.target_size = <int>source.size, <int>target.size
    loop.scales, loop.swaps = stage.scales, source.is_swapped
    loop.nearest = stage.nearest and is_integer(target.number) and not stage.looks_up
    if stage.looks_up:
        loop.stage, loop.target_number = LOOKS_UP, RAW if target.is_swapped else target.number
        return source.size == 1 and is_word(target.size, 4)
    if not job.conversion.count or (source.number == target.number and not stage.scales):
        loop.stage, loop.swaps = KEEPS_BITS, source.is_swapped != target.is_swapped
        return is_word(source.size, WIDEST)
    loop.stage = CONVERTS
    # Such integers wrap, where a float would saturate.
    if is_integer(source.number) and source.size > 1 and is_integer(target.number):
        if not stage.scales:
            return False
    if target.is_swapped:
        return False
    return is_fused_number(source.number) and is_fused_number(target.number)


cdef inline bint beats_other_movers(const PixelLoop* loop, const Job* job) noexcept nogil:
    """Runs that are only copied, or are long and need one pass, have nothing to fuse."""
    if loop.channels > 1 or loop.pixel_stride != job.item or loop.stage == LOOKS_UP:
        return True
    cdef int64_t run = job.nest.axes[0].extent
    if swaps_short_runs(&job.nest.axes[0], job):
        return False
    # Beyond the caches, such short runs need the prefetching of tiles.
    if job.item > 1 and run * job.item < 4 * LINE and job.bytes >= thresholds.stream_bytes:
        return False
    # Two passes that store whole vectors of narrow integers beat a loop that stores parts of one.
    if is_integer(loop.target_number) and job.kernels.vector_bytes < LINE:
        if run >= (LINE // 4 if job.target_item == 2 else LONG_PLAIN_RUN):
            return job.conversion.count > 2
    return job.conversion.count > (run >= LONG_PLAIN_RUN)


cdef bint choose_loop(PixelLoop* loop, const Job* job) noexcept nogil:
    cdef int64_t pixels = job.nest.axes[0].extent
    if job.kernels.fused.choose(loop, pixels):
        return True
    if loop.stage != KEEPS_BITS or loop.source_size > 2:
        return False
    # A row too short for a vector of narrow numbers may fill one of floats, which can hold them.
    loop.stage = CONVERTS
    loop.source_number = loop.target_number = UINT8 if loop.source_size == 1 else UINT16
    return pixels < LINE and job.kernels.fused.choose(loop, pixels)


cdef int64_t least_area(const PixelLoop* loop, const Job* job, const Nest* nest) noexcept nogil:
    """Where each area of plain runs brings new factors, the runs mover takes them up far sooner."""
    if loop.scales and loop.channels == 1 and loop.pixel_stride == job.item:
        for k in range(nest.rank):
            if varies_factors(&nest.axes[k]):
                return 6 * thresholds.plain_elements
    return min(LEAST_AREA, thresholds.plain_elements)


cdef bint cut_areas(Fusion* fusion, Job* job, Request* request) noexcept nogil:
    """Rows and layers are the next axes that have strides, and the same factors all along."""
    cdef const Axis* axes = request.nest.axes
    cdef int64_t scratch_bytes = 0, written = request.elements * job.target_item
    cdef int64_t uncached = thresholds.ordered_stream_bytes
    cdef bint is_cheap
    cdef int k
    for k in range(request.nest.rank):
        if job.nest.rank < AREA_AXES and not request.taken >> k & 1:
            if not is_listed(&axes[k]) and not varies_factors(&axes[k]):
                take_axis(job, request, k)
    while job.nest.rank < AREA_AXES:
        take_axis(job, request, -1)
    if size_of(job.nest.axes, AREA_AXES) < least_area(&fusion.loop, job, request.nest):
        return False
    take_other_axes(job, request)
    fusion.runs, job.nest.joins_remainder = 0, True
    if streams_directly(fusion, job):
        # That costs so little that it pays as soon as both sides together overflow the cache.
        is_cheap = fusion.loop.stage == KEEPS_BITS and 2 * job.kernels.vector_bytes == LINE
        job.streams = written >= (uncached // 3 * 2 if is_cheap else uncached)
    elif written >= uncached:
        scratch_bytes = cut_streamed(fusion, job)
        job.streams = scratch_bytes > 0
    if not fusion.runs:
        cut_area(fusion, job, thresholds.tile_bytes // max(job.item, job.target_item), AREA_AXES)
    job.work = plan_work(count_tiles(&job.nest), job.bytes, True, scratch_bytes)
    return True


cdef void cut_area(const Fusion* fusion, Job* job, int64_t elements, int axes) noexcept nogil:
    """Make tiles of about so many elements, out of the first so many axes."""
    cdef Axis* axis = job.nest.axes
    cdef int64_t size = fusion.loop.channels
    for k in range(axes):
        if size * axis[k].extent > elements:
            axis[k].tile = elements // size if k else round_up(elements // size + 1, LINE)
            return
        axis[k].tile = axis[k].extent
        size *= axis[k].extent


cdef inline bint has_clashing_planes(const Fusion* fusion, const Job* job) noexcept nogil:
    """Streaming parts of lines to nearly one place in two pages can take ten times as long."""
    cdef uint64_t stride = fusion.channels.stride[TARGET]
    cdef int k
    if fusion.loop.form != TO_PLANES or job.kernels.vector_bytes == LINE:
        return False
    for k in range(1, fusion.loop.channels):
        if (k * stride + CLASH_BYTES) % PAGE <= 2 * CLASH_BYTES:
            return True
    return False


cdef inline bint streams_directly(const Fusion* fusion, const Job* job) noexcept nogil:
    """The registers can be streamed if all the rows and planes meet their lines alike."""
    cdef const Axis* axes = &job.nest.axes[0]
    cdef int64_t strides = axes[1].stride[TARGET] | axes[2].stride[TARGET]
    if fusion.loop.form == TO_PLANES:
        if fusion.channels.stride[TARGET] == LISTED or has_clashing_planes(fusion, job):
            return False
        # The loop cannot hold back the rest of a line for each plane.
        if fusion.loop.channels > 1 and 2 * job.kernels.vector_bytes < LINE:
            return False
        strides |= fusion.channels.stride[TARGET]
    return (
        fusion.loop.can_stream
        and strides % LINE == 0
        and axes[0].extent * axes[0].stride[TARGET] >= thresholds.tile_bytes // 8
    )


cdef int64_t cut_streamed(Fusion* fusion, Job* job) noexcept nogil:
    """A staged tile is one run of the target, or one in each plane. Return its scratch, or 0."""
    cdef const Axis* area = job.nest.axes
    cdef int64_t tile_bytes = min(STREAMED_TILE, thresholds.tile_bytes), run = area.stride[TARGET]
    cdef int64_t planes = fusion.loop.channels if fusion.loop.form == TO_PLANES else 1
    cdef int axes = 0
    # Narrow vectors convert too slowly to pay for staging these.
    if job.kernels.vector_bytes < LINE and fusion.loop.stage == CONVERTS:
        if job.target_item < 4 or has_clashing_planes(fusion, job):
            return 0
    while axes < AREA_AXES and area[axes].stride[TARGET] == run:
        run *= area[axes].extent
        axes += 1
        if planes > 1 and fusion.channels.stride[TARGET] == run and run * planes <= 4 * tile_bytes:
            run, planes = run * planes, 1
            tile_bytes = max(tile_bytes, run)
    if run < min(LEAST_STREAMED_RUN, thresholds.tile_bytes // 8):
        return 0
    cut_area(fusion, job, tile_bytes // job.target_item, axes)
    fusion.runs = <int>planes
    # The last tile may be nearly twice as long as the others.
    return 4 * round_up(tile_bytes + FUSED_CHANNELS * WIDEST * LINE, LINE)


cdef list describe_fused(const Job* job):
    cdef const PixelLoop* loop = &(<const Fusion*>state_of(job)).loop
    form = ("to planes", "from planes", "between pixels")[loop.form]
    words = [f"{loop.channels} channels {form}", f"blocks of {loop.block}"]
    return words + ["looked up"] * (loop.stage == LOOKS_UP)


cdef Mover FUSED = Mover("fused", plan_fused, run_fused, describe_fused)
