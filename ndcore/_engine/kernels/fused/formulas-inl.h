/* Computes the entries of a table of 256 floats with AVX2, which has no quick lookup. Most tables
 * are (x / 255 - mean) / deviation or (x - mean) / deviation. The terms are guessed from a table's
 * ends, and used only if they give every bit of all its entries. */

/* Two products stand in for the first division. */
enum Term { HIGH_PART, LOW_PART, MEAN, DEVIATION, TERMS };

INLINE Floats by_formula(Floats x, const Floats *terms) {
    const Floats fraction = scale_f32(x, terms[HIGH_PART], mul_f32(x, terms[LOW_PART]));
    return div_f32(sub_f32(fraction, terms[MEAN]), terms[DEVIATION]);
}

static int gives_entries(const float *values, const char *entries) {
    Floats terms[TERMS], x = load_f32((const float[FLOATS]){0, 1, 2, 3, 4, 5, 6, 7});
    UNROLL(term, TERMS) terms[term] = splat_f32(values[term]);
    for (int k = 0; k < 256; k += FLOATS, x = add_f32(x, splat_f32(FLOATS))) {
        const Vector same = equal_u8(as_bits(by_formula(x, terms)), load(entries + 4 * k));
        if (any_negative_i8(bit_xor(same, splat_u8(0xFF)))) return 0;
    }
    return 1;
}

/* Counts through the floats around x, the nearest first. */
INLINE float neighbour(float x, int rank) {
    return float_of(bits_of(x) + (uint32_t)(rank % 2 ? -(rank + 1) / 2 : rank / 2));
}

static int find_terms(float *terms, const char *entries) {
    const float first = float_at(entries, 0), last = float_at(entries, 255);
    for (int divides = 1; divides >= 0; divides--) {
        const float top = divides ? 1 : 255, guess = (float)(top / ((double)last - first));
        terms[HIGH_PART] = divides ? 257.0f / 65536 : 1;
        terms[LOW_PART] = divides ? (float)(1.0 / 255 / 65536) : 0;
        for (int k = 0; k < 7; k++) {
            const float deviation = terms[DEVIATION] = neighbour(guess, k);
            /* A mean of 0 has only subnormal neighbours, which are slow. */
            for (int j = 0; j < (first == 0 ? 1 : 3); j++) {
                const float mean = terms[MEAN] = neighbour(-first * deviation, j);
                if ((top - mean) / deviation == last && gives_entries(terms, entries)) return 1;
            }
        }
    }
    return 0;
}

static int set_pixel_table(PixelPattern *pattern, const PixelLoop *loop, const char *entries,
                           int64_t row_stride) {
    float terms[TERMS] = {0}, by_channel[TERMS][FEW_CHANNELS];
    for (int channel = 0; channel < loop->channels; channel++) {
        if ((channel == 0 || row_stride) && !find_terms(terms, entries + channel * row_stride))
            return 0;
        UNROLL(term, TERMS) by_channel[term][channel] = terms[term];
    }
    UNROLL(term, TERMS) spread_values(pattern->tables.terms[term], loop, by_channel[term]);
    return 1;
}

INLINE void compute_entries(const PixelLoop *shared, const PixelPattern *pattern,
                            const PixelArea *area, int form, int channels) {
    const PixelLoop loop = *shared;
    Floats terms[FEW_CHANNELS][TERMS], x[FEW_CHANNELS];
    Held held;
    hold(&held, pattern, form, channels, 1, channels);
    UNROLL(k, channels) UNROLL(t, TERMS) terms[k][t] = load_f32(pattern->tables.terms[t][k]);
    FOR_BLOCKS(&loop, area, 4 * (form == TO_PLANES ? 1 : channels), {
        fetch_ahead(to, from, &walk, form, channels, BLOCK_BYTES / 4, BLOCK_BYTES);
        read_floats(x, from, &loop, &held, walk.planes, form, channels, 1, 0);
        UNROLL(k, channels) x[k] = by_formula(x[k], terms[k]);
        write_floats(to, x, &loop, &held, walk.planes, form, channels, 4, 0);
    })
}
COMPILE(FOR_LAYOUTS, compute_entries)

static int choose_lookup(PixelLoop *loop, int64_t pixels) {
    loop->windows = 1;
    loop->blocks = compute_entries_loops[loop->form][loop->channels];
    return loop->target_number == NUMBER_FLOAT32 && fit_block(loop, pixels, FLOATS);
}

#define set_lookup_masks set_block_masks
