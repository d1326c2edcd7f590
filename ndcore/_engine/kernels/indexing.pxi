# The two steps that read numbers from an array, and find the source's blocks by them.

cdef extern from "indexing/indexing.h" nogil:
    ctypedef bint (*RangeTest)(const char*, int64_t, int64_t, int64_t) noexcept nogil

    ctypedef struct IndexKernels:
        RangeTest* all_within
        void (*repeat_items)(
            char*, int64_t, int64_t, const char*, int64_t, const int64_t*, int64_t
        ) noexcept nogil
        bint (*take_items)(
            char*, const char*, int64_t, const int64_t*, int64_t, int64_t, int64_t, int64_t
        ) noexcept nogil

    const IndexKernels* ndcore_index_kernels(int)
