# The kernels that move items by an array of indices, or of flags.

cdef extern from "kernels/selecting/selecting.h" nogil:
    enum:
        MAX_LOCATED_RANK

    ctypedef struct IndexedAxis:
        int64_t count, plain, indexed, indices

    ctypedef struct IndexedMove:
        char* plain
        char* indexed
        const char* indices
        IndexedAxis columns, rows
        int64_t item, depth, coordinate_stride
        const int64_t* extents
        const int64_t* strides
        bint wraps

    ctypedef struct CompressPatterns:
        uint8_t by_flags[256][16]

    ctypedef struct SelectingKernels:
        bint (*take)(const IndexedMove*) noexcept nogil
        bint (*put)(const IndexedMove*) noexcept nogil
        bint (*put_part)(const IndexedMove*, int64_t, int64_t) noexcept nogil
        void (*select)(
            char*, const char*, const char*, const char*, int64_t, int64_t
        ) noexcept nogil
        int64_t (*pack)(char*, const char*, int64_t) noexcept nogil
        int64_t (*count)(const char*, int64_t) noexcept nogil
        void (*compress)(
            char*, const char*, const char*, int64_t, const CompressPatterns*, int64_t
        ) noexcept nogil
        void (*locate)(char*, const char*, int64_t, int64_t, const int64_t*, int64_t) noexcept nogil
