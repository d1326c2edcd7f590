/* Single-loop kernels for pixels of a few channels: a block of pixels is loaded, shuffled,
 * converted, scaled and stored without leaving the registers. */
#ifndef NDCORE_FUSED_H
#define NDCORE_FUSED_H

#include "kernels/numbers.h"

#define FUSED_CHANNELS 8
#define FEW_CHANNELS 4 /* Pixels with more are only converted to float32 planes, or from them. */
#define MAX_WINDOWS 4  /* One vector is picked from no more. */
#define PICK_BYTES 128 /* The shuffle masks that make one vector fit in this. */

/* With one channel, FROM_PLANES is a plain run. */
enum PixelForm { TO_PLANES, FROM_PLANES, BETWEEN_PIXELS, FORMS };

enum ValueStage { KEEPS_BITS, CONVERTS, LOOKS_UP };

/* An area is layers of rows of pixels. No row is shorter than the loop's block. */
typedef struct {
    char *target;
    const char *source;
    int64_t planes[FUSED_CHANNELS]; /* Each plane lies this far from the first. */
    int64_t pixels, rows, layers;
    int64_t source_row, target_row, source_layer, target_layer;
    int64_t source_ahead, target_ahead; /* Prefetches run this many bytes ahead of a block. */
    int streams; /* The loop must be able to, and every block whole and aligned with its vectors. */
} PixelArea;

/* A pattern holds a loop's masks and values. Each thread works out its own. */
typedef struct {
    uint8_t reads[FUSED_CHANNELS][PICK_BYTES], writes[MAX_WINDOWS][PICK_BYTES];
    float scales[FUSED_CHANNELS][LINE / 4], offsets[FUSED_CHANNELS][LINE / 4];
    union {
        uint8_t byte_planes[FEW_CHANNELS][4][256]; /* These are of each channel's table. */
        float terms[4][FEW_CHANNELS][LINE / 4];    /* These are of the formula that gives it. */
    } tables;
    int has_ties;      /* Some byte gives a float32 that lies halfway between two bfloat16. */
    int has_offsets;   /* Some offset is not -0, which changes nothing. */
    int64_t starts[2]; /* Each half's first window lies this far from the block's first pixel. */
    /* AVX-512 masks the bytes of each vector that it loads, stores, or keeps when it widens. */
    uint64_t loaded[MAX_WINDOWS], stored[MAX_WINDOWS], kept;
} PixelPattern;

typedef struct PixelLoop PixelLoop;
typedef void (*BlockLoop)(const PixelLoop *, const PixelPattern *, const PixelArea *);

/* A loop says what is done to each block. `choose` fills in what follows the blank line. */
struct PixelLoop {
    int form, stage, channels;
    int source_number, target_number, source_size, target_size;
    int swaps, scales, nearest;
    int64_t pixel_stride, channel_stride; /* These are the source's. Planes have no second. */

    BlockLoop blocks;
    int block;      /* A block has this many pixels. */
    int windows;    /* A block is picked from this many windows of the source. */
    int can_stream; /* It stores only whole vectors. */
};

typedef struct {
    /* Returns false if no kernel suits the loop, with rows of this many pixels. */
    int (*choose)(PixelLoop *loop, int64_t pixels);
    void (*set_masks)(PixelPattern *pattern, const PixelLoop *loop);
    void (*set_factors)(PixelPattern *pattern, const PixelLoop *loop, const float *scales,
                        const float *offsets);
    /* Takes a row of 256 entries for each channel. Returns false if the loop cannot do them. */
    int (*set_table)(PixelPattern *pattern, const PixelLoop *loop, const char *entries,
                     int64_t row_stride);
} FusedKernels;

#endif
