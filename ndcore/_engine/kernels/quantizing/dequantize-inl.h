/* Multiplies runs of codes by their scales, to give float32 or bfloat16. */

#if HAS_SIMD

#define CODES_AHEAD 2048 /* from the code that is read to the one that is prefetched */

/* Gives the scales of vector j of the codes that start at element k. */
INLINE Floats load_scales(const float *scales, int64_t k, int j, int has_each) {
    return has_each ? load_f32(scales + k + j * FLOATS)
                    : splat_f32(scales[(uint64_t)k / SCALE_GROUP + j * FLOATS / SCALE_GROUP]);
}

/* ---- To bfloat16, under a scale that many codes share
 *
 * Doubling a code doubles its rounded product, unless that leaves the normal range. So a table of
 * addends can hold the products of the subnormal codes and of the least normal exponent, and no
 * other need be multiplied. A 4-bit code's product is in the table itself. */

typedef struct {
    float values[16];
    uint32_t shifted[16]; /* what add_addends adds for that code, in the high half */
} Multiplicands;

INLINE Multiplicands multiplicands_for(int format) {
    Multiplicands made;
    UNROLL(code, 16) {
        made.values[code] = float_of(decode(code, format));
        made.shifted[code] = is_packed(format) ? 0 : (uint32_t)code << (23 - mantissa_bits(format));
    }
    return made;
}

INLINE Addends scaled_addends(const Multiplicands *codes, float scale) {
    Vector v[4];
    UNROLL(j, 4) {
        const int first = j * FLOATS % 16;
        const Floats x = mul_f32(load_f32(codes->values + first), splat_f32(scale));
        v[j] = sub_i32(round_to_bf16(x), load(codes->shifted + first));
    }
    return (Addends){byte_plane(v, 2), byte_plane(v, 3)};
}

/* Under such a scale, every float8's product is a normal number. */
INLINE int is_moderate(uint32_t scale_bits) { return (scale_bits >> 23 & 0xFF) - 32 < 190; }

/* Returns false, with nothing written, if a code is not finite. */
INLINE int scale_by_table(char *target, Vector codes, Addends addends, int format) {
    Vector slots = codes, halves[2];
    if (!is_packed(format)) {
        const int least_normal = 1 << mantissa_bits(format);
        const Vector size = bit_and(codes, splat_u8(0x7F));
        const int from_top = format == NUMBER_FLOAT8_E5M2 ? 4 : 1; /* codes that are not finite */
        const Vector not_finite = is_fnuz(format) ? bit_not_and(add_i8(size, splat_u8(0x7F)), codes)
                                                  : add_i8(size, splat_u8(from_top));
        if (any_negative_i8(not_finite)) return 0;
        const Vector mantissa = bit_and(codes, splat_u8(least_normal - 1));
        slots = min_u8(size, bit_or(mantissa, splat_u8(least_normal)));
    }
    add_addends(halves, codes, slots, addends, format, NUMBER_BFLOAT16);
    store(target, halves[0]), store(target + VECTOR_BYTES, halves[1]);
    return 1;
}

/* ---- Runs */

INLINE int64_t dequantize_vectors(char *target, const char *source, int64_t count,
                                  const float *scales, int sharing, Lines *ready, int format,
                                  int number) {
    const Addends addends = addends_for(format, NUMBER_BFLOAT16);
    const Multiplicands multiplicands = multiplicands_for(format);
    Addends products = addends;
    uint32_t tabled = 0x7FFFFFFF; /* the scale of `products`; inspect_scales leaves no such NaN */
    int has_table = 0;
    Lines lines = *ready;
    for (int64_t k = 0; k + CODES <= count; k += CODES) {
        Floats x[4];
        Vector v[4];
        stream_lines(&lines, (CODES * float_size(number) + LINE - 1) / LINE);
        prefetch_line((uintptr_t)source + ((k + CODES_AHEAD) >> is_packed(format)));
        if (sharing == WIDE_SCALES) {
            const float scale = scales[(uint64_t)k / SCALE_GROUP];
            if (bits_of(scale) != tabled) {
                tabled = bits_of(scale), has_table = is_packed(format) || is_moderate(tabled);
                products = scaled_addends(&multiplicands, scale);
            }
            const Vector codes = order_for_zip(load_codes(source, k, format), 8);
            if (LIKELY(has_table && scale_by_table(target + 2 * k, codes, products, format)))
                continue;
        }
        decode_floats(x, source, k, addends, format);
        UNROLL(j, 4) {
            x[j] = mul_f32(x[j], load_scales(scales, k, j, sharing == SCALE_EACH));
            v[j] = sharing == EXACT_SCALES ? as_bits(x[j]) : round_to_bf16(x[j]);
            if (number == NUMBER_FLOAT32) store_f32(target + 4 * k + j * VECTOR_BYTES, x[j]);
        }
        if (number == NUMBER_FLOAT32) continue;
        store(target + 2 * k, high_halves(v[0], v[1]));
        store(target + 2 * k + VECTOR_BYTES, high_halves(v[2], v[3]));
    }
    *ready = lines;
    return count - count % CODES;
}

