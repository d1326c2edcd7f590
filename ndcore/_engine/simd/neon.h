/* The vector primitives for NEON. generic-inl.h explains their names, and the x86 headers the
 * rarer ones. */
#include "scalar.h"

#if defined(ON_ARM) && !defined(FOR_NEON)
#define FOR_NEON
#include <arm_neon.h>

#define LEVEL_NAME "neon"
#define LANES 1
#define WINDOWS 1

typedef uint8x16_t Vector;
typedef float32x4_t Floats;
typedef uint8x8_t Half;

/* NEON has a type for each kind of element. These two go from a Vector to one of them, and back. */
#define AS(type, v) vreinterpretq_##type##_u8(v)
#define BYTES(type, v) vreinterpretq_u8_##type(v)

INLINE Vector load(const void *at) { return vld1q_u8((const uint8_t *)at); }
INLINE void store(void *at, Vector v) { vst1q_u8((uint8_t *)at, v); }
/* Arm cores notice runs of whole lines, and stream them unasked. */
INLINE void stream(void *at, Vector v) { store(at, v); }
INLINE Floats load_f32(const void *at) { return AS(f32, load(at)); }
INLINE void store_f32(void *at, Floats x) { store(at, BYTES(f32, x)); }
INLINE Half load_half(const void *at) { return vld1_u8((const uint8_t *)at); }
INLINE void store_half(void *at, Half h) { vst1_u8((uint8_t *)at, h); }
INLINE Vector load_lane(const void *at) { return load(at); }
INLINE Vector load_lanes(const char *base, const int64_t *offsets, int step) {
    return load(base + offsets[0]);
}
INLINE void store_lane(void *at, Vector v, int lane) { store(at, v); }

INLINE Vector zeros(void) { return vdupq_n_u8(0); }
INLINE Vector splat_u8(int n) { return vdupq_n_u8((uint8_t)n); }
INLINE Vector splat_u16(int n) { return BYTES(u16, vdupq_n_u16((uint16_t)n)); }
INLINE Vector splat_u32(uint32_t n) { return BYTES(u32, vdupq_n_u32(n)); }
INLINE Vector splat_u64(uint64_t n) { return BYTES(u64, vdupq_n_u64(n)); }
INLINE Floats splat_f32(float x) { return vdupq_n_f32(x); }
INLINE Floats as_floats(Vector v) { return AS(f32, v); }
INLINE Vector as_bits(Floats x) { return BYTES(f32, x); }
INLINE Half high_half(Vector v) { return vget_high_u8(v); }
INLINE Vector from_half(Half h) { return vcombine_u8(h, vdup_n_u8(0)); }

#define BINARY(Type, name, instruction) \
    INLINE Type name(Type a, Type b) { return instruction(a, b); }
BINARY(Vector, bit_and, vandq_u8)
BINARY(Vector, bit_or, vorrq_u8)
BINARY(Vector, bit_xor, veorq_u8)
BINARY(Vector, add_i8, vaddq_u8)
BINARY(Vector, sub_i8, vsubq_u8)
BINARY(Vector, min_u8, vminq_u8)
BINARY(Vector, equal_u8, vceqq_u8)
BINARY(Vector, shuffle_u8, vqtbl1q_u8)
BINARY(Floats, add_f32, vaddq_f32)
BINARY(Floats, sub_f32, vsubq_f32)
BINARY(Floats, mul_f32, vmulq_f32)
BINARY(Floats, div_f32, vdivq_f32)
BINARY(Floats, min_f32, vminq_f32)

