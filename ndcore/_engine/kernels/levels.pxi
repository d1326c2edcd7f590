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


ndcore_prepare_tables()
for level in range(LEVELS):
    kernels_by_level[level] = ndcore_kernels(level)
cap_simd(LEVEL_NAMES[LEVELS - 1])
