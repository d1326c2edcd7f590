/* Running a resize, in bands of output rows. Within a band, rows flow through these parts of a
 * thread's scratch, of which those in brackets serve only awkward strides:
 *
 *   columns first    source -> [strip] -> across -> ring -> down -> [lines] -> target
 *   rows first       source -> [ring] -> down -> strip -> across -> [lines] -> target
 *
 * The ring holds the latest rows of the filter's reach; a strip is what `across` takes at once. */

#include "internal.h"

enum { BANDS_FOR_THREAD = 4 };

typedef struct {
    const ResizeJob *job;
    uint8_t *target, *scratch;
    const uint8_t *source;
    int64_t ready, needed; /* source rows: the first that the ring lacks, and the band's end */
} Band;

/* Rows `pitch` apart, whose numbers wrap round at `period`. */
typedef struct {
    uint8_t *base;
    int64_t pitch, first, period;
} Rows;

static Rows rows_at(const uint8_t *base, int64_t pitch, int64_t first) {
    return (Rows){(uint8_t *)base, pitch, first, INT64_MAX};
}

static Rows ring_at(const Band *band, int64_t row) {
    const ResizeJob *job = band->job;
    return (Rows){band->scratch + job->ring_at, job->ring_pitch, row % job->ring_rows,
                  job->ring_rows};
}

INLINE int64_t offset_of(Rows rows, int64_t k) {
    k += rows.first;
    return (k < rows.period ? k : k - rows.period) * rows.pitch;
}

static void copy_row(uint8_t *restrict target, RowFormat to, const uint8_t *restrict source,
                     RowFormat from, int64_t width, int64_t channels) {
    target += to.origin, source += from.origin;
    if (channels > 8) {
        for (int64_t x = 0; x < width; x++)
            for (int64_t c = 0; c < channels; c++)
                target[x * to.pixel + c * to.channel] = source[x * from.pixel + c * from.channel];
        return;
    }
    for (int64_t c = 0; c < channels; c++) {
        UNROLLED_BY_4
        for (int64_t x = 0; x < width; x++)
            target[x * to.pixel + c * to.channel] = source[x * from.pixel + c * from.channel];
    }
}

static void gather(const Band *band, Rows target, int64_t first, int64_t count) {
    const ResizeJob *job = band->job;
    for (int64_t k = 0; k < count; k++)
        copy_row(target.base + offset_of(target, k), job->columns.format,
                 band->source + (first + k) * job->source_row, job->source, job->columns.inputs,
                 job->columns.channels);
}

/* Where dense output rows from `first` on are written, for `deliver` to finish. */
static Rows output_rows(const Band *band, int64_t first) {
    const ResizeJob *job = band->job;
    return job->scatters ? rows_at(band->scratch + job->lines_at, job->line_pitch, 0)
                         : rows_at(band->target, job->target_row, first);
}

static void deliver(const Band *band, int64_t first, int64_t count) {
    const ResizeJob *job = band->job;
    const int64_t width = job->columns.outputs, channels = job->columns.channels;
    for (int64_t k = 0; job->scatters && k < count; k++)
        copy_row(band->target + (first + k) * job->target_row, job->target,
                 band->scratch + job->lines_at + k * job->line_pitch,
                 (RowFormat){channels, 1, 0, width * channels}, width, channels);
}

/* A pixel that fills a vector is resampled as a row would be. */
static void across_long_pixels(const Band *band, uint8_t *target, const uint8_t *source) {
    const Resampling *columns = &band->job->columns;
    const uint8_t **pixels = (const uint8_t **)band->scratch;
    source += columns->format.origin;
    for (int64_t j = 0; j < columns->outputs; j++) {
        const Reach reach = columns->reaches[j];
        for (int64_t k = 0; k < columns->taps; k++)
            pixels[k] =
                source + (reach.start + smaller(k, reach.count - 1)) * columns->format.pixel;
        columns->kernels->down(target + j * columns->channels, pixels,
                               columns->weights + j * columns->taps, reach.count,
                               columns->channels);
    }
}

static void across(const Band *band, Rows target, Rows source, int64_t count) {
    const Resampling *columns = &band->job->columns;
    int64_t target_rows[MOST_STRIP_ROWS], source_rows[MOST_STRIP_ROWS];
    for (int64_t k = 0; k < columns->kernels->strip_rows; k++) {
        target_rows[k] = offset_of(target, smaller(k, count - 1));
        source_rows[k] = offset_of(source, smaller(k, count - 1));
    }
    const int is_staged = source.base != band->source;
    const int64_t following = is_staged ? 0 : count * source.pitch;
    if (columns->channels < LONG_PIXEL)
        columns->kernels->across(columns, target.base, target_rows, source.base, source_rows,
                                 following, band->scratch + band->job->blocks_at);
    else
        for (int64_t k = 0; k < count; k++)
            across_long_pixels(band, target.base + target_rows[k], source.base + source_rows[k]);
}

static void across_from_source(const Band *band, Rows target, int64_t first, int64_t count) {
    const ResizeJob *job = band->job;
    Rows source = rows_at(band->source, job->source_row, first);
    if (job->gathers) {
        source = rows_at(band->scratch + job->strip_at, job->strip_pitch, 0);
        gather(band, source, first, count);
    }
    across(band, target, source, count);
}

