# The plan that the general movers share: their dimensions, stages, tiles and strips.
#
# The job's first axis runs through an item, and the others are those of the three dimensions. A
# tile is a range of each dimension. staging.pxi runs the tiles.

cdef enum:
    MAX_OFFSETS = 1024  # One range of a dimension lists no more.
    SOURCE_RUN_BYTES = 512
    STAGED_ROW_BYTES = 4096
    STRIP_BYTES = 8192  # A strip is this large, unless the mover needs more rows at once.
    CROWDING_STRIDE = 2048

cdef enum Lookahead:
    NO_LOOKAHEAD
    DOWN_COLUMNS  # Each column of the next tile is a run of the source.
    ALONG_ROWS

cdef struct Dimension:
    Axis* axes
    int rank
    int64_t size, tile, tiles
    int64_t period  # One step of the slowest axis has this many positions.
    int64_t least  # The mover takes no shorter range, so the last tile may overlap another.
    int64_t unit, slack  # The cuts may move back by whole units, and by less than the slack in all.
    int64_t room  # This is the longest range.
    bint lists_offsets[OPERANDS]

cdef struct Tiling:
    Dimension columns, rows, layers
    void (*move_layer)(Worker*, const Ranges*, int64_t) noexcept nogil
    void (*move_rows)(Worker*, const Grid*, const Grid*, int64_t, int64_t) noexcept nogil
    bint crosses  # Rows, not columns, are neighbours in the source.
    bint scatters  # The target's columns are not adjacent.
    bint is_staged  # Rows go through a buffer on their way to the target.
    bint mover_converts  # The value stage needs no such buffer.
    bint joins_rows  # The rows are adjacent in the target, so a strip is finished as one.
    int64_t joined_rows  # Unless it is 0, they are so only in groups of this many.
    bint carries_by_row  # A row goes on in the next tile, not in the next row.
    Lookahead lookahead
    bint shares_prefetching  # The mover does half, though the job is staged.
    int64_t strip_rows, strip_pitch, buffer_rows, buffer_bytes, converted_bytes
    bint factors_span_rows  # A row of factors goes on through the rows, and not only the columns.
    int64_t factor_periods[2]  # A factor's values repeat along a row after so many elements.
    bint has_ready_factors[2]  # A row of them lies in memory just as the passes want it.


cdef Tiling* start_tiling(Job* job, Request* request, const Grouping* grouping) noexcept nogil:
    """Give the job its dimensions. The tiling is the start of the mover's state."""
    cdef Tiling* tiling = <Tiling*>state_of(job)
    memset(tiling, 0, sizeof(Tiling))
    append_axis(&job.nest, request.run)
    for k in range(grouping.columns):
        take_axis(job, request, k)
    close_dimension(&tiling.columns, &job.nest, grouping.columns)
    for k in range(grouping.rows):
        take_axis(job, request, grouping.row_axes[k])
    close_dimension(&tiling.rows, &job.nest, grouping.rows)
    take_other_axes(job, request)
    close_dimension(&tiling.layers, &job.nest, request.nest.rank - grouping.columns - grouping.rows)
    tiling.move_layer = move_strips
    tiling.scatters = not is_dense(tiling.columns.axes, grouping.columns, TARGET, job.target_item)
    return tiling


cdef void close_dimension(Dimension* dimension, Nest* nest, int rank) noexcept nogil:
    """Make a dimension of the nest's last ``rank`` axes."""
    if rank == 0:
        append_axis(nest, new_axis(1, 0, 0))
        rank = 1
    dimension.axes, dimension.rank, dimension.least = nest.axes + nest.rank - rank, rank, 1
    dimension.size = size_of(dimension.axes, rank)
    dimension.period = size_of(dimension.axes, rank - 1)


cdef inline bint crowds_cache_sets(const Axis* columns, const Axis* rows) noexcept nogil:
    """Say whether a transpose's lines are so spaced that the caches can hold few of them."""
    return not (columns.stride[SOURCE] % CROWDING_STRIDE and rows.stride[TARGET] % CROWDING_STRIDE)


cdef int64_t tile_side(int64_t item) noexcept nogil:
    """Return the rows of a crossing tile, which make a long enough run of the source."""
    cdef int64_t side = 1, area = thresholds.tile_bytes
    while 4 * side * side * item <= area and (2 * side * item <= SOURCE_RUN_BYTES or side < 8):
        side *= 2
    # Wide items make long runs by themselves, and their tiles are nearer to square.
    while 16 * side * side * item <= area and item > WIDEST:
        side *= 2
    return side


