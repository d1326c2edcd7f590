/* What the files of this folder share among themselves. */
#ifndef NDCORE_RESIZE_INTERNAL_H
#define NDCORE_RESIZE_INTERNAL_H

#include "kernels/kernels.h"
#include "resize.h"

enum { LONG_PIXEL = 64 }; /* from this many channels on, rows need no transposing */

INLINE int is_dense_row(const RowFormat *format, int64_t channels) {
    return format->pixel == channels && format->channel == 1;
}

/* No output of the axis has more inputs than this. */
int64_t most_resize_taps(int filter, int64_t inputs, int64_t outputs);

/* Fills the axis's reaches and weights. `scratch` has room for `taps` numbers. */
void weigh_resize_axis(const Resampling *axis, double *scratch);

/* Decides whether shuffles pay for the nearest filter, and returns the size of their tables. */
int64_t plan_picks(ResizeJob *job);
/* Fills those tables, from the reaches. */
void list_picks(Resampling *columns, uint8_t *memory);

/* Rows `first` to `stop` of one plane, for the nearest filter. */
void pick_nearest_rows(const ResizeJob *job, uint8_t *target, const uint8_t *source, int64_t first,
                       int64_t stop);

#endif
