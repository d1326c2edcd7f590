# Shape infos. Their words are: the rank, the dimensions, the strides in elements, the extras (the
# dtype and flags), the element-wise stride, and the order letter.

cdef enum:
    EMPTY_FLAG = 8
    C_LETTER = 99
    FORTRAN_LETTER = 102

cdef dict interned = {}  # A weak reference to each live shape info, by its key.
cdef object interning = object()  # Its critical section guards `interned` and `idle_words`.
cdef dict extras_by_class = {}
cdef dict dtypes_by_spelling = {}


@cython.no_gc
cdef class ShapeInfo:
    cdef object __weakref__
    cdef bytes packed_words
    cdef readonly cnp.dtype _dtype
    cdef object key, reference
    cdef object operand  # What ``infer`` has made of it, if anything.

    def __dealloc__(self):
        if self.reference is not None:
            with cython.critical_section(interning):
                # Another thread may have put an equal one in its place.
                if interned.get(self.key) is self.reference:
                    del interned[self.key]

    cdef inline const int64_t* word_array(self) except NULL:
        if self.packed_words is None:
            raise TypeError("this ShapeInfo was not made by its constructor")
        return <const int64_t*>PyBytes_AS_STRING(self.packed_words)

    @staticmethod
    def _intern(tuple words not None, cnp.dtype dtype not None, /):
        """Both backends keep their shape infos in one table, so that equal ones are one object."""
        return interned_info(pack_words(words), dtype, extras_of(dtype) != 0)

    @property
    def _words(self):
        return tuple_of(self.word_array(), 2 * self.word_array()[0] + 4)

    @property
    def shape(self):
        return tuple_of(self.word_array() + 1, self.word_array()[0])


@cython.final
@cython.internal
cdef class WordBuffer:
    """Acquiring a memoryview costs more than making a shape info, so one is kept between calls."""

    cdef int64_t[::1] words

    def __cinit__(self):
        self.words = np.empty(2 * MAX_RANK + 4, np.int64)


cdef WordBuffer idle_words = None


cdef void complete_words(int64_t[::1] words, bint is_dense) noexcept nogil:
    """Work out the element-wise stride, the empty flag, and the strides of a dense array."""
    cdef Py_ssize_t k, axis, rank = words[0]
    cdef int64_t stride = 1
    for k in range(rank):
        if words[1 + k] == 0:
            for axis in range(rank):
                words[1 + rank + axis] = 0
            words[2 * rank + 1] |= EMPTY_FLAG
            words[2 * rank + 2] = 0
            return
    for k in range(rank if is_dense else 0):
        axis = k if words[2 * rank + 3] == FORTRAN_LETTER else rank - 1 - k
        words[1 + rank + axis] = stride
        stride *= words[1 + axis]
    words[2 * rank + 2] = walking_stride(words, rank - 1, -1) or walking_stride(words, 0, 1)


cdef int64_t walking_stride(int64_t[::1] words, Py_ssize_t first, int step) noexcept nogil:
    """The one stride that visits every element, taking the axes from ``first`` on; else 0."""
    cdef Py_ssize_t k, axis, rank = words[0]
    cdef int64_t stride = 1
    cdef uint64_t expected = 0
    cdef bint has_begun = False
    for k in range(rank):
        axis = first + k * step
        if words[1 + axis] == 1:
            continue
        if not has_begun:
            stride, has_begun = words[1 + rank + axis], True
        elif <uint64_t>words[1 + rank + axis] != expected:
            return 0
        expected = <uint64_t>words[1 + rank + axis] * <uint64_t>words[1 + axis]
    return stride


cdef int64_t extras_of(cnp.dtype dtype) except -1:
    """The dtype's bits of the extras word; 0 if libnd4j lacks it."""
    if has_fields(dtype):
        return 0
    extras = extras_by_class.get(type(dtype))
    if extras is None:
        row = row_of(dtype)
        extras = extras_by_class[type(dtype)] = (row and row.extras) or 0
    return extras


cdef bytes pack_words(tuple words):
    cdef bytes packed = PyBytes_FromStringAndSize(NULL, 8 * len(words))
    if not words or len(words) != 2 * words[0] + 4:
        raise ValueError("a shape info has 2 x rank + 4 words")
    for k in range(len(words)):
        (<int64_t*>PyBytes_AS_STRING(packed))[k] = words[k]
    return packed


