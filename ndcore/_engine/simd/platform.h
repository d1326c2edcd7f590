/* What differs between compilers and systems: inlining, atomics, prefetching and yielding. */
#ifndef NDCORE_PLATFORM_H
#define NDCORE_PLATFORM_H

#include <stdint.h>

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define ON_X86 1
#include <immintrin.h>
#elif defined(__aarch64__) || defined(_M_ARM64)
#define ON_ARM 1
#endif

#define LINE 64 /* bytes in a cache line */

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

#ifdef _MSC_VER
#include <intrin.h>
#define INLINE static __forceinline
#define UNROLLED
#define LIKELY(condition) (condition)
#define restrict __restrict
#else
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(condition, 1)
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#ifdef _MSC_VER
INLINE int64_t shared_load(int64_t *cell) { return _InterlockedOr64(cell, 0); }
INLINE int64_t shared_add(int64_t *cell, int64_t n) { return _InterlockedExchangeAdd64(cell, n); }
INLINE int64_t shared_swap(int64_t *cell, int64_t n) { return _InterlockedExchange64(cell, n); }
INLINE int shared_replace(int64_t *cell, int64_t expected, int64_t n) {
    return _InterlockedCompareExchange64(cell, n, expected) == expected;
}
#else
INLINE int64_t shared_load(int64_t *cell) { return __atomic_load_n(cell, __ATOMIC_SEQ_CST); }
INLINE int64_t shared_add(int64_t *cell, int64_t n) {
    return __atomic_fetch_add(cell, n, __ATOMIC_SEQ_CST);
}
INLINE int64_t shared_swap(int64_t *cell, int64_t n) {
    return __atomic_exchange_n(cell, n, __ATOMIC_SEQ_CST);
}
INLINE int shared_replace(int64_t *cell, int64_t expected, int64_t n) {
    return __atomic_compare_exchange_n(cell, &expected, n, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}
#endif

/* Into the second-level cache, which has room for a whole tile. It never faults. */
INLINE void prefetch_line(uintptr_t address) {
#if defined(__GNUC__)
    __builtin_prefetch((const void *)address, 0, 2);
#elif defined(ON_X86)
    _mm_prefetch((const char *)address, _MM_HINT_T1);
#endif
}

/* Into the first-level cache, for what the next few hundred cycles will read. */
INLINE void prefetch_near(uintptr_t address) {
#if defined(__GNUC__)
    __builtin_prefetch((const void *)address, 0, 3);
#elif defined(ON_X86)
    _mm_prefetch((const char *)address, _MM_HINT_T0);
#endif
}

/* Streaming stores are weakly ordered; this puts them before whatever the thread does next. */
INLINE void finish_streaming(void) {
#ifdef ON_X86
    _mm_sfence();
#endif
}

#ifdef _WIN32
__declspec(dllimport) int __stdcall SwitchToThread(void);
INLINE void yield_processor(void) { SwitchToThread(); }
#else
#include <sched.h>
INLINE void yield_processor(void) { sched_yield(); }
#endif

#endif