static void fill_ring(Band *band, int64_t stop) {
    const ResizeJob *job = band->job;
    while (band->ready < stop) {
        const Rows ring = ring_at(band, band->ready);
        int64_t count = 1;
        if (job->is_rows_first) {
            gather(band, ring, band->ready, count);
        } else {
            count = smaller(job->columns.kernels->strip_rows, band->needed - band->ready);
            across_from_source(band, ring, band->ready, count);
        }
        band->ready += count;
    }
}

static void down(Band *band, uint8_t *target, int64_t row) {
    const ResizeJob *job = band->job;
    const Resampling *rows = &job->rows;
    const Reach reach = rows->reaches[row];
    const uint8_t **inputs = (const uint8_t **)band->scratch;
    Rows source = rows_at(band->source, job->source_row, reach.start);
    if (job->ring_rows) {
        fill_ring(band, reach.start + reach.count);
        source = ring_at(band, reach.start);
    }
    for (int64_t k = 0; k < rows->taps; k++)
        inputs[k] = source.base + offset_of(source, smaller(k, reach.count - 1));
    rows->kernels->down(target, inputs, rows->weights + row * rows->taps, reach.count,
                        job->is_rows_first ? job->columns.format.bytes
                                           : job->columns.outputs * job->columns.channels);
}

static void run_band(Band *band, int64_t first, int64_t stop) {
    const ResizeJob *job = band->job;
    const int ends_across = job->columns.kernels && (job->is_rows_first || !job->rows.kernels);
    const int64_t most = ends_across ? job->columns.kernels->strip_rows : 1;
    if (job->rows.kernels) {
        const Reach last = job->rows.reaches[stop - 1];
        band->ready = job->rows.reaches[first].start, band->needed = last.start + last.count;
    }
    for (int64_t row = first; row < stop; row += most) {
        const int64_t count = smaller(most, stop - row);
        const Rows target = output_rows(band, row);
        if (!ends_across) {
            down(band, target.base + offset_of(target, 0), row);
        } else if (!job->rows.kernels) {
            across_from_source(band, target, row, count);
        } else {
            const Rows strip = rows_at(band->scratch + job->strip_at, job->strip_pitch, 0);
            for (int64_t k = 0; k < count; k++) down(band, strip.base + k * strip.pitch, row + k);
            across(band, target, strip, count);
        }
        deliver(band, row, count);
    }
}

typedef struct {
    ResizeJob job; /* This copy points to the call's own weights. */
    uint8_t *target;
    const uint8_t *source;
    int64_t bands; /* Each plane has this many. */
} ResizeCall;

static int run_bands(void *context, Chunk chunk) {
    const ResizeCall *call = context;
    const ResizeJob *job = &call->job;
    const int64_t height = job->rows.outputs;
    for (int64_t number = chunk.first; number < chunk.stop; number++) {
        const int64_t plane = number / call->bands, part = number % call->bands;
        const int64_t first = height * part / call->bands, stop = height * (part + 1) / call->bands;
        Band band = {job, call->target, (uint8_t *)chunk.scratch, call->source, 0, 0};
        band.source += offset_of_element(&job->loops, SOURCE, plane);
        band.target += offset_of_element(&job->loops, TARGET, plane);
        if (job->rows.filter == FILTER_NEAREST)
            pick_nearest_rows(job, band.target, band.source, first, stop);
        else
            run_band(&band, first, stop);
    }
    return 0;
}

/* Each band repeats some of its neighbour's first pass and ends in a short strip, so there are
 * more bands than threads only where they stay long. */
static int64_t bands_for(const ResizeJob *job, int threads) {
    if (threads == 1) return 1;
    const int64_t height = job->is_rows_first ? job->rows.outputs : job->rows.inputs;
    const int64_t long_ones = height / (4 * larger(MOST_STRIP_ROWS, job->rows.taps));
    const int64_t each = larger(smaller(long_ones * job->planes / threads, BANDS_FOR_THREAD), 1);
    return smaller((each * threads - 1) / job->planes + 1, job->rows.outputs);
}

static uint8_t *place_tables(Resampling *axis, uint8_t *memory) {
    if (!axis->kernels) return memory;
    axis->reaches = (Reach *)memory;
    memory += round_up(axis->outputs * (int64_t)sizeof(Reach), LINE);
    axis->weights = (int32_t *)memory;
    return memory + round_up(axis->outputs * axis->taps * (int64_t)sizeof(int32_t), LINE);
}

int run_resize(const ResizeJob *job, char *target, const char *source, char *tables) {
    ResizeCall call = {*job, (uint8_t *)target + job->target_shift,
                       (const uint8_t *)source + job->source_shift,
                       bands_for(job, threads_for(&job->work))};
    Resampling *rows = &call.job.rows, *columns = &call.job.columns;
    uint8_t *rest = place_tables(columns, place_tables(rows, (uint8_t *)tables));
    double *values = (double *)rest;
    if (rows->kernels) weigh_resize_axis(rows, values);
    if (columns->kernels == rows->kernels && columns->inputs == rows->inputs &&
        columns->outputs == rows->outputs)
        columns->reaches = rows->reaches, columns->weights = rows->weights;
    else if (columns->kernels)
        weigh_resize_axis(columns, values);
    if (columns->picks.terms) list_picks(columns, rest);
    call.job.work.tiles = job->planes * call.bands;
    return parallel_for(&call.job.work, run_bands, &call);
}
