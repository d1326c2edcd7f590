# The kernels for numbers of 8 and 4 bits.

from libc.stdint cimport uint32_t

cdef extern from "quantizing/low_precision.h" nogil:
    enum:
        PACKED_INT4, PACKED_FLOAT4, CODE_FORMATS, SCALE_GRAIN

    ctypedef void (*Coder)(char*, const char*, int64_t, const float*, int) noexcept nogil
    ctypedef void (*Measure)(uint32_t*, const char*, int64_t, int64_t) noexcept nogil

    ctypedef struct LowPrecision:
        Pass** casts
        Coder** dequantize
        Coder*** quantize
        Measure* measure
        bint (*choose_scales)(float*, uint8_t*, const uint32_t*, int64_t, int) noexcept nogil
        void (*spread_scales)(float*, const float*, int64_t, int64_t, int64_t) noexcept nogil
        void (*shorten_nans)(float*, int64_t) noexcept nogil

    const LowPrecision* low_precision_kernels(int)
