/* The nearest filter, which only picks pixels. */

#include "internal.h"

/* Moves `moved` bytes for each pixel of `channels`; the next pixel overwrites any extra. */
INLINE void pick_pixels(uint8_t *restrict target, const uint8_t *restrict source,
                        const Reach *reaches, int64_t count, int64_t pixel, int64_t channels,
                        int64_t moved) {
    UNROLLED_BY_4
    for (int64_t j = 0; j < count; j++)
        memcpy(target + j * channels, source + reaches[j].start * pixel, (size_t)moved);
}

static void pick_dense(const Resampling *columns, uint8_t *target, const uint8_t *source) {
    const Reach *reaches = columns->reaches;
    const int64_t count = columns->outputs, pixel = columns->format.pixel;
    const int64_t channels = columns->channels;
    /* With three channels, this many pixels can take a fourth byte along without straying. */
    int64_t early = 0;
    switch (channels) {
    case 1: pick_pixels(target, source, reaches, count, pixel, 1, 1); break;
    case 2: pick_pixels(target, source, reaches, count, pixel, 2, 2); break;
    case 3:
        if (pixel > 0) early = larger(count - count / columns->inputs - 2, 0);
        while (early > 0 && reaches[early - 1].start == columns->inputs - 1) early--;
        pick_pixels(target, source, reaches, early, pixel, 3, 4);
        pick_pixels(target + 3 * early, source, reaches + early, count - early, pixel, 3, 3);
        break;
    case 4: pick_pixels(target, source, reaches, count, pixel, 4, 4); break;
    case 8: pick_pixels(target, source, reaches, count, pixel, 8, 8); break;
    default: pick_pixels(target, source, reaches, count, pixel, channels, channels);
    }
}

void pick_nearest(const Band *band) {
    const ResizeJob *job = band->job;
    const Resampling *columns = &band->columns;
    const Reach *rows = band->rows.reaches, *reaches = columns->reaches;
    const RowFormat from = job->source, to = job->target;
    const int64_t width = columns->outputs, channels = columns->channels;
    const int is_dense = is_dense_row(&to, channels);
    for (int64_t row = band->first; row < band->stop; row++) {
        uint8_t *written = band->target + row * job->target_row + to.origin;
        const uint8_t *read = band->source + source_offset(band, rows[row].start) + from.origin;
        if (is_dense && row > band->first && rows[row].start == rows[row - 1].start)
            memmove(written, written - job->target_row, (size_t)to.bytes);
        else if (columns->picks.terms)
            columns->kernels->pick_row(columns, written, read - from.origin);
        else if (is_dense && from.channel == 1)
            pick_dense(columns, written, read);
        else
            for (int64_t c = 0; c < channels; c++)
                for (int64_t j = 0; j < width; j++)
                    written[j * to.pixel + c * to.channel] =
                        read[reaches[j].start * from.pixel + c * from.channel];
    }
}
