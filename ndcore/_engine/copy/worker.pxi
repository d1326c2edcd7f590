# What one thread needs to run the tiles of a Tiling, and finding where a tile lies.

cdef enum:
    STREAMED_BYTES = 2048  # This much is converted before it is streamed.

# This is one dimension's part of a tile. Position k of an operand is at shift + offsets[k].
cdef struct Range:
    int64_t start, count
    int64_t shift[OPERANDS]
    const int64_t* offsets[OPERANDS]
    int64_t* lists[OPERANDS]
    int64_t listed_phase, listed_count

cdef struct Ranges:
    Range columns, rows, layers

# These rows are in the target's order, and have yet to reach it.
cdef struct Strip:
    const Ranges* tile
    int64_t layer, first_row, rows
    int64_t finished  # It shares this many rows with the strip before.
    Grid items, target

cdef struct Worker:
    const Job* job
    const Tiling* tiling
    const Operands* operands
    int64_t early_columns, early_rows  # The cuts move back this far, to fall between lines.
    Ranges tiles[2]  # The second is for the next tile, while it is prefetched.
    Prefetch ahead
    FactorRow factors[2]
    Strip strip
    char* converted
    Carry* carries
    int64_t carry_count


cdef void lay_out_range(
    Range* part, const Dimension* dimension, char* memory, int64_t* used
) noexcept nogil:
    part.listed_phase = part.listed_count = 0
    for k in range(OPERANDS):
        part.offsets[k] = NULL
        if dimension.lists_offsets[k]:
            part.lists[k] = <int64_t*>carve(memory, used, 8 * dimension.room)


cdef int64_t lay_out_worker(Worker* worker, const Job* job, char* memory) noexcept nogil:
    """Share out the scratch memory, or with none, only count its bytes."""
    cdef const Tiling* tiling = <const Tiling*>state_of(job)
    cdef int64_t used = 0, factor_bytes = WIDEST
    worker.job, worker.tiling = job, tiling
    for k in range(2 if tiling.lookahead else 1):
        lay_out_range(&worker.tiles[k].columns, &tiling.columns, memory, &used)
        lay_out_range(&worker.tiles[k].rows, &tiling.rows, memory, &used)
        lay_out_range(&worker.tiles[k].layers, &tiling.layers, memory, &used)
    worker.strip.items.base = <char*>carve(memory, &used, tiling.buffer_bytes)
    worker.strip.items.rows = <int64_t*>carve(memory, &used, 8 * tiling.buffer_rows)
    worker.strip.items.columns = NULL
    worker.carry_count = tiling.rows.room if tiling.carries_by_row else 1
    worker.carry_count *= job.streams and tiling.is_staged
    worker.carries = <Carry*>carve(memory, &used, worker.carry_count * sizeof(Carry))
    worker.converted = <char*>carve(memory, &used, tiling.converted_bytes)
    if job.factor_kind == FACTOR_EACH:
        factor_bytes = tiling.columns.room * job.run * job.factors[0].target_size
        factor_bytes *= tiling.strip_rows if tiling.joins_rows else 1
    for k in range(2 if job.factor_kind else 0):
        worker.factors[k].values = <char*>carve(memory, &used, factor_bytes)
        worker.factors[k].base = NULL
    return used


cdef int64_t items_into_line(const Dimension* dimension, char* start, int64_t item) noexcept nogil:
    """Return how far back the cuts must move for tiles to start at a line, or 0 if they cannot."""
    cdef int64_t early = 0
    if dimension.tiles == 1 or dimension.tile * item % LINE:
        return 0
    while early < min(dimension.slack, dimension.tile):
        if (<uintptr_t>start - early * item) % LINE == 0:
            return early
        early += dimension.unit
    return 0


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
    is_stale = phase != part.listed_phase or count > part.listed_count
    if is_stale:
        part.listed_phase, part.listed_count = phase, count
    for k in range(OPERANDS):
        part.shift[k] = 0 if slowest.stride[k] == LISTED else steps * slowest.stride[k]
        if not dimension.lists_offsets[k]:
            continue
        part.offsets[k] = part.lists[k]
        if slowest.stride[k] == LISTED and dimension.rank == 1:
            part.offsets[k] = operands.listed[k] + start
        elif slowest.stride[k] == LISTED or is_stale:
            list_offsets(
                part.lists[k], dimension.axes, dimension.rank, k, operands.listed[k],
                start if slowest.stride[k] == LISTED else phase, count,
            )


cdef void find_ranges(Ranges* tile, const Worker* worker, int64_t number) noexcept nogil:
    cdef const Tiling* tiling = worker.tiling
    cdef int64_t column = 0, row = 0
    if number:
        column, number = number % tiling.columns.tiles, number // tiling.columns.tiles
        row, number = number % tiling.rows.tiles, number // tiling.rows.tiles
    find_range(&tile.columns, &tiling.columns, worker.operands, column, worker.early_columns)
    find_range(&tile.rows, &tiling.rows, worker.operands, row, worker.early_rows)
    find_range(&tile.layers, &tiling.layers, worker.operands, number, 0)


cdef inline char* layer_base(
    const Worker* worker, const Ranges* tile, int64_t layer, int operand
) noexcept nogil:
    cdef int64_t shift = tile.layers.shift[operand] + tile.rows.shift[operand]
    return worker.operands.base[operand] + shift + tile.layers.offsets[operand][layer]


cdef inline void find_grid(
    Grid* grid, const Worker* worker, const Ranges* tile, int64_t layer, int operand,
    int64_t dense_item=0,
) noexcept nogil:
    """``dense_item`` is the distance between columns if they are adjacent."""
    cdef char* base = layer_base(worker, tile, layer, operand)
    cdef const int64_t* columns = tile.columns.offsets[operand]
    if dense_item and columns == NULL:
        base += tile.columns.start * dense_item
    else:
        base += tile.columns.shift[operand]
    set_grid(grid, base, tile.rows.offsets[operand], columns)


cdef inline void set_grid(
    Grid* grid, char* base, const int64_t* rows, const int64_t* columns
) noexcept nogil:
    # Structs on this path are never copied whole: a wide load of fields that were just stored one
    # by one has to wait for every earlier store, and streaming stores are slow to leave.
    grid.base, grid.rows, grid.columns = base, rows, columns
