/* Transposes a grid through squares of 16 bytes a side, one in each lane. The source's rows are
 * adjacent, and so are the target's columns. */

/* The squares of a block lie down the rows, across the columns, or both ways. */
enum Squares { ALONE, DOWN, ACROSS, BOTH };

INLINE void transpose_block(char *target, const int64_t *restrict rows, const char *source,
                            const int64_t *restrict columns, int item, enum Squares squares) {
    const int side = SQUARE_BYTES / item;
    Vector v[SQUARE_BYTES];
    UNROLL(k, side) {
        v[k] = squares == DOWN     ? load(source + columns[k])
               : squares == ACROSS ? load_lanes(source, columns + k, side)
                                   : load_lane(source + columns[k]);
    }
    transpose_lanes(v, item);
    /* Rows are stored in ascending order, on which a transpose with padded columns relies. */
    const int lanes = squares == DOWN ? LANES : 1;
    UNROLL(lane, lanes) UNROLL(k, side) {
        if (squares == ACROSS) store(target + rows[k], v[k]);
        else store_lane(target + rows[lane * side + k], v[k], lane);
    }
}

/* Takes LANES blocks whose lanes have been transposed, and gives row k of each lane, whole. */
INLINE void join_rows(Vector *rows, Vector (*blocks)[SQUARE_BYTES], int k) {
    UNROLL(lane, LANES) rows[lane] = blocks[lane][k];
    exchange_lanes(rows);
}

INLINE void transpose_full_block(char *target, const int64_t *restrict rows, const char *source,
                                 const int64_t *restrict columns, int fetches, int item) {
    const int side = SQUARE_BYTES / item;
    Vector v[LANES][SQUARE_BYTES], joined[LANES];
    UNROLL(lane, LANES) {
        UNROLL(k, side) {
            v[lane][k] = load(source + columns[lane * side + k]);
            /* With a power-of-two stride, few lines of a tile stay in the second cache. */
            if (fetches) prefetch_line((uintptr_t)source + columns[lane * side + k] + 2 * LINE);
        }
        transpose_lanes(v[lane], item);
    }
    UNROLL(k, side) {
        join_rows(joined, v, k);
        UNROLL(lane, LANES) store(target + rows[lane * side + k], joined[lane]);
    }
}

/* A last block that would stick out is moved back to overlap the one before. */
INLINE void transpose_blocks(const Grid to, const Grid from, int64_t rows, int64_t columns,
                             Prefetch *ahead, int item, enum Squares squares) {
    const int side = SQUARE_BYTES / item;
    const int height = squares & DOWN ? side * LANES : side;
    const int width = squares & ACROSS ? side * LANES : side;
    const char *const source = from.base + from.rows[0];
    /* Go down to the end of the source's lines first, unless the target's would crowd one set. */
    const int is_single =
        height * item == LINE || rows == 1 || (to.rows[1] - to.rows[0]) % 1024 == 0;
    const int band = is_single ? height : LINE / item;
    for (int64_t top = 0; top < rows; top += band) {
        for (int64_t c = 0; c < columns; c += width) {
            if (c > columns - width) c = columns - width;
            const int bytes = band * width * item;
            if (ahead) prefetch_lines(ahead, ((bytes >> ahead->is_shared) + LINE - 1) / LINE);
            char *out = to.base + c * item;
            const int64_t *offsets = from.columns + c;
            /* Blocks of wide items are so small that a loop over two would cost as much. */
            if (squares == BOTH && height <= 4 && band == 2 * height && top + band <= rows) {
                UNROLL(k, 2) {
                    const int64_t r = top + k * height;
                    transpose_full_block(out, to.rows + r, source + r * item, offsets, !k, item);
                }
                continue;
            }
            for (int down = 0; down < band && top + down < rows; down += height) {
                const int64_t r = smaller(top + down, rows - height);
                const char *start = source + r * item;
                if (squares == BOTH)
                    transpose_full_block(out, to.rows + r, start, offsets, 1, item);
                else transpose_block(out, to.rows + r, start, offsets, item, squares);
            }
        }
    }
}

