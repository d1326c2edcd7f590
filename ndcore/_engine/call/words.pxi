# Words is a list of integers. It starts in the caller's memory, and moves to the heap as it grows.

cdef struct Words:
    int64_t* at
    Py_ssize_t count, room
    bint is_on_heap


cdef inline void start_words(Words* words, int64_t* memory, Py_ssize_t room) noexcept:
    words.at, words.count, words.room, words.is_on_heap = memory, 0, room, False


cdef int grow_words(Words* words, Py_ssize_t extra) except -1:
    cdef Py_ssize_t room = max(2 * words.room + extra, 60)
    cdef void* grown = PyMem_Realloc(words.at if words.is_on_heap else NULL, 8 * room)
    if grown == NULL:
        raise MemoryError()
    if words.count and not words.is_on_heap:
        copy_bytes(grown, words.at, 8 * words.count)
    words.at, words.room, words.is_on_heap = <int64_t*>grown, room, True
    return 0


cdef inline int64_t* extend(Words* words, Py_ssize_t extra) except NULL:
    """Return room for more words. The pointer is valid until the next call."""
    if words.count + extra >= words.room:
        grow_words(words, extra)
    words.count += extra
    return words.at + words.count - extra


cdef inline int append(Words* words, int64_t word) except -1:
    extend(words, 1)[0] = word
    return 0


cdef inline void release_words(Words* words) noexcept:
    if words.is_on_heap:
        PyMem_Free(words.at)
    start_words(words, NULL, 0)


cdef inline uint64_t hash_words(uint64_t digest, const Words* words) noexcept:
    for k in range(words.count):
        digest = digest * 31 + <uint64_t>words.at[k]
    return digest * <uint64_t>0x9E3779B97F4A7C15
