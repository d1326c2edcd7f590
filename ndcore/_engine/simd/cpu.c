/* The one probe of the CPU. */

#include "cpu.h"
#include "platform.h"

#ifdef ON_X86

#ifndef _MSC_VER
#include <cpuid.h>
#endif

enum { EAX, EBX, ECX, EDX };
enum { IS_PROBED = 1, IS_AMD = 2, HAS_AVX2 = 4, HAS_AVX512_BASE = 8, HAS_AVX512 = 16 };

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

/* The features are those of TARGET in avx2.h and avx512.h. */
static int probe(void) {
    const uint32_t popcnt = 1u << 23, osxsave = 1u << 27, avx = 1u << 28, f16c = 1u << 29;
    const uint32_t bmi = 1u << 3, avx2 = 1u << 5;
    const uint32_t f = 1u << 16, dq = 1u << 17, bw = 1u << 30, vl = 1u << 31;
    const uint32_t vbmi = 1u << 1, vnni = 1u << 11, amd = 0x444D4163; /* "AuthenticAMD" ends so. */
    if (!has_bits(1, ECX, popcnt | osxsave | avx | f16c) || !system_saves(0x6)) return IS_PROBED;
    if (!has_bits(7, EBX, bmi | avx2)) return IS_PROBED;
    const int found = IS_PROBED | HAS_AVX2 | (has_bits(0, ECX, amd) ? IS_AMD : 0);
    if (!system_saves(0xE6) || !has_bits(7, EBX, f | dq | bw | vl)) return found;
    return found | HAS_AVX512_BASE | (has_bits(7, ECX, vbmi | vnni) ? HAS_AVX512 : 0);
}

/* A virtual machine takes microseconds to answer, so the answer is kept. The first call comes
 * while the module is imported, before any other thread can ask. */
static int has(int feature) {
    static int features;
    if (!features) features = probe();
    return (features & feature) != 0;
}

#endif

int ndcore_can_run(int level) {
#if defined(ON_X86)
    if (level == AVX2 || level == AVX512) return has(level == AVX2 ? HAS_AVX2 : HAS_AVX512);
#elif defined(ON_ARM)
    if (level == NEON) return 1;
#endif
    return level == PORTABLE;
}

const char *ndcore_cpu_kind(void) {
#ifdef ON_X86
    if (has(IS_AMD)) return has(HAS_AVX512) ? "zen-avx512" : "zen";
    /* Skylake, Cascade Lake and Cooper Lake Xeons share one memory system, and all lack VBMI. */
    if (has(HAS_AVX512_BASE)) return has(HAS_AVX512) ? "icelake" : "skylake-server";
#endif
    return "generic";
}
