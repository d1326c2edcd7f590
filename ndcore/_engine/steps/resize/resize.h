/* Resampling images. Planning sees no data, and running needs no GIL. */
#ifndef NDCORE_RESIZE_H
#define NDCORE_RESIZE_H

#include "kernels/resizing/resizing.h"
#include "runtime/axes.h"
#include "runtime/pool.h"

/* These are in the order of FILTERS and LIBRARIES in _core/resize_step.py. */
enum { FILTER_NEAREST, FILTER_BOX, FILTER_BILINEAR, FILTER_BICUBIC, FILTER_LANCZOS };
enum { LIKE_PILLOW, LIKE_TORCH, LIKE_OPENCV, LIKE_PILLOW16 };

/* _core/resize_step.py explains these. */
typedef struct {
    int filter, library;
    int is_height_first, has_alpha, rounds_to_even, is_listed;
} ResizeMethod;

/* This is the height or the width. Its two extents are from 1 to 2^24. */
typedef struct {
    int64_t inputs, outputs, source_stride, target_stride;
} ResizeSide;

/* A job sees a resize as planes of rows of pixels. Where the method allows, the rows run along
 * whichever side is the faster in the source. */
typedef struct {
    ResizeMethod method;
    Resampling rows, columns; /* Each call makes its own tables for these. */
    int is_rows_first;
    int gathers, scatters; /* Rows pass through dense copies on their way in, and out. */
    int64_t alpha;         /* This is the position of that channel, if there is one. */
    int64_t source_row, target_row; /* These are strides. */
    RowFormat source, target;
    Nest planes;           /* Its shifts lead to the lowest byte of the first row. */
    int64_t section;       /* So many columns of the result are made at a time. */
    int64_t samples;       /* About so many are read and written. */
    Work work;             /* Its tiles are rows of planes, until a call groups them in bands. */
    int64_t table_bytes;

    /* These are the parts of each thread's scratch, and the strides of their rows. */
    int64_t ring_rows, ring_pitch, strip_pitch, line_pitch;
    int64_t ring_at, strip_at, lines_at, blocks_at;
} ResizeJob;

/* The job must be zero but for `planes`, which has the other axes and one for an element's bytes.
 * No axis may be empty. Sizes that would overflow are given as more than any machine has. */
void plan_resize(ResizeJob *job, ResizeMethod method, ResizeSide height, ResizeSide width,
                 int level);

/* Row y of a listed source lies at source + source_rows[y]. Returns 0 or NO_MEMORY. */
int run_resize(const ResizeJob *job, char *target, const char *source, const int64_t *source_rows,
               char *tables);

#endif
