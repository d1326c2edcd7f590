/* What needs no vectors: the choice of a level's kernels, and lookups of one entry at a time. */

#include "fused.h"

extern const FusedKernels ndcore_fused_neon, ndcore_fused_avx2, ndcore_fused_avx512;

const FusedKernels *ndcore_fused_kernels(int level) {
#if defined(ON_X86)
    if (level == AVX2) return &ndcore_fused_avx2;
    if (level == AVX512) return &ndcore_fused_avx512;
#elif defined(ON_ARM)
    if (level == NEON) return &ndcore_fused_neon;
#endif
    return NULL;
}

enum IndexKind { ONE_BYTE, TWO_BYTES, SWAPPED_BYTES };

#define TOGETHER 4 /* indices that are read before any of their entries is written */

INLINE int64_t index_at(const char *at, int kind) {
    uint16_t index;
    if (kind == ONE_BYTE) return (uint8_t)*at;
    memcpy(&index, at, sizeof index);
    return kind == TWO_BYTES ? index : (uint16_t)(index << 8 | index >> 8);
}

INLINE void look_up_rows(char *target, const char *source, const char *table,
                         const LookupAxis inner, const LookupAxis outer, int64_t size, int kind) {
    for (int64_t row = 0; row < outer.count; row++) {
        char *const to = target + row * outer.target;
        const char *const from = source + row * outer.source;
        const char *const entries = table + row * outer.table;
        int64_t k = 0;
        for (; k + TOGETHER <= inner.count; k += TOGETHER) {
            int64_t index[TOGETHER];
            UNROLLED for (int j = 0; j < TOGETHER; j++)
                index[j] = index_at(from + (k + j) * inner.source, kind);
            UNROLLED for (int j = 0; j < TOGETHER; j++)
                memcpy(to + (k + j) * inner.target,
                       entries + (k + j) * inner.table + index[j] * size, size);
        }
        for (; k < inner.count; k++) {
            const int64_t index = index_at(from + k * inner.source, kind);
            memcpy(to + k * inner.target, entries + k * inner.table + index * size, size);
        }
    }
}

INLINE void look_up_sized(char *target, const char *source, const char *table,
                          const LookupAxis *axes, int64_t size, int kind) {
    const LookupAxis dense = {axes->count, size, axes->source, 0};
    if (axes->target == size && !axes->table)
        look_up_rows(target, source, table, dense, axes[1], size, kind);
    else
        look_up_rows(target, source, table, axes[0], axes[1], size, kind);
}

INLINE void look_up_by(char *target, const char *source, const char *table, const LookupAxis *axes,
                       int64_t size, int kind) {
    switch (size) {
#define WITH(size) case size: look_up_sized(target, source, table, axes, size, kind); break;
        WITH(1) WITH(2) WITH(4) WITH(8)
#undef WITH
    default:
        look_up_rows(target, source, table, axes[0], axes[1], size, kind);
    }
}

void ndcore_look_up(char *target, const char *source, const char *table, const LookupAxis *axes,
                    int64_t entry_size, int64_t index_size, int is_swapped) {
    if (index_size == 1) look_up_by(target, source, table, axes, entry_size, ONE_BYTE);
    else if (!is_swapped) look_up_by(target, source, table, axes, entry_size, TWO_BYTES);
    else look_up_by(target, source, table, axes, entry_size, SWAPPED_BYTES);
}
