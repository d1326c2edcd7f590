# Dividing a nest's axes into columns, rows and sheets.

cdef enum:
    LONG_RUN_BYTES = 1024  # shorter runs are items, and are moved in tiles
    LONG_CONVERTED_RUN = 256  # elements, enough for the tail of a pass not to matter
    LONG_ROW = 64  # items, over which the cost of starting a row is spread thinly enough
    PIXEL_BYTES = 3

cdef struct Grouping:
    int columns  # the first so many axes
    int rows
    int row_axes[MAX_AXES]
    int64_t column_count, row_count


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


cdef void group_runs(Grouping* grouping, const Nest* nest, const Job* job) noexcept nogil:
    # Only factors keep adjacent axes apart. Short ones are still best taken together.
    cdef int k, columns = 1
    while (
        columns < nest.rank
        and size_of(nest.axes, columns) * job.run < LONG_CONVERTED_RUN
        and is_dense(nest.axes, columns + 1, SOURCE, job.item)
        and is_dense(nest.axes, columns + 1, TARGET, job.target_item)
    ):
        columns += 1
    start_grouping(grouping, nest, columns)
    for k in range(columns, nest.rank):
        add_row_axis(grouping, nest, k)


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


cdef int arrange(Job* job, const Nest* nest, Axis run, const Grouping* grouping) except -1:
    cdef Axis* axis
    cdef int k
    job.axes = <Axis*>zeroed(nest.rank + 3, sizeof(Axis))
    copy_bytes(job.shift, nest.shift, sizeof(job.shift))
    job.axes[0] = run
    job.rank = 1 + grouping.columns
    copy_bytes(job.axes + 1, nest.axes, grouping.columns * sizeof(Axis))
    close_dimension(job, &job.columns, grouping.columns)
    for k in range(grouping.rows):
        axis = &job.axes[job.rank]
        axis[0] = nest.axes[grouping.row_axes[k]]
        if job.mover == TRANSPOSE and axis.stride[SOURCE] < 0:
            flip_axis(axis, job.shift)
        job.rank += 1
    close_dimension(job, &job.rows, grouping.rows)
    for k in range(nest.rank):
        if is_free(grouping, k):
            job.axes[job.rank] = nest.axes[k]
            job.rank += 1
    close_dimension(job, &job.sheets, nest.rank - grouping.columns - grouping.rows)
    return 0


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
