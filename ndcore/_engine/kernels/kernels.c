/* What the levels share: the choice among their tables, and the tables that kernels look up. */

#include "kernels.h"
#include "quantizing/codes.h"

extern const Kernels ndcore_portable, ndcore_neon, ndcore_avx2, ndcore_avx512;

const Kernels *ndcore_kernels(int level) {
    if (!ndcore_can_run(level)) return NULL;
#if defined(ON_X86)
    if (level != PORTABLE) return level == AVX2 ? &ndcore_avx2 : &ndcore_avx512;
#elif defined(ON_ARM)
    if (level == NEON) return &ndcore_neon;
#endif
    return &ndcore_portable;
}

uint8_t ndcore_recodings[4][4][256], ndcore_compressions[3][256][16];

void ndcore_prepare_tables(void) {
    for (int from = NUMBER_FLOAT8_E4M3FN; from <= NUMBER_FLOAT8_E5M2FNUZ; from++)
        for (int to = NUMBER_FLOAT8_E4M3FN; to <= NUMBER_FLOAT8_E5M2FNUZ; to++)
            for (uint32_t code = 0; code < 256; code++)
                recoding(from, to)[code] =
                    (uint8_t)encode(float_of(decode(code, from)), to, cast_limit(to));
    for (int shift = 0; shift < 3; shift++)
        for (int flags = 0; flags < 256; flags++)
            for (uint8_t byte = 0, kept = 0; byte < 16; byte++)
                if (flags >> (byte >> shift) & 1) ndcore_compressions[shift][flags][kept++] = byte;
}
