/* Loading, shuffling and storing a block with AVX2 or NEON. A window is a lane, and each half of a
 * block has windows of its own. AVX2 does the two halves at once, and NEON one after the other. */

#define BLOCK_BYTES 32    /* of one channel */
#define HALVES 2          /* of a block, which are shuffled apart */
#define PARTS (2 / LANES) /* vectors that hold those halves */

typedef struct {
    Vector masks[FUSED_CHANNELS];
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

INLINE Picker picker_at(const uint8_t *masks, int windows, int part) {
    Picker picker;
    EACH(k, FUSED_CHANNELS)
        picker.masks[k] = k < windows ? load(masks + k * BLOCK_BYTES + 16 * part) : zeros();
    return picker;
}

/* The masks themselves leave out the bytes that are not `kept`. */
INLINE Vector picked(const Picker *picker, const Vector *v, int windows, uint64_t kept) {
    Vector result = zeros();
    EACH(k, windows) result = pick(result, v[k], picker->masks[k]);
    return result;
}

INLINE Vector read_window(const char *at, const int64_t *starts, uint64_t loaded, int part) {
    return load_lanes(at, starts + part, 1);
}

#ifdef FOR_AVX2

INLINE Vector read_plane(const char *at, uint64_t loaded, int size) {
    return size == 4 ? load(at) : load_integers(at, size, 0);
}
INLINE Vector backwards(Vector v, int block) {
    return _mm256_permutevar8x32_epi32(v, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));
}
INLINE void write_plane(char *at, Vector v, uint64_t stored, int bytes) {
    const int64_t low = _mm_cvtsi128_si64(_mm256_castsi256_si128(v));
    if (bytes == 8) memcpy(at, &low, 8);
    else if (bytes == 16) store_lane(at, v, 0);
    else store(at, v);
}

/* Vector k of a run that has the low lanes of `count` vectors, and then their high lanes. */
INLINE Vector in_order(const Vector *v, int count, int k) {
    if (2 * k + 1 < count) return _mm256_permute2x128_si256(v[2 * k], v[2 * k + 1], 0x20);
    if (2 * k < count) return count == 1 ? v[0] : _mm256_blend_epi32(v[2 * k], v[0], 0xF0);
    return _mm256_permute2x128_si256(v[2 * k - count], v[2 * k + 1 - count], 0x31);
}

/* The low lanes hold the first half of the `bytes`, and the high lanes the second. */
INLINE void write_pixels(char *at, const Vector *v, const uint64_t *stored, int bytes) {
    if (bytes == 16) {
        store_lane(at, order_halves(v[0]), 0);
    } else if (bytes == 24) {
        const Vector both =
            _mm256_permutevar8x32_epi32(v[0], _mm256_setr_epi32(0, 1, 2, 4, 2, 4, 5, 6));
        store_lane(at, both, 0), store_lane(at + 8, both, 1);
    } else if (bytes == 48) {
        store_lane(at, v[0], 0), store_lane(at + 16, v[1], 0), store_lane(at + 24, v[0], 1);
        write_plane(at + 40, _mm256_permute4x64_epi64(v[1], 2), 0, 8);
    } else {
        EACH(k, bytes / 32) store(at + 32 * k, in_order(v, bytes / 32, k));
    }
}

INLINE void stream_pixels(char *at, const Vector *v, int count) {
    EACH(k, count) stream(at + 32 * k, in_order(v, count, k));
}

#else

INLINE Vector read_plane(const char *at, uint64_t loaded, int size) {
    uint64_t bytes = 0;
    if (size == 4) return load(at);
    memcpy(&bytes, at, 4 * size);
    const uint16x4_t words =
        size == 1 ? vget_low_u16(vmovl_u8(vcreate_u8(bytes))) : vcreate_u16(bytes);
    return vreinterpretq_u8_u32(vmovl_u16(words));
}
INLINE Vector backwards(Vector v, int block) {
    const Vector pairs = vreinterpretq_u8_u32(vrev64q_u32(vreinterpretq_u32_u8(v)));
    return vextq_u8(pairs, pairs, 8);
}
INLINE void write_plane(char *at, Vector v, uint64_t stored, int bytes) {
    const uint32_t first = vgetq_lane_u32(vreinterpretq_u32_u8(v), 0);
    const uint32_t third = vgetq_lane_u32(vreinterpretq_u32_u8(v), 2);
    if (bytes >= 16) store(at, v);
    else if (bytes >= 8) vst1_u8((uint8_t *)at, vget_low_u8(v));
    if (bytes == 4) memcpy(at, &first, 4);
    if (bytes == 12) memcpy(at + 8, &third, 4);
}
INLINE void write_pixels(char *at, const Vector *v, const uint64_t *stored, int bytes) {
    EACH(k, (bytes + 15) / 16) write_plane(at + 16 * k, v[k], 0, bytes - 16 * k);
}
INLINE void stream_pixels(char *at, const Vector *v, int count) {
    EACH(k, count) stream(at + 16 * k, v[k]);
}

#endif
