# The names of the separate tables, until the movers and steps use the one table.

cdef extern from * nogil:
    enum:
        SCALE_GRAIN "SCALE_GROUP"
        WIDE_GRAIN "WIDE_GROUP"

    ctypedef struct LowPrecision "Kernels":
        Pass** casts
        Decode** dequantize "quantizing.dequantize"
        Encode*** quantize "quantizing.quantize"
        Measure* measure "quantizing.measure"
        bint (*choose_scales "quantizing.choose_scales")(
            float*, uint8_t*, const uint32_t*, int64_t, int
        ) noexcept nogil
        void (*spread_scales "quantizing.spread_scales")(
            float*, const float*, int64_t, int64_t, int64_t
        ) noexcept nogil
        bint (*inspect_scales "quantizing.inspect_scales")(float*, int64_t) noexcept nogil
        void (*send_piece "quantizing.send_piece")(Outlet*, char*, int64_t) noexcept nogil
        void (*flush_outlet "quantizing.flush_outlet")(Outlet*) noexcept nogil

    const LowPrecision* low_precision_kernels "ndcore_kernels"(int)
    const Kernels* ndcore_index_kernels "ndcore_kernels"(int)

ctypedef Kernels IndexKernels


cdef const FusedKernels* ndcore_fused_kernels(int simd_level) noexcept nogil:
    return &ndcore_kernels(simd_level).fused if simd_level != PORTABLE else NULL


cdef void ndcore_look_up(
    char* target, const char* source, const char* table, const LookupAxis* axes,
    int64_t entry_size, int64_t index_size, bint is_swapped,
) noexcept nogil:
    ndcore_kernels(PORTABLE).look_up(
        target, source, table, axes, entry_size, index_size, is_swapped
    )
