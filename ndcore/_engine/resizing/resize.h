/* Resampling uint8 images. Planning sees no data; running cannot fail, and needs no GIL. */
#ifndef NDCORE_RESIZE_H
#define NDCORE_RESIZE_H

#include <stdint.h>

/* In the order of FILTERS in _core/resize_step.py. */
enum { FILTER_NEAREST, FILTER_BOX, FILTER_BILINEAR, FILTER_BICUBIC, FILTER_LANCZOS };
enum { RESIZE_MAX_RANK = 32, WEIGHT_BITS = 22, MOST_STRIP_ROWS = 64 };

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
 * windows, as `pick` in vectors.h does. The last vector ends where the row does. */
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

typedef struct {
    int64_t extent, source, target; /* the last two are strides */
} ResizeLoop;

/* A resize, seen as planes of rows of pixels. Its rows run along whichever of the two axes is the
 * faster in the source. */
typedef struct {
    Resampling rows, columns;
    int is_rows_first;
    int gathers, scatters; /* whether rows pass through dense copies on their way in, and out */
    int64_t source_row, target_row; /* strides */
    RowFormat source, target;
    int64_t target_shift, source_shift; /* to the lowest byte of the first row */
    int rank;
    ResizeLoop loops[RESIZE_MAX_RANK];
    int64_t planes;
    int64_t work; /* samples read and written */

    /* Each thread's scratch: where its parts start, and their rows' strides. */
    int64_t ring_rows, ring_pitch, strip_pitch, line_pitch;
    int64_t ring_at, strip_at, lines_at, blocks_at, thread_bytes;
    int64_t table_bytes;
} ResizeJob;

typedef struct {
    ResizeJob job;
    uint8_t *target, *scratch;
    const uint8_t *source;
    int64_t bands, next_band;
} ResizeTask;

/* Axes 0 and 1 are the height and the width. No extent is 0, and those four are at most 2^24. */
void plan_resize(ResizeJob *job, int rank, const int64_t *source_shape,
                 const int64_t *source_strides, const int64_t *target_shape,
                 const int64_t *target_strides, int filter, int is_height_first, int level);

/* How many of `limit` threads are worth waking, if each should get `least_work`. */
int resize_threads(const ResizeJob *job, int64_t limit, int64_t least_work);

/* More than any machine has, if the true amount would overflow. */
int64_t resize_scratch_bytes(const ResizeJob *job, int threads);

/* Computes the weights. Then any of the threads may call `work_on_resize` with a seat of its own.
 */
void start_resize(ResizeTask *task, const ResizeJob *job, char *target, const char *source,
                  char *scratch, int threads);
void work_on_resize(void *task, int seat);

#endif
