# Single loops that load, shuffle, convert, scale and store in registers, for pixels of up to four
# channels. The kernels, and the running of their tiles, are in fused/.

cdef enum:
    LEAST_PIXELS = 7  # in a row
    LEAST_AREA = 48  # pixels that pay for a call of a kernel
    LONG_PLAIN_RUN = 256  # elements, from which the passes have no cost of starting to speak of
    STREAMED_TILE = 4096  # bytes of the target: so few that reading and writing overlap
    LEAST_STREAMED_RUN = 384

include "fused_running.pxi"


cdef bint plan_fused(Job* job, Request* request) noexcept nogil:
    cdef Fusion* fusion = &job.fusion
    cdef PixelLoop* loop = &fusion.loop
    cdef int pixel_axis, channel_axis
    if request.elements <= thresholds.plain_elements:
        return False
    if not (
        find_pixels(job, request.nest, &pixel_axis, &channel_axis)
        and find_stage(job, request)
        and beats_other_movers(job, request)
    ):
        return False
    if not choose_loop(job, request):
        return False
    if not cut_areas(job, request.nest, pixel_axis, channel_axis):
        return False
    if request.factors:
        plan_factor_conversions(job, request)
    return True


cdef inline bint varies_factors(const Axis* axis) noexcept nogil:
    return axis.stride[SCALE] or axis.stride[OFFSET]


cdef bint find_pixels(
    Job* job, const Nest* nest, int* pixel_axis, int* channel_axis
) noexcept nogil:
    """The loop's form, and which of the nest's axes it walks. One channel has no axis: -1."""
    cdef Fusion* fusion = &job.fusion
    cdef PixelLoop* loop = &fusion.loop
    cdef const Axis* axes = &nest.axes[0]
    cdef bint makes_pixels = axes[0].extent <= FUSED_CHANNELS
    cdef int64_t step, distance
    cdef int k
    if nest.rank == makes_pixels or not is_dense(axes, 1 + makes_pixels, TARGET, job.target_item):
        return False
    fusion.inner[0] = axes[makes_pixels]
    step = llabs(fusion.inner[0].stride[SOURCE])
    if not job.item <= step <= FUSED_CHANNELS * job.item or varies_factors(fusion.inner):
        return False
    pixel_axis[0], channel_axis[0] = makes_pixels, makes_pixels - 1
    for k in range(1 + makes_pixels, nest.rank if step > job.item else 0):
        distance = llabs(axes[k].stride[SOURCE])
        if 0 < distance < step and axes[k].extent <= FUSED_CHANNELS:
            if channel_axis[0] >= 0:
                return False
            channel_axis[0] = k
    fusion.channels = new_axis(1, 0, 0) if channel_axis[0] < 0 else axes[channel_axis[0]]
    if step == job.item:
        loop.form = FROM_PLANES
    elif llabs(fusion.channels.stride[SOURCE]) < step:
        loop.form = BETWEEN_PIXELS if makes_pixels else TO_PLANES
    else:
        return False
    fusion.kernels = ndcore_fused_kernels(level)
    loop.channels = <int>fusion.channels.extent
    loop.pixel_stride = fusion.inner[0].stride[SOURCE]
    loop.channel_stride = 0 if loop.form == FROM_PLANES else fusion.channels.stride[SOURCE]
    return fusion.kernels != NULL and fusion.inner[0].extent >= LEAST_PIXELS


cdef inline bint is_fused_number(int number) noexcept nogil:
    return number in (UINT8, INT16, UINT16, FLOAT16, BFLOAT16, FLOAT32)


cdef bint find_stage(Job* job, const Request* request) noexcept nogil:
    cdef PixelLoop* loop = &job.fusion.loop
    cdef Element source = request.source, target = request.target
    loop.source_number, loop.target_number = source.number, target.number
    loop.scales = request.factors != NULL
    loop.nearest = request.nearest and is_integer(target.number)
    if not job.conversion.count or (source.number == target.number and not loop.scales):
        loop.stage = KEEPS_BITS
        loop.swaps = source.is_swapped != target.is_swapped
        if source.size not in (1, 2, 4, 8):
            return False
    else:
        loop.stage = CONVERTS
        loop.swaps = source.is_swapped
        if target.is_swapped or not is_fused_number(source.number):
            return False
        if not is_fused_number(target.number):
            return False
        # Such integers wrap, where a float would saturate.
        if is_integer(source.number) and source.size > 1 and is_integer(target.number):
            if not loop.scales:
                return False
    loop.source_size, loop.target_size = <int>source.size, <int>target.size
    return True


cdef inline bint beats_other_movers(const Job* job, const Request* request) noexcept nogil:
    """Runs that are only copied, or are long and need one pass, have nothing to fuse."""
    cdef const Axis* pixels = &job.fusion.inner[0]
    if job.fusion.loop.channels > 1 or pixels.stride[SOURCE] != job.item:
        return True
    return job.conversion.count > (pixels.extent >= LONG_PLAIN_RUN)


cdef bint choose_loop(Job* job, const Request* request) noexcept nogil:
    cdef Fusion* fusion = &job.fusion
    cdef PixelLoop* loop = &fusion.loop
    cdef int64_t pixels = fusion.inner[0].extent
    if fusion.kernels.choose(loop, pixels):
        return True
    if loop.stage != KEEPS_BITS or loop.source_size > 2:
        return False
    # A row too short for a vector of narrow numbers may fill one of floats, which can hold them.
    loop.stage = CONVERTS
    loop.source_number = loop.target_number = UINT8 if loop.source_size == 1 else UINT16
    return pixels < LINE and fusion.kernels.choose(loop, pixels)


