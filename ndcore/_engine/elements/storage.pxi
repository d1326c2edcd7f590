# Flat buffers and shape-info words.

cdef enum:
    EMPTY_BIT = 8
    FORTRAN_LETTER = 102


def memcpy(uint8_t[::1] target not None, Py_ssize_t start, const uint8_t[::1] source not None, /):
    cdef Py_ssize_t length = source.shape[0]
    if not 0 <= start <= target.shape[0] - length:
        raise ExtentError("the copy would leave its buffer")
    if length:
        with nogil:
            memmove(&target[start], &source[0], length)


def shape_words(shape, strides, int64_t extras, int64_t order, /):
    cdef Py_ssize_t rank = len(shape)
    cdef bint is_fresh = strides is None
    words = np.array([rank, *shape, *([0] * rank if is_fresh else strides), extras, 0, order], "i8")
    cdef int64_t[::1] view = words
    if view.shape[0] != 2 * rank + 4:
        raise ExtentError("needs one stride for each axis")
    with nogil:
        complete_words(view, is_fresh)
    return tuple(words.tolist())


cdef void complete_words(int64_t[::1] words, bint is_fresh) noexcept nogil:
    cdef Py_ssize_t k, axis, rank = words[0]
    cdef int64_t stride = 1
    for k in range(rank):
        if words[1 + k] == 0:
            for axis in range(rank):
                words[1 + rank + axis] = 0
            words[2 * rank + 1] |= EMPTY_BIT
            return
    for k in range(rank if is_fresh else 0):
        axis = k if words[2 * rank + 3] == FORTRAN_LETTER else rank - 1 - k
        words[1 + rank + axis] = stride
        stride *= words[1 + axis]
    words[2 * rank + 2] = walking_stride(words, rank - 1, -1) or walking_stride(words, 0, 1)


cdef int64_t walking_stride(const int64_t[::1] words, Py_ssize_t first, int step) noexcept nogil:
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
