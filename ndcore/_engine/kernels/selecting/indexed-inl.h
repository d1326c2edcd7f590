/* Takes or puts items by their coordinates, which are checked as they are used. Items are put in
 * order, so the last of several for one place stays. */

/* A batch's items are all loaded before any is stored, so that no load waits. Only words that are
 * taken into adjacent places leave enough registers for a long one. */
#define BATCH 4
#define LONG_BATCH 8
#define LONG_RUN 8 /* This many items pay for starting a loop. */

/* The first coordinate's extent and stride are copied here, so that they stay in registers. */
typedef struct {
    IndexedMove move;
    int64_t extent, stride;
} IndexedWalk;

INLINE void advance_walk(IndexedMove *move, IndexedAxis axis, int64_t count) {
    move->plain += count * axis.plain;
    move->indexed += count * axis.indexed;
    move->indices += count * axis.indices;
}

/* Moves an address along an axis. Returns false if the index is out of range. */
INLINE int add_index(char **address, const char *at, int64_t extent, int64_t stride, int wraps) {
    int64_t index = (int64_t)load_word(at, 8);
    if (!LIKELY((uint64_t)index < (uint64_t)extent)) {
        if (!wraps || index >= 0 || index < -extent) return 0;
        index += extent;
    }
    *address += index * stride;
    return 1;
}

/* Finds the next few items of the indexed array. */
INLINE int find_items(char **found, const IndexedWalk *walk, int count) {
    const IndexedMove *const move = &walk->move;
    UNROLL(k, count) {
        const char *const at = move->indices + k * move->columns.indices;
        found[k] = move->indexed + k * move->columns.indexed;
        if (!add_index(&found[k], at, walk->extent, walk->stride, move->wraps)) return 0;
    }
    for (int64_t axis = 1; axis < move->depth; axis++) {
        const int64_t extent = move->extents[axis], stride = move->strides[axis];
        const char *const at = move->indices + axis * move->coordinate_stride;
        UNROLL(k, count) {
            if (!add_index(&found[k], at + k * move->columns.indices, extent, stride, move->wraps))
                return 0;
        }
    }
    return 1;
}

INLINE int move_batch(IndexedWalk *walk, int count, int puts, int is_exact, int word) {
    IndexedMove *const move = &walk->move;
    char *plain[LONG_BATCH], *indexed[LONG_BATCH], held[LONG_BATCH][16];
    char **const sources = puts ? plain : indexed, **const targets = puts ? indexed : plain;
    const int holds = is_exact && word > 1; /* GCC would assemble single bytes into a slow word. */
    if (!find_items(indexed, walk, count)) return 0;
    UNROLL(k, count) {
        plain[k] = move->plain + k * move->columns.plain;
        if (holds) memcpy(held[k], sources[k], word);
    }
    UNROLL(k, count)
        move_item(targets[k], holds ? held[k] : sources[k], move->item, word, is_exact);
    advance_walk(move, move->columns, count);
    return 1;
}

/* A simple row has single indices, which are adjacent, as its plain items are. */
INLINE int move_rows(const IndexedMove *move, int puts, int is_simple, int is_exact, int word) {
    IndexedWalk row = {*move, move->extents[0], move->strides[0]};
    if (is_simple) {
        row.move.depth = 1;
        row.move.columns = (IndexedAxis){move->columns.count, is_exact ? word : move->item, 0, 8};
    }
    for (int64_t rows = row.move.rows.count; rows; rows--) {
        IndexedWalk walk = row;
        int64_t left = row.move.columns.count;
        for (; is_simple && is_exact && !puts && left >= LONG_BATCH; left -= LONG_BATCH)
            if (!move_batch(&walk, LONG_BATCH, puts, is_exact, word)) return 0;
        for (; word < LINE && left >= BATCH; left -= BATCH)
            if (!move_batch(&walk, BATCH, puts, is_exact, word)) return 0;
        for (; left; left--)
            if (!move_batch(&walk, 1, puts, is_exact, word)) return 0;
        advance_walk(&row.move, row.move.rows, 1);
    }
    return 1;
}

/* Each row has the same coordinates in all its columns, so it is one strided run. */
static int move_strided_rows(IndexedMove move, int puts) {
    IndexedWalk row = {move, move.extents[0], move.strides[0]};
    const IndexedAxis run = move.columns;
    for (int64_t rows = move.rows.count; rows; rows--) {
        char *const plain = row.move.plain, *found;
        if (!find_items(&found, &row, 1)) return 0;
        if (puts) move_strided(found, run.indexed, plain, run.plain, run.count, move.item);
        else move_strided(plain, run.plain, found, run.indexed, run.count, move.item);
        advance_walk(&row.move, move.rows, 1);
    }
    return 1;
}

INLINE int move_indexed(const IndexedMove *move, int puts) {
    const IndexedAxis columns = move->columns, rows = move->rows;
    if (!columns.indices && columns.count >= LONG_RUN) return move_strided_rows(*move, puts);
    /* Many short rows that share their coordinates, and cannot meet, go a column at a time. */
    if (columns.count < LONG_RUN && rows.count >= LONG_RUN && !rows.indices && rows.indexed) {
        IndexedMove turned = *move;
        turned.columns = rows, turned.rows = columns;
        return move_strided_rows(turned, puts);
    }
    if (move->depth == 1 && columns.plain == move->item && !columns.indexed && columns.indices == 8)
        return WITH_WORD(move->item, move_rows, move, puts, 1);
    return WITH_WORD(move->item, move_rows, move, puts, 0);
}

/* Each of these three returns false at a coordinate that is out of range. */
static int take_items(const IndexedMove *move) { return move_indexed(move, 0); }
static int put_items(const IndexedMove *move) { return move_indexed(move, 1); }

/* Puts only the items that start in the pages of one part. So threads that each go through all the
 * items keep the order of those for one place. The hash spreads any pattern of pages evenly. */
static int put_part(const IndexedMove *move, int64_t part, int64_t parts) {
    IndexedWalk row = {*move, move->extents[0], move->strides[0]};
    for (int64_t rows = move->rows.count; rows; rows--) {
        IndexedWalk walk = row;
        for (int64_t left = move->columns.count; left; left--) {
            char *found;
            if (!find_items(&found, &walk, 1)) return 0;
            const uint64_t hash = ((uint64_t)(uintptr_t)found >> 12) * 0x9E3779B97F4A7C15u >> 32;
            if ((int64_t)(hash * parts >> 32) == part) memcpy(found, walk.move.plain, move->item);
            advance_walk(&walk.move, walk.move.columns, 1);
        }
        advance_walk(&row.move, row.move.rows, 1);
    }
    return 1;
}
