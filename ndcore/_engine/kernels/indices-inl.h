/* Checks indices, and moves the items that they name: for gather and repeat. */

/* Returns whether adjacent integers all lie from `low` to `high`, a range that includes 0. They are
 * compared in their own width, which fits the most of them in a vector. */
#define ALL_WITHIN(NAME, Unsigned, LOWEST, HIGHEST) \
    static int NAME##_within(const char *numbers, int64_t count, int64_t low, int64_t high) { \
        if (low <= LOWEST && high >= HIGHEST) return 1; \
        const Unsigned start = (Unsigned)larger(low, LOWEST); \
        const Unsigned span = (Unsigned)((Unsigned)smaller(high, HIGHEST) - start); \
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

/* Adds index * stride to each offset, or stores it there. A negative index has `wrap` added.
 * Returns whether all are below `extent`; if not, the offsets mean nothing. */
INLINE int add_products(int64_t *restrict offsets, const int64_t *restrict indices, int64_t count,
                        int64_t wrap, int64_t extent, int64_t stride, int is_first, uint64_t bits) {
    uint64_t signs = 0;
    for (int64_t k = 0; k < count; k++) {
        const uint64_t index = (uint64_t)indices[k] + (indices[k] < 0 ? (uint64_t)wrap : 0);
        signs |= index | ((uint64_t)extent - 1 - index);
        const uint64_t product = (index & bits) * ((uint64_t)stride & bits);
        offsets[k] = (int64_t)(product + (is_first ? 0 : (uint64_t)offsets[k]));
    }
    return !(signs >> 63);
}

/* Vectors multiply numbers of 32 bits in a third of the time. */
static int add_offsets(int64_t *restrict offsets, const int64_t *restrict indices, int64_t count,
                       int64_t wrap, int64_t extent, int64_t stride, int is_first) {
    if ((uint64_t)(extent | stride) >> 32)
        return add_products(offsets, indices, count, wrap, extent, stride, is_first, UINT64_MAX);
    return add_products(offsets, indices, count, wrap, extent, stride, is_first, UINT32_MAX);
}

/* A loop of unknown length would be mispredicted, so each item is written more often than a small
 * count needs, and the next one overwrites the surplus. */
INLINE void repeat_sized(char *target, int64_t start, int64_t stop, const char *source,
                         int64_t source_stride, const int64_t *ends, int item) {
    const int first_bytes = item == 1 ? 16 : item <= 4 ? LINE / 2 : LINE;
    int64_t k = 0;
    for (int64_t end; (end = ends[k]) <= stop - LINE / item; start = end, k++) {
        const Copies copies = copies_of(source + k * source_stride, item);
        store_copies(target + start * item, copies, first_bytes);
        for (int64_t at = start * item + first_bytes; at < end * item; at += LINE)
            store_copies(target + at, copies, LINE);
    }
    for (; start < stop; start = ends[k++]) {
        const Copies copies = copies_of(source + k * source_stride, item);
        fill_exactly(target + start * item, (smaller(ends[k], stop) - start) * item, copies, item);
    }
}

/* Writes the target's items from `start` up to `stop`, and no others. The source's item k goes on
 * until position ends[k], and its first holds `start`. An item has 1, 2, 4, 8 or 16 bytes. */
static void repeat_items(char *target, int64_t start, int64_t stop, const char *source,
                         int64_t source_stride, const int64_t *ends, int64_t item) {
    WITH_SIZE_TO_16(item, repeat_sized, target, start, stop, source, source_stride, ends);
}
