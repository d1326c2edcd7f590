/* Between numbers of 8 or 16 bits and float32, in registers. The bits are those of the passes.
 *
 *   widen    from numbers that fill the low bytes of zeroed 32-bit elements
 *   narrow   to vectors whose every lane has four numbers of x[0], then four of x[1], and so on */

#define EACH(k, count) UNROLLED for (int k = 0; k < (count); k++)

#ifdef X86

#ifdef FOR_AVX512
INLINE Floats as_floats(Vector v) { return _mm512_castsi512_ps(v); }
INLINE Vector as_bytes(Floats x) { return _mm512_castps_si512(x); }
INLINE Floats from_float16(Vector v) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(v)); }
INLINE Vector adjacent_float16(Floats x) {
    return _mm512_castsi256_si512(_mm512_cvtps_ph(x, TIES_TO_EVEN));
}
INLINE Vector paired_float16(Floats a, Floats b) {
    return _mm512_permutex2var_epi64(adjacent_float16(a),
                                     _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11),
                                     adjacent_float16(b));
}
INLINE Vector to_bfloat16(Floats x) {
    const Vector v = as_bytes(x), down = _mm512_add_epi32(v, _mm512_set1_epi32(0x7FFF));
    const __mmask16 is_odd = _mm512_test_epi32_mask(v, _mm512_set1_epi32(0x10000));
    const Vector rounded = _mm512_mask_add_epi32(down, is_odd, v, _mm512_set1_epi32(0x8000));
    const __mmask16 is_nan = _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q);
    return _mm512_srli_epi32(
        _mm512_mask_or_epi32(rounded, is_nan, v, _mm512_set1_epi32(0x400000)), 16);
}
#else
INLINE Floats as_floats(Vector v) { return _mm256_castsi256_ps(v); }
INLINE Vector as_bytes(Floats x) { return _mm256_castps_si256(x); }
INLINE Floats from_float16(Vector v) {
    return _mm256_cvtph_ps(_mm256_castsi256_si128(order_halves(_mm256_packus_epi32(v, v))));
}
INLINE Vector adjacent_float16(Floats x) {
    return _mm256_castsi128_si256(_mm256_cvtps_ph(x, TIES_TO_EVEN));
}
INLINE Vector paired_float16(Floats a, Floats b) {
    return order_halves(
        _mm256_inserti128_si256(adjacent_float16(a), _mm256_cvtps_ph(b, TIES_TO_EVEN), 1));
}
INLINE Vector to_bfloat16(Floats x) {
    const Vector v = as_bytes(x);
    const Vector odd = _mm256_and_si256(_mm256_srli_epi32(v, 16), _mm256_set1_epi32(1));
    const Vector rounded = _mm256_add_epi32(_mm256_add_epi32(v, _mm256_set1_epi32(0x7FFF)), odd);
    const Vector quiet = _mm256_or_si256(v, _mm256_set1_epi32(0x400000));
    const Floats is_nan = _mm256_cmp_ps(x, x, _CMP_UNORD_Q);
    return _mm256_srli_epi32(
        as_bytes(_mm256_blendv_ps(as_floats(rounded), as_floats(quiet), is_nan)), 16);
}
#endif

INLINE Floats from_int32(Vector v) { return X86(cvtepi32_ps)(v); }
INLINE Vector moved_up(Vector v) { return X86(slli_epi32)(v, 16); }
INLINE Vector sign_extended(Vector v) { return X86(srai_epi32)(moved_up(v), 16); }
INLINE Vector paired_words(Vector a, Vector b, int is_signed) {
    return is_signed ? X86(packs_epi32)(a, b) : X86(packus_epi32)(a, b);
}
INLINE Vector paired_bytes(Vector a, Vector b) { return X86(packus_epi16)(a, b); }

#else