cdef ShapeInfo interned_info(bytes packed_words, cnp.dtype dtype, bint words_name_dtype):
    cdef ShapeInfo info
    key = packed_words if words_name_dtype else (packed_words, dtype)
    with cython.critical_section(interning):
        reference = interned.get(key)
    if reference is not None and (found := reference()) is not None:
        return <ShapeInfo>found
    info = <ShapeInfo>new_instance(ShapeInfo, shape_info_class, ())
    info.packed_words, info._dtype, info.key = packed_words, dtype, key
    info.reference = PyWeakref_NewRef(info, None)
    with cython.critical_section(interning):
        # Allocating may have run a finalizer or another thread, which made the same one.
        reference = interned.setdefault(key, info.reference)
        found = info if reference is info.reference else reference()
        if found is None:
            found, interned[key] = info, info.reference
    return <ShapeInfo>found


cdef ShapeInfo build_info(
    int rank, const int64_t* shape, const int64_t* strides, cnp.dtype dtype, bint is_fortran,
    bint is_shapeless,
):
    """The dtype is native. The strides count elements, and are NULL for a dense array."""
    global idle_words
    cdef WordBuffer buffer
    cdef int64_t extras = extras_of(dtype)
    with cython.critical_section(interning):
        buffer, idle_words = idle_words, None
    if buffer is None:
        buffer = WordBuffer()
    with nogil:
        buffer.words[0] = rank
        for axis in range(rank):
            buffer.words[1 + axis] = shape[axis]
            buffer.words[1 + rank + axis] = strides[axis] if strides else 0
        buffer.words[2 * rank + 1] = extras | EMPTY_FLAG * is_shapeless
        buffer.words[2 * rank + 3] = FORTRAN_LETTER if is_fortran and rank else C_LETTER
        complete_words(buffer.words, strides == NULL)
    packed_words = PyBytes_FromStringAndSize(<char*>&buffer.words[0], 8 * (2 * rank + 4))
    with cython.critical_section(interning):
        idle_words = buffer
    return interned_info(packed_words, dtype, extras != 0)


cdef describe_layout(
    int rank, const int64_t* shape, const int64_t* byte_strides, cnp.dtype dtype, bint has_letter_f,
    bint is_shapeless,
):
    """The shape info of a strided view; None if its strides are not whole elements."""
    cdef int64_t strides[MAX_RANK]
    cdef int64_t item = max(dtype.itemsize, 1)
    cdef bint is_fortran = is_fortran_order(rank, shape, byte_strides, has_letter_f)
    if rank > MAX_RANK:
        return None
    for axis in range(rank):
        strides[axis] = byte_strides[axis] // item
        if strides[axis] * item != byte_strides[axis]:
            return None
    if not is_native(dtype):
        dtype = native(dtype)
    return build_info(0 if is_shapeless else rank, shape, strides, dtype, is_fortran, is_shapeless)


cdef cnp.dtype dtype_meant_by(spelling):
    """A native dtype; None if the spelling is one for the twin to read or refuse."""
    if isinstance(spelling, cnp.dtype):
        return <cnp.dtype>spelling if is_native(spelling) and spelling.subdtype is None else None
    if type(spelling) is not str and type(spelling) is not type:
        return None
    dtype = dtypes_by_spelling.get(spelling)
    if dtype is None:
        try:
            dtype = as_dtype(spelling)
        except TypeError:
            return None
        if row_of(dtype) is not None and not has_fields(dtype):  # These are few and immutable.
            dtypes_by_spelling[spelling] = dtype
    return <cnp.dtype>dtype


@cython.binding(True)
def new_shape_info(cls, shape, dtype, order="c"):
    cdef int64_t dimensions[MAX_RANK]
    cdef cnp.dtype known = dtype_meant_by(dtype) if is_active() else None
    cdef Py_UCS4 letter = (<str>order)[0] if type(order) is str and len(<str>order) == 1 else 0
    cdef int rank = -1 if known is None else read_shape(dimensions, shape, known.itemsize)
    if rank < 0 or letter not in "cCfF":
        return twins["ShapeInfo.__new__"](cls, shape, dtype, order)
    return build_info(rank, dimensions, NULL, known, letter in "fF", False)


special_forms["ShapeInfo.__new__"] = staticmethod(new_shape_info)
