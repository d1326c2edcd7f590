/* Resamples down and across. Each byte of a vector is a different output with the same
 * weights. Down the image, those are a row's neighbours. Across it, they are one sample from each
 * row of a strip, which is transposed block by block and back again; so the number of channels,
 * their order and any gaps between pixels only change which vectors are read.
 *
 * Each instruction set sums its products in its own way. */

/* Short weights fit an int16, and need fewer multiplications. Each kind gets loops of its own. */
typedef struct {
    int is_short, bits;
} Precision;

/* GCC copies each sum twice in every round of a loop, unless it has the instruction's own type. */
#ifdef __GNUC__
typedef int32_t Words __attribute__((vector_size(VECTOR_BYTES)));
#define CAST(type, value) ((type)(value))
#else
typedef Vector Words;
#define CAST(type, value) (value)
#endif

#if defined(FOR_AVX512)
#include "sums_avx512-inl.h"
#elif defined(FOR_AVX2)
#include "sums_avx2-inl.h"
#else
#include "sums_neon-inl.h"
#endif

enum { RUN_BYTES = 256 }; /* A row is read in such runs, so that a strip fits the first cache. */

INLINE int has_short_weights(const Resampling *axis) {
    return TAKES_SHORT_WEIGHTS && axis->bits < WEIGHT_BITS;
}

#ifndef FOR_AVX512 /* That has a shorter way. */
INLINE Vector weigh_one_group(const Vector *v, const int32_t *weights, Precision precision) {
    Sums sums = no_sums(precision);
    add_group(&sums, v, weights, precision);
    return round_sums(&sums, precision);
}
#endif

/* A transposed block has a vector for each column, and so these offsets for those of a square. */
#define FOUR_COLUMNS(x) x, x + VECTOR_BYTES, x + 2 * VECTOR_BYTES, x + 3 * VECTOR_BYTES
static const int64_t SQUARE_COLUMNS[16] = {FOUR_COLUMNS(0), FOUR_COLUMNS(4 * VECTOR_BYTES),
    FOUR_COLUMNS(8 * VECTOR_BYTES), FOUR_COLUMNS(12 * VECTOR_BYTES)};

INLINE void transpose_in_place(uint8_t *block) {
    Vector v[16];
    UNROLL(k, 16) v[k] = load(block + k * VECTOR_BYTES);
    transpose_lanes(v, 1);
    UNROLL(k, 16) store(block + k * VECTOR_BYTES, v[k]);
}

/* Reads whole vectors of columns. Rows that are a power of two apart evict each other from the
 * cache, so each is read in one run. */
INLINE void read_squares(uint8_t *block, const uint8_t *source, const int64_t *rows,
                         int64_t columns) {
    for (int k = 0; k < 16; k++) {
        const uint8_t *starts[LANES];
        UNROLL(lane, LANES) starts[lane] = source + rows[k + 16 * lane];
        for (int64_t x = 0; x < columns; x += VECTOR_BYTES) {
            Vector v[LANES];
            UNROLL(lane, LANES) v[lane] = load(starts[lane] + x);
            exchange_lanes(v);
            UNROLL(lane, LANES) store(block + (x + k + 16 * lane) * VECTOR_BYTES, v[lane]);
        }
    }
    for (int64_t x = 0; x < columns; x += 16) transpose_in_place(block + x * VECTOR_BYTES);
}

INLINE void write_squares(uint8_t *target, const int64_t *rows, uint8_t *block) {
    for (int lane = 0; lane < LANES; lane++) transpose_in_place(block + 16 * lane * VECTOR_BYTES);
    for (int k = 0; k < 16; k++) {
        Vector v[LANES];
        UNROLL(lane, LANES) v[lane] = load(block + (k + 16 * lane) * VECTOR_BYTES);
        exchange_lanes(v);
        UNROLL(lane, LANES) store(target + rows[k + 16 * lane], v[lane]);
    }
}

/* Turns `columns` bytes of each row into as many vectors. */
static void read_block(uint8_t *block, const uint8_t *source, const int64_t *rows,
                       int64_t columns) {
    if (columns < 16) {
        for (int64_t x = 0; x < columns; x++)
            for (int k = 0; k < VECTOR_BYTES; k++)
                block[x * VECTOR_BYTES + k] = source[rows[k] + x];
        return;
    }
    const int64_t most = columns / VECTOR_BYTES * VECTOR_BYTES;
    for (int64_t x = 0; x < most; x += RUN_BYTES)
        read_squares(block + x * VECTOR_BYTES, source + x, rows, smaller(RUN_BYTES, most - x));
    for (int64_t next = most; next < columns; next += 16) {
        const int64_t x = smaller(next, columns - 16);
        transpose_block((char *)block + x * VECTOR_BYTES, SQUARE_COLUMNS, (const char *)source + x,
                        rows, 1, ACROSS);
    }
}

