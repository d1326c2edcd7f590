/* Loads, shuffles and stores a block with AVX2 or NEON. A window is a lane, and each half of a
 * block has windows of its own. AVX2 does the two halves at once, and NEON one after the other. */

#define BLOCK_BYTES 32    /* A block has this much of each channel. */
#define HALVES 2          /* A block's halves are shuffled apart. */
#define PARTS (2 / LANES) /* This many vectors hold those halves. */

/* A picker makes one vector from the bytes of several windows. */
typedef struct {
    Vector masks[MAX_WINDOWS];
} Picker;

/* `places` has the offset of each byte in the windows of its half, taken as one run. */
INLINE void set_picker(uint8_t *restrict masks, const uint8_t *restrict places, int windows) {
    for (int window = 0; window < windows; window++, masks += BLOCK_BYTES) {
        for (int k = 0; k < BLOCK_BYTES; k++) {
            const uint8_t place = (uint8_t)(places[k] - 16 * window);
            masks[k] = place < 16 ? place : SKIP_BYTE;
        }
    }
}

INLINE void load_picker(Picker *picker, const uint8_t *masks, int windows, int part) {
    UNROLL(k, windows) picker->masks[k] = load(masks + k * BLOCK_BYTES + 16 * part);
}

/* The masks themselves leave out the bytes that are not `kept`. */
INLINE Vector pick_from(const Picker *picker, const Vector *v, int windows, uint64_t kept) {
    Vector result = zeros();
    UNROLL(k, windows) result = pick(result, v[k], picker->masks[k]);
    return result;
}

INLINE Vector read_window(const char *at, const int64_t *starts, uint64_t loaded, int part) {
    return load_lanes(at, starts + part, 1);
}

INLINE Vector read_plane(const char *at, uint64_t loaded, int size) {
    return size == 4 ? load(at) : load_as_i32(at, size, 0);
}

INLINE Vector reverse_block(Vector v, int block) { return reverse_u32(v); }

INLINE void write_plane(char *at, Vector v, uint64_t stored, int bytes) {
    if (bytes >= VECTOR_BYTES) store(at, v);
    else if (bytes == 16) store_lane(at, v, 0);
    else if (bytes == 12) memcpy(at, &v, 8), memcpy(at + 8, (char *)&v + 8, 4);
    else memcpy(at, &v, bytes);
}

/* Returns vector k of a run that has the low lanes of `count` vectors, and then their high lanes:
 *   a0 | a1, b0 | b1, c0 | c1  ->  a0 | b0, c0 | a1, b1 | c1 */
INLINE Vector in_order(const Vector *v, int count, int k) {
#ifdef FOR_AVX2
    if (2 * k + 1 < count) return _mm256_permute2x128_si256(v[2 * k], v[2 * k + 1], 0x20);
    if (2 * k < count) return count == 1 ? v[0] : _mm256_blend_epi32(v[2 * k], v[0], 0xF0);
    return _mm256_permute2x128_si256(v[2 * k - count], v[2 * k + 1 - count], 0x31);
#else
    return v[k];
#endif
}

/* With two lanes, the low ones hold the first half of the `bytes`, and the high ones the second. */
INLINE void write_pixels(char *at, const Vector *v, const uint64_t *stored, int bytes) {
#ifdef FOR_AVX2
    if (bytes == 16) {
        store_lane(at, order_packed(v[0], 8), 0);
    } else if (bytes == 24) {
        /* a b c . | d e f .  ->  a b c d | c d e f, which are stored so that they overlap */
        const Vector order = _mm256_setr_epi32(0, 1, 2, 4, 2, 4, 5, 6);
        const Vector both = _mm256_permutevar8x32_epi32(v[0], order);
        store_lane(at, both, 0), store_lane(at + 8, both, 1);
    } else if (bytes % 32) {
        /* Each half ends in 8 bytes. The second half overwrites the surplus of the first. */
        const int last = bytes / 32;
        UNROLL(k, last + 1) store_lane(at + 16 * k, v[k], 0);
        UNROLL(k, last) store_lane(at + bytes / 2 + 16 * k, v[k], 1);
        write_plane(at + bytes - 8, _mm256_permute4x64_epi64(v[last], 2), 0, 8);
    } else {
        UNROLL(k, bytes / 32) store(at + 32 * k, in_order(v, bytes / 32, k));
    }
#else
    UNROLL(k, (bytes + 15) / 16) write_plane(at + 16 * k, v[k], 0, bytes - 16 * k);
#endif
}
