# These look at a call's integers before it starts, where Python would take longer than the call.

cdef extern from "Python.h":
    Py_ssize_t PySequence_Fast_GET_SIZE(sequence)

cdef enum:
    SCANNED_WITH_GIL = 1024  # A scan of more elements lets other threads run.

cdef double UNBOUNDED = 2.0 ** 64
cdef double EXACT_IN_FLOAT32 = 2.0 ** 24
cdef double EXACT_IN_FLOAT64 = 2.0 ** 53


def integer_rows(tuple rows not None, int64_t least, int64_t most, /):
    cdef cnp.npy_intp k, size = 0, bounds = len(rows) + 1
    cdef cnp.ndarray offsets = cnp.PyArray_EMPTY(1, &bounds, cnp.NPY_INT64, 0)
    cdef int64_t* starts = <int64_t*>cnp.PyArray_DATA(offsets)
    starts[0] = 0
    for k in range(len(rows)):
        row = rows[k]
        if type(row) is not list and type(row) is not tuple:
            return None
        size += len(row)
        starts[k + 1] = size
    if size == 0:
        return None
    cdef cnp.ndarray values = cnp.PyArray_EMPTY(1, &size, cnp.NPY_INT64, 0)
    cdef int64_t* numbers = <int64_t*>cnp.PyArray_DATA(values)
    cdef bint is_read
    for k in range(len(rows)):
        row = rows[k]
        with cython.critical_section(row):
            is_read = read_list_of_ints(
                numbers + starts[k], starts[k + 1] - starts[k], row, least, most
            )
        if not is_read:
            return None
    return values, offsets


cdef inline bint read_list_of_ints(
    int64_t* numbers, Py_ssize_t count, row, int64_t least, int64_t most
) except -1:
    cdef PyObject** entries = PySequence_Fast_ITEMS(row)
    cdef Py_ssize_t k
    cdef int overflow
    if PySequence_Fast_GET_SIZE(row) != count:  # Another thread has changed the list.
        return False
    for k in range(count):
        if type(<object>entries[k]) is not int:
            return False
        numbers[k] = PyLong_AsLongLongAndOverflow(<object>entries[k], &overflow)
        if overflow or not least <= numbers[k] <= most:
            return False
    return True


def is_plainly_exact(sources, tuple factors not None, tuple names not None, /):
    cdef Array array
    cdef double scale = 1, offset = 0, limit
    cdef Py_ssize_t k
    for k in range(len(factors)):
        if not read_plain(&array, factors[k]):
            return False
        if names[k] == "table" or (<cnp.dtype>array.dtype).kind == b"f":
            return True
        if names[k] == "scale":
            scale = magnitude_of(&array)
        else:
            offset = magnitude_of(&array)
    if type(sources) is not tuple:
        return False
    for source in <tuple>sources:
        if not read_plain(&array, source):
            return False
        if (<cnp.dtype>array.dtype).kind == b"f":
            continue
        limit = EXACT_IN_FLOAT32 if array.item < 4 else EXACT_IN_FLOAT64
        if magnitude_of(&array) * scale + offset >= limit:
            return False
    return True


cdef inline bint read_plain(Array* array, value) except -1:
    if cnp.PyArray_CheckExact(value):
        read_ndarray(array, <cnp.ndarray>value)
        return True
    return is_plain_tensor(value) and read_tensor(array, value)


cdef double magnitude_of(const Array* array) noexcept:
    """Bound the absolute values: by the elements of dense int64, and otherwise by the dtype."""
    cdef cnp.dtype dtype = <cnp.dtype>array.dtype
    cdef const char* data = array.data
    cdef int64_t size = 1
    cdef uint64_t bits
    cdef int axis
    if array.item < 8:
        return <int64_t>1 << (8 * array.item)
    if dtype.kind != b"i" or not cnp.PyArray_ISNBO(dtype.byteorder):
        return UNBOUNDED
    for axis in reversed(range(array.rank)):
        if array.shape[axis] != 1 and array.strides[axis] * array.stride_unit != 8 * size:
            return UNBOUNDED
        size *= array.shape[axis]
    if size <= SCANNED_WITH_GIL:
        bits = bits_in_use(data, size)
    else:
        with nogil:
            bits = bits_in_use(data, size)
    return <double>bits + 1


cdef inline uint64_t bits_in_use(const char* data, int64_t count) noexcept nogil:
    """Find each bit that differs from its sign in some int64. Unlike a maximum, it vectorises."""
    cdef uint64_t number, bits = 0
    cdef int64_t k
    for k in range(count):
        copy_bytes(&number, data + 8 * k, 8)
        bits |= number ^ (0 - (number >> 63))
    return bits