INLINE void transpose_sized(const Grid *to, const Grid *from, int64_t rows, int64_t columns,
                            Prefetch *ahead, int item) {
    const int is_wide = LANES > 1 && columns * item >= VECTOR_BYTES;
    const int is_tall = LANES > 1 && rows * item >= VECTOR_BYTES;
    if (is_wide && is_tall) transpose_blocks(*to, *from, rows, columns, ahead, item, BOTH);
    else if (is_wide) transpose_blocks(*to, *from, rows, columns, ahead, item, ACROSS);
    else if (is_tall) transpose_blocks(*to, *from, rows, columns, ahead, item, DOWN);
    else transpose_blocks(*to, *from, rows, columns, ahead, item, ALONE);
}

#define PIXEL_MARGIN ((WINDOW_BYTES / 4 + 2) / 3) /* A store's surplus covers so many items. */

/* Items of 3 bytes are widened to 4, transposed and narrowed again, in blocks of 4 rows:
 *
 *   aaab bbcc cddd ....  ->  aaa. bbb. ccc. ddd.  ->  aaa. eee. iii. mmm.  ->  aaae eeii immm ....
 *
 * The 4 spare bytes of a lane must lie over items too: those before the block if it is loaded near
 * the last row, and those after it, which come later, when it is stored. */
static void transpose_pixels(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                             Prefetch *ahead) {
    uint8_t masks[3][VECTOR_BYTES];
    for (int k = 0; k < VECTOR_BYTES; k++) {
        const int lane = k % WINDOW_BYTES / 16 * 16, packed = k % WINDOW_BYTES;
        masks[0][k] = (uint8_t)(lane + k % 16 / 4 * 3 + k % 4 % 3);
        masks[1][k] = (uint8_t)(masks[0][k] + 4);
        masks[2][k] = (uint8_t)((packed / 3 * 4 + packed % 3) % WINDOW_BYTES);
    }
    const Vector narrow = load(masks[2]);
    const int64_t width = 4 * LANES;
    const int64_t blocked = columns < width + PIXEL_MARGIN ? 0 : columns - PIXEL_MARGIN;
    const int64_t *restrict offsets = source->columns;
    for (int64_t r = 0; r < rows; r += 4) {
        if (r > rows - 4) r = rows - 4;
        const int is_late = r > rows - 6;
        const Vector widen = load(masks[is_late]);
        const char *from = source->base + source->rows[0] + 3 * r - 4 * is_late;
        char *to[4];
        UNROLL(k, 4) to[k] = target->base + target->rows[r + k];
        for (int64_t c = 0; c < blocked; c += width) {
            if (c > blocked - width) c = blocked - width;
            if (ahead) prefetch_lines(ahead, LANES);
            Vector v[4];
            UNROLL(k, 4) v[k] = pick(zeros(), load_lanes(from, offsets + c + k, 4), widen);
            transpose_lanes(v, 4);
            UNROLL(k, 4) {
                const Vector row = pick(zeros(), v[k], narrow);
                if (WINDOWS == 1) store(to[k] + 3 * c, row);
                else store_lane(to[k] + 3 * c, row, 0), store_lane(to[k] + 3 * c + 12, row, 1);
            }
        }
    }
    const Grid rest_of_target = {target->base + 3 * blocked, target->rows, NULL};
    const Grid rest_of_source = {source->base, source->rows, offsets + blocked};
    move_grid(&rest_of_target, &rest_of_source, rows, columns - blocked, 3);
}

static void transpose(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                      int64_t item, Prefetch *ahead) {
    if (item == 3) transpose_pixels(target, source, rows, columns, ahead);
    else WITH_SIZE_TO_16(item, transpose_sized, target, source, rows, columns, ahead);
}
