/* Compiles every kernel for the level whose header has been included, and lists them in TABLE.
 * A fragment may use those above it. */

#include "kernels.h"

#ifdef TARGET
BEGIN_TARGET(TARGET)
#endif

#include "moves/fills-inl.h"
#include "moves/items-inl.h"
#include "moves/runs-inl.h"
#include "indices-inl.h"
#include "selecting/indexed-inl.h"
#include "selecting/flags-inl.h"
#include "lookups-inl.h"
#include "casts-inl.h"
#include "swaps-inl.h"
#include "quantizing/codes.h"
#if HAS_SIMD
#include "moves/shuffles-inl.h"
#include "moves/transposes-inl.h"
#include "moves/matrices-inl.h"
#ifdef FOR_AVX2
#include "moves/slivers-inl.h"
#endif
#include "fused/choice-inl.h"
#include "quantizing/code_vectors-inl.h"
#include "resizing/passes-inl.h"
#else
#include "resizing/portable-inl.h"
#endif
#include "resizing/picking-inl.h"
#include "quantizing/float8-inl.h"
#include "quantizing/dequantize-inl.h"
#include "quantizing/quantize-inl.h"

#ifdef TARGET
END_TARGET
#endif

const Kernels TABLE = {
#if HAS_SIMD
    .vector_bytes = VECTOR_BYTES,
    .window_bytes = WINDOW_BYTES,
    .stream_run = stream_run,
    .transpose = transpose,
    .transpose_matrix = transpose_matrix,
    .transpose_diagonals = transpose_diagonals,
    .stream_matrix = stream_matrix,
    .shuffle = shuffle,
    .swap_grid = swap_grid,
    .fused = {choose_pixel_loop, set_pixel_masks, set_pixel_factors, set_pixel_table},
#endif
#ifdef FOR_AVX2
    .fill_sliver = fill_sliver,
    .finish_band = finish_band,
#endif
    .move_long = move_long,
    .move_strided = move_strided,
    .move_grid = move_grid,
    .spread = spread,
    .move_run = move_run,
    .swap_bytes = {[2] = swap2, [4] = swap4, [8] = swap8},
    .swap_strided = {[2] = swap_strided2, [4] = swap_strided4, [8] = swap_strided8},
    .all_within = {INT8_within, INT16_within, INT32_within, INT64_within,
                   UINT8_within, UINT16_within, UINT32_within, UINT64_within},
    .add_offsets = add_offsets,
    .repeat_items = repeat_items,
    .look_up = look_up,
    .resize.name = LEVEL_NAME,
    PASS_ENTRIES
    PICKING_ENTRIES
    .selecting = {.take = take_items, .put = put_items, .put_part = put_part,
                  .select = select_items, .pack = pack_flags, .count = count_flags,
                  .compress = compress_items, .locate = locate_flags},
    CAST_ENTRIES
    FLOAT8_ENTRIES
    DEQUANTIZE_ENTRIES
    QUANTIZE_ENTRIES
};
