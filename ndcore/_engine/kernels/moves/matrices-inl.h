/* Transposes a Matrix of items of 1, 2, 4 or 8 bytes. Its rows and columns each have one stride,
 * and so need no tables. */

/* Writes one line of each of a square's worth of rows, reading the source a lane at a time. */
INLINE void transpose_line(const Matrix *m, int64_t r, int64_t c, int rows_ahead, int item) {
    const int side = SQUARE_BYTES / item;
    const char *const from = m->source + c * m->source_stride + r * item;
    char *const to = m->target + r * m->target_stride + c * item;
    Vector v[LINE_VECTORS][SQUARE_BYTES];
    int64_t lanes[LANES];
    UNROLL(lane, LANES) lanes[lane] = lane * side * m->source_stride;
    UNROLL(part, LINE_VECTORS) {
        UNROLL(k, side)
            v[part][k] = load_lanes(from + (part * side * LANES + k) * m->source_stride, lanes, 1);
        transpose_lanes(v[part], item);
    }
    UNROLL(k, side) {
        char *const line = to + k * m->target_stride;
        UNROLL(part, LINE_VECTORS) store(line + part * VECTOR_BYTES, v[part][k]);
        if (rows_ahead) prefetch_near((uintptr_t)line + rows_ahead * m->target_stride);
    }
}

/* Where streamed rows do not start at a line, each line joins a vector to the one kept before. */
enum Alignment { NOT_STREAMED, ALIGNED_LINES, FIRST_RAGGED, LATER_RAGGED };

INLINE void write_part_of_line(char *at, Vector v, char *kept, int row, enum Alignment alignment) {
    if (alignment == NOT_STREAMED) store(at, v);
    if (alignment == ALIGNED_LINES) stream_in_turn(at, v);
#ifdef FOR_AVX512
    const int early = (int)((uintptr_t)at % LINE);
    if (alignment == FIRST_RAGGED) store(at, v);
    if (alignment == LATER_RAGGED)
        stream(at - early, align_bytes(load(kept + row * LINE), v, early));
    if (alignment >= FIRST_RAGGED) store(kept + row * LINE, v);
#endif
}

/* Writes one line of each of a vector's worth of rows. */
INLINE void transpose_to_lines(const Matrix *m, int64_t r, int64_t c, int64_t ahead, char *kept,
                               int item, enum Alignment alignment) {
    const int side = SQUARE_BYTES / item;
    const char *from = m->source + c * m->source_stride + r * item;
    Vector v[LINE / SQUARE_BYTES][SQUARE_BYTES], parts[LINE_VECTORS][LANES];
    UNROLL(square, LINE / SQUARE_BYTES) {
        UNROLL(k, side) {
            const char *const at = from + (square * side + k) * m->source_stride;
            v[square][k] = load(at);
            if (alignment != NOT_STREAMED) prefetch_line((uintptr_t)at + ahead);
        }
        transpose_lanes(v[square], item);
    }
    UNROLL(k, side) {
        UNROLL(part, LINE_VECTORS) join_rows(parts[part], v + part * LANES, k);
        UNROLL(lane, LANES) UNROLL(part, LINE_VECTORS) {
            const int row = lane * side + k;
            char *const at = m->target + (r + row) * m->target_stride + c * item;
            write_part_of_line(at + part * VECTOR_BYTES, parts[part][lane], kept, row, alignment);
        }
    }
}

INLINE int is_near_multiple(int64_t stride, int of) { return (uint64_t)(stride + 16) % of <= 32; }

/* Transposes the rows from `top`, in the columns from `left` to `right`, a line at a time. */
INLINE void transpose_along(const Matrix *m, int64_t top, int64_t left, int64_t right,
                            int loads_vectors, int rows_ahead, int item) {
    for (int64_t next = left; next < right; next += LINE / item) {
        const int64_t c = smaller(larger(next, 0), m->columns - LINE / item);
        if (loads_vectors) transpose_to_lines(m, top, c, 0, NULL, item, NOT_STREAMED);
        else transpose_line(m, top, c, rows_ahead, item);
    }
}

/* Narrow vectors of wide items have the registers to load whole vectors of the source. */
INLINE void transpose_strip(const Matrix *m, int64_t left, int64_t right, int fetches, int item) {
    const int side = SQUARE_BYTES / item;
    int64_t top = 0;
    if (LANES == 2 && item >= 4) {
        if (m->source_stride % VECTOR_BYTES == 0 && (uintptr_t)m->source & SQUARE_BYTES)
            transpose_along(m, 0, left, right, 0, 0, item), top = side;
        for (; top + 2 * side <= m->rows; top += 2 * side)
            transpose_along(m, top, left, right, 1, 0, item);
    }
    for (; top < m->rows; top += side)
        transpose_along(m, smaller(top, m->rows - side), left, right, 0, fetches * side, item);
}

