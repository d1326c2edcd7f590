/* The passes from which every conversion is composed: plain loops that the compiler vectorises
 * for each instruction set. */

#ifdef LANES
#include "vector_casts.h"
#define VECTORS(call) call
#else
#define VECTORS(call) 0
#endif

#define PASS(name) \
    static void name(char *restrict target, const char *restrict source, int64_t count, \
                     const char *restrict scale, const char *restrict offset)

#define EACH_ELEMENT(From, To, first, value) \
    for (int64_t k = first; k < count; k++) { \
        From x; \
        memcpy(&x, source + k * sizeof x, sizeof x); \
        To y = (To)(value); \
        memcpy(target + k * sizeof y, &y, sizeof y); \
    }

#define MAP(name, From, To, value) PASS(name) { EACH_ELEMENT(From, To, 0, value) }

#define IS_SIGNED(Type) ((Type)-1 < 0)

#define BITS(name, From, To) \
    INLINE To name(From x) { \
        To y; \
        memcpy(&y, &x, sizeof y); \
        return y; \
    }
BITS(bits_of, float, uint32_t)
BITS(float_of, uint32_t, float)

/* ---- Byte order */

INLINE uint32_t swapped32(uint32_t x) {
    return x << 24 | (x & 0xFF00) << 8 | (x >> 8 & 0xFF00) | x >> 24;
}
MAP(swap2, uint16_t, uint16_t, x << 8 | x >> 8)
MAP(swap4, uint32_t, uint32_t, swapped32(x))
MAP(swap8, uint64_t, uint64_t, (uint64_t)swapped32((uint32_t)x) << 32 | swapped32(x >> 32))

/* ---- Integers, which wrap, and booleans */

#define FOR_NARROW_INTEGERS(X) \
    X(INT8, int8_t) X(INT16, int16_t) X(UINT8, uint8_t) X(UINT16, uint16_t)
#define FOR_WIDE_INTEGERS(X) \
    X(INT32, int32_t) X(INT64, int64_t) X(UINT32, uint32_t) X(UINT64, uint64_t)
#define FOR_INTEGERS(X) FOR_NARROW_INTEGERS(X) FOR_WIDE_INTEGERS(X)
#define FOR_C_NUMBERS(X) FOR_INTEGERS(X) X(FLOAT32, float) X(FLOAT64, double)

