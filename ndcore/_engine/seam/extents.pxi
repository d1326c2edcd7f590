# The bytes of each buffer that a plan touches, to be checked against the arrays of each call.

cdef double MAX_REACH = 2.0 ** 60  # keeps every sum of offsets inside 64 bits

cdef struct Reach:
    int64_t low, high  # from the first element; nothing if low >= high


cdef inline Reach reach_of_array(cnp.ndarray array) noexcept:
    cdef Reach reach = Reach(0, cnp.PyArray_ITEMSIZE(array))
    cdef int64_t extent, stride
    for k in range(cnp.PyArray_NDIM(array)):
        extent, stride = cnp.PyArray_DIM(array, k), cnp.PyArray_STRIDE(array, k)
        if extent == 0:
            return Reach(0, 0)
        if stride < 0:
            reach.low += (extent - 1) * stride
        else:
            reach.high += (extent - 1) * stride
    return reach


cdef Reach reach_of_layout(layout) except *:
    cdef tuple shape = layout.shape, strides = layout.strides
    cdef double size = layout.dtype.itemsize, far = abs(layout.offset) + size
    cdef Reach reach
    cdef int64_t travel
    if len(shape) != len(strides) or (shape and min(shape) < 0):
        raise ExtentError(f"a step has shape {shape} and strides {strides}")
    if not size or 0 in shape:
        return Reach(0, 0)
    for extent, stride in zip(shape, strides):
        size *= <double>extent
        far += (<double>extent - 1) * abs(<double>stride)
    if far > MAX_REACH or size >= 8 * MAX_REACH:
        raise ExtentError("a step would leave its buffer")
    reach = Reach(layout.offset, layout.offset + layout.dtype.itemsize)
    for extent, stride in zip(shape, strides):
        travel = (extent - 1) * stride
        reach.low += min(travel, 0)
        reach.high += max(travel, 0)
    return reach


@cython.final
@cython.internal
cdef class Extents:
    cdef Reach* reaches
    cdef Py_ssize_t count, first_written

    def __cinit__(self, Py_ssize_t count, Py_ssize_t first_written):
        self.reaches = <Reach*>zeroed(count, sizeof(Reach))
        self.count = count
        self.first_written = first_written

    def __dealloc__(self):
        PyMem_Free(self.reaches)

    cdef Py_ssize_t admit(self, Reach reach, buffer, shift, bint is_written) except -1:
        """Note a use of a buffer, and return its number."""
        if not (self.first_written if is_written else 0) <= buffer < self.count:
            raise ExtentError(f"a step may not use buffer {buffer} in this way")
        if abs(shift) > MAX_REACH:
            raise ExtentError("a step would leave its buffer")
        cdef Reach* known = &self.reaches[<Py_ssize_t>buffer]
        cdef int64_t low = reach.low + <int64_t>shift, high = reach.high + <int64_t>shift
        if known.low >= known.high:
            known[0] = Reach(low, high)
        elif low < high:
            known[0] = Reach(min(known.low, low), max(known.high, high))
        return buffer

    cdef Py_ssize_t admit_layout(self, layout, bint is_written) except -1:
        return self.admit(reach_of_layout(layout), layout.buffer, 0, is_written)

    cdef inline char* checked_data(self, Py_ssize_t buffer, array) except? NULL:
        if not cnp.PyArray_Check(array):
            raise ExtentError(f"buffer {buffer} is not an array")
        if buffer >= self.first_written and not cnp.PyArray_ISWRITEABLE(array):
            raise OutputError("the target is read-only")
        cdef Reach needed = self.reaches[buffer], given
        if needed.low < needed.high:
            given = reach_of_array(<cnp.ndarray>array)
            if needed.low < given.low or needed.high > given.high:
                raise ExtentError("a step would leave its buffer")
            if has_references(<cnp.dtype>cnp.PyArray_DESCR(<cnp.ndarray>array)):
                raise ExtentError("a step would move references")
        return cnp.PyArray_BYTES(<cnp.ndarray>array)


cdef int add_axes(Nest* nest, tuple shape, tuple strides_by_operand) except -1:
    """Add a shape's axes, the last first. Its layouts have been measured, and are not empty."""
    cdef Axis axis
    cdef Py_ssize_t k, operand
    for k in reversed(range(len(shape))):
        axis = new_axis(shape[k], 0, 0)
        if axis.extent == 1:
            continue
        for operand in range(len(strides_by_operand)):
            axis.stride[operand] = strides_by_operand[operand][k]
        add_axis(nest, axis)
    return 0
