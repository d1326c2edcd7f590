/* What the kernels that move bits take as arguments. */
#ifndef NDCORE_MOVES_H
#define NDCORE_MOVES_H

#include "simd/platform.h"

#define SQUARE_BYTES 16 /* This is the side of the smallest square transposed in registers. */
#define MAX_TERMS 16    /* One output of a shuffle may draw on this many windows. */
#define MAX_SHARED 4    /* This many outputs may share as many windows. */
#define SKIP_BYTE 0x80  /* In a shuffle's mask, this byte comes from another window. */

/* Item (r, c) of a grid lies at base + rows[r] + columns[c]. A missing table means "adjacent". */
typedef struct {
    char *base;
    const int64_t *rows;
    const int64_t *columns;
} Grid;

/* Item (r, c) is read at source + c * source_stride + r * item, and written at
 * target + r * target_stride + c * item. The rows fill a square, and the columns a line. */
typedef struct {
    char *target;
    const char *source;
    int64_t target_stride, source_stride, rows, columns;
} Matrix;

/* Counts the items by which runs start after a line, or after the part of one that they share. */
INLINE int64_t items_late(const char *start, int64_t stride, int64_t item) {
    return (int64_t)((uintptr_t)start & (((stride | LINE) & -(stride | LINE)) - 1)) / item;
}

#define BAND_LINES 4     /* A band of slivers has up to this many lines of each row. */
#define SLIVER_ROWS 1024 /* It has up to this many rows, */
#define SLIVER_STEP 32   /* and at least this many, which are transposed together. */
/* These keep neighbouring slivers, and staged rows, in different sets of a cache. */
#define SLIVER_PITCH (SLIVER_ROWS * SQUARE_BYTES + 5 * LINE)
#define STAGED_PITCH ((BAND_LINES + 1) * LINE)

/* This band has been transposed into slivers, and is being written a pair of rows at a time. */
typedef struct {
    uintptr_t target; /* The band starts at target + rows[r] in row r. */
    const int64_t *rows;
    const char *slivers[BAND_LINES + 1]; /* Each line has four. The first is the band before's. */
    char *staged;                        /* It has room for four rows. */
    int64_t row_count, pairs, lines;
    int64_t start, stop;   /* Only these of its bytes lie inside a row. */
    int is_first, is_last; /* No band before it, or after it, will complete its lines. */
    int is_aligned;        /* Every row's part starts at a line. */
    int has_ends;          /* It is anything but three or four whole lines of each row. */
    /* Writing it takes `turns`, which are spread over `period` steps of reading the next band. */
    int64_t turns, period, next, due;
} SliverBand;

/* The runs of one sliver are prefetched side by side, and then those of the next. */
typedef struct {
    const char *const *runs;
    int64_t length, step;    /* A run has so many bytes in all, and so many in each step. */
    int64_t wanted, fetched; /* These count bytes from the start of a run. */
} RunsAhead;

/* A byte shuffle repeats along an axis. A repeat has groups of outputs, each as wide as a
 * window; the outputs of a group are picked from the same `terms` windows of the source. */
typedef struct {
    int64_t groups, outputs, terms;
    int64_t source_step, target_step; /* These lead from one repeat to the next. */
    int64_t ahead;                    /* Prefetches run this many bytes ahead of a window. */
    int64_t batch;                    /* A group does this many repeats before the next group. */
    int64_t *rows, *columns;          /* Each output has a row, and an offset in that row. */
    int64_t *windows;                 /* Each term of each group has an offset in the source. */
    uint8_t *masks;                   /* Their shape is [groups][outputs][terms][window_bytes]. */
} Shuffle;

/* These runs of memory are wanted soon, and are fetched a line at a time during other work. */
typedef struct {
    uintptr_t next, end, base;
    const int64_t *runs, *runs_end;
    int64_t run_bytes;
    int is_shared; /* The mover fetches half, and the stage that streams its rows the other half. */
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
    char *end; /* It points into the target, or is NULL if nothing waits. */
    char bytes[2 * LINE]; /* The first half lies before the end, and the second after it. */
} Carry;

INLINE void flush_carry(Carry *carry) {
    const size_t waiting = (uintptr_t)carry->end % LINE;
    if (waiting) memcpy(carry->end - waiting, carry->bytes + LINE - waiting, waiting);
    carry->end = NULL;
}

/* These whole lines wait to be streamed. */
typedef struct {
    char *target;
    const char *source;
    int64_t count;
} Lines;

#endif
