# A list that comes as one array and the offsets at which its rows start: a ``Rows``.

cdef struct RowList:
    Array values
    const int64_t* offsets  # This is NULL if the list is a tuple of arrays.
    int64_t count, shortest, longest


cdef bint read_rows(RowList* rows, values, offsets) except -1:
    """Return False unless the offsets ascend, and stay within the values."""
    cdef const int64_t* starts
    cdef int64_t k, count, shortest = INT64_MAX, longest = 0
    if not (cnp.PyArray_CheckExact(values) and cnp.PyArray_CheckExact(offsets)):
        return False
    if offsets.dtype != dtypes.INT64 or not cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>offsets):
        return False
    read_ndarray(&rows.values, <cnp.ndarray>values)
    starts = <const int64_t*>cnp.PyArray_DATA(<cnp.ndarray>offsets)
    count = cnp.PyArray_SIZE(<cnp.ndarray>offsets) - 1
    if count < 1 or not 0 < rows.values.rank <= MAX_RANK:
        return False
    if starts[0] < 0 or starts[count] > rows.values.shape[0]:
        return False
    for k in range(count):
        if starts[k + 1] < starts[k]:
            return False
        shortest = min(shortest, starts[k + 1] - starts[k])
        longest = max(longest, starts[k + 1] - starts[k])
    rows.offsets, rows.count, rows.shortest, rows.longest = starts, count, shortest, longest
    return True


cdef inline void narrow_to_first_row(Array* array, int64_t* shape, const RowList* rows) noexcept:
    """``shape`` is the memory in which the array then has its shape."""
    copy_bytes(shape, array.shape, 8 * array.rank)
    shape[0] = rows.offsets[1] - rows.offsets[0]
    array.shape = shape
    array.data += rows.offsets[0] * array.strides[0]


cdef void summarise_rows(const RowList* rows, int64_t* summary) noexcept:
    """Write the count and the size, and then the shortest, longest and total extents."""
    cdef int axis, rank = rows.values.rank
    cdef int64_t extent, total = rows.offsets[rows.count] - rows.offsets[0]
    summary[0], summary[1] = rows.count, total
    summary[2], summary[2 + rank], summary[2 + 2 * rank] = rows.shortest, rows.longest, total
    for axis in range(1, rank):
        extent = rows.values.shape[axis]
        summary[1] *= extent
        summary[2 + axis] = summary[2 + rank + axis] = extent
        summary[2 + 2 * rank + axis] = min(extent, VALUE_LIMIT // rows.count) * rows.count


cdef int list_rows(const RowList* rows, int64_t first, Words* words, Words* starts) except -1:
    """Describe a window of rows, from row ``first`` on, as the items of a call."""
    cdef const Array* values = &rows.values
    cdef const int64_t* offsets = rows.offsets + first
    cdef int64_t k, count = min(LIST_WINDOW, rows.count - first)
    cdef int64_t words_each = sizeof(Item) // 8 + 2 * values.rank
    cdef int64_t* layout
    cdef Item* item
    cdef int axis
    words.count = starts.count = 0
    extend(words, count * words_each)
    extend(starts, count)
    for k in range(count):
        starts.at[k] = k * words_each
        item = <Item*>(words.at + k * words_each)
        item[0] = Item(
            <int64_t><uintptr_t>(values.data + offsets[k] * values.strides[0]), 0, values.rank, 0
        )
        layout = <int64_t*>(item + 1)
        for axis in range(values.rank):
            layout[axis], layout[values.rank + axis] = values.shape[axis], values.strides[axis]
        layout[0] = offsets[k + 1] - offsets[k]
    return 0
