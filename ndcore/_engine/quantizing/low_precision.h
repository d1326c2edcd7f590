/* The kernels for numbers of 8 and 4 bits, which are called codes here. Every run is of adjacent
 * elements, and only arrays of float and uint32_t need to be aligned. */
#ifndef NDCORE_LOW_PRECISION_H
#define NDCORE_LOW_PRECISION_H

#include "kernels/kernels.h"

/* A format of codes is a Number, or one of these, which lie two to a byte. */
enum { PACKED_INT4 = NUMBERS, PACKED_FLOAT4, CODE_FORMATS };

#define SCALE_GRAIN 16
#define WIDE_GRAIN 64

/* Element k has scale k, or in all the other cases scale k / SCALE_GRAIN. The last two only allow
 * quicker ways to bfloat16. */
enum Sharing {
    SCALE_EACH,
    SHARED_SCALES,
    EXACT_SCALES, /* no product needs rounding */
    WIDE_SCALES   /* they change only at multiples of WIDE_GRAIN */
};

/* Whole lines that wait to be streamed. */
typedef struct {
    char *target;
    const char *source;
    int64_t count;
} Lines;

/* Two buffers take turns to hold a piece of the target. Each has a spare line before it, where the
 * ragged end of the piece before is held until its line is whole. Start with all else zero. */
typedef struct {
    char *next, *other; /* where to make the next piece, and where the last one is */
    char *end;          /* of the last piece, in the target */
    int64_t held;
    Lines ready;
} Outlet;

/* Between codes and values. */
typedef void (*Encode)(char *restrict target, const char *restrict source, int64_t count,
                       const float *restrict scales, int sharing);
/* Meanwhile, it streams about as much of `ready` as it writes. */
typedef void (*Decode)(char *restrict target, const char *restrict source, int64_t count,
                       const float *restrict scales, int sharing, Lines *ready);

/* Raises maxima[b] to the largest magnitude in block b, as the bits of a float32. These order as
 * the magnitudes do, with infinity and NaN above the rest. */
typedef void (*Measure)(uint32_t *restrict maxima, const char *restrict values, int64_t blocks,
                        int64_t block);

typedef struct {
    /* By source and target: a float8, and a float of at most 32 bits. NULL for other pairs. */
    Pass casts[NUMBERS][NUMBERS];

    /* Values are float32, or with a last index of 1, bfloat16. */
    Decode dequantize[CODE_FORMATS][2];
    Encode quantize[CODE_FORMATS][2][2]; /* by format and (the scales are inverted) */
    Measure measure[2];

    /* The float32 scales of blocks, or for powers of two their inverses and float8_e8m0fnu
     * codes. Returns whether all the maxima are finite. */
    int (*choose_scales)(float *restrict scales, uint8_t *restrict powers,
                         const uint32_t *restrict maxima, int64_t count, int format);
    /* Each scale `times` times over, but the first only `first` times, until `count` are written.
     * It may write SCALE_GRAIN more. */
    void (*spread_scales)(float *restrict target, const float *restrict scales, int64_t count,
                          int64_t first, int64_t times);
    /* For products that become bfloat16. Clears the low half of each NaN, which rounding would
     * carry upwards, and returns whether the scales are EXACT_SCALES. */
    int (*inspect_scales)(float *scales, int64_t count);

    /* Only for a level with vectors. */
    void (*send_piece)(Outlet *outlet, char *target, int64_t bytes);
    void (*flush_outlet)(Outlet *outlet);
} LowPrecision;

extern const LowPrecision ndcore_low_portable, ndcore_low_neon, ndcore_low_avx2, ndcore_low_avx512;

/* What each code of one float8 becomes in another. Prepare them once, before any cast. */
extern uint8_t ndcore_recodings[4][4][256];
void ndcore_prepare_recodings(void);

INLINE uint8_t *recoding(int source, int target) {
    return ndcore_recodings[source - NUMBER_FLOAT8_E4M3FN][target - NUMBER_FLOAT8_E4M3FN];
}

/* For a level that ndcore_kernels has accepted. */
INLINE const LowPrecision *low_precision_kernels(int level) {
#if defined(ON_X86)
    if (level == AVX512) return &ndcore_low_avx512;
    if (level == AVX2) return &ndcore_low_avx2;
#elif defined(ON_ARM)
    if (level == NEON) return &ndcore_low_neon;
#endif
    return &ndcore_low_portable;
}

#endif
