/* The loops that move or convert blocks of pixels. */

/* Compiles an INLINE function for each form and count of channels, listed in name_loops. */
#define FOR_CHANNELS(X, name, form) X(name, form, 2) X(name, form, 3) X(name, form, 4)
#define FOR_LAYOUTS(X, name) \
    X(name, TO_PLANES, 1) FOR_CHANNELS(X, name, TO_PLANES) X(name, FROM_PLANES, 1) \
    FOR_CHANNELS(X, name, FROM_PLANES) FOR_CHANNELS(X, name, BETWEEN_PIXELS)
#define FOR_MANY(X, name, form) X(name, form, 5) X(name, form, 6) X(name, form, 7) X(name, form, 8)
#define FOR_WIDE_LAYOUTS(X, name) FOR_MANY(X, name, TO_PLANES) FOR_MANY(X, name, FROM_PLANES)
#define DEFINE_LOOP(name, form, channels) \
    static void name##_##form##_##channels(const PixelLoop *loop, const PixelPattern *pattern, \
                                           const PixelArea *area) { \
        name(loop, pattern, area, form, channels); \
    }
#define LIST_LOOP(name, form, channels) [form][channels] = name##_##form##_##channels,
#define COMPILE(FOR_EACH, name) \
    FOR_EACH(DEFINE_LOOP, name) \
    static const BlockLoop name##_loops[FORMS][FUSED_CHANNELS + 1] = {FOR_EACH(LIST_LOOP, name)};

/* A row's last block moves back to end with the row, so there is no tail. A block is a power of
 * two, or else the whole row. */
#define FOR_BLOCKS(loop, area, target_pixel, ...) \
    const PixelArea walk = *(area); \
    const int64_t block = (loop)->block, source_pixel = (loop)->pixel_stride; \
    const int64_t source_step = block * source_pixel, target_step = block * (target_pixel); \
    const int64_t target_last = (walk.pixels - block) * (target_pixel); \
    const int64_t source_rest = (walk.pixels & (block - 1)) * source_pixel; \
    const int64_t source_skip = walk.source_row - (walk.pixels - block) * source_pixel; \
    for (int64_t layer = 0; layer < walk.layers; layer++) { \
        const char *from = walk.source + layer * walk.source_layer; \
        char *to = walk.target + layer * walk.target_layer, *last = to + target_last; \
        for (int64_t rows = walk.rows;;) { \
            __VA_ARGS__; \
            to += target_step; \
            if (LIKELY(to <= last)) from += source_step; \
            else if (to != last + target_step) from += source_rest, to = last; \
            else if (!--rows) break; \
            else from += source_skip, last += walk.target_row, to = last - target_last; \
        } \
    }

/* This holds a pattern in local variables, which no store can change and registers can keep. */
typedef struct {
    Picker reads[PARTS][FUSED_CHANNELS], writes[MAX_WINDOWS];
    Floats scales[FUSED_CHANNELS], offsets[FUSED_CHANNELS];
    int64_t starts[HALVES];
    uint64_t loaded[MAX_WINDOWS], stored[MAX_WINDOWS], kept;
    int streams;
    Vector waiting[FUSED_CHANNELS]; /* Each plane has the first half of a line here. */
} Held;

INLINE void hold(Held *held, const PixelPattern *pattern, int form, int channels, int windows,
                 int outputs) {
    held->kept = pattern->kept, held->streams = 0;
    UNROLL(k, HALVES) held->starts[k] = pattern->starts[k];
    UNROLL(k, MAX_WINDOWS) {
        held->loaded[k] = pattern->loaded[form == FROM_PLANES ? 0 : k];
        held->stored[k] = pattern->stored[form == TO_PLANES ? 0 : k];
    }
    UNROLL(k, outputs) load_picker(&held->writes[k], pattern->writes[k], outputs, 0);
    UNROLL(k, channels) {
        UNROLL(part, PARTS) load_picker(&held->reads[part][k], pattern->reads[k], windows, part);
        held->waiting[k] = zeros();
        held->scales[k] = load_f32(pattern->scales[k]);
        held->offsets[k] = load_f32(pattern->offsets[k]);
    }
}

