/* Listing the byte shuffles that pick, from a row of the source, the inputs of a row of samples.
 *
 * A window of the picked row comes from a few windows of the source, its terms. Where its pixels
 * lie close together, those windows follow each other. Otherwise each pixel has one of its own:
 *
 *   source   [a a . b b . c][c . d d . . .]        [a a . . . . .] . . . . [b b . . . . .]
 *   picked    a a b b c c d d                       a a b b */

#include "internal.h"

enum { LEAST_ROWS = 16 }; /* Listing the shuffles takes as long as moving some rows without them. */

INLINE int64_t picked_bytes(const Resampling *columns) {
    return columns->outputs * columns->channels * columns->picks.inputs;
}

INLINE int64_t vectors_in_row(const Resampling *columns) {
    return (picked_bytes(columns) - 1) / columns->kernels->vector_bytes + 1;
}

/* So many bytes lie from the lowest to the highest sample of pixels that are this far apart. */
INLINE int64_t span_between(const Resampling *columns, int64_t distance) {
    const RowFormat format = columns->format;
    return distance * llabs(format.pixel) + (columns->channels - 1) * llabs(format.channel) + 1;
}

INLINE int has_short_pixels(const Resampling *columns) {
    return span_between(columns, columns->picks.inputs - 1) <= columns->kernels->window_bytes;
}

int64_t plan_picks(ResizeJob *job) {
    Resampling *columns = &job->columns;
    const int64_t vector = columns->kernels->vector_bytes, window = columns->kernels->window_bytes;
    const int64_t channels = columns->channels, inputs = interpolates(&job->method) ? 2 : 1;
    const int64_t rows = smaller(job->rows.inputs, job->rows.outputs);
    columns->picks.inputs = inputs;
    if (!vector || picked_bytes(columns) < vector || columns->format.bytes < window) return 0;

    const int64_t samples = window / inputs, pixels = (samples + channels - 2) / channels + 1;
    const double step = (double)columns->inputs / (double)columns->outputs;
    const int64_t distance = (int64_t)((double)(pixels - 1) * step) + inputs + 1;
    const int64_t span = span_between(columns, smaller(distance, columns->inputs - 1));
    int64_t terms = (span - 1) / window + 1;
    if (has_short_pixels(columns)) terms = smaller(terms, pixels);
    if (inputs == 1) { /* The nearest filter can instead move whole pixels, which is quick. */
        if (!is_dense_row(&job->target, channels) || 2 * terms > window / channels ||
            rows * size_of(job->planes.axes, job->planes.rank) < LEAST_ROWS * channels)
            return 0;
    } else if (terms > samples) {
        return 0;
    }
    columns->picks.terms = terms;
    const int64_t term_bytes = vector + vector / window * (int64_t)sizeof(int64_t);
    return vectors_in_row(columns) * (terms * term_bytes + (inputs - 1) * 2 * vector);
}

/* The windows of the last vector start early, so that it ends where the row does. */
INLINE int64_t window_start(const Resampling *columns, int64_t vector_start, int64_t part) {
    const ResizeKernels *kernels = columns->kernels;
    return smaller(vector_start, picked_bytes(columns) - kernels->vector_bytes) +
           part * kernels->window_bytes;
}

/* These are the outputs that a window of the picked row has, and the pixels that they read. */
typedef struct {
    int64_t first, last, low, high;
} Pixels;

INLINE Pixels pixels_of(const Resampling *columns, int64_t first, int64_t last) {
    const Reach end = columns->reaches[last];
    return (Pixels){first, last, columns->reaches[first].start, end.start + end.count - 1};
}

INLINE Pixels pixels_from(const Resampling *columns, int64_t start) {
    const int64_t each = columns->channels * columns->picks.inputs;
    return pixels_of(columns, start / each, (start + columns->kernels->window_bytes - 1) / each);
}

INLINE int64_t lowest_byte(const Resampling *columns, Pixels pixels) {
    const RowFormat format = columns->format;
    return format.origin + smaller(pixels.low * format.pixel, pixels.high * format.pixel) +
           smaller((columns->channels - 1) * format.channel, 0);
}

