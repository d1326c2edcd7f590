/* Writing copies of one item, of 1, 2, 4, 8 or 16 bytes, from a register. */

#define LANE_BYTES 16

typedef struct {
    uint64_t words[2];
#ifdef LANES
    Vector vector;
#endif
} Copies;

INLINE Copies copies_of(const char *source, int item) {
    Copies copies = {{0, 0}};
    memcpy(copies.words, source, item);
    copies.words[0] *= item == 1 ? 0x0101010101010101 : item == 2 ? 0x0001000100010001
                       : item == 4 ? 0x0000000100000001 : 1;
    if (item < 16) copies.words[1] = copies.words[0];
#ifdef LANES
    copies.vector = item == 16 ? load_lane(source) : all_words(copies.words[0]);
#endif
    return copies;
}

INLINE void store_part(char *at, Copies copies, int bytes) {
    if (bytes < LANE_BYTES) memcpy(at, copies.words, bytes);
#ifdef LANES
    UNROLLED for (int k = 0; k + VECTOR_BYTES <= bytes; k += VECTOR_BYTES) store(at + k, copies.vector);
    UNROLLED for (int k = 0; k + LANE_BYTES <= bytes % VECTOR_BYTES; k += LANE_BYTES)
        store_lane(at + k, copies.vector, 0);
#else
    UNROLLED for (int k = 0; k + LANE_BYTES <= bytes; k += LANE_BYTES)
        memcpy(at + k, copies.words, LANE_BYTES);
#endif
}

/* The last store overlaps the one before. */
INLINE void fill_exactly(char *at, int64_t bytes, Copies copies, int item) {
    if (bytes >= LINE) {
        /* Stores that cross a line are slow, so the second starts one if an item does. */
        store_part(at, copies, LINE);
        int64_t k = LINE - (int64_t)((uintptr_t)at % LINE & -(uintptr_t)item);
        for (; k < bytes - LINE; k += LINE) store_part(at + k, copies, LINE);
        store_part(at + bytes - LINE, copies, LINE);
        return;
    }
#define WITH(word) \
    if (word >= item && bytes >= word) { \
        store_part(at, copies, word), store_part(at + bytes - word, copies, word); \
        return; \
    }
    WITH(32) WITH(16) WITH(8) WITH(4) WITH(2) WITH(1)
#undef WITH
}
