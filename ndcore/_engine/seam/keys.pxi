# Plan-cache keys: bytes that spell out every layout and argument, with its exact type.

cdef enum:
    SHORT_KEY_BYTES = 512
    MAX_NUMBER_BYTES = 10
    MAX_DEPTH = 4  # of nested sequences
    NUMERIC_TYPES = 17  # NumPy's type numbers below this need no parameters

cdef enum Tag:
    NONE_TAG, FALSE_TAG, TRUE_TAG, INTEGER_TAG, TEXT_TAG, SEQUENCE_TAG
    BIG_INTEGER_TAG, OTHER_TEXT_TAG, CLASS_TAG, DTYPE_TAG
    ARRAY_TAG, SAME_ARRAYS_TAG, OUT_TAG

cdef frozenset NUMPY_INTEGERS = frozenset([np.dtype(letter).type for letter in "bhilqBHILQ"])

cdef struct Key:
    uint8_t* bytes
    Py_ssize_t length, room
    uint8_t first_bytes[SHORT_KEY_BYTES]


cdef int grow_key(Key* key, Py_ssize_t extra) except -1:
    cdef bint is_short = key.bytes == key.first_bytes
    cdef void* grown = PyMem_Realloc(NULL if is_short else key.bytes, 2 * key.room + extra)
    if grown == NULL:
        raise MemoryError()
    if is_short:
        copy_bytes(grown, key.first_bytes, key.length)
    key.bytes = <uint8_t*>grown
    key.room = 2 * key.room + extra
    return 0


cdef inline int put_number(Key* key, int64_t number) except -1:
    """Seven bits to a byte, because the time to hash a key grows with its length."""
    cdef uint64_t rest = <uint64_t>number
    if key.length + MAX_NUMBER_BYTES > key.room:
        grow_key(key, MAX_NUMBER_BYTES)
    while rest >= 0x80:
        key.bytes[key.length] = <uint8_t>(rest | 0x80)
        key.length += 1
        rest >>= 7
    key.bytes[key.length] = <uint8_t>rest
    key.length += 1
    return 0


cdef inline int put_dtype(Key* key, cnp.dtype dtype, list objects) except -1:
    if dtype.type_num < NUMERIC_TYPES or dtype.type_num == NPY_HALF:
        return put_number(key, 1 + 2 * dtype.type_num + cnp.PyArray_ISNBO(dtype.byteorder))
    objects.append(dtype)
    return put_number(key, 0)


cdef int put_array(Key* key, Tag tag, cnp.ndarray array, list objects) except -1:
    put_number(key, tag)
    put_dtype(key, <cnp.dtype>cnp.PyArray_DESCR(array), objects)
    put_number(key, cnp.PyArray_NDIM(array))
    for k in range(cnp.PyArray_NDIM(array)):
        put_number(key, cnp.PyArray_DIM(array, k))
        put_number(key, cnp.PyArray_STRIDE(array, k))
    return 0


cdef inline bint same_layout(cnp.ndarray first, cnp.ndarray second) except -1:
    if cnp.PyArray_NDIM(first) != cnp.PyArray_NDIM(second):
        return False
    for k in range(cnp.PyArray_NDIM(first)):
        if cnp.PyArray_DIM(first, k) != cnp.PyArray_DIM(second, k):
            return False
        if cnp.PyArray_STRIDE(first, k) != cnp.PyArray_STRIDE(second, k):
            return False
    return cnp.PyArray_DESCR(first) == cnp.PyArray_DESCR(second)


cdef inline bint may_overlap(cnp.ndarray first, cnp.ndarray second) noexcept:
    cdef Reach one = reach_of_array(first), other = reach_of_array(second)
    cdef int64_t apart = <int64_t>(
        <uintptr_t>cnp.PyArray_DATA(second) - <uintptr_t>cnp.PyArray_DATA(first)
    )
    return one.low < other.high + apart and other.low + apart < one.high


cdef bint put_arrays(Key* key, tuple arrays, out, list objects) except -1:
    cdef int64_t repeats = 0
    previous = None
    for array in arrays:
        if not cnp.PyArray_CheckExact(array):
            return False
        if out is not None and may_overlap(<cnp.ndarray>array, <cnp.ndarray>out):
            return False
        if previous is not None and same_layout(<cnp.ndarray>array, <cnp.ndarray>previous):
            repeats += 1
            continue
        put_repeats(key, repeats)
        put_array(key, ARRAY_TAG, <cnp.ndarray>array, objects)
        previous, repeats = array, 0
    put_repeats(key, repeats)
    return True


cdef inline int put_repeats(Key* key, int64_t repeats) except -1:
    if repeats:
        put_number(key, SAME_ARRAYS_TAG)
        put_number(key, repeats)
    return 0


cdef bint put_value(Key* key, value, list objects, int depth) except -1:
    cdef int overflow = 0
    cdef int64_t number
    cdef Py_ssize_t k, length
    cdef const char* text
    cdef tuple entries
    kind = type(value)
    if kind is int:
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
        if overflow:
            objects.append(value)
        put_number(key, BIG_INTEGER_TAG if overflow else INTEGER_TAG)
        put_number(key, number)
    elif value is None:
        put_number(key, NONE_TAG)
    elif (kind is tuple or kind is list) and depth < MAX_DEPTH:
        entries = tuple(value)
        put_number(key, SEQUENCE_TAG)
        put_number(key, len(entries))
        for entry in entries:
            if not put_value(key, entry, objects, depth + 1):
                return False
    elif kind is str and PyUnicode_IS_ASCII(value):
        text = PyUnicode_AsUTF8AndSize(value, &length)
        put_number(key, TEXT_TAG)
        put_number(key, length)
        for k in range(length):
            put_number(key, text[k])
    elif kind is bool:
        put_number(key, TRUE_TAG if value is True else FALSE_TAG)
    elif kind is str or kind is type:
        objects.append(value)
        put_number(key, OTHER_TEXT_TAG if kind is str else CLASS_TAG)
    elif kind in NUMPY_INTEGERS:
        return put_value(key, int(value), objects, depth)
    elif isinstance(value, cnp.dtype):
        put_number(key, DTYPE_TAG)
        put_dtype(key, <cnp.dtype>value, objects)
    else:
        return False
    return True


def fingerprint(int64_t token, arrays, args, out, /):
    cdef Key key
    cdef list objects = []  # what cannot be spelled out is compared by Python
    key.bytes, key.length, key.room = key.first_bytes, 0, SHORT_KEY_BYTES
    try:
        put_number(&key, token)
        if out is not None:
            if not cnp.PyArray_CheckExact(out) or not cnp.PyArray_ISWRITEABLE(out):
                return None
            put_array(&key, OUT_TAG, <cnp.ndarray>out, objects)
        if not put_arrays(&key, tuple(arrays), out, objects):
            return None
        if not put_value(&key, args, objects, 0):
            return None
        spelled = PyBytes_FromStringAndSize(<char*>key.bytes, key.length)
    finally:
        if key.bytes != key.first_bytes:
            PyMem_Free(key.bytes)
    if not objects:
        return spelled
    objects.append(spelled)
    return tuple(objects)
