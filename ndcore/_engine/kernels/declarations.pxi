# The table of kernels, and the types that they take.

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
        FLOAT8_E5M2 "NUMBER_FLOAT8_E5M2"
        FLOAT8_E4M3FNUZ "NUMBER_FLOAT8_E4M3FNUZ"
        FLOAT8_E5M2FNUZ "NUMBER_FLOAT8_E5M2FNUZ"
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

    ctypedef struct Carry:
        char* end

    ctypedef void (*Pass)(char*, const char*, int64_t, const char*, const char*) noexcept nogil

    ctypedef bint (*RangeTest)(const char*, int64_t, int64_t, int64_t) noexcept nogil

    ctypedef struct LookupAxis:
        int64_t count, target, source, table

    ctypedef struct Kernels:
        int64_t vector_bytes, window_bytes
        void (*move_strided)(char*, int64_t, const char*, int64_t, int64_t, int64_t) noexcept nogil
        void (*move_grid)(const Grid*, const Grid*, int64_t, int64_t, int64_t) noexcept nogil
        void (*spread)(
            char*, int64_t, const char*, int64_t, int64_t, int64_t, int64_t
        ) noexcept nogil
        RangeTest* all_within
        void (*repeat_items)(
            char*, int64_t, int64_t, const char*, int64_t, const int64_t*, int64_t
        ) noexcept nogil
        void (*look_up)(
            char*, const char*, const char*, const LookupAxis*, int64_t, int64_t, bint
        ) noexcept nogil
        bint (*add_offsets)(
            int64_t*, const int64_t*, int64_t, int64_t, int64_t, int64_t, bint
        ) noexcept nogil
        void (*move_run)(char*, const char*, int64_t, Prefetch*) noexcept nogil
        void (*stream_run)(char*, const char*, int64_t, Prefetch*, Carry*) noexcept nogil
        void (*transpose)(
            const Grid*, const Grid*, int64_t, int64_t, int64_t, Prefetch*
        ) noexcept nogil
        void (*transpose_matrix)(const Matrix*, int64_t) noexcept nogil
        void (*stream_matrix)(const Matrix*, int64_t, int64_t, char*) noexcept nogil
        void (*shuffle)(
            const Shuffle*, char*, const int64_t*, const char*, int64_t, bint
        ) noexcept nogil
        Pass* swap_bytes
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
    void prefetch_lines(Prefetch* ahead, int64_t lines)
    void flush_carry(Carry* carry)
