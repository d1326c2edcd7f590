# What one thread needs to run a job's tiles, and finding where a tile lies.

cdef enum:
    STREAMED_BYTES = 2048  # are converted before they are streamed

# One dimension's part of a tile. Position k of an operand is at shift + offsets[k].
cdef struct Range:
    int64_t start, count
    int64_t shift[OPERANDS]
    const int64_t* offsets[OPERANDS]
    int64_t* tables[OPERANDS]
    int64_t tabled_phase, tabled_count

cdef struct Tile:
    Range columns, rows, sheets

# Rows that are in the target's order, and have yet to reach it.
cdef struct Strip:
    const Tile* tile
    int64_t sheet, first_row, rows
    int64_t finished  # rows that it shares with the strip before
    Grid items, target

cdef struct Worker:
    const Job* job
    const Operands* operands
    int64_t early_columns, early_rows  # how far the cuts are moved back, to fall between lines
    Tile tiles[2]  # the second is for the next tile, while it is prefetched
    Prefetch ahead
    int64_t prefetched  # bytes in the runs that ``ahead`` has been given, and has not left undone
    Shuffle pattern
    FactorRow factors[2]
    Strip strip
    char* converted
    Carry* carries  # one for each row of a tile


cdef inline int slots_for(const Job* job) noexcept nogil:
    return 2 if job.lookahead else 1


cdef inline int64_t carry_count(const Job* job) noexcept nogil:
    return job.streams * job.is_staged * (job.rows.room if job.carries_by_row else 1)


cdef inline void* carve(char* memory, int64_t* used, int64_t size) noexcept nogil:
    cdef int64_t start = used[0]
    used[0] += (size + LINE - 1) & -LINE
    return memory + start if memory else NULL


cdef void lay_out_range(
    Range* part, const Dimension* dimension, char* memory, int64_t* used
) noexcept nogil:
    part.tabled_phase = part.tabled_count = 0
    for k in range(OPERANDS):
        part.offsets[k] = NULL
        if dimension.is_tabled[k]:
            part.tables[k] = <int64_t*>carve(memory, used, 8 * dimension.room)


cdef int64_t lay_out_worker(Worker* worker, const Job* job, char* memory) noexcept nogil:
    """Share out the scratch memory, or with none, only count its bytes."""
    cdef int64_t used = 0, factor_bytes = WIDEST
    cdef int k
    for k in range(slots_for(job)):
        lay_out_range(&worker.tiles[k].columns, &job.columns, memory, &used)
        lay_out_range(&worker.tiles[k].rows, &job.rows, memory, &used)
        lay_out_range(&worker.tiles[k].sheets, &job.sheets, memory, &used)
    worker.strip.items.base = <char*>carve(memory, &used, job.buffer_bytes)
    worker.strip.items.rows = <int64_t*>carve(memory, &used, 8 * job.buffer_rows)
    worker.strip.items.columns = NULL
    worker.carries = <Carry*>carve(memory, &used, carry_count(job) * sizeof(Carry))
    worker.converted = <char*>carve(memory, &used, job.converted_bytes)
    if job.factor_kind == FACTOR_EACH:
        factor_bytes = job.columns.room * job.run * job.factors[0].conversion.target_size
        factor_bytes *= job.strip_rows if job.joins_rows else 1
    for k in range(2 if job.factor_kind else 0):
        worker.factors[k].values = <char*>carve(memory, &used, factor_bytes)
        worker.factors[k].base = NULL
    return used


cdef int64_t items_into_line(
    const Dimension* dimension, const char* start, int64_t item
) noexcept nogil:
    """How far back the cuts must move for tiles to start at a line; 0 if they cannot."""
    cdef int64_t early = 0
    if dimension.tiles == 1 or dimension.tile * item % LINE:
        return 0
    while early < min(dimension.slack, dimension.tile):
        if (<uintptr_t>start - early * item) % LINE == 0:
            return early
        early += dimension.grain
    return 0


