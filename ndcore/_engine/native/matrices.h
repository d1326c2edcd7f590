/* Transposing a matrix whose rows and columns each have one stride, and so need no tables. */

/* The source's lines are read a lane at a time, so they must stay in the first cache meanwhile. */
INLINE void matrix_loop(const Matrix m, int item) {
    const int side = SQUARE_BYTES / item, width = side * LANES;
    int64_t lanes[LANES];
    UNROLLED for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane * side * m.source_stride;
    for (int64_t r = 0; r < m.rows; r += side) {
        if (r > m.rows - side) r = m.rows - side;
        for (int64_t c = 0; c < m.columns; c += width) {
            if (c > m.columns - width) c = m.columns - width;
            const char *const from = m.source + c * m.source_stride + r * item;
            char *const to = m.target + r * m.target_stride + c * item;
            Vector v[SQUARE_BYTES];
            UNROLLED for (int k = 0; k < side; k++) v[k] = load_lanes(from + k * m.source_stride, lanes, 1);
            transpose_lanes(v, item);
            UNROLLED for (int k = 0; k < side; k++) {
                store(to + k * m.target_stride, v[k]);
                /* The target's runs are too short for the CPU to fetch the next rows by itself. */
                prefetch_near((uintptr_t)to + (k + side) * m.target_stride);
            }
        }
    }
}

static void transpose_matrix(const Matrix *m, int64_t item) {
    if (item == 1) matrix_loop(*m, 1);
    else if (item == 2) matrix_loop(*m, 2);
    else if (item == 4) matrix_loop(*m, 4);
    else matrix_loop(*m, 8);
}

/* ---- Streaming whole lines of the target from registers */

#define LINE_VECTORS (LINE / VECTOR_BYTES)

/* Where rows do not start at a line, each line joins a vector to the one that was kept before it. */
enum Lines { ALIGNED_LINES, FIRST_RAGGED, LATER_RAGGED };

INLINE void write_line(char *at, const Vector *parts, char *kept, enum Lines lines) {
    if (lines == ALIGNED_LINES) {
        UNROLLED for (int k = 0; k < LINE_VECTORS; k++) stream(at + k * VECTOR_BYTES, parts[k]);
        return;
    }
#ifdef FOR_AVX512
    const int early = (int)((uintptr_t)at % LINE);
    if (lines == FIRST_RAGGED) store(at, parts[0]);
    else stream(at - early, joined(load(kept), parts[0], early));
    store(kept, parts[0]);
#endif
}

/* One line of each of a vector's worth of rows. */
INLINE void line_block(const Matrix *m, int64_t r, int64_t c, int64_t ahead, char *kept, int item,
                       enum Lines lines) {
    const int side = SQUARE_BYTES / item;
    const char *from = m->source + c * m->source_stride + r * item;
    Vector v[LINE / SQUARE_BYTES][SQUARE_BYTES];
    UNROLLED for (int square = 0; square < LINE / SQUARE_BYTES; square++) {
        UNROLLED for (int k = 0; k < side; k++) {
            const char *const at = from + (square * side + k) * m->source_stride;
            v[square][k] = load(at);
            prefetch_line((uintptr_t)at + ahead);
        }
        transpose_lanes(v[square], item);
    }
    UNROLLED for (int k = 0; k < side; k++) {
        Vector rows[LINE_VECTORS][LANES], parts[LINE_VECTORS];
        UNROLLED for (int part = 0; part < LINE_VECTORS; part++) {
            UNROLLED for (int lane = 0; lane < LANES; lane++) rows[part][lane] = v[part * LANES + lane][k];
            exchange_lanes(rows[part]);
        }
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            const int row = lane * side + k;
            UNROLLED for (int part = 0; part < LINE_VECTORS; part++) parts[part] = rows[part][lane];
            write_line(m->target + (r + row) * m->target_stride + c * item, parts,
                       kept + row * LINE, lines);
        }
    }
}

/* The columns from `first` up to `stop`, in strips that each go down all the rows. */
INLINE void stream_strips(const Matrix m, int64_t first, int64_t stop, int64_t strip, char *kept,
                          int item, enum Lines lines) {
    const int height = VECTOR_BYTES / item, width = LINE / item;
    /* With such a stride, the next strip would not stay in the cache until it is wanted. */
    const int64_t ahead = m.source_stride % 2048 ? strip * m.source_stride : 4 * LINE;
    for (int64_t left = first; left < stop; left += strip) {
        const int64_t right = left + strip < stop ? left + strip : stop;
        for (int64_t top = 0; top < m.rows; top += height) {
            const int64_t r = top < m.rows - height ? top : m.rows - height;
            for (int64_t c = left; c < right; c += width)
                line_block(&m, r, c, ahead, kept + top * LINE, item, lines);
        }
    }
}

INLINE void store_columns(Matrix m, int64_t first, int64_t stop, int item) {
    m.target += first * item, m.source += first * m.source_stride, m.columns = stop - first;
    transpose_matrix(&m, item);
}

INLINE void stream_items(const Matrix m, int64_t strip, char *kept, int item) {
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

static void stream_matrix(const Matrix *m, int64_t item, int64_t strip, char *kept) {
    if (item == 1) stream_items(*m, strip, kept, 1);
    else if (item == 2) stream_items(*m, strip, kept, 2);
    else if (item == 4) stream_items(*m, strip, kept, 4);
    else stream_items(*m, strip, kept, 8);
}
