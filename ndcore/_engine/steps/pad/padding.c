#include "padding.h"

enum {
    TILE_ROWS = 128,
    PATTERN_BYTES = 2048, /* A constant is repeated up to this length. */
    FEW_COLUMNS = 8,      /* This many are reversed one by one, each down all the rows. */
    LONG_ITEM = 1024      /* A shorter run of bytes before the first border is one item. */
};

static const int64_t NO_OFFSETS[TILE_ROWS];

/* These are the lengths of the source, the leading border and the target along an axis. */
typedef struct {
    int64_t extent, before, length;
} PadAxis;

INLINE PadAxis lengths_of(const Padding *padding, const Axis *axis) {
    if (!axis->label) return (PadAxis){axis->extent, 0, axis->extent};
    const int64_t k = axis->label - 1;
    return (PadAxis){padding->extents[k], padding->before[k], axis->extent};
}

INLINE int steps_by(const Padding *padding, const Axis *axis, int64_t bytes) {
    return axis->stride[TARGET] == bytes &&
           (axis->stride[SOURCE] == bytes || lengths_of(padding, axis).extent == 1);
}

static void find_rows(Padding *padding) {
    Nest *nest = &padding->nest;
    Axis *axes = nest->axes;
    const int64_t element = padding->element;
    sort_axes(axes, nest->rank, TARGET);
    padding->is_in_place |= nest->rank && !steps_by(padding, axes, element);
    for (int k = 0; padding->is_in_place && k < nest->rank; k++)
        axes[k].stride[SOURCE] = axes[k].stride[TARGET];
    if (!nest->rank || axes->stride[TARGET] != element) {
        memmove(axes + 1, axes, nest->rank++ * sizeof(Axis));
        axes[0] = new_axis(1, element, element);
    }
    merge_axes(nest);
    const int64_t run = axes->extent * element;
    padding->item = element;
    if (nest->rank > 1 && !axes->label && run < LONG_ITEM && steps_by(padding, axes + 1, run)) {
        memmove(axes, axes + 1, --nest->rank * sizeof(Axis));
        padding->item = run;
    }
    if (nest->rank == 1) append_axis(nest, new_axis(1, 0, 0));
}

Work plan_padding(Padding *padding) {
    find_rows(padding);
    const Nest *nest = &padding->nest;
    const int64_t room = thresholds.tile_bytes / 8, item = padding->item;
    const int64_t length = nest->axes->extent;
    padding->rows = size_of(nest->axes + 1, nest->rank - 1);
    const int64_t bytes = padding->rows * length * item;
    padding->streams = bytes >= thresholds.ordered_stream_bytes && !padding->is_in_place &&
                       is_dense(nest->axes, nest->rank, TARGET, item) && item <= room &&
                       padding->kernels->vector_bytes;
    padding->tile_columns = larger(1, smaller(length, room / item));
    padding->row_tiles = (length - 1) / padding->tile_columns + 1;
    padding->tile_rows = larger(1, smaller(room / (length * item), TILE_ROWS));
    const int64_t tiles = ((padding->rows - 1) / padding->tile_rows + 1) * padding->row_tiles;
    return plan_work(tiles, bytes, 0, padding->streams ? room : 0);
}

/* These `count` positions of the target take the source's from `index` on, by `step`. */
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
    if (phase < turn) return (Segment){phase, 1, smaller(turn - phase, left), 1};
    const int64_t back = period - phase;
    return (Segment){back - (mode == PAD_SYMMETRIC), -1, smaller(back, left), 1};
}

/* These are the offsets of some rows of a tile. */
typedef struct {
    int64_t count;
    int64_t target[TILE_ROWS], source[TILE_ROWS];
} Rows;

typedef struct {
    const Padding *padding;
    const char *source, *pattern;
    int64_t pattern_bytes;
    char *target; /* The tile starts here, in the target or in the scratch. */
    PadAxis row;
    int64_t from, to; /* It has these positions of its rows. */
    /* Rows are written whole from the source, or lack only their borders, or are all constant. */
    Rows written, present, constant;
} PadTile;

