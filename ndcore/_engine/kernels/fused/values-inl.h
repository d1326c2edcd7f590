/* Converts between numbers of 8, 16 or 32 bits and float32 in registers, to the same bits as the
 * passes. The types of one size share a loop, whose branches always go the same way. */

INLINE int fills_high_half(int number) {
    return number == NUMBER_INT16 || number == NUMBER_BFLOAT16;
}

/* Each number fills the low bytes of a zeroed 32-bit element, unless it was picked by a shuffle
 * and `fills_high_half`. */
INLINE void widen_numbers(Floats *x, const Vector *v, int count, int size, int number,
                          int is_picked) {
    if (size == 4) {
        UNROLL(k, count) x[k] = as_floats(v[k]);
    } else if (size == 1 || number == NUMBER_UINT16) {
        UNROLL(k, count) x[k] = f32_from_i32(v[k]);
    } else if (number == NUMBER_INT16) {
        UNROLL(k, count)
            x[k] = f32_from_i32(shift_right_i32(is_picked ? v[k] : shift_left_u32(v[k], 16), 16));
    } else if (number == NUMBER_FLOAT16) {
        UNROLL(k, count) x[k] = f32_from_f16(u16_from_u32(v[k]));
    } else {
        UNROLL(k, count) x[k] = as_floats(is_picked ? v[k] : shift_left_u32(v[k], 16));
    }
}

INLINE void round_all(Vector *v, const Floats *x, int count, int is_signed, int nearest) {
    if (nearest) {
        UNROLL(k, count) v[k] = saturate_f32(x[k], 1, 2, is_signed);
    } else {
        UNROLL(k, count) v[k] = saturate_f32(x[k], 0, 2, is_signed);
    }
}

/* The first two are PixelLoop's `nearest`. The others are quicker ways to bfloat16 for values that
 * hold no NaN, of which HALVES_UP also needs them to hold no tie. */
enum Rounding { USUAL, NEAREST, TIES_TO_EVEN, HALVES_UP };

INLINE Vector narrow_to_bf16(Floats x, int rounding) {
    return shift_right_u32(rounding == HALVES_UP      ? add_i32(as_bits(x), splat_u32(0x8000))
                           : rounding == TIES_TO_EVEN ? round_to_bf16(x)
                                                      : round_any_to_bf16(x), 16);
}

/* The last of an odd count of vectors is paired with itself. */
INLINE int partner_of(int k, int count) { return k + 1 < count ? k + 1 : k; }

INLINE void pack_all(Vector *v, const Vector *wide, int count, int is_signed, int are_apart) {
    UNROLL(k, (count + 1) / 2) {
        const Vector pair = pack_i32_to_16(wide[2 * k], wide[partner_of(2 * k, count)], is_signed);
        if (!are_apart) v[k] = pair;
        else v[2 * k] = order_packed(pair, 8), v[2 * k + 1] = from_half(high_half(v[2 * k]));
    }
}

/* Every lane of the results has four numbers of x[0], then four of x[1], and so on. With
 * `are_apart`, each of x has a vector to itself instead, and fills its low bytes in order. */
INLINE void narrow_numbers(Vector *v, const Floats *x, int count, int size, int number,
                           int rounding, int are_apart) {
    const int nearest = rounding == NEAREST;
    Vector wide[FUSED_CHANNELS];
    if (size == 4) {
        UNROLL(k, count) v[k] = as_bits(x[k]);
    } else if (size == 1 && are_apart) {
        round_all(wide, x, count, 0, nearest);
        UNROLL(k, count) v[k] = narrow_i32((Vector[]){wide[k], wide[k], wide[k], wide[k]}, 1, 0);
    } else if (size == 1) {
        round_all(wide, x, count, 0, nearest);
        pack_all(v, wide, count, 1, 0);
        v[0] = pack_i16_to_u8(v[0], v[count > 2]);
    } else if (number == NUMBER_FLOAT16 && are_apart) {
        UNROLL(k, count) v[k] = from_half(f16_from_f32(x[k]));
    } else if (number == NUMBER_FLOAT16) {
        UNROLL(k, (count + 1) / 2)
            v[k] = zip_halves(f16_from_f32(x[2 * k]), f16_from_f32(x[partner_of(2 * k, count)]));
    } else if (number == NUMBER_INT16) {
        round_all(wide, x, count, 1, nearest);
        pack_all(v, wide, count, 1, are_apart);
    } else {
        if (number == NUMBER_UINT16) round_all(wide, x, count, 0, nearest);
        else UNROLL(k, count) wide[k] = narrow_to_bf16(x[k], rounding);
        pack_all(v, wide, count, 0, are_apart);
    }
}
