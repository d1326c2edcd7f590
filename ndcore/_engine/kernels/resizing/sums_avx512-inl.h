/* Makes weighted sums by dot products of bytes: a weight is three signed digits of base 256. */

#define TAP_GROUP 4
#define TAKES_SHORT_WEIGHTS 0

/* Word d of a group gets digit d of its four weights. */
static void pack_weights(int32_t *weights, int64_t count) {
    const __m128i bias = _mm_set1_epi32(0x8080);
    const __m128i by_digit = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    for (int64_t k = 0; k < count; k += TAP_GROUP) {
        __m128i *group = (__m128i *)(weights + k);
        const __m128i digits = _mm_xor_si128(_mm_add_epi32(_mm_loadu_si128(group), bias), bias);
        _mm_storeu_si128(group, _mm_shuffle_epi8(digits, by_digit));
    }
}

typedef struct {
    Words of[3][4]; /* Each digit has a sum for each quarter of the lanes. */
} Sums;

INLINE Vector one_half(void) { return splat_u32(1 << (WEIGHT_BITS - 1)); }

INLINE Sums no_sums(Precision precision) {
    Sums sums;
    UNROLL(k, 4) {
        sums.of[0][k] = CAST(Words, one_half());
        sums.of[1][k] = sums.of[2][k] = CAST(Words, zeros());
    }
    return sums;
}

INLINE Vector plus_products(Vector sum, Vector fours, int32_t digits) {
    return _mm512_dpbusd_epi32(sum, fours, splat_u32(digits));
}

INLINE void add_group(Sums *sums, const Vector *v, const int32_t *weights, Precision precision) {
    Vector fours[4];
    zip_four_u8(fours, v);
    UNROLL(digit, 3) {
        Words *of = sums->of[digit];
        UNROLL(k, 4)
            of[k] = CAST(Words, plus_products(CAST(Vector, of[k]), fours[k], weights[digit]));
    }
}

/* These sums have lost their two low digits. */
INLINE Vector pack_tops(const Vector *tops) {
    const Vector low = pack_i32_to_i16(tops[0], tops[1]);
    const Vector high = pack_i32_to_i16(tops[2], tops[3]);
    return pack_i16_to_u8(shift_right_i16(low, WEIGHT_BITS - 16),
                               shift_right_i16(high, WEIGHT_BITS - 16));
}

INLINE Vector round_sums(const Sums *sums, Precision precision) {
    Vector tops[4];
    UNROLL(k, 4) {
        Vector sum = CAST(Vector, sums->of[0][k]);
        sum = add_i32(shift_right_i32(sum, 8), CAST(Vector, sums->of[1][k]));
        tops[k] = add_i32(shift_right_i32(sum, 8), CAST(Vector, sums->of[2][k]));
    }
    return pack_tops(tops);
}

/* Each digit's products go straight onto the carry from the one below. */
INLINE Vector weigh_one_group(const Vector *v, const int32_t *weights, Precision precision) {
    Vector fours[4], tops[4];
    zip_four_u8(fours, v);
    UNROLL(k, 4) {
        Vector sum = plus_products(one_half(), fours[k], weights[0]);
        sum = plus_products(shift_right_i32(sum, 8), fours[k], weights[1]);
        tops[k] = plus_products(shift_right_i32(sum, 8), fours[k], weights[2]);
    }
    return pack_tops(tops);
}
