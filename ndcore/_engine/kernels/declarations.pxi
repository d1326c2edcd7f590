# Everything that is declared in C: our kernels, and the few outside calls that Cython lacks.

cdef extern from "kernels/kernels.h" nogil:
    enum:
        LINE, SQUARE_BYTES, MAX_TERMS, MAX_SHARED, SKIP_BYTE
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
        bint (*take_items)(
            char*, const char*, int64_t, const int64_t*, int64_t, int64_t, int64_t, int64_t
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

    const Kernels* ndcore_kernels(int level)
    const char* ndcore_cpu_kind()

    int64_t shared_load(int64_t* cell)
    int64_t shared_add(int64_t* cell, int64_t n)
    int64_t shared_swap(int64_t* cell, int64_t n)
    bint shared_replace(int64_t* cell, int64_t expected, int64_t n)
    void prefetch_line(uintptr_t address)
    void prefetch_lines(Prefetch* ahead, int64_t lines)
    void flush_carry(Carry* carry)
    void finish_streaming()
    void yield_processor()

cdef extern from "<string.h>" nogil:
    int memcmp(const void*, const void*, size_t)

cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t*)
    int fesetenv(const fenv_t*)

# Python's portable threads and locks, none of which needs the GIL.
cdef extern from "pythread.h" nogil:
    enum:
        WAIT_LOCK
    ctypedef void* PyThread_type_lock
    PyThread_type_lock PyThread_allocate_lock()
    void PyThread_free_lock(PyThread_type_lock)
    int PyThread_acquire_lock(PyThread_type_lock, int wait)
    void PyThread_release_lock(PyThread_type_lock)
    unsigned long PyThread_start_new_thread(void (*)(void*) noexcept nogil, void*)

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    const char* PyUnicode_AsUTF8AndSize(object text, Py_ssize_t* size) except NULL

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_HALF
    PyTypeObject PyArray_Type
    # These two take over a reference to the dtype.
    object PyArray_NewFromDescr(
        PyTypeObject*, cnp.dtype, int, const cnp.npy_intp*, const cnp.npy_intp*, void*, int, void*
    )
    object PyArray_Zeros(int, const cnp.npy_intp*, cnp.dtype, int)
    bint has_references "PyDataType_REFCHK"(cnp.dtype dtype)


cdef inline int64_t ceiling(int64_t amount, int64_t unit) noexcept nogil:
    return (amount - 1) // unit + 1 if amount else 0


cdef inline int64_t rounded_up(int64_t amount, int64_t unit) noexcept nogil:
    return ceiling(amount, unit) * unit


cdef inline bint is_word(int64_t size, int64_t widest) noexcept nogil:
    return size <= widest and not size & (size - 1)


cdef inline char* line_aligned(char* memory) noexcept nogil:
    return memory + (LINE - <uintptr_t>memory % LINE) % LINE


cdef void* zeroed(int64_t count, size_t size) except NULL:
    """Memory for the caller to release with ``PyMem_Free``."""
    cdef void* memory = PyMem_Calloc(max(count, 1), size)
    if memory == NULL:
        raise MemoryError()
    return memory
