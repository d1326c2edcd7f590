# The single-loop kernels.

cdef extern from "kernels/fused/fused.h" nogil:
    enum:
        FUSED_CHANNELS, FEW_CHANNELS, PATTERN_BYTES "sizeof(PixelPattern)"
        TO_PLANES, FROM_PLANES, BETWEEN_PIXELS
        KEEPS_BITS, CONVERTS, LOOKS_UP

    ctypedef struct PixelArea:
        char* target
        const char* source
        int64_t planes[FUSED_CHANNELS]
        int64_t pixels, rows, layers, source_row, target_row, source_layer, target_layer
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
