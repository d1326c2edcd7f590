/* Encodes and decodes CODES codes at a time, as codes.h does one. They fill one vector as bytes,
 * two as 16-bit floats, and four as float32. */

#define CODES VECTOR_BYTES

INLINE Floats load_values(const char *values, int64_t k, int number) {
    if (number == NUMBER_FLOAT32) return load_f32(values + 4 * k);
    return number == NUMBER_BFLOAT16 ? load_bf16(values + 2 * k) : load_f16(values + 2 * k);
}

/* ---- From codes to 16-bit floats
 *
 * A normal float8 needs only a shift and a new bias. A table of 16 slots holds what to add after
 * the shift: the bias in its last slot, and in the others whatever sets right the few codes that
 * are subnormal or not finite. A 4-bit code is its own slot, and the table holds its value. */

typedef struct {
    Vector low, high; /* These hold the two bytes of each slot. */
} Addends;

/* Adding this to a magnitude, modulo 128, brings the codes that are not finite to the front. */
INLINE int slot_shift(int format) { return is_fnuz(format) ? 1 : 4; }

/* A code moves this far from the high byte of a 16-bit float, to the place of its mantissa. */
INLINE int code_shift(int format, int half) {
    return 8 + mantissa_bits(format) - (half == NUMBER_BFLOAT16 ? 7 : 10);
}

INLINE Addends addends_for(int format, int half) {
    char low[16], high[16];
    UNROLL(slot, 16) {
        uint32_t code = is_packed(format) ? slot : (slot - slot_shift(format)) & 0x7F;
        if (is_fnuz(format) && slot == 0) code = 0x80;
        uint32_t addend = bits_as(decode(code, format), half);
        if (!is_packed(format))
            addend = (addend & 0x7FFF) - ((code & 0x7F) << (8 - code_shift(format, half)));
        low[slot] = (char)addend, high[slot] = (char)(addend >> 8);
    }
    const Addends addends = {load_lane(low), load_lane(high)};
    return addends;
}

/* Packed codes get a byte each:  ba dc ..  ->  0a 0b 0c 0d .. */
INLINE Vector load_codes(const char *codes, int64_t k, int format) {
    if (!is_packed(format)) return load(codes + k);
    const Vector pairs = u16_from_u8(load_half(codes + k / 2));
    return bit_and(bit_or(pairs, shift_left_u16(pairs, 4)), splat_u8(0xF));
}

/* halves[0] comes from the low half of each lane. */
INLINE void add_addends(Vector *halves, Vector codes, Vector slots, Addends addends, int format,
                        int half) {
    const Vector low = shuffle_u8(addends.low, slots), high = shuffle_u8(addends.high, slots);
    halves[0] = zip_low(low, high, 1), halves[1] = zip_high(low, high, 1);
    if (is_packed(format)) return;
    const int shift = code_shift(format, half);
    const Vector kept = splat_u16(0x8000 | 0x7F00 >> shift);
    const Vector raised[2] = {zip_low(zeros(), codes, 1), zip_high(zeros(), codes, 1)};
    UNROLL(j, 2) halves[j] = add_i16(halves[j], bit_and(shift_right_i16(raised[j], shift), kept));
}

INLINE void decode_halves(Vector *halves, Vector codes, Addends addends, int format, int half) {
    const Vector shift = splat_u8(slot_shift(format)), low_bits = splat_u8(0x7F);
    Vector slots = bit_and(add_i8(codes, shift), low_bits);
    if (is_fnuz(format))
        slots = add_i8(add_i8(bit_and(codes, low_bits), shift), equal_u8(codes, splat_u8(0x80)));
    slots = is_packed(format) ? codes : min_u8(slots, splat_u8(15));
    add_addends(halves, codes, slots, addends, format, half);
}

INLINE void decode_floats(Floats *x, const char *codes, int64_t k, Addends addends, int format) {
    Vector halves[2];
    if (is_byte(format)) {
        const int is_signed = format == NUMBER_INT8;
        UNROLL(j, 4) x[j] = f32_from_i32(load_as_i32(codes + k + j * FLOATS, 1, is_signed));
        return;
    }
    const Vector ordered = order_for_zip(load_codes(codes, k, format), 4);
    decode_halves(halves, ordered, addends, format, NUMBER_BFLOAT16);
    UNROLL(j, 2) {
        x[2 * j] = as_floats(zip_low(zeros(), halves[j], 2));
        x[2 * j + 1] = as_floats(zip_high(zeros(), halves[j], 2));
    }
}

/* ---- From float32 to codes */

/* The results are too high by the least normal's exponent. NaN comes out far below zero. */
INLINE Vector magnitude_codes(Floats x, int format, float limit) {
    const int dropped = 23 - mantissa_bits(format);
    const Vector magnitude = bit_and(as_bits(x), splat_u32(~FLOAT_SIGN));
    const Floats size = min_f32(splat_f32(limit), as_floats(magnitude));
    const Vector exponent = max_i32(bit_and(as_bits(size), splat_u32(FLOAT_INFINITY)),
                                    splat_u32(least_normal_bits(format)));
    const Vector anchor = add_i32(exponent, splat_u32((uint32_t)dropped << 23));
    const Vector significand = sub_i32(as_bits(add_f32(size, as_floats(anchor))), anchor);
    return add_i32(significand, shift_right_u32(exponent, dropped));
}

