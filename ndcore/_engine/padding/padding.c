#include "padding.h"

#define PATTERN_BYTES 2048 /* of a constant, repeated */
#define FEW_COLUMNS 8      /* that are reversed one by one, each down all the rows */

static const int64_t NO_OFFSETS[PAD_TILE_ROWS];

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* `count` positions of the target, which take the source's from `index` on, by `step`. */
typedef struct {
    int64_t index, step, count;
    int is_border;
} Segment;

INLINE int64_t period_of(const PadAxis *axis, int mode) {
    if (mode == PAD_EDGE || axis->extent == 1) return 1;
    return mode == PAD_WRAP ? axis->extent : 2 * (axis->extent - (mode == PAD_REFLECT));
}

INLINE Segment segment_at(const PadAxis *axis, int mode, int64_t position) {
    const int64_t inside = position - axis->before, extent = axis->extent;
    if (0 <= inside && inside < extent) return (Segment){inside, 1, extent - inside, 0};
    const int64_t left = inside < 0 ? -inside : axis->length - position;
    const int64_t period = mode == PAD_CONSTANT ? 1 : period_of(axis, mode);
    if (period == 1) return (Segment){inside < 0 ? 0 : extent - 1, 0, left, 1};
    const int64_t turn = mode == PAD_WRAP ? period : period / 2;
    int64_t phase = inside % period;
    if (phase < 0) phase += period;
    if (phase < turn) return (Segment){phase, 1, least(turn - phase, left), 1};
    return (Segment){period - phase - (mode == PAD_SYMMETRIC), -1, least(period - phase, left), 1};
}

/* Some rows of a tile, by their offsets. */
typedef struct {
    int64_t count;
    int64_t target[PAD_TILE_ROWS], source[PAD_TILE_ROWS];
} Rows;

typedef struct {
    const Padding *padding;
    const char *source, *pattern;
    int64_t pattern_bytes;
    char *target;     /* where the tile starts, in the target or in the scratch */
    int64_t from, to; /* along its rows */
    Rows written;     /* whole, from the source */
    Rows present;     /* already, but for their borders */
    Rows constant;
} Tile;

/* The same bytes of each row. */
static void move_columns(const Tile *tile, const Rows *rows, int64_t at, const char *source,
                         const int64_t *source_rows, int64_t bytes) {
    const Grid written = {tile->target + at, NO_OFFSETS, rows->target};
    const Grid read = {(char *)source, NO_OFFSETS, source_rows};
    tile->padding->kernels->move_grid(&written, &read, 1, rows->count, bytes);
}

static void fill_columns(const Tile *tile, const Rows *rows, int64_t at, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += tile->pattern_bytes)
        move_columns(tile, rows, at + done, tile->pattern, NO_OFFSETS,
                     least(tile->pattern_bytes, bytes - done));
}

INLINE void reverse_word(char *target, const char *source, int item) {
    const uint64_t pairs = 0x0000FFFF0000FFFF, bytes = 0x00FF00FF00FF00FF;
    uint64_t word;
    memcpy(&word, source, 8);
    if (item <= 4) word = word << 32 | word >> 32;
    if (item <= 2) word = (word & pairs) << 16 | (word >> 16 & pairs);
    if (item == 1) word = (word & bytes) << 8 | (word >> 8 & bytes);
    memcpy(target, &word, 8);
}

/* The last word of a row overlaps the one before. */
INLINE void reverse_words(char *target, const char *end, const Rows *rows, int64_t bytes, int item) {
    for (int64_t row = 0, count = rows->count; row < count; row++) {
        char *const to = target + rows->target[row];
        const char *const from = end + rows->source[row];
        for (int64_t at = 0; at < bytes - 8; at += 8) reverse_word(to + at, from - at - 8, item);
        reverse_word(to + bytes - 8, from - bytes, item);
    }
}

/* From the item at `source`, backwards. */
static void reverse_columns(const Tile *tile, const Rows *rows, int64_t at, const char *source,
                            int64_t count) {
    const int64_t item = tile->padding->item, bytes = count * item;
    char *const target = tile->target + at;
    switch (bytes < 8 ? 0 : item) {
#define WITH(size) case size: reverse_words(target, source + size, rows, bytes, size); return;
        WITH(1) WITH(2) WITH(4) WITH(8)
#undef WITH
    }
    if (count <= FEW_COLUMNS || count < rows->count) {
        for (int64_t k = 0; k < bytes; k += item)
            move_columns(tile, rows, at + k, source - k, rows->source, item);
        return;
    }
    for (int64_t row = 0; row < rows->count; row++)
        tile->padding->kernels->move_strided(target + rows->target[row], item,
                                             source + rows->source[row], -item, count, item);
}

/* One period comes from the source. The rest doubles what is there. */
static void write_border(const Tile *tile, const Rows *rows, int64_t start, int64_t stop) {
    const Padding *padding = tile->padding;
    const int64_t item = padding->item, period = period_of(padding->axes, padding->mode);
    const int64_t first = (start - tile->from) * item, length = stop - start;
    if (padding->mode == PAD_CONSTANT) {
        fill_columns(tile, rows, first, length * item);
        return;
    }
    int64_t done = 0;
    while (done < least(period, length)) {
        const Segment segment = segment_at(padding->axes, padding->mode, start + done);
        const int64_t count = least(segment.count, least(period, length) - done);
        const char *const source = tile->source + segment.index * item;
        if (segment.step < 0) reverse_columns(tile, rows, first + done * item, source, count);
        else move_columns(tile, rows, first + done * item, source, rows->source, count * item);
        done += count;
    }
    for (; done < length; done *= 2)
        move_columns(tile, rows, first + done * item, tile->target + first, rows->target,
                     least(done, length - done) * item);
}

