/* Works out the masks and factors of a loop. Every order of channels, pixels and bytes is only
 * other masks, so it needs no code of its own. Green bytes, each on its way to a float32:
 *
 *   window   r0 g0 b0 r1 g1 b1 r2 g2 ...
 *   mask      1  -  -  -  4  -  -  - ...   ->   g0 0 0 0 g1 0 0 0 ...
 *
 * These functions run for each call, and are written to be vectorised. */

#define HALF_BYTES (BLOCK_BYTES / HALVES)

/* This says which byte of which channel of which pixel a byte of a vector holds. */
typedef struct {
    uint8_t pixel[BLOCK_BYTES], channel[BLOCK_BYTES], byte[BLOCK_BYTES];
} Contents;

/* Each number of the block has a slot of so many bytes. Pixels count from the start of their half.
 * The divisions are multiplications, which vectors can do. */
INLINE void find_contents(Contents *contents, int vector, int slot, int channels, int has_pixels) {
    const uint16_t per_slot = (uint16_t)(256 / slot), count = has_pixels ? (uint16_t)channels : 1;
    const uint16_t first = has_pixels ? (uint16_t)(vector * HALF_BYTES) : 0;
    const uint16_t plane = has_pixels ? 0 : (uint16_t)vector;
    const uint16_t per_count = (uint16_t)(1023 / count + 1);
    for (uint16_t k = 0; k < BLOCK_BYTES; k++) {
        const uint16_t at = first + k % HALF_BYTES, number = (uint16_t)(at * per_slot) >> 8;
        const uint16_t pixel = (uint16_t)(number * per_count) >> 10;
        contents->pixel[k] = (uint8_t)pixel;
        contents->channel[k] = (uint8_t)(plane + number - pixel * count);
        contents->byte[k] = (uint8_t)(at & (slot - 1));
    }
}

/* Returns whether each number is given 32 bits on its way. */
INLINE int is_widened(const PixelLoop *loop) {
    return loop->stage == CONVERTS || (loop->stage == LOOKS_UP && HALVES > 1);
}

/* Returns the byte of those 32 bits at which a number starts. */
INLINE int first_byte(const PixelLoop *loop) {
    return loop->stage == CONVERTS && fills_high_half(loop->source_number) ? 2 : 0;
}