static void write_block(uint8_t *target, const int64_t *rows, uint8_t *block, int64_t columns) {
    if (columns < 16) {
        for (int64_t x = 0; x < columns; x++)
            for (int k = 0; k < VECTOR_BYTES; k++)
                target[rows[k] + x] = block[x * VECTOR_BYTES + k];
        return;
    }
    /* The tail first: it may overlap the rest, which is transposed in place. */
    const int64_t most = columns / VECTOR_BYTES * VECTOR_BYTES;
    for (int64_t next = most; next < columns; next += 16) {
        const int64_t x = smaller(next, columns - 16);
        transpose_block((char *)target + x, rows, (char *)block + x * VECTOR_BYTES, SQUARE_COLUMNS,
                        1, DOWN);
    }
    for (int64_t x = 0; x < most; x += VECTOR_BYTES)
        write_squares(target + x, rows, block + x * VECTOR_BYTES);
}

INLINE Vector weigh_block(const uint8_t *first, int64_t step, const int32_t *weights,
                          int64_t count, Precision precision) {
    Sums sums = no_sums(precision);
    int64_t tap = 0;
    do {
        Vector v[TAP_GROUP];
        UNROLL(k, TAP_GROUP) v[k] = load(first + (tap + k) * step);
        if (tap == 0 && count <= TAP_GROUP) return weigh_one_group(v, weights, precision);
        add_group(&sums, v, weights + tap, precision);
    } while ((tap += TAP_GROUP) < count);
    return round_sums(&sums, precision);
}

INLINE void weigh_channels(uint8_t *restrict output, const uint8_t *first, RowFormat format,
                           int64_t channels, const int32_t *restrict weights, int64_t count,
                           Precision precision) {
    const int64_t step = format.pixel * VECTOR_BYTES;
    for (int64_t c = 0; c < channels; c++, first += format.channel * VECTOR_BYTES)
        store(output + c * VECTOR_BYTES, weigh_block(first, step, weights, count, precision));
}

/* Makes one pixel of a transposed block. */
INLINE void weigh_pixel(uint8_t *output, const uint8_t *first, RowFormat format, int64_t channels,
                        const int32_t *weights, int64_t count, Precision precision) {
    if (count <= TAP_GROUP)
        weigh_channels(output, first, format, channels, weights, TAP_GROUP, precision);
    else if (count <= 2 * TAP_GROUP)
        weigh_channels(output, first, format, channels, weights, 2 * TAP_GROUP, precision);
    else
        weigh_channels(output, first, format, channels, weights, count, precision);
}

/* The bytes of a row that outputs `first` to `stop` read, widened to 16 if the row has them. */
typedef struct {
    int64_t low, bytes;
} Span;

INLINE Span span_of(const Resampling *columns, int64_t first, int64_t stop) {
    const RowFormat format = columns->format;
    const Reach last = columns->reaches[stop - 1];
    const int64_t left = columns->reaches[first].start * format.pixel;
    const int64_t right = (last.start + last.count - 1) * format.pixel;
    const int64_t within = (columns->channels - 1) * format.channel;
    const int64_t low = format.origin + smaller(left, right) + smaller(within, 0);
    const int64_t bytes =
        larger(llabs(right - left) + llabs(within) + 1, smaller(format.bytes, 16));
    return (Span){smaller(low, format.bytes - bytes), bytes};
}

