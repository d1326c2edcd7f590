# Reading arrays in C order, and turning indices into checked offsets.

cdef struct Fault:
    int64_t index, extent
    bint is_unsigned


@cython.final
@cython.internal
cdef class Walk:
    """The elements of a strided view in C order, as the source operand of a nest."""

    cdef Axis* axes
    cdef int rank
    cdef int64_t size

    def __cinit__(self, tuple shape=None, tuple strides=None):
        cdef Nest nest
        if shape is not None:
            clear_nest(&nest)
            if 0 not in shape:
                add_axes(&nest, shape, (strides,))
            self.adopt(&nest, 0 in shape)

    cdef int adopt(self, Nest* nest, bint is_empty) except -1:
        self.size = 0 if is_empty else size_of(nest.axes, nest.rank)
        merge_axes(nest)
        self.axes = <Axis*>zeroed(nest.rank, sizeof(Axis))
        self.rank = nest.rank
        copy_bytes(self.axes, nest.axes, nest.rank * sizeof(Axis))
        return 0

    def __dealloc__(self):
        PyMem_Free(self.axes)

    cdef inline int64_t offset_of(self, int64_t position) noexcept nogil:
        cdef int64_t offset = 0
        for k in range(self.rank - 1):
            offset += position % self.axes[k].extent * self.axes[k].stride[SOURCE]
            position //= self.axes[k].extent
        return offset + position * self.axes[self.rank - 1].stride[SOURCE]


cdef Walk walk_of(int rank, const int64_t* shape, const int64_t* strides):
    """Of some axes of an admitted view."""
    cdef Walk walk = Walk.__new__(Walk)
    cdef bint is_empty = reach_of(rank, shape, strides, 1).high == 0
    cdef Nest nest
    clear_nest(&nest)
    for k in reversed(range(0 if is_empty else rank)):
        add_axis(&nest, new_axis(shape[k], strides[k], 0))
    walk.adopt(&nest, is_empty)
    return walk


@cython.final
@cython.internal
cdef class IntegerReader:
    """Copies integers of any type and layout to int64. Large uint64 come out negative."""

    cdef Walk walk
    cdef Conversion conversion
    cdef bint is_unsigned

    def __cinit__(self, tuple shape=None, tuple strides=None, dtype=None):
        if shape is not None:
            self.adopt(Walk(shape, strides), element_of(dtype))

    cdef int adopt(self, Walk walk, Element element) except -1:
        if not is_integer(element.number):
            raise DTypeError("indices and counts must be integers")
        self.walk = walk
        self.conversion = plan_conversion(element, native_element(INT64, 8))
        self.is_unsigned = element.number >= UINT8
        return 0

    cdef void read(
        self, int64_t* values, const char* base, int64_t start, int64_t count
    ) noexcept nogil:
        cdef Cursor cursor
        cdef int64_t length
        seek(&cursor, self.walk.axes, self.walk.rank, start)
        while count:
            length = run_length(&cursor, count)
            convert_strided(
                &self.conversion, <char*>values, 8, base + offset_at(&cursor, SOURCE, NULL),
                cursor.axes[0].stride[SOURCE], length,
            )
            advance(&cursor, length)
            values += length
            count -= length

    cdef inline const int64_t* view_or_read(
        self, int64_t* spare, const char* base, int64_t start, int64_t count
    ) noexcept nogil:
        if not (self.conversion.count or self.walk.rank > 1 or <uintptr_t>base % 8):
            if self.walk.axes[0].stride[SOURCE] == 8:
                return <const int64_t*>base + start
        self.read(spare, base, start, count)
        return spare

    cdef bint add_offsets(
        self, int64_t* offsets, const char* base, int64_t start, int64_t count, Axis axis,
        bint is_first, Fault* fault,
    ) noexcept nogil:
        """Add each index times the axis's stride. False if one is out of range."""
        cdef int64_t indices[CHUNK]
        cdef int64_t k, length, stride = axis.stride[SOURCE]
        cdef int64_t wrap = 0 if self.is_unsigned else axis.extent
        while count:
            length = min(count, CHUNK)
            self.read(indices, base, start, length)
            if not self.conversion.kernels.add_offsets(
                offsets, indices, length, wrap, axis.extent, stride, is_first
            ):
                for k in reversed(range(length)):
                    if not -wrap <= indices[k] < axis.extent:
                        fault[0] = Fault(indices[k], axis.extent, self.is_unsigned)
                return False
            offsets += length
            start += length
            count -= length
        return True


cdef IntegerReader reader_of(const View* view, int rank):
    """Of the view's first ``rank`` axes."""
    cdef IntegerReader reader = IntegerReader.__new__(IntegerReader)
    if view.buffer < 0:
        refuse_step()
    reader.adopt(walk_of(rank, view.shape, view.strides), view.element)
    return reader


cdef out_of_range(index, extent):
    return BoundsError(f"index {index} is out of range for length {extent}")


cdef error_for(Fault fault):
    if fault.is_unsigned:
        return out_of_range(<uint64_t>fault.index, fault.extent)
    return out_of_range(fault.index, fault.extent)