INLINE void read_picked(Vector *v, const Held *held, const char *from, const int64_t *planes,
                        int form, int channels, int windows, int size, int part) {
    Vector read[MAX_WINDOWS];
    UNROLL(k, windows) {
        const char *const at = from + (form == FROM_PLANES ? planes[k] : k * WINDOW_BYTES);
        if (form == FROM_PLANES && LANES == 2 && LIKELY(!held->starts[0])) read[k] = load(at);
        else read[k] = read_window(at, held->starts, held->loaded[k], part);
    }
    const uint64_t kept = size == 4 ? UINT64_MAX : held->kept;
    UNROLL(k, channels) v[k] = pick_from(&held->reads[part][k], read, windows, kept);
}

/* A whole part has `bytes` of each channel. */
INLINE void write_part(char *to, const Vector *v, Held *held, const int64_t *planes,
                       int has_planes, int channels, int bytes, int part) {
    const int streams = !LIKELY(!held->streams);
    if (streams && has_planes && bytes == VECTOR_BYTES && LANES == 2 && channels > 1) {
        /* Planes that are a round distance apart would evict each other's unfinished lines. */
        if ((uintptr_t)to % LINE == 0) UNROLL(k, channels) held->waiting[k] = v[k];
        else UNROLL(k, channels) stream_halves(to + planes[k] - bytes, held->waiting[k], v[k]);
    } else if (streams && has_planes && bytes == VECTOR_BYTES) {
        UNROLL(k, channels) stream(to + planes[k] + part * bytes, v[k]);
    } else if (streams && !has_planes && bytes * channels % VECTOR_BYTES == 0) {
        const int count = bytes * channels / VECTOR_BYTES;
        UNROLL(k, count) stream(to + (part * count + k) * VECTOR_BYTES, in_order(v, count, k));
    } else if (has_planes) {
        UNROLL(k, channels)
            write_plane(to + planes[k] + part * bytes, v[k], held->stored[0], bytes);
    } else {
        write_pixels(to + part * bytes * channels, v, held->stored, bytes * channels);
    }
}

/* Masked loads and stores do not start the CPU's own prefetching, and short tiles outrun it.
 * A whole block has so many bytes of each channel. */
INLINE void fetch_side(const char *at, int64_t ahead, const int64_t *planes, int has_planes,
                       int channels, int bytes) {
    const int count = has_planes ? channels : (channels * bytes + LINE - 1) / LINE;
    UNROLL(k, count) prefetch_near((uintptr_t)at + ahead + (has_planes ? planes[k] : k * LINE));
}

INLINE void fetch_ahead(const char *to, const char *from, const PixelArea *walk, int form,
                        int channels, int source_bytes, int target_bytes) {
    fetch_side(from, walk->source_ahead, walk->planes, form == FROM_PLANES, channels, source_bytes);
    if (HALVES == 1 && !walk->streams)
        fetch_side(to, walk->target_ahead, walk->planes, form == TO_PLANES, channels, target_bytes);
}

/* ---- Moving bits, of any size */

INLINE void move_blocks(const PixelLoop *loop, const PixelPattern *pattern, const PixelArea *area,
                        int form, int channels, int windows) {
    Vector v[FUSED_CHANNELS];
    Held held;
    hold(&held, pattern, form, channels, windows, 0);
    held.streams = area->streams;
    FOR_BLOCKS(loop, area, loop->target_size * (form == TO_PLANES ? 1 : channels), {
        fetch_ahead(to, from, &walk, form, channels, BLOCK_BYTES * windows / channels, BLOCK_BYTES);
        UNROLL(part, PARTS) {
            read_picked(v, &held, from, walk.planes, form, channels, windows, 4, part);
            write_part(to, v, &held, walk.planes, form == TO_PLANES, channels, VECTOR_BYTES, part);
        }
    })
}

/* There are more windows than channels where some channels of the source's pixels are left out. */
INLINE void move_pixels(const PixelLoop *loop, const PixelPattern *pattern, const PixelArea *area,
                        int form, int channels) {
    const int windows = form == FROM_PLANES ? channels : loop->windows;
    if (channels < 4 && windows == 4) move_blocks(loop, pattern, area, form, channels, 4);
    else if (channels < 3 && windows == 3) move_blocks(loop, pattern, area, form, channels, 3);
    else if (channels < 2 && windows == 2) move_blocks(loop, pattern, area, form, channels, 2);
    else move_blocks(loop, pattern, area, form, channels, channels);
}
COMPILE(FOR_LAYOUTS, move_pixels)

