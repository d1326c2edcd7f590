/* Seeing any two views as planes of rows of pixels, and sizing the scratch. */

#include "internal.h"

enum {
    SPARSEST = 4, /* rows with up to this many bytes for each sample are read where they lie */
    BLOCK_COLUMNS = 320 /* a transposed block and its result should fit the first-level cache */
};

/* Sizes stop growing here, so that a sum of some thousands of them cannot overflow. */
#define TOO_MUCH ((int64_t)1 << 48)

static int64_t capped_product(int64_t a, int64_t b) {
    return (double)a * (double)b < (double)TOO_MUCH ? a * b : TOO_MUCH;
}

static const ResizeKernels *kernels_at(int level) { return &ndcore_kernels(level)->resize; }

/* Takes the fastest loop for the channels, if its stride is below `limit`. */
static Axis take_channels(ResizeJob *job, int64_t limit) {
    Nest *loops = &job->loops;
    if (loops->axes->extent == 1 || llabs(loops->axes->stride[SOURCE]) >= limit)
        return new_axis(1, 1, 1);
    if (loops->axes->stride[TARGET] < 0) flip_axis(loops, loops->axes);
    const Axis channels = loops->axes[0];
    loops->axes[0] = new_axis(1, 0, 0);
    return channels;
}

static RowFormat row_format(int64_t width, int64_t pixel, int64_t channels, int64_t channel) {
    if (width == 1) pixel = channels;
    const int64_t along = (width - 1) * pixel, within = (channels - 1) * channel;
    return (RowFormat){pixel, channel, -smaller(along, 0) - smaller(within, 0),
                       llabs(along) + llabs(within) + 1};
}

static void use_kernels(Resampling *axis, const ResizeKernels *kernels) {
    axis->kernels = kernels;
    axis->taps =
        round_up(most_resize_taps(axis->filter, axis->inputs, axis->outputs), kernels->group);
}

/* Chunks are of whole squares of 16 columns, and long enough that neighbours share few inputs. */
static void size_chunks(Resampling *columns) {
    const int64_t pixel = larger(llabs(columns->format.pixel), 1);
    const int64_t inputs = larger(BLOCK_COLUMNS / pixel, 3 * columns->taps);
    const double step = (double)columns->inputs / (double)columns->outputs;
    const double fitting = (double)smaller(inputs, columns->inputs) / step;
    const int64_t outputs = smaller((int64_t)fitting + 1, BLOCK_COLUMNS / columns->channels + 1);
    columns->chunk = smaller(round_up(outputs, 16), columns->outputs);
    const int64_t spanned = (int64_t)((double)columns->chunk * step) + 2 + columns->taps;
    const int64_t margins = 2 * columns->kernels->group;
    columns->block_bytes = capped_product(smaller(spanned, columns->inputs) + margins, pixel) +
                           (columns->channels - 1) * llabs(columns->format.channel) + 32;
}

/* An odd number of lines, so that the rows of a strip do not compete for a few cache sets. */
static int64_t pitch_for(int64_t bytes) {
    return round_up(smaller(bytes, TOO_MUCH), LINE) | LINE;
}

static int64_t reserve(int64_t *total, int64_t count, int64_t bytes) {
    const int64_t at = *total;
    *total += round_up(capped_product(count, bytes), LINE);
    return at;
}

static void size_scratch(ResizeJob *job) {
    const Resampling *rows = &job->rows, *columns = &job->columns;
    const int64_t strip = columns->kernels ? columns->kernels->strip_rows : 1;
    const int64_t read = pitch_for(columns->format.bytes);
    const int64_t written = pitch_for(columns->outputs * columns->channels);
    int64_t *total = &job->thread_bytes;

    job->ring_pitch = job->is_rows_first ? read : written;
    job->strip_pitch = read, job->line_pitch = written;
    if (rows->kernels && (job->gathers || !job->is_rows_first))
        job->ring_rows = smaller(rows->taps + strip, rows->inputs);
    reserve(total, larger(rows->taps, columns->taps), sizeof(uint8_t *)); /* for `down` */
    job->ring_at = reserve(total, job->ring_rows, job->ring_pitch);
    job->strip_at = reserve(total, job->is_rows_first || job->gathers ? strip : 0, read);
    job->lines_at = reserve(total, job->scatters ? strip : 0, written);
    job->blocks_at = reserve(total, strip, columns->block_bytes);
    reserve(total, strip, columns->chunk * columns->channels + 16);
}

