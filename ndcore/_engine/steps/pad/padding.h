/* Padding a tile of rows at a time, so that each border is written while its row is in the first
 * cache. Strides are in bytes, and positions along a row in items. */
#ifndef NDCORE_PADDING_H
#define NDCORE_PADDING_H

#include "kernels/kernels.h"
#include "runtime/axes.h"
#include "runtime/pool.h"

/* They are in the order of PAD_MODES in _core/steps.py. */
enum PadMode { PAD_CONSTANT, PAD_REFLECT, PAD_SYMMETRIC, PAD_EDGE, PAD_WRAP };

/* The caller sets the first part, and `plan_padding` the rest. */
typedef struct {
    const Kernels *kernels;
    int mode;
    int is_in_place; /* The source is the middle of the target. Planning may also decide this. */
    int64_t element;
    const int64_t *extents, *before; /* These are the source's shape and the leading borders. */
    /* The extents are the target's. An axis with a border has its number plus one for a label.
     * After planning, the first axis is a row of adjacent items. */
    Nest nest;

    int streams; /* The target is dense, and its tiles are put together in the scratch. */
    int64_t item, rows, tile_rows;
    int64_t tile_columns, row_tiles; /* A row is cut only if a tile has no other. */
} Padding;

Work plan_padding(Padding *padding);
void pad_tiles(const Padding *padding, char *target, const char *source, const char *fill,
               Chunk chunk);

#endif
