# Making the arrays that a ``Parts`` describes.


cdef inline int64_t bound_at(const View* bounds, int64_t k, int64_t extent, Call* call) noexcept:
    cdef int64_t bound
    copy_bytes(&bound, start_of(bounds, call) + k * bounds.strides[0], 8)
    return min(bound, extent) if bound >= 0 else max(bound + extent, 0)


cdef struct Part:
    int rank
    int64_t start, size  # The start is along the axis that is cut, and the size is in bytes.
    bint is_fortran
    int64_t shape[MAX_RANK]
    int64_t strides[MAX_RANK]


cdef int lay_out_part(Part* part, int64_t* shape, const View* parts, int64_t k, Call* call) except -1:
    """Describe part k. ``shape`` gets its shape and then its strides with all the whole's axes."""
    cdef const View* whole = &parts[0]
    cdef const View* bounds = &parts[4]
    cdef int64_t axis = parts[1].number, length = parts[3].number, stride = whole.element.size
    cdef bint drops_axis = parts[5].number
    cdef int64_t* strides = shape + whole.rank
    cdef int j, walked
    part.rank, part.start, part.size, part.is_fortran = 0, k * length, stride, parts[6].number
    if not 0 <= axis < whole.rank <= MAX_RANK:
        refuse_step()
    if bounds.buffer != ABSENT:
        if bounds.rank != 1 or bounds.shape[0] < k + 2 or bounds.element.size != 8:
            refuse_step()
        part.start = bound_at(bounds, k, whole.shape[axis], call)
        length = max(0, bound_at(bounds, k + 1, whole.shape[axis], call) - part.start)
    for j in range(whole.rank):
        walked = j if part.is_fortran else whole.rank - 1 - j
        shape[walked], strides[walked] = length if walked == axis else whole.shape[walked], stride
        stride *= max(shape[walked], 1)
        part.size *= shape[walked]
    for j in range(whole.rank):
        if j != axis or not drops_axis:
            part.shape[part.rank], part.strides[part.rank] = shape[j], strides[j]
            part.rank += 1
    return 0


cdef cnp.ndarray new_part(
    Item* item, const View* parts, int64_t k, Call* call, cnp.dtype dtype, bint is_zeroed
):
    """Part k, which ``item`` then describes with all the axes of the whole."""
    cdef Part part
    lay_out_part(&part, <int64_t*>(item + 1), parts, k, call)
    cdef cnp.ndarray array = allocate(
        dtype, part.rank, part.shape, part.strides, part.size, is_zeroed, part.is_fortran
    )
    item[0] = Item(<int64_t><uintptr_t>cnp.PyArray_BYTES(array), 0, parts[0].rank, part.start)
    return array
