/* Every low-precision kernel, compiled for the instruction set of the file that includes this. */

#include "vectors.h"

#include "codes.h"
#include "outlet.h"

#ifdef LANES
#include "code_vectors.h"

#include "block_vectors.h"
#define VECTORS(call) call
#else
#define VECTORS(call) 0
#endif

/* ---- Casts */

INLINE void widen(char *restrict target, const char *restrict source, int64_t count, int format,
                  int number) {
    int64_t k = 0;
    if (format != NUMBER_FLOAT8_E8M0FNU)
        k = VECTORS(widen_vectors(target, source, count, format, number));
    for (; k < count; k++) {
        const uint32_t bits = decoded((uint8_t)source[k], format);
        put_bits(target, k, number == NUMBER_FLOAT32 ? bits : exact_half(bits, number), number);
    }
}

INLINE void narrow(char *restrict target, const char *restrict source, int64_t count, int format,
                   int number) {
    for (int64_t k = VECTORS(narrow_vectors(target, source, count, format, number)); k < count; k++)
        target[k] = (char)encoded(value_at(source, k, number), format, cast_limit(format));
}

#define CAST(direction, FORMAT, NAME) \
    static void direction##_##FORMAT##_##NAME(char *restrict target, const char *restrict source, \
                                              int64_t count, const char *restrict scale, \
                                              const char *restrict offset) { \
        direction(target, source, count, NUMBER_FLOAT8_##FORMAT, NUMBER_##NAME); \
    }

#define FOR_WIDE_FLOATS(X, FORMAT) X(FORMAT, FLOAT32) X(FORMAT, FLOAT16) X(FORMAT, BFLOAT16)
#define FOR_CASTS(X) \
    FOR_WIDE_FLOATS(X, E4M3FN) FOR_WIDE_FLOATS(X, E5M2) \
    FOR_WIDE_FLOATS(X, E4M3FNUZ) FOR_WIDE_FLOATS(X, E5M2FNUZ)

#define CASTS(FORMAT, NAME) CAST(widen, FORMAT, NAME) CAST(narrow, FORMAT, NAME)
FOR_CASTS(CASTS)
CAST(widen, E8M0FNU, FLOAT32)

/* No op casts to this format. The pass keeps the table whole, and is exact for its own values. */
static void exponents(char *restrict target, const char *restrict source, int64_t count,
                      const char *restrict scale, const char *restrict offset) {
    for (int64_t k = 0; k < count; k++)
        target[k] = (char)(float_bits(value_at(source, k, NUMBER_FLOAT32)) >> 23);
}

/* From one float8 to another, by the table that ndcore_prepare_recodings fills. */
static void recode(char *restrict target, const char *restrict source, int64_t count,
                   const uint8_t *restrict table) {
    for (int64_t k = VECTORS(recode_vectors(target, source, count, table)); k < count; k++)
        target[k] = (char)table[(uint8_t)source[k]];
}

#define FOR_RECODINGS_OF(X, FROM, A, B, C) X(FROM, A) X(FROM, B) X(FROM, C)
#define FOR_RECODINGS(X) \
    FOR_RECODINGS_OF(X, E4M3FN, E5M2, E4M3FNUZ, E5M2FNUZ) \
    FOR_RECODINGS_OF(X, E5M2, E4M3FN, E4M3FNUZ, E5M2FNUZ) \
    FOR_RECODINGS_OF(X, E4M3FNUZ, E4M3FN, E5M2, E5M2FNUZ) \
    FOR_RECODINGS_OF(X, E5M2FNUZ, E4M3FN, E5M2, E4M3FNUZ)

#define RECODING(FROM, TO) \
    static void recode_##FROM##_##TO(char *restrict target, const char *restrict source, \
                                     int64_t count, const char *restrict scale, \
                                     const char *restrict offset) { \
        recode(target, source, count, recoding(NUMBER_FLOAT8_##FROM, NUMBER_FLOAT8_##TO)); \
    }
FOR_RECODINGS(RECODING)

/* ---- Blocks. Past the vectors, each grain is a loop of its own, which compilers can vectorise. */

INLINE void dequantize(char *restrict target, const char *restrict source, int64_t count,
                       const float *restrict scales, int sharing, Lines *ready, int format,
                       int number) {
    int64_t first =
        VECTORS(dequantize_vectors(target, source, count, scales, sharing, ready, format, number));
    for (; first < count; first += SCALE_GRAIN) {
        const int64_t rest = count - first, length = rest < SCALE_GRAIN ? rest : SCALE_GRAIN;
        const uint8_t *codes = (const uint8_t *)source + (first >> is_packed(format));
        uint8_t unpacked[SCALE_GRAIN] = {0};
        if (is_packed(format)) {
            for (int64_t k = 0; k < length / 2; k++)
                unpacked[2 * k] = codes[k] & 0xF, unpacked[2 * k + 1] = codes[k] >> 4;
            codes = unpacked;
        }
        for (int64_t k = 0; k < length; k++) {
            const float scale = scales[sharing == SCALE_EACH ? first + k : first / SCALE_GRAIN];
            uint32_t bits = float_bits(bits_float(decoded(codes[k], format)) * scale);
            if (number == NUMBER_BFLOAT16) bits = rounded_to_bfloat16(bits);
            put_bits(target, first + k, bits, number);
        }
    }
}

INLINE void quantize(char *restrict target, const char *restrict source, int64_t count,
                     const float *restrict scales, int has_each, int is_inverted, int format,
                     int number) {
    int64_t first = VECTORS(
        quantize_vectors(target, source, count, scales, has_each, is_inverted, format, number));
    for (; first < count; first += SCALE_GRAIN) {
        const int64_t rest = count - first, length = rest < SCALE_GRAIN ? rest : SCALE_GRAIN;
        uint8_t unpacked[SCALE_GRAIN] = {0};
        uint8_t *codes = is_packed(format) ? unpacked : (uint8_t *)target + first;
        for (int64_t k = 0; k < length; k++) {
            const float value = value_at(source, first + k, number);
            const float scale = scales[has_each ? first + k : first / SCALE_GRAIN];
            const float ratio = is_inverted ? value * scale : value / scale;
            codes[k] = (uint8_t)encoded(ratio, format, largest_value(format));
        }
        if (!is_packed(format)) continue;
        for (int64_t k = 0; k < length / 2; k++)
            target[first / 2 + k] = (char)(unpacked[2 * k] | unpacked[2 * k + 1] << 4);
    }
}

/* Each case has a loop of its own. */
INLINE void dequantize_by_sharing(char *restrict target, const char *restrict source, int64_t count,
                                  const float *restrict scales, int sharing, Lines *ready,
                                  int format, int number) {
    const int has_shortcuts = VECTORS(number == NUMBER_BFLOAT16);
    if (sharing == SCALE_EACH)
        dequantize(target, source, count, scales, SCALE_EACH, ready, format, number);
    else if (sharing == WIDE_SCALES && has_shortcuts && format != NUMBER_INT8)
        dequantize(target, source, count, scales, WIDE_SCALES, ready, format, number);
    else if (sharing == EXACT_SCALES && has_shortcuts)
        dequantize(target, source, count, scales, EXACT_SCALES, ready, format, number);
    else
        dequantize(target, source, count, scales, SHARED_SCALES, ready, format, number);
}

#define DECODER(name, format, number) \
    static void name(char *restrict target, const char *restrict source, int64_t count, \
                     const float *restrict scales, int sharing, Lines *ready) { \
        dequantize_by_sharing(target, source, count, scales, sharing, ready, format, number); \
    }

#define ENCODER(name, is_inverted, format, number) \
    static void name(char *restrict target, const char *restrict source, int64_t count, \
                     const float *restrict scales, int sharing) { \
        if (sharing == SCALE_EACH) \
            quantize(target, source, count, scales, 1, is_inverted, format, number); \
        else quantize(target, source, count, scales, 0, is_inverted, format, number); \
    }

#define FOR_QUANTIZED(X) \
    X(NUMBER_INT8) X(PACKED_INT4) X(PACKED_FLOAT4) X(NUMBER_FLOAT8_E4M3FN) X(NUMBER_FLOAT8_E5M2)
#define FOR_DEQUANTIZED(X) FOR_QUANTIZED(X) X(NUMBER_FLOAT8_E4M3FNUZ) X(NUMBER_FLOAT8_E5M2FNUZ)

#define DEQUANTIZERS(FORMAT) \
    DECODER(FORMAT##_to_float, FORMAT, NUMBER_FLOAT32) \
    DECODER(FORMAT##_to_bfloat16, FORMAT, NUMBER_BFLOAT16)
FOR_DEQUANTIZED(DEQUANTIZERS)

#define QUANTIZERS(FORMAT) \
    ENCODER(float_over_##FORMAT, 0, FORMAT, NUMBER_FLOAT32) \
    ENCODER(bfloat16_over_##FORMAT, 0, FORMAT, NUMBER_BFLOAT16) \
    ENCODER(float_times_##FORMAT, 1, FORMAT, NUMBER_FLOAT32) \
    ENCODER(bfloat16_times_##FORMAT, 1, FORMAT, NUMBER_BFLOAT16)
FOR_QUANTIZED(QUANTIZERS)

/* ---- Scales */

INLINE void measure_each(uint32_t *restrict maxima, const char *restrict values, int64_t blocks,
                         int64_t block, int number) {
    for (int64_t b = 0; b < blocks; b++) {
        int32_t largest = (int32_t)maxima[b];
        for (int64_t k = b * block; k < (b + 1) * block; k++) {
            const int32_t size = (int32_t)(float_bits(value_at(values, k, number)) & ~FLOAT_SIGN);
            largest = size > largest ? size : largest;
        }
        maxima[b] = (uint32_t)largest;
    }
}

INLINE void measure(uint32_t *restrict maxima, const char *restrict values, int64_t blocks,
                    int64_t block, int number) {
    if (block == 1) measure_each(maxima, values, blocks, 1, number);
#ifdef LANES
    else if (number == NUMBER_BFLOAT16 && block >= 2 * FLOATS)
        measure_vectors(maxima, values, blocks, block, number, 1);
    else if (block >= FLOATS) measure_vectors(maxima, values, blocks, block, number, 0);
#endif
    else measure_each(maxima, values, blocks, block, number);
}

static void measure_float(uint32_t *restrict maxima, const char *restrict values, int64_t blocks,
                          int64_t block) {
    measure(maxima, values, blocks, block, NUMBER_FLOAT32);
}

static void measure_bfloat16(uint32_t *restrict maxima, const char *restrict values,
                             int64_t blocks, int64_t block) {
    measure(maxima, values, blocks, block, NUMBER_BFLOAT16);
}

static int choose_scales(float *restrict scales, uint8_t *restrict powers,
                         const uint32_t *restrict maxima, int64_t count, int format) {
    const float largest = largest_value(format);
    const int32_t headroom = (int32_t)(float_bits(largest) >> 23) - 127;
    int is_finite = 1;
    for (int64_t k = 0; k < count; k++) is_finite &= (int32_t)maxima[k] < FLOAT_INFINITY;
    if (!powers) {
        for (int64_t k = 0; k < count; k++) {
            const float scale = bits_float(maxima[k]) / largest;
            scales[k] = scale == 0 ? 1 : scale;
        }
        return is_finite;
    }
    /* The least scale is subnormal, and so slow or even zero; its inverse is an ordinary number. */
    for (int64_t k = 0; k < count; k++) {
        const int32_t wanted = (int32_t)(maxima[k] >> 23) - headroom;
        const int32_t power = wanted > 0 ? wanted : 0;
        powers[k] = (uint8_t)power;
        scales[k] = bits_float((uint32_t)(254 - power) << 23);
    }
    return is_finite;
}

INLINE void repeat_scales(float *restrict target, const float *restrict scales, int64_t count,
                          int times) {
    for (int64_t b = 0; b < (count + times - 1) / times; b++)
        for (int k = 0; k < times; k++) target[b * times + k] = scales[b];
}

static void spread_scales(float *restrict target, const float *restrict scales, int64_t count,
                          int64_t first, int64_t times) {
    if (first == 2 && times == 2) {
        repeat_scales(target, scales, count, 2);
        return;
    }
    for (int64_t start = 0, length = first; start < count; start += length, length = times) {
        const float scale = *scales++;
        if (length > count - start) length = count - start;
        for (int64_t at = start; at < start + length; at += SCALE_GRAIN)
            for (int k = 0; k < SCALE_GRAIN; k++) target[at + k] = scale;
    }
}

static int inspect_scales(float *scales, int64_t count) {
    /* Times the least code, 2^-17, this is the least bfloat16. */
    const int32_t least = (int32_t)float_bits(0x1p-116f);
    uint32_t inexact = 0;
    for (int64_t k = 0; k < count; k++) {
        const uint32_t bits = float_bits(scales[k]);
        const int is_nan = (int32_t)(bits & ~FLOAT_SIGN) > FLOAT_INFINITY;
        scales[k] = bits_float(is_nan ? (bits | FLOAT_QUIET_NAN) & 0xFFFF0000 : bits);
        inexact |= (bits & 0x7FFFFF) | ((int32_t)(bits & ~FLOAT_SIGN) < least);
    }
    return !inexact;
}

#define CAST_ENTRIES(FORMAT, NAME) \
    .casts[NUMBER_FLOAT8_##FORMAT][NUMBER_##NAME] = widen_##FORMAT##_##NAME, \
    .casts[NUMBER_##NAME][NUMBER_FLOAT8_##FORMAT] = narrow_##FORMAT##_##NAME,
#define RECODING_ENTRIES(FROM, TO) \
    .casts[NUMBER_FLOAT8_##FROM][NUMBER_FLOAT8_##TO] = recode_##FROM##_##TO,
#define DEQUANTIZER_ENTRIES(FORMAT) .dequantize[FORMAT] = {FORMAT##_to_float, FORMAT##_to_bfloat16},
#define QUANTIZER_ENTRIES(FORMAT) \
    .quantize[FORMAT] = {{float_over_##FORMAT, bfloat16_over_##FORMAT}, \
                         {float_times_##FORMAT, bfloat16_times_##FORMAT}},

const LowPrecision TABLE = {
    FOR_CASTS(CAST_ENTRIES)
    FOR_RECODINGS(RECODING_ENTRIES)
    .casts[NUMBER_FLOAT8_E8M0FNU][NUMBER_FLOAT32] = widen_E8M0FNU_FLOAT32,
    .casts[NUMBER_FLOAT32][NUMBER_FLOAT8_E8M0FNU] = exponents,
    FOR_DEQUANTIZED(DEQUANTIZER_ENTRIES)
    FOR_QUANTIZED(QUANTIZER_ENTRIES)
    .measure = {measure_float, measure_bfloat16},
    .choose_scales = choose_scales,
    .spread_scales = spread_scales,
    .inspect_scales = inspect_scales,
    .send_piece = send_piece,
    .flush_outlet = flush_outlet,
};
