# Making the arrays that a ``Parts`` describes.


cdef inline int64_t bound_at(const View* bounds, int64_t k, int64_t extent, Call* call) noexcept:
    cdef int64_t bound
    copy_bytes(&bound, start_of(bounds, call) + k * bounds.strides[0], 8)
    return min(bound, extent) if bound >= 0 else max(bound + extent, 0)


cdef cnp.ndarray new_part(
    Item* item, const View* parts, int64_t k, Call* call, cnp.dtype dtype, bint is_zeroed
):
    """Part k, which ``item`` then describes with all the axes of the whole."""
    cdef const View* whole = &parts[0]
    cdef const View* bounds = &parts[4]
    cdef int64_t axis = parts[1].number, length = parts[3].number, start = k * length
    cdef bint drops_axis = parts[5].number, is_fortran = parts[6].number
    cdef int64_t* shape = <int64_t*>(item + 1)
    cdef int64_t* strides = shape + whole.rank
    cdef int64_t kept_shape[MAX_RANK]
    cdef int64_t kept_strides[MAX_RANK]
    cdef int64_t size = whole.element.size, stride = size
    cdef int j, walked, rank = 0
    cdef cnp.ndarray part
    if not 0 <= axis < whole.rank <= MAX_RANK:
        refuse_step()
    if bounds.buffer != ABSENT:
        if bounds.rank != 1 or bounds.shape[0] < k + 2 or bounds.element.size != 8:
            refuse_step()
        start = bound_at(bounds, k, whole.shape[axis], call)
        length = max(0, bound_at(bounds, k + 1, whole.shape[axis], call) - start)
    for j in range(whole.rank):
        walked = j if is_fortran else whole.rank - 1 - j
        shape[walked], strides[walked] = length if walked == axis else whole.shape[walked], stride
        stride *= max(shape[walked], 1)
        size *= shape[walked]
    for j in range(whole.rank):
        if j != axis or not drops_axis:
            kept_shape[rank], kept_strides[rank] = shape[j], strides[j]
            rank += 1
    part = allocate(dtype, rank, kept_shape, kept_strides, size, is_zeroed, is_fortran)
    item[0] = Item(<int64_t><uintptr_t>cnp.PyArray_BYTES(part), 0, whole.rank, start)
    return part
