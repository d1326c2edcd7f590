/* The arithmetic that code_vectors.h needs, under one set of names. A number in a name is the
 * width of an element in bits. */

#ifdef X86

#ifdef FOR_AVX512
#define WHOLE(name) _mm512_##name##_si512
INLINE Floats as_floats(Vector v) { return _mm512_castsi512_ps(v); }
INLINE Vector equal8(Vector a, Vector b) { return _mm512_movm_epi8(_mm512_cmpeq_epi8_mask(a, b)); }
INLINE Vector bytes_as16(const char *at) {
    return _mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)at));
}
INLINE void store_low_bytes(char *at, Vector v) {
    _mm256_storeu_si256((__m256i *)at, _mm512_cvtepi16_epi8(v));
}
/* Zips work within lanes; after these, one round of them or two leave the elements in order. */
INLINE Vector deal_halves(Vector v) {
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), v);
}
INLINE Vector deal_quarters(Vector v) { return order_quarters(v); }
/* The high 16 bits of each 32, from a and then from b. */
INLINE Vector high_halves(Vector a, Vector b) {
    static const uint16_t odd[32] = {
        1,  3,  5,  7,  9,  11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31,
        33, 35, 37, 39, 41, 43, 45, 47, 49, 51, 53, 55, 57, 59, 61, 63};
    return _mm512_permutex2var_epi16(a, load(odd), b);
}
INLINE int has_negative8(Vector v) { return _mm512_movepi8_mask(v) != 0; }
/* Byte 2 or 3 of each of the first 16 words, in every lane. */
INLINE Vector byte_of_each(const Vector *v, int byte) {
    static const char words[16] = {0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60};
    const Vector places = _mm512_add_epi8(load_lane(words), _mm512_set1_epi8((char)byte));
    return _mm512_permutexvar_epi8(places, v[0]);
}
#define TABLE_VECTORS 4
INLINE void load_table(Vector *v, const uint8_t *table) {
    UNROLLED for (int k = 0; k < 4; k++) v[k] = load(table + 64 * k);
}
INLINE Vector look_up_bytes(const Vector *v, Vector bytes) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes),
                                  _mm512_permutex2var_epi8(v[0], bytes, v[1]),
                                  _mm512_permutex2var_epi8(v[2], bytes, v[3]));
}
#else
#define WHOLE(name) _mm256_##name##_si256
INLINE Floats as_floats(Vector v) { return _mm256_castsi256_ps(v); }
INLINE Vector equal8(Vector a, Vector b) { return _mm256_cmpeq_epi8(a, b); }
INLINE Vector bytes_as16(const char *at) {
    return _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)at));
}
INLINE void store_low_bytes(char *at, Vector v) {
    v = _mm256_and_si256(v, _mm256_set1_epi16(0xFF));
    store_lane(at, order_halves(_mm256_packus_epi16(v, v)), 0);
}
INLINE Vector deal_halves(Vector v) { return order_halves(v); }
INLINE Vector deal_quarters(Vector v) {
    return _mm256_permutevar8x32_epi32(v, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
}
INLINE Vector high_halves(Vector a, Vector b) {
    return order_halves(_mm256_packus_epi32(_mm256_srli_epi32(a, 16), _mm256_srli_epi32(b, 16)));
}
INLINE int has_negative8(Vector v) { return _mm256_movemask_epi8(v) != 0; }
INLINE Vector byte_of_each(const Vector *v, int byte) {
    static const char planes[16] = {0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
    const Vector split = _mm256_shuffle_epi8(high_halves(v[0], v[1]), load_lane(planes));
    if (byte == 2) return _mm256_permute4x64_epi64(split, 0x88);
    return _mm256_permute4x64_epi64(split, 0xDD);
}
/* A shuffle gives 0 for a negative index. So as the indices count down by 16, each row of a half
 * of the table reaches its own bytes and all later ones, and need only hold what it changes. */
#define TABLE_VECTORS 16
INLINE void load_table(Vector *v, const uint8_t *table) {
    UNROLLED for (int k = 0; k < 16; k++) {
        v[k] = load_window(table + 16 * k);
        if (k % 8) v[k] = _mm256_xor_si256(v[k], load_window(table + 16 * k - 16));
    }
}
INLINE Vector look_up_bytes(const Vector *v, Vector bytes) {
    Vector low = zeros(), high = zeros(), index = _mm256_and_si256(bytes, _mm256_set1_epi8(0x7F));
    UNROLLED for (int k = 0; k < 8; k++) {
        low = _mm256_xor_si256(low, _mm256_shuffle_epi8(v[k], index));
        high = _mm256_xor_si256(high, _mm256_shuffle_epi8(v[8 + k], index));
        index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    return _mm256_blendv_epi8(low, high, bytes);
}
#endif

#define BINARY(name, x86, arm, type) \
    INLINE Vector name(Vector a, Vector b) { return x86(a, b); }
#define FLOAT_BINARY(name, x86, arm) \
    INLINE Floats name(Floats a, Floats b) { return X86(x86)(a, b); }

INLINE Vector as_bits(Floats x) { return WHOLE(castps)(x); }
INLINE Vector add8(Vector a, Vector b) { return X86(add_epi8)(a, b); }
INLINE Vector subtract8(Vector a, Vector b) { return X86(sub_epi8)(a, b); }
INLINE Vector min8(Vector a, Vector b) { return X86(min_epu8)(a, b); }
INLINE Vector all8(int n) { return X86(set1_epi8)((char)n); }
INLINE Vector all16(int n) { return X86(set1_epi16)((short)n); }
INLINE Vector all32(uint32_t n) { return X86(set1_epi32)((int)n); }
INLINE Vector left16(Vector v, int bits) { return X86(slli_epi16)(v, bits); }
INLINE Vector right16(Vector v, int bits) { return X86(srli_epi16)(v, bits); }
INLINE Vector signed_right16(Vector v, int bits) { return X86(srai_epi16)(v, bits); }
INLINE Vector left32(Vector v, int bits) { return X86(slli_epi32)(v, bits); }
INLINE Vector right32(Vector v, int bits) { return X86(srli_epi32)(v, bits); }
INLINE Vector look_up(Vector table, Vector slots) { return X86(shuffle_epi8)(table, slots); }
INLINE Vector without(Vector a, Vector b) { return WHOLE(andnot)(b, a); }
INLINE Vector nearest32(Floats x) { return X86(cvtps_epi32)(x); }
INLINE Floats load_bfloat16(const char *at) {
    return as_floats(X86(slli_epi32)(load_integers(at, 2, 0), 16));
}
/* Two vectors as one of elements half as wide, with signed saturation, within lanes. */
INLINE Vector narrow32(Vector a, Vector b) { return X86(packs_epi32)(a, b); }
INLINE Vector narrow16(Vector a, Vector b) { return X86(packs_epi16)(a, b); }

#else

#define AS(type, v) vreinterpretq_##type##_u8(v)
#define BYTES(type, v) vreinterpretq_u8_##type(v)
#define BINARY(name, x86, arm, type) \
    INLINE Vector name(Vector a, Vector b) { \
        return BYTES(type, arm##_##type(AS(type, a), AS(type, b))); \
    }
#define FLOAT_BINARY(name, x86, arm) \
    INLINE Floats name(Floats a, Floats b) { return arm##_f32(a, b); }

INLINE Floats as_floats(Vector v) { return AS(f32, v); }
INLINE Vector as_bits(Floats x) { return BYTES(f32, x); }
INLINE Vector equal8(Vector a, Vector b) { return vceqq_u8(a, b); }
INLINE Vector bytes_as16(const char *at) {
    return BYTES(u16, vmovl_u8(vld1_u8((const uint8_t *)at)));
}
INLINE void store_low_bytes(char *at, Vector v) { vst1_u8((uint8_t *)at, vmovn_u16(AS(u16, v))); }
#define TABLE_VECTORS 16
INLINE void load_table(Vector *v, const uint8_t *table) {
    UNROLLED for (int k = 0; k < 16; k++) v[k] = load(table + 16 * k);
}
INLINE Vector look_up_bytes(const Vector *v, Vector bytes) {
    Vector found = zeros();
    UNROLLED for (int k = 0; k < 4; k++) {
        const uint8x16x4_t quarter = {{v[4 * k], v[4 * k + 1], v[4 * k + 2], v[4 * k + 3]}};
        found = vqtbx4q_u8(found, quarter, vsubq_u8(bytes, vdupq_n_u8((uint8_t)(64 * k))));
    }
    return found;
}
INLINE Vector deal_halves(Vector v) { return v; }
INLINE Vector deal_quarters(Vector v) { return v; }
INLINE Vector order_halves(Vector v) { return v; }
INLINE Vector order_quarters(Vector v) { return v; }
INLINE Vector high_halves(Vector a, Vector b) {
    return BYTES(u16, vuzp2q_u16(AS(u16, a), AS(u16, b)));
}
INLINE Vector add8(Vector a, Vector b) { return vaddq_u8(a, b); }
INLINE Vector subtract8(Vector a, Vector b) { return vsubq_u8(a, b); }
INLINE Vector min8(Vector a, Vector b) { return vminq_u8(a, b); }
INLINE Vector all8(int n) { return vdupq_n_u8((uint8_t)n); }
INLINE Vector all16(int n) { return BYTES(u16, vdupq_n_u16((uint16_t)n)); }
INLINE Vector all32(uint32_t n) { return BYTES(u32, vdupq_n_u32(n)); }
INLINE Vector left16(Vector v, int bits) {
    return BYTES(u16, vshlq_u16(AS(u16, v), vdupq_n_s16((int16_t)bits)));
}
INLINE Vector right16(Vector v, int bits) { return left16(v, -bits); }
INLINE Vector signed_right16(Vector v, int bits) {
    return BYTES(s16, vshlq_s16(AS(s16, v), vdupq_n_s16((int16_t)-bits)));
}
INLINE Vector left32(Vector v, int bits) {
    return BYTES(u32, vshlq_u32(AS(u32, v), vdupq_n_s32(bits)));
}
INLINE Vector right32(Vector v, int bits) { return left32(v, -bits); }
INLINE int has_negative8(Vector v) { return vmaxvq_u8(v) > 0x7F; }
INLINE Vector byte_of_each(const Vector *v, int byte) {
    const Vector low = high_halves(v[0], v[1]), high = high_halves(v[2], v[3]);
    return byte == 2 ? vuzp1q_u8(low, high) : vuzp2q_u8(low, high);
}
INLINE Vector look_up(Vector table, Vector slots) { return vqtbl1q_u8(table, slots); }
INLINE Vector without(Vector a, Vector b) { return vbicq_u8(a, b); }
INLINE Vector nearest32(Floats x) { return BYTES(s32, vcvtq_s32_f32(vrndiq_f32(x))); }
INLINE Floats load_bfloat16(const char *at) {
    const uint16x4_t halves = vreinterpret_u16_u8(vld1_u8((const uint8_t *)at));
    return vreinterpretq_f32_u32(vshll_n_u16(halves, 16));
}
INLINE Vector narrow32(Vector a, Vector b) {
    return BYTES(s16, vqmovn_high_s32(vqmovn_s32(AS(s32, a)), AS(s32, b)));
}
INLINE Vector narrow16(Vector a, Vector b) {
    return BYTES(s8, vqmovn_high_s16(vqmovn_s16(AS(s16, a)), AS(s16, b)));
}

#endif

BINARY(both, WHOLE(and), vandq, u32)
BINARY(either, WHOLE(or), vorrq, u32)
BINARY(add16, X86(add_epi16), vaddq, u16)
BINARY(add32, X86(add_epi32), vaddq, u32)
BINARY(subtract16, X86(sub_epi16), vsubq, u16)
BINARY(excess16, X86(subs_epu16), vqsubq, u16)       /* a - b, or 0 */
BINARY(fraction16, X86(mulhrs_epi16), vqrdmulhq, s16) /* a * b / 2^15, with halves rounded up */
BINARY(max16, X86(max_epi16), vmaxq, s16)
BINARY(min16, X86(min_epi16), vminq, s16)
BINARY(subtract32, X86(sub_epi32), vsubq, u32)
BINARY(saturating_subtract16, X86(subs_epi16), vqsubq, s16)
BINARY(signed_min8, X86(min_epi8), vminq, s8)
BINARY(signed_max8, X86(max_epi8), vmaxq, s8)
BINARY(max32, X86(max_epi32), vmaxq, s32)

FLOAT_BINARY(sum, add_ps, vaddq)
FLOAT_BINARY(product, mul_ps, vmulq)
FLOAT_BINARY(quotient, div_ps, vdivq)
FLOAT_BINARY(lesser, min_ps, vminq) /* NaN, if b is */
