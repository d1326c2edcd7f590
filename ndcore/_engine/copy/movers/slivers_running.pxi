# Running the bands of a transpose by slivers. While one band is read, the one before it is written.
# Values are converted as they are read, where the runs are long.

cdef enum:
    # The ring holds two bands, and the line before them, which ragged rows reach back into.
    RING_LINES = 2 * BAND_LINES + 1
    LINE_SLIVERS = LINE // SQUARE_BYTES
    RING_PITCH = LINE_SLIVERS * SLIVER_PITCH
    CONVERTED_ROWS = 512  # So many rows are converted at once, and at the end up to twice that.
    RUN_AHEAD = 512  # Prefetches run this many bytes ahead in each run of the source.

cdef struct PlacedBand:
    SliverBand band
    int64_t stretch, first_row
    # Each column is a run of the source. Those of the next band's first sliver follow.
    const char* runs[BAND_LINES * LINE + SQUARE_BYTES]

cdef struct SliverWorker:
    const Job* job
    const Tiling* tiling
    const Operands* operands
    int64_t first_band, last_band
    bint is_aligned  # All the rows meet their lines alike,
    int64_t early  # so the cuts can move back by this many columns, to fall between lines.
    char* ring
    int64_t next_line
    char* converted
    char* factors[2]
    PlacedBand bands[3]  # One is written, one is read, and the next is prefetched.


cdef int64_t lay_out_ring(SliverWorker* worker, const Job* job, char* memory) noexcept nogil:
    cdef int64_t used = 0
    cdef char* staged = <char*>carve(memory, &used, 4 * STAGED_PITCH)
    worker.converted = <char*>carve(memory, &used, 2 * (CONVERTED_ROWS + LINE) * SQUARE_BYTES)
    for k in range(2):
        worker.factors[k] = <char*>carve(memory, &used, SLIVER_ROWS * WIDEST)
    for k in range(3):
        worker.bands[k].stretch, worker.bands[k].band.staged = -1, staged
        worker.bands[k].band.rows = <int64_t*>carve(memory, &used, 8 * SLIVER_ROWS)
    worker.ring = <char*>carve(memory, &used, RING_LINES * RING_PITCH)
    return used


cdef inline void list_dimension(
    int64_t* offsets, const SliverWorker* worker, const Dimension* dimension, int operand,
    int64_t start, int64_t count,
) noexcept nogil:
    cdef const int64_t* listed = worker.operands.listed[operand]
    list_offsets(offsets, dimension.axes, dimension.rank, operand, listed, start, count)


cdef char* stretch_base(const SliverWorker* worker, int64_t stretch, int operand) noexcept nogil:
    cdef int64_t offset, layer = stretch // worker.tiling.rows.tiles
    list_dimension(&offset, worker, &worker.tiling.layers, operand, layer, 1)
    return worker.operands.base[operand] + offset


cdef void place_band(SliverWorker* worker, PlacedBand* place, int64_t number) noexcept nogil:
    """A row's lines are shared evenly among its bands. Columns past an end repeat the end's."""
    cdef const Dimension* columns = &worker.tiling.columns
    cdef const Dimension* rows = &worker.tiling.rows
    cdef SliverBand* band = &place.band
    cdef int64_t offsets[BAND_LINES * LINE]
    cdef int64_t k, item = worker.job.target_item, width = LINE // item
    cdef int64_t stretch = number // columns.tiles, across = number % columns.tiles
    cdef int64_t lines = ceiling(columns.size + worker.early, width)
    cdef int64_t left = across * lines // columns.tiles * width - worker.early
    cdef int64_t right = (across + 1) * lines // columns.tiles * width - worker.early
    cdef int64_t first = max(left, 0), stop = min(right, columns.size)
    if stretch != place.stretch:
        place.stretch = stretch
        place.first_row = min(stretch % rows.tiles * rows.tile, rows.size - SLIVER_STEP)
        band.row_count = min(rows.tile, rows.size - place.first_row)
        list_dimension(<int64_t*>band.rows, worker, rows, TARGET, place.first_row, band.row_count)
    cdef const char* source = stretch_base(worker, stretch, SOURCE)
    source += place.first_row * worker.job.item
    list_dimension(offsets, worker, columns, SOURCE, first, stop - first)
    for k in range(left, right):
        place.runs[k - left] = source + offsets[min(max(k, first), stop - 1) - first]
    band.target = <uintptr_t>stretch_base(worker, stretch, TARGET) + left * item
    band.start, band.stop = (first - left) * item, (stop - left) * item
    band.lines = (right - left) // width
    band.is_first = across == 0 or number == worker.first_band
    band.is_last = across + 1 == columns.tiles or number == worker.last_band
    band.is_aligned = worker.is_aligned
    band.has_ends = band.lines < BAND_LINES - 1 or (
        stop - first < right - left if band.is_aligned else band.is_first or band.is_last
    )
    band.pairs = ceiling(band.row_count, SLIVER_STEP) * SLIVER_STEP // 2
    band.turns = band.pairs + (band.has_ends or not band.is_aligned)
    band.next = band.due = 0


