/* The conversions for which compilers do not find the instructions: float16, and saturating a
 * float32 to 8 or 16 bits. Each agrees with the scalar code in casts.h that finishes its run. */

#define FLOATS (VECTOR_BYTES / 4) /* in a vector */

#ifdef X86

#define TIES_TO_EVEN 0

#ifdef FOR_AVX512
typedef __m512 Floats;
INLINE Floats load_float16(const char *at) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)at));
}
INLINE void store_float16(char *at, Floats x) {
    _mm256_storeu_si256((__m256i *)at, _mm512_cvtps_ph(x, TIES_TO_EVEN));
}
INLINE Floats without_nan(Floats x) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), x);
}
/* Packing works within lanes; these put its pieces of 8 and of 4 bytes back in order. */
INLINE Vector order_halves(Vector v) {
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), v);
}
INLINE Vector order_quarters(Vector v) {
    return _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), v);
}
#else
typedef __m256 Floats;
INLINE Floats load_float16(const char *at) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)at));
}
INLINE void store_float16(char *at, Floats x) {
    _mm_storeu_si128((__m128i *)at, _mm256_cvtps_ph(x, TIES_TO_EVEN));
}
INLINE Floats without_nan(Floats x) { return _mm256_and_ps(x, _mm256_cmp_ps(x, x, _CMP_ORD_Q)); }
INLINE Vector order_halves(Vector v) { return _mm256_permute4x64_epi64(v, 0xD8); }
INLINE Vector order_quarters(Vector v) {
    return _mm256_permutevar8x32_epi32(v, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
#endif

INLINE Floats load_floats(const char *at) { return X86(loadu_ps)((const float *)at); }
INLINE void store_floats(char *at, Floats x) { X86(storeu_ps)((float *)at, x); }
INLINE Floats scaled(Floats x, float times, float plus) {
    return X86(add_ps)(X86(mul_ps)(x, X86(set1_ps)(times)), X86(set1_ps)(plus));
}

/* 4 / size vectors as one. NaN and what is too low become the lowest int32, and saturate. */
INLINE Vector saturated(const Floats *x, int size, int is_signed, int nearest) {
    Vector v[4];
    UNROLLED for (int k = 0; k < 4 / size; k++) {
        const Floats capped = X86(min_ps)(X86(set1_ps)(65536), is_signed ? without_nan(x[k]) : x[k]);
        v[k] = nearest ? X86(cvtps_epi32)(capped) : X86(cvttps_epi32)(capped);
    }
    if (size == 2)
        return order_halves(is_signed ? X86(packs_epi32)(v[0], v[1]) : X86(packus_epi32)(v[0], v[1]));
    const Vector low = X86(packs_epi32)(v[0], v[1]), high = X86(packs_epi32)(v[2], v[3]);
    return order_quarters(is_signed ? X86(packs_epi16)(low, high) : X86(packus_epi16)(low, high));
}

#else

typedef float32x4_t Floats;
INLINE Floats load_floats(const char *at) { return vreinterpretq_f32_u8(load(at)); }
INLINE void store_floats(char *at, Floats x) { store(at, vreinterpretq_u8_f32(x)); }
INLINE Floats load_float16(const char *at) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8((const uint8_t *)at)));
}
INLINE void store_float16(char *at, Floats x) {
    vst1_u8((uint8_t *)at, vreinterpret_u8_f16(vcvt_f16_f32(x)));
}
INLINE Floats scaled(Floats x, float times, float plus) {
    return vaddq_f32(vmulq_n_f32(x, times), vdupq_n_f32(plus));
}

/* 4 / size vectors as one. Arm's conversions saturate, and turn NaN into 0. */
INLINE Vector saturated(const Floats *x, int size, int is_signed, int nearest) {
    int32x4_t v[4];
    UNROLLED for (int k = 0; k < 4 / size; k++) v[k] = vcvtq_s32_f32(nearest ? vrndiq_f32(x[k]) : x[k]);
    const int16x8_t low = vqmovn_high_s32(vqmovn_s32(v[0]), v[1]);
    if (size == 2 && is_signed) return vreinterpretq_u8_s16(low);
    if (size == 2) return vreinterpretq_u8_u16(vqmovun_high_s32(vqmovun_s32(v[0]), v[1]));
    const int16x8_t high = vqmovn_high_s32(vqmovn_s32(v[2]), v[3]);
    if (is_signed) return vreinterpretq_u8_s8(vqmovn_high_s16(vqmovn_s16(low), high));
    return vqmovun_high_s16(vqmovun_s16(low), high);
}

#endif

/* Each of these does the whole vectors of a run, and returns how many elements that was. */

INLINE int64_t widen_float16_vectors(char *target, const char *source, int64_t count) {
    for (int64_t k = 0; k + FLOATS <= count; k += FLOATS)
        store_floats(target + 4 * k, load_float16(source + 2 * k));
    return count - count % FLOATS;
}

INLINE int64_t narrow_float16_vectors(char *target, const char *source, int64_t count) {
    for (int64_t k = 0; k + FLOATS <= count; k += FLOATS)
        store_float16(target + 2 * k, load_floats(source + 4 * k));
    return count - count % FLOATS;
}

INLINE int64_t saturate_vectors(char *target, const char *source, int64_t count, int size,
                                int is_signed, int nearest, int scales, float times, float plus) {
    const int64_t each = VECTOR_BYTES / size;
    for (int64_t done = 0; done + each <= count; done += each) {
        Floats x[4];
        UNROLLED for (int k = 0; k < 4 / size; k++) {
            x[k] = load_floats(source + 4 * done + k * VECTOR_BYTES);
            if (scales) x[k] = scaled(x[k], times, plus);
        }
        store(target + size * done, saturated(x, size, is_signed, nearest));
    }
    return count - count % each;
}
