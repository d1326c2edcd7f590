/* What the files of this folder share among themselves. */
#ifndef NDCORE_RESIZE_INTERNAL_H
#define NDCORE_RESIZE_INTERNAL_H

#include "kernels/kernels.h"
#include "resize.h"

enum { LONG_PIXEL = 64 }; /* From this many channels on, rows need no transposing. */

INLINE int is_dense_row(const RowFormat *format, int64_t channels) {
    return format->pixel == channels && format->channel == 1;
}

/* OpenCV's bilinear filter does not antialias, so each output has two inputs on each axis. */
INLINE int interpolates(const ResizeMethod *method) {
    return method->library == LIKE_OPENCV && method->filter != FILTER_NEAREST;
}

/* A band is some rows of one plane's result, which one thread makes. */
typedef struct {
    const ResizeJob *job;
    Resampling rows, columns;
    uint8_t *target, *scratch;
    const uint8_t *source;
    const int64_t *source_rows;
    int64_t first, stop;
    int64_t ready; /* This is the first row of the source that the ring lacks. */
} Band;

INLINE int64_t source_offset(const Band *band, int64_t row) {
    return band->source_rows ? band->source_rows[row] : row * band->job->source_row;
}

/* weights.c */

/* No output of the axis has more inputs than this. */
int64_t most_resize_taps(int filter, int64_t inputs, int64_t outputs);
/* Fills the axis's reaches and weights. The scratch has room for `taps` numbers. */
void weigh_resize_axis(Resampling *axis, int library, int is_width, double *scratch);

/* picks.c */

/* Decides whether shuffles pay, and returns the size of their tables. */
int64_t plan_picks(ResizeJob *job);
/* Fills those tables from the reaches. */
void list_picks(Resampling *columns, uint8_t *memory);

/* rows.c */

/* Makes a dense copy of a row of the source, with its colours multiplied by any alpha. */
void gather_row(const Band *band, uint8_t *target, int64_t row);
/* Undoes that for a dense row of the result, which it moves to the target if the job scatters. */
void deliver_row(const Band *band, uint8_t *line, int64_t row);

/* Each of these makes a band, and is in a file of its own. */
void pick_nearest(const Band *band);
void interpolate(const Band *band);
void antialias(Band *band);

#endif
