/* The primitives that are written once, over those of the instruction set that includes this.
 *
 * A Vector is LANES lanes of 16 bytes, Floats is as many bytes of float32, and a Half is half as
 * many. A suffix names the elements: i16 is signed, u8 unsigned, f32 a float. Arguments that give a
 * size, a lane or a choice must be constants. tests/engine/primitives.c defines every primitive by
 * a plain loop. Those that move elements are drawn here for two lanes:
 *
 *   zip_low(a, b, 4)        a0 b0 a1 b1 | a4 b4 a5 b5     zip_high takes the other elements
 *   pack_i32_to_i16(a, b)   a0..a3 b0..b3 | a4..a7 b4..b7   every pack saturates
 *   order_packed(v, 8)      v0 v2 | v1 v3                 undoes the order that one pack leaves
 *   order_packed(v, 4)      v0 v4 v1 v5 | v2 v6 v3 v7     and that two rounds of packs leave
 *   order_for_zip           is its inverse, after which as many rounds of zips keep the order
 *   zip_halves(a, b)        a0 b0 | a1 b1                 in elements of 8 bytes
 *   exchange_lanes(v)       a0 | a1, b0 | b1  ->  a0 | b0, a1 | b1
 *   shuffle_u8(v, m)        v[m0] v[m1] ...               within each lane
 *   pick(v, w, m)           w[m0] w[m1] ...               but v's own byte where m has SKIP_BYTE
 *
 * `pick` looks within a window: a lane, or with AVX-512 the whole vector. The bytes of v that it
 * replaces must be zero. */

#define HAS_SIMD 1
#define IF_SIMD(value) (value)
#define VECTOR_BYTES (16 * LANES)
#define WINDOW_BYTES (VECTOR_BYTES / WINDOWS)
#define FLOATS (VECTOR_BYTES / 4) /* A vector holds this many. */

/* This repeats one window through the vector, and the next loads each from its own offset. */
INLINE Vector load_window(const void *at) { return WINDOWS == 1 ? load(at) : load_lane(at); }
INLINE Vector load_windows(const void *base, const int64_t *offsets) {
    return WINDOWS == 1 ? load((const char *)base + offsets[0]) : load_lanes(base, offsets, 1);
}

#ifndef FOR_AVX512
INLINE Vector load_partial(const void *at, int64_t bytes) {
    char padded[VECTOR_BYTES] = {0};
    memcpy(padded, at, (size_t)bytes);
    return load(padded);
}
INLINE void store_partial(void *at, Vector v, int64_t bytes) { memcpy(at, &v, (size_t)bytes); }
#endif

INLINE Floats load_f16(const void *at) { return f32_from_f16(load_half(at)); }
INLINE Floats load_bf16(const void *at) {
    return as_floats(shift_left_u32(load_as_i32(at, 2, 0), 16));
}

/* The product is rounded before the addition, as it is on a CPU that cannot fuse the two. */
INLINE Floats scale_f32(Floats x, Floats scale, Floats offset) {
    return add_f32(mul_f32(x, scale), offset);
}

/* This is scalar.h's bfloat16_of, but each result is a high half. The next takes any NaN. */
INLINE Vector round_to_bf16(Floats x) {
    const Vector is_odd = bit_and(shift_right_u32(as_bits(x), 16), splat_u32(1));
    return add_i32(add_i32(as_bits(x), splat_u32(0x7FFF)), is_odd);
}
INLINE Vector round_any_to_bf16(Floats x) {
    const Vector quiet = bit_or(as_bits(x), splat_u32(FLOAT_QUIET_NAN));
    return as_bits(if_nan(x, as_floats(quiet), as_floats(round_to_bf16(x))));
}

INLINE Vector pack_i32_to_16(Vector a, Vector b, int is_signed) {
    return is_signed ? pack_i32_to_i16(a, b) : pack_i32_to_u16(a, b);
}

/* Saturates 4 / size vectors of int32 into one vector of integers of that size, in order. */
INLINE Vector narrow_i32(const Vector *v, int size, int is_signed) {
    if (size == 4) return v[0];
    if (size == 2) return order_packed(pack_i32_to_16(v[0], v[1], is_signed), 8);
    const Vector low = pack_i32_to_i16(v[0], v[1]), high = pack_i32_to_i16(v[2], v[3]);
    return order_packed(is_signed ? pack_i16_to_i8(low, high) : pack_i16_to_u8(low, high), 4);
}

/* Puts the bytes of four vectors side by side, within lanes: a0 b0 c0 d0 a1 b1 c1 d1 ... */
INLINE void zip_four_u8(Vector *zipped, const Vector *v) {
    const Vector a = zip_low(v[0], v[1], 1), b = zip_low(v[2], v[3], 1);
    const Vector c = zip_high(v[0], v[1], 1), d = zip_high(v[2], v[3], 1);
    zipped[0] = zip_low(a, b, 2), zipped[1] = zip_high(a, b, 2);
    zipped[2] = zip_low(c, d, 2), zipped[3] = zip_high(c, d, 2);
}

/* Zipping vector k with vector k + side / 2, log2(side) times over, transposes each lane's square:
 *   a0 a1 a2 a3      a0 c0 a1 c1      a0 b0 c0 d0
 *   b0 b1 b2 b3  ->  a2 c2 a3 c3  ->  a1 b1 c1 d1
 *   c0 c1 c2 c3      b0 d0 b1 d1      a2 b2 c2 d2
 *   d0 d1 d2 d3      b2 d2 b3 d3      a3 b3 c3 d3 */
INLINE void transpose_lanes(Vector *v, int item) {
    const int side = 16 / item, rounds = item == 1 ? 4 : item == 2 ? 3 : item == 4 ? 2 : item == 8;
    UNROLL(round, rounds) {
        /* Clang would make a plain copy back from one array a memcpy, and keep both in memory. */
        Vector low[8], high[8];
        UNROLL(k, side / 2) {
            low[k] = zip_low(v[k], v[k + side / 2], item);
            high[k] = zip_high(v[k], v[k + side / 2], item);
        }
        UNROLL(k, side / 2) v[2 * k] = low[k], v[2 * k + 1] = high[k];
    }
}
