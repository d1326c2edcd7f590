/* What differs between compilers and systems: inlining, atomics, prefetching and yielding. */
#ifndef NDCORE_PLATFORM_H
#define NDCORE_PLATFORM_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define ON_X86 1
#include <xmmintrin.h>
#elif defined(__aarch64__) || defined(_M_ARM64)
#define ON_ARM 1
#endif

#define LINE 64 /* A cache line has this many bytes. */

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

#ifdef _MSC_VER
#include <intrin.h>
/* Before Visual Studio 2022, even /fp:precise fuses a multiplication with an addition. */
#pragma fp_contract(off)
#define INLINE static __forceinline
#define LIKELY(condition) (condition)
#define restrict __restrict
#else
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(condition, 1)
#endif

/* Functions between BEGIN_TARGET and END_TARGET may use the named instructions. An UNROLLED loop
 * must have a constant length once it is inlined. Given GCC's pragma, Clang would unroll it before
 * that, and keep its vectors in memory. */
#define PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define UNROLLED PRAGMA(clang loop unroll(full))
#elif defined(__GNUC__)
#define UNROLLED PRAGMA(GCC unroll 16)
#else
#define UNROLLED
#endif
#if defined(ON_X86) && defined(__clang__)
#define BEGIN_TARGET(features) \
    PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#elif defined(ON_X86) && defined(__GNUC__)
#define BEGIN_TARGET(features) PRAGMA(GCC target(features))
#define END_TARGET
#else
#define BEGIN_TARGET(features)
#define END_TARGET
#endif

/* This is for a short loop of any length, which GCC would not unroll by itself. */
#ifdef __GNUC__
#define UNROLLED_BY_4 PRAGMA(GCC unroll 4)
#else
#define UNROLLED_BY_4
#endif

#define UNROLL(k, count) UNROLLED for (int k = 0; k < (count); k++)

/* These call an INLINE function with a power of two as a constant last argument, so that each size
 * gets a loop of its own. */
#define WITH_SIZE_TO_4(size, f, ...) \
    (size == 4 ? f(__VA_ARGS__, 4) : size == 2 ? f(__VA_ARGS__, 2) : f(__VA_ARGS__, 1))
#define WITH_SIZE_TO_8(size, f, ...) \
    (size == 8 ? f(__VA_ARGS__, 8) : WITH_SIZE_TO_4(size, f, __VA_ARGS__))
#define WITH_SIZE_TO_16(size, f, ...) \
    (size == 16 ? f(__VA_ARGS__, 16) : WITH_SIZE_TO_8(size, f, __VA_ARGS__))

/* A word whose trailing zeros are counted must not be zero. */
#ifdef __GNUC__
INLINE int count_ones(uint64_t word) { return __builtin_popcountll(word); }
INLINE int trailing_zeros(uint64_t word) { return __builtin_ctzll(word); }
#else
/* MSVC's own count needs an instruction that the portable level may lack. */
INLINE int count_ones(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return (int)(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}
INLINE int trailing_zeros(uint64_t word) {
    unsigned long position;
    _BitScanForward64(&position, word);
    return (int)position;
}
#endif

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t round_up(int64_t amount, int64_t unit) { return (amount + unit - 1) / unit * unit; }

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

/* This fills the second-level cache, which has room for a whole tile. It never faults. */
INLINE void prefetch_line(uintptr_t address) {
#if defined(__GNUC__)
    __builtin_prefetch((const void *)address, 0, 2);
#elif defined(ON_X86)
    _mm_prefetch((const char *)address, _MM_HINT_T1);
#endif
}

/* This fills the first-level cache, for what the next few hundred cycles will read. */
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
