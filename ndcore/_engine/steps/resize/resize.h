/* Resampling uint8 images. Planning sees no data; running needs no GIL. */
#ifndef NDCORE_RESIZE_H
#define NDCORE_RESIZE_H

#include "kernels/resizing/resizing.h"
#include "runtime/axes.h"
#include "runtime/pool.h"

/* In the order of FILTERS in _core/resize_step.py. */
enum { FILTER_NEAREST, FILTER_BOX, FILTER_BILINEAR, FILTER_BICUBIC, FILTER_LANCZOS };

/* A resize, seen as planes of rows of pixels. Its rows run along whichever of the two axes is the
 * faster in the source. */
typedef struct {
    Resampling rows, columns;
    int is_rows_first;
    int gathers, scatters; /* whether rows pass through dense copies on their way in, and out */
    int64_t source_row, target_row; /* strides */
    RowFormat source, target;
    int64_t target_shift, source_shift; /* to the lowest byte of the first row */
    int64_t planes;
    int64_t samples; /* read and written */
    Work work;       /* Its tiles are rows, until a call knows its threads and makes bands. */

    /* Each thread's scratch: where its parts start, and their rows' strides. */
    int64_t ring_rows, ring_pitch, strip_pitch, line_pitch;
    int64_t ring_at, strip_at, lines_at, blocks_at, thread_bytes;
    int64_t table_bytes;
    Nest loops; /* These axes go from plane to plane. */
} ResizeJob;

/* Axes 0 and 1 are the height and the width. No extent is 0, and those four are at most 2^24. */
void plan_resize(ResizeJob *job, int rank, const int64_t *source_shape,
                 const int64_t *source_strides, const int64_t *target_shape,
                 const int64_t *target_strides, int filter, int is_height_first, int level);

/* Computes the weights in `table_bytes` of memory that starts at a line, and then the target.
 * Returns 0 or NO_MEMORY. */
int run_resize(const ResizeJob *job, char *target, const char *source, char *tables);

#endif
