/* Writes copies of one item, of 1, 2, 4, 8 or 16 bytes, from a register. */

typedef struct {
    uint64_t word;
    Vector vector;
} Copies;

INLINE Copies copies_of(const char *source, int item) {
    const uint64_t ones = item >= 8 ? 1 : UINT64_MAX / (((uint64_t)1 << 8 * item) - 1);
    const uint64_t word = load_word(source, item < 8 ? item : 8) * ones;
    return (Copies){word, item == 16 ? load_lane(source) : splat_u64(word)};
}

INLINE void store_copies(char *at, Copies copies, int bytes) {
    const uint64_t word = copies.word;
    if (bytes < 16) memcpy(at, &word, bytes);
    UNROLL(k, bytes / VECTOR_BYTES) store(at + k * VECTOR_BYTES, copies.vector);
    UNROLL(k, bytes % VECTOR_BYTES / 16) store_lane(at + 16 * k, copies.vector, 0);
}

/* The last store overlaps the one before. */
INLINE void fill_exactly(char *at, int64_t bytes, Copies copies, int item) {
    if (bytes >= LINE) {
        /* Stores that cross a line are slow, so the second starts one if an item does. */
        store_copies(at, copies, LINE);
        int64_t k = LINE - (int64_t)((uintptr_t)at % LINE & -(uintptr_t)item);
        for (; k < bytes - LINE; k += LINE) store_copies(at + k, copies, LINE);
        store_copies(at + bytes - LINE, copies, LINE);
        return;
    }
#define FILL_BY(word) \
    if (word >= item && bytes >= word) { \
        store_copies(at, copies, word), store_copies(at + bytes - word, copies, word); \
        return; \
    }
    FILL_BY(32) FILL_BY(16) FILL_BY(8) FILL_BY(4) FILL_BY(2) FILL_BY(1)
}

/* Where short rows are adjacent, one store covers each, and the next overwrites its surplus. */
INLINE void spread_sized(char *target, int64_t target_stride, const char *source,
                         int64_t source_stride, int64_t rows, int64_t bytes, int item) {
    int64_t r = 0;
    if (target_stride == bytes && bytes <= 16) {
        for (; (rows - r) * bytes >= 16; r++)
            store_copies(target + r * bytes, copies_of(source + r * source_stride, item), 16);
    }
    for (; r < rows; r++) {
        const Copies copies = copies_of(source + r * source_stride, item);
        fill_exactly(target + r * target_stride, bytes, copies, item);
    }
}

/* Fills each row with copies of its own item. */
static void spread(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                   int64_t rows, int64_t copies, int64_t item) {
    const int64_t bytes = copies * item;
    WITH_SIZE_TO_16(item, spread_sized, target, target_stride, source, source_stride, rows, bytes);
}
