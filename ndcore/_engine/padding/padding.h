/* Padding a tile of rows at a time, so that each border is written while its row is in the first
 * cache. Strides are in bytes, and positions along a row in items. */
#ifndef NDCORE_PADDING_H
#define NDCORE_PADDING_H

#include "kernels/kernels.h"

enum PadMode { PAD_CONSTANT, PAD_REFLECT, PAD_SYMMETRIC, PAD_EDGE, PAD_WRAP }; /* as in steps.py */

#define PAD_TILE_ROWS 128
#define PAD_AXES 66 /* 63 bits of elements, and the two axes that there always are */

typedef struct {
    int64_t extent, before, length; /* of the source, the leading border and the target */
    int64_t source_stride, target_stride;
} PadAxis;

typedef struct {
    const Kernels *kernels;
    int mode, rank;
    int is_in_place; /* the source is the middle of the target */
    int streams;     /* the target is dense, and its tiles are put together in the scratch */
    int64_t element, item;
    int64_t rows, tile_rows;
    int64_t piece, pieces;  /* of a row, which is cut only if a tile has no other */
    PadAxis axes[PAD_AXES]; /* the fastest first; that one is a row of adjacent items */
} Padding;

void ndcore_pad_tiles(const Padding *padding, char *target, const char *source, const char *fill,
                      char *scratch, int64_t first, int64_t stop);

#endif
