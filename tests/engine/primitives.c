/* Defines each vector primitive by a plain loop, and compares the two on random and special bits.
 * test_simd.py compiles this with a level's HEADER. It prints the checks that fail. */

#include <stdio.h>

#include HEADER

#ifdef TARGET
BEGIN_TARGET(TARGET)
#endif

/* Operands have room for the 16 vectors of a transposed square, or a table of 256 bytes. */
typedef union {
    uint8_t u8[1024];
    int8_t i8[1024];
    uint16_t u16[512];
    int16_t i16[512];
    uint32_t u32[256];
    int32_t i32[256];
    uint64_t u64[128];
    float f32[256];
    double f64[128];
} Bits;

static Bits a, b, c, got;
static int failures;

#define V(bits, k) load(bits.u8 + (k) * VECTOR_BYTES)
#define A V(a, 0)
#define B V(b, 0)
#define X load_f32(a.u8)
#define Y load_f32(b.u8)
#define SIZE(type) (int)sizeof got.type[0]

/* After the action, each element k in the first bytes of `got` must be as expected. */
#define AFTER(action, bytes, type, expected) \
    do { \
        memset(&got, 0xA5, sizeof got); \
        action; \
        for (int k = 0; k < (bytes) / SIZE(type); k++) { \
            if (got.type[k] == (__typeof__(got.type[0]))(expected)) continue; \
            if (failures++ < 20) printf("line %d, element %d: %s\n", __LINE__, k, #action); \
            break; \
        } \
    } while (0)
#define CHECK(vector, type, expected) AFTER(store(&got, vector), VECTOR_BYTES, type, expected)
#define CHECK_HALF(half, type, expected) \
    AFTER(store_half(&got, half), VECTOR_BYTES / 2, type, expected)
#define CHECK_FLOATS(floats, bits) AFTER(store_f32(&got, floats), VECTOR_BYTES, u32, bits)

static void check_every_level(void) {
    CHECK(load(a.u8 + 1), u8, a.u8[k + 1]);
    CHECK(load_lane(a.u8 + 3), u8, a.u8[k % 16 + 3]);
    CHECK(splat_u64(a.u64[0]), u64, a.u64[0]);
    UNROLL(lane, VECTOR_BYTES / 16)
        AFTER(store_lane(&got, A, lane), 32, u8, k < 16 ? a.u8[16 * lane + k] : 0xA5);
}

#if HAS_SIMD

static int64_t clamp(double x, int64_t low, int64_t high) {
    return x != x ? 0 : x < low ? low : x > high ? high : (int64_t)x;
}

static void check_memory(int round) {
    static const int64_t offsets[8] = {5, 90, 33, 200, 71, 140, 2, 17};
    static _Alignas(LINE) char line[LINE];
    const int bytes = round % VECTOR_BYTES;
    CHECK(zeros(), u8, 0);
    CHECK(splat_u8(a.u8[0]), u8, a.u8[0]);
    CHECK(splat_u16(a.u16[0]), u16, a.u16[0]);
    CHECK(splat_u32(a.u32[0]), u32, a.u32[0]);
    CHECK_FLOATS(splat_f32(1.5f), 0x3FC00000);
    CHECK_FLOATS(as_floats(A), a.u32[k]);
    CHECK(as_bits(X), u32, a.u32[k]);
    CHECK((stream(line, A), finish_streaming(), load(line)), u8, a.u8[k]);
    CHECK(load_lanes((char *)&a, offsets, 2), u8, a.u8[offsets[k / 16 * 2] + k % 16]);
    CHECK(load_window(&a), u8, a.u8[k % WINDOW_BYTES]);
    CHECK(load_windows(&a, offsets), u8, a.u8[offsets[k / WINDOW_BYTES] + k % WINDOW_BYTES]);
    CHECK(load_partial(&a, bytes), u8, k < bytes ? a.u8[k] : 0);
    AFTER(store_partial(&got, A, bytes), VECTOR_BYTES, u8, k < bytes ? a.u8[k] : 0xA5);
    CHECK_HALF(high_half(A), u8, a.u8[VECTOR_BYTES / 2 + k]);
    CHECK_HALF(load_half(a.u8 + 1), u8, a.u8[k + 1]);
    AFTER(store(&got, from_half(load_half(&a))), VECTOR_BYTES / 2, u8, a.u8[k]);
}

static void check_integers(void) {
    CHECK(bit_and(A, B), u8, a.u8[k] & b.u8[k]);
    CHECK(bit_or(A, B), u8, a.u8[k] | b.u8[k]);
    CHECK(bit_xor(A, B), u8, a.u8[k] ^ b.u8[k]);
    CHECK(bit_not_and(A, B), u8, ~a.u8[k] & b.u8[k]);
    CHECK(add_i8(A, B), u8, a.u8[k] + b.u8[k]);
    CHECK(add_i16(A, B), u16, a.u16[k] + b.u16[k]);
    CHECK(add_i32(A, B), u32, a.u32[k] + b.u32[k]);
    CHECK(sub_i8(A, B), u8, a.u8[k] - b.u8[k]);
    CHECK(sub_i16(A, B), u16, a.u16[k] - b.u16[k]);
    CHECK(sub_i32(A, B), u32, a.u32[k] - b.u32[k]);
    CHECK(sub_saturated_i16(A, B), i16, clamp(a.i16[k] - b.i16[k], INT16_MIN, INT16_MAX));
    CHECK(sub_saturated_u16(A, B), u16, larger(a.u16[k] - b.u16[k], 0));
    CHECK(mul_q15(A, bit_or(B, splat_u16(1))), i16, (a.i16[k] * (b.i16[k] | 1) + 0x4000) >> 15);
    CHECK(mul_high_u16(A, B), u16, (uint32_t)a.u16[k] * b.u16[k] >> 16);
    CHECK(dot_pairs_u8(A, bit_or(bit_and(B, splat_u16(0xFF7F)), splat_u16(0x8000))), i16,
          a.u8[2 * k] * (b.i8[2 * k] & 0x7F) + a.u8[2 * k + 1] * (b.i8[2 * k + 1] | -128));
    CHECK(min_u8(A, B), u8, smaller(a.u8[k], b.u8[k]));
    CHECK(min_i8(A, B), i8, smaller(a.i8[k], b.i8[k]));
    CHECK(min_i16(A, B), i16, smaller(a.i16[k], b.i16[k]));
    CHECK(max_i8(A, B), i8, larger(a.i8[k], b.i8[k]));
    CHECK(max_i16(A, B), i16, larger(a.i16[k], b.i16[k]));
    CHECK(max_i32(A, B), i32, larger(a.i32[k], b.i32[k]));
    CHECK(equal_u8(A, B), i8, -(a.u8[k] == b.u8[k]));
    CHECK(shift_left_u16(A, 3), u16, a.u16[k] << 3);
    CHECK(shift_left_u32(A, 19), u32, a.u32[k] << 19);
    CHECK(shift_right_u16(A, 3), u16, a.u16[k] >> 3);
    CHECK(shift_right_u32(A, 19), u32, a.u32[k] >> 19);
    CHECK(shift_right_i16(A, 3), i16, a.i16[k] >> 3);
    CHECK(shift_right_i32(A, 19), i32, a.i32[k] >> 19);
    const int place = b.u8[7] % VECTOR_BYTES;
    for (int k = 0; k < VECTOR_BYTES; k++) c.u8[k] = k == place ? a.u8[k] : a.u8[k] & 0x7F;
    AFTER(got.u8[0] = any_negative_i8(V(c, 0)), 1, u8, a.i8[place] < 0);
    for (int k = 0; k < VECTOR_BYTES; k++) c.u8[k] = b.u8[k] & 1 ? a.u8[k] : 0;
    const uint64_t nonzero = nonzero_bits(V(c, 0));
    AFTER(for (int j = 0; j < 64; j++) got.u8[j] = nonzero >> j & 1, 64, u8,
          k < VECTOR_BYTES && c.u8[k]);
}

/* Gives element k of a pack, whose lanes each take `half` elements of a and then as many of b. */
#define PACKED(type, half) (k / half % 2 ? b : a).type[k / (2 * half) * half + k % half]

static void check_widths(void) {
    const Vector wide[4] = {V(a, 0), V(a, 1), V(a, 2), V(a, 3)};
    CHECK(pack_i32_to_i16(A, B), i16, clamp(PACKED(i32, 4), INT16_MIN, INT16_MAX));
    CHECK(pack_i32_to_u16(A, B), u16, clamp(PACKED(i32, 4), 0, UINT16_MAX));
    CHECK(pack_i32_to_16(A, B, 0), u16, clamp(PACKED(i32, 4), 0, UINT16_MAX));
    CHECK(pack_i16_to_i8(A, B), i8, clamp(PACKED(i16, 8), INT8_MIN, INT8_MAX));
    CHECK(pack_i16_to_u8(A, B), u8, clamp(PACKED(i16, 8), 0, UINT8_MAX));
    CHECK(narrow_i32(wide, 2, 1), i16, clamp(a.i32[k], INT16_MIN, INT16_MAX));
    CHECK(narrow_i32(wide, 1, 1), i8, clamp(a.i32[k], INT8_MIN, INT8_MAX));
    CHECK(narrow_i32(wide, 1, 0), u8, clamp(a.i32[k], 0, UINT8_MAX));
    CHECK(high_halves(wide[0], wide[1]), u16, a.u32[k] >> 16);
    CHECK(byte_plane(wide, 2), u8, a.u32[k % 16] >> 16);
    CHECK(byte_plane(wide, 3), u8, a.u32[k % 16] >> 24);
    CHECK(u16_from_u8(load_half(&a)), u16, a.u8[k]);
    CHECK_HALF(u8_from_u16(shift_right_u16(A, 8)), u8, a.u16[k] >> 8);
    CHECK_HALF(u16_from_u32(shift_right_u32(A, 16)), u16, a.u32[k] >> 16);
    CHECK(load_as_i32(&a, 1, 0), i32, a.u8[k]);
    CHECK(load_as_i32(&a, 1, 1), i32, a.i8[k]);
    CHECK(load_as_i32(&a, 2, 0), i32, a.u16[k]);
    CHECK(load_as_i32(&a, 2, 1), i32, a.i16[k]);
}

/* Which of two NaNs an instruction passes on is left open, so all count as one. */
#define CHECK_ARITHMETIC(floats, value) \
    CHECK_FLOATS(if_nan(floats, splat_f32(7), floats), bits_of(isnan(value) ? 7 : value))

static void check_floats(void) {
    CHECK_ARITHMETIC(add_f32(X, Y), a.f32[k] + b.f32[k]);
    CHECK_ARITHMETIC(sub_f32(X, Y), a.f32[k] - b.f32[k]);
    CHECK_ARITHMETIC(mul_f32(X, Y), a.f32[k] * b.f32[k]);
    CHECK_ARITHMETIC(div_f32(X, Y), a.f32[k] / b.f32[k]);
    CHECK_ARITHMETIC(min_f32(splat_f32(3), Y), (3 < b.f32[k] ? 3 : b.f32[k]));
    CHECK_ARITHMETIC(scale_f32(X, Y, X), a.f32[k] * b.f32[k] + a.f32[k]);
    CHECK_FLOATS(f32_from_i32(A), bits_of((float)a.i32[k]));
    CHECK_FLOATS(f32_from_f16(load_half(&a)), widen_float16(a.u16[k]));
    CHECK_FLOATS(load_f16(&a), widen_float16(a.u16[k]));
    CHECK_FLOATS(load_bf16(&a), (uint32_t)a.u16[k] << 16);
    CHECK_HALF(f16_from_f32(X), u16, float16_of(a.u32[k]));
    CHECK(shift_right_u32(round_any_to_bf16(X), 16), u32, bfloat16_of(shorten_nan(a.u32[k])));
    CHECK(shift_right_u32(round_to_bf16(X), 16), u32, bfloat16_of(a.u32[k]));
    for (int k = 0; k < FLOATS; k++) c.f32[k] = a.i16[k] / 4.0f, c.f64[64 + k] = b.f32[k];
    UNROLL(nearest, 2) {
#define WHOLE(x) (nearest ? rint(x) : trunc(x))
        Vector v[4];
        CHECK(i32_from_f32(load_f32(&c), nearest), i32, WHOLE(c.f32[k]));
        CHECK(load_f64_as_i32(c.f64 + 64, nearest), i32,
              clamp(WHOLE(b.f32[k]), INT32_MIN, INT32_MAX));
#ifdef FOR_AVX2
        int has_nan = 0, saw_nan = 0;
        const Vector whole = load_f64_noting_nan(c.f64 + 64, nearest, &has_nan);
        for (int k = 0; k < FLOATS; k++) saw_nan |= isnan(b.f32[k]) ? 1 : 0;
        CHECK(splat_u32(has_nan != 0), i32, saw_nan);
        CHECK(whole, i32, isnan(b.f32[k]) ? INT32_MIN : clamp(WHOLE(b.f32[k]), INT32_MIN, INT32_MAX));
#endif
        AFTER(store_i32_as_f64(&got, A, nearest, 0.1, 3), 2 * VECTOR_BYTES, u64,
              ((Bits){.f64 = {nearest ? a.i32[k] * 0.1 + 3 : a.i32[k]}}).u64[0]);
        CHECK(saturate_f32(X, nearest, 4, 1), i32, clamp(WHOLE(a.f32[k]), INT32_MIN, INT32_MAX));
        UNROLL(j, 4) v[j] = saturate_f32(as_floats(V(a, j)), nearest, 2, 1);
        CHECK(narrow_i32(v, 2, 1), i16, clamp(WHOLE(a.f32[k]), INT16_MIN, INT16_MAX));
        UNROLL(j, 4) v[j] = saturate_f32(as_floats(V(a, j)), nearest, 1, 0);
        CHECK(narrow_i32(v, 1, 0), u8, clamp(WHOLE(a.f32[k]), 0, UINT8_MAX));
    }
}

INLINE void check_squares(int item) {
#define ZIPPED(half) \
    (k / item % 2 ? b : a).u8[k / 16 * 16 + half + k % 16 / (2 * item) * item + k % item]
    CHECK(zip_low(A, B, item), u8, ZIPPED(0));
    CHECK(zip_high(A, B, item), u8, ZIPPED(8));
    Vector v[16];
    UNROLL(j, 16) v[j] = V(a, j);
    transpose_lanes(v, item);
    for (int row = 0; row < 16 / item; row++)
        CHECK(v[row], u8, a.u8[k % 16 / item * VECTOR_BYTES + k / 16 * 16 + row * item + k % item]);
}

static void check_shuffles(void) {
    Vector v[16], zipped[4];
    check_squares(1), check_squares(2), check_squares(4), check_squares(8);
    UNROLL(j, 4) v[j] = V(a, j);
    zip_four_u8(zipped, v);
    for (int j = 0; j < 4; j++)
        CHECK(zipped[j], u8, a.u8[k % 4 * VECTOR_BYTES + k / 16 * 16 + 4 * j + k % 16 / 4]);
    exchange_lanes(v);
    for (int j = 0; j < LANES; j++) CHECK(v[j], u8, a.u8[k / 16 * VECTOR_BYTES + 16 * j + k % 16]);
    CHECK(zip_halves(load_half(&a), load_half(&b)), u64, (k % 2 ? b : a).u64[k / 2]);
    CHECK(order_packed(A, 8), u64, a.u64[k % LANES * 2 + k / LANES]);
    CHECK(order_packed(A, 4), u32, a.u32[k % LANES * 4 + k / LANES]);
    CHECK(order_packed(order_for_zip(A, 8), 8), u8, a.u8[k]);
    CHECK(order_packed(order_for_zip(A, 4), 4), u8, a.u8[k]);
    CHECK(shuffle_u8(A, bit_and(B, splat_u8(15))), u8, a.u8[k / 16 * 16 + b.u8[k] % 16]);
    load_table(v, a.u8);
    CHECK(look_up_u8(v, B), u8, a.u8[b.u8[k]]);
    /* The first vector of c is a mask, and the second has 9 where the mask skips a byte. */
    for (int k = 0; k < VECTOR_BYTES; k++) {
        c.u8[k] = b.i8[k] < 0 ? 0x80 : b.u8[k] % WINDOW_BYTES;
        c.u8[VECTOR_BYTES + k] = b.i8[k] < 0 ? 9 : 0;
    }
    CHECK(pick(V(c, 1), A, V(c, 0)), u8, b.i8[k] < 0 ? 9 : a.u8[k - k % WINDOW_BYTES + c.u8[k]]);
#ifdef FOR_AVX512
    const int early = b.u8[0] % 64;
    CHECK(iota_u8(), u8, k);
    CHECK(align_bytes(V(a, 0), V(a, 1), early), u8, a.u8[64 - early + k]);
#else
    CHECK(reverse_u32(A), u32, a.u32[FLOATS - 1 - k]);
#endif
}

#endif

#ifdef TARGET
END_TARGET
#endif

/* A word is random bits, a small number with quarters, or lies at the edge of some type. */
static uint32_t draw_word(void) {
    static const uint32_t edges[] = {
        0,          1,          0x7F,       0x80,       0xFF,       0x7FFF,     0x8000,
        0xFFFF,     0x7FFFFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, 0x7F7FFFFF, 0x4F000000,
        0x4EFFFFFF, 0x477FF000, 0x477FEFFF, 0x33000000, 0x33000001, 0x3F808000, 0x3F818000};
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    const uint32_t bits = (uint32_t)(state >> 32), kind = state >> 29 & 3;
    if (kind == 0) return edges[bits % (sizeof edges / sizeof *edges)] ^ (bits & FLOAT_SIGN);
    return kind == 1 ? bits_of((int32_t)bits % 1200 / 4.0f) : bits;
}

int main(void) {
    for (int round = 0; round < 500 && !failures; round++) {
        for (int k = 0; k < 256; k++) a.u32[k] = draw_word(), b.u32[k] = draw_word();
        check_every_level();
#if HAS_SIMD
        check_memory(round), check_integers(), check_widths(), check_floats(), check_shuffles();
#endif
    }
    return failures != 0;
}
