# The single-loop kernels.

cdef extern from "fused/fused.h" nogil:
    enum:
        FUSED_CHANNELS, PATTERN_BYTES
        TO_PLANES, FROM_PLANES, BETWEEN_PIXELS
        KEEPS_BITS, CONVERTS, LOOKS_UP

    ctypedef struct PixelArea:
        char* target
        const char* source
        int64_t planes[FUSED_CHANNELS]
        int64_t pixels, rows, sheets, source_row, target_row, source_sheet, target_sheet
        int64_t source_ahead, target_ahead
        bint streams

    ctypedef struct PixelPattern:
        pass

    ctypedef struct PixelLoop:
        int form, stage, channels, source_number, target_number, source_size, target_size
        bint swaps, scales, nearest
        int64_t pixel_stride, channel_stride
        void (*blocks)(const PixelLoop*, const PixelPattern*, const PixelArea*) noexcept nogil
        int block
        bint can_stream

    ctypedef struct FusedKernels:
        bint (*choose)(PixelLoop*, int64_t) noexcept nogil
        void (*set_masks)(PixelPattern*, const PixelLoop*) noexcept nogil
        void (*set_factors)(
            PixelPattern*, const PixelLoop*, const float*, const float*
        ) noexcept nogil
        bint (*set_table)(PixelPattern*, const PixelLoop*, const char*, int64_t) noexcept nogil

    ctypedef struct LookupAxis:
        int64_t count, target, source, table

    const FusedKernels* ndcore_fused_kernels(int)
    void ndcore_look_up(char*, const char*, const char*, const LookupAxis*, int64_t, int64_t, bint)
