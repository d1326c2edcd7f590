/* Sums products in two parts: a weight is 65,536 times a signed byte, plus a signed 16-bit word.
 * The bytes' products need only 16 bits, since the whole sum needs only 32. A short weight is only
 * a word. */

#define TAP_GROUP 2
#define TAKES_SHORT_WEIGHTS 1

/* The first word of a group gets its two low parts, and the second its two bytes, twice. */
static void pack_weights(int32_t *weights, int64_t count) {
    const __m128i bias = _mm_set1_epi32(0x8000);
    const __m128i by_part = _mm_setr_epi8(0, 1, 4, 5, 2, 6, 2, 6, 0, 0, 0, 0, 0, 0, 0, 0);
    for (int64_t k = 0; k < count; k += TAP_GROUP) {
        __m128i *group = (__m128i *)(weights + k);
        const __m128i parts = _mm_xor_si128(_mm_add_epi32(_mm_loadl_epi64(group), bias), bias);
        _mm_storel_epi64(group, _mm_shuffle_epi8(parts, by_part));
    }
}

typedef struct {
    Words low[4];
    Vector high[2];
} Sums;

INLINE Sums no_sums(Precision precision) {
    const Words low = CAST(Words, splat_u32(precision.is_short ? 1 << precision.bits >> 1 : 0));
    const Vector high = splat_u16(1 << (WEIGHT_BITS - 17));
    return (Sums){{low, low, low, low}, {high, high}};
}

INLINE Words plus_words(Words sums, Vector v) {
    return CAST(Words, add_i32(CAST(Vector, sums), v));
}

/* No two weights add up to 2, which is where the product of bytes would saturate. */
INLINE void add_group(Sums *sums, const Vector *v, const int32_t *weights, Precision precision) {
    const Vector low = splat_u32(weights[0]), high = splat_u32(weights[1]);
    const Vector pairs[2] = {zip_low(v[0], v[1], 1), zip_high(v[0], v[1], 1)};
    UNROLL(k, 2) {
        const Vector first = _mm256_madd_epi16(zip_low(pairs[k], zeros(), 1), low);
        const Vector second = _mm256_madd_epi16(zip_high(pairs[k], zeros(), 1), low);
        sums->low[2 * k] = plus_words(sums->low[2 * k], first);
        sums->low[2 * k + 1] = plus_words(sums->low[2 * k + 1], second);
        if (!precision.is_short)
            sums->high[k] = add_i16(sums->high[k], dot_pairs_u8(pairs[k], high));
    }
}

INLINE Vector round_sums(const Sums *sums, Precision precision) {
    const int bits = precision.is_short ? precision.bits : 16;
    Vector whole[2];
    UNROLL(k, 2) {
        whole[k] = pack_i32_to_i16(shift_right_i32(CAST(Vector, sums->low[2 * k]), bits),
                                   shift_right_i32(CAST(Vector, sums->low[2 * k + 1]), bits));
        if (!precision.is_short)
            whole[k] = shift_right_i16(add_i16(sums->high[k], whole[k]), WEIGHT_BITS - 16);
    }
    return pack_i16_to_u8(whole[0], whole[1]);
}
