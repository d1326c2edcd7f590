# The instruction set, thread count and thresholds. A plan keeps those it was compiled under,
# except for the thread count, which each call reads.

cdef enum:
    MAX_THREADS = 256

cdef struct Thresholds:
    int64_t plain_elements  # a copy of at most this many items is not worth cutting into tiles
    int64_t tile_bytes  # a transposed tile, which should fit the second-level cache twice over
    int64_t tile_stretch  # a streamed transpose's tile has this many times the rows
    int64_t stream_bytes  # a target of this size would not stay in cache, so stores bypass it
    int64_t ordered_stream_bytes  # the same, where both sides are walked nearly in order
    int64_t thread_bytes  # the least work that pays for waking a thread
    int64_t strip_rows  # of the source, in a transpose that streams from registers; 0 for none
    int64_t strip_item  # the narrowest items that are streamed so

cdef dict GENERIC_TUNING = Thresholds(64, 128 << 10, 1, 12 << 20, 12 << 20, 256 << 10, 0, 4)

# All that the engine does differently for a kind of CPU. Any CPU can run any row.
cdef dict TUNINGS = {
    "generic": GENERIC_TUNING,
    "skylake-server": GENERIC_TUNING | {
        # Its last cache is nearly as slow as memory, and its streaming stores slower than others.
        "stream_bytes": 3 << 20,
        "ordered_stream_bytes": INT64_MAX,
        # It fetches ahead well only along longer runs of the source.
        "tile_stretch": 4,
    },
    "icelake": GENERIC_TUNING | {"strip_rows": 16, "strip_item": 1},
    "zen": GENERIC_TUNING | {"strip_rows": 16},
    "zen-avx512": GENERIC_TUNING | {"strip_rows": 32},
}

cdef Thresholds thresholds
cdef str tuning_name
cdef int64_t thread_limit = 1
cdef int level = PORTABLE
cdef const Kernels* kernels_by_level[LEVELS]
cdef tuple LEVEL_NAMES = ("portable", "neon", "avx2", "avx512")


def simd_level():
    return LEVEL_NAMES[level]


def simd_levels():
    """The levels that this CPU can run, the best last."""
    return [LEVEL_NAMES[k] for k in range(LEVELS) if kernels_by_level[k] != NULL]


def cap_simd(name, /):
    """Use the best level that is not above this one."""
    global level
    cdef int best = LEVEL_NAMES.index(name)
    while kernels_by_level[best] == NULL:
        best -= 1
    level = best


def set_threads(int64_t count, /):
    shared_swap(&thread_limit, max(1, min(count, MAX_THREADS)))


def tuning():
    return tuning_name


def tunings():
    return list(TUNINGS)


def use_tuning(name, /):
    global thresholds, tuning_name
    thresholds, tuning_name = TUNINGS[name], name


def get_thresholds():
    return thresholds


def set_thresholds(changes, /):
    global thresholds
    thresholds = get_thresholds() | changes


cdef void detect_cpu():
    # Once, because a virtual machine takes microseconds to answer for its CPU.
    for k in range(LEVELS):
        kernels_by_level[k] = ndcore_kernels(k)
    cap_simd("avx512")
    use_tuning(ndcore_cpu_kind().decode())


detect_cpu()