INLINE void weigh_across(const Resampling *columns, uint8_t *target, const int64_t *target_rows,
                         const uint8_t *source, const int64_t *source_rows, int64_t following,
                         uint8_t *scratch, Precision precision) {
    const RowFormat format = columns->format;
    const int64_t channels = columns->channels, width = columns->outputs, chunk = columns->chunk;
    /* A last group reads past its inputs, into margins, and weighs what it finds there by 0. */
    uint8_t *inputs = scratch + TAP_GROUP * llabs(format.pixel) * VECTOR_BYTES;
    uint8_t *outputs = scratch + columns->block_bytes * VECTOR_BYTES;

    for (int64_t next = 0; next < width; next += chunk) {
        /* A short last chunk starts early, so as to fill a square. */
        const int64_t first = larger(smaller(next, width - 15 / channels - 1), 0);
        const int64_t stop = smaller(next + chunk, width);
        const Span span = span_of(columns, first, stop);
        read_block(inputs, source + span.low, source_rows, span.bytes);

        /* No hardware follows this many rows, so each pixel fetches a few of the next block's. */
        const int64_t coming = stop < width ? stop : 0;
        const Span ahead = span_of(columns, coming, smaller(coming + chunk, width));
        const uintptr_t fetched =
            (uintptr_t)source + (uintptr_t)(ahead.low + (coming ? 0 : following));
        const int64_t each = following ? (VECTOR_BYTES - 1) / (stop - first) + 1 : 0;

        for (int64_t j = first, row = 0; j < stop; j++) {
            for (const int64_t end = smaller(row + each, VECTOR_BYTES); row < end; row++)
                for (int64_t at = 0; at < ahead.bytes + LINE; at += LINE)
                    prefetch_line(fetched + (uintptr_t)(source_rows[row] + at));
            const Reach reach = columns->reaches[j];
            const int32_t *weights = columns->weights + j * columns->taps;
            const int64_t column = format.origin + reach.start * format.pixel - span.low;
            uint8_t *output = outputs + (j - first) * channels * VECTOR_BYTES;
            const uint8_t *input = inputs + column * VECTOR_BYTES;
            weigh_pixel(output, input, format, channels, weights, reach.count, precision);
        }
        write_block(target + first * channels, target_rows, outputs, (stop - first) * channels);
    }
}

static void resample_across(const Resampling *columns, uint8_t *target, const int64_t *target_rows,
                            const uint8_t *source, const int64_t *source_rows, int64_t following,
                            uint8_t *scratch) {
    if (has_short_weights(columns))
        weigh_across(columns, target, target_rows, source, source_rows, following, scratch,
                     (Precision){1, columns->bits});
    else
        weigh_across(columns, target, target_rows, source, source_rows, following, scratch,
                     (Precision){0, WEIGHT_BITS});
}

INLINE Vector weigh_rows(const uint8_t *const *rows, int64_t at, const int32_t *weights,
                         int64_t count, int64_t bytes, Precision precision) {
    Sums sums = no_sums(precision);
    int64_t tap = 0;
    do {
        Vector v[TAP_GROUP];
        UNROLL(k, TAP_GROUP)
            v[k] = bytes == VECTOR_BYTES ? load(rows[tap + k] + at)
                                         : load_partial(rows[tap + k], bytes);
        if (tap == 0 && count <= TAP_GROUP) return weigh_one_group(v, weights, precision);
        add_group(&sums, v, weights + tap, precision);
    } while ((tap += TAP_GROUP) < count);
    return round_sums(&sums, precision);
}

INLINE void weigh_row(uint8_t *restrict target, const uint8_t *const *restrict rows,
                      const int32_t *restrict weights, int64_t count, int64_t bytes,
                      Precision precision) {
    for (int64_t next = 0; next < bytes; next += VECTOR_BYTES) {
        const int64_t at = smaller(next, bytes - VECTOR_BYTES);
        store(target + at, weigh_rows(rows, at, weights, count, VECTOR_BYTES, precision));
    }
}

INLINE void weigh_down(const Resampling *axis, int64_t output, uint8_t *target,
                       const uint8_t *const *rows, int64_t bytes, Precision precision) {
    const int32_t *weights = axis->weights + output * axis->taps;
    const int64_t count = axis->reaches[output].count;
    if (bytes < VECTOR_BYTES)
        store_partial(target, weigh_rows(rows, 0, weights, count, bytes, precision), bytes);
    else if (count <= TAP_GROUP)
        weigh_row(target, rows, weights, TAP_GROUP, bytes, precision);
    else if (count <= 2 * TAP_GROUP)
        weigh_row(target, rows, weights, 2 * TAP_GROUP, bytes, precision);
    else
        weigh_row(target, rows, weights, count, bytes, precision);
}

static void resample_down(const Resampling *axis, int64_t output, uint8_t *target,
                          const uint8_t *const *rows, int64_t bytes) {
    if (has_short_weights(axis))
        weigh_down(axis, output, target, rows, bytes, (Precision){1, axis->bits});
    else
        weigh_down(axis, output, target, rows, bytes, (Precision){0, WEIGHT_BITS});
}

#define PASS_ENTRIES \
    .resize.vector_bytes = VECTOR_BYTES, .resize.window_bytes = WINDOW_BYTES, \
    .resize.group = TAP_GROUP, .resize.strip_rows = VECTOR_BYTES, \
    .resize.takes_short_weights = TAKES_SHORT_WEIGHTS, .resize.pack = pack_weights, \
    .resize.down = resample_down, .resize.across = resample_across,
