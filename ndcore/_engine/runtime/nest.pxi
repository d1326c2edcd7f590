# A nest of loops over several strided operands at once. Its fastest axis comes first.

cdef enum:
    SOURCE, TARGET, SCALE, OFFSET, OPERANDS
    # No axis of a nest has length 1, so 63 bits of elements bound its rank.
    MAX_AXES = 66

# In place of a stride: the offsets along this axis come from a list, which each call supplies.
cdef int64_t LISTED = (<int64_t>1) << 62

cdef struct Axis:
    int64_t extent
    int64_t stride[OPERANDS]

cdef struct Nest:
    int rank
    int64_t shift[OPERANDS]  # bytes from each operand's buffer to its first element
    Axis axes[MAX_AXES]


cdef inline Axis new_axis(int64_t extent, int64_t source, int64_t target) noexcept nogil:
    cdef Axis axis
    axis.extent = extent
    axis.stride[SOURCE] = source
    axis.stride[TARGET] = target
    axis.stride[SCALE] = axis.stride[OFFSET] = 0
    return axis


cdef inline bint is_listed(const Axis* axis) noexcept nogil:
    return axis.stride[SOURCE] == LISTED or axis.stride[TARGET] == LISTED


cdef void clear_nest(Nest* nest) noexcept nogil:
    nest.rank = 0
    memset(nest.shift, 0, sizeof(nest.shift))


cdef void add_axis(Nest* nest, Axis axis) noexcept nogil:
    if axis.extent != 1:
        nest.axes[nest.rank] = axis
        nest.rank += 1


cdef int64_t size_of(const Axis* axes, int rank) noexcept nogil:
    cdef int64_t size = 1
    for k in range(rank):
        size *= axes[k].extent
    return size


cdef void flip_axis(Axis* axis, int64_t* shift) noexcept nogil:
    for k in range(OPERANDS):
        shift[k] += (axis.extent - 1) * axis.stride[k]
        axis.stride[k] = -axis.stride[k]


cdef bint continues(const Axis* inner, const Axis* outer) noexcept nogil:
    if is_listed(inner) or is_listed(outer):
        return False
    for k in range(OPERANDS):
        if outer.stride[k] != inner.stride[k] * inner.extent:
            return False
    return True


cdef void merge_axes(Nest* nest) noexcept nogil:
    """Join neighbours that one stride can walk. At least one axis remains."""
    cdef int k, last = 0
    if nest.rank == 0:
        nest.axes[0] = new_axis(1, 0, 0)
    for k in range(1, nest.rank):
        if continues(&nest.axes[last], &nest.axes[k]):
            nest.axes[last].extent *= nest.axes[k].extent
        else:
            last += 1
            nest.axes[last] = nest.axes[k]
    nest.rank = last + 1


cdef void order_by_target(Nest* nest) noexcept nogil:
    """Make the loops write in ascending order of address."""
    cdef Axis axis
    cdef int k, place
    for k in range(nest.rank):
        axis = nest.axes[k]
        if axis.stride[TARGET] < 0 and not is_listed(&axis):
            flip_axis(&axis, nest.shift)
        place = k
        while place and llabs(nest.axes[place - 1].stride[TARGET]) > llabs(axis.stride[TARGET]):
            nest.axes[place] = nest.axes[place - 1]
            place -= 1
        nest.axes[place] = axis
    merge_axes(nest)


cdef bint is_dense(const Axis* axes, int rank, int operand, int64_t item) noexcept nogil:
    for k in range(rank):
        if axes[k].extent != 1 and axes[k].stride[operand] != item:
            return False
        item *= axes[k].extent
    return True


# A position in a nest, which moves along the fastest axis in runs. The slowest axis has no end.
cdef struct Cursor:
    const Axis* axes
    int rank
    int64_t index[MAX_AXES]


cdef inline void seek(Cursor* cursor, const Axis* axes, int rank, int64_t position) noexcept nogil:
    cursor.axes = axes
    cursor.rank = rank
    for k in range(rank - 1):
        cursor.index[k] = position % axes[k].extent if position else 0
        position = position // axes[k].extent if position else 0
    cursor.index[rank - 1] = position


cdef inline int64_t run_length(const Cursor* cursor, int64_t most) noexcept nogil:
    return most if cursor.rank == 1 else min(most, cursor.axes[0].extent - cursor.index[0])


cdef inline void advance(Cursor* cursor, int64_t count) noexcept nogil:
    cdef int k = 0
    cursor.index[0] += count
    while k + 1 < cursor.rank and cursor.index[k] == cursor.axes[k].extent:
        cursor.index[k] = 0
        k += 1
        cursor.index[k] += 1


cdef inline int64_t offset_at(
    const Cursor* cursor, int operand, const int64_t* listed
) noexcept nogil:
    cdef int64_t stride, offset = 0
    for k in range(cursor.rank):
        stride = cursor.axes[k].stride[operand]
        offset += listed[cursor.index[k]] if stride == LISTED else cursor.index[k] * stride
    return offset


cdef void list_offsets(
    int64_t* offsets,
    const Axis* axes,
    int rank,
    int operand,
    const int64_t* listed,
    int64_t start,
    int64_t count,
) noexcept nogil:
    cdef Cursor cursor
    cdef int64_t k, first, length, stride = axes[0].stride[operand]
    cdef int64_t next_stride = axes[1].stride[operand] if rank > 1 else LISTED
    seek(&cursor, axes, rank, start)
    while count:
        first = offset_at(&cursor, operand, listed)
        length = 1 if stride == LISTED else run_length(&cursor, count)
        # Whole runs follow each other by the second stride, with no need to add up the rest.
        while True:
            for k in range(length):
                offsets[k] = first + k * stride
            offsets += length
            count -= length
            if length != axes[0].extent or count < length or next_stride == LISTED:
                break
            if cursor.index[1] + 1 == axes[1].extent:
                break
            cursor.index[1] += 1
            first += next_stride
        advance(&cursor, length)