/* ---- Converting, by way of float32 */

/* So many vectors hold as many pixels as a vector holds floats. */
#define VECTORS_FOR(channels, size) (((channels) * (size) + 3) / 4)

/* Narrowed pixels are in order within each lane, and that is all that a lane's store needs. */
#define NEEDS_WRITES(form, channels, size) \
    ((form) == FROM_PLANES ? (channels) > 1 : (form) == BETWEEN_PIXELS && HALVES == 1 && (size) < 4)

INLINE void read_floats(Floats *x, const char *from, const PixelLoop *loop, const Held *held,
                        const int64_t *planes, int form, int channels, int size, int part) {
    Vector v[FUSED_CHANNELS];
    if (form == FROM_PLANES) {
        /* One vector that holds both halves starts with the lower. */
        const int64_t other = held->starts[PARTS == 1 ? HALVES - 1 : part];
        const int64_t start = PARTS == 1 && held->starts[0] < other ? held->starts[0] : other;
        UNROLL(k, channels) v[k] = read_plane(from + (planes[k] + start), held->loaded[0], size);
        if (!LIKELY(loop->pixel_stride > 0)) {
            UNROLL(k, channels) v[k] = reverse_block(v[k], loop->block);
        }
    } else {
        read_picked(v, held, from, planes, form, channels, VECTORS_FOR(channels, size), size, part);
    }
    widen_numbers(x, v, channels, size, loop->source_number, form != FROM_PLANES);
}

INLINE void write_floats(char *to, const Floats *x, const PixelLoop *loop, Held *held,
                         const int64_t *planes, int form, int channels, int size, int part) {
    const int has_planes = form == TO_PLANES || channels == 1;
    const int outputs = VECTORS_FOR(channels, size);
    Vector v[FUSED_CHANNELS], narrowed[FUSED_CHANNELS];
    if (NEEDS_WRITES(form, channels, size)) {
        narrow_numbers(narrowed, x, channels, size, loop->target_number, loop->nearest, 0);
        UNROLL(k, outputs) v[k] = pick_from(&held->writes[k], narrowed, outputs, UINT64_MAX);
    } else {
        narrow_numbers(v, x, channels, size, loop->target_number, loop->nearest, has_planes);
    }
    write_part(to, v, held, planes, has_planes, channels, FLOATS * size, part);
}

/* Neutral factors cannot change what comes from an integer or goes to one, so those may scale. */
INLINE void convert_area(const PixelLoop loop, const PixelPattern *pattern, const PixelArea *area,
                         int adds, int streams, int form, int channels, int source_size,
                         int target_size) {
    Floats x[FUSED_CHANNELS];
    Held held;
    const int windows = form == FROM_PLANES ? 0 : VECTORS_FOR(channels, source_size);
    const int outputs = form == TO_PLANES ? 0 : VECTORS_FOR(channels, target_size);
    hold(&held, pattern, form, channels, windows, outputs);
    held.streams = streams;
    FOR_BLOCKS(&loop, area, target_size * (form == TO_PLANES ? 1 : channels), {
        fetch_ahead(to, from, &walk, form, channels, BLOCK_BYTES / 4 * source_size,
                    BLOCK_BYTES / 4 * target_size);
        UNROLL(part, PARTS) {
            read_floats(x, from, &loop, &held, walk.planes, form, channels, source_size, part);
            if (!adds)
                UNROLL(k, channels) x[k] = mul_f32(x[k], held.scales[k]);
            else if (source_size == 1 || target_size == 1 || LIKELY(loop.scales))
                UNROLL(k, channels) x[k] = scale_f32(x[k], held.scales[k], held.offsets[k]);
            write_floats(to, x, &loop, &held, walk.planes, form, channels, target_size, part);
        }
    })
}

/* Holding back half lines takes registers, which the short rows of patches would miss. */
INLINE void convert_blocks(const PixelLoop loop, const PixelPattern *pattern, const PixelArea *area,
                           int adds, int form, int channels, int source_size, int target_size) {
    if (LANES == 2 && form == TO_PLANES && target_size == 4 && !area->streams)
        convert_area(loop, pattern, area, adds, 0, form, channels, source_size, target_size);
    else
        convert_area(loop, pattern, area, adds, area->streams, form, channels, source_size,
                     target_size);
}