static void write_rows(const Tile *tile, const Rows *rows, int has_middle) {
    const PadAxis *axis = tile->padding->axes;
    const int64_t item = tile->padding->item, end = axis->before + axis->extent;
    const int64_t start = tile->from > axis->before ? tile->from : axis->before;
    const int64_t stop = least(tile->to, end);
    if (!rows->count) return;
    if (start < stop && !has_middle)
        move_columns(tile, rows, (start - tile->from) * item,
                     tile->source + (start - axis->before) * item, rows->source,
                     (stop - start) * item);
    if (tile->from < start) write_border(tile, rows, tile->from, least(tile->to, start));
    if (tile->to > end) write_border(tile, rows, tile->from > end ? tile->from : end, tile->to);
}

/* A position among the rows. What the axes from the third on give changes only with the sheet. */
typedef struct {
    int64_t index[PAD_AXES];
    int64_t source, target;
    int is_border;
} Place;

static void find_sheet(Place *place, const Padding *padding) {
    place->source = place->target = place->is_border = 0;
    for (int k = 2; k < padding->rank; k++) {
        const PadAxis *axis = padding->axes + k;
        const Segment segment = segment_at(axis, padding->mode, place->index[k]);
        place->source += segment.index * axis->source_stride;
        place->target += place->index[k] * axis->target_stride;
        place->is_border |= segment.is_border;
    }
}

static void seek_row(Place *place, const Padding *padding, int64_t row) {
    for (int k = 1; k < padding->rank; k++) {
        place->index[k] = row ? row % padding->axes[k].length : 0;
        if (row) row /= padding->axes[k].length;
    }
    find_sheet(place, padding);
}

static void next_sheet(Place *place, const Padding *padding) {
    place->index[1] = 0;
    for (int k = 2; k < padding->rank && ++place->index[k] == padding->axes[k].length; k++)
        place->index[k] = 0;
    find_sheet(place, padding);
}

/* Takes the next `count` rows. Returns the offset of the first, from which the others count. */
static int64_t list_rows(Tile *tile, Place *place, int64_t count) {
    const Padding *padding = tile->padding;
    const PadAxis axis = padding->axes[1];
    const int64_t origin = place->target + place->index[1] * axis.target_stride;
    tile->written.count = tile->present.count = tile->constant.count = 0;
    while (count) {
        const Segment segment = segment_at(&axis, padding->mode, place->index[1]);
        const int is_border = segment.is_border | place->is_border;
        Rows *const rows = is_border && padding->mode == PAD_CONSTANT ? &tile->constant
                           : !is_border && padding->is_in_place       ? &tile->present
                                                                      : &tile->written;
        const int64_t taken = least(segment.count, count), listed = rows->count;
        const int64_t target = place->target + place->index[1] * axis.target_stride - origin;
        const int64_t source = place->source + segment.index * axis.source_stride;
        for (int64_t k = 0; k < taken; k++) {
            rows->target[listed + k] = target + k * axis.target_stride;
            rows->source[listed + k] = source + k * segment.step * axis.source_stride;
        }
        rows->count += taken;
        count -= taken;
        if ((place->index[1] += taken) == axis.length) next_sheet(place, padding);
    }
    return origin;
}

static void set_pattern(Tile *tile, char *pattern, const char *fill) {
    const Padding *padding = tile->padding;
    tile->pattern = fill, tile->pattern_bytes = padding->element;
    if (2 * padding->element > PATTERN_BYTES) return;
    const int64_t count = least(PATTERN_BYTES, padding->piece * padding->item) / padding->element;
    padding->kernels->move_strided(pattern, padding->element, fill, 0, count, padding->element);
    tile->pattern = pattern, tile->pattern_bytes = count * padding->element;
}

/* The source most often goes on where the tile's last row ends. */
static void stream_tile(const Tile *tile, char *target, int64_t bytes, Carry *carry) {
    const Padding *padding = tile->padding;
    Prefetch ahead = {0};
    if (tile->written.count) {
        ahead.next = (uintptr_t)tile->source + tile->written.source[tile->written.count - 1] +
                     least(tile->to - padding->axes->before, padding->axes->extent) * padding->item;
        ahead.end = ahead.next + bytes;
    }
    padding->kernels->stream_run(target, tile->target, bytes, &ahead, carry);
}

void ndcore_pad_tiles(const Padding *padding, char *target, const char *source, const char *fill,
                      char *scratch, int64_t first, int64_t stop) {
    char pattern[PATTERN_BYTES];
    Tile tile;
    Place place;
    Carry carry;
    int64_t row = first / padding->pieces * padding->tile_rows, piece = first % padding->pieces;
    int64_t count = 0, origin = 0;
    tile.padding = padding, tile.source = source, carry.end = NULL;
    if (padding->mode == PAD_CONSTANT) set_pattern(&tile, pattern, fill);
    seek_row(&place, padding, row);
    for (int64_t number = first; number < stop; number++) {
        if (number == first || piece == 0) {
            count = least(padding->tile_rows, padding->rows - row);
            origin = list_rows(&tile, &place, count);
            row += count;
        }
        tile.from = piece * padding->piece;
        tile.to = least(tile.from + padding->piece, padding->axes->length);
        char *const start = target + origin + tile.from * padding->item;
        const int64_t row_bytes = (tile.to - tile.from) * padding->item;
        tile.target = padding->streams ? scratch : start;
        write_rows(&tile, &tile.written, 0);
        write_rows(&tile, &tile.present, 1);
        if (tile.constant.count) fill_columns(&tile, &tile.constant, 0, row_bytes);
        if (padding->streams) stream_tile(&tile, start, count * row_bytes, &carry);
        if (++piece == padding->pieces) piece = 0;
    }
    if (padding->streams) flush_carry(&carry), finish_streaming();
}
