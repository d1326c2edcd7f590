/* The kernels that move items by an array of indices, or of flags. */
#ifndef NDCORE_SELECTING_H
#define NDCORE_SELECTING_H

#include "simd/platform.h"

enum { MAX_LOCATED_RANK = 32 };

/* This is a count of items, with the stride from each to the next in the three arrays. */
typedef struct {
    int64_t count, plain, indexed, indices;
} IndexedAxis;

/* An item of the plain array goes with the item of the indexed one that lies further on by each of
 * its `depth` coordinates times that coordinate's stride. Coordinates are int64. */
typedef struct {
    char *plain, *indexed;
    const char *indices;
    IndexedAxis columns, rows;
    int64_t item, depth, coordinate_stride;
    const int64_t *extents, *strides;
    int wraps; /* Negative coordinates count from the end. */
} IndexedMove;

/* For each set of flags of the items in a lane, a shuffle moves those items to the front. The three
 * tables are for items of 1, 2 and 4 bytes. */
extern uint8_t ndcore_compressions[3][256][16];

typedef struct {
    int (*take)(const IndexedMove *move);
    int (*put)(const IndexedMove *move);
    int (*put_part)(const IndexedMove *move, int64_t part, int64_t parts);
    void (*select)(char *target, const char *source, const char *other, const char *flags,
                   int64_t count, int64_t item);
    int64_t (*pack)(char *words, const char *flags, int64_t count);
    int64_t (*count)(const char *words, int64_t length);
    void (*compress)(char *target, const char *source, const char *words, int64_t hits,
                     int64_t item);
    void (*locate)(char *target, const char *words, int64_t hits, int64_t first,
                   const int64_t *shape, int64_t rank);
} SelectingKernels;

#endif