/* The plan had only an estimate. Returns whether each pixel should have a window of its own. */
static int count_terms(Resampling *columns) {
    const int64_t vector = columns->kernels->vector_bytes, window = columns->kernels->window_bytes;
    int64_t distance = 0, count = 0;
    for (int64_t next = 0; next < picked_bytes(columns); next += vector) {
        for (int64_t part = 0; part < vector / window; part++) {
            const Pixels pixels = pixels_from(columns, window_start(columns, next, part));
            distance = larger(distance, pixels.high - pixels.low);
            count = larger(count, pixels.last - pixels.first + 1);
        }
    }
    const int64_t adjoining = (span_between(columns, distance) - 1) / window + 1;
    const int is_by_pixel = has_short_pixels(columns) && count < adjoining;
    const int64_t terms = is_by_pixel ? count : adjoining;
    columns->picks.terms = terms <= columns->picks.terms ? terms : 0;
    return is_by_pixel;
}

/* Lists one window's terms. From each to the next is a vector of masks, and `parts` offsets. */
static void list_window(const Resampling *columns, int64_t start, int is_by_pixel, uint8_t *masks,
                        int64_t *windows) {
    const RowFormat format = columns->format;
    const int64_t vector = columns->kernels->vector_bytes, window = columns->kernels->window_bytes;
    const int64_t parts = vector / window, inputs = columns->picks.inputs;
    const int64_t terms = columns->picks.terms, channels = columns->channels;
    const Pixels pixels = pixels_from(columns, start);
    const int64_t low = lowest_byte(columns, pixels);
    for (int64_t term = 0; term < terms; term++) {
        const int64_t j = smaller(pixels.first + term, pixels.last);
        const int64_t at =
            is_by_pixel ? lowest_byte(columns, pixels_of(columns, j, j)) : low + term * window;
        windows[term * parts] = smaller(at, format.bytes - window);
    }
    const int window_bits = window == 16 ? 4 : 6; /* A window has 16 bytes or 64. */
    int64_t j = pixels.first, c = start / inputs - j * channels;
    for (int64_t k = 0; k < window; k += inputs) {
        const Reach reach = columns->reaches[j];
        int64_t offset = format.origin + reach.start * format.pixel + c * format.channel;
        for (int64_t input = 0; input < inputs; input++) {
            const int64_t term = is_by_pixel ? j - pixels.first : (offset - low) >> window_bits;
            masks[term * vector + k + input] = (uint8_t)(offset - windows[term * parts]);
            offset += (reach.count - 1) * format.pixel;
        }
        if (++c == channels) c = 0, j++;
    }
}

/* A weight of up to 2048 is 16 times one signed byte, plus another. */
static void list_digits(Resampling *columns, uint8_t *memory) {
    uint8_t *high = columns->picks.high_digits = memory;
    uint8_t *low = columns->picks.low_digits = memory + picked_bytes(columns);
    const int64_t channels = columns->channels;
    for (int64_t j = 0; j < columns->outputs; j++) {
        uint8_t digits[2][2];
        for (int k = 0; k < 2; k++) {
            const int32_t weight = columns->weights[2 * j + k];
            digits[0][k] = (uint8_t)smaller(weight >> 4, INT8_MAX);
            digits[1][k] = (uint8_t)(weight - 16 * digits[0][k]);
        }
        for (int64_t c = 0; c < channels; c++, high += 2, low += 2)
            memcpy(high, digits[0], 2), memcpy(low, digits[1], 2);
    }
}

void list_picks(Resampling *columns, uint8_t *memory) {
    const int64_t vector = columns->kernels->vector_bytes, window = columns->kernels->window_bytes;
    const int is_by_pixel = count_terms(columns);
    const int64_t terms = columns->picks.terms, count = vectors_in_row(columns) * terms;
    if (!terms) return;
    const int64_t parts = vector / window;
    uint8_t *masks = columns->picks.masks = memory;
    int64_t *windows = columns->picks.windows = (int64_t *)(memory + count * vector);
    if (columns->picks.inputs == 2) list_digits(columns, (uint8_t *)(windows + count * parts));
    memset(masks, SKIP_BYTE, (size_t)(count * vector));
    for (int64_t next = 0; next < picked_bytes(columns); next += vector) {
        for (int64_t part = 0; part < parts; part++)
            list_window(columns, window_start(columns, next, part), is_by_pixel,
                        masks + part * window, windows + part);
        masks += terms * vector, windows += terms * parts;
    }
}
