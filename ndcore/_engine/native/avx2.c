#include "kernels/kernels.h"

#ifdef ON_X86

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,f16c"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,f16c")
#endif

#define FOR_AVX2
#define TABLE ndcore_avx2
#include "kernel_table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

#endif