/* Moves the same bytes of each row. */
static void move_columns(const PadTile *tile, const Rows *rows, int64_t at, const char *source,
                         const int64_t *source_rows, int64_t bytes) {
    const Grid written = {tile->target + at, NO_OFFSETS, rows->target};
    const Grid read = {(char *)source, NO_OFFSETS, source_rows};
    tile->padding->kernels->move_grid(&written, &read, 1, rows->count, bytes);
}

static void fill_columns(const PadTile *tile, const Rows *rows, int64_t at, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += tile->pattern_bytes)
        move_columns(tile, rows, at + done, tile->pattern, NO_OFFSETS,
                     smaller(tile->pattern_bytes, bytes - done));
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
INLINE void reverse_words(char *target, const char *end, const Rows *rows, int64_t bytes,
                          int item) {
    for (int64_t row = 0, count = rows->count; row < count; row++) {
        char *const to = target + rows->target[row];
        const char *const from = end + rows->source[row];
        for (int64_t at = 0; at < bytes - 8; at += 8) reverse_word(to + at, from - at - 8, item);
        reverse_word(to + bytes - 8, from - bytes, item);
    }
}

/* Reads backwards from the item at `source`. */
static void reverse_columns(const PadTile *tile, const Rows *rows, int64_t at, const char *source,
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
static void write_border(const PadTile *tile, const Rows *rows, int64_t start, int64_t stop) {
    const Padding *padding = tile->padding;
    const int64_t item = padding->item, period = period_of(&tile->row, padding->mode);
    const int64_t first = (start - tile->from) * item, length = stop - start;
    if (padding->mode == PAD_CONSTANT) {
        fill_columns(tile, rows, first, length * item);
        return;
    }
    int64_t done = 0;
    while (done < smaller(period, length)) {
        const Segment segment = segment_at(&tile->row, padding->mode, start + done);
        const int64_t count = smaller(segment.count, smaller(period, length) - done);
        const char *const source = tile->source + segment.index * item;
        if (segment.step < 0) reverse_columns(tile, rows, first + done * item, source, count);
        else move_columns(tile, rows, first + done * item, source, rows->source, count * item);
        done += count;
    }
    for (; done < length; done *= 2)
        move_columns(tile, rows, first + done * item, tile->target + first, rows->target,
                     smaller(done, length - done) * item);
}

static void write_rows(const PadTile *tile, const Rows *rows, int has_middle) {
    const PadAxis *axis = &tile->row;
    const int64_t item = tile->padding->item, end = axis->before + axis->extent;
    const int64_t start = larger(tile->from, axis->before);
    const int64_t stop = smaller(tile->to, end);
    if (!rows->count) return;
    if (start < stop && !has_middle)
        move_columns(tile, rows, (start - tile->from) * item,
                     tile->source + (start - axis->before) * item, rows->source,
                     (stop - start) * item);
    if (tile->from < start) write_border(tile, rows, tile->from, smaller(tile->to, start));
    if (tile->to > end) write_border(tile, rows, larger(tile->from, end), tile->to);
}

/* This is what the axes beyond the rows add to a row's offsets. */
typedef struct {
    int64_t source, target;
    int is_border;
} Layer;

INLINE Layer layer_at(const Padding *padding, const Cursor *cursor) {
    Layer layer = {0};
    for (int k = 1; k < cursor->rank; k++) {
        const PadAxis axis = lengths_of(padding, cursor->axes + k);
        const Segment segment = segment_at(&axis, padding->mode, cursor->index[k]);
        layer.source += segment.index * cursor->axes[k].stride[SOURCE];
        layer.target += cursor->index[k] * cursor->axes[k].stride[TARGET];
        layer.is_border |= segment.is_border;
    }
    return layer;
}

/* Takes the next `count` rows. Returns the offset of the first, from which the others count. */
static int64_t list_rows(PadTile *tile, Cursor *cursor, int64_t count) {
    const Padding *padding = tile->padding;
    const Axis *axes = cursor->axes;
    const int64_t origin = offset_at(cursor, TARGET, NULL);
    const PadAxis rows_axis = lengths_of(padding, axes);
    Layer layer = layer_at(padding, cursor);
    tile->written.count = tile->present.count = tile->constant.count = 0;
    while (count) {
        const Segment segment = segment_at(&rows_axis, padding->mode, cursor->index[0]);
        const int64_t target = layer.target + cursor->index[0] * axes->stride[TARGET] - origin;
        const int64_t source = layer.source + segment.index * axes->stride[SOURCE];
        const int is_border = layer.is_border | segment.is_border;
        Rows *const rows = is_border && padding->mode == PAD_CONSTANT ? &tile->constant
                           : !is_border && padding->is_in_place       ? &tile->present
                                                                      : &tile->written;
        const int64_t taken = smaller(segment.count, count), listed = rows->count;
        const int64_t target_step = axes->stride[TARGET];
        const int64_t source_step = segment.step * axes->stride[SOURCE];
        for (int64_t k = 0; k < taken; k++) {
            rows->target[listed + k] = target + k * target_step;
            rows->source[listed + k] = source + k * source_step;
        }
        rows->count += taken, count -= taken;
        advance(cursor, taken);
        if (!cursor->index[0]) layer = layer_at(padding, cursor);
    }
    return origin;
}

static void set_pattern(PadTile *tile, char *pattern, const char *fill) {
    const Padding *padding = tile->padding;
    tile->pattern = fill, tile->pattern_bytes = padding->element;
    if (2 * padding->element > PATTERN_BYTES) return;
    const int64_t bytes = smaller(PATTERN_BYTES, padding->tile_columns * padding->item);
    const int64_t count = bytes / padding->element;
    padding->kernels->move_strided(pattern, padding->element, fill, 0, count, padding->element);
    tile->pattern = pattern, tile->pattern_bytes = count * padding->element;
}

/* The source most often goes on where the tile's last row ends. */
static void stream_tile(const PadTile *tile, char *target, int64_t bytes, Carry *carry) {
    const Padding *padding = tile->padding;
    Prefetch ahead = {0};
    if (tile->written.count) {
        ahead.next = (uintptr_t)tile->source + tile->written.source[tile->written.count - 1] +
                     smaller(tile->to - tile->row.before, tile->row.extent) * padding->item;
        ahead.end = ahead.next + bytes;
    }
    padding->kernels->stream_run(target, tile->target, bytes, &ahead, carry);
}

void pad_tiles(const Padding *padding, char *target, const char *source, const char *fill,
               Chunk chunk) {
    char pattern[PATTERN_BYTES];
    PadTile tile;
    Cursor cursor;
    Carry carry;
    int64_t row = chunk.first / padding->row_tiles * padding->tile_rows;
    int64_t column = chunk.first % padding->row_tiles * padding->tile_columns;
    int64_t count = 0, origin = 0;
    tile.padding = padding, tile.source = source, carry.end = NULL;
    tile.row = lengths_of(padding, padding->nest.axes);
    if (padding->mode == PAD_CONSTANT) set_pattern(&tile, pattern, fill);
    seek(&cursor, padding->nest.axes + 1, padding->nest.rank - 1, row);
    for (int64_t number = chunk.first; number < chunk.stop; number++) {
        if (number == chunk.first || column == 0) {
            count = smaller(padding->tile_rows, padding->rows - row);
            origin = list_rows(&tile, &cursor, count);
            row += count;
        }
        tile.from = column, tile.to = smaller(column + padding->tile_columns, tile.row.length);
        char *const start = target + origin + tile.from * padding->item;
        const int64_t row_bytes = (tile.to - tile.from) * padding->item;
        tile.target = padding->streams ? chunk.scratch : start;
        write_rows(&tile, &tile.written, 0);
        write_rows(&tile, &tile.present, 1);
        if (tile.constant.count) fill_columns(&tile, &tile.constant, 0, row_bytes);
        if (padding->streams) stream_tile(&tile, start, count * row_bytes, &carry);
        column = tile.to < tile.row.length ? tile.to : 0;
    }
    if (padding->streams) flush_carry(&carry), finish_streaming();
}
