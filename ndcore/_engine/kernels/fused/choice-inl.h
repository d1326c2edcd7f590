/* Includes the parts of the single-loop kernels, and chooses among their loops. */

#include "values-inl.h"
#ifdef FOR_AVX512
#include "masked_blocks-inl.h"
#else
#include "lane_blocks-inl.h"
#endif
#include "patterns-inl.h"
#include "loops-inl.h"
#if defined(FOR_AVX512)
#include "byte_planes-inl.h"
#elif defined(FOR_AVX2)
#include "formulas-inl.h"
#else
/* Many Arm cores divide no faster than they look up one entry at a time. */
#define choose_lookup(loop, pixels) 0
#define set_lookup_masks set_block_masks
#define set_pixel_table NULL
#endif

INLINE int stores_vectors(const PixelLoop *loop, int64_t pixels, int most) {
    return pixels >= most && most / PARTS * target_pixel_bytes(loop) % VECTOR_BYTES == 0;
}

static int choose_move(PixelLoop *loop, int64_t pixels) {
    const int most = BLOCK_BYTES / loop->source_size;
    const int64_t needed = (source_span(loop, most / HALVES) + WINDOW_BYTES - 1) / WINDOW_BYTES;
    if (needed > MAX_WINDOWS) return 0;
    if (loop->form == FROM_PLANES && loop->channels == 1) loop->form = TO_PLANES;
    loop->windows = needed > loop->channels ? (int)needed : loop->channels;
    loop->blocks = move_pixels_loops[loop->form][loop->channels];
    loop->can_stream = stores_vectors(loop, pixels, most);
    return fit_block(loop, pixels, most);
}

static int choose_conversion(PixelLoop *loop, int64_t pixels) {
    /* Only a shuffle swaps bytes. */
    if (loop->swaps && loop->form == FROM_PLANES) {
        if (loop->channels > 1) return 0;
        loop->form = TO_PLANES;
    }
    loop->windows = VECTORS_FOR(loop->channels, loop->source_size);
    loop->blocks = convert_pixels_loops[loop->form][loop->channels];
    if (!loop->blocks) loop->blocks = convert_wide_pixels_loops[loop->form][loop->channels];
    loop->can_stream = stores_vectors(loop, pixels, BLOCK_BYTES / 4);
    return fit_block(loop, pixels, BLOCK_BYTES / 4);
}

INLINE int suits_wide_pixels(const PixelLoop *loop) {
    if (loop->stage != CONVERTS) return 0;
    if (loop->form == FROM_PLANES) return loop->source_size == 4 && loop->target_size == 2;
    return loop->form == TO_PLANES && loop->source_size <= 2 && loop->target_size == 4;
}

static int choose_pixel_loop(PixelLoop *loop, int64_t pixels) {
    loop->can_stream = 0;
    if (loop->channels > FEW_CHANNELS && !suits_wide_pixels(loop)) return 0;
    if (loop->stage == LOOKS_UP) return choose_lookup(loop, pixels);
    return loop->stage == CONVERTS ? choose_conversion(loop, pixels) : choose_move(loop, pixels);
}

static void set_pixel_masks(PixelPattern *pattern, const PixelLoop *loop) {
    place_windows(pattern, loop);
    if (loop->stage == LOOKS_UP) set_lookup_masks(pattern, loop);
    else set_block_masks(pattern, loop);
}
