/* The level without SIMD. Its vector is two words, and can only be loaded, filled and stored. */
#ifndef NDCORE_PORTABLE_H
#define NDCORE_PORTABLE_H

#include "scalar.h"

#define LEVEL_NAME "portable"
#define HAS_SIMD 0
#define IF_SIMD(value) 0
#define VECTOR_BYTES 16

/* An array would be kept in memory, where a wide load stalls on the narrow stores before it. */
typedef struct {
    uint64_t low, high;
} Vector;

INLINE Vector load(const void *at) {
    Vector v;
    memcpy(&v, at, sizeof v);
    return v;
}
INLINE void store(void *at, Vector v) {
    const uint64_t low = v.low, high = v.high;
    memcpy(at, &low, 8), memcpy((char *)at + 8, &high, 8);
}
INLINE Vector load_lane(const void *at) { return load(at); }
INLINE void store_lane(void *at, Vector v, int lane) { store(at, v); }
INLINE Vector splat_u64(uint64_t n) { return (Vector){n, n}; }

#endif