#define TYPED_BINARY(name, instruction, type) \
    INLINE Vector name(Vector a, Vector b) { \
        return BYTES(type, instruction##_##type(AS(type, a), AS(type, b))); \
    }
TYPED_BINARY(add_i16, vaddq, u16)
TYPED_BINARY(add_i32, vaddq, u32)
TYPED_BINARY(sub_i16, vsubq, u16)
TYPED_BINARY(sub_i32, vsubq, u32)
TYPED_BINARY(sub_saturated_i16, vqsubq, s16)
TYPED_BINARY(sub_saturated_u16, vqsubq, u16)
TYPED_BINARY(mul_q15, vqrdmulhq, s16)
TYPED_BINARY(min_i8, vminq, s8)
TYPED_BINARY(min_i16, vminq, s16)
TYPED_BINARY(max_i8, vmaxq, s8)
TYPED_BINARY(max_i16, vmaxq, s16)
TYPED_BINARY(max_i32, vmaxq, s32)
TYPED_BINARY(high_halves, vuzp2q, u16)

INLINE Vector mul_high_u16(Vector a, Vector b) {
    const uint32x4_t low = vmull_u16(vget_low_u16(AS(u16, a)), vget_low_u16(AS(u16, b)));
    return high_halves(BYTES(u32, low), BYTES(u32, vmull_high_u16(AS(u16, a), AS(u16, b))));
}
INLINE Vector dot_pairs_u8(Vector a, Vector b) {
    const int16x8_t even = vshrq_n_s16(vshlq_n_s16(AS(s16, b), 8), 8);
    const int16x8_t odd = vshrq_n_s16(AS(s16, b), 8);
    const int16x8_t sums = vmulq_s16(AS(s16, bit_and(a, splat_u16(0xFF))), even);
    return BYTES(s16, vmlaq_s16(sums, vreinterpretq_s16_u16(vshrq_n_u16(AS(u16, a), 8)), odd));
}

#define PACK(name, narrow, from, to) \
    INLINE Vector name(Vector a, Vector b) { \
        return BYTES(to, narrow##_high_##from(narrow##_##from(AS(from, a)), AS(from, b))); \
    }
PACK(pack_i32_to_i16, vqmovn, s32, s16)
PACK(pack_i32_to_u16, vqmovun, s32, u16)
PACK(pack_i16_to_i8, vqmovn, s16, s8)
INLINE Vector pack_i16_to_u8(Vector a, Vector b) {
    return vqmovun_high_s16(vqmovun_s16(AS(s16, a)), AS(s16, b));
}

#define SHIFT(name, type, width, direction) \
    INLINE Vector name(Vector v, int bits) { \
        return BYTES(type, vshlq_##type(AS(type, v), vdupq_n_s##width(direction * bits))); \
    }
SHIFT(shift_left_u16, u16, 16, 1)
SHIFT(shift_left_u32, u32, 32, 1)
SHIFT(shift_right_u16, u16, 16, -1)
SHIFT(shift_right_u32, u32, 32, -1)
SHIFT(shift_right_i16, s16, 16, -1)
SHIFT(shift_right_i32, s32, 32, -1)

INLINE Vector bit_not_and(Vector a, Vector b) { return vbicq_u8(b, a); }
INLINE uint64_t nonzero_bits(Vector v) {
    const Vector bits = vandq_u8(vtstq_u8(v, v), splat_u64(0x8040201008040201));
    return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
}
INLINE int any_negative_i8(Vector v) { return vmaxvq_u8(v) > 0x7F; }
INLINE Floats if_nan(Floats x, Floats yes, Floats no) {
    return vbslq_f32(vceqq_f32(x, x), no, yes);
}

#define ZIP_AS(zip, type) BYTES(type, zip##_##type(AS(type, a), AS(type, b)))
#define ZIP(zip) \
    (item == 1 ? zip##_u8(a, b) : item == 2 ? ZIP_AS(zip, u16) \
     : item == 4 ? ZIP_AS(zip, u32) : ZIP_AS(zip, u64))
INLINE Vector zip_low(Vector a, Vector b, int item) { return ZIP(vzip1q); }
INLINE Vector zip_high(Vector a, Vector b, int item) { return ZIP(vzip2q); }
INLINE Vector zip_halves(Half a, Half b) { return vcombine_u8(a, b); }
INLINE Vector order_packed(Vector v, int item) { return v; }
INLINE Vector order_for_zip(Vector v, int item) { return v; }
INLINE void exchange_lanes(Vector *v) {}
INLINE Vector reverse_u32(Vector v) {
    const Vector pairs = BYTES(u32, vrev64q_u32(AS(u32, v)));
    return vextq_u8(pairs, pairs, 8);
}
INLINE Vector pick(Vector v, Vector window, Vector mask) { return vqtbx1q_u8(v, window, mask); }
INLINE Vector byte_plane(const Vector *v, int byte) {
    const Vector low = high_halves(v[0], v[1]), high = high_halves(v[2], v[3]);
    return byte == 2 ? vuzp1q_u8(low, high) : vuzp2q_u8(low, high);
}

INLINE Vector u16_from_u8(Half h) { return BYTES(u16, vmovl_u8(h)); }
INLINE Half u8_from_u16(Vector v) { return vmovn_u16(AS(u16, v)); }
INLINE Half u16_from_u32(Vector v) { return vreinterpret_u8_u16(vmovn_u32(AS(u32, v))); }
INLINE Floats f32_from_f16(Half h) { return vcvt_f32_f16(vreinterpret_f16_u8(h)); }
INLINE Half f16_from_f32(Floats x) { return vreinterpret_u8_f16(vcvt_f16_f32(x)); }
INLINE Floats f32_from_i32(Vector v) { return vcvtq_f32_s32(AS(s32, v)); }

INLINE Vector load_as_i32(const void *at, int size, int is_signed) {
    uint64_t bytes = 0;
    memcpy(&bytes, at, 4 * size);
    if (size == 2 && is_signed) return BYTES(s32, vmovl_s16(vcreate_s16(bytes)));
    if (size == 2) return BYTES(u32, vmovl_u16(vcreate_u16(bytes)));
    if (is_signed) return BYTES(s32, vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(bytes)))));
    return BYTES(u32, vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes)))));
}