cdef bint cut_areas(Job* job, const Nest* nest, int pixel_axis, int channel_axis) noexcept nogil:
    """Rows and sheets are the next axes that have strides, and the same factors all along."""
    cdef Fusion* fusion = &job.fusion
    cdef Axis* inner = fusion.inner
    cdef int places[AREA_AXES]
    cdef int k, found = 1
    cdef int64_t size = size_of(nest.axes, nest.rank)
    inner[1] = inner[2] = new_axis(1, 0, 0)
    places[0], places[1], places[2] = pixel_axis, -1, -1
    for k in range(pixel_axis + 1, nest.rank):
        if found < AREA_AXES and k != channel_axis:
            if not is_listed(&nest.axes[k]) and not varies_factors(&nest.axes[k]):
                inner[found], places[found] = nest.axes[k], k
                found += 1
    if size_of(inner, AREA_AXES) < min(LEAST_AREA, thresholds.plain_elements):
        return False

    fusion.runs = 0
    job.streams = size * job.target_item >= thresholds.ordered_stream_bytes and (
        streams_directly(job) or cut_streamed(job)
    )
    if not fusion.runs:
        cut_inner(job, thresholds.tile_bytes // max(job.item, job.target_item), AREA_AXES)
    job.rank = 1
    for k in range(pixel_axis + 1, nest.rank):
        if k == channel_axis or (fusion.cut > 0 and k == places[1]):
            continue
        if fusion.cut < 2 or k != places[2]:
            job.axes[job.rank] = nest.axes[k]
            job.rank += 1
    split_pieces(job)
    share_tiles(job, size_of(job.axes, job.rank), True)
    return True


cdef void cut_inner(Job* job, int64_t elements, int axes) noexcept nogil:
    """Cut one of the first so many axes, for tiles of about so many elements. Until the pieces are
    split off, the job's first axis has their length."""
    cdef Fusion* fusion = &job.fusion
    cdef int64_t piece, size = fusion.loop.channels
    cdef int cut = 0
    while cut + 1 < axes and size * fusion.inner[cut].extent <= elements:
        size *= fusion.inner[cut].extent
        cut += 1
    piece = fusion.inner[cut].extent
    if size * piece > elements:
        piece = min(piece, rounded_up(elements // size + 1, LINE) if cut == 0 else elements // size)
    fusion.cut, job.axes[0].extent = cut, piece


cdef inline bint streams_directly(const Job* job) noexcept nogil:
    """From the registers, if all the rows and planes meet their lines alike."""
    cdef const Fusion* fusion = &job.fusion
    cdef const Axis* inner = &fusion.inner[0]
    cdef int64_t strides = inner[1].stride[TARGET] | inner[2].stride[TARGET]
    if fusion.loop.form == TO_PLANES:
        if fusion.channels.stride[TARGET] == LISTED:
            return False
        # Planes that are a round distance apart would evict each other's unfinished lines.
        if fusion.loop.channels > 1 and job.kernels.vector_bytes < LINE:
            return False
        strides |= fusion.channels.stride[TARGET]
    return (
        fusion.loop.can_stream
        and strides % LINE == 0
        and inner[0].extent * inner[0].stride[TARGET] >= thresholds.tile_bytes // 8
    )


cdef bint cut_streamed(Job* job) noexcept nogil:
    """A staged tile is one run of the target, or one in each plane."""
    cdef Fusion* fusion = &job.fusion
    cdef const Axis* inner = &fusion.inner[0]
    cdef int64_t tile_bytes = min(STREAMED_TILE, thresholds.tile_bytes), run = inner.stride[TARGET]
    cdef int64_t planes = fusion.loop.channels if fusion.loop.form == TO_PLANES else 1
    cdef int64_t plane_stride = fusion.channels.stride[TARGET]
    cdef int axes = 0
    while axes < AREA_AXES and inner[axes].stride[TARGET] == run:
        run *= inner[axes].extent
        axes += 1
        if planes > 1 and plane_stride == run and run * planes <= 4 * tile_bytes:
            run, planes = run * planes, 1
            tile_bytes = max(tile_bytes, run)
    if run < min(LEAST_STREAMED_RUN, thresholds.tile_bytes // 8):
        return False
    cut_inner(job, tile_bytes // job.target_item, axes)
    fusion.runs = <int>planes
    # The last piece may be nearly twice as long as the others.
    job.scratch_bytes = 4 * rounded_up(tile_bytes + FUSED_CHANNELS * WIDEST * LINE, LINE)
    return True


cdef void split_pieces(Job* job) noexcept nogil:
    cdef Fusion* fusion = &job.fusion
    cdef Axis* cut = &fusion.inner[fusion.cut]
    cdef int64_t piece = job.axes[0].extent
    cdef int64_t count = 1 if piece == cut.extent else cut.extent // piece
    fusion.last_piece = cut.extent - (count - 1) * piece
    job.axes[0] = new_axis(count, piece * cut.stride[SOURCE], piece * cut.stride[TARGET])
    cut.extent = piece
    for k in range(fusion.cut + 1, AREA_AXES):
        fusion.inner[k].extent = 1


cdef list describe_fused(const Job* job):
    cdef const PixelLoop* loop = &job.fusion.loop
    form = ("to planes", "from planes", "between pixels")[loop.form]
    return [f"{loop.channels} channels {form}", f"blocks of {loop.block}"]


cdef Mover FUSED = Mover("fused", plan_fused, run_fused, describe_fused)