cdef void start_worker(
    Worker* worker, const Job* job, const Operands* operands, char* scratch
) noexcept nogil:
    cdef int64_t k
    worker.job, worker.operands = job, operands
    worker.early_columns = items_into_line(&job.columns, operands.base[TARGET], job.target_item)
    worker.early_rows = items_into_line(&job.rows, operands.base[SOURCE], job.item)
    memset(&worker.ahead, 0, sizeof(Prefetch))
    worker.prefetched = 0
    lay_out_worker(worker, job, scratch)
    for k in range(job.buffer_rows):
        (<int64_t*>worker.strip.items.rows)[k] = k * job.strip_pitch
    for k in range(carry_count(job)):
        worker.carries[k].end = NULL


cdef void find_range(
    Range* part, const Dimension* dimension, const Operands* operands, int64_t tile, int64_t early
) noexcept nogil:
    cdef const Axis* slowest = &dimension.axes[dimension.rank - 1]
    cdef int64_t start = max(0, tile * dimension.tile - early), stop = dimension.size
    cdef int64_t steps, phase = 0, count
    cdef bint is_stale
    if tile + 1 < dimension.tiles:
        stop = max((tile + 1) * dimension.tile - early, dimension.least)
    steps = part.start = start = min(start, dimension.size - dimension.least)
    count = part.count = stop - start
    if dimension.period > 1:
        steps, phase = start // dimension.period, start % dimension.period
    is_stale = phase != part.tabled_phase or count > part.tabled_count
    if is_stale:
        part.tabled_phase, part.tabled_count = phase, count
    for k in range(OPERANDS):
        part.shift[k] = 0 if slowest.stride[k] == LISTED else steps * slowest.stride[k]
        if not dimension.is_tabled[k]:
            continue
        part.offsets[k] = part.tables[k]
        if slowest.stride[k] == LISTED and dimension.rank == 1:
            part.offsets[k] = operands.listed[k] + start
        elif slowest.stride[k] == LISTED or is_stale:
            list_offsets(
                part.tables[k], dimension.axes, dimension.rank, k, operands.listed[k],
                start if slowest.stride[k] == LISTED else phase, count,
            )


cdef void find_tile(Tile* tile, const Worker* worker, int64_t number) noexcept nogil:
    cdef const Job* job = worker.job
    cdef int64_t column = 0, row = 0
    if number:
        column, number = number % job.columns.tiles, number // job.columns.tiles
        row, number = number % job.rows.tiles, number // job.rows.tiles
    find_range(&tile.columns, &job.columns, worker.operands, column, worker.early_columns)
    find_range(&tile.rows, &job.rows, worker.operands, row, worker.early_rows)
    find_range(&tile.sheets, &job.sheets, worker.operands, number, 0)


cdef inline char* sheet_base(
    const Worker* worker, const Tile* tile, int64_t sheet, int operand
) noexcept nogil:
    cdef int64_t shift = tile.sheets.shift[operand] + tile.rows.shift[operand]
    return worker.operands.base[operand] + shift + tile.sheets.offsets[operand][sheet]


cdef inline void find_grid(
    Grid* grid, const Worker* worker, const Tile* tile, int64_t sheet, int operand,
    int64_t dense_item,
) noexcept nogil:
    """``dense_item`` is the distance between columns if they are adjacent, else 0."""
    cdef int64_t shift = tile.columns.shift[operand]
    if dense_item and tile.columns.offsets[operand] == NULL:
        shift = tile.columns.start * dense_item
    set_grid(
        grid,
        sheet_base(worker, tile, sheet, operand) + shift,
        tile.rows.offsets[operand],
        tile.columns.offsets[operand],
    )


cdef inline void set_grid(
    Grid* grid, char* base, const int64_t* rows, const int64_t* columns
) noexcept nogil:
    # Structs on this path are never copied whole: a wide load of fields that were just stored one
    # by one has to wait for every earlier store, and streaming stores are slow to leave.
    grid.base, grid.rows, grid.columns = base, rows, columns
