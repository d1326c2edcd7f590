/* Encodes and decodes one code at a time. This defines the formats, and the vector code must agree.
 * A format is a constant wherever these functions are inlined, so the choices cost nothing. */
#ifndef NDCORE_CODES_H
#define NDCORE_CODES_H

#include "quantizing.h"
#include "simd/scalar.h"

INLINE int is_packed(int format) { return format >= PACKED_INT4; }
INLINE int is_byte(int format) { return format == NUMBER_INT8 || format == NUMBER_UINT8; }
INLINE int is_integer_code(int format) {
    return is_byte(format) || format == PACKED_INT4 || format == PACKED_UINT4;
}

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

/* A cast clamps here. In e5m2, the power of two after the largest value has infinity's code. */
INLINE float cast_limit(int format) {
    return format == NUMBER_FLOAT8_E5M2 ? 65536.0f : largest_value(format);
}

INLINE uint32_t nan_code(int format) {
    return is_fnuz(format) ? 0x80 : format == NUMBER_FLOAT8_E5M2 ? 0x7E : 0x7F;
}

INLINE uint32_t least_normal_bits(int format) {
    return (uint32_t)(128 - exponent_bias(format)) << 23;
}

/* Gives a code's value as the bits of a float32. Each fits the high half, which is a bfloat16. */
INLINE uint32_t decode(uint32_t code, int format) {
    if (format == NUMBER_INT8) return bits_of((float)(int8_t)code);
    if (format == PACKED_INT4) return bits_of((float)((int32_t)(code ^ 8) - 8));
    if (is_integer_code(format)) return bits_of((float)(int32_t)code);
    if (format == NUMBER_FLOAT8_E8M0FNU)
        return code << 23 | (code == 0 || code == 0xFF ? 0x400000 : 0);
    const int mantissa = mantissa_bits(format), sign = format == PACKED_FLOAT4 ? 3 : 7;
    const int32_t size = (int32_t)code & ((1 << sign) - 1);
    const float step = float_of(least_normal_bits(format) - ((uint32_t)mantissa << 23));
    const uint32_t normal =
        ((uint32_t)size << (23 - mantissa)) + least_normal_bits(format) - (1 << 23);
    uint32_t bits = size < 1 << mantissa ? bits_of((float)size * step) : normal;
    if (format == NUMBER_FLOAT8_E5M2) bits = size == 0x7C ? FLOAT_INFINITY : bits;
    if (format == NUMBER_FLOAT8_E5M2) bits = size > 0x7C ? FLOAT_QUIET_NAN : bits;
    if (format == NUMBER_FLOAT8_E4M3FN) bits = size == 0x7F ? FLOAT_QUIET_NAN : bits;
    if (is_fnuz(format)) bits = code == 0x80 ? FLOAT_QUIET_NAN : bits;
    return bits | code >> sign << 31;
}

/* Gives the code nearest to x, after its magnitude is clamped to `limit`. */
INLINE uint32_t encode(float x, int format, float limit) {
    const uint32_t bits = bits_of(x);
    const int32_t size = magnitude_of(bits), highest = (int32_t)bits_of(limit);
    const int32_t clamped = size < highest ? size : highest;
    if (is_integer_code(format)) {
        const uint32_t whole = bits_of(float_of(clamped) + 0x1p23f);
        return (bits & FLOAT_SIGN ? 0 - whole : whole) & (is_packed(format) ? 0xF : 0xFF);
    }
    /* Beside `anchor`, a float32's last place is the code's, so the addition rounds, and leaves
     * the significand in the low bits. Subnormal codes share the least normal exponent. */
    const int dropped = 23 - mantissa_bits(format);
    const int32_t least = (int32_t)least_normal_bits(format);
    const uint32_t exponent = (clamped > least ? clamped : least) & FLOAT_INFINITY;
    const uint32_t anchor = exponent + ((uint32_t)dropped << 23);
    uint32_t code = bits_of(float_of(clamped) + float_of(anchor)) - anchor;
    code += (exponent - least) >> dropped;
    if (format == PACKED_FLOAT4) return code | bits >> 31 << 3;
    code = size > FLOAT_INFINITY ? nan_code(format) : code;
    return is_fnuz(format) && code == 0 ? 0 : code | bits >> 31 << 7;
}

INLINE int float_size(int number) { return number == NUMBER_FLOAT32 ? 4 : 2; }

/* Gives the bits of a float32 in another float type, which must hold its value exactly. */
INLINE uint32_t bits_as(uint32_t bits, int number) {
    if (number == NUMBER_FLOAT16) return float16_of(bits);
    return number == NUMBER_BFLOAT16 ? bits >> 16 : bits;
}

INLINE float value_at(const char *values, int64_t k, int number) {
    const uint32_t bits = (uint32_t)load_word(values + k * float_size(number), float_size(number));
    if (number == NUMBER_FLOAT16) return float_of(widen_float16(bits));
    return float_of(number == NUMBER_BFLOAT16 ? bits << 16 : bits);
}

INLINE void put_bits(char *values, int64_t k, uint32_t bits, int number) {
    const uint16_t half = (uint16_t)bits;
    if (number == NUMBER_FLOAT32) memcpy(values + 4 * k, &bits, sizeof bits);
    else memcpy(values + 2 * k, &half, sizeof half);
}

#endif