INLINE uint64_t low_bits(int64_t count) {
    return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

INLINE int64_t target_pixel_bytes(const PixelLoop *loop) {
    return loop->target_size * (loop->form == TO_PLANES ? 1 : loop->channels);
}

INLINE int64_t channel_reach(const PixelLoop *loop) {
    return loop->form == FROM_PLANES ? 0 : (loop->channels - 1) * loop->channel_stride;
}

/* Counts the bytes of the source from the lowest of so many pixels to the highest. */
INLINE int64_t source_span(const PixelLoop *loop, int64_t pixels) {
    return llabs((pixels - 1) * loop->pixel_stride) + llabs(channel_reach(loop)) +
           loop->source_size;
}

/* A half's windows move back, if they would pass the end of the block. */
INLINE void place_windows(PixelPattern *pattern, const PixelLoop *loop) {
    const int64_t step = loop->pixel_stride, half = loop->block / HALVES;
    const int64_t span = source_span(loop, loop->block), lead = smaller(channel_reach(loop), 0);
    const int64_t last = lead + smaller((loop->block - 1) * step, 0) + span -
                         loop->windows * WINDOW_BYTES;
    const int has_planes = loop->form == FROM_PLANES;
    for (int k = 0; k < HALVES; k++) {
        const int64_t start = lead + k * half * step + smaller((half - 1) * step, 0);
        pattern->starts[k] = HALVES == 1 || has_planes || start < last ? start : last;
    }
    pattern->kept = 0x1111111111111111u * low_bits(loop->source_size % 4) << first_byte(loop);
    for (int k = 0; k < MAX_WINDOWS; k++) {
        pattern->loaded[k] = low_bits(span - (has_planes ? 0 : k * WINDOW_BYTES));
        pattern->stored[k] = low_bits(loop->block * target_pixel_bytes(loop) - k * WINDOW_BYTES);
    }
}

static void set_reads(PixelPattern *pattern, const PixelLoop *loop) {
    const uint8_t size = (uint8_t)loop->source_size, flip = loop->swaps ? size - 1 : 0;
    const uint8_t pixel_stride = (uint8_t)loop->pixel_stride, skipped = (uint8_t)first_byte(loop);
    const uint8_t channel_stride =
        (uint8_t)(loop->form == FROM_PLANES ? WINDOW_BYTES : loop->channel_stride);
    const uint8_t first = (uint8_t)-pattern->starts[0];
    const uint8_t second = (uint8_t)(loop->block / 2 * pixel_stride - pattern->starts[HALVES - 1]);
    for (int vector = 0; vector < loop->channels; vector++) {
        Contents at;
        uint8_t places[BLOCK_BYTES];
        find_contents(&at, vector, is_widened(loop) ? 4 : size, loop->channels,
                      loop->form != TO_PLANES);
        for (uint8_t k = 0; k < BLOCK_BYTES; k++) {
            const int number = at.pixel[k] * pixel_stride + at.channel[k] * channel_stride;
            const uint8_t byte = at.byte[k] - skipped;
            const uint8_t place = (k < HALF_BYTES ? first : second) + number + (byte ^ flip);
            places[k] = byte < size ? place : SKIP_BYTE;
        }
        set_picker(pattern->reads[vector], places, loop->windows);
    }
}

/* These masks make pixels from what narrow_numbers leaves, or from whole vectors of each plane. */
static void set_writes(PixelPattern *pattern, const PixelLoop *loop) {
    const uint8_t size = (uint8_t)loop->target_size, channels = (uint8_t)loop->channels;
    const uint8_t is_narrowed = (uint8_t)is_widened(loop);
    const uint8_t was_pixels = loop->form == BETWEEN_PIXELS;
    const int vectors = is_narrowed ? (channels * size + 3) / 4 : channels;
    for (int vector = 0; vector < vectors; vector++) {
        Contents at;
        uint8_t places[BLOCK_BYTES];
        find_contents(&at, vector, size, channels, 1);
        for (int k = 0; k < BLOCK_BYTES; k++) {
            const uint8_t number = (uint8_t)(at.pixel[k] * channels + at.channel[k]);
            const uint8_t from = was_pixels ? number / (HALF_BYTES / 4) : at.channel[k];
            const uint8_t element = was_pixels ? number % (HALF_BYTES / 4) : at.pixel[k];
            const uint8_t in_lanes = (uint8_t)((from * 4 + element % 4) * size);
            const uint8_t narrowed =
                (uint8_t)(in_lanes / 16 * WINDOW_BYTES + element / 4 * 16 + in_lanes % 16);
            const uint8_t whole = (uint8_t)(at.channel[k] * WINDOW_BYTES + at.pixel[k] * size);
            places[k] = (uint8_t)((is_narrowed ? narrowed : whole) + at.byte[k]);
        }
        set_picker(pattern->writes[vector], places, vectors);
    }
}

/* Puts each channel's value in the places that the channel has in a block of floats. */
static void spread_values(float (*vectors)[LINE / 4], const PixelLoop *loop, const float *values) {
    const int count = HALF_BYTES / 4, channels = loop->channels;
    for (int vector = 0, channel = 0; vector < channels; vector++) {
        if (loop->form != BETWEEN_PIXELS) {
            store_f32(vectors[vector], splat_f32(values[vector]));
            continue;
        }
        for (int k = 0; k < count; k++, channel = channel + 1 < channels ? channel + 1 : 0) {
            UNROLL(half, HALVES) vectors[vector][half * count + k] = values[channel];
        }
    }
}

/* Says whether rounding halves up would give some byte another bfloat16 than rounding to even. */
INLINE int gives_ties(float scale, float offset) {
    int found = 0;
    for (int byte = 0; byte < 256; byte++)
        found |= (bits_of((float)byte * scale + offset) & 0x1FFFF) == 0x8000;
    return found;
}

/* A byte becomes NaN only through a factor, so its loop to bfloat16 need not look for one. */
static void set_pixel_factors(PixelPattern *pattern, const PixelLoop *loop, const float *scales,
                              const float *offsets) {
    float shortened[2][FUSED_CHANNELS];
    pattern->has_ties = pattern->has_offsets = 0;
    for (int k = 0; k < loop->channels; k++)
        pattern->has_offsets |= loop->scales && bits_of(offsets[k]) != FLOAT_SIGN;
    if (loop->source_size == 1 && loop->target_number == NUMBER_BFLOAT16) {
        for (int k = 0; k < loop->channels; k++) {
            shortened[0][k] = float_of(shorten_nan(bits_of(scales[k])));
            shortened[1][k] = float_of(shorten_nan(bits_of(offsets[k])));
            pattern->has_ties |= gives_ties(shortened[0][k], shortened[1][k]);
        }
        scales = shortened[0], offsets = shortened[1];
    }
    spread_values(pattern->scales, loop, scales);
    spread_values(pattern->offsets, loop, offsets);
}

/* A block has up to `most` pixels. Without masks it is always whole, and holds its own windows. */
static int fit_block(PixelLoop *loop, int64_t pixels, int most) {
    loop->block = pixels < most ? (int)pixels : most;
    if (HALVES > 1 && pixels < most) return 0;
    if (loop->form == FROM_PLANES) return 1;
    const int64_t room = loop->windows * WINDOW_BYTES;
    return source_span(loop, loop->block / HALVES) <= room &&
           (HALVES == 1 || source_span(loop, loop->block) >= room);
}
