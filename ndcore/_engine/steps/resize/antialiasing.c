/* The filters of Pillow and PyTorch, which weigh all the inputs within an output's reach. Rows flow
 * through these parts of a thread's scratch. Those in brackets serve alpha and awkward strides:
 *
 *   columns first    source -> [strip] -> across -> ring -> down -> [lines] -> target
 *   rows first       source -> [ring] -> down -> strip -> across -> [lines] -> target
 *
 * The ring holds the latest rows of the filter's reach; a strip is what `across` takes at once. */

#include "internal.h"

/* These rows are `pitch` apart, or at listed offsets, and their numbers wrap round at `period`. */
typedef struct {
    uint8_t *base;
    int64_t pitch, first, period;
    const int64_t *listed;
} Rows;

static Rows rows_at(uint8_t *base, int64_t pitch, int64_t first) {
    return (Rows){base, pitch, first, INT64_MAX, NULL};
}

static Rows source_at(const Band *band, int64_t row) {
    return (Rows){(uint8_t *)band->source, band->job->source_row, row, INT64_MAX,
                  band->source_rows};
}

static Rows ring_at(const Band *band, int64_t row) {
    const ResizeJob *job = band->job;
    return (Rows){band->scratch + job->ring_at, job->ring_pitch, row % job->ring_rows,
                  job->ring_rows, NULL};
}

static Rows strip_of(const Band *band) {
    return rows_at(band->scratch + band->job->strip_at, band->job->strip_pitch, 0);
}

INLINE int64_t offset_of(Rows rows, int64_t k) {
    k += rows.first;
    return rows.listed ? rows.listed[k] : (k < rows.period ? k : k - rows.period) * rows.pitch;
}

INLINE uint8_t *row_of(Rows rows, int64_t k) { return rows.base + offset_of(rows, k); }

/* A pixel that fills a vector is resampled as a row would be. */
static void across_long_pixels(const Band *band, uint8_t *target, const uint8_t *source) {
    const Resampling *columns = &band->columns;
    const uint8_t **pixels = (const uint8_t **)band->scratch;
    const int64_t pixel = columns->format.pixel, channels = columns->channels;
    source += columns->format.origin;
    for (int64_t j = 0; j < columns->outputs; j++) {
        const Reach reach = columns->reaches[j];
        for (int64_t k = 0; k < columns->taps; k++)
            pixels[k] = source + (reach.start + smaller(k, reach.count - 1)) * pixel;
        columns->kernels->down(columns, j, target + j * channels, pixels, channels);
    }
}

static void across(const Band *band, Rows target, Rows source, int64_t count) {
    const Resampling *columns = &band->columns;
    if (columns->channels >= LONG_PIXEL) {
        for (int64_t k = 0; k < count; k++)
            across_long_pixels(band, row_of(target, k), row_of(source, k));
        return;
    }
    int64_t target_rows[MOST_STRIP_ROWS], source_rows[MOST_STRIP_ROWS];
    for (int64_t k = 0; k < columns->kernels->strip_rows; k++) {
        target_rows[k] = offset_of(target, smaller(k, count - 1));
        source_rows[k] = offset_of(source, smaller(k, count - 1));
    }
    const int is_staged = source.base != band->source;
    const int64_t following = is_staged ? 0 : count * source.pitch;
    columns->kernels->across(columns, target.base, target_rows, source.base, source_rows, following,
                             band->scratch + band->job->blocks_at);
}

static void across_from_source(const Band *band, Rows target, int64_t first, int64_t count) {
    const Rows source = band->job->gathers ? strip_of(band) : source_at(band, first);
    for (int64_t k = 0; band->job->gathers && k < count; k++)
        gather_row(band, row_of(source, k), first + k);
    across(band, target, source, count);
}

static void fill_ring(Band *band, int64_t stop) {
    const Reach last = band->rows.reaches[band->stop - 1];
    const int64_t needed = last.start + last.count;
    while (band->ready < stop) {
        const Rows ring = ring_at(band, band->ready);
        int64_t count = 1;
        if (band->job->is_rows_first) {
            gather_row(band, row_of(ring, 0), band->ready);
        } else {
            count = smaller(band->columns.kernels->strip_rows, needed - band->ready);
            across_from_source(band, ring, band->ready, count);
        }
        band->ready += count;
    }
}

static void down(Band *band, uint8_t *target, int64_t row) {
    const ResizeJob *job = band->job;
    const Resampling *rows = &band->rows, *columns = &band->columns;
    const Reach reach = rows->reaches[row];
    const uint8_t **inputs = (const uint8_t **)band->scratch;
    if (job->ring_rows) fill_ring(band, reach.start + reach.count);
    const Rows source = job->ring_rows ? ring_at(band, reach.start) : source_at(band, reach.start);
    for (int64_t k = 0; k < rows->taps; k++)
        inputs[k] = row_of(source, smaller(k, reach.count - 1));
    const int64_t bytes =
        job->is_rows_first ? columns->format.bytes : columns->outputs * columns->channels;
    rows->kernels->down(rows, row, target, inputs, bytes);
}

static void antialias_section(Band *band) {
    const ResizeJob *job = band->job;
    const int ends_across = band->columns.kernels && (job->is_rows_first || !band->rows.kernels);
    const int64_t most = ends_across ? band->columns.kernels->strip_rows : 1;
    if (band->rows.kernels) band->ready = band->rows.reaches[band->first].start;
    for (int64_t row = band->first; row < band->stop; row += most) {
        const int64_t count = smaller(most, band->stop - row);
        const Rows target = job->scatters
                                ? rows_at(band->scratch + job->lines_at, job->line_pitch, 0)
                                : rows_at(band->target, job->target_row, row);
        if (!ends_across) {
            down(band, row_of(target, 0), row);
        } else if (!band->rows.kernels) {
            across_from_source(band, target, row, count);
        } else {
            for (int64_t k = 0; k < count; k++) down(band, row_of(strip_of(band), k), row + k);
            across(band, target, strip_of(band), count);
        }
        if (!job->scatters && !job->method.has_alpha) continue;
        for (int64_t k = 0; k < count; k++) deliver_row(band, row_of(target, k), row + k);
    }
}

void antialias(Band *band) {
    const int64_t section = band->job->section;
    Resampling *columns = &band->columns;
    for (int64_t left = columns->outputs;; left -= section) {
        columns->outputs = smaller(left, section);
        antialias_section(band);
        if (left <= section) return;
        columns->reaches += section, columns->weights += section * columns->taps;
        band->target += section * band->job->target.pixel;
    }
}
