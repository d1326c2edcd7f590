/* Changes the byte order of numbers: as a pass, along any strides, or in the items of a grid. */

INLINE uint32_t swapped32(uint32_t x) {
    return x << 24 | (x & 0xFF00) << 8 | (x >> 8 & 0xFF00) | x >> 24;
}

#define SWAPPING(size, Type, value) \
    MAP(swap##size, Type, Type, value) \
    static void swap_strided##size(char *target, int64_t target_stride, const char *source, \
                                   int64_t source_stride, int64_t count) { \
        UNROLLED_BY_4 for (int64_t k = 0; k < count; k++) { \
            const Type x = (Type)load_word(source + k * source_stride, size), y = (Type)(value); \
            memcpy(target + k * target_stride, &y, size); \
        } \
    }
SWAPPING(2, uint16_t, x << 8 | x >> 8)
SWAPPING(4, uint32_t, swapped32(x))
SWAPPING(8, uint64_t, (uint64_t)swapped32((uint32_t)x) << 32 | swapped32(x >> 32))

#if HAS_SIMD
INLINE void shuffle_word(char *target, const char *source, Vector order, int word) {
    if (word == 16) store_lane(target, shuffle_u8(load_lane(source), order), 0);
    else store(target, shuffle_u8(load(source), order));
}

INLINE void swap_grid_by(const Grid target, const Grid source, int64_t rows, int64_t columns,
                         int64_t item, Vector order, int word) {
    for (int64_t r = 0; r < rows; r++) {
        for (int64_t c = 0; c < columns; c++) {
            const char *const from = source.base + source.rows[r] + source.columns[c];
            char *const to =
                target.base + target.rows[r] + (target.columns ? target.columns[c] : c * item);
            for (int64_t at = 0; at < item - word; at += word)
                shuffle_word(to + at, from + at, order, word);
            shuffle_word(to + item - word, from + item - word, order, word);
        }
    }
}

/* As move_grid, for items of at least 16 bytes, with the bytes of each number of `size` swapped. */
static void swap_grid(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                      int64_t item, int64_t size) {
    static const char places[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Vector order = bit_xor(load_lane(places), splat_u8((int)size - 1));
    if (item < VECTOR_BYTES) swap_grid_by(*target, *source, rows, columns, item, order, 16);
    else swap_grid_by(*target, *source, rows, columns, item, order, VECTOR_BYTES);
}
#endif
