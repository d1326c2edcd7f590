/* The loops, compiled for every form, channel count and size, and the choice among them. */

#define BLOCKS(name) static void name(const PixelLoop *loop, const PixelPattern *pattern, const PixelArea *area)

/* By form, channels and windows. A pixel may have channels that are left out. */
#define FOR_PICKED(X, form) \
    X(form, 2, 2) X(form, 2, 3) X(form, 2, 4) X(form, 3, 3) X(form, 3, 4) X(form, 4, 4)
#define FOR_MOVES(X) \
    X(TO_PLANES, 1, 1) X(TO_PLANES, 1, 2) X(TO_PLANES, 1, 3) X(TO_PLANES, 1, 4) \
    FOR_PICKED(X, TO_PLANES) FOR_PICKED(X, BETWEEN_PIXELS) \
    X(FROM_PLANES, 2, 2) X(FROM_PLANES, 3, 3) X(FROM_PLANES, 4, 4)

#define X(form, channels, windows) \
    BLOCKS(move_##form##_##channels##_##windows) { \
        move_blocks(loop, pattern, area, form, channels, windows); \
    }
FOR_MOVES(X)
#undef X

static const BlockLoop MOVES[FORMS][FUSED_CHANNELS][FUSED_CHANNELS] = {
#define X(form, channels, windows) \
    [form][channels - 1][windows - 1] = move_##form##_##channels##_##windows,
    FOR_MOVES(X)
#undef X
};

/* By form, channels, and the sizes of the source and the target. */
#define FOR_TARGETS(X, form, channels, size) \
    X(form, channels, size, 1) X(form, channels, size, 2) X(form, channels, size, 4)
#define FOR_SIZES(X, form, channels) \
    FOR_TARGETS(X, form, channels, 1) FOR_TARGETS(X, form, channels, 2) \
    FOR_TARGETS(X, form, channels, 4)
#define FOR_SEVERAL(X, form) FOR_SIZES(X, form, 2) FOR_SIZES(X, form, 3) FOR_SIZES(X, form, 4)
#define FOR_CONVERSIONS(X) \
    FOR_SIZES(X, TO_PLANES, 1) FOR_SIZES(X, FROM_PLANES, 1) \
    FOR_SEVERAL(X, TO_PLANES) FOR_SEVERAL(X, FROM_PLANES) FOR_SEVERAL(X, BETWEEN_PIXELS)

#define X(form, channels, from, to) \
    BLOCKS(convert_##form##_##channels##_##from##_##to) { \
        convert_blocks(*loop, pattern, area, form, channels, from, to); \
    }
FOR_CONVERSIONS(X)
#undef X

static const BlockLoop CONVERSIONS[FORMS][FUSED_CHANNELS][3][3] = {
#define X(form, channels, from, to) \
    [form][channels - 1][from / 2][to / 2] = convert_##form##_##channels##_##from##_##to,
    FOR_CONVERSIONS(X)
#undef X
};

/* The ways in and out of models, for images and sound, have loops without a branch in them. */
#define FOR_INPUTS(X, form, channels) \
    X(form, channels, UINT8, FLOAT16, 0) X(form, channels, UINT8, BFLOAT16, 0) \
    X(form, channels, INT16, FLOAT32, 0) X(form, channels, UINT16, FLOAT32, 0)
#define FOR_ROUNDINGS(X, channels, from, to) \
    X(FROM_PLANES, channels, from, to, 0) X(FROM_PLANES, channels, from, to, 1)
#define FOR_IMAGE_OUTPUTS(X, channels) \
    FOR_ROUNDINGS(X, channels, FLOAT32, UINT8) FOR_ROUNDINGS(X, channels, FLOAT16, UINT8) \
    FOR_ROUNDINGS(X, channels, BFLOAT16, UINT8)
