/* Transposing a grid through squares of 16 bytes a side, one in each lane. */

/* Where the squares of a block lie: down the rows, across the columns, both ways, or only one. */
enum Spread { ALONE, DOWN, ACROSS, BOTH };

/* Zipping vector k with vector k + side / 2, log2(side) times over, transposes each lane:
 *   a0 a1 a2 a3      a0 c0 a1 c1      a0 b0 c0 d0
 *   b0 b1 b2 b3  ->  a2 c2 a3 c3  ->  a1 b1 c1 d1
 *   c0 c1 c2 c3      b0 d0 b1 d1      a2 b2 c2 d2
 *   d0 d1 d2 d3      b2 d2 b3 d3      a3 b3 c3 d3 */
INLINE void transpose_lanes(Vector *v, int item) {
    const int side = SQUARE_BYTES / item;
    const int rounds = item == 1 ? 4 : item == 2 ? 3 : item == 4 ? 2 : item == 8;
    UNROLLED for (int round = 0; round < rounds; round++) {
        Vector zipped[SQUARE_BYTES];
        UNROLLED for (int k = 0; k < side / 2; k++) {
            zipped[2 * k] = zip_low(v[k], v[k + side / 2], item);
            zipped[2 * k + 1] = zip_high(v[k], v[k + side / 2], item);
        }
        UNROLLED for (int k = 0; k < side; k++) v[k] = zipped[k];
    }
}

INLINE void transpose_block(char *target, const int64_t *restrict rows, const char *source,
                            const int64_t *restrict columns, int item, enum Spread spread) {
    const int side = SQUARE_BYTES / item;
    Vector v[SQUARE_BYTES];
    UNROLLED for (int k = 0; k < side; k++) {
        v[k] = spread == DOWN     ? load(source + columns[k])
               : spread == ACROSS ? load_lanes(source, columns + k, side)
                                  : load_lane(source + columns[k]);
    }
    transpose_lanes(v, item);
    /* In ascending order of rows, on which a transpose with padded columns relies. */
    const int lanes = spread == DOWN ? LANES : 1;
    UNROLLED for (int lane = 0; lane < lanes; lane++) {
        UNROLLED for (int k = 0; k < side; k++) {
            if (spread == ACROSS) store(target + rows[k], v[k]);
            else store_lane(target + rows[lane * side + k], v[k], lane);
        }
    }
}

INLINE void transpose_full_block(char *target, const int64_t *restrict rows, const char *source,
                                 const int64_t *restrict columns, int item) {
    const int side = SQUARE_BYTES / item;
    Vector v[LANES][SQUARE_BYTES];
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        UNROLLED for (int k = 0; k < side; k++) {
            v[lane][k] = load(source + columns[lane * side + k]);
            /* With a power-of-two stride, few lines of a tile stay in the second cache. */
            prefetch_line((uintptr_t)source + columns[lane * side + k] + 2 * LINE);
        }
        transpose_lanes(v[lane], item);
    }
    UNROLLED for (int k = 0; k < side; k++) {
        Vector row[LANES];
        UNROLLED for (int lane = 0; lane < LANES; lane++) row[lane] = v[lane][k];
        exchange_lanes(row);
        UNROLLED for (int lane = 0; lane < LANES; lane++)
            store(target + rows[lane * side + k], row[lane]);
    }
}

/* A last block that would stick out is moved back to overlap the one before. */
INLINE void transpose_blocks(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                             Prefetch *ahead, int item, enum Spread spread) {
    const int side = SQUARE_BYTES / item;
    const int height = spread & DOWN ? side * LANES : side;
    const int width = spread & ACROSS ? side * LANES : side;
    const Grid to = {target->base, target->rows, NULL};
    const Grid from = {source->base + source->rows[0], NULL, source->columns};
    /* Go down to the end of the source's lines first, unless the target's would crowd one set. */
    const int is_single =
        height * item == LINE || rows == 1 || (to.rows[1] - to.rows[0]) % 1024 == 0;
    const int band = is_single ? height : LINE / item;
    for (int64_t top = 0; top < rows; top += band) {
        for (int64_t c = 0; c < columns; c += width) {
            if (c > columns - width) c = columns - width;
            if (ahead) prefetch_lines(ahead, (band * width * item + LINE - 1) / LINE);
            char *corner = to.base + c * item;
            const int64_t *offsets = from.columns + c;
            for (int down = 0; down < band && top + down < rows; down += height) {
                const int64_t r = top + down < rows - height ? top + down : rows - height;
                const char *start = from.base + r * item;
                if (spread == BOTH) transpose_full_block(corner, to.rows + r, start, offsets, item);
                else transpose_block(corner, to.rows + r, start, offsets, item, spread);
            }
        }
    }
}

INLINE void transpose_items(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                            Prefetch *ahead, int item) {
    if (LANES > 1 && columns * item >= VECTOR_BYTES && rows * item >= VECTOR_BYTES)
        transpose_blocks(target, source, rows, columns, ahead, item, BOTH);
    else if (LANES > 1 && columns * item >= VECTOR_BYTES)
        transpose_blocks(target, source, rows, columns, ahead, item, ACROSS);
    else if (LANES > 1 && rows * item >= VECTOR_BYTES)
        transpose_blocks(target, source, rows, columns, ahead, item, DOWN);
    else
        transpose_blocks(target, source, rows, columns, ahead, item, ALONE);
}

#define PIXEL_MARGIN ((WINDOW_BYTES / 4 + 2) / 3) /* items that the spare bytes of a store cover */

/* Items of 3 bytes are widened to 4, transposed and narrowed again, in blocks of 4 rows. A lane
 * holds 12 of their bytes, so its 4 spare ones must lie over items too: those before the block if
 * it is loaded near the last row, and those after it, which come later, when it is stored. */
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
        UNROLLED for (int k = 0; k < 4; k++) to[k] = target->base + target->rows[r + k];
        for (int64_t c = 0; c < blocked; c += width) {
            if (c > blocked - width) c = blocked - width;
            if (ahead) prefetch_lines(ahead, LANES);
            Vector v[4];
            UNROLLED for (int k = 0; k < 4; k++)
                v[k] = pick(zeros(), load_lanes(from, offsets + c + k, 4), widen);
            transpose_lanes(v, 4);
            UNROLLED for (int k = 0; k < 4; k++) {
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
    if (item == 1) transpose_items(target, source, rows, columns, ahead, 1);
    else if (item == 2) transpose_items(target, source, rows, columns, ahead, 2);
    else if (item == 4) transpose_items(target, source, rows, columns, ahead, 4);
    else if (item == 8) transpose_items(target, source, rows, columns, ahead, 8);
    else if (item == 16) transpose_items(target, source, rows, columns, ahead, 16);
    else transpose_pixels(target, source, rows, columns, ahead);
}
