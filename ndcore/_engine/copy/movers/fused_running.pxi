# Running the tiles of a single-loop kernel.

cdef enum:
    ALIGNED_ROW = 12  # blocks in a row that pay for one more, which brings the rest to a line
    FETCH_AHEAD = 2048  # bytes

# What one thread holds while it runs its tiles.
cdef struct PixelWorker:
    const Job* job
    PixelPattern* pattern
    char* scratch
    const char* factors[2]  # that the pattern was last given
    bint has_table  # the kernel can do the table that it was last given
    Carry carries[FUSED_CHANNELS]


cdef void run_fused(
    const Job* job, const Operands* operands, char* scratch, int64_t first, int64_t stop
) noexcept nogil:
    cdef const Fusion* fusion = &job.fusion
    cdef char memory[PATTERN_BYTES + LINE]
    cdef PixelWorker worker
    cdef PixelArea area
    cdef Cursor cursor
    cdef int64_t extents[AREA_AXES]
    cdef int64_t offsets[OPERANDS]
    cdef int k, count = OPERANDS if fusion.loop.scales else SCALE + (fusion.loop.stage == LOOKS_UP)
    worker.job, worker.pattern, worker.scratch = job, <PixelPattern*>line_aligned(memory), scratch
    start_pixel_worker(&worker)
    start_area(&area, fusion, operands)
    aim_prefetches(&area, job)
    for k in range(AREA_AXES):
        extents[k] = fusion.inner[k].extent
    offsets[SCALE] = offsets[OFFSET] = 0
    seek(&cursor, job.axes, job.rank, first)
    for _ in range(first, stop):
        for k in range(count):
            offsets[k] = offset_at(&cursor, k, operands.listed[k])
        if count > SCALE:
            give_factors(
                &worker, operands.base[SCALE] + offsets[SCALE],
                operands.base[OFFSET] + offsets[OFFSET] if count > OFFSET else NULL,
            )
        extents[fusion.cut] = (
            fusion.last_piece if cursor.index[0] + 1 == job.axes[0].extent
            else fusion.inner[fusion.cut].extent
        )
        area.pixels, area.rows, area.sheets = extents[0], extents[1], extents[2]
        area.source = operands.base[SOURCE] + offsets[SOURCE]
        area.target = operands.base[TARGET] + offsets[TARGET]
        if fusion.runs:
            stream_area(&worker, &area)
        elif job.streams:
            stream_rows(&worker, &area)
        else:
            write_area(&worker, &area)
        advance(&cursor, 1)
    for k in range(fusion.runs):
        flush_carry(&worker.carries[k])


cdef inline void start_pixel_worker(PixelWorker* worker) noexcept nogil:
    cdef const Fusion* fusion = &worker.job.fusion
    cdef float scales[FUSED_CHANNELS]
    cdef float offsets[FUSED_CHANNELS]
    worker.factors[0] = worker.factors[1] = NULL
    worker.has_table = True
    for k in range(FUSED_CHANNELS):
        worker.carries[k].end = NULL
        scales[k], offsets[k] = 1, 0
    fusion.kernels.set_masks(worker.pattern, &fusion.loop)
    if fusion.loop.stage == CONVERTS and not fusion.loop.scales:
        fusion.kernels.set_factors(worker.pattern, &fusion.loop, scales, offsets)


cdef inline void start_area(
    PixelArea* area, const Fusion* fusion, const Operands* operands
) noexcept nogil:
    cdef int k, side = SOURCE if fusion.loop.form == FROM_PLANES else TARGET
    cdef int64_t stride = fusion.channels.stride[side]
    memset(area.planes, 0, sizeof(area.planes))
    for k in range(fusion.loop.channels):
        area.planes[k] = operands.listed[side][k] if stride == LISTED else k * stride
    area.streams = False
    area.source_row = fusion.inner[1].stride[SOURCE]
    area.target_row = fusion.inner[1].stride[TARGET]
    area.source_sheet = fusion.inner[2].stride[SOURCE]
    area.target_sheet = fusion.inner[2].stride[TARGET]


cdef inline void aim_prefetches(PixelArea* area, const Job* job) noexcept nogil:
    """Along a long row, and else at a later row. A streamed tile is staged in the first cache."""
    cdef const Axis* inner = &job.fusion.inner[0]
    cdef int64_t ahead[2]
    cdef int64_t step
    cdef int side
    for side in range(2):
        step = inner[0].stride[side]
        ahead[side] = FETCH_AHEAD if step > 0 else -FETCH_AHEAD
        step = llabs(step) * inner[0].extent
        if inner[1].extent > 1 and step < 2 * FETCH_AHEAD < 2 * llabs(inner[1].stride[side]):
            ahead[side] = inner[1].stride[side]
    area.source_ahead, area.target_ahead = ahead[SOURCE], 0 if job.streams else ahead[TARGET]


cdef inline void give_factors(
    PixelWorker* worker, const char* scale, const char* offset
) noexcept nogil:
    """A table comes as the scale, with no offset."""
    cdef const Job* job = worker.job
    cdef const Fusion* fusion = &job.fusion
    cdef float values[2][FUSED_CHANNELS]
    cdef int k
    if scale == worker.factors[0] and offset == worker.factors[1]:
        return
    worker.factors[0], worker.factors[1] = scale, offset
    if offset == NULL:
        worker.has_table = fusion.kernels.set_table(
            worker.pattern, &fusion.loop, scale, fusion.channels.stride[SCALE]
        )
        return
    for k in range(2):
        convert_strided(
            &job.factors[k].conversion, <char*>values[k], sizeof(float), worker.factors[k],
            fusion.channels.stride[SCALE + k], fusion.loop.channels,
        )
    fusion.kernels.set_factors(worker.pattern, &fusion.loop, values[0], values[1])