#define FOR_COMMON_CONVERSIONS(X) \
    FOR_INPUTS(X, FROM_PLANES, 1) FOR_INPUTS(X, TO_PLANES, 2) FOR_INPUTS(X, TO_PLANES, 3) \
    FOR_INPUTS(X, TO_PLANES, 4) FOR_INPUTS(X, BETWEEN_PIXELS, 3) \
    FOR_IMAGE_OUTPUTS(X, 3) FOR_IMAGE_OUTPUTS(X, 4) \
    FOR_ROUNDINGS(X, 2, FLOAT32, INT16) FOR_ROUNDINGS(X, 4, FLOAT32, INT16)

#define SIZE_OF(number) ((number) == NUMBER_UINT8 ? 1 : (number) == NUMBER_FLOAT32 ? 4 : 2)

#define X(form, channels, from, to, rounds) \
    BLOCKS(convert_##form##_##channels##_##from##_##to##_##rounds) { \
        PixelLoop known = *loop; \
        known.source_number = NUMBER_##from, known.target_number = NUMBER_##to; \
        known.scales = 1, known.nearest = rounds; \
        if (form == FROM_PLANES) known.pixel_stride = SIZE_OF(NUMBER_##from); \
        convert_blocks(known, pattern, area, form, channels, SIZE_OF(NUMBER_##from), \
                       SIZE_OF(NUMBER_##to)); \
    }
FOR_COMMON_CONVERSIONS(X)
#undef X

#define KEY(form, channels, from, to, rounds) \
    (((((form) * FUSED_CHANNELS + (channels) - 1) * NUMBERS + (from)) * NUMBERS + (to)) * 2 + (rounds))

static BlockLoop common_conversion(const PixelLoop *loop) {
    if (loop->form == FROM_PLANES && loop->pixel_stride < 0) return NULL;
    switch (KEY(loop->form, loop->channels, loop->source_number, loop->target_number,
                loop->nearest)) {
#define X(form, channels, from, to, rounds) \
    case KEY(form, channels, NUMBER_##from, NUMBER_##to, rounds): \
        return convert_##form##_##channels##_##from##_##to##_##rounds;
        FOR_COMMON_CONVERSIONS(X)
#undef X
    }
    return NULL;
}

INLINE int stores_vectors(const PixelLoop *loop, int64_t pixels, int most) {
    const int bytes = most / PARTS * loop->target_size;
    return pixels >= most && bytes * (loop->form == TO_PLANES ? 1 : loop->channels) % VECTOR_BYTES == 0;
}

static int choose_move(PixelLoop *loop, int64_t pixels) {
    const int most = BLOCK_BYTES / loop->source_size;
    const int64_t needed = (span_of(loop, most / HALVES) + WINDOW_BYTES - 1) / WINDOW_BYTES;
    if (needed > FUSED_CHANNELS) return 0;
    if (loop->form == FROM_PLANES && loop->channels == 1) loop->form = TO_PLANES;
    loop->windows = needed > loop->channels ? (int)needed : loop->channels;
    loop->blocks = MOVES[loop->form][loop->channels - 1][loop->windows - 1];
    loop->can_stream = stores_vectors(loop, pixels, most);
    return fit_block(loop, pixels, most);
}

static int choose_conversion(PixelLoop *loop, int64_t pixels) {
    const int from = loop->source_size / 2, to = loop->target_size / 2;
    /* Only a shuffle swaps bytes. */
    if (loop->swaps && loop->form == FROM_PLANES) {
        if (loop->channels > 1) return 0;
        loop->form = TO_PLANES;
    }
    loop->windows = VECTORS_FOR(loop->channels, loop->source_size);
    loop->blocks = common_conversion(loop);
    if (!loop->blocks) loop->blocks = CONVERSIONS[loop->form][loop->channels - 1][from][to];
    loop->can_stream = stores_vectors(loop, pixels, BLOCK_BYTES / 4);
    return fit_block(loop, pixels, BLOCK_BYTES / 4);
}

static void set_block_masks(PixelPattern *pattern, const PixelLoop *loop) {
    if (!is_widened(loop) || loop->form != FROM_PLANES) set_reads(pattern, loop);
    if (is_widened(loop) && NEEDS_WRITES(loop->form, loop->channels, loop->target_size))
        set_writes(pattern, loop);
}