INLINE void convert_from(const PixelLoop *loop, const PixelPattern *pattern, const PixelArea *area,
                         int form, int channels, int size) {
    WITH_SIZE_TO_4(loop->target_size, convert_blocks, *loop, pattern, area, 1, form, channels,
                   size);
}

INLINE int size_of_number(int number) {
    return number == NUMBER_UINT8 ? 1 : number == NUMBER_FLOAT32 ? 4 : 2;
}

/* If the loop does just this conversion, runs it with all that is known as constants. */
INLINE int convert_known(PixelLoop loop, const PixelPattern *pattern, const PixelArea *area,
                         int form, int channels, int from, int to, int rounding) {
    if (loop.source_number != from || loop.target_number != to) return 0;
    if (loop.nearest != (rounding == NEAREST)) return 0;
    if (form == FROM_PLANES && loop.pixel_stride < 0) return 0;
    if (form == FROM_PLANES) loop.pixel_stride = size_of_number(from);
    loop.source_number = from, loop.target_number = to, loop.scales = 1, loop.nearest = rounding;
    const int source_size = size_of_number(from), target_size = size_of_number(to);
    /* Sound, and frames on their way out, seldom have an offset. */
    if (LANES == 2 && (from == NUMBER_INT16 || from == NUMBER_FLOAT32) && !pattern->has_offsets)
        convert_blocks(loop, pattern, area, 0, form, channels, source_size, target_size);
    else convert_blocks(loop, pattern, area, 1, form, channels, source_size, target_size);
    return 1;
}

/* The ways in and out of models, for images and sound, have loops without a branch in them. */
INLINE void convert_pixels(const PixelLoop *loop, const PixelPattern *pattern,
                           const PixelArea *area, int form, int channels) {
#define KNOWN(from, to, rounding) \
    convert_known(*loop, pattern, area, form, channels, NUMBER_##from, NUMBER_##to, rounding)
#define ROUNDED(from, to) (KNOWN(from, to, USUAL) || KNOWN(from, to, NEAREST))
    if (form == TO_PLANES ? channels > 1 : channels == (form == FROM_PLANES ? 1 : 3)) {
        if (!pattern->has_ties && KNOWN(UINT8, BFLOAT16, HALVES_UP)) return;
        if (KNOWN(UINT8, BFLOAT16, TIES_TO_EVEN) || KNOWN(UINT8, FLOAT16, USUAL)) return;
        if (KNOWN(INT16, FLOAT32, USUAL) || KNOWN(UINT16, FLOAT32, USUAL)) return;
    }
    if (form == FROM_PLANES && channels >= 3) {
        if (ROUNDED(FLOAT32, UINT8) || ROUNDED(FLOAT16, UINT8) || ROUNDED(BFLOAT16, UINT8)) return;
    }
    if (form == FROM_PLANES && channels % 2 == 0 && ROUNDED(FLOAT32, INT16)) return;
    WITH_SIZE_TO_4(loop->source_size, convert_from, loop, pattern, area, form, channels);
}
COMPILE(FOR_LAYOUTS, convert_pixels)

/* Such pixels fit MAX_WINDOWS only with numbers of at most two bytes. */
INLINE void convert_wide_pixels(const PixelLoop *loop, const PixelPattern *pattern,
                                const PixelArea *area, int form, int channels) {
    if (form == FROM_PLANES) convert_blocks(*loop, pattern, area, 1, form, channels, 4, 2);
    else if (loop->source_size == 2) convert_blocks(*loop, pattern, area, 1, form, channels, 2, 4);
    else convert_blocks(*loop, pattern, area, 1, form, channels, 1, 4);
}
COMPILE(FOR_WIDE_LAYOUTS, convert_wide_pixels)

static void set_block_masks(PixelPattern *pattern, const PixelLoop *loop) {
    if (!is_widened(loop) || loop->form != FROM_PLANES) set_reads(pattern, loop);
    if (is_widened(loop) && NEEDS_WRITES(loop->form, loop->channels, loop->target_size))
        set_writes(pattern, loop);
}
