/* Splits each weight into two signed 16-bit parts. The high parts' products need only 16 bits,
 * since the whole sum needs only 32. */

#define TAP_GROUP 2
#define TAKES_SHORT_WEIGHTS 0

static void pack_weights(int32_t *weights, int64_t count) {
    for (int64_t k = 0; k < count; k++) weights[k] = (weights[k] + 0x8000) ^ 0x8000;
}

typedef struct {
    int32x4_t low[4];
    int16x8_t high[2];
} Sums;

INLINE Sums no_sums(Precision precision) {
    Sums sums;
    sums.low[0] = sums.low[1] = sums.low[2] = sums.low[3] = vdupq_n_s32(0);
    sums.high[0] = sums.high[1] = vdupq_n_s16(0);
    return sums;
}

INLINE void add_group(Sums *sums, const Vector *v, const int32_t *weights, Precision precision) {
    const int16x4_t parts = vreinterpret_s16_s32(vld1_s32(weights));
    UNROLL(k, 2) {
        const int16x8_t a = AS(s16, u16_from_u8(k ? vget_high_u8(v[0]) : vget_low_u8(v[0])));
        const int16x8_t b = AS(s16, u16_from_u8(k ? vget_high_u8(v[1]) : vget_low_u8(v[1])));
        int32x4_t *low = sums->low + 2 * k;
        low[0] = vmlal_lane_s16(low[0], vget_low_s16(a), parts, 0);
        low[0] = vmlal_lane_s16(low[0], vget_low_s16(b), parts, 2);
        low[1] = vmlal_high_lane_s16(vmlal_high_lane_s16(low[1], a, parts, 0), b, parts, 2);
        sums->high[k] = vmlaq_lane_s16(vmlaq_lane_s16(sums->high[k], a, parts, 1), b, parts, 3);
    }
}

INLINE uint8x8_t rounded_half(const Sums *sums, int k) {
    const int16x8_t carried = vuzp2q_s16(vreinterpretq_s16_s32(sums->low[2 * k]),
                                         vreinterpretq_s16_s32(sums->low[2 * k + 1]));
    return vqrshrun_n_s16(vaddq_s16(sums->high[k], carried), WEIGHT_BITS - 16);
}

INLINE Vector round_sums(const Sums *sums, Precision precision) {
    return vcombine_u8(rounded_half(sums, 0), rounded_half(sums, 1));
}
