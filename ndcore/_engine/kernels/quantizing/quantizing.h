/* The kernels for numbers of 8 and 4 bits, which are called codes here. Every run is of adjacent
 * elements, and only arrays of float and uint32_t need to be aligned. */
#ifndef NDCORE_QUANTIZING_H
#define NDCORE_QUANTIZING_H

#include "kernels/moves/moves.h"
#include "kernels/numbers.h"

/* A format of codes is a Number, or one of these, which lie two to a byte. */
enum { PACKED_INT4 = NUMBERS, PACKED_FLOAT4, PACKED_UINT4, CODE_FORMATS };

#define SCALE_GROUP 16
#define WIDE_GROUP 64
#define CODEBOOK_LENGTH 16

/* Element k has scale k, or in all the other cases scale k / SCALE_GROUP. The last two only allow
 * quicker ways to bfloat16. */
enum Sharing {
    SCALE_EACH,
    SHARED_SCALES,
    EXACT_SCALES, /* No product needs rounding. */
    WIDE_SCALES   /* They change only at multiples of WIDE_GROUP. */
};

/* A run's value is (code - zero point) * scale. Only integer codes may have zero points, which are
 * shared as the scales are. A code of PACKED_UINT4 always stands for its entry in the codebook. */
typedef struct {
    const float *scales, *zero_points, *codebook;
    int sharing;
} Scaling;

/* This and Measure each prefetch half as much from `upcoming` as they read. */
typedef void (*Encode)(char *restrict target, const char *restrict source, int64_t count,
                       const float *restrict scales, int sharing, uintptr_t upcoming);
/* While it decodes, this streams about as much of `ready` as it writes. */
typedef void (*Decode)(char *restrict target, const char *restrict source, int64_t count,
                       const Scaling *scaling, Lines *ready);

/* Raises maxima[b] to the largest magnitude in block b, as the bits of a float32. These order as
 * the magnitudes do, with infinity and NaN above the rest. */
typedef void (*Measure)(uint32_t *restrict maxima, const char *restrict values, int64_t blocks,
                        int64_t block, uintptr_t upcoming);

typedef struct {
    /* Values are float32, or with a last index of 1, bfloat16. */
    Decode dequantize[CODE_FORMATS][2];
    Encode quantize[CODE_FORMATS][2][2]; /* The second index is 1 if the scales are inverted. */
    Measure measure[2];

    int (*choose_scales)(float *restrict scales, uint8_t *restrict powers,
                         const uint32_t *restrict maxima, int64_t count, int format);
    void (*spread_scales)(float *restrict target, const float *restrict scales, int64_t count,
                          int64_t first, int64_t times);
    int (*inspect_scales)(float *scales, int64_t count);
} QuantizingKernels;

/* These say what each code of one float8 becomes in another. */
extern uint8_t ndcore_recodings[4][4][256];

INLINE uint8_t *recoding(int source, int target) {
    return ndcore_recodings[source - NUMBER_FLOAT8_E4M3FN][target - NUMBER_FLOAT8_E4M3FN];
}

#endif
