/* Writing copies of one item, of 1, 2, 4, 8 or 16 bytes, from a register. */

#define LANE_BYTES 16

/* No array and no partial copy, which would keep it in memory, where a wider load stalls. */
typedef struct {
    uint64_t low, high;
#ifdef LANES
    Vector vector;
#endif
} Copies;

INLINE uint64_t word_of_copies(const char *source, int item) {
#define WITH(Type, ones) \
    if (item == sizeof(Type)) { \
        Type value; \
        memcpy(&value, source, sizeof value); \
        return value * (uint64_t)ones; \
    }
    WITH(uint8_t, 0x0101010101010101) WITH(uint16_t, 0x0001000100010001) WITH(uint32_t, 0x100000001)
#undef WITH
    uint64_t word;
    memcpy(&word, source, 8);
    return word;
}

INLINE Copies copies_of(const char *source, int item) {
    Copies copies;
    copies.low = word_of_copies(source, item);
    copies.high = item == 16 ? word_of_copies(source + 8, item) : copies.low;
#ifdef LANES
    copies.vector = item == 16 ? load_lane(source) : all_words(copies.low);
#endif
    return copies;
}

INLINE void store_part(char *at, Copies copies, int bytes) {
    const uint64_t low = copies.low;
    if (bytes < LANE_BYTES) memcpy(at, &low, bytes);
#ifdef LANES
    UNROLLED for (int k = 0; k + VECTOR_BYTES <= bytes; k += VECTOR_BYTES) store(at + k, copies.vector);
    UNROLLED for (int k = 0; k + LANE_BYTES <= bytes % VECTOR_BYTES; k += LANE_BYTES)
        store_lane(at + k, copies.vector, 0);
#else
    const uint64_t high = copies.high;
    UNROLLED for (int k = 0; k + LANE_BYTES <= bytes; k += LANE_BYTES)
        memcpy(at + k, &low, 8), memcpy(at + k + 8, &high, 8);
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
