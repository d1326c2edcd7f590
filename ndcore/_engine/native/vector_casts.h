/* The conversions for which compilers do not find the instructions: float16, narrow integers to
 * float32, and floats to integers of up to 32 bits. Each agrees with the scalar code in casts.h
 * that finishes its run. */

#define FLOATS (VECTOR_BYTES / 4) /* in a vector */

#ifdef X86

#define TIES_TO_EVEN 0
#define WIDENED(bits, v) (is_signed ? X86(cvtepi##bits##_epi32)(v) : X86(cvtepu##bits##_epi32)(v))

#ifdef FOR_AVX512
typedef __m512 Floats;
INLINE Floats load_float16(const char *at) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)at));
}
INLINE void store_float16(char *at, Floats x) {
    _mm256_storeu_si256((__m256i *)at, _mm512_cvtps_ph(x, TIES_TO_EVEN));
}
INLINE Vector load_integers(const char *at, int size, int is_signed) {
    if (size == 1) return WIDENED(8, _mm_loadu_si128((const __m128i *)at));
    return WIDENED(16, _mm256_loadu_si256((const __m256i *)at));
}
INLINE Floats without_nan(Floats x) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), x);
}
INLINE Vector highest_where_too_high(Vector v, Floats x) {
    const __mmask16 is_high = _mm512_cmp_ps_mask(x, _mm512_set1_ps(0x1p31f), _CMP_GE_OQ);
    return _mm512_mask_set1_epi32(v, is_high, INT32_MAX);
}
INLINE __m256i rounded_doubles(const char *at, int nearest) {
    const __m512d x = _mm512_loadu_pd(at);
    const __m512d capped = _mm512_maskz_min_pd(_mm512_cmp_pd_mask(x, x, _CMP_ORD_Q), x,
                                               _mm512_set1_pd(INT32_MAX));
    return nearest ? _mm512_cvtpd_epi32(capped) : _mm512_cvttpd_epi32(capped);
}
INLINE Vector int32_from_doubles(const char *at, int nearest) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(rounded_doubles(at, nearest)),
                              rounded_doubles(at + VECTOR_BYTES, nearest), 1);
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
INLINE Vector load_integers(const char *at, int size, int is_signed) {
    int64_t bytes;
    if (size == 2) return WIDENED(16, _mm_loadu_si128((const __m128i *)at));
    memcpy(&bytes, at, sizeof bytes);
    return WIDENED(8, _mm_cvtsi64_si128(bytes));
}
INLINE Floats without_nan(Floats x) { return _mm256_and_ps(x, _mm256_cmp_ps(x, x, _CMP_ORD_Q)); }
INLINE Vector highest_where_too_high(Vector v, Floats x) {
    const Floats is_high = _mm256_cmp_ps(x, _mm256_set1_ps(0x1p31f), _CMP_GE_OQ);
    return _mm256_xor_si256(v, _mm256_castps_si256(is_high));
}
INLINE __m128i rounded_doubles(const char *at, int nearest) {
    const __m256d x = _mm256_loadu_pd((const double *)at);
    const __m256d capped = _mm256_and_pd(_mm256_cmp_pd(x, x, _CMP_ORD_Q),
                                         _mm256_min_pd(x, _mm256_set1_pd(INT32_MAX)));
    return nearest ? _mm256_cvtpd_epi32(capped) : _mm256_cvttpd_epi32(capped);
}
INLINE Vector int32_from_doubles(const char *at, int nearest) {
    return _mm256_set_m128i(rounded_doubles(at + VECTOR_BYTES, nearest),
                            rounded_doubles(at, nearest));
}
INLINE Vector order_halves(Vector v) { return _mm256_permute4x64_epi64(v, 0xD8); }
INLINE Vector order_quarters(Vector v) {
    return _mm256_permutevar8x32_epi32(v, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
#endif

INLINE Floats load_floats(const char *at) { return X86(loadu_ps)((const float *)at); }
INLINE void store_floats(char *at, Floats x) { X86(storeu_ps)((float *)at, x); }
INLINE Floats floats_from_integers(const char *at, int size, int is_signed) {
    return X86(cvtepi32_ps)(load_integers(at, size, is_signed));
}
INLINE Floats all_of(float x) { return X86(set1_ps)(x); }
INLINE Floats scaled(Floats x, Floats times, Floats plus) {
    return X86(add_ps)(X86(mul_ps)(x, times), plus);
}

/* x86 turns NaN, and whatever does not fit, into the lowest int32. */
INLINE Vector int32_from_floats(Floats x, int nearest, int size, int is_signed) {
    if (is_signed) x = without_nan(x);
    if (size < 4) x = X86(min_ps)(X86(set1_ps)(65536), x);
    const Vector v = nearest ? X86(cvtps_epi32)(x) : X86(cvttps_epi32)(x);
    return size < 4 ? v : highest_where_too_high(v, x);
}

/* 4 / size vectors of int32 as one. */
INLINE Vector packed(const Vector *v, int size, int is_signed) {
    if (size == 4) return v[0];
    if (size == 2)
        return order_halves(is_signed ? X86(packs_epi32)(v[0], v[1])
                                      : X86(packus_epi32)(v[0], v[1]));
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
INLINE Floats floats_from_integers(const char *at, int size, int is_signed) {
    uint64_t bytes = 0;
    memcpy(&bytes, at, 4 * size);
    if (is_signed) {
        const int16x4_t v =
            size == 1 ? vget_low_s16(vmovl_s8(vcreate_s8(bytes))) : vcreate_s16(bytes);
        return vcvtq_f32_s32(vmovl_s16(v));
    }
    const uint16x4_t v =
        size == 1 ? vget_low_u16(vmovl_u8(vcreate_u8(bytes))) : vcreate_u16(bytes);
    return vcvtq_f32_u32(vmovl_u16(v));
}
INLINE Floats all_of(float x) { return vdupq_n_f32(x); }
INLINE Floats scaled(Floats x, Floats times, Floats plus) {
    return vaddq_f32(vmulq_f32(x, times), plus);
}

/* Arm's conversions saturate, and turn NaN into 0. */
INLINE Vector int32_from_floats(Floats x, int nearest, int size, int is_signed) {
    return vreinterpretq_u8_s32(vcvtq_s32_f32(nearest ? vrndiq_f32(x) : x));
}
INLINE int64x2_t rounded_doubles(const char *at, int nearest) {
    const float64x2_t x = vreinterpretq_f64_u8(load(at));
    return vcvtq_s64_f64(nearest ? vrndiq_f64(x) : x);
}
INLINE Vector int32_from_doubles(const char *at, int nearest) {
    return vreinterpretq_u8_s32(vqmovn_high_s64(vqmovn_s64(rounded_doubles(at, nearest)),
                                                rounded_doubles(at + VECTOR_BYTES, nearest)));
}

/* 4 / size vectors of int32 as one. */
INLINE Vector packed(const Vector *vectors, int size, int is_signed) {
    if (size == 4) return vectors[0];
    int32x4_t v[4];
    UNROLLED for (int k = 0; k < 4 / size; k++) v[k] = vreinterpretq_s32_u8(vectors[k]);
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

INLINE int64_t scale_integer_vectors(char *target, const char *source, int64_t count, int size,
                                     int is_signed, float times, float plus) {
    const int64_t each = 4 * FLOATS;
    for (int64_t done = 0; done + each <= count; done += each) {
        UNROLLED for (int64_t k = 0; k < each; k += FLOATS) {
            const Floats x = floats_from_integers(source + (done + k) * size, size, is_signed);
            store_floats(target + 4 * (done + k), scaled(x, all_of(times), all_of(plus)));
        }
    }
    return count - count % each;
}

INLINE int64_t saturate_vectors(char *target, const char *source, int64_t count, int source_size,
                                int size, int is_signed, int nearest, int scales, float times,
                                float plus) {
    const int64_t each = VECTOR_BYTES / size;
    const int parts = 4 / size;
    for (int64_t done = 0; done + each <= count; done += each) {
        Vector v[4];
        UNROLLED for (int k = 0; k < parts; k++) {
            const char *at = source + (done + k * FLOATS) * source_size;
            if (source_size == 8) {
                v[k] = int32_from_doubles(at, nearest);
            } else {
                Floats x = load_floats(at);
                if (scales) x = scaled(x, all_of(times), all_of(plus));
                v[k] = int32_from_floats(x, nearest, size, is_signed);
            }
        }
        store(target + size * done, packed(v, size, is_signed));
    }
    return count - count % each;
}
