# Dividing a nest's axes into the three dimensions of the general movers: columns (the target's
# fastest axes), rows (the source's fastest) and layers (the rest).

cdef enum:
    LONG_RUN_BYTES = 1024  # Shorter runs are items, and are moved in tiles.
    LONG_CONVERTED_RUN = 256  # With this many elements, the tail of a pass does not matter.
    LONG_ROW = 64  # Over this many items, the cost of starting a row is spread thinly enough.
    PIXEL_BYTES = 3
    SHORT_ROW_BYTES = 512  # Shorter rows have too few whole lines to stream.

cdef struct Grouping:
    int columns, rows  # These count axes. The columns are the nest's first ones.
    int row_axes[MAX_AXES]
    int64_t column_count, row_count


cdef inline int64_t square_side(int64_t item) noexcept nogil:
    """Return the fewest rows and columns that the transpose takes."""
    return 8 if item == PIXEL_BYTES else SQUARE_BYTES // item


cdef void start_grouping(Grouping* grouping, const Nest* nest, int columns) noexcept nogil:
    grouping.columns, grouping.column_count = columns, size_of(nest.axes, columns)
    grouping.rows, grouping.row_count = 0, 1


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


cdef inline bint has_a_factor_for_each_row(const Nest* nest) noexcept nogil:
    """Say whether rows are better scaled one by one than by a factor spread over each."""
    return (
        nest.rank > 1
        and nest.axes[0].extent >= 2 * LONG_ROW
        and not varies_factors(&nest.axes[0])
        and varies_factors(&nest.axes[1])
    )
