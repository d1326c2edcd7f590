# A step's fields as C sees them, and the bytes that they reach.

cdef double MAX_REACH = 2.0 ** 60  # keeps every sum of offsets inside 64 bits

cdef enum:
    MAX_RANK = 32
    # In place of a buffer's number:
    IN_ITEMS = -1  # a piece of an element of the call's list
    ABSENT = -2  # None
    NUMBERS_ONLY = -3  # an integer, in `number`; or a tuple of them, in `shape`

cdef struct View:
    Py_ssize_t buffer
    int rank
    int64_t number, offset
    const int64_t* shape
    const int64_t* strides
    Element element

cdef struct Reach:
    int64_t low, high  # from the first element; nothing if low >= high


cdef int refuse_step() except -1:
    raise ExtentError("a step would leave its buffer")


cdef inline Reach reach_of(
    int rank, const int64_t* shape, const int64_t* strides, int64_t item
) noexcept nogil:
    cdef Reach reach = Reach(0, item)
    for k in range(rank):
        if shape[k] == 0:
            return Reach(0, 0)
        if strides[k] < 0:
            reach.low += (shape[k] - 1) * strides[k]
        else:
            reach.high += (shape[k] - 1) * strides[k]
    return reach


cdef inline bint is_void(const View* view) noexcept nogil:
    for k in range(view.rank):
        if view.shape[k] == 0:
            return True
    return view.element.size == 0


cdef inline int64_t count_of(const View* view) noexcept nogil:
    """Its elements. The view must have been admitted."""
    cdef uint64_t count = 1
    for k in range(view.rank):
        count *= <uint64_t>view.shape[k]
    return <int64_t>count


cdef int admit(const View* view, Reach buffer) except -1:
    """Refuse a view that reaches outside a buffer, or is too large to reckon with."""
    cdef double size = view.element.size, far = abs(<double>view.offset) + size
    cdef Reach reach
    for k in range(view.rank):
        if view.shape[k] < 0:
            refuse_step()
        size *= <double>view.shape[k]
        far += (<double>view.shape[k] - 1) * abs(<double>view.strides[k])
    if is_void(view):
        return 0
    if far > MAX_REACH or size >= 8 * MAX_REACH:
        refuse_step()
    reach = reach_of(view.rank, view.shape, view.strides, view.element.size)
    if view.offset + reach.low < buffer.low or view.offset + reach.high > buffer.high:
        refuse_step()
    return 0


cdef inline int require_extents(
    const int64_t* first, const int64_t* second, Py_ssize_t count, bint ranks_fit
) except -1:
    if not ranks_fit or count < 0 or not same_words(first, second, count):
        raise ExtentError("a step pairs views of different shapes")
    return 0


cdef inline int require_shape(const View* view, const View* target, int more_axes=0) except -1:
    if view.buffer == ABSENT:
        return 0
    return require_extents(
        view.shape, target.shape, target.rank, view.rank == target.rank + more_axes
    )


cdef inline int require_convertible(Element source, Element target) except -1:
    if (source.number == RAW or target.number == RAW) and (
        source.number != target.number or source.size != target.size
    ):
        raise DTypeError("a step casts a dtype that can only be moved")
    return 0


cdef inline void add_paired_axes(
    Nest* nest, int rank, const int64_t* shape, const int64_t* source, const int64_t* target
) noexcept nogil:
    """The last first. They belong to an admitted view that is not void."""
    for k in reversed(range(rank)):
        add_axis(nest, new_axis(shape[k], source[k], target[k]))


cdef int add_axes(Nest* nest, tuple shape, tuple strides_by_operand) except -1:
    """Add the axes of arrays that are not empty, the last first."""
    cdef Axis axis
    cdef Py_ssize_t k, operand
    for k in reversed(range(len(shape))):
        axis = new_axis(shape[k], 0, 0)
        for operand in range(len(strides_by_operand)):
            axis.stride[operand] = strides_by_operand[operand][k]
        add_axis(nest, axis)
    return 0
