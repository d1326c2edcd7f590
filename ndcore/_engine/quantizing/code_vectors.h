/* Codes in groups: one vector of bytes, two of 16-bit floats, or four of float32. Each function
 * at the end does the whole groups of a run, and returns how many elements that was. */

#include "vector_casts.h"

#include "code_arithmetic.h"

#define GROUP VECTOR_BYTES

/* ---- From codes to 16-bit floats
 *
 * A normal float8 needs only a shift and a new bias. A table of 16 slots holds what to add after
 * the shift: the bias in its last slot, and in the others whatever sets right the few codes that
 * are subnormal or not finite. A 4-bit code is its own slot, and the table holds its value. */

typedef struct {
    Vector low, high; /* bytes of each slot */
} Addends;

/* Adding this to a magnitude, modulo 128, brings the codes that are not finite to the front. */
INLINE int slot_shift(int format) { return is_fnuz(format) ? 1 : 4; }

/* From the high byte of a 16-bit float, down to the place of its mantissa. */
INLINE int code_shift(int format, int half) {
    return 8 + mantissa_bits(format) - (half == NUMBER_BFLOAT16 ? 7 : 10);
}

INLINE Addends addends_for(int format, int half) {
    char low[16], high[16];
    UNROLLED for (int slot = 0; slot < 16; slot++) {
        uint32_t code = is_packed(format) ? slot : (slot - slot_shift(format)) & 0x7F;
        if (is_fnuz(format) && slot == 0) code = 0x80;
        uint32_t addend = exact_half(decoded(code, format), half);
        if (!is_packed(format))
            addend = (addend & 0x7FFF) - ((code & 0x7F) << (8 - code_shift(format, half)));
        low[slot] = (char)addend, high[slot] = (char)(addend >> 8);
    }
    const Addends addends = {load_lane(low), load_lane(high)};
    return addends;
}

INLINE Vector load_codes(const char *codes, int64_t k, int format) {
    if (!is_packed(format)) return load(codes + k);
    const Vector pairs = bytes_as16(codes + k / 2);
    return both(either(pairs, left16(pairs, 4)), all8(0xF));
}

/* halves[0] comes from the low half of each lane. */
INLINE void add_addends(Vector *halves, Vector codes, Vector slots, Addends addends, int format,
                        int half) {
    const Vector low = look_up(addends.low, slots), high = look_up(addends.high, slots);
    halves[0] = zip_low(low, high, 1), halves[1] = zip_high(low, high, 1);
    if (is_packed(format)) return;
    const int shift = code_shift(format, half);
    const Vector kept = all16(0x8000 | 0x7F00 >> shift);
    halves[0] = add16(halves[0], both(signed_right16(zip_low(zeros(), codes, 1), shift), kept));
    halves[1] = add16(halves[1], both(signed_right16(zip_high(zeros(), codes, 1), shift), kept));
}

INLINE void decode_halves(Vector *halves, Vector codes, Addends addends, int format, int half) {
    Vector slots = codes;
    if (is_fnuz(format)) {
        slots = add8(both(codes, all8(0x7F)), all8(slot_shift(format)));
        slots = min8(add8(slots, equal8(codes, all8(0x80))), all8(15));
    } else if (!is_packed(format)) {
        slots = min8(both(add8(codes, all8(slot_shift(format))), all8(0x7F)), all8(15));
    }
    add_addends(halves, codes, slots, addends, format, half);
}

INLINE void decode_floats(Floats *x, const char *codes, int64_t k, Addends addends, int format) {
    Vector halves[2];
    if (format == NUMBER_INT8) {
        UNROLLED for (int j = 0; j < 4; j++)
            x[j] = floats_from_integers(codes + k + j * FLOATS, 1, 1);
        return;
    }
    const Vector dealt = deal_quarters(load_codes(codes, k, format));
    decode_halves(halves, dealt, addends, format, NUMBER_BFLOAT16);
    UNROLLED for (int j = 0; j < 2; j++) {
        x[2 * j] = as_floats(zip_low(zeros(), halves[j], 2));
        x[2 * j + 1] = as_floats(zip_high(zeros(), halves[j], 2));
    }
}

/* ---- From float32 to codes, as `encoded` does it */

/* Too high by the least normal's exponent. NaN comes out far below zero. */
INLINE Vector magnitude_codes(Floats x, int format, float limit) {
    const int dropped = 23 - mantissa_bits(format);
    const Floats size = lesser(all_of(limit), as_floats(both(as_bits(x), all32(~FLOAT_SIGN))));
    const Vector exponent =
        max32(both(as_bits(size), all32(FLOAT_INFINITY)), all32(least_normal_bits(format)));
    const Vector anchor = add32(exponent, all32((uint32_t)dropped << 23));
    const Vector significand = subtract32(as_bits(sum(size, as_floats(anchor))), anchor);
    return add32(significand, right32(exponent, dropped));
}

INLINE Vector narrowed(const Vector *v, int excess) {
    Vector low = narrow32(v[0], v[1]), high = narrow32(v[2], v[3]);
    if (excess) low = saturating_subtract16(low, all16(excess));
    if (excess) high = saturating_subtract16(high, all16(excess));
    return narrow16(low, high);
}

