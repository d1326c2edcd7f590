/* Which instruction sets this CPU and its operating system support. */

#include "kernels/kernels.h"

extern const Kernels ndcore_portable, ndcore_neon, ndcore_avx2, ndcore_avx512;

#ifdef ON_X86

#ifndef _MSC_VER
#include <cpuid.h>
#endif

enum { EAX, EBX, ECX, EDX };

static int has_bits(int leaf, int name, uint32_t bits) {
    int registers[4];
#ifdef _MSC_VER
    __cpuidex(registers, leaf, 0);
#else
    __cpuid_count(leaf, 0, registers[EAX], registers[EBX], registers[ECX], registers[EDX]);
#endif
    return ((uint32_t)registers[name] & bits) == bits;
}

static int system_saves(uint32_t register_sets) {
    uint32_t saved;
#ifdef _MSC_VER
    saved = (uint32_t)_xgetbv(0);
#else
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
#endif
    return (saved & register_sets) == register_sets;
}

static int has_avx2(void) {
    const uint32_t osxsave = 1u << 27, avx = 1u << 28, f16c = 1u << 29, avx2 = 1u << 5;
    return has_bits(1, ECX, osxsave | avx | f16c) && system_saves(0x6) && has_bits(7, EBX, avx2);
}

static int has_early_avx512(void) {
    const uint32_t f = 1u << 16, dq = 1u << 17, bw = 1u << 30, vl = 1u << 31;
    return has_avx2() && system_saves(0xE6) && has_bits(7, EBX, f | dq | bw | vl);
}

/* VBMI gives the shuffles, and leaves out the older CPUs that slow their clock for AVX-512. */
static int has_avx512(void) {
    const uint32_t vbmi = 1u << 1;
    return has_early_avx512() && has_bits(7, ECX, vbmi);
}

#endif

const Kernels *ndcore_kernels(int level) {
#if defined(ON_X86)
    if (level == AVX2 && has_avx2()) return &ndcore_avx2;
    if (level == AVX512 && has_avx512()) return &ndcore_avx512;
#elif defined(ON_ARM)
    if (level == NEON) return &ndcore_neon;
#endif
    return level == PORTABLE ? &ndcore_portable : NULL;
}

const char *ndcore_cpu_kind(void) {
#ifdef ON_X86
    const uint32_t amd = 0x444D4163; /* the end of "AuthenticAMD" */
    if (has_bits(0, ECX, amd) && has_avx2()) return has_avx512() ? "zen-avx512" : "zen";
    /* Skylake, Cascade Lake and Cooper Lake Xeons share one memory system, and all lack VBMI. */
    if (has_early_avx512()) return has_avx512() ? "icelake" : "skylake-server";
#endif
    return "generic";
}
