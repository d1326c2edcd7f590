/* Looks indices up in a table, one entry at a time. */

enum IndexKind { ONE_BYTE, TWO_BYTES, SWAPPED_BYTES };

INLINE void look_up_some(char *to, const char *from, const char *entries, const LookupAxis inner,
                         int64_t first, int count, int kind, int64_t size) {
    const int index_size = kind == ONE_BYTE ? 1 : 2;
    int64_t indices[4];
    UNROLL(k, count) {
        const uint64_t index = load_word(from + (first + k) * inner.source, index_size);
        indices[k] = kind == SWAPPED_BYTES ? (uint16_t)(index << 8 | index >> 8) : index;
    }
    UNROLL(k, count) {
        const char *const row = entries + (first + k) * inner.table;
        memcpy(to + (first + k) * inner.target, row + indices[k] * size, size);
    }
}

/* Four indices are read before any of their entries is written, so that no load waits. */
INLINE void look_up_rows(char *target, const char *source, const char *table,
                         const LookupAxis *axes, int kind, int is_dense, int64_t size) {
    const LookupAxis dense = {axes->count, size, axes->source, 0};
    const LookupAxis inner = is_dense ? dense : axes[0], outer = axes[1];
    for (int64_t row = 0; row < outer.count; row++) {
        char *const to = target + row * outer.target;
        const char *const from = source + row * outer.source, *start = table + row * outer.table;
        int64_t k = 0;
        for (; k + 4 <= inner.count; k += 4) look_up_some(to, from, start, inner, k, 4, kind, size);
        for (; k < inner.count; k++) look_up_some(to, from, start, inner, k, 1, kind, size);
    }
}

INLINE void look_up_by(char *target, const char *source, const char *table, const LookupAxis *axes,
                       int kind, int64_t size) {
    if (size > 8 || size & (size - 1)) look_up_rows(target, source, table, axes, kind, 0, size);
    else if (axes->target == size && !axes->table)
        WITH_SIZE_TO_8(size, look_up_rows, target, source, table, axes, kind, 1);
    else WITH_SIZE_TO_8(size, look_up_rows, target, source, table, axes, kind, 0);
}

/* Entries have any size, and indices one or two bytes. The inner of the two axes is first. */
static void look_up(char *target, const char *source, const char *table, const LookupAxis *axes,
                    int64_t entry_size, int64_t index_size, int is_swapped) {
    if (index_size == 1) look_up_by(target, source, table, axes, ONE_BYTE, entry_size);
    else if (!is_swapped) look_up_by(target, source, table, axes, TWO_BYTES, entry_size);
    else look_up_by(target, source, table, axes, SWAPPED_BYTES, entry_size);
}
