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

/* These byte shuffles pick the inputs of each sample of a row, and put them side by side. Each
 * vector comes from `terms` sets of windows of the source, as `pick` in simd/ takes them. The last
 * vector ends where the row does. */
typedef struct {
    int64_t inputs; /* Each sample has one, or for interpolation two. */
    int64_t terms;  /* This is 0 where pixels are taken one by one. */
    int64_t *windows;
    uint8_t *masks;
    uint8_t *high_digits, *low_digits; /* A picked byte's weight is 16 * high + low. */
} Picks;

typedef struct Resampling Resampling;

/* These are the kernels of one SIMD level. */
typedef struct {
    const char *name;
    int64_t vector_bytes, window_bytes;
    int64_t group;           /* Weights are packed, and inputs read, this many at a time. */
    int64_t strip_rows;      /* `across` takes this many rows at once. */
    int takes_short_weights; /* Weights that fit an int16 may have fewer than WEIGHT_BITS. */
    void (*pack)(int32_t *weights, int64_t count);
    /* Makes one output from the rows in its reach, which are padded to whole groups with any
     * readable row. */
    void (*down)(const Resampling *axis, int64_t output, uint8_t *target,
                 const uint8_t *const *rows, int64_t bytes);
    /* Makes dense rows at target + target_rows[k] from those at source + source_rows[k]. Both lists
     * are padded to `strip_rows` with their last entry. The next strip's rows lie `following` bytes
     * further on; with 0, the rows are taken to be in cache. */
    void (*across)(const Resampling *columns, uint8_t *target, const int64_t *target_rows,
                   const uint8_t *source, const int64_t *source_rows, int64_t following,
                   uint8_t *scratch);
    /* Makes one dense row for the nearest filter, by `Picks`. It is NULL without vectors. */
    void (*pick_row)(const Resampling *columns, uint8_t *target, const uint8_t *source);
    /* These are the two passes of OpenCV's bilinear filter. The first takes one row or two. */
    void (*interpolate_across)(const Resampling *columns, int16_t *const *targets,
                               const uint8_t *const *sources, int count);
    void (*interpolate_down)(uint8_t *target, const int16_t *upper, const int16_t *lower,
                             const int32_t *weights, int64_t count, int rounds_to_even);
    /* Makes both passes by `Picks`, if they halve both sides. It is NULL without vectors. */
    void (*halve_rows)(const Resampling *columns, uint8_t *target, const uint8_t *upper,
                       const uint8_t *lower);
} ResizeKernels;

/* This is one axis, with its weights. */
struct Resampling {
    const ResizeKernels *kernels; /* It is NULL if the axis is left alone. */
    int filter;
    int bits; /* A weight of 2^bits stands for 1, if the filter antialiases. */
    int64_t inputs, outputs;
    int64_t taps; /* Each output has room for so many weights, in whole groups. */
    Reach *reaches;
    int32_t *weights;
    /* The rest is for the width only. */
    RowFormat format; /* The rows that it reads have this format. */
    int64_t channels;
    int64_t chunk;       /* So many outputs are made from one transposed block. */
    int64_t block_bytes; /* Such a block may span this much of a row, with its margins. */
    Picks picks;
};

#endif
