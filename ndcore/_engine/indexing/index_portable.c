#include "indexing.h"

#define TABLE ndcore_index_portable
#include "index_table.h"

extern const IndexKernels ndcore_index_neon, ndcore_index_avx2, ndcore_index_avx512;

const IndexKernels *ndcore_index_kernels(int level) {
#if defined(ON_X86)
    if (level == AVX2) return &ndcore_index_avx2;
    if (level == AVX512) return &ndcore_index_avx512;
#elif defined(ON_ARM)
    if (level == NEON) return &ndcore_index_neon;
#endif
    return &ndcore_index_portable;
}
