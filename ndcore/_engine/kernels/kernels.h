/* The table of kernels, of which each SIMD level has one. Kernels know item sizes and types of
 * number, and no shapes. Offsets and strides are in bytes, and no data needs to be aligned. */
#ifndef NDCORE_KERNELS_H
#define NDCORE_KERNELS_H

#include "fused/fused.h"
#include "moves/moves.h"
#include "quantizing/quantizing.h"
#include "resizing/resizing.h"
#include "selecting/selecting.h"
#include "simd/cpu.h"

enum Factors { NO_FACTORS, ONE_FACTOR, FACTOR_EACH };

/* A pass is one step of a conversion, over adjacent elements. Only some read the factors. */
#define PASS(name) \
    void name(char *restrict target, const char *restrict source, int64_t count, \
              const char *restrict scale, const char *restrict offset)
typedef PASS((*Pass));
typedef void (*StridedSwap)(char *target, int64_t target_stride, const char *source,
                            int64_t source_stride, int64_t count);

/* This is a count of lookups, with the strides from each to the next. */
typedef struct {
    int64_t count, target, source, table;
} LookupAxis;

/* Each kernel is described where it is defined. Those that need SIMD are NULL without it. */
typedef struct {
    int64_t vector_bytes, window_bytes; /* Both are 0 without SIMD. */

    /* These are in moves/. */
    void (*move_long)(char *target, const char *source, int64_t bytes);
    void (*move_strided)(char *target, int64_t target_stride, const char *source,
                         int64_t source_stride, int64_t count, int64_t item);
    void (*move_grid)(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                      int64_t item);
    void (*spread)(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                   int64_t rows, int64_t copies, int64_t item);
    void (*move_run)(char *target, const char *source, int64_t bytes, Prefetch *ahead);
    void (*stream_run)(char *target, const char *source, int64_t bytes, Prefetch *ahead,
                       Carry *carry);
    void (*transpose)(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                      int64_t item, Prefetch *ahead);
    void (*transpose_matrix)(const Matrix *matrix, int64_t item);
    void (*transpose_diagonals)(const Matrix *matrix, int64_t item);
    void (*stream_matrix)(const Matrix *matrix, int64_t item, int64_t strip, char *kept);
    /* Only AVX2 has the next two. AVX-512 can stream ragged rows from its registers. */
    void (*fill_sliver)(char *sliver, const char *const *runs, int64_t rows, int64_t item,
                        RunsAhead *ahead, SliverBand *before);
    void (*finish_band)(SliverBand *band, int64_t item);
    void (*shuffle)(const Shuffle *pattern, char *target, const int64_t *target_rows,
                    const char *source, int64_t repeats, int streams);

    /* These are in indices-inl.h and lookups-inl.h. */
    int (*all_within[NUMBER_UINT64 + 1])(const char *numbers, int64_t count, int64_t low,
                                         int64_t high);
    int (*add_offsets)(int64_t *offsets, const int64_t *indices, int64_t count, int64_t wrap,
                       int64_t extent, int64_t stride, int is_first);
    void (*repeat_items)(char *target, int64_t start, int64_t stop, const char *source,
                         int64_t source_stride, const int64_t *ends, int64_t item);
    void (*look_up)(char *target, const char *source, const char *table, const LookupAxis *axes,
                    int64_t entry_size, int64_t index_size, int is_swapped);

    /* These are in swaps-inl.h. The first two are indexed by the size of a number. */
    Pass swap_bytes[9];
    StridedSwap swap_strided[9];
    void (*swap_grid)(const Grid *target, const Grid *source, int64_t rows, int64_t columns,
                      int64_t item, int64_t size);

    /* These are in casts-inl.h and quantizing/float8-inl.h. Each is indexed as its note says. */
    Pass to_integer[NUMBER_UINT64 + 1][9]; /* by source and target size */
    Pass to_boolean[NUMBERS];              /* by source */
    Pass to_float[2][3][NUMBERS];          /* by (target is float64), Factors and source */
    Pass from_float[2][2][NUMBERS];        /* by (source is float64), (to nearest) and target */
    Pass scale_to_integer[2][NUMBERS];     /* from float32, by (to nearest) and narrow target */
    Pass scale_in_place[2];                /* by (it is float64) */
    Pass round_to_odd[NUMBERS];            /* 64-bit integers to float64, float64 to float32 */
    Pass casts[NUMBERS][NUMBERS];          /* by source and target, if either is a float8 */

    FusedKernels fused;
    QuantizingKernels quantizing;
    ResizeKernels resize;
    SelectingKernels selecting;
} Kernels;

/* Returns NULL if this CPU lacks the level. threadpoolctl knows the library by this name. */
EXPORTED const Kernels *ndcore_kernels(int level);
/* This must be called once, before any kernel runs. */
void ndcore_prepare_tables(void);

#endif
