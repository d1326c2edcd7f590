/* Weighted sums by dot products of bytes: a weight is three signed digits of base 256. */

#include "internal.h"

#ifdef ON_X86

#if defined(__clang__)
#pragma clang attribute push( \
    __attribute__((target("avx2,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vnni"))), \
    apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vnni")
#endif

#define FOR_AVX512
#include "vectors.h"

#define GROUP 4

/* Word d of a group gets digit d of its four weights. */
static void pack(int32_t *weights, int64_t count) {
    const __m128i bias = _mm_set1_epi32(0x8080);
    const __m128i by_digit = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    for (int64_t k = 0; k < count; k += GROUP) {
        __m128i *group = (__m128i *)(weights + k);
        const __m128i digits = _mm_xor_si128(_mm_add_epi32(_mm_loadu_si128(group), bias), bias);
        _mm_storeu_si128(group, _mm_shuffle_epi8(digits, by_digit));
    }
}

/* GCC copies each sum twice in every round of a loop, unless it has the instruction's own type. */
#ifdef __GNUC__
typedef int32_t Words __attribute__((vector_size(64)));
#define AS(type, value) ((type)(value))
#else
typedef Vector Words;
#define AS(type, value) (value)
#endif

typedef struct {
    Words of[3][4]; /* by digit, and by quarter of each lane */
} Sums;

INLINE Vector half(void) { return _mm512_set1_epi32(1 << (WEIGHT_BITS - 1)); }

INLINE Sums no_sums(void) {
    Sums sums;
    UNROLLED
    for (int k = 0; k < 4; k++) {
        sums.of[0][k] = AS(Words, half());
        sums.of[1][k] = sums.of[2][k] = AS(Words, zeros());
    }
    return sums;
}

/* Puts the four inputs of each output side by side. */
INLINE void interleave(Vector *fours, const Vector *v) {
    const Vector a = zip_low(v[0], v[1], 1), b = zip_low(v[2], v[3], 1);
    const Vector c = zip_high(v[0], v[1], 1), d = zip_high(v[2], v[3], 1);
    fours[0] = zip_low(a, b, 2), fours[1] = zip_high(a, b, 2);
    fours[2] = zip_low(c, d, 2), fours[3] = zip_high(c, d, 2);
}

INLINE Vector plus_products(Vector sum, Vector fours, int32_t digits) {
    return _mm512_dpbusd_epi32(sum, fours, _mm512_set1_epi32(digits));
}

INLINE void add_group(Sums *sums, const Vector *v, const int32_t *weights) {
    Vector fours[4];
    interleave(fours, v);
    UNROLLED
    for (int digit = 0; digit < 3; digit++) {
        Words *of = sums->of[digit];
        UNROLLED
        for (int k = 0; k < 4; k++)
            of[k] = AS(Words, plus_products(AS(Vector, of[k]), fours[k], weights[digit]));
    }
}

/* From sums that have lost their two low digits. */
INLINE Vector narrowed(const Vector *tops) {
    const Vector low = _mm512_packs_epi32(tops[0], tops[1]);
    const Vector high = _mm512_packs_epi32(tops[2], tops[3]);
    return _mm512_packus_epi16(_mm512_srai_epi16(low, WEIGHT_BITS - 16),
                               _mm512_srai_epi16(high, WEIGHT_BITS - 16));
}

INLINE Vector rounded(const Sums *sums) {
    Vector tops[4];
    UNROLLED
    for (int k = 0; k < 4; k++) {
        Vector sum = AS(Vector, sums->of[0][k]);
        sum = _mm512_add_epi32(_mm512_srai_epi32(sum, 8), AS(Vector, sums->of[1][k]));
        tops[k] = _mm512_add_epi32(_mm512_srai_epi32(sum, 8), AS(Vector, sums->of[2][k]));
    }
    return narrowed(tops);
}

/* Each digit's products go straight onto the carry from the one below. */
INLINE Vector weigh_one_group(const Vector *v, const int32_t *weights) {
    Vector fours[4], tops[4];
    interleave(fours, v);
    UNROLLED
    for (int k = 0; k < 4; k++) {
        Vector sum = plus_products(half(), fours[k], weights[0]);
        sum = plus_products(_mm512_srai_epi32(sum, 8), fours[k], weights[1]);
        tops[k] = plus_products(_mm512_srai_epi32(sum, 8), fours[k], weights[2]);
    }
    return narrowed(tops);
}

#define TABLE resize_avx512
#define LEVEL_NAME "avx512"
#include "passes.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

#endif