INLINE Floats as_floats(Vector v) { return vreinterpretq_f32_u8(v); }
INLINE Vector as_bytes(Floats x) { return vreinterpretq_u8_f32(x); }
INLINE Floats from_float16(Vector v) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vmovn_u32(vreinterpretq_u32_u8(v))));
}
INLINE Vector paired_float16(Floats a, Floats b) {
    return vreinterpretq_u8_f16(vcvt_high_f16_f32(vcvt_f16_f32(a), b));
}
INLINE Vector adjacent_float16(Floats x) {
    return vcombine_u8(vreinterpret_u8_f16(vcvt_f16_f32(x)), vdup_n_u8(0));
}
INLINE Vector to_bfloat16(Floats x) {
    const uint32x4_t v = vreinterpretq_u32_f32(x);
    const uint32x4_t odd = vandq_u32(vshrq_n_u32(v, 16), vdupq_n_u32(1));
    const uint32x4_t rounded = vaddq_u32(vaddq_u32(v, vdupq_n_u32(0x7FFF)), odd);
    const uint32x4_t quiet = vorrq_u32(v, vdupq_n_u32(0x400000));
    return vreinterpretq_u8_u32(vshrq_n_u32(vbslq_u32(vceqq_f32(x, x), rounded, quiet), 16));
}
INLINE Floats from_int32(Vector v) { return vcvtq_f32_s32(vreinterpretq_s32_u8(v)); }
INLINE Vector moved_up(Vector v) {
    return vreinterpretq_u8_u32(vshlq_n_u32(vreinterpretq_u32_u8(v), 16));
}
INLINE Vector sign_extended(Vector v) {
    return vreinterpretq_u8_s32(vshrq_n_s32(vreinterpretq_s32_u8(moved_up(v)), 16));
}
INLINE Vector paired_words(Vector a, Vector b, int is_signed) {
    const Vector both[2] = {a, b};
    return packed(both, 2, is_signed);
}
INLINE Vector paired_bytes(Vector a, Vector b) {
    return vqmovun_high_s16(vqmovun_s16(vreinterpretq_s16_u8(a)), vreinterpretq_s16_u8(b));
}
INLINE Vector order_halves(Vector v) { return v; }
INLINE Vector order_quarters(Vector v) { return v; }

#endif

/* The types of one size share a loop. Its branches always go the same way, and cost little. */
INLINE void widen(Floats *x, const Vector *v, int count, int size, int number) {
    if (size == 4) {
        EACH(k, count) x[k] = as_floats(v[k]);
    } else if (size == 1 || number == NUMBER_UINT16) {
        EACH(k, count) x[k] = from_int32(v[k]);
    } else if (number == NUMBER_INT16) {
        EACH(k, count) x[k] = from_int32(sign_extended(v[k]));
    } else if (number == NUMBER_FLOAT16) {
        EACH(k, count) x[k] = from_float16(v[k]);
    } else {
        EACH(k, count) x[k] = as_floats(moved_up(v[k]));
    }
}

INLINE void round_all(Vector *v, const Floats *x, int count, int is_signed, int nearest) {
    if (nearest) {
        EACH(k, count) v[k] = int32_from_floats(x[k], 1, 2, is_signed);
    } else {
        EACH(k, count) v[k] = int32_from_floats(x[k], 0, 2, is_signed);
    }
}

/* The last of `count` vectors stands in for any that are missing. */
#define OR_LAST(k) ((k) < count ? (k) : count - 1)

INLINE void pair_all(Vector *v, const Vector *whole, int count, int is_signed, int are_apart) {
    if (are_apart) {
        EACH(k, count) v[k] = order_halves(paired_words(whole[k], whole[k], is_signed));
    } else {
        EACH(k, (count + 1) / 2)
            v[k] = paired_words(whole[2 * k], whole[OR_LAST(2 * k + 1)], is_signed);
    }
}

/* With `are_apart`, each of x has a vector to itself instead, and fills its low bytes. */
INLINE void narrow(Vector *v, const Floats *x, int count, int size, int number, int nearest,
                   int are_apart) {
    Vector whole[FUSED_CHANNELS];
    if (size == 4) {
        EACH(k, count) v[k] = as_bytes(x[k]);
    } else if (size == 1) {
        round_all(whole, x, count, 0, nearest);
        if (are_apart) {
            EACH(k, count) {
                const Vector words = paired_words(whole[k], whole[k], 1);
                v[k] = order_quarters(paired_bytes(words, words));
            }
        } else {
            pair_all(v, whole, count, 1, 0);
            v[0] = paired_bytes(v[0], v[count > 2]);
        }
    } else if (number == NUMBER_FLOAT16 && are_apart) {
        EACH(k, count) v[k] = adjacent_float16(x[k]);
    } else if (number == NUMBER_FLOAT16) {
        EACH(k, (count + 1) / 2) v[k] = paired_float16(x[2 * k], x[OR_LAST(2 * k + 1)]);
    } else if (number == NUMBER_INT16) {
        round_all(whole, x, count, 1, nearest);
        pair_all(v, whole, count, 1, are_apart);
    } else {
        if (number == NUMBER_UINT16) {
            round_all(whole, x, count, 0, nearest);
        } else {
            EACH(k, count) whole[k] = to_bfloat16(x[k]);
        }
        pair_all(v, whole, count, 0, are_apart);
    }
}
