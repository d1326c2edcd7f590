# The kernels for numbers of 8 and 4 bits.

from libc.stdint cimport uint32_t

cdef extern from "kernels/quantizing/quantizing.h" nogil:
    enum:
        PACKED_INT4, PACKED_FLOAT4, PACKED_UINT4, SCALE_GROUP, WIDE_GROUP, CODEBOOK_LENGTH
        SCALE_EACH, SHARED_SCALES, EXACT_SCALES, WIDE_SCALES

    ctypedef struct Lines:
        char* target
        const char* source
        int64_t count

    ctypedef struct Scaling:
        const float* scales
        const float* zero_points
        const float* codebook
        int sharing

    ctypedef void (*Encode)(
        char*, const char*, int64_t, const float*, int, uintptr_t
    ) noexcept nogil
    ctypedef void (*Decode)(char*, const char*, int64_t, const Scaling*, Lines*) noexcept nogil
    ctypedef void (*Measure)(uint32_t*, const char*, int64_t, int64_t) noexcept nogil

    ctypedef struct QuantizingKernels:
        Decode** dequantize
        Encode*** quantize
        Measure* measure
        bint (*choose_scales)(float*, uint8_t*, const uint32_t*, int64_t, int) noexcept nogil
        void (*spread_scales)(float*, const float*, int64_t, int64_t, int64_t) noexcept nogil
        bint (*inspect_scales)(float*, int64_t) noexcept nogil

    void ndcore_prepare_recodings()

ndcore_prepare_recodings()
