/* Seeing any two views as planes of rows of pixels, and sizing the scratch. */

#include "internal.h"

enum {
    SPARSEST = 4,        /* Rows with up to this many bytes a sample are read where they lie. */
    BLOCK_COLUMNS = 320, /* A transposed block and its result should fit the first-level cache. */
    REACH_BYTES = 512 << 10 /* The ring is narrowed until the filter's reach takes this much. */
};

/* Sizes stop growing here, so that a sum of some thousands of them cannot overflow. */
#define TOO_MUCH ((int64_t)1 << 48)

static int64_t capped_product(int64_t a, int64_t b) {
    return (double)a * (double)b < (double)TOO_MUCH ? a * b : TOO_MUCH;
}

static const ResizeKernels *kernels_at(int level) { return &ndcore_kernels(level)->resize; }

/* Takes the other axis that is fastest in the source for the channels, if its stride is below the
 * limit. The channels ascend in the target. */
static Axis take_channels(ResizeJob *job, int64_t limit) {
    Nest *planes = &job->planes;
    sort_axes(planes->axes, planes->rank, SOURCE);
    merge_axes(planes);
    Axis *fastest = planes->axes;
    if (fastest->extent == 1 || llabs(fastest->stride[SOURCE]) >= limit) return new_axis(1, 1, 1);
    if (fastest->stride[TARGET] < 0)
        flip_axis(planes, fastest);
    else
        job->alpha = fastest->extent - 1;
    const Axis channels = *fastest;
    *fastest = new_axis(1, 0, 0);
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
    const int64_t written = pitch_for(job->section * columns->channels);
    int64_t *total = &job->work.scratch_bytes;

    job->ring_pitch = job->is_rows_first ? read : written;
    job->strip_pitch = read, job->line_pitch = written;
    if (rows->kernels && (job->gathers || !job->is_rows_first))
        job->ring_rows = smaller(rows->taps + strip, rows->inputs);
    /* The scratch starts with the list of rows that `down` takes. */
    reserve(total, larger(rows->taps, columns->taps), sizeof(uint8_t *));
    job->ring_at = reserve(total, job->ring_rows, job->ring_pitch);
    job->strip_at = reserve(total, job->is_rows_first || job->gathers ? strip : 0, read);
    job->lines_at = reserve(total, job->scatters ? strip : 0, written);
    job->blocks_at = reserve(total, strip, columns->block_bytes);
    reserve(total, strip, columns->chunk * columns->channels + 16);
}

static void size_tables(ResizeJob *job) {
    const Resampling *axes[] = {&job->rows, &job->columns};
    reserve(&job->table_bytes, 1, LINE); /* The tables start at the next cache line. */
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
    job->gathers = job->method.has_alpha || job->source.bytes / SPARSEST > samples ||
                   (channels >= LONG_PIXEL && job->source.channel != 1);
    columns->format = job->gathers ? (RowFormat){channels, 1, 0, samples} : job->source;

    if (rows->inputs != rows->outputs) use_kernels(rows, kernels);
    if (columns->inputs == columns->outputs) {
        job->is_rows_first = 1;
        if (rows->kernels && is_dense_row(&columns->format, channels)) return;
        columns->filter = FILTER_BOX; /* This changes no value, and leaves the rows dense. */
    }
    if (!rows->kernels) job->is_rows_first = 0;
    /* A vector holds one sample from each of many rows, so a few rows are quicker one by one. */
    const int64_t height = job->is_rows_first ? rows->outputs : rows->inputs;
    const int has_few_rows = height * 16 < kernels->strip_rows && channels < LONG_PIXEL;
    use_kernels(columns, has_few_rows ? kernels_at(PORTABLE) : kernels);
    if (columns->kernels->strip_rows > 1 && channels < LONG_PIXEL) size_chunks(columns);
    if (rows->kernels && !job->is_rows_first)
        job->section = smaller(round_up(REACH_BYTES / rows->taps / channels + 1, 16), job->section);
}

/* These filters pick a few inputs, wherever they lie, so the source needs no dense copy. */
static void plan_picking(ResizeJob *job, int level) {
    Resampling *rows = &job->rows, *columns = &job->columns;
    const int is_narrow = smaller(job->source.bytes, job->target.bytes) < LINE;
    rows->kernels = columns->kernels = kernels_at(is_narrow && level == AVX512 ? AVX2 : level);
    columns->format = job->source;
    reserve(&job->table_bytes, 1, plan_picks(job));
    if (!interpolates(&job->method)) return;
    const int64_t samples = capped_product(columns->outputs, columns->channels);
    rows->taps = columns->taps = 2;
    job->ring_pitch = pitch_for(samples * (int64_t)sizeof(int16_t));
    job->ring_at = reserve(&job->work.scratch_bytes, 2, job->ring_pitch);
    job->lines_at = reserve(&job->work.scratch_bytes, job->scatters, samples);
}

static Resampling resampling_of(ResizeSide side, int filter) {
    return (Resampling){.filter = filter, .inputs = side.inputs, .outputs = side.outputs};
}

void plan_resize(ResizeJob *job, ResizeMethod method, ResizeSide height, ResizeSide width,
                 int level) {
    /* OpenCV's arithmetic differs between the two sides. */
    const int is_turned = height.inputs > 1 && width.inputs > 1 && !method.is_listed &&
                          llabs(height.source_stride) < llabs(width.source_stride) &&
                          !interpolates(&method);
    const ResizeSide y = is_turned ? width : height, x = is_turned ? height : width;
    job->method = method;
    job->rows = resampling_of(y, method.filter), job->columns = resampling_of(x, method.filter);
    job->is_rows_first = method.is_height_first != is_turned;
    job->source_row = y.source_stride, job->target_row = y.target_stride;

    const Axis channels = take_channels(job, method.has_alpha ? INT64_MAX
                                             : x.inputs > 1   ? llabs(x.source_stride)
                                             : y.inputs > 1   ? llabs(y.source_stride)
                                                              : INT64_MAX);
    job->columns.channels = channels.extent;
    job->source = row_format(x.inputs, x.source_stride, channels.extent, channels.stride[SOURCE]);
    job->target = row_format(x.outputs, x.target_stride, channels.extent, channels.stride[TARGET]);
    job->planes.shift[SOURCE] -= job->source.origin;
    job->planes.shift[TARGET] -= job->target.origin;
    job->scatters = method.filter != FILTER_NEAREST && !is_dense_row(&job->target, channels.extent);
    job->section = x.outputs;

    int64_t pixels = y.outputs * x.outputs;
    if (method.filter == FILTER_NEAREST || interpolates(&method)) {
        plan_picking(job, level);
        pixels *= job->columns.picks.inputs;
    } else {
        plan_passes(job, kernels_at(level));
        size_scratch(job);
        pixels += y.inputs * x.inputs;
    }
    const int64_t planes = size_of(job->planes.axes, job->planes.rank);
    job->samples = capped_product(pixels, planes * channels.extent);
    job->work = plan_work(planes * y.outputs, job->samples, 0, job->work.scratch_bytes);
    size_tables(job);
}