cdef void gather_row_factors(SliverWorker* worker, const PlacedBand* place) noexcept nogil:
    cdef const Job* job = worker.job
    cdef int64_t offsets[SLIVER_ROWS]
    cdef char found[SLIVER_ROWS * WIDEST]
    cdef int64_t zero = 0, count = place.band.row_count if job.factor_kind == FACTOR_EACH else 1
    cdef const Conversion* conversion
    cdef Grid source, target
    cdef int k
    for k in range(2):
        conversion = &job.factors[k]
        list_dimension(offsets, worker, &worker.tiling.rows, SCALE + k, place.first_row, count)
        set_grid(&source, stretch_base(worker, place.stretch, SCALE + k), &zero, offsets)
        set_grid(&target, found, &zero, NULL)
        job.kernels.move_grid(&target, &source, 1, count, conversion.source_size)
        convert_strided(
            conversion, worker.factors[k], conversion.target_size, found, conversion.source_size,
            count,
        )


cdef void fill_converted_sliver(
    const SliverWorker* worker, char* sliver, int64_t rows, RunsAhead* ahead, SliverBand* before
) noexcept nogil:
    cdef const Job* job = worker.job
    cdef const char* runs[SQUARE_BYTES]
    cdef int64_t k, count, done = 0, item = job.target_item, side = SQUARE_BYTES // item
    cdef Factors factors = Factors(worker.factors[0], worker.factors[1], 0)
    if job.factor_kind == FACTOR_EACH:
        factors.stride = job.factors[0].target_size
    while done < rows:
        count = CONVERTED_ROWS if rows - done >= 2 * CONVERTED_ROWS else rows - done
        for k in range(side):
            runs[k] = worker.converted + k * (2 * CONVERTED_ROWS * item + LINE)
            convert_run(
                &job.conversion, <char*>runs[k], ahead.runs[k] + done * job.item, count, &factors
            )
        job.kernels.fill_sliver(sliver + done * SQUARE_BYTES, runs, count, item, ahead, before)
        factors.scale += count * factors.stride
        factors.offset += count * factors.stride
        done += count


cdef void fill_band(SliverWorker* worker, PlacedBand* place, SliverBand* before) noexcept nogil:
    """The band before is written meanwhile, at the pace that finishes both together."""
    cdef const Job* job = worker.job
    cdef SliverBand* band = &place.band
    cdef int64_t k, side = SQUARE_BYTES // job.target_item
    cdef int64_t lead = 2 * CONVERTED_ROWS * job.item if job.conversion.count else RUN_AHEAD
    cdef char* sliver
    cdef RunsAhead ahead
    ahead.step, ahead.length = SLIVER_STEP * job.item, band.row_count * job.item
    before.period = band.lines * LINE_SLIVERS * ceiling(band.row_count, SLIVER_STEP)
    for k in range(band.lines + 1):
        band.slivers[k] = worker.ring + (worker.next_line + k) % RING_LINES * RING_PITCH
    worker.next_line += band.lines
    for k in range(band.lines * LINE_SLIVERS):
        sliver = <char*>band.slivers[1 + k // LINE_SLIVERS] + k % LINE_SLIVERS * SLIVER_PITCH
        ahead.runs = place.runs + k * side
        ahead.fetched = ahead.wanted = min(lead, ahead.length)
        if job.conversion.count:
            fill_converted_sliver(worker, sliver, band.row_count, &ahead, before)
        else:
            job.kernels.fill_sliver(sliver, ahead.runs, band.row_count, job.item, &ahead, before)


cdef void find_alignment(SliverWorker* worker) noexcept nogil:
    cdef const Job* job = worker.job
    cdef uintptr_t start = <uintptr_t>worker.operands.base[TARGET]
    worker.is_aligned = start % job.target_item == 0
    for k in range(1 + worker.tiling.columns.rank, job.nest.rank):
        if job.nest.axes[k].stride[TARGET] % LINE or job.nest.axes[k].stride[TARGET] == LISTED:
            worker.is_aligned = False
    worker.early = start % LINE // job.target_item if worker.is_aligned else 0


cdef void run_slivers(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil:
    cdef SliverWorker worker
    cdef PlacedBand* place
    cdef PlacedBand* following = &worker.bands[0]
    cdef SliverBand nothing
    cdef SliverBand* before = &nothing
    cdef int64_t number, columns
    memset(&nothing, 0, sizeof(SliverBand))
    lay_out_ring(&worker, job, chunk.scratch)
    worker.job, worker.tiling, worker.operands = job, <const Tiling*>state_of(job), operands
    worker.first_band, worker.next_line = chunk.first * TILE_BANDS, 0
    worker.last_band = min(chunk.stop * TILE_BANDS, count_bands(worker.tiling)) - 1
    find_alignment(&worker)
    place_band(&worker, following, worker.first_band)
    for number in range(worker.first_band, worker.last_band + 1):
        place, following = following, &worker.bands[(number + 1 - worker.first_band) % 3]
        place_band(&worker, following, min(number + 1, worker.last_band))
        columns = place.band.lines * LINE // job.target_item
        copy_bytes(place.runs + columns, following.runs, SQUARE_BYTES * sizeof(char*))
        if job.factor_kind and place.band.is_first:
            gather_row_factors(&worker, place)
        fill_band(&worker, place, before)
        before = &place.band
    job.kernels.finish_band(before, job.target_item)
