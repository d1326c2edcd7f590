# A call spelled in integers. The key holds what a trace takes for granted: the op, ranks, dtypes
# and options, with their exact types. The values hold what a replay may vary.

cdef enum:
    MAX_DEPTH = 4  # of nested sequences
    MAX_ENTRIES = 256  # in one of them
    FIXED_TYPES = 17  # NumPy's type numbers below this need no parameters

cdef enum Tag:
    NONE_TAG, FALSE_TAG, TRUE_TAG, INTEGER_TAG, VARYING_TAG, TEXT_TAG, SEQUENCE_TAG, CLASS_TAG
    DTYPE_TAG, ARRAY_TAG, OUT_TAG, ITEMS_TAG
    TAGS = 16

cdef int64_t VALUE_LIMIT = symbols.LIMIT

cdef struct Signature:
    Words key, values
    bint is_whole  # nothing defied spelling, so the call may be cached


cdef int spell_text(Signature* signature, str text) except -1:
    cdef Py_ssize_t length = len(text) * PyUnicode_KIND(text)
    cdef int64_t* words = extend(&signature.key, 2 + length // 8)
    words[0] = TEXT_TAG + TAGS * (8 * length + PyUnicode_KIND(text))
    words[1 + length // 8] = 0
    copy_bytes(words + 1, PyUnicode_DATA(text), length)
    return 0


cdef inline int spell_dtype(Signature* signature, cnp.dtype dtype) except -1:
    cdef int number = dtype.type_num
    if dtype_metadata(dtype) != NULL or number < 0:
        signature.is_whole = False
    elif number < FIXED_TYPES or number == NPY_HALF or number >= NPY_USERDEF:
        append(&signature.key, DTYPE_TAG + TAGS * (2 * number + cnp.PyArray_ISNBO(dtype.byteorder)))
    elif (spelling := records.spelling_of(dtype)) is not None:
        spell_text(signature, spelling)
    else:
        signature.is_whole = False
    return 0


cdef int spell_argument(Signature* signature, value, bint varies, int depth) except -1:
    cdef int overflow = 0
    cdef int64_t number
    cdef tuple entries
    kind = type(value)
    if kind is int:
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
        signature.is_whole &= not overflow and -VALUE_LIMIT < number < VALUE_LIMIT
        append(&signature.key, VARYING_TAG if varies else INTEGER_TAG)
        append(&signature.values if varies else &signature.key, number)
    elif value is None:
        append(&signature.key, NONE_TAG)
    elif kind is str:
        spell_text(signature, <str>value)
    elif kind is tuple or kind is list:
        if depth >= MAX_DEPTH or len(value) > MAX_ENTRIES:
            signature.is_whole = False
            return 0
        entries = tuple(value)
        append(&signature.key, SEQUENCE_TAG + TAGS * len(entries))
        for entry in entries:
            spell_argument(signature, entry, varies, depth + 1)
    elif kind is bool:
        append(&signature.key, TRUE_TAG if value is True else FALSE_TAG)
    elif kind is type:
        # A recipe holds its arguments, so no other class can take this address while it lives.
        append(&signature.key, CLASS_TAG)
        append(&signature.key, <int64_t><uintptr_t><PyObject*>value)
    elif isinstance(value, cnp.dtype):
        append(&signature.key, DTYPE_TAG)
        spell_dtype(signature, <cnp.dtype>value)
    elif type(frozen := freeze(value)) is not kind:
        spell_argument(signature, frozen, varies, depth)
    else:
        signature.is_whole = False
    return 0
