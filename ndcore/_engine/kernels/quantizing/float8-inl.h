/* The passes that cast a float8 to or from a float of at most 32 bits, another float8 included. */

INLINE void widen_float8(char *restrict target, const char *restrict source, int64_t count,
                         int format, int number) {
    int64_t k = 0;
#if HAS_SIMD
    const int half = number == NUMBER_FLOAT16 ? number : NUMBER_BFLOAT16;
    const Addends addends = addends_for(format, half);
    for (; format != NUMBER_FLOAT8_E8M0FNU && k + CODES <= count; k += CODES) {
        Floats x[4];
        Vector halves[2];
        if (number == NUMBER_FLOAT32) {
            decode_floats(x, source, k, addends, format);
            UNROLL(j, 4) store_f32(target + 4 * k + j * VECTOR_BYTES, x[j]);
        } else {
            decode_halves(halves, order_for_zip(load(source + k), 8), addends, format, number);
            UNROLL(j, 2) store(target + 2 * k + j * VECTOR_BYTES, halves[j]);
        }
    }
#endif
    for (; k < count; k++)
        put_bits(target, k, bits_as(decode((uint8_t)source[k], format), number), number);
}

INLINE void narrow_to_float8(char *restrict target, const char *restrict source, int64_t count,
                             int format, int number) {
    int64_t k = 0;
#if HAS_SIMD
    for (Floats x[4]; k + CODES <= count; k += CODES) {
        if (narrows_directly(format, number)) {
            store(target + k, encode_halves(source + 2 * k, format, number));
        } else {
            UNROLL(j, 4) x[j] = load_values(source, k + j * FLOATS, number);
            store(target + k, encode_floats(x, format, cast_limit(format)));
        }
    }
#endif
    for (; k < count; k++)
        target[k] = (char)encode(value_at(source, k, number), format, cast_limit(format));
}

static void recode_float8(char *restrict target, const char *restrict source, int64_t count,
                          int from, int to) {
    const uint8_t *restrict entries = recoding(from, to);
    int64_t k = 0;
#if HAS_SIMD
    Vector table[16];
    load_table(table, entries);
    for (; k + CODES <= count; k += CODES) store(target + k, look_up_u8(table, load(source + k)));
#endif
    for (; k < count; k++) target[k] = (char)entries[(uint8_t)source[k]];
}

INLINE void cast_float8(char *restrict target, const char *restrict source, int64_t count, int from,
                        int to) {
    if (from < NUMBER_FLOAT8_E4M3FN) narrow_to_float8(target, source, count, to, from);
    else if (to < NUMBER_FLOAT8_E4M3FN) widen_float8(target, source, count, from, to);
    else recode_float8(target, source, count, from, to);
}

#define BOTH_WAYS(X, A, B) X(A, B) X(B, A)
#define WITH_WIDER(X, A) BOTH_WAYS(X, A, FLOAT32) BOTH_WAYS(X, A, FLOAT16) BOTH_WAYS(X, A, BFLOAT16)
#define FOR_FLOAT8_CASTS(X) \
    WITH_WIDER(X, FLOAT8_E4M3FN) WITH_WIDER(X, FLOAT8_E4M3FNUZ) \
    WITH_WIDER(X, FLOAT8_E5M2) WITH_WIDER(X, FLOAT8_E5M2FNUZ) X(FLOAT8_E8M0FNU, FLOAT32) \
    BOTH_WAYS(X, FLOAT8_E4M3FN, FLOAT8_E5M2) BOTH_WAYS(X, FLOAT8_E4M3FNUZ, FLOAT8_E5M2FNUZ) \
    BOTH_WAYS(X, FLOAT8_E4M3FN, FLOAT8_E4M3FNUZ) BOTH_WAYS(X, FLOAT8_E5M2, FLOAT8_E5M2FNUZ) \
    BOTH_WAYS(X, FLOAT8_E4M3FN, FLOAT8_E5M2FNUZ) BOTH_WAYS(X, FLOAT8_E5M2, FLOAT8_E4M3FNUZ)

#define FLOAT8_PASS(FROM, TO) \
    static PASS(FROM##_to_##TO) { cast_float8(target, source, count, NUMBER_##FROM, NUMBER_##TO); }
FOR_FLOAT8_CASTS(FLOAT8_PASS)

/* No op casts to this format. The pass keeps the table whole, and is exact for its own values. */
MAP(FLOAT32_to_FLOAT8_E8M0FNU, uint32_t, uint8_t, x >> 23)

#define FLOAT8_ENTRY(FROM, TO) .casts[NUMBER_##FROM][NUMBER_##TO] = FROM##_to_##TO,
#define FLOAT8_ENTRIES FOR_FLOAT8_CASTS(FLOAT8_ENTRY) FLOAT8_ENTRY(FLOAT32, FLOAT8_E8M0FNU)