INLINE Vector pack_codes(const Vector *v, int excess) {
    Vector low = pack_i32_to_i16(v[0], v[1]), high = pack_i32_to_i16(v[2], v[3]);
    if (excess) low = sub_saturated_i16(low, splat_u16(excess));
    if (excess) high = sub_saturated_i16(high, splat_u16(excess));
    return pack_i16_to_i8(low, high);
}

/* `signed_bytes` are negative where the values were. */
INLINE Vector with_signs(Vector codes, Vector signed_bytes, int format) {
    Vector signs = bit_and(signed_bytes, splat_u8(0x80));
    if (is_fnuz(format)) signs = bit_and(signs, add_i8(codes, splat_u8(0x7F)));
    return bit_or(codes, is_packed(format) ? shift_right_u16(signs, 4) : signs);
}

INLINE Vector encode_floats(const Floats *x, int format, float limit) {
    Vector v[4];
    if (is_integer_code(format)) {
        UNROLL(j, 4) v[j] = i32_from_f32(x[j], 1);
        const Vector whole = max_i8(pack_codes(v, 0), splat_u8(-(int)limit));
        return order_packed(min_i8(whole, splat_u8((int)limit)), 4);
    }
    UNROLL(j, 4) v[j] = magnitude_codes(x[j], format, limit);
    const int excess = (int)(least_normal_bits(format) >> (23 - mantissa_bits(format)));
    const Vector codes = min_u8(pack_codes(v, excess), splat_u8((int)nan_code(format)));
    UNROLL(j, 4) v[j] = as_bits(x[j]);
    return order_packed(with_signs(codes, pack_codes(v, 0), format), 4);
}

INLINE void store_codes(char *codes, int64_t k, Vector v, int format) {
    if (is_packed(format)) {
        v = bit_and(v, splat_u8(0xF));
        v = bit_and(bit_or(v, shift_right_u16(v, 4)), splat_u16(0xFF));
        store_half(codes + k / 2, u8_from_u16(v));
    } else {
        store(codes + k, v);
    }
}

/* ---- From 16-bit floats to float8, without widening them
 *
 * A magnitude is put in fixed point, with the code in its high byte. One below the least normal
 * takes that exponent instead, and a multiplier from a table shifts it further. Rounding halves up
 * and then down shows which were ties. */

/* The subnormals of float16 are zero to the other formats, or in e5m2, already in place. */
INLINE int narrows_directly(int format, int number) {
    return number == NUMBER_BFLOAT16 ||
           (number == NUMBER_FLOAT16 && format != NUMBER_FLOAT8_E5M2FNUZ);
}

INLINE Vector encode_halves(const char *source, int format, int half) {
    static const char multipliers[2][16] = {{0, 16, 32, 64, -128}, {0, 8, 16, 32, 64, -128}};
    const int mantissa = mantissa_bits(format), theirs = half == NUMBER_BFLOAT16 ? 7 : 10;
    const int normal = mantissa + 2; /* This slot has the multiplier for normal values. */
    const int least = (int)bits_as(least_normal_bits(format), half);
    const int infinity = (int)bits_as(FLOAT_INFINITY, half), one = 1 << (8 + mantissa);
    const Vector limit = splat_u16((int)bits_as(bits_of(cast_limit(format)), half));
    const Vector top = splat_u16(normal << theirs), table = load_lane(multipliers[mantissa - 2]);
    Vector x[2], up[2], down[2], nans[2];
    UNROLL(j, 2) {
        x[j] = load(source + j * VECTOR_BYTES);
        const Vector magnitude = bit_and(x[j], splat_u16(0x7FFF));
        Vector size = min_i16(magnitude, limit), multiplier = splat_u16(128);
        int added = 0;
        if (half != NUMBER_FLOAT16 || format != NUMBER_FLOAT8_E5M2) {
            size = sub_saturated_u16(size, splat_u16(least - (normal << theirs)));
            const Vector exponent = min_i16(bit_and(size, splat_u16(infinity)), top);
            multiplier = shuffle_u8(table, shift_right_u16(exponent, theirs));
            size = shift_left_u16(sub_i16(size, exponent), 8 + mantissa - theirs);
            added = one;
        }
        up[j] = mul_q15(add_i16(size, splat_u16(added)), multiplier);
        down[j] = mul_q15(add_i16(size, splat_u16(added - 1)), multiplier);
        nans[j] = sub_i16(splat_u16(infinity), magnitude);
    }
    const Vector high = pack_i16_to_i8(up[0], up[1]);
    const Vector codes = bit_not_and(sub_i8(high, pack_i16_to_i8(down[0], down[1])), high);
    /* Negative bytes are the largest unsigned ones. */
    const Vector is_nan = bit_and(pack_i16_to_i8(nans[0], nans[1]), splat_u8(0x80));
    const Vector all = min_u8(bit_or(codes, is_nan), splat_u8((int)nan_code(format)));
    return order_packed(with_signs(all, pack_i16_to_i8(x[0], x[1]), format), 8);
}