static void size_tables(ResizeJob *job) {
    const Resampling *axes[] = {&job->rows, &job->columns};
    for (int k = 0; k < 2; k++) {
        if (!axes[k]->kernels) continue;
        reserve(&job->table_bytes, axes[k]->outputs, sizeof(Reach));
        reserve(&job->table_bytes, axes[k]->outputs, axes[k]->taps * (int64_t)sizeof(int32_t));
    }
    reserve(&job->table_bytes, larger(job->rows.taps, job->columns.taps), sizeof(double));
}

static void plan_passes(ResizeJob *job, const ResizeKernels *kernels) {
    Resampling *rows = &job->rows, *columns = &job->columns;
    const int64_t channels = columns->channels, samples = columns->inputs * channels;
    job->gathers = job->source.bytes / SPARSEST > samples ||
                   (channels >= LONG_PIXEL && job->source.channel != 1);
    job->scatters = !is_dense_row(&job->target, channels);
    columns->format = job->gathers ? (RowFormat){channels, 1, 0, samples} : job->source;

    if (rows->inputs != rows->outputs) use_kernels(rows, kernels);
    if (columns->inputs == columns->outputs) {
        job->is_rows_first = 1;
        if (rows->kernels && is_dense_row(&columns->format, channels)) return;
        columns->filter = FILTER_BOX; /* changes no value, and leaves the rows dense */
    }
    if (!rows->kernels) job->is_rows_first = 0;
    /* A vector holds one sample from each of many rows, so a few rows are quicker one by one. */
    const int64_t height = job->is_rows_first ? rows->outputs : rows->inputs;
    const int has_few_rows = height * 16 < kernels->strip_rows && channels < LONG_PIXEL;
    use_kernels(columns, has_few_rows ? kernels_at(PORTABLE) : kernels);
    if (columns->kernels->strip_rows > 1 && channels < LONG_PIXEL) size_chunks(columns);
}

void plan_resize(ResizeJob *job, int rank, const int64_t *source_shape,
                 const int64_t *source_strides, const int64_t *target_shape,
                 const int64_t *target_strides, int filter, int is_height_first, int level) {
    const int y = source_shape[0] > 1 && source_shape[1] > 1 &&
                  llabs(source_strides[0]) < llabs(source_strides[1]);
    const int x = !y;
    memset(job, 0, sizeof *job);
    Resampling *rows = &job->rows, *columns = &job->columns;
    rows->filter = columns->filter = filter;
    rows->inputs = source_shape[y], rows->outputs = target_shape[y];
    columns->inputs = source_shape[x], columns->outputs = target_shape[x];
    job->is_rows_first = is_height_first ? y == 0 : y == 1;
    job->source_row = source_strides[y], job->target_row = target_strides[y];

    add_paired_axes(&job->loops, rank - 2, source_shape + 2, source_strides + 2,
                    target_strides + 2);
    sort_axes(job->loops.axes, job->loops.rank, SOURCE);
    merge_axes(&job->loops);
    const Axis channels = take_channels(job, columns->inputs > 1 ? llabs(source_strides[x])
                                             : rows->inputs > 1  ? llabs(source_strides[y])
                                                                 : INT64_MAX);
    columns->channels = channels.extent;
    job->source = row_format(columns->inputs, source_strides[x], channels.extent,
                             channels.stride[SOURCE]);
    job->target = row_format(columns->outputs, target_strides[x], channels.extent,
                             channels.stride[TARGET]);
    job->source_shift = job->loops.shift[SOURCE] - job->source.origin;
    job->target_shift = job->loops.shift[TARGET] - job->target.origin;
    job->planes = size_of(job->loops.axes, job->loops.rank);

    int64_t pixels = rows->outputs * columns->outputs;
    if (filter == FILTER_NEAREST) {
        const int is_narrow = smaller(job->source.bytes, job->target.bytes) < LINE;
        rows->kernels = columns->kernels = kernels_at(is_narrow && level == AVX512 ? AVX2 : level);
        columns->format = job->source;
        reserve(&job->table_bytes, 1, plan_picks(job));
    } else {
        pixels += rows->inputs * columns->inputs;
        plan_passes(job, kernels_at(level));
        size_scratch(job);
    }
    job->samples = capped_product(pixels, job->planes * channels.extent);
    job->work = plan_work(job->planes * rows->outputs, job->samples, 0, job->thread_bytes);
    size_tables(job);
}
