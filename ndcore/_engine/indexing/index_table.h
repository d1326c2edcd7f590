/* Compiled for the instruction set of the file that includes this one. */

#include "vectors.h"

/* In the integers' own width, which fits the most of them in a vector. */
#define ALL_WITHIN(NAME, Unsigned, LOWEST, HIGHEST) \
    static int NAME##_within(const char *numbers, int64_t count, int64_t low, int64_t high) { \
        if (low <= LOWEST && high >= HIGHEST) return 1; \
        const Unsigned start = (Unsigned)(low < LOWEST ? LOWEST : low); \
        const Unsigned span = (Unsigned)((Unsigned)(high > HIGHEST ? HIGHEST : high) - start); \
        Unsigned outside = 0; \
        for (int64_t k = 0; k < count; k++) { \
            Unsigned number; \
            memcpy(&number, numbers + k * sizeof number, sizeof number); \
            outside |= (Unsigned)(number - start) > span; \
        } \
        return !outside; \
    }

ALL_WITHIN(INT8, uint8_t, INT8_MIN, INT8_MAX)
ALL_WITHIN(INT16, uint16_t, INT16_MIN, INT16_MAX)
ALL_WITHIN(INT32, uint32_t, INT32_MIN, INT32_MAX)
ALL_WITHIN(INT64, uint64_t, INT64_MIN, INT64_MAX)
ALL_WITHIN(UINT8, uint8_t, 0, UINT8_MAX)
ALL_WITHIN(UINT16, uint16_t, 0, UINT16_MAX)
ALL_WITHIN(UINT32, uint32_t, 0, UINT32_MAX)

static int UINT64_within(const char *numbers, int64_t count, int64_t low, int64_t high) {
    return INT64_within(numbers, count, 0, high);
}

#define LANE_BYTES 16

#ifdef LANES
typedef Vector Copies;
#define COPIES_BYTES VECTOR_BYTES
#define store_copies store
#else
typedef struct {
    char bytes[LANE_BYTES];
} Copies;
#define COPIES_BYTES LANE_BYTES
INLINE void store_copies(char *at, Copies copies) { memcpy(at, &copies, sizeof copies); }
#endif

/* Compilers make one broadcast of this. */
INLINE Copies copies_of(const char *source, int item) {
    Copies copies;
#define SPREAD(Type) \
    { \
        Type words[COPIES_BYTES / sizeof(Type)], word; \
        memcpy(&word, source, sizeof word); \
        for (size_t k = 0; k < COPIES_BYTES / sizeof(Type); k++) words[k] = word; \
        memcpy(&copies, words, sizeof copies); \
    }
    if (item == 1) SPREAD(uint8_t)
    else if (item == 2) SPREAD(uint16_t)
    else if (item == 4) SPREAD(uint32_t)
    else if (item == 8) SPREAD(uint64_t)
#undef SPREAD
#ifdef LANES
    else copies = load_lane(source);
#else
    else memcpy(&copies, source, sizeof copies);
#endif
    return copies;
}

INLINE void store_part(char *at, Copies copies, int bytes) {
    if (bytes <= COPIES_BYTES) memcpy(at, &copies, bytes);
    else for (int k = 0; k < bytes; k += COPIES_BYTES) store_copies(at + k, copies);
}

/* The last store overlaps the one before. */
INLINE void fill_exactly(char *at, int64_t bytes, Copies copies, int item) {
    if (bytes >= LINE) {
        for (int64_t k = 0; k < bytes - LINE; k += LINE) store_part(at + k, copies, LINE);
        store_part(at + bytes - LINE, copies, LINE);
        return;
    }
    UNROLLED for (int word = LINE / 2; word >= item; word /= 2) {
        if (bytes >= word) {
            store_part(at, copies, word), store_part(at + bytes - word, copies, word);
            return;
        }
    }
}

/* A loop of unknown length would be mispredicted, so each item is written more often than a small
 * count needs, and the next one overwrites the surplus. */
INLINE void repeat_loop(char *target, int64_t start, int64_t stop, const char *source,
                        int64_t source_stride, const int64_t *ends, int item) {
    const int first_bytes = item == 1 ? LANE_BYTES : item <= 4 ? LINE / 2 : LINE;
    int64_t k = 0;
    for (int64_t end; (end = ends[k]) <= stop - LINE / item; start = end, k++) {
        const Copies copies = copies_of(source + k * source_stride, item);
        store_part(target + start * item, copies, first_bytes);
        for (int64_t at = start * item + first_bytes; at < end * item; at += LINE)
            store_part(target + at, copies, LINE);
    }
    for (; start < stop; start = ends[k++]) {
        const int64_t count = (ends[k] < stop ? ends[k] : stop) - start;
        fill_exactly(target + start * item, count * item,
                     copies_of(source + k * source_stride, item), item);
    }
}

static void repeat_items(char *target, int64_t start, int64_t stop, const char *source,
                         int64_t source_stride, const int64_t *ends, int64_t item) {
    switch (item) {
#define WITH(size) case size: repeat_loop(target, start, stop, source, source_stride, ends, size); break;
        WITH(1) WITH(2) WITH(4) WITH(8) WITH(16)
#undef WITH
    }
}

const IndexKernels TABLE = {
    {INT8_within, INT16_within, INT32_within, INT64_within,
     UINT8_within, UINT16_within, UINT32_within, UINT64_within},
    repeat_items,
};
