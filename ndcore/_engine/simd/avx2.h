/* The vector primitives for AVX2. generic-inl.h explains their names. */
#include "scalar.h"

#if defined(ON_X86) && !defined(FOR_AVX2)
#define FOR_AVX2
#include <immintrin.h>

#define LEVEL_NAME "avx2"
#define TARGET "avx2,f16c,popcnt,bmi"
#define LANES 2
#define WINDOWS 2
#define X86(name) _mm256_##name
#define X86_BITS(name) _mm256_##name##_si256

BEGIN_TARGET(TARGET)

typedef __m256i Vector;
typedef __m256 Floats;
typedef __m256d Doubles;
typedef __m128i Half;

INLINE Half load_half(const void *at) { return _mm_loadu_si128((const Half *)at); }
INLINE void store_half(void *at, Half h) { _mm_storeu_si128((Half *)at, h); }
INLINE Half low_half(Vector v) { return _mm256_castsi256_si128(v); }
INLINE Half high_half(Vector v) { return _mm256_extracti128_si256(v, 1); }
INLINE Vector from_half(Half h) { return _mm256_castsi128_si256(h); }
INLINE Vector join_halves(Half a, Half b) { return _mm256_inserti128_si256(from_half(a), b, 1); }
INLINE Floats as_floats(Vector v) { return _mm256_castsi256_ps(v); }
INLINE Vector splat_u64(uint64_t n) { return _mm256_set1_epi64x((int64_t)n); }

INLINE Floats zero_nans(Floats x) { return _mm256_and_ps(x, _mm256_cmp_ps(x, x, _CMP_ORD_Q)); }
INLINE Floats if_nan(Floats x, Floats yes, Floats no) {
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
}
/* Gives v the highest int32 where x, from which it was converted, was too high. */
INLINE Vector fix_overflow(Vector v, Floats x) {
    const Floats is_high = _mm256_cmp_ps(x, _mm256_set1_ps(0x1p31f), _CMP_GE_OQ);
    return _mm256_xor_si256(v, _mm256_castps_si256(is_high));
}
INLINE Doubles cap_f64(Doubles x) {
    const Doubles capped = _mm256_min_pd(x, _mm256_set1_pd(INT32_MAX));
    return _mm256_and_pd(capped, _mm256_cmp_pd(x, x, _CMP_ORD_Q));
}

#include "x86-inl.h"

/* As load_f64_as_i32, but it only notes a NaN, which is quicker than making it zero. */
INLINE Vector load_f64_noting_nan(const void *at, int nearest, int *has_nan) {
    Doubles x[2];
    Half halves[2];
    UNROLL(k, 2) {
        x[k] = _mm256_min_pd(_mm256_set1_pd(INT32_MAX), _mm256_loadu_pd((const double *)at + 4 * k));
        halves[k] = nearest ? _mm256_cvtpd_epi32(x[k]) : _mm256_cvttpd_epi32(x[k]);
    }
    *has_nan |= _mm256_movemask_pd(_mm256_cmp_pd(x[0], x[1], _CMP_UNORD_Q));
    return join_halves(halves[0], halves[1]);
}

INLINE Vector load_lane(const void *at) { return _mm256_broadcastsi128_si256(load_128(at)); }
INLINE Vector load_lanes(const char *base, const int64_t *offsets, int step) {
    return join_halves(load_128(base + offsets[0]), load_128(base + offsets[step]));
}
INLINE void store_lane(void *at, Vector v, int lane) {
    store_half(at, lane == 0 ? low_half(v) : high_half(v));
}

INLINE Vector equal_u8(Vector a, Vector b) { return _mm256_cmpeq_epi8(a, b); }
INLINE uint64_t nonzero_bits(Vector v) {
    return ~(uint32_t)_mm256_movemask_epi8(equal_u8(v, zeros()));
}
INLINE int any_negative_i8(Vector v) { return _mm256_movemask_epi8(v) != 0; }

INLINE Vector order_packed(Vector v, int item) {
    if (item == 8) return _mm256_permute4x64_epi64(v, 0xD8);
    return _mm256_permutevar8x32_epi32(v, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
INLINE Vector order_for_zip(Vector v, int item) {
    if (item == 8) return order_packed(v, 8);
    return _mm256_permutevar8x32_epi32(v, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
}
INLINE Vector reverse_u32(Vector v) {
    return _mm256_permutevar8x32_epi32(v, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));
}
INLINE Vector zip_halves(Half a, Half b) { return order_for_zip(join_halves(a, b), 8); }
INLINE void exchange_lanes(Vector *v) {
    const Vector low = _mm256_permute2x128_si256(v[0], v[1], 0x20);
    v[1] = _mm256_permute2x128_si256(v[0], v[1], 0x31);
    v[0] = low;
}
INLINE Vector pick(Vector v, Vector window, Vector mask) {
    return bit_or(v, shuffle_u8(window, mask));
}

/* Each element must fit the narrower type. */
INLINE Half u8_from_u16(Vector v) { return low_half(order_packed(pack_i16_to_u8(v, v), 8)); }
INLINE Half u16_from_u32(Vector v) { return low_half(order_packed(pack_i32_to_u16(v, v), 8)); }

/* Takes the high 16 bits of each 32, from a and then from b. */
INLINE Vector high_halves(Vector a, Vector b) {
    return order_packed(pack_i32_to_u16(shift_right_u32(a, 16), shift_right_u32(b, 16)), 8);
}

/* Fills every lane with byte 2, or byte 3, of each of 16 words that lie in order in v[]. */
INLINE Vector byte_plane(const Vector *v, int byte) {
    static const char by_plane[16] = {0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
    const Vector split = shuffle_u8(high_halves(v[0], v[1]), load_lane(by_plane));
    if (byte == 2) return _mm256_permute4x64_epi64(split, 0x88);
    return _mm256_permute4x64_epi64(split, 0xDD);
}

/* A shuffle gives 0 for a negative index. So as the indices count down by 16, each row of a half
 * of the table reaches its own bytes and all later ones, and need only hold what it changes. */
INLINE void load_table(Vector *table, const uint8_t *entries) {
    UNROLL(k, 16) {
        table[k] = load_lane(entries + 16 * k);
        if (k % 8) table[k] = bit_xor(table[k], load_lane(entries + 16 * k - 16));
    }
}
INLINE Vector look_up_u8(const Vector *table, Vector bytes) {
    Vector low = zeros(), high = zeros(), index = bit_and(bytes, splat_u8(0x7F));
    UNROLL(k, 8) {
        low = bit_xor(low, shuffle_u8(table[k], index));
        high = bit_xor(high, shuffle_u8(table[8 + k], index));
        index = sub_i8(index, splat_u8(16));
    }
    return _mm256_blendv_epi8(low, high, bytes);
}

#include "generic-inl.h"

END_TARGET
#endif
