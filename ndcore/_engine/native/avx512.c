#include "kernels/kernels.h"

#ifdef ON_X86

#if defined(__clang__)
#pragma clang attribute push( \
    __attribute__((target("avx2,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi"))), \
    apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi")
#endif

#define FOR_AVX512
#define TABLE ndcore_avx512
#include "kernel_table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

#endif
