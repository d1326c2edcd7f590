# Running the tiles of a single-loop kernel.

cdef enum:
    ALIGNED_ROW = 12  # This many blocks in a row pay for one more, which brings the rest to a line.
    FETCH_AHEAD = 2048  # Prefetches run this many bytes ahead.

# This is what one thread holds while it runs its tiles.
cdef struct PixelWorker:
    const Job* job
    const Fusion* fusion
    PixelPattern* pattern
    const char* factors[2]  # The pattern was last given these.
    bint has_table  # The kernel can do the table that it was last given.
    Carry carries[FUSED_CHANNELS]


cdef void run_fused(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil:
    cdef const Fusion* fusion = <const Fusion*>state_of(job)
    cdef char memory[PATTERN_BYTES + LINE]
    cdef PixelWorker worker
    cdef PixelArea area
    cdef Tile tile
    worker.job, worker.fusion, worker.pattern = job, fusion, <PixelPattern*>line_aligned(memory)
    start_pixel_worker(&worker)
    start_area(&area, job, fusion, operands)
    start_tiles(&tile, &job.nest, operands, chunk.first, chunk.stop)
    while next_tile(&tile):
        if fusion.loop.scales or fusion.loop.stage == LOOKS_UP:
            give_factors(&worker, tile.base[SCALE], tile.base[OFFSET])
        area.pixels, area.rows, area.layers = tile.count[0], tile.count[1], tile.count[2]
        area.source, area.target = tile.base[SOURCE], tile.base[TARGET]
        if fusion.runs:
            stream_area(&worker, &area, chunk.scratch)
            continue
        # A row was cut only so that threads can share it.
        while tile.start[0] + tile.count[0] < job.nest.axes[0].extent and next_tile(&tile):
            area.pixels += tile.count[0]
        write_area(&worker, &area)
    for k in range(fusion.runs):
        flush_carry(&worker.carries[k])


cdef inline void start_pixel_worker(PixelWorker* worker) noexcept nogil:
    cdef const Fusion* fusion = worker.fusion
    cdef float scales[FUSED_CHANNELS]
    cdef float offsets[FUSED_CHANNELS]
    worker.factors[0] = worker.factors[1] = NULL
    worker.has_table = True
    for k in range(FUSED_CHANNELS):
        worker.carries[k].end = NULL
        scales[k], offsets[k] = 1, 0
    worker.job.kernels.fused.set_masks(worker.pattern, &fusion.loop)
    if fusion.loop.stage == CONVERTS and not fusion.loop.scales:
        worker.job.kernels.fused.set_factors(worker.pattern, &fusion.loop, scales, offsets)


cdef inline void start_area(
    PixelArea* area, const Job* job, const Fusion* fusion, const Operands* operands
) noexcept nogil:
    cdef const Axis* axes = &job.nest.axes[0]
    cdef int k, side = SOURCE if fusion.loop.form == FROM_PLANES else TARGET
    cdef int64_t stride = fusion.channels.stride[side]
    memset(area, 0, sizeof(PixelArea))
    for k in range(fusion.loop.channels):
        area.planes[k] = operands.listed[side][k] if stride == LISTED else k * stride
    area.source_row, area.target_row = axes[1].stride[SOURCE], axes[1].stride[TARGET]
    area.source_layer, area.target_layer = axes[2].stride[SOURCE], axes[2].stride[TARGET]
    area.source_ahead = prefetch_distance(axes, SOURCE)
    area.target_ahead = 0 if job.streams else prefetch_distance(axes, TARGET)


cdef inline int64_t prefetch_distance(const Axis* axes, int side) noexcept nogil:
    """Prefetches go along a long row, and otherwise the way that the rows go."""
    cdef int64_t row_bytes = llabs(axes[0].stride[side]) * axes[0].extent
    cdef int64_t step = axes[0].stride[side]
    if axes[1].stride[side] and row_bytes < 2 * FETCH_AHEAD:
        step = axes[1].stride[side]
    return max(step, FETCH_AHEAD) if step > 0 else min(step, -FETCH_AHEAD)


cdef inline void give_factors(PixelWorker* worker, char* scale, char* offset) noexcept nogil:
    cdef const Fusion* fusion = worker.fusion
    cdef float values[2][FUSED_CHANNELS]
    cdef int k
    if scale == worker.factors[0] and offset == worker.factors[1]:
        return
    worker.factors[0], worker.factors[1] = scale, offset
    if fusion.loop.stage == LOOKS_UP:
        worker.has_table = worker.job.kernels.fused.set_table(
            worker.pattern, &fusion.loop, scale, fusion.channels.stride[SCALE]
        )
        return
    for k in range(2):
        convert_strided(
            &worker.job.factors[k], <char*>values[k], sizeof(float), worker.factors[k],
            fusion.channels.stride[SCALE + k], fusion.loop.channels,
        )
    worker.job.kernels.fused.set_factors(worker.pattern, &fusion.loop, values[0], values[1])


cdef inline void run_blocks(const PixelWorker* worker, const PixelArea* area) noexcept nogil:
    if worker.has_table:
        worker.fusion.loop.blocks(&worker.fusion.loop, worker.pattern, area)
    else:
        look_up_area(worker, area)


cdef void look_up_area(const PixelWorker* worker, const PixelArea* area) noexcept nogil:
    """A table that the kernel cannot do is read one entry at a time."""
    cdef const PixelLoop* loop = &worker.fusion.loop
    cdef LookupAxis axes[2]
    cdef int64_t layer, source, target
    cdef int channel
    axes[0] = lookup_axis(&worker.job.nest.axes[0], area.pixels)
    axes[1] = lookup_axis(&worker.job.nest.axes[1], area.rows)
    for layer in range(area.layers):
        for channel in range(loop.channels):
            source, target = channel * loop.channel_stride, area.planes[channel]
            if loop.form == FROM_PLANES:
                source, target = area.planes[channel], channel * loop.target_size
            worker.job.kernels.look_up(
                area.target + layer * area.target_layer + target,
                area.source + layer * area.source_layer + source,
                worker.factors[0] + channel * worker.fusion.channels.stride[SCALE], axes,
                loop.target_size, 1, False,
            )


cdef inline void write_area(const PixelWorker* worker, const PixelArea* area) noexcept nogil:
    """Long rows are brought to a line first, because a store that crosses one costs half as much
    again, and only whole lines can be streamed. A row's two ends are stored as usual."""
    cdef const PixelLoop* loop = &worker.fusion.loop
    cdef bint streams = worker.job.streams
    cdef int64_t head = 0, middle = 0, tail, pixel = worker.job.nest.axes[0].stride[TARGET]
    cdef uintptr_t start = <uintptr_t>area.target
    if loop.form == TO_PLANES:
        start += area.planes[0]
    if streams or (
        area.pixels >= ALIGNED_ROW * loop.block + LINE
        and (area.rows * area.layers == 1 or (area.target_row | area.target_layer) % LINE == 0)
    ):
        head = pixels_to_line(start, pixel)
        middle = (area.pixels - head) & -LINE if streams else area.pixels - head
    if middle <= 0 or (start + head * pixel) % LINE:
        run_blocks(worker, area)
        return
    if head:
        run_columns(worker, area, 0, max(head, loop.block), False)
    run_columns(worker, area, head, middle, streams)
    if head + middle < area.pixels:
        tail = min(head + middle, area.pixels - loop.block)
        run_columns(worker, area, tail, area.pixels - tail, False)


cdef inline void run_columns(
    const PixelWorker* worker, const PixelArea* area, int64_t first, int64_t pixels, bint streams
) noexcept nogil:
    cdef PixelArea part = area[0]
    part.pixels, part.streams = pixels, streams
    part.source += first * worker.job.nest.axes[0].stride[SOURCE]
    part.target += first * worker.job.nest.axes[0].stride[TARGET]
    run_blocks(worker, &part)


cdef inline int64_t pixels_to_line(uintptr_t start, int64_t pixel) noexcept nogil:
    """Return the first pixel that starts a line, or 0 if none does."""
    cdef int64_t gap = (LINE - start % LINE) % LINE
    if pixel % 3 == 0:
        gap, pixel = gap * 43 % LINE, pixel // 3  # 3 * 43 leaves 1 when divided by a line.
    return 0 if gap & (pixel - 1) else gap // pixel


cdef inline void stream_area(PixelWorker* worker, PixelArea* area, char* scratch) noexcept nogil:
    """The area goes by way of the first cache, since only whole lines can be streamed."""
    cdef const Fusion* fusion = worker.fusion
    cdef PixelArea staged = area[0]
    cdef int k, runs = fusion.runs
    cdef int64_t run = area.pixels * area.rows * area.layers * fusion.loop.target_size
    if runs == 1:
        run *= fusion.loop.channels
    else:
        for k in range(runs):
            staged.planes[k] = k * round_up(run, LINE)
    staged.target = scratch
    run_blocks(worker, &staged)
    for k in range(runs):
        stream_buffer(
            worker.job.kernels, area.target + (area.planes[k] if runs > 1 else 0),
            scratch + k * round_up(run, LINE), run, &worker.carries[k],
        )
