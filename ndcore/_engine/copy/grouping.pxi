# Dividing a nest's axes into columns, rows and sheets.

cdef enum:
    LONG_RUN_BYTES = 1024  # shorter runs are items, and are moved in tiles
    LONG_CONVERTED_RUN = 256  # elements, enough for the tail of a pass not to matter
    LONG_ROW = 64  # items, over which the cost of starting a row is spread thinly enough
    PIXEL_BYTES = 3


cdef inline bint is_run(const Axis* axis, int64_t item, int64_t target_item) noexcept nogil:
    return is_dense(axis, 1, SOURCE, item) and is_dense(axis, 1, TARGET, target_item)


cdef inline int64_t square_side(int64_t item) noexcept nogil:
    """The fewest rows and columns that the transpose takes."""
    return 8 if item == PIXEL_BYTES else SQUARE_BYTES // item


cdef void start_grouping(Grouping* grouping, const Nest* nest, int columns) noexcept nogil:
    grouping.columns = columns
    grouping.column_count = size_of(nest.axes, columns)
    grouping.rows = 0
    grouping.row_count = 1


cdef void add_row_axis(Grouping* grouping, const Nest* nest, int axis) noexcept nogil:
    grouping.row_axes[grouping.rows] = axis
    grouping.rows += 1
    grouping.row_count *= nest.axes[axis].extent


cdef bint is_free(const Grouping* grouping, int axis) noexcept nogil:
    for k in range(grouping.rows):
        if grouping.row_axes[k] == axis:
            return False
    return axis >= grouping.columns


cdef inline int64_t source_distance(const Axis* axis) noexcept nogil:
    return llabs(axis.stride[SOURCE]) or INT64_MAX


cdef int nearest_in_source(const Grouping* grouping, const Nest* nest) noexcept nogil:
    cdef int k, nearest = -1
    for k in range(nest.rank):
        if is_free(grouping, k) and (
            nearest < 0 or source_distance(&nest.axes[k]) < source_distance(&nest.axes[nearest])
        ):
            nearest = k
    return nearest


cdef bint continues_rows(const Axis* axis, const Grouping* grouping, int64_t item) noexcept nogil:
    """An axis that runs backwards will be flipped, which a listed one cannot be."""
    return source_distance(axis) == grouping.row_count * item and (
        axis.stride[SOURCE] > 0 or not is_listed(axis)
    )


cdef void group_axes(
    Grouping* grouping, const Nest* nest, const Job* job, bint only_adjacent
) noexcept nogil:
    """Let columns and rows take axes in turn, the smaller first, until both are long enough."""
    cdef int64_t enough = 8 * tile_side(job.item)
    cdef bint can_widen, can_deepen, is_narrow
    cdef int nearest
    start_grouping(grouping, nest, 1)
    while True:
        nearest = nearest_in_source(grouping, nest)
        can_deepen = nearest >= 0 and grouping.row_count < enough
        if only_adjacent:
            can_deepen = can_deepen and continues_rows(&nest.axes[nearest], grouping, job.item)
            is_narrow = (
                grouping.row_count >= max(2, square_side(job.item))
                and grouping.column_count < (4 if job.conversion.count else 1) * LONG_ROW
            )
        else:
            is_narrow = grouping.column_count < LONG_ROW // (2 if job.item < LINE // 2 else 16)
        can_widen = (
            grouping.columns < nest.rank
            and is_free(grouping, grouping.columns)
            and grouping.column_count < enough
            and (
                is_dense(nest.axes, grouping.columns + 1, TARGET, job.target_item)
                or (is_narrow and not only_adjacent)
            )
        )
        if can_deepen and not (
            can_widen and (is_narrow or grouping.column_count < grouping.row_count)
        ):
            add_row_axis(grouping, nest, nearest)
        elif can_widen:
            grouping.column_count *= nest.axes[grouping.columns].extent
            grouping.columns += 1
        else:
            return


cdef void arrange(Job* job, const Request* request, const Grouping* grouping) noexcept nogil:
    """Give the job its dimensions, and to begin with no stage but the mover's."""
    cdef const Nest* nest = request.nest
    cdef int k
    job.axes[0] = request.run
    job.rank = 1 + grouping.columns
    copy_bytes(job.axes + 1, nest.axes, grouping.columns * sizeof(Axis))
    close_dimension(job, &job.columns, grouping.columns)
    for k in range(grouping.rows):
        job.axes[job.rank] = nest.axes[grouping.row_axes[k]]
        job.rank += 1
    close_dimension(job, &job.rows, grouping.rows)
    for k in range(nest.rank):
        if is_free(grouping, k):
            job.axes[job.rank] = nest.axes[k]
            job.rank += 1
    close_dimension(job, &job.sheets, nest.rank - grouping.columns - grouping.rows)
    job.move_sheet = move_strips
    job.scatters = not is_dense(job.columns.axes, job.columns.rank, TARGET, job.target_item)
    job.crosses = job.joins_rows = job.carries_by_row = False
    job.lookahead = NO_LOOKAHEAD
    job.buffer_rows = job.buffer_bytes = job.converted_bytes = 0


cdef void close_dimension(Job* job, Dimension* dimension, int rank) noexcept nogil:
    """Make a dimension of the job's last ``rank`` axes."""
    if rank == 0:
        job.axes[job.rank] = new_axis(1, 0, 0)
        job.rank += 1
        rank = 1
    dimension.axes = job.axes + job.rank - rank
    dimension.rank = rank
    dimension.size = size_of(dimension.axes, rank)
    dimension.period = size_of(dimension.axes, rank - 1)
    dimension.least = 1
    dimension.grain = dimension.slack = 0
    memset(dimension.is_tabled, 0, sizeof(dimension.is_tabled))
