# Cython's view of the table of kernels, and of the types that they take. The headers explain them.

cdef extern from "kernels/kernels.h" nogil:
    enum:
        SQUARE_BYTES, MAX_TERMS, MAX_SHARED, SKIP_BYTE
        PORTABLE, LEVELS
        INT8 "NUMBER_INT8"
        INT16 "NUMBER_INT16"
        INT32 "NUMBER_INT32"
        INT64 "NUMBER_INT64"
        UINT8 "NUMBER_UINT8"
        UINT16 "NUMBER_UINT16"
        UINT32 "NUMBER_UINT32"
        UINT64 "NUMBER_UINT64"
        FLOAT32 "NUMBER_FLOAT32"
        FLOAT64 "NUMBER_FLOAT64"
        FLOAT16 "NUMBER_FLOAT16"
        BFLOAT16 "NUMBER_BFLOAT16"
        BOOLEAN "NUMBER_BOOLEAN"
        FLOAT8_E4M3FN "NUMBER_FLOAT8_E4M3FN"
        FLOAT8_E8M0FNU "NUMBER_FLOAT8_E8M0FNU"
        NO_FACTORS, ONE_FACTOR, FACTOR_EACH

    ctypedef struct Grid:
        char* base
        const int64_t* rows
        const int64_t* columns

    ctypedef struct Matrix:
        char* target
        const char* source
        int64_t target_stride, source_stride, rows, columns

    int64_t items_late(const char* start, int64_t stride, int64_t item)

    enum:
        BAND_LINES, SLIVER_ROWS, SLIVER_STEP, SLIVER_PITCH, STAGED_PITCH

    ctypedef struct SliverBand:
        uintptr_t target
        const int64_t* rows
        const char* slivers[BAND_LINES + 1]
        char* staged
        int64_t row_count, pairs, lines, start, stop, next, turns, due, period
        bint is_first, is_last, is_aligned, has_ends

    ctypedef struct RunsAhead:
        const char** runs
        int64_t length, step, wanted, fetched

    ctypedef struct Shuffle:
        int64_t groups, outputs, terms, source_step, target_step, ahead, batch
        int64_t* rows
        int64_t* columns
        int64_t* windows
        uint8_t* masks

    ctypedef struct Prefetch:
        uintptr_t next, end, base
        const int64_t* runs
        const int64_t* runs_end
        int64_t run_bytes
        bint is_shared

    ctypedef struct Carry:
        char* end

    ctypedef void (*Pass)(char*, const char*, int64_t, const char*, const char*) nogil
    ctypedef void (*StridedSwap)(char*, int64_t, const char*, int64_t, int64_t) nogil
    ctypedef bint (*RangeTest)(const char*, int64_t, int64_t, int64_t) nogil

    ctypedef struct LookupAxis:
        int64_t count, target, source, table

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
        void (*blocks)(const PixelLoop*, const PixelPattern*, const PixelArea*) nogil
        int block
        bint can_stream

    ctypedef struct FusedKernels:
        bint (*choose)(PixelLoop*, int64_t) nogil
        void (*set_masks)(PixelPattern*, const PixelLoop*) nogil
        void (*set_factors)(PixelPattern*, const PixelLoop*, const float*, const float*) nogil
        bint (*set_table)(PixelPattern*, const PixelLoop*, const char*, int64_t) nogil

    enum:
        PACKED_INT4, PACKED_UINT4, SCALE_GROUP, WIDE_GROUP, CODEBOOK_LENGTH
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

    ctypedef void (*Encode)(char*, const char*, int64_t, const float*, int, uintptr_t) nogil
    ctypedef void (*Decode)(char*, const char*, int64_t, const Scaling*, Lines*) nogil
    ctypedef void (*Measure)(uint32_t*, const char*, int64_t, int64_t, uintptr_t) nogil

    ctypedef struct QuantizingKernels:
        Decode** dequantize
        Encode*** quantize
        Measure* measure
        bint (*choose_scales)(float*, uint8_t*, const uint32_t*, int64_t, int) nogil
        void (*spread_scales)(float*, const float*, int64_t, int64_t, int64_t) nogil
        bint (*inspect_scales)(float*, int64_t) nogil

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

    ctypedef struct SelectingKernels:
        bint (*take)(const IndexedMove*) nogil
        bint (*put)(const IndexedMove*) nogil
        bint (*put_part)(const IndexedMove*, int64_t, int64_t) nogil
        void (*select)(char*, const char*, const char*, const char*, int64_t, int64_t) nogil
        int64_t (*pack)(char*, const char*, int64_t) nogil
        int64_t (*count)(const char*, int64_t) nogil
        void (*compress)(char*, const char*, const char*, int64_t, int64_t) nogil
        void (*locate)(char*, const char*, int64_t, int64_t, const int64_t*, int64_t) nogil

    ctypedef struct Kernels:
        int64_t vector_bytes, window_bytes
        void (*move_long)(char*, const char*, int64_t) nogil
        void (*move_strided)(char*, int64_t, const char*, int64_t, int64_t, int64_t) nogil
        void (*move_grid)(const Grid*, const Grid*, int64_t, int64_t, int64_t) nogil
        void (*spread)(char*, int64_t, const char*, int64_t, int64_t, int64_t, int64_t) nogil
        RangeTest* all_within
        void (*repeat_items)(
            char*, int64_t, int64_t, const char*, int64_t, const int64_t*, int64_t
        ) nogil
        void (*look_up)(
            char*, const char*, const char*, const LookupAxis*, int64_t, int64_t, bint
        ) nogil
        bint (*add_offsets)(
            int64_t*, const int64_t*, int64_t, int64_t, int64_t, int64_t, bint
        ) nogil
        void (*move_run)(char*, const char*, int64_t, Prefetch*) nogil
        void (*stream_run)(char*, const char*, int64_t, Prefetch*, Carry*) nogil
        void (*transpose)(const Grid*, const Grid*, int64_t, int64_t, int64_t, Prefetch*) nogil
        void (*transpose_matrix)(const Matrix*, int64_t) nogil
        void (*transpose_diagonals)(const Matrix*, int64_t) nogil
        void (*stream_matrix)(const Matrix*, int64_t, int64_t, char*) nogil
        void (*fill_sliver)(char*, const char**, int64_t, int64_t, RunsAhead*, SliverBand*) nogil
        void (*finish_band)(SliverBand*, int64_t) nogil
        void (*shuffle)(const Shuffle*, char*, const int64_t*, const char*, int64_t, bint) nogil
        Pass* swap_bytes
        StridedSwap* swap_strided
        void (*swap_grid)(const Grid*, const Grid*, int64_t, int64_t, int64_t, int64_t) nogil
        Pass** to_integer
        Pass* to_boolean
        Pass*** to_float
        Pass*** from_float
        Pass** scale_to_integer
        Pass* scale_in_place
        Pass* round_to_odd
        Pass** casts
        FusedKernels fused
        QuantizingKernels quantizing
        SelectingKernels selecting

    const Kernels* ndcore_kernels(int level)
    void ndcore_prepare_tables()
    void prefetch_lines(Prefetch* ahead, int64_t lines)
    void flush_carry(Carry* carry)
