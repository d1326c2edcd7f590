/* The kernels of gather and repeat, for one instruction set. No pointer needs to be aligned. */
#ifndef NDCORE_INDEXING_H
#define NDCORE_INDEXING_H

#include "kernels/kernels.h"

typedef struct {
    /* Whether adjacent native integers of this type are all from `low` to `high`, which take in 0. */
    int (*all_within[NUMBER_UINT64 + 1])(const char *numbers, int64_t count, int64_t low,
                                         int64_t high);
    /* Writes the target's items from `start` up to `stop`, and no others. The source's item k goes
     * on until position ends[k]; its first holds `start`. An item has 1, 2, 4, 8 or 16 bytes. */
    void (*repeat_items)(char *target, int64_t start, int64_t stop, const char *source,
                         int64_t source_stride, const int64_t *ends, int64_t item);
    /* Adjacent items of those sizes, by indices of which negative ones have `wrap` added. False if
     * one is not below `extent`; nothing is read for it. */
    int (*take_items)(char *target, const char *source, int64_t source_stride,
                      const int64_t *indices, int64_t count, int64_t wrap, int64_t extent,
                      int64_t item);
} IndexKernels;

/* For a level that this CPU can run. */
const IndexKernels *ndcore_index_kernels(int level);

#endif
