/* Multiplies runs of codes, less their zero points, by their scales, into float32 or bfloat16. */

INLINE float value_of_code(uint32_t code, int format, const float *codebook) {
    return format == PACKED_UINT4 ? codebook[code] : float_of(decode(code, format));
}

#if HAS_SIMD

#define CODES_AHEAD 2048 /* Prefetches run this many codes ahead. */

/* Gives the scales of vector j of the codes that start at element k. */
INLINE Floats load_scales(const float *scales, int64_t k, int j, int has_each) {
    return has_each ? load_f32(scales + k + j * FLOATS)
                    : splat_f32(scales[(uint64_t)k / SCALE_GROUP + j * FLOATS / SCALE_GROUP]);
}

/* ---- Codebooks */

/* Vector b holds byte b of each entry, so that one shuffle finds that byte for every code. */
typedef struct {
    Vector planes[4];
} Codebook;

INLINE Codebook load_codebook(const float *entries) {
    Vector high[4], low[4];
    UNROLL(j, 4) {
        high[j] = load(entries + j * FLOATS % CODEBOOK_LENGTH);
        low[j] = shift_left_u32(high[j], 16);
    }
    return (Codebook){
        {byte_plane(low, 2), byte_plane(low, 3), byte_plane(high, 2), byte_plane(high, 3)}};
}

INLINE void look_up_floats(Floats *x, const char *codes, int64_t k, const Codebook *codebook) {
    const Vector slots = order_for_zip(load_codes(codes, k, PACKED_UINT4), 4);
    Vector bytes[4], words[4];
    UNROLL(b, 4) bytes[b] = shuffle_u8(codebook->planes[b], slots);
    zip_four_u8(words, bytes);
    UNROLL(j, 4) x[j] = as_floats(words[j]);
}

/* ---- To bfloat16, under a scale that many codes share
 *
 * Doubling a code doubles its rounded product, unless that leaves the normal range. So a table of
 * addends can hold the products of the subnormal codes and of the least normal exponent, and no
 * other need be multiplied. A 4-bit code's product is in the table itself. */

typedef struct {
    float values[16];
    uint32_t shifted[16]; /* Each high half is what add_addends adds for that code. */
} Multiplicands;

INLINE Multiplicands multiplicands_for(int format, const float *codebook) {
    Multiplicands made;
    UNROLL(code, 16) {
        made.values[code] = value_of_code(code, format, codebook);
        made.shifted[code] = is_packed(format) ? 0 : (uint32_t)code << (23 - mantissa_bits(format));
    }
    return made;
}

INLINE Addends scaled_addends(const Multiplicands *codes, float scale, float zero, int format) {
    Vector v[4];
    UNROLL(j, 4) {
        const int first = j * FLOATS % 16;
        Floats x = load_f32(codes->values + first);
        if (is_integer_code(format)) x = sub_f32(x, splat_f32(zero));
        x = mul_f32(x, splat_f32(scale));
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
        const int from_top = format == NUMBER_FLOAT8_E5M2 ? 4 : 1; /* So many are not finite. */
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
                                  const Scaling *scaling, int sharing, Lines *ready, int format,
                                  int number) {
    const float *const scales = scaling->scales;
    const float *const zero_points = is_integer_code(format) ? scaling->zero_points : NULL;
    const Addends addends = addends_for(format, NUMBER_BFLOAT16);
    const Multiplicands multiplicands = multiplicands_for(format, scaling->codebook);
    const Codebook codebook = load_codebook(multiplicands.values);
    Addends products = addends;
    uint32_t tabled = 0x7FFFFFFF; /* `products` has this scale; inspect_scales leaves none such. */
    uint32_t tabled_zero = 0;
    int has_table = 0;
    Lines lines = *ready;
    for (int64_t k = 0; k + CODES <= count; k += CODES) {
        Floats x[4];
        Vector v[4];
        stream_lines(&lines, (CODES * float_size(number) + LINE - 1) / LINE);
        prefetch_line((uintptr_t)source + ((k + CODES_AHEAD) >> is_packed(format)));
        if (sharing == WIDE_SCALES) {
            const float scale = scales[(uint64_t)k / SCALE_GROUP];
            const float zero = zero_points ? zero_points[(uint64_t)k / SCALE_GROUP] : 0;
            if (bits_of(scale) != tabled || bits_of(zero) != tabled_zero) {
                tabled = bits_of(scale), tabled_zero = bits_of(zero);
                has_table = is_packed(format) || is_moderate(tabled);
                products = scaled_addends(&multiplicands, scale, zero, format);
            }
            const Vector codes = order_for_zip(load_codes(source, k, format), 8);
            if (LIKELY(has_table && scale_by_table(target + 2 * k, codes, products, format)))
                continue;
        }
        if (format == PACKED_UINT4) look_up_floats(x, source, k, &codebook);
        else decode_floats(x, source, k, addends, format);
        UNROLL(j, 4) {
            const int has_each = sharing == SCALE_EACH;
            if (zero_points) x[j] = sub_f32(x[j], load_scales(zero_points, k, j, has_each));
            x[j] = mul_f32(x[j], load_scales(scales, k, j, has_each));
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
                       const Scaling *scaling, int sharing, Lines *ready, int format, int number) {
    const float *const scales = scaling->scales, *const codebook = scaling->codebook;
    const float *const zero_points = is_integer_code(format) ? scaling->zero_points : NULL;
    int64_t first =
        IF_SIMD(dequantize_vectors(target, source, count, scaling, sharing, ready, format, number));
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
            const int64_t place = sharing == SCALE_EACH ? first + k : first / SCALE_GROUP;
            float value = value_of_code(codes[k], format, codebook);
            if (zero_points) value -= zero_points[place];
            uint32_t bits = bits_of(value * scales[place]);
            if (number == NUMBER_BFLOAT16) bits = bfloat16_of(bits);
            put_bits(target, first + k, bits, number);
        }
    }
}

/* Each case has a loop of its own. */
INLINE void dequantize_by_sharing(char *restrict target, const char *restrict source, int64_t count,
                                  const Scaling *scaling, Lines *ready, int format, int number) {
    const int sharing = scaling->sharing, has_shortcuts = IF_SIMD(number == NUMBER_BFLOAT16);
    if (sharing == SCALE_EACH)
        dequantize(target, source, count, scaling, SCALE_EACH, ready, format, number);
    else if (sharing == WIDE_SCALES && has_shortcuts && !is_byte(format))
        dequantize(target, source, count, scaling, WIDE_SCALES, ready, format, number);
    else if (sharing == EXACT_SCALES && has_shortcuts)
        dequantize(target, source, count, scaling, EXACT_SCALES, ready, format, number);
    else
        dequantize(target, source, count, scaling, SHARED_SCALES, ready, format, number);
}

#define DECODER(name, format, number) \
    static void name(char *restrict target, const char *restrict source, int64_t count, \
                     const Scaling *scaling, Lines *ready) { \
        dequantize_by_sharing(target, source, count, scaling, ready, format, number); \
    }

#define FOR_QUANTIZED(X) \
    X(NUMBER_INT8) X(PACKED_INT4) X(PACKED_FLOAT4) X(NUMBER_FLOAT8_E4M3FN) X(NUMBER_FLOAT8_E5M2)
#define FOR_DEQUANTIZED(X) \
    FOR_QUANTIZED(X) X(NUMBER_UINT8) X(PACKED_UINT4) \
    X(NUMBER_FLOAT8_E4M3FNUZ) X(NUMBER_FLOAT8_E5M2FNUZ)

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
