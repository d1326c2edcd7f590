# The instruction set in use. A program keeps the one under which it was planned.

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


cdef void find_levels():
    for k in range(LEVELS):
        kernels_by_level[k] = ndcore_kernels(k)
    cap_simd("avx512")


find_levels()
