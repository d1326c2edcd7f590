/* The passes from which every conversion is composed. Most are plain loops, which the compiler
 * vectorises. Where it would not find the instructions, a function named ..._vectors does the whole
 * vectors of a run and returns how many elements that was, and the plain loop does the rest. */

#define EACH_ELEMENT(From, To, first, value) \
    for (int64_t k = first; k < count; k++) { \
        From x; \
        memcpy(&x, source + k * sizeof x, sizeof x); \
        To y = (To)(value); \
        memcpy(target + k * sizeof y, &y, sizeof y); \
    }

#define MAP(name, From, To, value) static PASS(name) { EACH_ELEMENT(From, To, 0, value) }

#define IS_SIGNED(Type) ((Type)-1 < 0)
#define IS_INTEGER_64(Type) (sizeof(Type) == 8 && (Type)0.5 == 0)
#define FOR_NARROW_INTEGERS(X) \
    X(INT8, int8_t) X(INT16, int16_t) X(UINT8, uint8_t) X(UINT16, uint16_t)
#define FOR_LARGE_INTEGERS(X) X(INT64, int64_t) X(UINT32, uint32_t) X(UINT64, uint64_t)
#define FOR_INTEGERS(X) FOR_NARROW_INTEGERS(X) X(INT32, int32_t) FOR_LARGE_INTEGERS(X)
#define FOR_C_NUMBERS(X) FOR_INTEGERS(X) X(FLOAT32, float) X(FLOAT64, double)

#define ELEMENT_AT(Float) \
    INLINE Float Float##_at(const char *run, int64_t k) { \
        Float x; \
        memcpy(&x, run + k * sizeof x, sizeof x); \
        return x; \
    }
ELEMENT_AT(float)
ELEMENT_AT(double)

/* ---- Integers, which wrap, and booleans */

#if HAS_SIMD
/* Compilers would narrow 64-bit integers by one half at a time, with shuffles across lanes. */
INLINE int64_t wrap_vectors(char *target, const char *source, int64_t count, int size) {
    const Vector kept = splat_u64(((uint64_t)1 << 8 * size) - 1);
    const int64_t each = VECTOR_BYTES / size;
    for (int64_t done = 0; done + each <= count; done += each) {
        Vector v[4], pair[2];
        UNROLL(k, 4 / size) {
            const char *const at = source + 8 * done + 2 * k * VECTOR_BYTES;
            UNROLL(j, 2) pair[j] = load(at + j * VECTOR_BYTES);
            if (size == 4) {
                const Vector low = zip_low(pair[0], pair[1], 4);
                const Vector high = zip_high(pair[0], pair[1], 4);
                v[k] = order_packed(zip_low(low, high, 4), 8);
                continue;
            }
            UNROLL(j, 2) pair[j] = bit_and(pair[j], kept);
            v[k] = narrow_i32(pair, 2, 0);
        }
        store(target + size * done, narrow_i32(v, size, 0));
    }
    return count - count % each;
}
#endif

#define WRAPPING(name, From, To) \
    static PASS(name) { \
        const int64_t done = \
            IF_SIMD(sizeof(From) == 8 ? wrap_vectors(target, source, count, sizeof(To)) : 0); \
        EACH_ELEMENT(From, To, done, x) \
    }

