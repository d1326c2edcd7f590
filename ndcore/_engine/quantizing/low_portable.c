#include "low_precision.h"

#define TABLE ndcore_low_portable
#include "low_table.h"

uint8_t ndcore_recodings[4][4][256];

void ndcore_prepare_recodings(void) {
    for (int from = NUMBER_FLOAT8_E4M3FN; from <= NUMBER_FLOAT8_E5M2FNUZ; from++)
        for (int to = NUMBER_FLOAT8_E4M3FN; to <= NUMBER_FLOAT8_E5M2FNUZ; to++)
            for (uint32_t code = 0; code < 256; code++)
                recoding(from, to)[code] =
                    (uint8_t)encoded(bits_float(decoded(code, from)), to, cast_limit(to));
}
