/* Compiled for the instruction set of the file that includes this one. */

#include "vectors.h"

#include "copies.h"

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

#define TAKEN 8 /* items that are all loaded before any is stored, so that no load waits */

INLINE int take_some(char *target, const char *source, int64_t source_stride,
                     const int64_t *indices, int count, int64_t wrap, int64_t extent, int item) {
    char taken[TAKEN][LANE_BYTES];
    UNROLLED for (int k = 0; k < count; k++) {
        int64_t index = indices[k];
        if (!LIKELY((uint64_t)index < (uint64_t)extent)) {
            if (index >= 0 || index < -wrap) return 0;
            index += wrap;
        }
        memcpy(taken[k], source + index * source_stride, item);
    }
    UNROLLED for (int k = 0; k < count; k++) memcpy(target + k * item, taken[k], item);
    return 1;
}

INLINE int take_loop(char *target, const char *source, int64_t source_stride,
                     const int64_t *indices, int64_t count, int64_t wrap, int64_t extent, int item) {
#define TAKE(some) take_some(target + k * item, source, source_stride, indices + k, some, wrap, extent, item)
    int64_t k = 0;
    for (; k + TAKEN <= count; k += TAKEN) if (!TAKE(TAKEN)) return 0;
    for (; k < count; k++) if (!TAKE(1)) return 0;
#undef TAKE
    return 1;
}

static int take_items(char *target, const char *source, int64_t source_stride,
                      const int64_t *indices, int64_t count, int64_t wrap, int64_t extent,
                      int64_t item) {
#define WITH(size) take_loop(target, source, source_stride, indices, count, wrap, extent, size)
    return item == 1 ? WITH(1) : item == 2 ? WITH(2) : item == 4 ? WITH(4)
           : item == 8 ? WITH(8) : WITH(16);
#undef WITH
}

const IndexKernels TABLE = {
    {INT8_within, INT16_within, INT32_within, INT64_within,
     UINT8_within, UINT16_within, UINT32_within, UINT64_within},
    repeat_items,
    take_items,
};
