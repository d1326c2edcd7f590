/* Finds the largest magnitude of each block, chooses its scale, and encodes the scaled values.
 *
 * Measuring and encoding each prefetch half as many bytes as they read, from `upcoming` on. Either
 * alone would ask for lines faster than memory delivers them, and then leave it idle. */

/* Past the vectors, each group of a scale is a loop of its own, which compilers can vectorise. */
INLINE void quantize(char *restrict target, const char *restrict source, int64_t count,
                     const float *restrict scales, uintptr_t upcoming, int has_each,
                     int is_inverted, int format, int number) {
    int64_t first = 0;
#if HAS_SIMD
    for (Floats x[4]; first + CODES <= count; first += CODES) {
        UNROLL(line, (CODES * float_size(number) / 2 + LINE - 1) / LINE)
            prefetch_line(upcoming + first * float_size(number) / 2 + line * LINE);
        UNROLL(j, 4) {
            const Floats value = load_values(source, first + j * FLOATS, number);
            const Floats scale = load_scales(scales, first, j, has_each);
            x[j] = is_inverted ? mul_f32(value, scale) : div_f32(value, scale);
        }
        store_codes(target, first, encode_floats(x, format, largest_value(format)), format);
    }
#endif
    for (; first < count; first += SCALE_GROUP) {
        const int64_t length = smaller(count - first, SCALE_GROUP);
        uint8_t unpacked[SCALE_GROUP] = {0};
        uint8_t *codes = is_packed(format) ? unpacked : (uint8_t *)target + first;
        for (int64_t k = 0; k < length; k++) {
            const float value = value_at(source, first + k, number);
            const float scale = scales[has_each ? first + k : first / SCALE_GROUP];
            const float ratio = is_inverted ? value * scale : value / scale;
            codes[k] = (uint8_t)encode(ratio, format, largest_value(format));
        }
        if (!is_packed(format)) continue;
        for (int64_t k = 0; k < length / 2; k++)
            target[first / 2 + k] = (char)(unpacked[2 * k] | unpacked[2 * k + 1] << 4);
    }
}

#define ENCODER(name, is_inverted, format, number) \
    static void name(char *restrict target, const char *restrict source, int64_t count, \
                     const float *restrict scales, int sharing, uintptr_t upcoming) { \
        if (sharing == SCALE_EACH) \
            quantize(target, source, count, scales, upcoming, 1, is_inverted, format, number); \
        else quantize(target, source, count, scales, upcoming, 0, is_inverted, format, number); \
    }