#endif

/* Past the vectors, each group of a scale is a loop of its own, which compilers can vectorise. */
INLINE void dequantize(char *restrict target, const char *restrict source, int64_t count,
                       const float *restrict scales, int sharing, Lines *ready, int format,
                       int number) {
    int64_t first =
        IF_SIMD(dequantize_vectors(target, source, count, scales, sharing, ready, format, number));
    for (; first < count; first += SCALE_GROUP) {
        const int64_t length = smaller(count - first, SCALE_GROUP);
        const uint8_t *codes = (const uint8_t *)source + (first >> is_packed(format));
        uint8_t unpacked[SCALE_GROUP] = {0};
        if (is_packed(format)) {
            for (int64_t k = 0; k < length / 2; k++)
                unpacked[2 * k] = codes[k] & 0xF, unpacked[2 * k + 1] = codes[k] >> 4;
            codes = unpacked;
        }
        for (int64_t k = 0; k < length; k++) {
            const float scale = scales[sharing == SCALE_EACH ? first + k : first / SCALE_GROUP];
            uint32_t bits = bits_of(float_of(decode(codes[k], format)) * scale);
            if (number == NUMBER_BFLOAT16) bits = bfloat16_of(bits);
            put_bits(target, first + k, bits, number);
        }
    }
}

/* Each case has a loop of its own. */
INLINE void dequantize_by_sharing(char *restrict target, const char *restrict source, int64_t count,
                                  const float *restrict scales, int sharing, Lines *ready,
                                  int format, int number) {
    const int has_shortcuts = IF_SIMD(number == NUMBER_BFLOAT16);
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

#define FOR_QUANTIZED(X) \
    X(NUMBER_INT8) X(PACKED_INT4) X(PACKED_FLOAT4) X(NUMBER_FLOAT8_E4M3FN) X(NUMBER_FLOAT8_E5M2)
#define FOR_DEQUANTIZED(X) FOR_QUANTIZED(X) X(NUMBER_FLOAT8_E4M3FNUZ) X(NUMBER_FLOAT8_E5M2FNUZ)

#define DEQUANTIZERS(FORMAT) \
    DECODER(FORMAT##_to_float, FORMAT, NUMBER_FLOAT32) \
    DECODER(FORMAT##_to_bfloat16, FORMAT, NUMBER_BFLOAT16)
FOR_DEQUANTIZED(DEQUANTIZERS)

/* Writes each scale `times` times over, but the first only `first` times, until `count` are
 * written. It may write SCALE_GROUP more. */
static void spread_scales(float *restrict target, const float *restrict scales, int64_t count,
                          int64_t first, int64_t times) {
    if (first == 2 && times == 2) {
        for (int64_t b = 0; b < (count + 1) / 2; b++) target[2 * b] = target[2 * b + 1] = scales[b];
        return;
    }
    for (int64_t start = 0, length = first; start < count; start += length, length = times) {
        const float scale = *scales++;
        if (length > count - start) length = count - start;
        for (int64_t at = start; at < start + length; at += SCALE_GROUP)
            for (int k = 0; k < SCALE_GROUP; k++) target[at + k] = scale;
    }
}

/* Prepares scales for products that become bfloat16, and returns whether they are EXACT_SCALES. */
static int inspect_scales(float *scales, int64_t count) {
    /* Times the least code, 2^-17, this is the least bfloat16. */
    const int32_t least = (int32_t)bits_of(0x1p-116f);
    uint32_t inexact = 0;
    for (int64_t k = 0; k < count; k++) {
        const uint32_t bits = bits_of(scales[k]);
        scales[k] = float_of(shorten_nan(bits));
        inexact |= (bits & 0x7FFFFF) | (magnitude_of(bits) < least);
    }
    return !inexact;
}

#define DECODER_ENTRY(FORMAT) \
    .quantizing.dequantize[FORMAT] = {FORMAT##_to_float, FORMAT##_to_bfloat16},
#define DEQUANTIZE_ENTRIES \
    FOR_DEQUANTIZED(DECODER_ENTRY) \
    .quantizing.spread_scales = spread_scales, .quantizing.inspect_scales = inspect_scales,
