/* Every kernel, compiled for the instruction set of the file that includes this one. */

#include "vectors.h"

#include "casts.h"
#include "copies.h"
#include "indices.h"
#include "moves.h"
#ifdef LANES
#include "shuffles.h"
#include "transposes.h"

#include "matrices.h"
#endif

#define INTEGER_ENTRIES(NAME, Type) \
    .to_integer[NUMBER_##NAME] = {[1] = NAME##_to_1, [2] = NAME##_to_2, \
                                  [4] = NAME##_to_4, [8] = NAME##_to_8}, \
    .from_float[0][0][NUMBER_##NAME] = float_to_##NAME, \
    .from_float[0][1][NUMBER_##NAME] = float_to_nearest_##NAME, \
    .from_float[1][0][NUMBER_##NAME] = double_to_##NAME, \
    .from_float[1][1][NUMBER_##NAME] = double_to_nearest_##NAME,

#define NUMBER_ENTRIES(NAME, Type) \
    .to_boolean[NUMBER_##NAME] = NAME##_to_boolean, \
    .to_float[0][NO_FACTORS][NUMBER_##NAME] = NAME##_to_float, \
    .to_float[1][NO_FACTORS][NUMBER_##NAME] = NAME##_to_double, \
    .to_float[1][ONE_FACTOR][NUMBER_##NAME] = NAME##_to_double_one, \
    .to_float[1][FACTOR_EACH][NUMBER_##NAME] = NAME##_to_double_each,

#define NARROW_ENTRIES(NAME, Type) \
    .to_float[0][ONE_FACTOR][NUMBER_##NAME] = NAME##_to_float_one, \
    .to_float[0][FACTOR_EACH][NUMBER_##NAME] = NAME##_to_float_each,

#define SCALED_ENTRIES(NAME, Type) \
    .scale_to_integer[0][NUMBER_##NAME] = float_scaled_to_##NAME, \
    .scale_to_integer[1][NUMBER_##NAME] = float_scaled_to_nearest_##NAME,

const Kernels TABLE = {
#ifdef LANES
    .vector_bytes = VECTOR_BYTES,
    .window_bytes = WINDOW_BYTES,
    .stream_run = stream_run,
    .transpose = transpose,
    .transpose_matrix = transpose_matrix,
    .stream_matrix = stream_matrix,
    .shuffle = shuffle,
#endif
    .move_strided = move_strided,
    .move_grid = move_grid,
    .spread = spread,
    .add_offsets = add_offsets,
    .move_run = move_run,
    .swap_bytes = {[2] = swap2, [4] = swap4, [8] = swap8},
    FOR_INTEGERS(INTEGER_ENTRIES)
    FOR_C_NUMBERS(NUMBER_ENTRIES)
    FOR_NARROW_INTEGERS(NARROW_ENTRIES)
    FOR_NARROW_INTEGERS(SCALED_ENTRIES)
    NARROW_ENTRIES(FLOAT32, float)
    .to_float[0][NO_FACTORS][NUMBER_FLOAT16] = FLOAT16_to_float,
    .to_float[0][NO_FACTORS][NUMBER_BFLOAT16] = BFLOAT16_to_float,
    .from_float[0][0][NUMBER_FLOAT16] = float_to_FLOAT16,
    .from_float[0][0][NUMBER_BFLOAT16] = float_to_BFLOAT16,
    .scale_in_place = {float_scaled_in_place, double_scaled_in_place},
    .round_to_odd = {[NUMBER_INT64] = INT64_to_odd, [NUMBER_UINT64] = UINT64_to_odd,
                     [NUMBER_FLOAT64] = FLOAT64_to_odd},
};
