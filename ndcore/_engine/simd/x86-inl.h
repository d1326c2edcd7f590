/* The primitives that AVX2 and AVX-512 spell alike, but for the prefix from X86 or X86_BITS. */

INLINE Vector load(const void *at) { return X86_BITS(loadu)((const Vector *)at); }
INLINE void store(void *at, Vector v) { X86_BITS(storeu)((Vector *)at, v); }
INLINE void stream(void *at, Vector v) { X86_BITS(stream)((Vector *)at, v); }
INLINE Floats load_f32(const void *at) { return X86(loadu_ps)((const float *)at); }
INLINE void store_f32(void *at, Floats x) { X86(storeu_ps)((float *)at, x); }
INLINE __m128i load_128(const void *at) { return _mm_loadu_si128((const __m128i *)at); }

INLINE Vector zeros(void) { return X86_BITS(setzero)(); }
INLINE Vector splat_u8(int n) { return X86(set1_epi8)((char)n); }
INLINE Vector splat_u16(int n) { return X86(set1_epi16)((short)n); }
INLINE Vector splat_u32(uint32_t n) { return X86(set1_epi32)((int)n); }
INLINE Floats splat_f32(float x) { return X86(set1_ps)(x); }
INLINE Vector as_bits(Floats x) { return X86_BITS(castps)(x); }

#define BINARY(Type, name, instruction) \
    INLINE Type name(Type a, Type b) { return instruction(a, b); }
BINARY(Vector, bit_and, X86_BITS(and))
BINARY(Vector, bit_or, X86_BITS(or))
BINARY(Vector, bit_xor, X86_BITS(xor))
BINARY(Vector, bit_not_and, X86_BITS(andnot)) /* ~a & b */
BINARY(Vector, add_i8, X86(add_epi8))
BINARY(Vector, add_i16, X86(add_epi16))
BINARY(Vector, add_i32, X86(add_epi32))
BINARY(Vector, sub_i8, X86(sub_epi8))
BINARY(Vector, sub_i16, X86(sub_epi16))
BINARY(Vector, sub_i32, X86(sub_epi32))
BINARY(Vector, sub_saturated_i16, X86(subs_epi16))
BINARY(Vector, sub_saturated_u16, X86(subs_epu16))
BINARY(Vector, mul_q15, X86(mulhrs_epi16)) /* a * b / 2^15, with halves rounded up */
BINARY(Vector, mul_high_u16, X86(mulhi_epu16)) /* a * b >> 16 */
/* Gives a0 b0 + a1 b1 for each pair of bytes. Those of b are signed, and the sums must fit. */
BINARY(Vector, dot_pairs_u8, X86(maddubs_epi16))
BINARY(Vector, min_u8, X86(min_epu8))
BINARY(Vector, min_i8, X86(min_epi8))
BINARY(Vector, min_i16, X86(min_epi16))
BINARY(Vector, max_i8, X86(max_epi8))
BINARY(Vector, max_i16, X86(max_epi16))
BINARY(Vector, max_i32, X86(max_epi32))
BINARY(Vector, shuffle_u8, X86(shuffle_epi8))
BINARY(Vector, pack_i32_to_i16, X86(packs_epi32))
BINARY(Vector, pack_i32_to_u16, X86(packus_epi32))
BINARY(Vector, pack_i16_to_i8, X86(packs_epi16))
BINARY(Vector, pack_i16_to_u8, X86(packus_epi16))
BINARY(Floats, add_f32, X86(add_ps))
BINARY(Floats, sub_f32, X86(sub_ps))
BINARY(Floats, mul_f32, X86(mul_ps))
BINARY(Floats, div_f32, X86(div_ps))
BINARY(Floats, min_f32, X86(min_ps)) /* It is NaN if b is, and a must not be. */

INLINE Vector shift_left_u16(Vector v, int bits) { return X86(slli_epi16)(v, bits); }
INLINE Vector shift_left_u32(Vector v, int bits) { return X86(slli_epi32)(v, bits); }
INLINE Vector shift_right_u16(Vector v, int bits) { return X86(srli_epi16)(v, bits); }
INLINE Vector shift_right_u32(Vector v, int bits) { return X86(srli_epi32)(v, bits); }
INLINE Vector shift_right_i16(Vector v, int bits) { return X86(srai_epi16)(v, bits); }
INLINE Vector shift_right_i32(Vector v, int bits) { return X86(srai_epi32)(v, bits); }

#define ZIP(half) \
    (item == 1 ? X86(unpack##half##_epi8)(a, b) : item == 2 ? X86(unpack##half##_epi16)(a, b) \
     : item == 4 ? X86(unpack##half##_epi32)(a, b) : X86(unpack##half##_epi64)(a, b))
INLINE Vector zip_low(Vector a, Vector b, int item) { return ZIP(lo); }
INLINE Vector zip_high(Vector a, Vector b, int item) { return ZIP(hi); }

INLINE Vector u16_from_u8(Half h) { return X86(cvtepu8_epi16)(h); }
INLINE Floats f32_from_f16(Half h) { return X86(cvtph_ps)(h); }
INLINE Half f16_from_f32(Floats x) { return X86(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE Floats f32_from_i32(Vector v) { return X86(cvtepi32_ps)(v); }

/* The result is undefined for NaN and for whatever does not fit. On x86 it is the lowest int32. */
INLINE Vector i32_from_f32(Floats x, int nearest) {
    return nearest ? X86(cvtps_epi32)(x) : X86(cvttps_epi32)(x);
}

/* Widens FLOATS integers of one or two bytes. */
INLINE Vector load_as_i32(const void *at, int size, int is_signed) {
    if (size == 2 && is_signed) return X86(cvtepi16_epi32)(load_half(at));
    if (size == 2) return X86(cvtepu16_epi32)(load_half(at));
    const __m128i bytes = LANES == 4 ? load_128(at) : _mm_loadl_epi64((const __m128i *)at);
    return is_signed ? X86(cvtepi8_epi32)(bytes) : X86(cvtepu8_epi32)(bytes);
}

/* The result saturates, with 0 for NaN, once it is packed to integers of this size and sign. */
INLINE Vector saturate_f32(Floats x, int nearest, int size, int is_signed) {
    if (is_signed) x = zero_nans(x);
    if (size < 4) return i32_from_f32(min_f32(splat_f32(65536), x), nearest);
    return fix_overflow(i32_from_f32(x, nearest), x);
}

/* Saturates FLOATS float64 to int32, with 0 for NaN. */
INLINE Vector load_f64_as_i32(const void *at, int nearest) {
    Half halves[2];
    UNROLL(k, 2) {
        const Doubles x = cap_f64(X86(loadu_pd)((const double *)at + 2 * LANES * k));
        halves[k] = nearest ? X86(cvtpd_epi32)(x) : X86(cvttpd_epi32)(x);
    }
    return join_halves(halves[0], halves[1]);
}

/* Stores FLOATS int32 as float64, each multiplied and then added to if it `scales`. */
INLINE void store_i32_as_f64(void *at, Vector v, int scales, double times, double plus) {
    UNROLL(k, 2) {
        Doubles x = X86(cvtepi32_pd)(k ? high_half(v) : low_half(v));
        if (scales) x = X86(add_pd)(X86(mul_pd)(x, X86(set1_pd)(times)), X86(set1_pd)(plus));
        X86(storeu_pd)((double *)at + 2 * LANES * k, x);
    }
}
