/* The kernels of one instruction set. They know item sizes and number types, and no shapes.
 * All offsets and strides are in bytes, and no pointer needs to be aligned. */
#ifndef NDCORE_KERNELS_H
#define NDCORE_KERNELS_H

#include <math.h>
#include <string.h>

#include "simd/platform.h"

enum Level { PORTABLE, NEON, AVX2, AVX512, LEVELS };

/* Prefixed, because Windows' headers make types of most of the bare names. */
enum Number {
    NUMBER_INT8, NUMBER_INT16, NUMBER_INT32, NUMBER_INT64,
    NUMBER_UINT8, NUMBER_UINT16, NUMBER_UINT32, NUMBER_UINT64,
    NUMBER_FLOAT32, NUMBER_FLOAT64, NUMBER_FLOAT16, NUMBER_BFLOAT16, NUMBER_BOOLEAN,
    NUMBER_FLOAT8_E4M3FN, NUMBER_FLOAT8_E5M2, NUMBER_FLOAT8_E4M3FNUZ, NUMBER_FLOAT8_E5M2FNUZ,
    NUMBER_FLOAT8_E8M0FNU, NUMBERS
};

enum Factors { NO_FACTORS, ONE_FACTOR, FACTOR_EACH };

#define SQUARE_BYTES 16 /* the side of the smallest block that is transposed in registers */
#define MAX_TERMS 16    /* windows that one output of a shuffle may draw on */
#define MAX_SHARED 4    /* outputs of a shuffle that share their windows, and those windows */
#define SKIP_BYTE 0x80  /* in a shuffle mask: this byte comes from another window */

/* Item (r, c) of a grid lies at base + rows[r] + columns[c]. A missing table means "adjacent". */
typedef struct {
    char *base;
    const int64_t *rows;
    const int64_t *columns;
} Grid;

/* Item (r, c) is read at source + c * source_stride + r * item, and written at
 * target + r * target_stride + c * item. Each side fills at least a line. */
typedef struct {
    char *target;
    const char *source;
    int64_t target_stride, source_stride, rows, columns;
} Matrix;

/* A byte shuffle that repeats along an axis. A repeat has groups of outputs, each as wide as a
 * window; the outputs of a group are picked from the same `terms` windows of the source. */
typedef struct {
    int64_t groups, outputs, terms;
    int64_t source_step, target_step; /* from one repeat to the next */
    int64_t ahead;                    /* from a window to the one that is prefetched */
    int64_t batch;                    /* repeats that one group does before the next group */
    int64_t *rows, *columns;          /* [groups][outputs]: its row, and its offset in that row */
    int64_t *windows;                 /* [groups][terms]: offsets in the source */
    uint8_t *masks;                   /* [groups][outputs][terms][window_bytes] */
} Shuffle;

/* Runs of memory that are wanted soon, fetched a line at a time while other work goes on. */
typedef struct {
    uintptr_t next, end, base;
    const int64_t *runs, *runs_end;
    int64_t run_bytes;
} Prefetch;

INLINE void prefetch_one(Prefetch *ahead) {
    if (ahead->next >= ahead->end) {
        if (ahead->runs == ahead->runs_end) return;
        uintptr_t start = ahead->base + (uintptr_t)*ahead->runs++;
        ahead->next = start & ~(uintptr_t)(LINE - 1);
        ahead->end = start + (uintptr_t)ahead->run_bytes;
    }
    prefetch_line(ahead->next);
    ahead->next += LINE;
}

INLINE void prefetch_lines(Prefetch *ahead, int64_t lines) {
    Prefetch local = *ahead;
    while (lines-- > 0) prefetch_one(&local);
    *ahead = local;
}

/* Only whole lines can be streamed. The ragged end of a run waits here for the run that follows. */
typedef struct {
    char *end; /* in the target; NULL if nothing waits */
    char bytes[2 * LINE]; /* those before the end, and then those after it */
} Carry;

INLINE void flush_carry(Carry *carry) {
    const size_t waiting = (uintptr_t)carry->end % LINE;
    if (waiting) memcpy(carry->end - waiting, carry->bytes + LINE - waiting, waiting);
    carry->end = NULL;
}

/* One step of a conversion, over adjacent elements. Only scaling passes read the factors. */
typedef void (*Pass)(char *restrict target, const char *restrict source, int64_t count,
                     const char *restrict scale, const char *restrict offset);

typedef struct {
    int64_t vector_bytes, window_bytes; /* 0 where there is no streaming, transpose or shuffle */

    void (*move_strided)(char *target, int64_t target_stride, const char *source,
                         int64_t source_stride, int64_t count, int64_t item);
    void (*move_grid)(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                      int64_t item);
    /* Fills each row with copies of its own item, of 1, 2, 4, 8 or 16 bytes. */
    void (*spread)(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                   int64_t rows, int64_t copies, int64_t item);
    int (*add_offsets)(int64_t *offsets, const int64_t *indices, int64_t count, int64_t wrap,
                       int64_t extent, int64_t stride, int is_first);
    void (*move_run)(char *target, const char *source, int64_t bytes, Prefetch *ahead);
    void (*stream_run)(char *target, const char *source, int64_t bytes, Prefetch *ahead,
                       Carry *carry);
    /* The source's rows are adjacent, and so are the target's columns. */
    void (*transpose)(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                      int64_t item, Prefetch *ahead);
    void (*transpose_matrix)(const Matrix *matrix, int64_t item);
    /* Items of 4 or 8 bytes, `strip` columns at a time. `kept` has a line for each row, and LINE more. */
    void (*stream_matrix)(const Matrix *matrix, int64_t item, int64_t strip, char *kept);
    void (*shuffle)(const Shuffle *pattern, char *target, const int64_t *target_rows,
                    const char *source, int64_t repeats, int streams);

    Pass swap_bytes[9];                   /* by item size */
    Pass to_integer[NUMBER_UINT64 + 1][9]; /* by source and target size */
    Pass to_boolean[NUMBERS];             /* by source */
    Pass to_float[2][3][NUMBERS];         /* by (target is float64), Factors and source */
    Pass from_float[2][2][NUMBERS];       /* by (source is float64), (to nearest) and target */
    Pass scale_to_integer[2][NUMBERS];    /* from float32, by (to nearest) and narrow target */
    Pass scale_in_place[2];               /* by (it is float64) */
    Pass round_to_odd[NUMBERS];           /* 64-bit integers to float64, float64 to float32 */
} Kernels;

/* NULL if this build or this CPU lacks the level. threadpoolctl knows the library by this name. */
EXPORTED const Kernels *ndcore_kernels(int level);

/* The name of the row of tunings that suits this CPU. */
const char *ndcore_cpu_kind(void);

#endif
