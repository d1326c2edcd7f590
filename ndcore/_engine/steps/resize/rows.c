/* Moving rows to and from dense copies, and Pillow's treatment of alpha on the way. */

#include "internal.h"

static void copy_row(uint8_t *restrict target, RowFormat to, const uint8_t *restrict source,
                     RowFormat from, int64_t width, int64_t channels) {
    target += to.origin, source += from.origin;
    if (is_dense_row(&to, channels) && is_dense_row(&from, channels)) {
        memcpy(target, source, (size_t)(width * channels));
    } else if (channels > 8) {
        for (int64_t x = 0; x < width; x++)
            for (int64_t c = 0; c < channels; c++)
                target[x * to.pixel + c * to.channel] = source[x * from.pixel + c * from.channel];
    } else {
        for (int64_t c = 0; c < channels; c++) {
            UNROLLED_BY_4
            for (int64_t x = 0; x < width; x++)
                target[x * to.pixel + c * to.channel] = source[x * from.pixel + c * from.channel];
        }
    }
}

/* Each of the two bytes, which lie 16 bits apart, becomes its product with alpha / 255, rounded. */
INLINE uint32_t times_alpha(uint32_t bytes, uint32_t alpha) {
    const uint32_t products = bytes * alpha + 0x800080;
    return (products + (products >> 8 & 0xFF00FF)) >> 8 & 0xFF00FF;
}

static void multiply_by_alpha(uint8_t *pixels, int64_t width, int64_t channels, int64_t alpha) {
    if (channels == 4 && alpha == 3) { /* In this form, compilers vectorise it. */
        for (int64_t x = 0; x < width; x++) {
            uint32_t pixel;
            memcpy(&pixel, pixels + 4 * x, 4);
            const uint32_t red_and_blue = times_alpha(pixel & 0xFF00FF, pixel >> 24);
            const uint32_t green = times_alpha(pixel >> 8 & 0xFF, pixel >> 24);
            pixel = (pixel & 0xFF000000) | green << 8 | red_and_blue;
            memcpy(pixels + 4 * x, &pixel, 4);
        }
        return;
    }
    for (uint8_t *pixel = pixels; pixel < pixels + width * channels; pixel += channels)
        for (int64_t c = 0; c < channels; c++)
            if (c != alpha) pixel[c] = (uint8_t)times_alpha(pixel[c], pixel[alpha]);
}

static void divide_by_alpha(uint8_t *pixels, int64_t width, int64_t channels, int64_t alpha) {
    for (uint8_t *pixel = pixels; pixel < pixels + width * channels; pixel += channels) {
        const uint32_t opacity = pixel[alpha];
        if (opacity == 0 || opacity == 255) continue;
        for (int64_t c = 0; c < channels; c++)
            if (c != alpha) pixel[c] = (uint8_t)smaller(255u * pixel[c] / opacity, 255);
    }
}

void gather_row(const Band *band, uint8_t *target, int64_t row) {
    const ResizeJob *job = band->job;
    const int64_t width = band->columns.inputs, channels = band->columns.channels;
    copy_row(target, band->columns.format, band->source + source_offset(band, row), job->source,
             width, channels);
    if (job->method.has_alpha) multiply_by_alpha(target, width, channels, job->alpha);
}

void deliver_row(const Band *band, uint8_t *line, int64_t row) {
    const ResizeJob *job = band->job;
    const int64_t width = band->columns.outputs, channels = band->columns.channels;
    if (job->method.has_alpha) divide_by_alpha(line, width, channels, job->alpha);
    if (job->scatters)
        copy_row(band->target + row * job->target_row, job->target, line,
                 (RowFormat){channels, 1, 0, width * channels}, width, channels);
}
