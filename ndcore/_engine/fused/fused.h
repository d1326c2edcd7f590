/* Single-loop kernels for pixels of up to four channels: a block of pixels is loaded, shuffled,
 * converted, scaled and stored without leaving the registers. Offsets and strides are in bytes. */
#ifndef NDCORE_FUSED_H
#define NDCORE_FUSED_H

#include <stdlib.h>

#include "kernels/kernels.h"

#define FUSED_CHANNELS 4
#define PICK_BYTES 128 /* the shuffle masks that make one vector */

enum PixelForm {
    TO_PLANES,      /* from pixels */
    FROM_PLANES,    /* to pixels; with one channel, a plain run */
    BETWEEN_PIXELS,
    FORMS
};

enum ValueStage { KEEPS_BITS, CONVERTS, LOOKS_UP };

typedef struct PixelLoop PixelLoop;
typedef struct PixelPattern PixelPattern;

/* Sheets of rows of pixels. No row is shorter than the loop's block. */
typedef struct {
    char *target;
    const char *source;
    int64_t planes[FUSED_CHANNELS]; /* from the first plane to each, on the side that has planes */
    int64_t pixels, rows, sheets;
    int64_t source_row, target_row, source_sheet, target_sheet;
    int64_t source_ahead, target_ahead; /* from a block to the one that is prefetched */
    int streams; /* only if the loop can, and every block is whole and aligned with its vectors */
} PixelArea;

typedef void (*BlockLoop)(const PixelLoop *loop, const PixelPattern *pattern, const PixelArea *area);

/* What is done to each block. The planner fills in the first part, and `choose` the rest. */
struct PixelLoop {
    int form, stage, channels;
    int source_number, target_number, source_size, target_size;
    int swaps, scales, nearest;
    int64_t pixel_stride, channel_stride; /* in the source; the second only where it has pixels */

    BlockLoop blocks;
    int block;   /* pixels */
    int windows; /* of the source, that a block is picked from */
    int can_stream; /* it stores only whole vectors */
};

/* A loop's masks and values, which each thread works out for itself. */
struct PixelPattern {
    uint8_t reads[FUSED_CHANNELS][PICK_BYTES], writes[FUSED_CHANNELS][PICK_BYTES];
    float scales[FUSED_CHANNELS][LINE / 4], offsets[FUSED_CHANNELS][LINE / 4];
    union {
        uint8_t byte_planes[FUSED_CHANNELS][4][256]; /* of each channel's table */
        float terms[4][FUSED_CHANNELS][LINE / 4];    /* of the formula that gives it */
    } tables;
    int64_t starts[2]; /* from a block's first pixel to its first window, in each half */
    uint64_t loaded[FUSED_CHANNELS], stored[FUSED_CHANNELS]; /* the bytes of each vector that count */
    uint64_t kept;                                       /* and of one that is to be widened */
};

#define PATTERN_BYTES sizeof(PixelPattern)

typedef struct {
    /* False if no kernel suits the loop, with rows of this many pixels. */
    int (*choose)(PixelLoop *loop, int64_t pixels);
    void (*set_masks)(PixelPattern *pattern, const PixelLoop *loop);
    void (*set_factors)(PixelPattern *pattern, const PixelLoop *loop, const float *scales,
                        const float *offsets);
    /* From a row of 256 entries for each channel. False if the loop cannot do this table. */
    int (*set_table)(PixelPattern *pattern, const PixelLoop *loop, const char *entries, int64_t row_stride);
} FusedKernels;

/* For a level that this CPU can run; NULL if it has no vectors. */
const FusedKernels *ndcore_fused_kernels(int level);

/* A count of lookups, and the strides from each to the next. */
typedef struct {
    int64_t count, target, source, table;
} LookupAxis;

/* One entry at a time, of any size, for indices of one or two bytes. The inner axis is first. */
void ndcore_look_up(char *target, const char *source, const char *table, const LookupAxis *axes,
                    int64_t entry_size, int64_t index_size, int is_swapped);

#endif
