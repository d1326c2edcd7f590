/* The bits of one number at a time. Vector code must give the same. */
#ifndef NDCORE_SCALAR_H
#define NDCORE_SCALAR_H

#include "platform.h"

#define FLOAT_SIGN 0x80000000u
#define FLOAT_INFINITY 0x7F800000 /* This is also the mask of the exponent. */
#define FLOAT_QUIET_NAN 0x7FC00000u

/* Reads an unsigned integer of 1, 2, 4 or 8 bytes from any address. */
INLINE uint64_t load_word(const void *at, int size) {
    union { uint8_t u8; uint16_t u16; uint32_t u32; uint64_t u64; } word;
    memcpy(&word, at, size);
    return size == 1 ? word.u8 : size == 2 ? word.u16 : size == 4 ? word.u32 : word.u64;
}

INLINE uint32_t bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE float float_of(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

INLINE int32_t magnitude_of(uint32_t bits) { return (int32_t)(bits & ~FLOAT_SIGN); }

/* Rounding to bfloat16 would carry the low half of a NaN upwards, so this clears it first. */
INLINE uint32_t shorten_nan(uint32_t bits) {
    return magnitude_of(bits) > FLOAT_INFINITY ? (bits | FLOAT_QUIET_NAN) & 0xFFFF0000 : bits;
}

/* Rounds to nearest, with ties to even. A NaN must have been shortened. */
INLINE uint32_t bfloat16_of(uint32_t bits) { return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16; }

INLINE uint32_t float16_of(uint32_t bits) {
    const int32_t size = magnitude_of(bits);
    /* Beside 0.5, a float32's last place is a subnormal float16's, so the addition rounds. */
    const uint32_t tiny = bits_of(float_of(size) + 0.5f) - 0x3F000000;
    const uint32_t normal = ((uint32_t)size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
    const uint32_t huge = size > FLOAT_INFINITY ? 0x7E00 | (size >> 13 & 0x3FF) : 0x7C00;
    return (bits >> 16 & 0x8000) | (size < 0x38800000 ? tiny : size < 0x47800000 ? normal : huge);
}

INLINE uint32_t widen_float16(uint32_t half) {
    const uint32_t size = half & 0x7FFF, moved = size << 13;
    const uint32_t tiny = bits_of((float)(int32_t)size * 0x1p-24f);
    const uint32_t huge = moved | (size > 0x7C00 ? FLOAT_QUIET_NAN : FLOAT_INFINITY);
    const uint32_t normal = moved + 0x38000000;
    return (half & 0x8000) << 16 | (size < 0x400 ? tiny : size < 0x7C00 ? normal : huge);
}

#endif
