/* Transposes beyond the caches. A few long runs of the source are read side by side, and become a
 * sliver of the target that is 16 bytes wide. Meanwhile the band of slivers before it is streamed
 * out by whole lines. No line of either side is wanted twice, so no stride can crowd a cache.
 *
 * A vector of a sliver holds a pair of rows, which lie a square's side apart. The rows come in
 * steps, of which the last moves back to end with the band. */

#define ENDS_AHEAD 8 /* The ends of rows are prefetched this many pairs ahead. */

/* Gives one line of both rows: two vectors of the first, and then two of the second. */
INLINE void join_slivers(Vector *v, const char *slivers) {
    UNROLL(half, 2) {
        Vector pair[2];
        UNROLL(k, 2) pair[k] = load(slivers + (2 * half + k) * SLIVER_PITCH);
        exchange_lanes(pair);
        v[half] = pair[0], v[2 + half] = pair[1];
    }
}

/* Returns the offsets of a pair's rows, at 0 and at `side`. */
INLINE const int64_t *rows_of_pair(const SliverBand *band, int64_t pair, int side) {
    const int64_t top = smaller(2 * pair & -SLIVER_STEP, band->row_count - SLIVER_STEP);
    const int64_t within = pair & (SLIVER_STEP / 2 - 1);
    return band->rows + top + within + (within & -side);
}

INLINE void stream_pair(const SliverBand *band, int64_t pair, int side, int lines) {
    const int64_t *const rows = rows_of_pair(band, pair, side);
    const uintptr_t starts[2] = {band->target + rows[0], band->target + rows[side]};
    Vector v[BAND_LINES][4];
    UNROLL(k, lines) join_slivers(v[k], band->slivers[k + 1] + pair * VECTOR_BYTES);
    UNROLL(lane, 2) UNROLL(k, lines)
        stream_halves((char *)starts[lane] + k * LINE, v[k][2 * lane], v[k][2 * lane + 1]);
}

/* ---- Rows that do not start at a line go by way of the first cache. */

INLINE char *staged_row(const SliverBand *band, int64_t pair, int lane) {
    return band->staged + (2 * (pair & 1) + lane) * STAGED_PITCH + LINE;
}

INLINE void stage_line(const SliverBand *band, char *staged, int64_t pair, int line) {
    Vector v[4];
    join_slivers(v, band->slivers[line + 1] + pair * VECTOR_BYTES);
    UNROLL(k, 4) store(staged + k / 2 * STAGED_PITCH + line * LINE + k % 2 * VECTOR_BYTES, v[k]);
}

/* Each row begins in the band before, and leaves its own ragged end to the next. */
INLINE void stream_ragged_pair(const SliverBand *band, int64_t pair, int side, int lines) {
    char *const staged = staged_row(band, pair, 0);
    if (pair < band->pairs) UNROLL(k, lines + 1) stage_line(band, staged, pair, k - 1);
    /* A pair is written a turn later, so that its loads need not wait for those stores. */
    if (pair-- == 0) return;
    const int64_t *const rows = rows_of_pair(band, pair, side);
    UNROLL(lane, 2) {
        const uintptr_t start = band->target + rows[lane * side], early = start % LINE;
        const char *const from = staged_row(band, pair, lane) - early;
        UNROLL(k, lines) stream_line((char *)(start - early) + k * LINE, from + k * LINE);
    }
}

/* Copies fewer bytes than a line has. */
INLINE void write_end(char *target, const char *source, int64_t bytes) {
    if (bytes >= 32) move_item(target, source, bytes, 32, 0);
    else if (bytes >= 16) move_item(target, source, bytes, 16, 0);
    else memcpy(target, source, (size_t)bytes);
}

/* This takes any band. What has no band before or after to complete its line is stored as usual. */
static void write_pair_with_ends(const SliverBand *band, int64_t pair, int side) {
    const int64_t start = band->start, stop = band->stop;
    if (pair < band->pairs) {
        for (int k = band->is_first || band->is_aligned ? 0 : -1; k < band->lines; k++)
            stage_line(band, staged_row(band, pair, 0), pair, k);
    }
    const int64_t *const coming = rows_of_pair(band, pair + ENDS_AHEAD, side);
    if (pair-- == 0) return;
    const int64_t *const rows = rows_of_pair(band, pair, side);
    UNROLL(lane, 2) {
        char *const target = (char *)(band->target + rows[lane * side]);
        const char *const staged = staged_row(band, pair, lane);
        const uintptr_t later = band->target + coming[lane * side];
        int64_t at = -(int64_t)((uintptr_t)target % LINE);
        if (band->is_first && (later + start) % LINE) prefetch_line(later + start);
        if (band->is_last && (later + stop) % LINE) prefetch_line(later + stop);
        if (band->is_first && at < start) {
            at += LINE;
            write_end(target + start, staged + start, at - start);
        }
        for (; at + LINE <= stop; at += LINE) stream_line(target + at, staged + at);
        if (band->is_last && at < stop) write_end(target + at, staged + at, stop - at);
    }
}

INLINE void write_pair(const SliverBand *band, int64_t pair, int side) {
    const int is_full = band->lines == BAND_LINES;
    if (band->has_ends) write_pair_with_ends(band, pair, side);
    else if (band->is_aligned && is_full) stream_pair(band, pair, side, BAND_LINES);
    else if (band->is_aligned) stream_pair(band, pair, side, BAND_LINES - 1);
    else if (is_full) stream_ragged_pair(band, pair, side, BAND_LINES);
    else stream_ragged_pair(band, pair, side, BAND_LINES - 1);
}

INLINE void fill_sliver_sized(char *sliver, const char *const *runs, int64_t rows, RunsAhead *ahead,
                              SliverBand *before, int item) {
    const int side = SQUARE_BYTES / item;
    const int64_t step = ahead->step, length = ahead->length;
    int64_t wanted = ahead->wanted, fetched = ahead->fetched;
    const char *from[SQUARE_BYTES];
    UNROLL(k, side) from[k] = runs[k];
    for (int64_t top = 0; top < rows; top += SLIVER_STEP) {
        const int64_t at = smaller(top, rows - SLIVER_STEP) * item;
        for (wanted += step; fetched < wanted; fetched += LINE) {
            const char *const *const coming = ahead->runs + (fetched < length ? 0 : side);
            const int64_t offset = fetched < length ? fetched : fetched - length;
            UNROLL(k, side) prefetch_line((uintptr_t)coming[k] + offset);
        }
        UNROLL(block, item) {
            Vector v[SQUARE_BYTES];
            UNROLL(k, side) v[k] = load(from[k] + at + block * VECTOR_BYTES);
            transpose_lanes(v, item);
            UNROLL(k, side) store(sliver + k * VECTOR_BYTES, v[k]);
            sliver += side * VECTOR_BYTES;
        }
        for (before->due += before->turns; before->due >= before->period;) {
            before->due -= before->period;
            write_pair(before, before->next++, side);
        }
    }
    ahead->wanted = wanted, ahead->fetched = fetched;
}

/* Transposes so many rows of a square's side of runs, and writes its share of the band before. */
static void fill_sliver(char *sliver, const char *const *runs, int64_t rows, int64_t item,
                        RunsAhead *ahead, SliverBand *before) {
    WITH_SIZE_TO_16(item, fill_sliver_sized, sliver, runs, rows, ahead, before);
}

static void finish_band(SliverBand *band, int64_t item) {
    while (band->next < band->turns) write_pair(band, band->next++, (int)(SQUARE_BYTES / item));
}
