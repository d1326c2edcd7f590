#include "tunings.h"

#define COMMON .plain_elements = 64, .tile_bytes = 128 << 10, .thread_bytes = 256 << 10
#define GENERIC \
    COMMON, .tile_stretch = 1, .stream_bytes = 12 << 20, .ordered_stream_bytes = 12 << 20

const Tuning TUNINGS[TUNING_COUNT] = {
    {"generic", {GENERIC}},
    /* Its last cache is nearly as slow as memory, its streaming stores are slower than others',
     * and it fetches ahead well only along longer runs of the source. */
    {"skylake-server",
     {COMMON, .tile_stretch = 4, .stream_bytes = 3 << 20, .ordered_stream_bytes = INT64_MAX}},
    {"icelake", {GENERIC, .strip_rows = 16, .strip_item = 1}},
    {"zen", {GENERIC, .strip_rows = 16, .strip_item = 4}},
    {"zen-avx512", {GENERIC, .strip_rows = 32, .strip_item = 4}},
};

Thresholds thresholds;