#define TO_INTEGERS(NAME, Type) \
    WRAPPING(NAME##_to_1, Type, uint8_t) \
    WRAPPING(NAME##_to_2, Type, uint16_t) \
    WRAPPING(NAME##_to_4, Type, uint32_t) \
    MAP(NAME##_to_8, Type, uint64_t, x)
FOR_INTEGERS(TO_INTEGERS)

#define TO_BOOLEAN(NAME, Type) MAP(NAME##_to_boolean, Type, uint8_t, x != 0)
FOR_C_NUMBERS(TO_BOOLEAN)

/* ---- Rounding to odd keeps a trace of what it drops, so a second rounding acts as the only one */

INLINE uint32_t odd_float_bits(double x) {
    const float rounded = (float)x;
    const double back = rounded;
    return (bits_of(rounded) - (fabs(back) > fabs(x))) | (back != x);
}
INLINE double odd_magnitude(uint64_t x) {
    return (double)(x >> 53 && x & 0x7FF ? (x & ~(uint64_t)0x7FF) | 0x800 : x);
}
INLINE double odd_double(uint64_t x, int is_signed) {
    return is_signed && (int64_t)x < 0 ? -odd_magnitude(0 - x) : odd_magnitude(x);
}
MAP(FLOAT64_to_odd, double, uint32_t, odd_float_bits(x))
MAP(UINT64_to_odd, uint64_t, double, odd_double(x, 0))
MAP(INT64_to_odd, uint64_t, double, odd_double(x, 1))

/* ---- To float32 and float64, with or without factors */

/* Arm has no vector instruction from 64-bit integers to float32. Clang up to 19 goes by way of
 * float64, and so rounds twice unless the first rounding is to odd. */
#ifdef ON_ARM
#define ROUNDED_ONCE(Type, x) \
    (IS_INTEGER_64(Type) ? (float)odd_double(x, IS_SIGNED(Type)) : (float)x)
#else
#define ROUNDED_ONCE(Type, x) x
#endif

#ifdef FOR_AVX2
/* AVX2 converts no 64-bit integers. Each half becomes the low bits of a float64 whose exponent
 * gives them their worth, and of the sums that follow, only the last rounds. */
INLINE double double_from_halves(uint64_t x, int is_signed) {
    const uint64_t bits[2] = {(x & UINT32_MAX) | 0x4330000000000000,
                              x >> 32 ^ (is_signed ? 0x4530000080000000 : 0x4530000000000000)};
    const double surplus = 0x1p84 + 0x1p52 + (is_signed ? 0x1p63 : 0);
    return (double_at((const char *)bits, 1) - surplus) + double_at((const char *)bits, 0);
}
#define AS_double(Type, x) \
    (IS_INTEGER_64(Type) ? double_from_halves(x, IS_SIGNED(Type)) : (double)x)
#else
#define AS_double(Type, x) (double)x
#endif
#define AS_float(Type, x) (float)x

#if HAS_SIMD
/* Compilers would widen these integers by one half at a time, too. */
INLINE int64_t widen_integer_vectors(char *restrict target, const char *restrict source,
                                     int64_t count, int size, int is_signed, int is_double,
                                     int scales, double times, double plus) {
    if (size > 2) return 0;
    for (int64_t done = 0; done + 4 * FLOATS <= count; done += 4 * FLOATS) {
        UNROLL(k, 4) {
            const int64_t at = done + k * FLOATS;
            const Vector v = load_as_i32(source + at * size, size, is_signed);
            if (is_double) {
                store_i32_as_f64(target + 8 * at, v, scales, times, plus);
                continue;
            }
            const Floats x = f32_from_i32(v);
            store_f32(target + 4 * at,
                      scales ? scale_f32(x, splat_f32((float)times), splat_f32((float)plus)) : x);
        }
    }
    return count - count % (4 * FLOATS);
}
#endif

#define WIDENED(Type, Float, scales, times, plus) \
    IF_SIMD(widen_integer_vectors(target, source, count, sizeof(Type), IS_SIGNED(Type), \
                                  sizeof(Float) == 8, scales, times, plus))

#define SCALING(NAME, Type, Float) \
    static PASS(NAME##_to_##Float##_one) { \
        const Float times = Float##_at(scale, 0), plus = Float##_at(offset, 0); \
        EACH_ELEMENT(Type, Float, WIDENED(Type, Float, 1, times, plus), \
                     AS_##Float(Type, x) * times + plus) \
    } \
    MAP(NAME##_to_##Float##_each, Type, Float, \
        AS_##Float(Type, x) * Float##_at(scale, k) + Float##_at(offset, k))

/* Most blocks of 64-bit integers fit int32, of which every CPU converts vectors. */
#define BY_WAY_OF_INT32(Type, To, otherwise) \
    for (int64_t first = 0, total = count; first < total; first = count) { \
        uint64_t high = 0; \
        count = smaller(first + 256, total); \
        EACH_ELEMENT(Type, To, first, \
                     (high |= (uint64_t)x + (IS_SIGNED(Type) ? 0x80000000 : 0), (int32_t)x)) \
        if (high >> (31 + IS_SIGNED(Type))) EACH_ELEMENT(Type, To, first, otherwise) \
    }

#define TO_FLOATS(NAME, Type) \
    static PASS(NAME##_to_float) { \
        if (IS_INTEGER_64(Type)) BY_WAY_OF_INT32(Type, float, ROUNDED_ONCE(Type, x)) \
        else EACH_ELEMENT(Type, float, WIDENED(Type, float, 0, 1, 0), x) \
    } \
    static PASS(NAME##_to_double) { \
        EACH_ELEMENT(Type, double, WIDENED(Type, double, 0, 1, 0), AS_double(Type, x)) \
    } \
    SCALING(NAME, Type, double)
FOR_C_NUMBERS(TO_FLOATS)

#define TO_SCALED_FLOAT(NAME, Type) SCALING(NAME, Type, float)
FOR_NARROW_INTEGERS(TO_SCALED_FLOAT)
SCALING(FLOAT32, float, float)

/* These read their target, and no source. */
#define SCALING_IN_PLACE(Float) \
    static PASS(Float##_scaled_in_place) { \
        const Float times = Float##_at(scale, 0), plus = Float##_at(offset, 0); \
        UNROLLED_BY_4 for (int64_t k = 0; k < count; k++) { \
            const Float x = Float##_at(target, k) * times + plus; \
            memcpy(target + k * sizeof x, &x, sizeof x); \
        } \
    }
SCALING_IN_PLACE(float)
SCALING_IN_PLACE(double)

/* ---- From floats to integers, which saturate. NaN fails every comparison, and gives 0. */

/* The highest value may round up, to the first float that does not fit. */
#define SATURATION(NAME, Type, Float) \
    INLINE Type Float##_as_##NAME(Float x) { \
        const Type lowest = (Type)~NAME##_MAX; \
        if (LIKELY(x > (Float)lowest && x < (Float)NAME##_MAX)) return (Type)x; \
        return x > 0 ? NAME##_MAX : x < 0 ? lowest : 0; \
    }
#define SATURATIONS(NAME, Type) SATURATION(NAME, Type, float) SATURATION(NAME, Type, double)
FOR_INTEGERS(SATURATIONS)

/* Most CPUs convert no vectors to these types. Beside 1.5 * 2^52, a float64's last place is 1, so
 * adding that leaves a small enough value in the low bits, rounded to nearest. Most blocks have no
 * other values, and any other shows in the high bits, as a NaN does. */
INLINE uint64_t bits_of_whole(double x) {
    const double sum = x + 0x1.8p52;
    return load_word(&sum, 8) - 0x4338000000000000;
}

#define WIDENING(name, NAME, Type, Float, nearest) \
    static PASS(name) { \
        const uint64_t lift = IS_SIGNED(Type) ? (uint64_t)1 << 50 : 0; \
        for (int64_t first = 0, total = count; first < total; first = count) { \
            uint64_t whole, high = 0; \
            count = smaller(first + 256, total); \
            EACH_ELEMENT(Float, Type, first, (whole = bits_of_whole(nearest ? x : trunc(x)), \
                                              high |= whole + lift, whole)) \
            if (high >> (sizeof(Type) == 8 ? 51 : 32)) \
                EACH_ELEMENT(Float, Type, first, Float##_as_##NAME(nearest ? (Float)rint(x) : x)) \
        } \
    }

#define WIDENINGS(NAME, Type) \
    WIDENING(float_to_##NAME, NAME, Type, float, 0) \
    WIDENING(float_to_nearest_##NAME, NAME, Type, float, 1) \
    WIDENING(double_to_##NAME, NAME, Type, double, 0) \
    WIDENING(double_to_nearest_##NAME, NAME, Type, double, 1)
FOR_LARGE_INTEGERS(WIDENINGS)

#if HAS_SIMD
INLINE int64_t saturate_vectors(char *target, const char *source, int64_t count, int source_size,
                                int size, int is_signed, int nearest, int scales, Floats times,
                                Floats plus) {
    const int64_t each = VECTOR_BYTES / size;
    int64_t done = 0;
#ifdef FOR_AVX2
    /* The slower loop takes over at the first NaN, so scattered ones cost no wrong guesses. */
    for (; source_size == 8 && done + each <= count; done += each) {
        Vector v[4];
        int has_nan = 0;
        UNROLL(k, 4 / size)
            v[k] = load_f64_noting_nan(source + 8 * (done + k * FLOATS), nearest, &has_nan);
        if (has_nan) break;
        store(target + size * done, narrow_i32(v, size, is_signed));
    }
#endif
    for (; done + each <= count; done += each) {
        Vector v[4];
        UNROLL(k, 4 / size) {
            const char *at = source + (done + k * FLOATS) * source_size;
            const Floats x = scales ? scale_f32(load_f32(at), times, plus) : load_f32(at);
            v[k] = source_size == 8 ? load_f64_as_i32(at, nearest)
                                    : saturate_f32(x, nearest, size, is_signed);
        }
        store(target + size * done, narrow_i32(v, size, is_signed));
    }
    return count - count % each;
}
#endif

#define NARROWING(name, NAME, Type, Float, nearest, scales) \
    static PASS(name) { \
        const float times = scales ? float_at(scale, 0) : 1; \
        const float plus = scales ? float_at(offset, 0) : 0; \
        const int64_t done = IF_SIMD(saturate_vectors( \
            target, source, count, sizeof(Float), sizeof(Type), IS_SIGNED(Type), nearest, scales, \
            splat_f32(times), splat_f32(plus))); \
        EACH_ELEMENT(Float, Type, done, Float##_as_##NAME(( \
            x = scales ? x * times + plus : x, nearest ? (Float)rint(x) : x))) \
    }

#define NARROWINGS(NAME, Type) \
    NARROWING(float_to_##NAME, NAME, Type, float, 0, 0) \
    NARROWING(float_to_nearest_##NAME, NAME, Type, float, 1, 0) \
    NARROWING(double_to_##NAME, NAME, Type, double, 0, 0) \
    NARROWING(double_to_nearest_##NAME, NAME, Type, double, 1, 0)
FOR_NARROW_INTEGERS(NARROWINGS)
NARROWINGS(INT32, int32_t)

/* The way out for images and sound is common enough to scale and saturate in one pass. */
#define SCALED_NARROWINGS(NAME, Type) \
    NARROWING(float_scaled_to_##NAME, NAME, Type, float, 0, 1) \
    NARROWING(float_scaled_to_nearest_##NAME, NAME, Type, float, 1, 1)
FOR_NARROW_INTEGERS(SCALED_NARROWINGS)

/* ---- The two 16-bit floats, from and to float32 */

MAP(BFLOAT16_to_float, uint16_t, uint32_t, (uint32_t)x << 16)

static PASS(FLOAT16_to_float) {
    int64_t done = 0;
#if HAS_SIMD
    for (; done + FLOATS <= count; done += FLOATS)
        store_f32(target + 4 * done, load_f16(source + 2 * done));
#endif
    EACH_ELEMENT(uint16_t, uint32_t, done, widen_float16(x))
}

static PASS(float_to_FLOAT16) {
    int64_t done = 0;
#if HAS_SIMD
    for (; done + FLOATS <= count; done += FLOATS)
        store_half(target + 2 * done, f16_from_f32(load_f32(source + 4 * done)));
#endif
    EACH_ELEMENT(uint32_t, uint16_t, done, float16_of(x))
}

static PASS(float_to_BFLOAT16) {
    int64_t done = 0;
#if HAS_SIMD
    for (Vector v[2]; done + 2 * FLOATS <= count; done += 2 * FLOATS) {
        UNROLL(k, 2) v[k] = round_any_to_bf16(load_f32(source + 4 * (done + k * FLOATS)));
        store(target + 2 * done, high_halves(v[0], v[1]));
    }
#endif
    EACH_ELEMENT(uint32_t, uint16_t, done, bfloat16_of(shorten_nan(x)))
}

/* ---- Their places in the table */

#define INTEGER_ENTRIES(NAME, Type) \
    .to_integer[NUMBER_##NAME] = {[1] = NAME##_to_1, NAME##_to_2, [4] = NAME##_to_4, \
                                  [8] = NAME##_to_8}, \
    .from_float[0][0][NUMBER_##NAME] = float_to_##NAME, \
    .from_float[0][1][NUMBER_##NAME] = float_to_nearest_##NAME, \
    .from_float[1][0][NUMBER_##NAME] = double_to_##NAME, \
    .from_float[1][1][NUMBER_##NAME] = double_to_nearest_##NAME,

#define NUMBER_ENTRIES(NAME, Type) \
    .to_boolean[NUMBER_##NAME] = NAME##_to_boolean, \
    .to_float[0][NO_FACTORS][NUMBER_##NAME] = NAME##_to_float, \
    .to_float[1][NO_FACTORS][NUMBER_##NAME] = NAME##_to_double, \
    .to_float[1][ONE_FACTOR][NUMBER_##NAME] = NAME##_to_double_one, \
    .to_float[1][FACTOR_EACH][NUMBER_##NAME] = NAME##_to_double_each,

#define NARROW_ENTRIES(NAME, Type) \
    .to_float[0][ONE_FACTOR][NUMBER_##NAME] = NAME##_to_float_one, \
    .to_float[0][FACTOR_EACH][NUMBER_##NAME] = NAME##_to_float_each, \
    .scale_to_integer[0][NUMBER_##NAME] = float_scaled_to_##NAME, \
    .scale_to_integer[1][NUMBER_##NAME] = float_scaled_to_nearest_##NAME,

#define CAST_ENTRIES \
    FOR_INTEGERS(INTEGER_ENTRIES) FOR_C_NUMBERS(NUMBER_ENTRIES) \
    FOR_NARROW_INTEGERS(NARROW_ENTRIES) \
    .to_float[0][ONE_FACTOR][NUMBER_FLOAT32] = FLOAT32_to_float_one, \
    .to_float[0][FACTOR_EACH][NUMBER_FLOAT32] = FLOAT32_to_float_each, \
    .to_float[0][NO_FACTORS][NUMBER_FLOAT16] = FLOAT16_to_float, \
    .to_float[0][NO_FACTORS][NUMBER_BFLOAT16] = BFLOAT16_to_float, \
    .from_float[0][0][NUMBER_FLOAT16] = float_to_FLOAT16, \
    .from_float[0][0][NUMBER_BFLOAT16] = float_to_BFLOAT16, \
    .scale_in_place = {float_scaled_in_place, double_scaled_in_place}, \
    .round_to_odd = {[NUMBER_INT64] = INT64_to_odd, [NUMBER_UINT64] = UINT64_to_odd, \
                     [NUMBER_FLOAT64] = FLOAT64_to_odd},
