/* The kernels that resample rows of uint8 pixels, and the weights that they take. */
#ifndef NDCORE_RESIZING_H
#define NDCORE_RESIZING_H

#include "simd/platform.h"

enum { WEIGHT_BITS = 22, MOST_STRIP_ROWS = 64 };

/* Where a row's samples lie: channel c of pixel x is at origin + x * pixel + c * channel, counted
 * from the lowest of the row's bytes. */
typedef struct {
    int64_t pixel, channel, origin, bytes;
} RowFormat;

/* The inputs that one output is a weighted sum of. Neither end ever moves backwards. */
typedef struct {
    int32_t start, count;
} Reach;

/* The nearest filter as byte shuffles. Each vector of a row is picked from `terms` sets of source
 * windows, as `pick` in simd/ does. The last vector ends where the row does. */
typedef struct {
    int64_t terms; /* 0 where pixels are moved one by one */
    int64_t *windows;
    uint8_t *masks;
} Picks;

typedef struct Resampling Resampling;

/* The two passes at one SIMD level. */
typedef struct {
    const char *name;
    int64_t group;      /* weights are packed, and inputs read, this many at a time */
    int64_t strip_rows; /* how many rows `across` takes at once */
    void (*pack)(int32_t *weights, int64_t count);
    /* One row from `count` others. `rows` is padded to whole groups with any readable row. */
    void (*down)(uint8_t *target, const uint8_t *const *rows, const int32_t *weights, int64_t count,
                 int64_t bytes);
    /* Dense rows at target + target_rows[k] from those at source + source_rows[k]. Both lists are
     * padded to `strip_rows` with their last entry. The next strip's rows lie `following` bytes
     * further on; with 0, the rows are taken to be in cache. */
    void (*across)(const Resampling *columns, uint8_t *target, const int64_t *target_rows,
                   const uint8_t *source, const int64_t *source_rows, int64_t following,
                   uint8_t *scratch);
    /* One dense row for the nearest filter, by `Picks`. NULL where there are no vectors. */
    void (*pick_row)(const Resampling *columns, uint8_t *target, const uint8_t *source);
    int64_t vector_bytes, window_bytes;
} ResizeKernels;

/* One axis, and its weights. */
struct Resampling {
    const ResizeKernels *kernels; /* NULL if the axis is left alone */
    int filter;
    int64_t inputs, outputs;
    int64_t taps; /* room for each output's weights: whole groups */
    Reach *reaches;
    int32_t *weights;
    /* The rest is for the width only. */
    RowFormat format; /* of the rows that it reads */
    int64_t channels;
    int64_t chunk;       /* outputs that are made from one transposed block */
    int64_t block_bytes; /* how much of a row such a block may span, with its margins */
    Picks picks;
};

#endif