/* Each column holds a line of the source in the first cache until all its lanes are read. Lines
 * that lie a round distance apart share few sets of the cache, so a strip then has few columns. */
INLINE void transpose_matrix_sized(const Matrix m, int fetches, int item) {
    const int width = LINE / item;
    int64_t strip = m.columns + width;
    if (is_near_multiple(m.source_stride, 512))
        strip = larger(width, is_near_multiple(m.source_stride, 2048) ? 16 : 32);
    const int aligns = m.target_stride % VECTOR_BYTES == 0 && m.columns > width;
    const int64_t early = aligns ? items_late(m.target, m.target_stride, item) : 0;
    for (int64_t left = -early; left < m.columns; left += strip)
        transpose_strip(&m, left, smaller(left + strip, m.columns), fetches, item);
}

/* Where each row of the target gets only a few stores, the CPU does not fetch the next in time. */
static void transpose_matrix(const Matrix *m, int64_t item) {
    if (LINE_VECTORS == 1 || m->columns * item == LINE)
        WITH_SIZE_TO_8(item, transpose_matrix_sized, *m, 1);
    else WITH_SIZE_TO_8(item, transpose_matrix_sized, *m, 0);
}

/* Goes through squares of a line a side, along their diagonals. Each line is then wanted only once,
 * and however round the strides are, no square shares the cache's sets with the one before. */
INLINE void transpose_diagonals_sized(const Matrix m, int item) {
    const int side = LINE / item, height = VECTOR_BYTES / item;
    const int64_t top = -items_late(m.source, m.source_stride, item);
    const int64_t left = -items_late(m.target, m.target_stride, item);
    for (int64_t first = left; first < m.columns; first += side) {
        for (int64_t down = top, across = first; down < m.rows; down += side) {
            const int64_t r = smaller(larger(down, 0), m.rows - side);
            const int64_t c = smaller(larger(across, 0), m.columns - side);
            across = across + side < m.columns ? across + side : left;
            const uintptr_t next = (uintptr_t)m.source + (r + side) * item;
            /* Prefetching more lines than these costs more than it saves. */
            if (side <= 4 * LANES)
                UNROLL(k, side) prefetch_near(next + (across + k) * m.source_stride);
            UNROLL(part, LINE_VECTORS)
                transpose_to_lines(&m, r + part * height, c, 0, NULL, item, NOT_STREAMED);
        }
    }
}

/* The rows must fill a line too. */
static void transpose_diagonals(const Matrix *m, int64_t item) {
    WITH_SIZE_TO_8(item, transpose_diagonals_sized, *m);
}

/* ---- Streaming whole lines of the target from registers */

/* Writes the columns from `first` up to `stop`, in strips that each go down all the rows. */
INLINE void stream_strips(const Matrix m, int64_t first, int64_t stop, int64_t strip, char *kept,
                          int item, enum Alignment alignment) {
    const int height = VECTOR_BYTES / item, width = LINE / item;
    /* With such a stride, the next strip would not stay in the cache until it is wanted. */
    const int64_t ahead = m.source_stride % 2048 ? strip * m.source_stride : 4 * LINE;
    for (int64_t left = first; left < stop; left += strip) {
        const int64_t right = smaller(left + strip, stop);
        for (int64_t top = 0; top < m.rows; top += height) {
            const int64_t r = smaller(top, m.rows - height);
            for (int64_t c = left; c < right; c += width)
                transpose_to_lines(&m, r, c, ahead, kept + top * LINE, item, alignment);
        }
    }
}

INLINE void store_columns(Matrix m, int64_t first, int64_t stop, int item) {
    m.target += first * item, m.source += first * m.source_stride, m.columns = stop - first;
    transpose_matrix(&m, item);
}

INLINE void stream_matrix_sized(const Matrix m, int64_t strip, char *kept, int item) {
    const int width = LINE / item;
    const int is_ragged = m.target_stride % LINE || (uintptr_t)m.target % item;
    const int64_t head = is_ragged ? 0 : (int64_t)(-(uintptr_t)m.target % LINE) / item;
    const int64_t stop = m.columns - (m.columns - head) % width;
    if (!is_ragged) {
        if (head) store_columns(m, 0, width, item);
        stream_strips(m, head, stop, strip, kept, item, ALIGNED_LINES);
        if (stop < m.columns) store_columns(m, m.columns - width, m.columns, item);
    } else if (LINE_VECTORS == 1) {
        stream_strips(m, 0, width, width, kept, item, FIRST_RAGGED);
        stream_strips(m, width, stop, strip, kept, item, LATER_RAGGED);
        store_columns(m, stop - width, m.columns, item);
    } else {
        transpose_matrix(&m, item);
    }
}

/* Takes `strip` columns at a time. The rows must fill a line. `kept` has a line for each row, and
 * LINE more. */
static void stream_matrix(const Matrix *m, int64_t item, int64_t strip, char *kept) {
    WITH_SIZE_TO_8(item, stream_matrix_sized, *m, strip, kept);
}
