/* The filters that pick a few inputs for each output: the nearest, and OpenCV's bilinear one.
 * With weights in 2048ths, the latter is
 *
 *   across   t = (a0 x0 + a1 x1) >> 4
 *   down     ((b0 t0 >> 16) + (b1 t1 >> 16) + 2) >> 2 */

#if HAS_SIMD
static void pick_row(const Resampling *columns, uint8_t *restrict target, const uint8_t *source) {
    const int64_t bytes = columns->outputs * columns->channels, terms = columns->picks.terms;
    const int64_t *windows = columns->picks.windows;
    const uint8_t *masks = columns->picks.masks;
    for (int64_t next = 0; next < bytes; next += VECTOR_BYTES) {
        Vector v = zeros();
        for (int64_t term = 0; term < terms; term++, windows += WINDOWS, masks += VECTOR_BYTES)
            v = pick(v, load_windows(source, windows), load(masks));
        store(target + smaller(next, bytes - VECTOR_BYTES), v);
    }
}

/* Gives (v + 2) >> 2. */
INLINE Vector quarter_of(Vector v) { return mul_q15(v, splat_u16(1 << 13)); }

/* The rows share the loads of the masks and the weights, which outnumber their own. */
INLINE void interpolate_picks(const Resampling *columns, int16_t *const *targets,
                              const uint8_t *const *sources, int count, int64_t terms) {
    const Picks picks = columns->picks;
    const int64_t bytes = 2 * columns->outputs * columns->channels;
    const int64_t *windows = picks.windows;
    const uint8_t *masks = picks.masks, *source[2] = {sources[0], sources[count - 1]};
    char *target[2] = {(char *)targets[0], (char *)targets[count - 1]};
    for (int64_t next = 0; next < bytes; next += VECTOR_BYTES) {
        const int64_t at = smaller(next, bytes - VECTOR_BYTES);
        Vector pairs[2] = {zeros(), zeros()};
        UNROLLED_BY_4
        for (int64_t term = 0; term < terms; term++, windows += WINDOWS, masks += VECTOR_BYTES) {
            const Vector mask = load(masks);
            UNROLL(k, count) pairs[k] = pick(pairs[k], load_windows(source[k], windows), mask);
        }
        const Vector high = load(picks.high_digits + at), low = load(picks.low_digits + at);
        UNROLL(k, count) {
            const Vector carried = shift_right_u16(dot_pairs_u8(pairs[k], low), 4);
            store(target[k] + at, add_i16(dot_pairs_u8(pairs[k], high), carried));
        }
    }
}

INLINE void interpolate_rows(const Resampling *columns, int16_t *const *targets,
                             const uint8_t *const *sources, int count) {
    switch (columns->picks.terms) {
    case 1: interpolate_picks(columns, targets, sources, count, 1); break;
    case 2: interpolate_picks(columns, targets, sources, count, 2); break;
    case 3: interpolate_picks(columns, targets, sources, count, 3); break;
    case 4: interpolate_picks(columns, targets, sources, count, 4); break;
    default: interpolate_picks(columns, targets, sources, count, columns->picks.terms);
    }
}

/* Where both sides are halved, every weight is a half, and the two passes are one average. */
INLINE void average_picks(const Resampling *columns, uint8_t *restrict target, const uint8_t *upper,
                          const uint8_t *lower, int64_t terms) {
    const int64_t samples = columns->outputs * columns->channels, *windows = columns->picks.windows;
    const uint8_t *masks = columns->picks.masks;
    const Vector ones = splat_u8(1);
    for (int64_t next = 0; next < samples; next += VECTOR_BYTES / 2) {
        Vector above = zeros(), below = zeros();
        for (int64_t term = 0; term < terms; term++, windows += WINDOWS, masks += VECTOR_BYTES) {
            above = pick(above, load_windows(upper, windows), load(masks));
            below = pick(below, load_windows(lower, windows), load(masks));
        }
        const Vector sums = add_i16(dot_pairs_u8(above, ones), dot_pairs_u8(below, ones));
        const Vector averages = quarter_of(sums);
        store_half(target + smaller(next, samples - VECTOR_BYTES / 2), u8_from_u16(averages));
    }
}

static void halve_rows(const Resampling *columns, uint8_t *target, const uint8_t *upper,
                       const uint8_t *lower) {
    switch (columns->picks.terms) {
    case 1: average_picks(columns, target, upper, lower, 1); break;
    case 2: average_picks(columns, target, upper, lower, 2); break;
    default: average_picks(columns, target, upper, lower, columns->picks.terms);
    }
}
#endif

static void interpolate_pixels(const Resampling *columns, int16_t *restrict target,
                               const uint8_t *source) {
    const RowFormat format = columns->format;
    const int64_t channels = columns->channels;
    for (int64_t j = 0; j < columns->outputs; j++, target += channels) {
        const Reach reach = columns->reaches[j];
        const int32_t first = columns->weights[2 * j], second = columns->weights[2 * j + 1];
        const uint8_t *left = source + format.origin + reach.start * format.pixel;
        const uint8_t *right = left + (reach.count - 1) * format.pixel;
        for (int64_t c = 0, at = 0; c < channels; c++, at += format.channel)
            target[c] = (int16_t)((first * left[at] + second * right[at]) >> 4);
    }
}

static void interpolate_across(const Resampling *columns, int16_t *const *targets,
                               const uint8_t *const *sources, int count) {
#if HAS_SIMD
    if (columns->picks.terms) {
        if (count == 2)
            interpolate_rows(columns, targets, sources, 2);
        else
            interpolate_rows(columns, targets, sources, 1);
        return;
    }
#endif
    for (int k = 0; k < count; k++) interpolate_pixels(columns, targets[k], sources[k]);
}

static void interpolate_down(uint8_t *restrict target, const int16_t *upper, const int16_t *lower,
                             const int32_t *weights, int64_t count, int rounds_to_even) {
    const int16_t first = (int16_t)weights[0], second = (int16_t)weights[1];
#if HAS_SIMD
    if (count >= VECTOR_BYTES && !rounds_to_even) {
        for (int64_t next = 0; next < count; next += VECTOR_BYTES) {
            const int64_t at = smaller(next, count - VECTOR_BYTES);
            Vector halves[2];
            UNROLL(k, 2) {
                const int64_t x = at + k * VECTOR_BYTES / 2;
                const Vector above = mul_high_u16(load(upper + x), splat_u16(first));
                const Vector below = mul_high_u16(load(lower + x), splat_u16(second));
                halves[k] = quarter_of(add_i16(above, below));
            }
            store(target + at, order_packed(pack_i16_to_u8(halves[0], halves[1]), 8));
        }
        return;
    }
#endif
    for (int64_t x = 0; x < count; x++) {
        const int16_t above = (int16_t)(upper[x] * first >> 16);
        const int16_t quarters = (int16_t)(above + (lower[x] * second >> 16));
        const int half = rounds_to_even ? 1 + (quarters >> 2 & 1) : 2;
        target[x] = (uint8_t)((quarters + half) >> 2);
    }
}

#define PICKING_ENTRIES \
    .resize.pick_row = IF_SIMD(pick_row), .resize.halve_rows = IF_SIMD(halve_rows), \
    .resize.interpolate_across = interpolate_across, .resize.interpolate_down = interpolate_down,
