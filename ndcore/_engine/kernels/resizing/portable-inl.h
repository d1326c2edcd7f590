/* Resamples down and across in plain C, with the weights as they are. */

enum { HALF = 1 << (WEIGHT_BITS - 1), RUN = 128 };

INLINE uint8_t clipped(int32_t sum) {
    sum >>= WEIGHT_BITS;
    return (uint8_t)(sum < 0 ? 0 : sum > 255 ? 255 : sum);
}

static void resample_down(const Resampling *axis, int64_t output, uint8_t *target,
                          const uint8_t *const *rows, int64_t bytes) {
    const int32_t *weights = axis->weights + output * axis->taps;
    const int64_t count = axis->reaches[output].count;
    for (int64_t at = 0; at < bytes; at += RUN) {
        const int64_t length = smaller(RUN, bytes - at);
        int32_t sums[RUN];
        for (int64_t x = 0; x < length; x++) sums[x] = HALF;
        for (int64_t k = 0; k < count; k++)
            for (int64_t x = 0; x < length; x++) sums[x] += rows[k][at + x] * weights[k];
        for (int64_t x = 0; x < length; x++) target[at + x] = clipped(sums[x]);
    }
}

/* Up to four channels at once, so that they share each weight. */
INLINE void across_channels(const Resampling *columns, uint8_t *restrict target,
                            const uint8_t *source, int channels) {
    const RowFormat format = columns->format;
    for (int64_t j = 0; j < columns->outputs; j++) {
        const Reach reach = columns->reaches[j];
        const int32_t *weights = columns->weights + j * columns->taps;
        int32_t sums[4] = {HALF, HALF, HALF, HALF};
        for (int64_t k = 0; k < reach.count; k++)
            for (int c = 0; c < channels; c++)
                sums[c] +=
                    source[(reach.start + k) * format.pixel + c * format.channel] * weights[k];
        for (int c = 0; c < channels; c++) target[j * columns->channels + c] = clipped(sums[c]);
    }
}

static void resample_across(const Resampling *columns, uint8_t *target, const int64_t *target_rows,
                   const uint8_t *source, const int64_t *source_rows, int64_t following,
                   uint8_t *scratch) {
    for (int64_t c = 0; c < columns->channels; c += 4) {
        uint8_t *to = target + target_rows[0] + c;
        const uint8_t *from =
            source + source_rows[0] + columns->format.origin + c * columns->format.channel;
        switch (columns->channels - c) {
        case 1: across_channels(columns, to, from, 1); break;
        case 2: across_channels(columns, to, from, 2); break;
        case 3: across_channels(columns, to, from, 3); break;
        default: across_channels(columns, to, from, 4);
        }
    }
}

#define PASS_ENTRIES \
    .resize.group = 1, .resize.strip_rows = 1, .resize.down = resample_down, \
    .resize.across = resample_across,
