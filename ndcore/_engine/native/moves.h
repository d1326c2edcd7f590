/* Moving items of any size one by one, and runs of bytes a line at a time. */

#define LIBRARY_BYTES 384 /* from here on, a call of memcpy pays for itself */

INLINE void move_line(char *target, const char *source) {
#ifdef LANES
    UNROLLED for (int k = 0; k < LINE; k += VECTOR_BYTES) store(target + k, load(source + k));
#else
    memcpy(target, source, LINE);
#endif
}

INLINE void move_word(char *target, const char *source, int word) {
#if defined(FOR_AVX2) || defined(FOR_AVX512)
    /* Compilers split a memcpy of this size in two. */
    if (word == 32) {
        _mm256_storeu_si256((__m256i *)target, _mm256_loadu_si256((const __m256i *)source));
        return;
    }
#endif
    memcpy(target, source, word);
}

/* An item is one word, or words of which the last overlaps the one before. */
INLINE void move_item(char *target, const char *source, int64_t item, int word, int is_exact) {
    if (word < LINE) {
        move_word(target, source, word);
        if (!is_exact) move_word(target + item - word, source + item - word, word);
    } else if (item < LIBRARY_BYTES) {
        for (int64_t at = 0; at < item - LINE; at += LINE) move_line(target + at, source + at);
        move_line(target + item - LINE, source + item - LINE);
    } else {
        memcpy(target, source, item);
    }
}

#define FOR_ITEM_SIZE(LOOP) \
    if (item == 4) LOOP(4, 1); \
    else if (item == 1) LOOP(1, 1); \
    else if (item == 2) LOOP(2, 1); \
    else if (item == 8) LOOP(8, 1); \
    else if (item == 16) LOOP(16, 1); \
    else if (item == 3) LOOP(2, 0); \
    else if (item < 8) LOOP(4, 0); \
    else if (item < 16) LOOP(8, 0); \
    else if (item <= 32) LOOP(16, 0); \
    else if (item < LINE) LOOP(32, 0); \
    else LOOP(LINE, 0)

/* Where short rows are adjacent, one store covers each, and the next overwrites its surplus. */
INLINE void spread_loop(char *target, int64_t target_stride, const char *source,
                        int64_t source_stride, int64_t rows, int64_t bytes, int item) {
    int64_t r = 0;
    if (target_stride == bytes && bytes <= LANE_BYTES) {
        for (; (rows - r) * bytes >= LANE_BYTES; r++)
            store_part(target + r * bytes, copies_of(source + r * source_stride, item), LANE_BYTES);
    }
    for (; r < rows; r++) {
        fill_exactly(target + r * target_stride, bytes, copies_of(source + r * source_stride, item),
                     item);
    }
}

static void spread(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                   int64_t rows, int64_t copies, int64_t item) {
    switch (item) {
#define WITH(size) \
    case size: spread_loop(target, target_stride, source, source_stride, rows, copies * size, size); break;
        WITH(1) WITH(2) WITH(4) WITH(8) WITH(16)
#undef WITH
    }
}

INLINE void strided_loop(char *target, int64_t target_stride, const char *source,
                         int64_t source_stride, int64_t count, int64_t item, int word,
                         int is_exact) {
    if (is_exact && source_stride == 0 && target_stride == word && count * word >= LINE) {
        fill_exactly(target, count * word, copies_of(source, word), word);
        return;
    }
    int64_t k = 0;
    for (; word < LINE && k + 4 <= count; k += 4) {
        UNROLLED for (int64_t next = 0; next < 4; next++)
            move_item(target + (k + next) * target_stride, source + (k + next) * source_stride,
                      item, word, is_exact);
    }
    for (; k < count; k++)
        move_item(target + k * target_stride, source + k * source_stride, item, word, is_exact);
}

