# Questions about NumPy's arrays and about the integers that index them.

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_HALF, NPY_USERDEF
    PyTypeObject PyArray_Type
    # It takes over a reference to the dtype.
    object PyArray_NewFromDescr(
        PyTypeObject*, cnp.dtype, int, const cnp.npy_intp*, const cnp.npy_intp*, void*, int, void*
    )
    bint has_references "PyDataType_REFCHK"(cnp.dtype dtype)
    bint has_fields "PyDataType_HASFIELDS"(cnp.dtype dtype)

cdef enum:
    MAX_RANK = 32

cdef double MAX_BYTES = 2.0 ** 62  # The twin decides about sizes that come near the limit.
cdef cnp.dtype BYTE = np.dtype("uint8")
cdef cnp.dtype INT64 = np.dtype("int64")
cdef cnp.dtype FLOAT64 = np.dtype("float64")

cdef struct Bounds:
    uintptr_t low, high


cdef inline const int64_t* shape_of(cnp.ndarray array) noexcept:
    return <const int64_t*>cnp.PyArray_DIMS(array)


cdef inline const int64_t* strides_of(cnp.ndarray array) noexcept:
    return <const int64_t*>cnp.PyArray_STRIDES(array)


cdef inline cnp.dtype dtype_of(cnp.ndarray array):
    return <cnp.dtype>cnp.PyArray_DESCR(array)


cdef inline int64_t size_of(cnp.ndarray array) noexcept:
    cdef uint64_t size = 1
    for axis in range(cnp.PyArray_NDIM(array)):
        size *= <uint64_t>shape_of(array)[axis]
    return <int64_t>size


cdef inline bint is_native(cnp.dtype dtype) noexcept:
    """Whether the dtype is a single value in this machine's byte order."""
    return cnp.PyArray_ISNBO(dtype.byteorder) and not has_fields(dtype)


cdef Bounds bounds_of(cnp.ndarray array) noexcept:
    """The array's lowest byte, and the one after its highest."""
    cdef uintptr_t first = <uintptr_t>cnp.PyArray_BYTES(array)
    cdef Bounds bounds = Bounds(first, first + cnp.PyArray_ITEMSIZE(array))
    cdef int64_t travel
    if size_of(array) == 0 or cnp.PyArray_ITEMSIZE(array) == 0:
        return Bounds(first, first)
    for axis in range(cnp.PyArray_NDIM(array)):
        travel = (shape_of(array)[axis] - 1) * strides_of(array)[axis]
        bounds.low += <uintptr_t>min(travel, 0)
        bounds.high += <uintptr_t>max(travel, 0)
    return bounds


cdef bint may_share_memory(cnp.ndarray source, cnp.ndarray target) except -1:
    cdef Bounds one = bounds_of(source), other = bounds_of(target)
    return (one.low < other.high and other.low < one.high) or are_mapped_apart(source, target)


cdef inline bint is_plainly_writable(cnp.ndarray array) noexcept:
    """Whether it may be written to, and no two of its elements can overlap."""
    return cnp.PyArray_ISWRITEABLE(array) and (
        cnp.PyArray_ISONESEGMENT(array)
        or is_plainly_nested(
            cnp.PyArray_NDIM(array), shape_of(array), strides_of(array),
            cnp.PyArray_ITEMSIZE(array),
        )
    )


cdef bint is_fortran_order(
    int rank, const int64_t* shape, const int64_t* strides, bint has_letter_f
) noexcept:
    """Whether the strides of the long axes ascend. The letter decides where they cannot."""
    cdef int64_t previous = -1
    cdef int long_axes = 0
    for axis in range(rank):
        if shape[axis] > 1:
            if llabs(strides[axis]) <= previous:
                return False
            previous, long_axes = llabs(strides[axis]), long_axes + 1
    return long_axes > 1 or has_letter_f


cdef cnp.ndarray view_of(
    cnp.ndarray base, cnp.dtype dtype, int rank, const int64_t* shape, const int64_t* strides,
    char* data, bint may_write=True,
):
    cdef int flags = cnp.PyArray_FLAGS(base) & cnp.NPY_ARRAY_WRITEABLE if may_write else 0
    Py_INCREF(dtype)
    cdef cnp.ndarray view = <cnp.ndarray>PyArray_NewFromDescr(
        &PyArray_Type, dtype, rank, <cnp.npy_intp*>shape, <cnp.npy_intp*>strides, data, flags, NULL
    )
    cnp.set_array_base(view, base)
    return view


cdef cnp.ndarray new_array(cnp.dtype dtype, int rank, const int64_t* shape):
    Py_INCREF(dtype)
    return <cnp.ndarray>PyArray_NewFromDescr(
        &PyArray_Type, dtype, rank, <cnp.npy_intp*>shape, NULL, NULL, 0, NULL
    )


cdef tuple tuple_of(const int64_t* numbers, Py_ssize_t count, int64_t factor=1):
    cdef tuple result = PyTuple_New(count)
    cdef object number
    for k in range(count):
        number = numbers[k] * factor
        Py_INCREF(number)
        PyTuple_SET_ITEM(result, k, number)
    return result


cdef inline bint is_integer(value) noexcept:
    return type(value) is int or (
        isinstance(value, cnp.integer) and not cnp.is_timedelta64_object(value)
    )


cdef inline bint read_integer(int64_t* number, value) except -1:
    """False unless the value is an integer that fits."""
    cdef int overflow
    if not is_integer(value):
        return False
    number[0] = PyLong_AsLongLongAndOverflow(value, &overflow)
    return not overflow


cdef inline int64_t position_in(index, int64_t extent) except? -2:
    """An index counted from the start, or -1 if it is not an integer in range."""
    cdef int64_t position
    if not read_integer(&position, index) or not -extent <= position < extent:
        return -1
    return position + extent if position < 0 else position


cdef int read_shape(int64_t* shape, value, int64_t item) except -2:
    """Read a dimension, or a list or tuple of them. Return the rank, or -1 if the twin must."""
    cdef tuple entries
    cdef double size = max(item, 1)
    if type(value) is tuple:
        entries = <tuple>value
    else:
        entries = tuple(value) if type(value) is list else (value,)
    if len(entries) > MAX_RANK:
        return -1
    for axis in range(len(entries)):
        if not read_integer(&shape[axis], entries[axis]) or shape[axis] < 0:
            return -1
        size *= max(shape[axis], 1)
    return <int>len(entries) if size < MAX_BYTES else -1
