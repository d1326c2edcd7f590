/* One vector type for every instruction set: LANES lanes of 16 bytes.
 *
 *   zip_low(a, b)    a0 b0 a1 b1 ...   from the low half of each lane; zip_high from the high half
 *   exchange_lanes   transposes LANES vectors, taking each lane for one element
 *   pick(v, w, m)    v, with byte k taken from w[m[k]] unless m[k] is SKIP_BYTE; v starts as zeros
 *
 * `pick` looks within a window, which is a lane except with AVX-512. */

#if defined(FOR_AVX512)

#define LANES 4
#define WINDOWS 1
typedef __m512i Vector;
#define X86(name) _mm512_##name
INLINE Vector load(const void *at) { return _mm512_loadu_si512(at); }
INLINE void store(void *at, Vector v) { _mm512_storeu_si512(at, v); }
INLINE void stream(void *at, Vector v) { _mm512_stream_si512(at, v); }
INLINE Vector zeros(void) { return _mm512_setzero_si512(); }
INLINE Vector all_words(uint64_t word) { return _mm512_set1_epi64((int64_t)word); }
INLINE Vector load_lane(const char *at) {
    return _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)at));
}
INLINE Vector load_lanes(const char *base, const int64_t *offsets, int step) {
    Vector v = load_lane(base + offsets[0]);
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const __m128i *)(base + offsets[step])), 1);
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const __m128i *)(base + offsets[2 * step])), 2);
    return _mm512_inserti32x4(v, _mm_loadu_si128((const __m128i *)(base + offsets[3 * step])), 3);
}
INLINE void store_lane(char *at, Vector v, int lane) {
    _mm_storeu_si128((__m128i *)at, lane == 0   ? _mm512_castsi512_si128(v)
                                    : lane == 1 ? _mm512_extracti32x4_epi32(v, 1)
                                    : lane == 2 ? _mm512_extracti32x4_epi32(v, 2)
                                                : _mm512_extracti32x4_epi32(v, 3));
}
INLINE void exchange_lanes(Vector *v) {
    const Vector a = _mm512_shuffle_i32x4(v[0], v[1], 0x44);
    const Vector b = _mm512_shuffle_i32x4(v[0], v[1], 0xEE);
    const Vector c = _mm512_shuffle_i32x4(v[2], v[3], 0x44);
    const Vector d = _mm512_shuffle_i32x4(v[2], v[3], 0xEE);
    v[0] = _mm512_shuffle_i32x4(a, c, 0x88), v[1] = _mm512_shuffle_i32x4(a, c, 0xDD);
    v[2] = _mm512_shuffle_i32x4(b, d, 0x88), v[3] = _mm512_shuffle_i32x4(b, d, 0xDD);
}
INLINE Vector load_window(const uint8_t *at) { return load(at); }
INLINE Vector load_windows(const char *base, const int64_t *offsets) { return load(base); }
INLINE Vector pick(Vector v, Vector window, Vector mask) {
    return _mm512_mask_permutexvar_epi8(v, _mm512_cmpge_epi8_mask(mask, zeros()), mask, window);
}
/* The last `early` bytes of one vector, and then the first of the next. */
INLINE Vector joined(Vector before, Vector after, int early) {
    const Vector places = _mm512_add_epi64(
        _mm512_set1_epi64(0x4746454443424140),
        _mm512_mullo_epi32(_mm512_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7),
                           _mm512_set1_epi32(0x08080808)));
    return _mm512_permutex2var_epi8(before, _mm512_sub_epi8(places, _mm512_set1_epi8((char)early)),
                                    after);
}

#elif defined(FOR_AVX2)

