# A signature encodes a call in integers. Its key holds what a trace takes for granted: the op,
# ranks, dtypes and options, with their exact types. Its values hold what a replay may vary.

cdef enum:
    MAX_DEPTH = 4  # A call whose sequences nest more deeply is not cached.
    MAX_ENTRIES = 256  # Nor is one with a longer sequence.
    FIXED_TYPES = 17  # NumPy's type numbers below this need no parameters.

cdef enum Tag:
    NONE_TAG, FALSE_TAG, TRUE_TAG, INTEGER_TAG, VARYING_TAG, TEXT_TAG, SEQUENCE_TAG, CLASS_TAG
    DTYPE_TAG, COMPOUND_TAG, ARRAY_TAG, OUT_TAG, ITEMS_TAG
    TAGS = 16

cdef int64_t VALUE_LIMIT = symbols.LIMIT

cdef struct Signature:
    Words key, values
    bint is_cacheable  # Everything could be encoded.


cdef int encode_text(Signature* signature, str text) except -1:
    cdef Py_ssize_t length = len(text) * PyUnicode_KIND(text)
    cdef int64_t* words = extend(&signature.key, 2 + length // 8)
    words[0] = TEXT_TAG + TAGS * (8 * length + PyUnicode_KIND(text))
    words[1 + length // 8] = 0
    copy_bytes(words + 1, PyUnicode_DATA(text), length)
    return 0


cdef inline int encode_dtype(Signature* signature, cnp.dtype dtype) except -1:
    cdef int number = dtype.type_num
    if dtype_metadata(dtype) != NULL or number < 0:
        signature.is_cacheable = False
    elif has_fields(dtype):
        encode_parameters(signature, dtype)
    elif number < FIXED_TYPES or number == NPY_HALF or number >= NPY_USERDEF:
        append(&signature.key, DTYPE_TAG + TAGS * (2 * number + cnp.PyArray_ISNBO(dtype.byteorder)))
    else:
        encode_parameters(signature, dtype)
    return 0


cdef int encode_parameters(Signature* signature, dtype) except -1:
    """Encode a record's fields on every call, because their names can be changed."""
    append(&signature.key, COMPOUND_TAG + TAGS * (<cnp.dtype>dtype).type_num)
    append(&signature.key, (<cnp.dtype>dtype).itemsize)
    if has_fields(<cnp.dtype>dtype):
        names, fields = dtype.names, dtype.fields
        append(&signature.key, 2 * len(names) + <bint>dtype.isalignedstruct)
        encode_argument(signature, dtype.type, False, 0)
        for name in names:
            encode_argument(signature, name, False, 0)
            encode_argument(signature, fields[name], False, 0)
    elif dtype.subdtype is not None:
        encode_argument(signature, dtype.subdtype, False, 0)
    else:
        encode_text(signature, dtype.str)
    return 0


cdef int encode_argument(Signature* signature, value, bint varies, int depth) except -1:
    cdef int overflow = 0
    cdef int64_t number
    cdef Py_ssize_t header
    kind = type(value)
    if kind is int:
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
        signature.is_cacheable &= not overflow and -VALUE_LIMIT < number < VALUE_LIMIT
        append(&signature.key, VARYING_TAG if varies else INTEGER_TAG)
        append(&signature.values if varies else &signature.key, number)
    elif value is None:
        append(&signature.key, NONE_TAG)
    elif kind is str:
        encode_text(signature, <str>value)
    elif kind is tuple or kind is list:
        if depth >= MAX_DEPTH or len(value) > MAX_ENTRIES:
            signature.is_cacheable = False
            return 0
        # The entries are counted as they are read, because another thread may change a list.
        header = signature.key.count
        append(&signature.key, SEQUENCE_TAG)
        for entry in value:
            encode_argument(signature, entry, varies, depth + 1)
            signature.key.at[header] += TAGS
    elif kind is bool:
        append(&signature.key, TRUE_TAG if value is True else FALSE_TAG)
    elif kind is type:
        # A recipe holds its arguments, so no other class can take this address while it lives.
        append(&signature.key, CLASS_TAG)
        append(&signature.key, <int64_t><uintptr_t><PyObject*>value)
    elif isinstance(value, cnp.dtype):
        append(&signature.key, DTYPE_TAG)
        encode_dtype(signature, <cnp.dtype>value)
    elif type(frozen := freeze(value)) is not kind:
        encode_argument(signature, frozen, varies, depth)
    else:
        signature.is_cacheable = False
    return 0
