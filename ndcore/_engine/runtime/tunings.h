/* All that the engine does differently for a kind of CPU. A program keeps the sizes under which
 * it was planned. */
#ifndef NDCORE_TUNINGS_H
#define NDCORE_TUNINGS_H

#include <stdint.h>

typedef struct {
    int64_t plain_elements;       /* A copy of at most this many items is not cut into tiles. */
    int64_t tile_bytes;           /* A transposed tile should fit the second cache twice over. */
    int64_t tile_stretch;         /* A streamed transpose's tile has this many times the rows. */
    int64_t stream_bytes;         /* A target of this size is written past the caches. */
    int64_t ordered_stream_bytes; /* So is this, where both sides are walked nearly in order. */
    int64_t thread_bytes;         /* This much copying pays for waking a thread. */
    int64_t strip_rows;           /* Transposes stream this many rows from registers, or none. */
    int64_t strip_item;           /* They do so only for items at least this wide. */
} Thresholds;

typedef struct {
    const char *name;
    Thresholds thresholds;
} Tuning;

enum { TUNING_COUNT = 5 };

extern const Tuning TUNINGS[TUNING_COUNT]; /* Any CPU can run any of them. */
extern Thresholds thresholds;              /* These are in use. */

#endif