cdef inline void run_blocks(const PixelWorker* worker, const PixelArea* area) noexcept nogil:
    cdef const PixelLoop* loop = &worker.job.fusion.loop
    if worker.has_table:
        loop.blocks(loop, worker.pattern, area)
    else:
        look_up_area(&worker.job.fusion, area, worker.factors[0])


cdef void look_up_area(
    const Fusion* fusion, const PixelArea* area, const char* table
) noexcept nogil:
    """One entry at a time, for a table that the kernel cannot do."""
    cdef const PixelLoop* loop = &fusion.loop
    cdef LookupAxis axes[2]
    cdef int64_t sheet, source, target
    cdef int channel
    axes[0] = LookupAxis(area.pixels, fusion.inner[0].stride[TARGET], loop.pixel_stride, 0)
    axes[1] = LookupAxis(area.rows, area.target_row, area.source_row, 0)
    for sheet in range(area.sheets):
        for channel in range(loop.channels):
            source, target = channel * loop.channel_stride, area.planes[channel]
            if loop.form == FROM_PLANES:
                source, target = area.planes[channel], channel * loop.target_size
            ndcore_look_up(
                area.target + sheet * area.target_sheet + target,
                area.source + sheet * area.source_sheet + source,
                table + channel * fusion.channels.stride[SCALE], axes, loop.target_size, 1, False,
            )


cdef inline void write_area(const PixelWorker* worker, const PixelArea* area) noexcept nogil:
    """A store that crosses a line costs half as much again, so long rows are brought to one."""
    cdef const Fusion* fusion = &worker.job.fusion
    cdef int64_t head = 0, pixel = fusion.inner[0].stride[TARGET]
    cdef uintptr_t start = <uintptr_t>area.target
    if fusion.loop.form == TO_PLANES:
        start += area.planes[0]
    if area.pixels >= ALIGNED_ROW * fusion.loop.block + LINE and start % LINE:
        if area.rows * area.sheets == 1 or (area.target_row | area.target_sheet) % LINE == 0:
            head = pixels_to_line(start, pixel)
    if not head:
        run_blocks(worker, area)
        return
    run_part(worker, area, 0, max(head, fusion.loop.block), False)
    run_part(worker, area, head, area.pixels - head, False)


cdef inline void stream_rows(const PixelWorker* worker, const PixelArea* area) noexcept nogil:
    """The whole lines of each row. Its two ends are stored as usual."""
    cdef const Fusion* fusion = &worker.job.fusion
    cdef int64_t block = fusion.loop.block, pixel = fusion.inner[0].stride[TARGET]
    cdef int64_t head = pixels_to_line(<uintptr_t>area.target, pixel)
    cdef int64_t middle = (area.pixels - head) & -LINE
    if middle <= 0 or (<uintptr_t>area.target + head * pixel) % LINE:
        run_blocks(worker, area)
        return
    if head:
        run_part(worker, area, 0, max(head, block), False)
    run_part(worker, area, head, middle, True)
    if head + middle < area.pixels:
        head = min(head + middle, area.pixels - block)
        run_part(worker, area, head, area.pixels - head, False)


cdef inline void run_part(
    const PixelWorker* worker, const PixelArea* area, int64_t first, int64_t pixels, bint streams
) noexcept nogil:
    cdef const Fusion* fusion = &worker.job.fusion
    cdef PixelArea part = area[0]
    part.pixels, part.streams = pixels, streams
    part.source += first * fusion.loop.pixel_stride
    part.target += first * fusion.inner[0].stride[TARGET]
    run_blocks(worker, &part)


cdef inline int64_t pixels_to_line(uintptr_t start, int64_t pixel) noexcept nogil:
    """The first pixel that starts a line, or 0 if none does."""
    cdef int64_t gap = (LINE - start % LINE) % LINE
    if pixel % 3 == 0:
        gap, pixel = gap * 43 % LINE, pixel // 3  # 3 * 43 leaves 1 when divided by a line
    return 0 if gap & (pixel - 1) else gap // pixel


cdef inline void stream_area(PixelWorker* worker, const PixelArea* area) noexcept nogil:
    """By way of the first cache, since only whole lines can be streamed."""
    cdef const Fusion* fusion = &worker.job.fusion
    cdef PixelArea staged = area[0]
    cdef Prefetch nothing
    cdef int k, runs = fusion.runs
    cdef int64_t run = area.pixels * area.rows * area.sheets * fusion.loop.target_size
    if runs == 1:
        run *= fusion.loop.channels
    else:
        for k in range(runs):
            staged.planes[k] = k * rounded_up(run, LINE)
    staged.target = worker.scratch
    run_blocks(worker, &staged)
    memset(&nothing, 0, sizeof(Prefetch))
    for k in range(runs):
        worker.job.kernels.stream_run(
            area.target + (area.planes[k] if runs > 1 else 0),
            staged.target + (staged.planes[k] if runs > 1 else 0),
            run, &nothing, &worker.carries[k],
        )