#define LANES 2
#define WINDOWS 2
typedef __m256i Vector;
#define X86(name) _mm256_##name
INLINE Vector load(const void *at) { return _mm256_loadu_si256((const __m256i *)at); }
INLINE void store(void *at, Vector v) { _mm256_storeu_si256((__m256i *)at, v); }
INLINE void stream(void *at, Vector v) { _mm256_stream_si256((__m256i *)at, v); }
INLINE Vector zeros(void) { return _mm256_setzero_si256(); }
INLINE Vector all_words(uint64_t word) { return _mm256_set1_epi64x((int64_t)word); }
INLINE Vector load_lane(const char *at) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)at));
}
INLINE Vector load_lanes(const char *base, const int64_t *offsets, int step) {
    Vector v = _mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)(base + offsets[0])));
    return _mm256_inserti128_si256(v, _mm_loadu_si128((const __m128i *)(base + offsets[step])), 1);
}
INLINE void store_lane(char *at, Vector v, int lane) {
    _mm_storeu_si128((__m128i *)at,
                     lane == 0 ? _mm256_castsi256_si128(v) : _mm256_extracti128_si256(v, 1));
}
INLINE void exchange_lanes(Vector *v) {
    const Vector low = _mm256_permute2x128_si256(v[0], v[1], 0x20);
    v[1] = _mm256_permute2x128_si256(v[0], v[1], 0x31);
    v[0] = low;
}
INLINE Vector load_window(const uint8_t *at) { return load_lane((const char *)at); }
INLINE Vector load_windows(const char *base, const int64_t *offsets) {
    return load_lanes(base, offsets, 1);
}
INLINE Vector pick(Vector v, Vector window, Vector mask) {
    return _mm256_or_si256(v, _mm256_shuffle_epi8(window, mask));
}

#elif defined(FOR_NEON)

#include <arm_neon.h>
#define LANES 1
#define WINDOWS 1
typedef uint8x16_t Vector;
INLINE Vector load(const void *at) { return vld1q_u8((const uint8_t *)at); }
INLINE void store(void *at, Vector v) { vst1q_u8((uint8_t *)at, v); }
/* Arm cores notice runs of whole lines, and stream them unasked. */
INLINE void stream(void *at, Vector v) { store(at, v); }
INLINE Vector zeros(void) { return vdupq_n_u8(0); }
INLINE Vector all_words(uint64_t word) { return vreinterpretq_u8_u64(vdupq_n_u64(word)); }
INLINE Vector load_lane(const char *at) { return load(at); }
INLINE Vector load_lanes(const char *base, const int64_t *offsets, int step) {
    return load(base + offsets[0]);
}
INLINE void store_lane(char *at, Vector v, int lane) { store(at, v); }
INLINE void exchange_lanes(Vector *v) {}
INLINE Vector load_window(const uint8_t *at) { return load(at); }
INLINE Vector load_windows(const char *base, const int64_t *offsets) { return load(base); }
INLINE Vector pick(Vector v, Vector window, Vector mask) { return vqtbx1q_u8(v, window, mask); }

#define ZIP(half, bits) \
    vreinterpretq_u8_u##bits( \
        vzip##half##q_u##bits(vreinterpretq_u##bits##_u8(a), vreinterpretq_u##bits##_u8(b)))
INLINE Vector zip_low(Vector a, Vector b, int item) {
    return item == 1 ? vzip1q_u8(a, b) : item == 2 ? ZIP(1, 16)
           : item == 4 ? ZIP(1, 32) : ZIP(1, 64);
}
INLINE Vector zip_high(Vector a, Vector b, int item) {
    return item == 1 ? vzip2q_u8(a, b) : item == 2 ? ZIP(2, 16)
           : item == 4 ? ZIP(2, 32) : ZIP(2, 64);
}

#endif

#ifdef X86
INLINE Vector zip_low(Vector a, Vector b, int item) {
    return item == 1   ? X86(unpacklo_epi8)(a, b)
           : item == 2 ? X86(unpacklo_epi16)(a, b)
           : item == 4 ? X86(unpacklo_epi32)(a, b)
                       : X86(unpacklo_epi64)(a, b);
}
INLINE Vector zip_high(Vector a, Vector b, int item) {
    return item == 1   ? X86(unpackhi_epi8)(a, b)
           : item == 2 ? X86(unpackhi_epi16)(a, b)
           : item == 4 ? X86(unpackhi_epi32)(a, b)
                       : X86(unpackhi_epi64)(a, b);
}
#endif

#ifdef LANES
#define VECTOR_BYTES (16 * LANES)
#define WINDOW_BYTES (VECTOR_BYTES / WINDOWS)
#endif
