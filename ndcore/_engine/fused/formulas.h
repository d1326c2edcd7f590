/* Tables of 256 floats with AVX2, which has no quick lookup. Most are (x / 255 - mean) / deviation
 * or (x - mean) / deviation. The terms are guessed from a table's ends, and used only if they give
 * every bit of all its entries. */

/* Two products stand in for the first division. */
enum Term { HIGH_PART, LOW_PART, MEAN, DEVIATION, TERMS };

INLINE Floats by_formula(Floats x, const Floats *terms) {
    const Floats fraction = scaled(x, terms[HIGH_PART], X86(mul_ps)(x, terms[LOW_PART]));
    return X86(div_ps)(X86(sub_ps)(fraction, terms[MEAN]), terms[DEVIATION]);
}

static int gives_entries(const float *values, const char *entries) {
    Floats terms[TERMS], x = _mm256_setr_ps(0, 1, 2, 3, 4, 5, 6, 7);
    EACH(term, TERMS) terms[term] = all_of(values[term]);
    for (int k = 0; k < 256; k += FLOATS, x = X86(add_ps)(x, all_of(FLOATS))) {
        const Vector same = X86(cmpeq_epi32)(as_bytes(by_formula(x, terms)), load(entries + 4 * k));
        if (X86(movemask_epi8)(same) != -1) return 0;
    }
    return 1;
}

/* The floats round x, the nearest first. */
INLINE float neighbour(float x, int rank) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits += (uint32_t)(rank % 2 ? -(rank + 1) / 2 : rank / 2);
    memcpy(&x, &bits, sizeof bits);
    return x;
}

static int find_terms(float *terms, const char *entries) {
    float first, last;
    memcpy(&first, entries, sizeof first);
    memcpy(&last, entries + 255 * sizeof last, sizeof last);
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

static int set_table(PixelPattern *pattern, const PixelLoop *loop, const char *entries, int64_t row_stride) {
    float terms[TERMS] = {0}, by_channel[TERMS][FUSED_CHANNELS];
    for (int channel = 0; channel < loop->channels; channel++) {
        if ((channel == 0 || row_stride) && !find_terms(terms, entries + channel * row_stride))
            return 0;
        EACH(term, TERMS) by_channel[term][channel] = terms[term];
    }
    EACH(term, TERMS) spread(pattern->tables.terms[term], loop, by_channel[term]);
    return 1;
}

INLINE void compute_blocks(const PixelLoop loop, const PixelPattern *pattern, const PixelArea *area, int form,
                           int channels) {
    Floats terms[FUSED_CHANNELS][TERMS], x[FUSED_CHANNELS];
    Held held;
    hold(&held, pattern, form, channels, 1, channels);
    EACH(k, channels) {
        EACH(term, TERMS) terms[k][term] = load_floats((const char *)pattern->tables.terms[term][k]);
    }
    FOR_BLOCKS(&loop, area, 4 * (form == TO_PLANES ? 1 : channels), {
        read_floats(x, from, &loop, &held, walk.planes, form, channels, 1, 0);
        EACH(k, channels) x[k] = by_formula(x[k], terms[k]);
        write_floats(to, x, &loop, &held, walk.planes, form, channels, 4, 0);
    })
}

#define FOR_CHANNELS(X, form) X(form, 2) X(form, 3) X(form, 4)
#define FOR_FORMULAS(X) \
    X(TO_PLANES, 1) X(FROM_PLANES, 1) \
    FOR_CHANNELS(X, TO_PLANES) FOR_CHANNELS(X, FROM_PLANES) FOR_CHANNELS(X, BETWEEN_PIXELS)

#define X(form, channels) \
    BLOCKS(compute_##form##_##channels) { compute_blocks(*loop, pattern, area, form, channels); }
FOR_FORMULAS(X)
#undef X

static const BlockLoop FORMULAS[FORMS][FUSED_CHANNELS] = {
#define X(form, channels) [form][channels - 1] = compute_##form##_##channels,
    FOR_FORMULAS(X)
#undef X
};

static int choose_lookup(PixelLoop *loop, int64_t pixels) {
    loop->windows = 1;
    loop->blocks = FORMULAS[loop->form][loop->channels - 1];
    return loop->target_number == NUMBER_FLOAT32 && fit_block(loop, pixels, FLOATS);
}

#define set_lookup_masks set_block_masks
