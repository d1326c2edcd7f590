/* The vector primitives for AVX-512. generic-inl.h explains their names, and avx2.h the rarer ones.
 * Asking for VBMI, which has the byte shuffles, also leaves out the older CPUs that slow their
 * clock for AVX-512. VNNI has the dot products that resizing uses. */
#include "scalar.h"

#if defined(ON_X86) && !defined(FOR_AVX512)
#define FOR_AVX512
#include <immintrin.h>

#define LEVEL_NAME "avx512"
#define TARGET "avx2,f16c,popcnt,bmi,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vnni"
#define LANES 4
#define WINDOWS 1
#define X86(name) _mm512_##name
#define X86_BITS(name) _mm512_##name##_si512

BEGIN_TARGET(TARGET)

typedef __m512i Vector;
typedef __m512 Floats;
typedef __m512d Doubles;
typedef __m256i Half;

INLINE Half load_half(const void *at) { return _mm256_loadu_si256((const Half *)at); }
INLINE void store_half(void *at, Half h) { _mm256_storeu_si256((Half *)at, h); }
INLINE Half low_half(Vector v) { return _mm512_castsi512_si256(v); }
INLINE Half high_half(Vector v) { return _mm512_extracti64x4_epi64(v, 1); }
INLINE Vector from_half(Half h) { return _mm512_castsi256_si512(h); }
INLINE Vector join_halves(Half a, Half b) { return _mm512_inserti64x4(from_half(a), b, 1); }
INLINE Floats as_floats(Vector v) { return _mm512_castsi512_ps(v); }
INLINE Vector splat_u64(uint64_t n) { return _mm512_set1_epi64((int64_t)n); }

INLINE Floats zero_nans(Floats x) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), x);
}
INLINE Floats if_nan(Floats x, Floats yes, Floats no) {
    return _mm512_mask_mov_ps(no, _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q), yes);
}
INLINE Vector fix_overflow(Vector v, Floats x) {
    const __mmask16 is_high = _mm512_cmp_ps_mask(x, _mm512_set1_ps(0x1p31f), _CMP_GE_OQ);
    return _mm512_mask_set1_epi32(v, is_high, INT32_MAX);
}
INLINE Doubles cap_f64(Doubles x) {
    return _mm512_maskz_min_pd(_mm512_cmp_pd_mask(x, x, _CMP_ORD_Q), x, _mm512_set1_pd(INT32_MAX));
}

#include "x86-inl.h"

INLINE Vector load_lane(const void *at) { return _mm512_broadcast_i32x4(load_128(at)); }
INLINE Vector load_lanes(const char *base, const int64_t *offsets, int step) {
    Vector v = _mm512_inserti32x4(load_lane(base + offsets[0]), load_128(base + offsets[step]), 1);
    v = _mm512_inserti32x4(v, load_128(base + offsets[2 * step]), 2);
    return _mm512_inserti32x4(v, load_128(base + offsets[3 * step]), 3);
}
INLINE void store_lane(void *at, Vector v, int lane) {
    _mm_storeu_si128((__m128i *)at, lane == 0   ? _mm512_castsi512_si128(v)
                                    : lane == 1 ? _mm512_extracti32x4_epi32(v, 1)
                                    : lane == 2 ? _mm512_extracti32x4_epi32(v, 2)
                                                : _mm512_extracti32x4_epi32(v, 3));
}
/* These move the first bytes of a vector, but not all, and touch no others. */
INLINE Vector load_partial(const void *at, int64_t bytes) {
    return _mm512_maskz_loadu_epi8(((uint64_t)1 << bytes) - 1, at);
}
INLINE void store_partial(void *at, Vector v, int64_t bytes) {
    _mm512_mask_storeu_epi8(at, ((uint64_t)1 << bytes) - 1, v);
}

INLINE Vector equal_u8(Vector a, Vector b) {
    return _mm512_movm_epi8(_mm512_cmpeq_epi8_mask(a, b));
}
INLINE uint64_t nonzero_bits(Vector v) { return _mm512_test_epi8_mask(v, v); }
INLINE int any_negative_i8(Vector v) { return _mm512_movepi8_mask(v) != 0; }

INLINE Vector order_packed(Vector v, int item) {
    if (item == 8) return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), v);
    return _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), v);
}
INLINE Vector order_for_zip(Vector v, int item) {
    if (item == 4) return order_packed(v, 4);
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), v);
}
INLINE Vector zip_halves(Half a, Half b) {
    const Vector order = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    return _mm512_permutex2var_epi64(from_half(a), order, from_half(b));
}
INLINE void exchange_lanes(Vector *v) {
    const Vector a = _mm512_shuffle_i32x4(v[0], v[1], 0x44); /* a0 a1 b0 b1 */
    const Vector b = _mm512_shuffle_i32x4(v[0], v[1], 0xEE); /* a2 a3 b2 b3 */
    const Vector c = _mm512_shuffle_i32x4(v[2], v[3], 0x44); /* c0 c1 d0 d1 */
    const Vector d = _mm512_shuffle_i32x4(v[2], v[3], 0xEE); /* c2 c3 d2 d3 */
    v[0] = _mm512_shuffle_i32x4(a, c, 0x88), v[1] = _mm512_shuffle_i32x4(a, c, 0xDD);
    v[2] = _mm512_shuffle_i32x4(b, d, 0x88), v[3] = _mm512_shuffle_i32x4(b, d, 0xDD);
}
INLINE Vector pick(Vector v, Vector window, Vector mask) {
    return _mm512_mask_permutexvar_epi8(v, _mm512_cmpge_epi8_mask(mask, zeros()), mask, window);
}

/* Each byte of this vector holds its own position. */
INLINE Vector iota_u8(void) {
    const Vector eighths = _mm512_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
    return add_i8(splat_u64(0x0706050403020100), _mm512_mullo_epi32(eighths, splat_u8(8)));
}
/* Takes the last `early` bytes of one vector, and then the first bytes of the next. */
INLINE Vector align_bytes(Vector before, Vector after, int early) {
    return _mm512_permutex2var_epi8(before, add_i8(iota_u8(), splat_u8(64 - early)), after);
}

INLINE Half u8_from_u16(Vector v) { return _mm512_cvtepi16_epi8(v); }
INLINE Half u16_from_u32(Vector v) { return _mm512_cvtepi32_epi16(v); }
INLINE Vector high_halves(Vector a, Vector b) {
    static const uint16_t odd[32] = {
        1,  3,  5,  7,  9,  11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31,
        33, 35, 37, 39, 41, 43, 45, 47, 49, 51, 53, 55, 57, 59, 61, 63};
    return _mm512_permutex2var_epi16(a, load(odd), b);
}
INLINE Vector byte_plane(const Vector *v, int byte) {
    static const char words[16] = {0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60};
    return _mm512_permutexvar_epi8(add_i8(load_lane(words), splat_u8(byte)), v[0]);
}

INLINE void load_table(Vector *table, const uint8_t *entries) {
    UNROLL(k, 4) table[k] = load(entries + 64 * k);
}
INLINE Vector look_up_u8(const Vector *table, Vector bytes) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes),
                                  _mm512_permutex2var_epi8(table[0], bytes, table[1]),
                                  _mm512_permutex2var_epi8(table[2], bytes, table[3]));
}

#include "generic-inl.h"

END_TARGET
#endif
