/* The single-loop kernels, compiled for the instruction set of the file that includes this one. */

#include "vectors.h"

#include "vector_casts.h"

#include "values.h"
#ifdef FOR_AVX512
#include "masked_blocks.h"
#else
#include "lane_blocks.h"
#endif
#include "patterns.h"

#include "loops.h"

#include "instances.h"
#if defined(FOR_AVX512)
#include "byte_planes.h"
#elif defined(FOR_AVX2)
#include "formulas.h"
#else
/* Many Arm cores divide no faster than they look up one entry at a time. */
#define choose_lookup(loop, pixels) 0
#define set_lookup_masks set_block_masks
#define set_table NULL
#endif

static int choose(PixelLoop *loop, int64_t pixels) {
    loop->can_stream = 0;
    if (loop->stage == LOOKS_UP) return choose_lookup(loop, pixels);
    return loop->stage == CONVERTS ? choose_conversion(loop, pixels) : choose_move(loop, pixels);
}

static void set_masks(PixelPattern *pattern, const PixelLoop *loop) {
    place_windows(pattern, loop);
    if (loop->stage == LOOKS_UP) set_lookup_masks(pattern, loop);
    else set_block_masks(pattern, loop);
}

const FusedKernels TABLE = {choose, set_masks, set_factors, set_table};
