# Reading arrays in C order, and turning indices into checked offsets.

# This reads integers of any type and layout as int64. Large uint64 come out negative.
cdef struct Integers:
    Element element
    Conversion conversion
    bint is_unsigned
    int64_t count
    Nest nest


cdef void walk_in_c_order(
    Nest* nest, int rank, const int64_t* shape, const int64_t* strides
) noexcept nogil:
    """Make a nest of some axes of an admitted view, which is both its source and its target."""
    clear_nest(nest)
    if product(shape, rank):
        add_paired_axes(nest, rank, shape, strides, strides)
    merge_axes(nest)


cdef void convert_along(
    const Conversion* conversion, char* target, Cursor* writing, const char* source,
    Cursor* reading, int64_t count,
) noexcept nogil:
    cdef int64_t length
    while count:
        length = run_length(writing, run_length(reading, count))
        convert_strided(
            conversion, target + offset_at(writing, TARGET, NULL), writing.axes[0].stride[TARGET],
            source + offset_at(reading, SOURCE, NULL), reading.axes[0].stride[SOURCE], length,
        )
        advance(reading, length)
        advance(writing, length)
        count -= length


cdef int require_integers(const View* view) except -1:
    if not is_integer(view.element.number):
        raise DTypeError("indices and counts must be integers")
    return 0


cdef void start_integers(
    Integers* integers, Element element, int rank, const int64_t* shape, const int64_t* strides
) noexcept nogil:
    walk_in_c_order(&integers.nest, rank, shape, strides)
    integers.element, integers.count = element, product(shape, rank)
    integers.conversion = plan_conversion(element, native_element(INT64, 8))
    integers.is_unsigned = element.number >= UINT8


cdef int plan_integers(Integers* integers, const View* view, int rank) except -1:
    """They are those along the view's first ``rank`` axes."""
    require_integers(view)
    start_integers(integers, view.element, rank, view.shape, view.strides)
    return 0


cdef const int64_t* read_integers(
    const Integers* integers, int64_t* spare, const char* base, int64_t start, int64_t count
) noexcept nogil:
    """Return them where they lie, if they are adjacent int64, and otherwise in ``spare``."""
    cdef Axis dense = new_axis(count, 8, 8)
    cdef Cursor reading, writing
    if not (integers.conversion.count or integers.nest.rank > 1 or <uintptr_t>base % 8):
        if integers.nest.axes[0].stride[SOURCE] == 8:
            return <const int64_t*>base + start
    seek(&reading, integers.nest.axes, integers.nest.rank, start)
    seek(&writing, &dense, 1, 0)
    convert_along(&integers.conversion, <char*>spare, &writing, base, &reading, count)
    return spare


cdef bint add_offsets(
    const Integers* integers, int64_t* offsets, const char* base, int64_t start, int64_t count,
    Axis axis, bint is_first, Fault* fault,
) noexcept nogil:
    """Add each index times the axis's stride. Return false if one is out of range."""
    cdef int64_t spare[PASS_LENGTH]
    cdef const int64_t* indices
    cdef int64_t k, length, done = 0, wrap = 0 if integers.is_unsigned else axis.extent
    while done < count:
        length = min(count - done, PASS_LENGTH)
        indices = read_integers(integers, spare, base, start + done, length)
        if not integers.conversion.kernels.add_offsets(
            offsets + done, indices, length, wrap, axis.extent, axis.stride[SOURCE], is_first
        ):
            for k in reversed(range(length)):
                if not -wrap <= indices[k] < axis.extent:
                    fault[0] = Fault(indices[k], axis.extent, integers.is_unsigned)
            return False
        done += length
    return True


cdef bint are_plainly_valid(
    const Integers* integers, const char* base, int64_t extent
) noexcept nogil:
    """This is also false where the indices do not lie in long runs."""
    cdef const Nest* nest = &integers.nest
    cdef int64_t run = nest.axes[0].extent
    cdef Cursor cursor
    if integers.element.is_swapped or nest.axes[0].stride[SOURCE] != integers.element.size:
        return False
    if run < min(integers.count, LONG_ROW) or not extent:
        return False
    seek(&cursor, nest.axes, nest.rank, 0)
    for _ in range(integers.count // run):
        if not integers.conversion.kernels.all_within[integers.element.number](
            base + offset_at(&cursor, SOURCE, NULL), run, -extent, extent - 1
        ):
            return False
        advance(&cursor, run)
    return True


cdef bint check_coordinates(
    const Integers* integers, const char* base, int64_t stride, const int64_t* extents, int depth,
    Fault* fault,
) noexcept nogil:
    """Check them where they lie. The indices for one extent are ``stride`` from the next one's."""
    cdef int64_t offsets[PASS_LENGTH]
    cdef int64_t k, length, start
    for k in range(depth):
        indices, axis = base + k * stride, new_axis(extents[k], 0, 0)
        start = integers.count if are_plainly_valid(integers, indices, axis.extent) else 0
        while start < integers.count:
            length = min(integers.count - start, PASS_LENGTH)
            if not add_offsets(integers, offsets, indices, start, length, axis, True, fault):
                return False
            start += length
    return True


cdef index_error(const Fault* fault):
    if fault == NULL:
        return BoundsError("the indices changed during the call, and one is out of range")
    index = <object><uint64_t>fault.index if fault.is_unsigned else <object>fault.index
    return BoundsError(f"index {index} is out of range for length {fault.extent}")
