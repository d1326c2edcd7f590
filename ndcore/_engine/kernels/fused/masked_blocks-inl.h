/* Loads, shuffles and stores a block with AVX-512, under the names of lane_blocks-inl.h. A window
 * is a whole vector, and masks keep every access inside the block, which may be only one pixel. */

#define BLOCK_BYTES 64 /* A block has at most this much of each channel. */
#define HALVES 1       /* A block is shuffled whole. */
#define PARTS 1        /* One vector holds it. */

typedef struct {
    Vector index;
    __mmask64 is_far; /* These bytes are in the third or fourth window. */
} Picker;

/* `places` has the offset of each byte in the windows, taken as one run. */
INLINE void set_picker(uint8_t *masks, const uint8_t *places, int windows) {
    memcpy(masks, places, BLOCK_BYTES);
}

INLINE void load_picker(Picker *picker, const uint8_t *masks, int windows, int part) {
    *picker = (Picker){load(masks), _mm512_movepi8_mask(load(masks))};
}

/* The bytes that are not `kept` are 0. */
INLINE Vector pick_from(const Picker *picker, const Vector *v, int windows, uint64_t kept) {
    const Vector index = picker->index;
    if (windows == 1) return _mm512_maskz_permutexvar_epi8(kept, index, v[0]);
    const Vector first = _mm512_maskz_permutex2var_epi8(kept, v[0], index, v[1]);
    if (windows == 2) return first;
    const __mmask64 is_far = picker->is_far & kept;
    if (windows == 3) return _mm512_mask_permutexvar_epi8(first, is_far, index, v[2]);
    return _mm512_mask_mov_epi8(first, is_far, _mm512_permutex2var_epi8(v[2], index, v[3]));
}

INLINE Vector read_window(const char *at, const int64_t *starts, uint64_t loaded, int part) {
    return _mm512_maskz_loadu_epi8(loaded, at + starts[0]);
}

/* Reads a block of a plane, with each number in the low bytes of a 32-bit element. */
INLINE Vector read_plane(const char *at, uint64_t loaded, int size) {
    if (size == 1) return _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8((__mmask16)loaded, at));
    if (size == 2) return _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi8((__mmask32)loaded, at));
    return _mm512_maskz_loadu_epi8(loaded, at);
}

INLINE Vector reverse_block(Vector v, int block) {
    const Vector up = _mm512_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
    return _mm512_permutexvar_epi32(sub_i32(splat_u32(block), up), v);
}

/* A whole block would fill the vector's low `bytes`. */
INLINE void write_plane(char *at, Vector v, uint64_t stored, int bytes) {
    if (bytes <= 16) _mm_mask_storeu_epi8(at, (__mmask16)stored, _mm512_castsi512_si128(v));
    else if (bytes <= 32) _mm256_mask_storeu_epi8(at, (__mmask32)stored, low_half(v));
    else _mm512_mask_storeu_epi8(at, stored, v);
}

/* A whole block would fill `bytes` of these vectors. */
INLINE void write_pixels(char *at, const Vector *v, const uint64_t *stored, int bytes) {
    UNROLL(k, (bytes + 63) / 64) write_plane(at + 64 * k, v[k], stored[k], bytes - 64 * k);
}

INLINE Vector in_order(const Vector *v, int count, int k) { return v[k]; }
