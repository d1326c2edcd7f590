/* The nearest filter, which only picks pixels. */

#include "internal.h"

enum { LEAST_ROWS = 16 }; /* listing the shuffles takes as long as moving some rows without them */

INLINE int64_t vectors_in_row(const Resampling *columns) {
    return (columns->outputs * columns->channels - 1) / columns->kernels->vector_bytes + 1;
}

int64_t plan_picks(ResizeJob *job) {
    Resampling *columns = &job->columns;
    const RowFormat format = columns->format;
    const int64_t vector = columns->kernels->vector_bytes, window = columns->kernels->window_bytes;
    const int64_t channels = columns->channels;
    if (!vector || !is_dense_row(&job->target, channels) || job->target.bytes < vector ||
        format.bytes < window ||
        smaller(job->rows.inputs, job->rows.outputs) * job->planes < LEAST_ROWS * channels)
        return 0;
    /* How far apart, in the source, the first and the last pixel of a window may lie. */
    const double step = (double)columns->inputs / (double)columns->outputs;
    const int64_t pixels = (int64_t)((double)((window + channels - 2) / channels) * step) + 2;
    const int64_t span = smaller(pixels, columns->inputs - 1) * llabs(format.pixel) +
                         (channels - 1) * llabs(format.channel);
    const int64_t terms = span / window + 1;
    if (2 * terms > window / channels) return 0;
    columns->picks.terms = terms;
    return vectors_in_row(columns) * terms * (vector + vector / window * (int64_t)sizeof(int64_t));
}

void list_picks(Resampling *columns, uint8_t *memory) {
    const RowFormat format = columns->format;
    const int64_t vector = columns->kernels->vector_bytes, window = columns->kernels->window_bytes;
    const int64_t channels = columns->channels, bytes = columns->outputs * channels;
    const int64_t terms = columns->picks.terms, count = vectors_in_row(columns) * terms;
    const int64_t parts = vector / window;
    uint8_t *masks = columns->picks.masks = memory;
    int64_t *windows = columns->picks.windows = (int64_t *)(memory + count * vector);
    memset(masks, SKIP_BYTE, (size_t)(count * vector));

    for (int64_t next = 0; next < bytes; next += vector) {
        for (int64_t part = 0; part < parts; part++) {
            const int64_t first = smaller(next, bytes - vector) + part * window;
            int64_t offsets[LINE], low = INT64_MAX, j = first / channels, c = first % channels;
            for (int64_t k = 0; k < window; k++) {
                offsets[k] =
                    format.origin + columns->reaches[j].start * format.pixel + c * format.channel;
                low = smaller(low, offsets[k]);
                if (++c == channels) c = 0, j++;
            }
            for (int64_t term = 0; term < terms; term++)
                windows[term * parts + part] = smaller(low + term * window, format.bytes - window);
            for (int64_t k = 0; k < window; k++) {
                const int64_t term = (uint32_t)(offsets[k] - low) / (uint32_t)window;
                masks[term * vector + part * window + k] =
                    (uint8_t)(offsets[k] - windows[term * parts + part]);
            }
        }
        masks += terms * vector, windows += terms * parts;
    }
}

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
    default: pick_pixels(target, source, reaches, count, pixel, channels, channels);
    }
}

void pick_nearest_rows(const ResizeJob *job, uint8_t *target, const uint8_t *source, int64_t first,
                       int64_t stop) {
    const Resampling *columns = &job->columns;
    const Reach *rows = job->rows.reaches, *reaches = columns->reaches;
    const RowFormat from = job->source, to = job->target;
    const int64_t width = columns->outputs, channels = columns->channels;
    const int is_dense = is_dense_row(&to, channels);
    for (int64_t row = first; row < stop; row++) {
        uint8_t *written = target + row * job->target_row + to.origin;
        const uint8_t *read = source + rows[row].start * job->source_row + from.origin;
        if (is_dense && row > first && rows[row].start == rows[row - 1].start)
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