#define X(NAME, Type) \
    MAP(NAME##_to_1, Type, uint8_t, x) \
    MAP(NAME##_to_2, Type, uint16_t, x) \
    MAP(NAME##_to_4, Type, uint32_t, x) \
    MAP(NAME##_to_8, Type, uint64_t, x)
FOR_INTEGERS(X)
#undef X

#define X(NAME, Type) MAP(NAME##_to_boolean, Type, uint8_t, x != 0)
FOR_C_NUMBERS(X)
#undef X

/* ---- To float32 and float64, with or without factors */

#define FACTOR(Float) \
    INLINE Float Float##_at(const char *factors, int64_t k) { \
        Float factor; \
        memcpy(&factor, factors + k * sizeof factor, sizeof factor); \
        return factor; \
    }
FACTOR(float)
FACTOR(double)

#define SCALING(NAME, Type, Float, vectors) \
    PASS(NAME##_to_##Float##_one) { \
        const Float times = Float##_at(scale, 0), plus = Float##_at(offset, 0); \
        const int64_t done = vectors; \
        EACH_ELEMENT(Type, Float, done, (Float)x * times + plus) \
    } \
    MAP(NAME##_to_##Float##_each, Type, Float, \
        (Float)x * Float##_at(scale, k) + Float##_at(offset, k))

#define X(NAME, Type) \
    MAP(NAME##_to_float, Type, float, x) \
    MAP(NAME##_to_double, Type, double, x) \
    SCALING(NAME, Type, double, 0)
FOR_C_NUMBERS(X)
#undef X

#define X(NAME, Type) \
    SCALING(NAME, Type, float, \
            VECTORS(scale_integer_vectors(target, source, count, sizeof(Type), \
                                          IS_SIGNED(Type), times, plus)))
FOR_NARROW_INTEGERS(X)
#undef X
SCALING(FLOAT32, float, float, 0)

/* These read their target, and no source. */
#define X(Float) \
    PASS(Float##_scaled_in_place) { \
        const Float times = Float##_at(scale, 0), plus = Float##_at(offset, 0); \
        for (int64_t k = 0; k < count; k++) { \
            const Float x = Float##_at(target, k) * times + plus; \
            memcpy(target + k * sizeof x, &x, sizeof x); \
        } \
    }
X(float)
X(double)
#undef X

/* ---- From floats to integers, which saturate. NaN fails every comparison, and gives 0. */

#define SATURATE(NAME, Type, Float, lowest) \
    INLINE Type Float##_as_##NAME(Float x) { \
        /* The highest value may round up, to the first float that does not fit. */ \
        if (LIKELY(x > (Float)lowest && x < (Float)NAME##_MAX)) return (Type)x; \
        return x > 0 ? NAME##_MAX : x < 0 ? lowest : 0; \
    }

#define SATURATIONS(Float) \
    SATURATE(INT8, int8_t, Float, INT8_MIN) \
    SATURATE(INT16, int16_t, Float, INT16_MIN) \
    SATURATE(INT32, int32_t, Float, INT32_MIN) \
    SATURATE(INT64, int64_t, Float, INT64_MIN) \
    SATURATE(UINT8, uint8_t, Float, 0) \
    SATURATE(UINT16, uint16_t, Float, 0) \
    SATURATE(UINT32, uint32_t, Float, 0) \
    SATURATE(UINT64, uint64_t, Float, 0)
SATURATIONS(float)
SATURATIONS(double)

/* Most CPUs convert vectors to int32 only, and most blocks of values fit one. */
#define WIDENING(name, NAME, Type, Float, round) \
    PASS(name) { \
        const int64_t total = count; \
        const Float low = IS_SIGNED(Type) ? (Float)INT32_MIN : -1; \
        for (int64_t first = 0; first < total; first = count) { \
            int is_large = 0; \
            count = total - first < 256 ? total : first + 256; \
            for (int64_t k = first; k < count; k++) { \
                const Float x = round(Float##_at(source, k)); \
                is_large |= !((x > low) & (x < (Float)INT32_MAX)); \
            } \
            if (is_large) { \
                EACH_ELEMENT(Float, Type, first, Float##_as_##NAME(round(x))) \
            } else { \
                EACH_ELEMENT(Float, Type, first, (int32_t)round(x)) \
            } \
        } \
    }

#define X(NAME, Type) \
    WIDENING(float_to_##NAME, NAME, Type, float, ) \
    WIDENING(float_to_nearest_##NAME, NAME, Type, float, rintf) \
    WIDENING(double_to_##NAME, NAME, Type, double, ) \
    WIDENING(double_to_nearest_##NAME, NAME, Type, double, rint)
X(INT64, int64_t) X(UINT32, uint32_t) X(UINT64, uint64_t)
#undef X

#define NARROWING(name, NAME, Type, Float, nearest, scales) \
    PASS(name) { \
        const float times = scales ? float_at(scale, 0) : 1; \
        const float plus = scales ? float_at(offset, 0) : 0; \
        const int64_t done = VECTORS(saturate_vectors( \
            target, source, count, sizeof(Float), sizeof(Type), IS_SIGNED(Type), nearest, \
            scales, times, plus)); \
        EACH_ELEMENT(Float, Type, done, Float##_as_##NAME(( \
            x = scales ? x * times + plus : x, nearest ? (Float)rint(x) : x))) \
    }

#define X(NAME, Type) \
    NARROWING(float_to_##NAME, NAME, Type, float, 0, 0) \
    NARROWING(float_to_nearest_##NAME, NAME, Type, float, 1, 0) \
    NARROWING(double_to_##NAME, NAME, Type, double, 0, 0) \
    NARROWING(double_to_nearest_##NAME, NAME, Type, double, 1, 0)
FOR_NARROW_INTEGERS(X) X(INT32, int32_t)
#undef X

/* The way out for images and sound is common enough to scale and saturate in one pass. */
#define X(NAME, Type) \
    NARROWING(float_scaled_to_##NAME, NAME, Type, float, 0, 1) \
    NARROWING(float_scaled_to_nearest_##NAME, NAME, Type, float, 1, 1)
FOR_NARROW_INTEGERS(X)
#undef X

/* ---- Rounding to odd keeps a trace of what it drops, so a second rounding acts as the only one */

INLINE uint32_t odd_float_bits(double x) {
    const float rounded = (float)x;
    const double back = rounded;
    return (bits_of(rounded) - (fabs(back) > fabs(x))) | (back != x);
}
INLINE uint64_t odd_magnitude(uint64_t x) {
    return x >> 53 && x & 0x7FF ? (x & ~(uint64_t)0x7FF) | 0x800 : x;
}
MAP(FLOAT64_to_odd, double, uint32_t, odd_float_bits(x))
MAP(UINT64_to_odd, uint64_t, double, odd_magnitude(x))
MAP(INT64_to_odd, int64_t, double,
    x < 0 ? -(double)odd_magnitude(0 - (uint64_t)x) : (double)odd_magnitude((uint64_t)x))

/* ---- The two 16-bit floats, from and to float32 */

INLINE uint32_t bfloat16_bits(uint32_t x) {
    const int is_nan = (int32_t)(x & 0x7FFFFFFF) > 0x7F800000;
    return (is_nan ? x | 0x400000 : x + 0x7FFF + (x >> 16 & 1)) >> 16;
}
MAP(BFLOAT16_to_float, uint16_t, uint32_t, (uint32_t)x << 16)
MAP(float_to_BFLOAT16, uint32_t, uint16_t, bfloat16_bits(x))

INLINE uint32_t widened_float16(uint32_t x) {
    const uint32_t size = x & 0x7FFF, moved = size << 13;
    const uint32_t tiny = bits_of((float)(int32_t)size * 0x1p-24f);
    const uint32_t special = moved | (size > 0x7C00 ? 0x7FC00000 : 0x7F800000);
    const uint32_t normal = moved + 0x38000000;
    return (x & 0x8000) << 16 | (size < 0x400 ? tiny : size < 0x7C00 ? normal : special);
}

INLINE uint32_t float16_bits(uint32_t x) {
    const int32_t size = (int32_t)(x & 0x7FFFFFFF);
    /* Beside 0.5, a float32's last place is a subnormal float16's, so the addition rounds. */
    const uint32_t tiny = bits_of(float_of(size) + 0.5f) - 0x3F000000;
    const uint32_t normal = ((uint32_t)size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
    const uint32_t special = size > 0x7F800000 ? 0x7E00 | (size >> 13 & 0x3FF) : 0x7C00;
    return (x >> 16 & 0x8000) | (size < 0x38800000 ? tiny : size < 0x47800000 ? normal : special);
}

PASS(FLOAT16_to_float) {
    const int64_t done = VECTORS(widen_float16_vectors(target, source, count));
    EACH_ELEMENT(uint16_t, uint32_t, done, widened_float16(x))
}

PASS(float_to_FLOAT16) {
    const int64_t done = VECTORS(narrow_float16_vectors(target, source, count));
    EACH_ELEMENT(uint32_t, uint16_t, done, float16_bits(x))
}
