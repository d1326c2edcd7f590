/* One code at a time. These define the formats; the vector code must agree with them. Formats are
 * constants wherever these are inlined, so the choices cost nothing. */

#define FLOAT_SIGN 0x80000000u
#define FLOAT_INFINITY 0x7F800000 /* and so the mask of the exponent */
#define FLOAT_QUIET_NAN 0x7FC00000u

INLINE uint32_t float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE float bits_float(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

INLINE int is_packed(int format) { return format == PACKED_INT4 || format == PACKED_FLOAT4; }
INLINE int is_whole(int format) { return format == PACKED_INT4 || format == NUMBER_INT8; }

/* These have no negative zero: its code is their one NaN. */
INLINE int is_fnuz(int format) {
    return format == NUMBER_FLOAT8_E4M3FNUZ || format == NUMBER_FLOAT8_E5M2FNUZ;
}

INLINE int mantissa_bits(int format) {
    return format == PACKED_FLOAT4 ? 1
           : format == NUMBER_FLOAT8_E5M2 || format == NUMBER_FLOAT8_E5M2FNUZ ? 2 : 3;
}

INLINE int exponent_bias(int format) {
    return format == PACKED_FLOAT4 ? 1 : (mantissa_bits(format) == 2 ? 15 : 7) + is_fnuz(format);
}

INLINE float largest_value(int format) {
    return format == NUMBER_INT8 ? 127.0f
           : format == PACKED_INT4 ? 7.0f
           : format == PACKED_FLOAT4 ? 6.0f
           : format == NUMBER_FLOAT8_E4M3FN ? 448.0f
           : format == NUMBER_FLOAT8_E4M3FNUZ ? 240.0f : 57344.0f;
}

/* Where a cast clamps. In e5m2, the power of two after the largest value has infinity's code. */
INLINE float cast_limit(int format) {
    return format == NUMBER_FLOAT8_E5M2 ? 65536.0f : largest_value(format);
}

INLINE uint32_t nan_code(int format) {
    return is_fnuz(format) ? 0x80 : format == NUMBER_FLOAT8_E5M2 ? 0x7E : 0x7F;
}

INLINE uint32_t least_normal_bits(int format) {
    return (uint32_t)(128 - exponent_bias(format)) << 23;
}

/* A code's value, as the bits of a float32. Each fits the high half, which is a bfloat16. */
INLINE uint32_t decoded(uint32_t code, int format) {
    if (format == NUMBER_INT8) return float_bits((float)(int8_t)code);
    if (format == PACKED_INT4) return float_bits((float)((int32_t)(code ^ 8) - 8));
    if (format == NUMBER_FLOAT8_E8M0FNU)
        return code << 23 | (code == 0 || code == 0xFF ? 0x400000 : 0);
    const int mantissa = mantissa_bits(format), sign = format == PACKED_FLOAT4 ? 3 : 7;
    const int32_t size = (int32_t)code & ((1 << sign) - 1);
    const float step = bits_float(least_normal_bits(format) - ((uint32_t)mantissa << 23));
    const uint32_t normal =
        ((uint32_t)size << (23 - mantissa)) + least_normal_bits(format) - (1 << 23);
    uint32_t bits = size < 1 << mantissa ? float_bits((float)size * step) : normal;
    if (format == NUMBER_FLOAT8_E5M2) bits = size == 0x7C ? FLOAT_INFINITY : bits;
    if (format == NUMBER_FLOAT8_E5M2) bits = size > 0x7C ? FLOAT_QUIET_NAN : bits;
    if (format == NUMBER_FLOAT8_E4M3FN) bits = size == 0x7F ? FLOAT_QUIET_NAN : bits;
    if (is_fnuz(format)) bits = code == 0x80 ? FLOAT_QUIET_NAN : bits;
    return bits | code >> sign << 31;
}

/* The code nearest to x, after its magnitude is clamped to `limit`. */
INLINE uint32_t encoded(float x, int format, float limit) {
    const uint32_t bits = float_bits(x);
    const int32_t size = (int32_t)(bits & ~FLOAT_SIGN), highest = (int32_t)float_bits(limit);
    const int32_t clamped = size < highest ? size : highest;
    if (is_whole(format)) {
        const uint32_t whole = float_bits(bits_float(clamped) + 0x1p23f);
        return (bits & FLOAT_SIGN ? 0 - whole : whole) & (is_packed(format) ? 0xF : 0xFF);
    }
    /* Beside `anchor`, a float32's last place is the code's, so the addition rounds, and leaves
     * the significand in the low bits. Subnormal codes share the least normal exponent. */
    const int dropped = 23 - mantissa_bits(format);
    const int32_t least = (int32_t)least_normal_bits(format);
    const uint32_t exponent = (clamped > least ? clamped : least) & FLOAT_INFINITY;
    const uint32_t anchor = exponent + ((uint32_t)dropped << 23);
    uint32_t code = float_bits(bits_float(clamped) + bits_float(anchor)) - anchor;
    code += (exponent - least) >> dropped;
    if (format == PACKED_FLOAT4) return code | bits >> 31 << 3;
    code = size > FLOAT_INFINITY ? nan_code(format) : code;
    return is_fnuz(format) && code == 0 ? 0 : code | bits >> 31 << 7;
}

/* The same value as a 16-bit float, for one that the format holds exactly. */
INLINE uint32_t exact_half(uint32_t bits, int half) {
    if (half == NUMBER_BFLOAT16) return bits >> 16;
    const int32_t size = (int32_t)(bits & ~FLOAT_SIGN);
    const uint32_t tiny = float_bits(bits_float(size) + 0.5f) - 0x3F000000;
    const uint32_t rest = size < FLOAT_INFINITY ? (uint32_t)(size - 0x38000000) : (uint32_t)size;
    return bits >> 31 << 15 | ((size < 0x38800000 ? tiny : rest >> 13) & 0x7FFF);
}

INLINE int number_size(int number) { return number == NUMBER_FLOAT32 ? 4 : 2; }

INLINE float value_at(const char *values, int64_t k, int number) {
    uint32_t bits;
    uint16_t half;
    if (number == NUMBER_FLOAT32) {
        memcpy(&bits, values + 4 * k, sizeof bits);
        return bits_float(bits);
    }
    memcpy(&half, values + 2 * k, sizeof half);
    if (number == NUMBER_BFLOAT16) return bits_float((uint32_t)half << 16);
    const int32_t size = half & 0x7FFF;
    bits = ((uint32_t)size << 13) + (size < 0x7C00 ? 0x38000000 : 0x70000000);
    bits = size < 0x400 ? float_bits((float)size * 0x1p-24f) : bits;
    return bits_float(bits | (uint32_t)half >> 15 << 31);
}

INLINE void put_bits(char *values, int64_t k, uint32_t bits, int number) {
    const uint16_t half = (uint16_t)bits;
    if (number == NUMBER_FLOAT32) memcpy(values + 4 * k, &bits, sizeof bits);
    else memcpy(values + 2 * k, &half, sizeof half);
}

/* Not for a NaN with bits in its low half. */
INLINE uint32_t rounded_to_bfloat16(uint32_t bits) {
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}