cdef bint can_join_rows(const Tiling* tiling, const Job* job) noexcept nogil:
    cdef int64_t columns = tiling.columns.size
    for k in range(tiling.rows.rank):
        # A long row does better with one factor of its own than with one for each element.
        if varies_factors(&tiling.rows.axes[k]) and columns * job.run >= LONG_ROW:
            return False
    return (
        not tiling.scatters
        and columns * job.item <= LONG_RUN_BYTES
        and is_dense(tiling.rows.axes, tiling.rows.rank, TARGET, columns * job.target_item)
        and not (job.factor_kind and columns * job.run > LONG_CONVERTED_RUN)
    )


cdef void join_groups_of_rows(Tiling* tiling, const Job* job) noexcept nogil:
    """Rows that are too short to stream may still follow each other along their first axis."""
    cdef const Axis* axis = tiling.rows.axes
    cdef int64_t row_bytes = tiling.columns.size * job.target_item
    if tiling.joins_rows or tiling.scatters or job.factor_kind or axis.stride[TARGET] != row_bytes:
        return
    if row_bytes < SHORT_ROW_BYTES and row_bytes * axis.extent >= LONG_RUN_BYTES:
        tiling.joins_rows, tiling.joined_rows = True, axis.extent


cdef void choose_stages(Tiling* tiling, Job* job, int64_t stream_bytes) noexcept nogil:
    cdef int64_t row_bytes = tiling.columns.size * job.target_item
    job.streams = (
        row_bytes * tiling.rows.size * tiling.layers.size >= stream_bytes
        and job.kernels.vector_bytes
        and not tiling.scatters
        and row_bytes * (tiling.rows.size if tiling.joins_rows else 1) >= SHORT_ROW_BYTES
    )
    tiling.is_staged = job.streams or (job.conversion.count and not tiling.mover_converts)


cdef void cut(Dimension* dimension, int64_t wanted, int64_t multiple) noexcept nogil:
    """Cut a dimension into ranges of about equal length, which ``multiple`` divides."""
    if dimension.size <= max(wanted, 1):
        dimension.tile = dimension.room = dimension.size
        dimension.tiles = 1
        return
    dimension.tile = ceiling(dimension.size, ceiling(dimension.size, max(wanted, 1)))
    dimension.tile = min(round_up(dimension.tile, multiple), dimension.size)
    dimension.tiles = ceiling(dimension.size, dimension.tile)
    # The last range is longer where the cuts are moved back to the start of a line.
    dimension.room = dimension.tile + (dimension.slack if dimension.tiles > 1 else 0)


cdef inline void cut_in_phase(Dimension* dimension, int64_t wanted) noexcept nogil:
    """Tiles that start at the same phase of the faster axes can share their lists of offsets."""
    cut(dimension, wanted, dimension.period if 4 * dimension.period <= wanted else 1)


cdef inline int64_t line_items(int64_t item) noexcept nogil:
    """Return the fewest items that fill whole lines."""
    cdef int64_t count = LINE
    while count > 1 and not item & 1:
        count, item = count >> 1, item >> 1
    return count


cdef void allow_alignment(Dimension* dimension, int64_t unit, int64_t item) noexcept nogil:
    if unit * item <= LINE:
        dimension.unit, dimension.slack = unit, unit * line_items(unit * item)