/* Arm's conversions saturate, and turn NaN into 0. */
INLINE Vector i32_from_f32(Floats x, int nearest) {
    return BYTES(s32, vcvtq_s32_f32(nearest ? vrndiq_f32(x) : x));
}
INLINE Vector saturate_f32(Floats x, int nearest, int size, int is_signed) {
    return i32_from_f32(x, nearest);
}
INLINE Vector load_f64_as_i32(const void *at, int nearest) {
    int64x2_t whole[2];
    UNROLL(k, 2) {
        const float64x2_t x = AS(f64, load((const char *)at + 16 * k));
        whole[k] = vcvtq_s64_f64(nearest ? vrndiq_f64(x) : x);
    }
    return BYTES(s32, vqmovn_high_s64(vqmovn_s64(whole[0]), whole[1]));
}
INLINE void store_i32_as_f64(void *at, Vector v, int scales, double times, double plus) {
    UNROLL(k, 2) {
        const int32x4_t whole = AS(s32, v);
        float64x2_t x = vcvtq_f64_s64(k ? vmovl_high_s32(whole) : vmovl_s32(vget_low_s32(whole)));
        if (scales) x = vaddq_f64(vmulq_n_f64(x, times), vdupq_n_f64(plus));
        store((char *)at + 16 * k, BYTES(f64, x));
    }
}

INLINE void load_table(Vector *table, const uint8_t *entries) {
    UNROLL(k, 16) table[k] = load(entries + 16 * k);
}
INLINE Vector look_up_u8(const Vector *table, Vector bytes) {
    Vector found = zeros();
    UNROLL(k, 4) {
        const Vector *const rows = table + 4 * k;
        const uint8x16x4_t quarter = {{rows[0], rows[1], rows[2], rows[3]}};
        found = vqtbx4q_u8(found, quarter, sub_i8(bytes, splat_u8(64 * k)));
    }
    return found;
}

#include "generic-inl.h"

#endif
