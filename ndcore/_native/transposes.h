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
    const int rounds = item == 1 ? 4 : item == 2 ? 3 : item == 4 ? 2 : 1;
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
        UNROLLED for (int k = 0; k < side; k++) v[lane][k] = load(source + columns[lane * side + k]);
        transpose_lanes(v[lane], item);
    }
    UNROLLED for (int k = 0; k < side; k++) {
        Vector row[LANES];
        UNROLLED for (int lane = 0; lane < LANES; lane++) row[lane] = v[lane][k];
        exchange_lanes(row);
        UNROLLED for (int lane = 0; lane < LANES; lane++) store(target + rows[lane * side + k], row[lane]);
    }
}

/* A last block that would stick out is moved back to overlap the one before. */
INLINE void transpose_blocks(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                             Prefetch *ahead, int item, enum Spread spread) {
    const int side = SQUARE_BYTES / item;
    const int height = spread & DOWN ? side * LANES : side;
    const int width = spread & ACROSS ? side * LANES : side;
    const int lines = (height * width * item + LINE - 1) / LINE;
    const Grid to = {target->base, target->rows, NULL};
    const Grid from = {source->base + source->rows[0], NULL, source->columns};
    for (int64_t r = 0; r < rows; r += height) {
        if (r > rows - height) r = rows - height;
        for (int64_t c = 0; c < columns; c += width) {
            if (c > columns - width) c = columns - width;
            if (ahead) prefetch_lines(ahead, lines);
            char *corner = to.base + c * item;
            const char *start = from.base + r * item;
            if (spread == BOTH) transpose_full_block(corner, to.rows + r, start, from.columns + c, item);
            else transpose_block(corner, to.rows + r, start, from.columns + c, item, spread);
        }
    }
}

INLINE void transpose_items(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                            Prefetch *ahead, int item) {
    if (LANES > 1 && columns * item >= VECTOR_BYTES && rows * item >= VECTOR_BYTES && !ndcore_tune[0])
        transpose_blocks(target, source, rows, columns, ahead, item, BOTH);
    else if (LANES > 1 && columns * item >= VECTOR_BYTES && (ndcore_tune[0] == 2 || rows * item < VECTOR_BYTES))
        transpose_blocks(target, source, rows, columns, ahead, item, ACROSS);
    else if (LANES > 1 && rows * item >= VECTOR_BYTES)
        transpose_blocks(target, source, rows, columns, ahead, item, DOWN);
    else
        transpose_blocks(target, source, rows, columns, ahead, item, ALONE);
}

static void transpose(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                      int64_t item, Prefetch *ahead) {
    if (item == 1) transpose_items(target, source, rows, columns, ahead, 1);
    else if (item == 2) transpose_items(target, source, rows, columns, ahead, 2);
    else if (item == 4) transpose_items(target, source, rows, columns, ahead, 4);
    else transpose_items(target, source, rows, columns, ahead, 8);
}