#define QUANTIZERS(FORMAT) \
    ENCODER(float_over_##FORMAT, 0, FORMAT, NUMBER_FLOAT32) \
    ENCODER(bfloat16_over_##FORMAT, 0, FORMAT, NUMBER_BFLOAT16) \
    ENCODER(float_times_##FORMAT, 1, FORMAT, NUMBER_FLOAT32) \
    ENCODER(bfloat16_times_##FORMAT, 1, FORMAT, NUMBER_BFLOAT16)
FOR_QUANTIZED(QUANTIZERS)

/* ---- Largest magnitudes */

#if HAS_SIMD

/* With `in_pairs`, this takes a vector's worth of 16-bit floats as they lie. */
INLINE Vector load_magnitudes(const char *values, int64_t k, int number, int in_pairs) {
    if (in_pairs) return bit_and(load(values + 2 * k), splat_u16(0x7FFF));
    return bit_and(as_bits(load_values(values, k, number)), splat_u32(~FLOAT_SIGN));
}

/* One element of the result is the block's largest. The last load overlaps the one before. */
INLINE Vector block_magnitudes(const char *values, int64_t block, uintptr_t upcoming, int number,
                               int in_pairs) {
    const int step = FLOATS << in_pairs;
    Vector largest = zeros();
    int64_t k = 0;
#define MEASURE(at) \
    largest = in_pairs ? max_i16(largest, load_magnitudes(values, at, number, 1)) \
                       : max_i32(largest, load_magnitudes(values, at, number, 0))
    for (; k + 4 * step <= block; k += 4 * step) {
        UNROLL(line, (2 * VECTOR_BYTES + LINE - 1) / LINE)
            prefetch_line(upcoming + k * float_size(number) / 2 + line * LINE);
        UNROLL(j, 4) MEASURE(k + j * step);
    }
    if (k < block) {
        prefetch_line(upcoming + k * float_size(number) / 2);
        for (; k < block - step; k += step) MEASURE(k);
        MEASURE(block - step);
    }
    return in_pairs ? shift_left_u32(max_i16(largest, shift_right_u32(largest, 16)), 16) : largest;
}

INLINE Vector zipped_max(Vector a, Vector b, int item) {
    return max_i32(zip_low(a, b, item), zip_high(a, b, item));
}

/* Takes FLOATS blocks at a time, so that each step across a vector serves several. */
INLINE void measure_vectors(uint32_t *maxima, const char *values, int64_t blocks, int64_t block,
                            uintptr_t upcoming, int number, int in_pairs) {
    const int64_t block_bytes = block * float_size(number);
    for (int64_t first = 0; first < blocks; first += FLOATS) {
        Vector fours[LANES], v[4];
        uint32_t found[FLOATS];
        UNROLL(lane, LANES) {
            UNROLL(j, 4) {
                const int64_t b = first + 4 * lane + j;
                const uintptr_t ahead = upcoming + b * block_bytes / 2;
                v[j] = zeros();
                if (b >= blocks) continue;
                v[j] = block_magnitudes(values + b * block_bytes, block, ahead, number, in_pairs);
            }
            fours[lane] = zipped_max(zipped_max(v[0], v[1], 4), zipped_max(v[2], v[3], 4), 8);
        }
        exchange_lanes(fours);
        UNROLL(lane, LANES - 1) fours[0] = max_i32(fours[0], fours[lane + 1]);
        if (first + FLOATS <= blocks) {
            store(maxima + first, max_i32(fours[0], load(maxima + first)));
            continue;
        }
        store(found, fours[0]);
        for (int64_t b = first; b < blocks; b++)
            maxima[b] = found[b - first] > maxima[b] ? found[b - first] : maxima[b];
    }
}

#endif

INLINE void measure_each(uint32_t *restrict maxima, const char *restrict values, int64_t blocks,
                         int64_t block, int number) {
    for (int64_t b = 0; b < blocks; b++) {
        int32_t largest = (int32_t)maxima[b];
        for (int64_t k = b * block; k < (b + 1) * block; k++) {
            const int32_t size = magnitude_of(bits_of(value_at(values, k, number)));
            largest = size > largest ? size : largest;
        }
        maxima[b] = (uint32_t)largest;
    }
}

INLINE void measure(uint32_t *restrict maxima, const char *restrict values, int64_t blocks,
                    int64_t block, uintptr_t upcoming, int number) {
    if (block == 1) measure_each(maxima, values, blocks, 1, number);
#if HAS_SIMD
    else if (block == 32) /* The MX formats and ggml's have such blocks, too short for a loop. */
        measure_vectors(maxima, values, blocks, 32, upcoming, number, number == NUMBER_BFLOAT16);
    else if (number == NUMBER_BFLOAT16 && block >= 2 * FLOATS)
        measure_vectors(maxima, values, blocks, block, upcoming, number, 1);
    else if (block >= FLOATS) measure_vectors(maxima, values, blocks, block, upcoming, number, 0);
#endif
    else measure_each(maxima, values, blocks, block, number);
}

static void measure_float(uint32_t *restrict maxima, const char *restrict values, int64_t blocks,
                          int64_t block, uintptr_t upcoming) {
    measure(maxima, values, blocks, block, upcoming, NUMBER_FLOAT32);
}

static void measure_bfloat16(uint32_t *restrict maxima, const char *restrict values,
                             int64_t blocks, int64_t block, uintptr_t upcoming) {
    measure(maxima, values, blocks, block, upcoming, NUMBER_BFLOAT16);
}

/* Gives the float32 scales of blocks, or with `powers`, their inverses and their float8_e8m0fnu
 * codes. Returns whether all the maxima are finite. */
static int choose_scales(float *restrict scales, uint8_t *restrict powers,
                         const uint32_t *restrict maxima, int64_t count, int format) {
    const float largest = largest_value(format);
    const int32_t headroom = (int32_t)(bits_of(largest) >> 23) - 127;
    int is_finite = 1;
    for (int64_t k = 0; k < count; k++) is_finite &= (int32_t)maxima[k] < FLOAT_INFINITY;
    if (!powers) {
        for (int64_t k = 0; k < count; k++) {
            const float scale = float_of(maxima[k]) / largest;
            /* A scale that was rounded up can carry the largest code past the end of float32. */
            const int overflows = bits_of(scale * largest) == FLOAT_INFINITY;
            scales[k] = scale == 0 ? 1 : float_of(bits_of(scale) - overflows);
        }
        return is_finite;
    }
    /* The least scale is subnormal, and so slow or even zero; its inverse is an ordinary number. */
    for (int64_t k = 0; k < count; k++) {
        const int32_t wanted = (int32_t)(maxima[k] >> 23) - headroom;
        const int32_t power = wanted > 0 ? wanted : 0;
        powers[k] = (uint8_t)power;
        scales[k] = float_of((uint32_t)(254 - power) << 23);
    }
    return is_finite;
}

#define ENCODER_ENTRY(FORMAT) \
    .quantizing.quantize[FORMAT] = {{float_over_##FORMAT, bfloat16_over_##FORMAT}, \
                                    {float_times_##FORMAT, bfloat16_times_##FORMAT}},
#define QUANTIZE_ENTRIES \
    FOR_QUANTIZED(ENCODER_ENTRY) .quantizing.choose_scales = choose_scales, \
    .quantizing.measure = {measure_float, measure_bfloat16},