static void move_strided(char *target, int64_t target_stride, const char *source,
                         int64_t source_stride, int64_t count, int64_t item) {
#define LOOP(word, is_exact) \
    strided_loop(target, target_stride, source, source_stride, count, item, word, is_exact)
    FOR_ITEM_SIZE(LOOP);
#undef LOOP
}

INLINE void listed_loop(char *target, const int64_t *restrict target_offsets, const char *source,
                        const int64_t *restrict source_offsets, int64_t count, int64_t item,
                        int word, int is_exact, int lists_target, int lists_source) {
#define MOVE(k) \
    move_item(target + (lists_target ? target_offsets[k] : (k) * item), \
              source + (lists_source ? source_offsets[k] : (k) * item), item, word, is_exact)
    int64_t k = 0;
    for (; word < LINE && k + 4 <= count; k += 4) {
        UNROLLED for (int64_t next = 0; next < 4; next++) MOVE(k + next);
    }
    for (; k < count; k++) MOVE(k);
#undef MOVE
}

INLINE void grid_loop(const Grid *written, const Grid *read, int64_t rows, int64_t columns,
                      int64_t item, int word, int is_exact) {
    const Grid target = {written->base, written->rows, written->columns};
    const Grid source = {read->base, read->rows, read->columns};
    if (is_exact) item = word;
    for (int64_t r = 0; r < rows; r++) {
        char *to = target.base + target.rows[r];
        const char *from = source.base + source.rows[r];
#define ROW(lists_target, lists_source) \
    listed_loop(to, target.columns, from, source.columns, columns, item, word, is_exact, \
                lists_target, lists_source)
        if (!target.columns) ROW(0, 1);
        else if (!source.columns) ROW(1, 0);
        else ROW(1, 1);
#undef ROW
    }
}

static void move_grid(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                      int64_t item) {
#define LOOP(word, is_exact) grid_loop(target, source, rows, columns, item, word, is_exact)
    FOR_ITEM_SIZE(LOOP);
#undef LOOP
}

/* Aligned with the target's lines, each with a prefetch. The two ends overlap the middle. */
static void move_run(char *target, const char *source, int64_t bytes, Prefetch *ahead) {
    if (bytes < LINE || (bytes >= LIBRARY_BYTES && ahead->runs == NULL)) {
        memcpy(target, source, bytes);
        return;
    }
    Prefetch local = *ahead;
    move_line(target, source);
    for (int64_t at = LINE - (int64_t)((uintptr_t)target % LINE); at < bytes - LINE; at += LINE) {
        prefetch_one(&local);
        move_line(target + at, source + at);
    }
    prefetch_one(&local);
    prefetch_one(&local);
    move_line(target + bytes - LINE, source + bytes - LINE);
    *ahead = local;
}

#ifdef LANES

INLINE void stream_line(char *target, const char *source) {
    UNROLLED for (int k = 0; k < LINE; k += VECTOR_BYTES) stream(target + k, load(source + k));
}

static void stream_run(char *target, const char *source, int64_t bytes, Prefetch *ahead,
                       Carry *carry) {
    int64_t at = (int64_t)(-(uintptr_t)target % LINE);
    if (carry->end != target || bytes < LINE) flush_carry(carry);
    if (bytes < LINE) {
        memcpy(target, source, bytes);
        return;
    }
    if (carry->end) move_line(carry->bytes + LINE, source);
    else if (at) memcpy(target, source, at);
    char *joined = carry->end ? target + at - LINE : NULL;
    const int64_t head = at;

    Prefetch local = *ahead;
    for (; at <= bytes - LINE; at += LINE) {
        prefetch_one(&local);
        stream_line(target + at, source + at);
    }
    prefetch_one(&local);
    *ahead = local;

    /* Last, when the stores that joined its two parts are done and a load need not wait. */
    if (joined) stream_line(joined, carry->bytes + head);
    carry->end = at < bytes ? target + bytes : NULL;
    if (at < bytes) move_line(carry->bytes, source + bytes - LINE);
}

#endif
