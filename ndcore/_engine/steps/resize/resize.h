/* Resampling uint8 images. Planning sees no data; running cannot fail, and needs no GIL. */
#ifndef NDCORE_RESIZE_H
#define NDCORE_RESIZE_H

#include "kernels/resizing/resizing.h"

/* In the order of FILTERS in _core/resize_step.py. */
enum { FILTER_NEAREST, FILTER_BOX, FILTER_BILINEAR, FILTER_BICUBIC, FILTER_LANCZOS };
enum { RESIZE_MAX_RANK = 32 };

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
