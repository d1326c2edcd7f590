# Cython's view of the runtime, whose headers explain each name, and some shared arithmetic.

cdef extern from "simd/platform.h" nogil:
    enum:
        LINE
    int64_t shared_load(int64_t* cell)
    int64_t shared_add(int64_t* cell, int64_t n)
    int64_t shared_swap(int64_t* cell, int64_t n)
    bint shared_replace(int64_t* cell, int64_t expected, int64_t n)
    void prefetch_line(uintptr_t address)
    void finish_streaming()
    int64_t round_up(int64_t amount, int64_t unit)

cdef extern from "runtime/pool.h" nogil:
    enum:
        TUNING_COUNT, MAX_THREADS, NO_MEMORY, BAD_DATA

    ctypedef struct Thresholds:
        int64_t plain_elements, tile_bytes, tile_stretch, stream_bytes, ordered_stream_bytes
        int64_t thread_bytes, strip_rows, strip_item

    ctypedef struct Tuning:
        const char* name
        Thresholds thresholds

    ctypedef struct Work:
        int64_t tiles, most_threads, scratch_bytes

    ctypedef struct Chunk:
        int64_t first, stop
        char* scratch

    const Tuning* TUNINGS
    Thresholds thresholds
    int64_t thread_limit
    Work plan_work(int64_t tiles, int64_t bytes, bint rearranges, int64_t scratch_bytes)
    int threads_for(const Work*)
    int parallel_for(const Work*, int (*run)(void*, Chunk) noexcept nogil, void* context)
    void forget_pool()

cdef extern from "runtime/axes.h" nogil:
    enum:
        SOURCE, TARGET, SCALE, OFFSET, OPERANDS, MAX_AXES
    const int64_t LISTED

    ctypedef struct Axis:
        int64_t extent, tile, block, label
        int64_t stride[OPERANDS]

    ctypedef struct Nest:
        int rank
        bint joins_remainder
        int64_t shift[OPERANDS]
        Axis axes[MAX_AXES]

    ctypedef struct Operands:
        char* base[OPERANDS]
        const int64_t* listed[OPERANDS]

    ctypedef struct Cursor:
        const Axis* axes
        int rank
        int64_t index[MAX_AXES]

    ctypedef struct Tile:
        const Nest* nest
        char* base[OPERANDS]
        int64_t start[MAX_AXES]
        int64_t count[MAX_AXES]

    Axis new_axis(int64_t extent, int64_t source, int64_t target)
    bint is_listed(const Axis*)
    void clear_nest(Nest*)
    void append_axis(Nest*, Axis)
    void add_axis(Nest*, Axis)
    void add_paired_axes(Nest*, int rank, const int64_t*, const int64_t*, const int64_t*)
    int64_t size_of(const Axis*, int rank)
    bint is_dense(const Axis*, int rank, int operand, int64_t item)
    void flip_axis(Nest*, Axis*)
    void sort_axes(Axis*, int rank, int operand)
    void merge_axes(Nest*)
    void order_by_target(Nest*)
    void seek(Cursor*, const Axis*, int rank, int64_t position)
    int64_t run_length(const Cursor*, int64_t most)
    void advance(Cursor*, int64_t count)
    int64_t offset_at(const Cursor*, int operand, const int64_t* listed)
    void list_offsets(int64_t*, const Axis*, int, int, const int64_t*, int64_t, int64_t)
    void cut_tiles(Nest*, int64_t elements)
    int64_t count_tiles(const Nest*)
    void start_tiles(Tile*, const Nest*, const Operands*, int64_t first, int64_t stop)
    bint next_tile(Tile*)


cdef inline int64_t ceiling(int64_t amount, int64_t unit) noexcept nogil:
    return (amount - 1) // unit + 1 if amount else 0


cdef inline bint is_word(int64_t size, int64_t widest) noexcept nogil:
    return size <= widest and not size & (size - 1)


cdef inline bint same_words(const int64_t* one, const int64_t* other, int64_t count) noexcept nogil:
    for k in range(count):
        if one[k] != other[k]:
            return False
    return True


cdef inline char* line_aligned(char* memory) noexcept nogil:
    return memory + (LINE - <uintptr_t>memory % LINE) % LINE


cdef inline void* carve(char* memory, int64_t* used, int64_t size) noexcept nogil:
    """Take the next whole lines of a scratch area. Without memory, this only counts them."""
    cdef int64_t start = used[0]
    used[0] += (size + LINE - 1) & -LINE
    return memory + start if memory else NULL
