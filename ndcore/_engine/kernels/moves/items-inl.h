/* Moves items of any size one by one, by strides or by tables of offsets. */

#define LIBRARY_BYTES 384 /* From here on, a call of memcpy pays for itself. */

/* Compilers would split a memcpy of 32 bytes or more into lanes. */
INLINE void move_word(char *target, const char *source, int word) {
    if (HAS_SIMD && word >= VECTOR_BYTES) {
        UNROLL(k, word / VECTOR_BYTES)
            store(target + k * VECTOR_BYTES, load(source + k * VECTOR_BYTES));
#if HAS_SIMD
    } else if (2 * word == VECTOR_BYTES) {
        store_half(target, load_half(source));
#endif
    } else {
        memcpy(target, source, word);
    }
}

/* Between 2 KB and the size of the second cache, glibc copies with one x86 instruction. Where the
 * two sides are not aligned alike that is slower than a loop, and on a Zen up to 17 times. */
static void move_long(char *target, const char *source, int64_t bytes) {
#if HAS_SIMD && defined(ON_X86)
    if (bytes > 2048 && bytes <= 1 << 20 && ((uintptr_t)target - (uintptr_t)source) % 32) {
        move_word(target, source, LINE);
        for (int64_t at = LINE - (int64_t)((uintptr_t)target % LINE); at < bytes - LINE; at += LINE)
            move_word(target + at, source + at, LINE);
        move_word(target + bytes - LINE, source + bytes - LINE, LINE);
        return;
    }
#endif
    memcpy(target, source, bytes);
}

/* An item is one word, or words of which the last overlaps the one before. */
INLINE void move_item(char *target, const char *source, int64_t item, int word, int is_exact) {
    if (word < LINE) {
        move_word(target, source, word);
        if (!is_exact && (word < 32 || item > word))
            move_word(target + item - word, source + item - word, word);
    } else if (item < LIBRARY_BYTES) {
        for (int64_t k = 0; k < item - LINE; k += LINE) move_word(target + k, source + k, LINE);
        move_word(target + item - LINE, source + item - LINE, LINE);
    } else {
        move_long(target, source, item);
    }
}

/* Calls a loop with two more arguments: the word that moves an item, and whether it is the item. */
#define WITH_WORD(item, loop, ...) \
    (item <= 16 && !(item & (item - 1)) ? WITH_SIZE_TO_16(item, loop, __VA_ARGS__, 1) \
     : item == 3 ? loop(__VA_ARGS__, 0, 2) \
     : item < 8 ? loop(__VA_ARGS__, 0, 4) \
     : item < 16 ? loop(__VA_ARGS__, 0, 8) \
     : item < 32 ? loop(__VA_ARGS__, 0, 16) \
     : item < LINE ? loop(__VA_ARGS__, 0, 32) \
     : loop(__VA_ARGS__, 0, LINE))

/* Item k of a line lies at offsets[k] if it is listed, and otherwise at k * stride. */
typedef struct {
    char *base;
    int is_listed;
    const int64_t *offsets;
    int64_t stride;
} Items;

INLINE char *item_at(Items items, int64_t k) {
    return items.base + (items.is_listed ? items.offsets[k] : k * items.stride);
}

INLINE void move_items(Items to, Items from, int64_t count, int64_t item, int is_exact, int word) {
    int64_t k = 0;
    for (; word < LINE && k + 4 <= count; k += 4) {
        UNROLL(j, 4) move_item(item_at(to, k + j), item_at(from, k + j), item, word, is_exact);
    }
    for (; k < count; k++) move_item(item_at(to, k), item_at(from, k), item, word, is_exact);
}

INLINE void move_spaced(Items to, Items from, int64_t count, int64_t item, int is_exact, int word) {
    if (is_exact && from.stride == 0 && to.stride == word && count * word >= LINE)
        fill_exactly(to.base, count * word, copies_of(from.base, word), word);
    else
        move_items(to, from, count, item, is_exact, word);
}

static void move_strided(char *target, int64_t target_stride, const char *source,
                         int64_t source_stride, int64_t count, int64_t item) {
    const Items to = {target, 0, NULL, target_stride};
    const Items from = {(char *)source, 0, NULL, source_stride};
    WITH_WORD(item, move_spaced, to, from, count, item);
}

INLINE void move_grid_by(const Grid target, const Grid source, int64_t rows, int64_t columns,
                         int64_t item, int is_exact, int word) {
    if (is_exact) item = word;
    for (int64_t r = 0; r < rows; r++) {
        char *const to = target.base + target.rows[r], *const from = source.base + source.rows[r];
#define MOVE_ROW(lists_target, lists_source) \
    move_items((Items){to, lists_target, target.columns, item}, \
               (Items){from, lists_source, source.columns, item}, columns, item, is_exact, word)
        if (!target.columns) MOVE_ROW(0, 1);
        else if (!source.columns) MOVE_ROW(1, 0);
        else MOVE_ROW(1, 1);
    }
}

static void move_grid(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                      int64_t item) {
    WITH_WORD(item, move_grid_by, *target, *source, rows, columns, item);
}
