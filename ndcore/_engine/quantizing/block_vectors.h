/* Runs of codes with scales, in the groups of code_vectors.h. */

#define CODES_AHEAD 2048 /* from the code that is read to the one that is prefetched */

/* For vector j of the group that starts at element k. */
INLINE Floats load_scales(const float *scales, int64_t k, int j, int has_each) {
    return has_each ? load_floats((const char *)(scales + k + j * FLOATS))
                    : all_of(scales[(uint64_t)k / SCALE_GRAIN + j * FLOATS / SCALE_GRAIN]);
}

INLINE Vector with_bfloat16_rounding(Floats x) {
    const Vector bits = as_bits(x);
    return add32(add32(bits, all32(0x7FFF)), both(right32(bits, 16), all32(1)));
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
    UNROLLED for (uint32_t code = 0; code < 16; code++) {
        made.values[code] = bits_float(decoded(code, format));
        made.shifted[code] = is_packed(format) ? 0 : code << (23 - mantissa_bits(format));
    }
    return made;
}

INLINE Addends scaled_addends(const Multiplicands *codes, float scale) {
    Vector v[4];
    UNROLLED for (int j = 0; j < 4; j++) {
        const int first = j * FLOATS % 16;
        const Floats x = product(load_floats((const char *)(codes->values + first)), all_of(scale));
        v[j] = subtract32(with_bfloat16_rounding(x), load(codes->shifted + first));
    }
    const Addends addends = {byte_of_each(v, 2), byte_of_each(v, 3)};
    return addends;
}

INLINE int is_moderate(uint32_t scale_bits) { return (scale_bits >> 23 & 0xFF) - 32 < 190; }

/* False, with nothing written, if a code is not finite. */
INLINE int scale_by_table(char *target, Vector codes, Addends addends, int format) {
    Vector slots = codes, halves[2];
    if (!is_packed(format)) {
        const int least_normal = 1 << mantissa_bits(format);
        const Vector size = both(codes, all8(0x7F));
        const Vector not_finite = is_fnuz(format) ? without(codes, add8(size, all8(0x7F)))
                                  : add8(size, all8(format == NUMBER_FLOAT8_E5M2 ? 4 : 1));
        if (has_negative8(not_finite)) return 0;
        slots = min8(size, either(both(codes, all8(least_normal - 1)), all8(least_normal)));
    }
    add_addends(halves, codes, slots, addends, format, NUMBER_BFLOAT16);
    store(target, halves[0]), store(target + GROUP, halves[1]);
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
    for (int64_t k = 0; k + GROUP <= count; k += GROUP) {
        Floats x[4];
        Vector v[4];
        stream_lines(&lines, (GROUP * number_size(number) + LINE - 1) / LINE);
        prefetch_line((uintptr_t)source + ((k + CODES_AHEAD) >> is_packed(format)));
        if (sharing == WIDE_SCALES) {
            const float scale = scales[(uint64_t)k / SCALE_GRAIN];
            if (float_bits(scale) != tabled) {
                tabled = float_bits(scale), has_table = is_packed(format) || is_moderate(tabled);
                products = scaled_addends(&multiplicands, scale);
            }
            const Vector codes = deal_halves(load_codes(source, k, format));
            if (LIKELY(has_table && scale_by_table(target + 2 * k, codes, products, format)))
                continue;
        }
        decode_floats(x, source, k, addends, format);
        UNROLLED for (int j = 0; j < 4; j++) {
            x[j] = product(x[j], load_scales(scales, k, j, sharing == SCALE_EACH));
            v[j] = sharing == EXACT_SCALES ? as_bits(x[j]) : with_bfloat16_rounding(x[j]);
            if (number == NUMBER_FLOAT32) store_floats(target + 4 * k + j * GROUP, x[j]);
        }
        if (number == NUMBER_FLOAT32) continue;
        store(target + 2 * k, high_halves(v[0], v[1]));
        store(target + 2 * k + GROUP, high_halves(v[2], v[3]));
    }
    *ready = lines;
    return count - count % GROUP;
}

INLINE int64_t quantize_vectors(char *target, const char *source, int64_t count,
                                const float *scales, int has_each, int is_inverted, int format,
                                int number) {
    for (int64_t k = 0; k + GROUP <= count; k += GROUP) {
        Floats x[4];
        UNROLLED for (int j = 0; j < 4; j++) {
            const Floats value = load_values(source, k + j * FLOATS, number);
            const Floats scale = load_scales(scales, k, j, has_each);
            x[j] = is_inverted ? product(value, scale) : quotient(value, scale);
        }
        store_codes(target, k, encode_floats(x, format, largest_value(format)), format);
    }
    return count - count % GROUP;
}

/* ---- Largest magnitudes */

/* Of a vector's worth of 16-bit floats as they lie if `in_pairs`, else of half as many. */
INLINE Vector load_magnitudes(const char *values, int64_t k, int number, int in_pairs) {
    if (in_pairs) return both(load(values + 2 * k), all16(0x7FFF));
    return both(as_bits(load_values(values, k, number)), all32(~FLOAT_SIGN));
}

/* One element of the result is the block's largest. The last load overlaps the one before. */
INLINE Vector block_magnitudes(const char *values, int64_t block, int number, int in_pairs) {
    const int step = FLOATS << in_pairs;
    Vector largest = load_magnitudes(values, block - step, number, in_pairs);
    for (int64_t k = 0; k < block - step; k += step) {
        const Vector next = load_magnitudes(values, k, number, in_pairs);
        largest = in_pairs ? max16(largest, next) : max32(largest, next);
    }
    return in_pairs ? left32(max16(largest, right32(largest, 16)), 16) : largest;
}

INLINE Vector zipped_max(Vector a, Vector b, int item) {
    return max32(zip_low(a, b, item), zip_high(a, b, item));
}

/* FLOATS blocks at a time, so that each step across a vector serves several. */
INLINE void measure_vectors(uint32_t *maxima, const char *values, int64_t blocks, int64_t block,
                            int number, int in_pairs) {
    const int64_t block_bytes = block * number_size(number);
    for (int64_t first = 0; first < blocks; first += FLOATS) {
        Vector fours[LANES], v[4];
        uint32_t found[FLOATS];
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            UNROLLED for (int j = 0; j < 4; j++) {
                const int64_t b = first + 4 * lane + j;
                v[j] = zeros();
                if (b < blocks)
                    v[j] = block_magnitudes(values + b * block_bytes, block, number, in_pairs);
            }
            fours[lane] = zipped_max(zipped_max(v[0], v[1], 4), zipped_max(v[2], v[3], 4), 8);
        }
        exchange_lanes(fours);
        UNROLLED for (int lane = 1; lane < LANES; lane++) fours[0] = max32(fours[0], fours[lane]);
        if (first + FLOATS <= blocks) {
            store(maxima + first, max32(fours[0], load(maxima + first)));
            continue;
        }
        store(found, fours[0]);
        for (int64_t b = first; b < blocks; b++)
            maxima[b] = found[b - first] > maxima[b] ? found[b - first] : maxima[b];
    }
}