cdef int64_t size_crossing_tile(
    const Tiling* tiling, const Job* job, int64_t tile_bytes, int64_t* rows
) noexcept nogil:
    """Return the columns. ``rows`` holds the fewest that are wanted, and is given their number."""
    cdef int64_t items = max(1, tile_bytes // max(job.item, job.target_item // 2))
    cdef int64_t widest = max(1, STAGED_ROW_BYTES // max(job.item, job.target_item))
    cdef int64_t columns, whole_row = tiling.columns.size
    rows[0] = max(rows[0], items // whole_row)
    columns = min(items // min(rows[0], tiling.rows.size), widest, MAX_OFFSETS)
    if tiling.joins_rows:
        columns = whole_row
    elif columns < whole_row <= min(2 * columns, MAX_OFFSETS):
        # Whole rows of the target have fewer ragged ends.
        columns, rows[0] = whole_row, max(1, items // whole_row)
    rows[0] = min(rows[0], MAX_OFFSETS)
    return columns


cdef inline int64_t wide_tile_items(const Tiling* tiling, const Job* job) noexcept nogil:
    cdef int64_t size = thresholds.tile_bytes // 4
    if not tiling.lookahead:
        # No tile has to fit a cache, so there need only be enough of them to share out.
        size = max(size, min(job.bytes // 32, 8 * thresholds.tile_bytes))
    return size // max(job.item, job.target_item)


cdef int64_t wide_columns(
    const Tiling* tiling, const Job* job, int64_t together, bint is_buffered
) noexcept nogil:
    """Size a tile that follows the target, of which ``together`` rows are moved at once."""
    cdef int64_t columns = wide_tile_items(tiling, job) // together
    if is_buffered:
        columns = min(columns, STRIP_BYTES // (together * job.item))
    if job.factor_kind == FACTOR_EACH:
        columns = min(columns, STAGED_ROW_BYTES // (4 * job.run))
    if tiling.columns.lists_offsets[SOURCE] or tiling.scatters or tiling.lookahead == DOWN_COLUMNS:
        columns = min(columns, MAX_OFFSETS)
    return columns


cdef void cut_wide_tiles(Tiling* tiling, const Job* job, bint is_buffered) noexcept nogil:
    cdef int64_t rows = 1, columns = wide_columns(tiling, job, 1, is_buffered)
    if tiling.columns.period == 1 and columns >= LINE:
        cut(&tiling.columns, columns, line_items(job.target_item))
    else:
        cut_in_phase(&tiling.columns, columns)
    if tiling.columns.tiles == 1:
        rows = min(wide_tile_items(tiling, job) // tiling.columns.size, MAX_OFFSETS // 4)
    cut_in_phase(&tiling.rows, rows)


cdef void cut_layers(Tiling* tiling, const Job* job) noexcept nogil:
    cdef int64_t layers = 1
    if tiling.rows.tiles == tiling.columns.tiles == 1 and tiling.layers.size > 1:
        layers = thresholds.tile_bytes // 8 // (tiling.rows.size * tiling.columns.size * job.item)
    cut_in_phase(&tiling.layers, min(layers, MAX_OFFSETS // 4))
    tiling.joins_rows &= tiling.columns.tiles == 1
    tiling.carries_by_row |= tiling.crosses and not tiling.joins_rows


cdef inline int64_t odd_lines(int64_t size) noexcept nogil:
    """Runs that lie an odd number of lines apart spread over all the sets of a cache."""
    return (ceiling(size, LINE) | 1) * LINE


cdef void cut_strips(Tiling* tiling, const Job* job, int64_t multiple) noexcept nogil:
    """The buffer of a staged job holds a number of rows that ``multiple`` divides."""
    cdef int64_t pitch = tiling.columns.room * job.item
    if not tiling.is_staged:
        return
    if not tiling.joins_rows:
        pitch = odd_lines(pitch)
    tiling.strip_rows = min(max(1, STRIP_BYTES // (pitch * multiple)) * multiple, tiling.rows.room)
    tiling.strip_pitch, tiling.buffer_rows = pitch, tiling.strip_rows
    tiling.buffer_bytes = tiling.strip_rows * pitch


cdef void finish_tiling(Tiling* tiling, Job* job, bint rearranges) noexcept nogil:
    cdef int64_t tiles = tiling.layers.tiles * tiling.rows.tiles * tiling.columns.tiles
    cdef Worker sizing
    for operand in range(OPERANDS if job.factor_kind else SCALE):
        tiling.layers.lists_offsets[operand] = tiling.rows.lists_offsets[operand] = True
    tiling.columns.lists_offsets[SOURCE] |= tiling.lookahead == DOWN_COLUMNS
    tiling.columns.lists_offsets[TARGET] |= tiling.scatters and tiling.is_staged
    if job.conversion.count and job.streams:
        tiling.converted_bytes = max(tiling.converted_bytes, 2 * STREAMED_BYTES)
    elif job.conversion.count and tiling.scatters:
        tiling.converted_bytes = tiling.columns.room * job.target_item
    job.work = plan_work(tiles, job.bytes, rearranges, lay_out_worker(&sizing, job, NULL))