/* `signed_bytes` are negative where the values were. */
INLINE Vector with_signs(Vector codes, Vector signed_bytes, int format) {
    Vector signs = both(signed_bytes, all8(0x80));
    if (is_fnuz(format)) signs = both(signs, add8(codes, all8(0x7F)));
    return either(codes, is_packed(format) ? right16(signs, 4) : signs);
}

INLINE Vector encode_floats(const Floats *x, int format, float limit) {
    Vector v[4];
    if (is_whole(format)) {
        UNROLLED for (int j = 0; j < 4; j++) v[j] = nearest32(x[j]);
        const Vector whole = signed_max8(narrowed(v, 0), all8(-(int)limit));
        return order_quarters(signed_min8(whole, all8((int)limit)));
    }
    UNROLLED for (int j = 0; j < 4; j++) v[j] = magnitude_codes(x[j], format, limit);
    const int excess = (int)(least_normal_bits(format) >> (23 - mantissa_bits(format)));
    const Vector codes = min8(narrowed(v, excess), all8((int)nan_code(format)));
    UNROLLED for (int j = 0; j < 4; j++) v[j] = as_bits(x[j]);
    return order_quarters(with_signs(codes, narrowed(v, 0), format));
}

INLINE void store_codes(char *codes, int64_t k, Vector v, int format) {
    if (is_packed(format)) {
        v = both(v, all8(0xF));
        store_low_bytes(codes + k / 2, either(v, right16(v, 4)));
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
    const int normal = mantissa + 2; /* the slot of the multiplier for normal values */
    const int least = (int)exact_half(least_normal_bits(format), half);
    const int infinity = (int)exact_half(FLOAT_INFINITY, half), one = 1 << (8 + mantissa);
    const Vector limit = all16((int)exact_half(float_bits(cast_limit(format)), half));
    Vector x[2], up[2], down[2], nans[2];
    UNROLLED for (int j = 0; j < 2; j++) {
        x[j] = load(source + j * GROUP);
        const Vector magnitude = both(x[j], all16(0x7FFF));
        Vector size = min16(magnitude, limit), multiplier = all16(128);
        int added = 0;
        if (half != NUMBER_FLOAT16 || format != NUMBER_FLOAT8_E5M2) {
            size = excess16(size, all16(least - (normal << theirs)));
            const Vector exponent = min16(both(size, all16(infinity)), all16(normal << theirs));
            multiplier = look_up(load_lane(multipliers[mantissa - 2]), right16(exponent, theirs));
            size = left16(subtract16(size, exponent), 8 + mantissa - theirs);
            added = one;
        }
        up[j] = fraction16(add16(size, all16(added)), multiplier);
        down[j] = fraction16(add16(size, all16(added - 1)), multiplier);
        nans[j] = subtract16(all16(infinity), magnitude);
    }
    const Vector high = narrow16(up[0], up[1]);
    const Vector codes = without(high, subtract8(high, narrow16(down[0], down[1])));
    /* Negative bytes are the largest unsigned ones. */
    const Vector is_nan = both(narrow16(nans[0], nans[1]), all8(0x80));
    const Vector all = min8(either(codes, is_nan), all8((int)nan_code(format)));
    return order_halves(with_signs(all, narrow16(x[0], x[1]), format));
}

/* ---- Runs */

INLINE Floats load_values(const char *values, int64_t k, int number) {
    return number == NUMBER_FLOAT32 ? load_floats(values + 4 * k)
           : number == NUMBER_BFLOAT16 ? load_bfloat16(values + 2 * k)
                                       : load_float16(values + 2 * k);
}

INLINE int64_t widen_vectors(char *target, const char *source, int64_t count, int format,
                             int number) {
    if (count < GROUP) return 0;
    const Addends addends =
        addends_for(format, number == NUMBER_FLOAT32 ? NUMBER_BFLOAT16 : number);
    for (int64_t k = 0; k + GROUP <= count; k += GROUP) {
        Floats x[4];
        Vector halves[2];
        if (number == NUMBER_FLOAT32) {
            decode_floats(x, source, k, addends, format);
            UNROLLED for (int j = 0; j < 4; j++) store_floats(target + 4 * k + j * GROUP, x[j]);
        } else {
            decode_halves(halves, deal_halves(load(source + k)), addends, format, number);
            UNROLLED for (int j = 0; j < 2; j++) store(target + 2 * k + j * GROUP, halves[j]);
        }
    }
    return count - count % GROUP;
}

INLINE int64_t narrow_vectors(char *target, const char *source, int64_t count, int format,
                              int number) {
    for (int64_t k = 0; k + GROUP <= count; k += GROUP) {
        Floats x[4];
        if (narrows_directly(format, number)) {
            store(target + k, encode_halves(source + 2 * k, format, number));
            continue;
        }
        UNROLLED for (int j = 0; j < 4; j++) x[j] = load_values(source, k + j * FLOATS, number);
        store(target + k, encode_floats(x, format, cast_limit(format)));
    }
    return count - count % GROUP;
}

INLINE int64_t recode_vectors(char *target, const char *source, int64_t count,
                              const uint8_t *table) {
    Vector v[TABLE_VECTORS];
    load_table(v, table);
    for (int64_t k = 0; k + GROUP <= count; k += GROUP)
        store(target + k, look_up_bytes(v, load(source + k)));
    return count - count % GROUP;
}
