/* The loops that move or convert blocks. */

/* A row's last block moves back to end with the row, so there is no tail. */
#define FOR_BLOCKS(loop, area, target_pixel, ...) \
    const PixelArea walk = *(area); \
    const int64_t block = (loop)->block, source_pixel = (loop)->pixel_stride; \
    const int64_t source_step = block * source_pixel, target_step = block * (target_pixel); \
    const int64_t source_last = (walk.pixels - block) * source_pixel; \
    const int64_t target_last = (walk.pixels - block) * (target_pixel); \
    for (int64_t sheet = 0; sheet < walk.sheets; sheet++) { \
        int64_t source_row = sheet * walk.source_sheet, target_row = sheet * walk.target_sheet; \
        for (int64_t rows = walk.rows; rows > 0; rows--) { \
            const char *from = walk.source + source_row; \
            char *to = walk.target + target_row, *const last = to + target_last; \
            for (;;) { \
                __VA_ARGS__; \
                to += target_step; \
                if (LIKELY(to <= last)) from += source_step; \
                else if (to == last + target_step) break; \
                else to = last, from = walk.source + source_row + source_last; \
            } \
            source_row += walk.source_row, target_row += walk.target_row; \
        } \
    }

/* A pattern as local variables, which no store can change and which may stay in registers. */
typedef struct {
    Picker reads[PARTS][FUSED_CHANNELS], writes[FUSED_CHANNELS];
    Floats scales[FUSED_CHANNELS], offsets[FUSED_CHANNELS];
    int64_t starts[HALVES];
    uint64_t loaded[FUSED_CHANNELS], stored[FUSED_CHANNELS], kept;
    int streams;
} Held;

INLINE void hold(Held *held, const PixelPattern *pattern, int form, int channels, int windows,
                 int outputs) {
    held->kept = pattern->kept, held->streams = 0;
    EACH(k, HALVES) held->starts[k] = pattern->starts[k];
    EACH(k, FUSED_CHANNELS) {
        held->loaded[k] = pattern->loaded[form == FROM_PLANES ? 0 : k];
        held->stored[k] = pattern->stored[form == TO_PLANES ? 0 : k];
    }
    EACH(k, channels) {
        EACH(part, PARTS) held->reads[part][k] = picker_at(pattern->reads[k], windows, part);
        held->writes[k] = picker_at(pattern->writes[k], outputs, 0);
        held->scales[k] = load_floats((const char *)pattern->scales[k]);
        held->offsets[k] = load_floats((const char *)pattern->offsets[k]);
    }
}

INLINE void read_picked(Vector *v, const Held *held, const char *from, const int64_t *planes,
                        int form, int channels, int windows, int size, int part) {
    Vector read[FUSED_CHANNELS];
    EACH(k, windows) {
        const char *const at = from + (form == FROM_PLANES ? planes[k] : k * WINDOW_BYTES);
        read[k] = read_window(at, held->starts, held->loaded[k], part);
    }
    const uint64_t kept = size == 4 ? UINT64_MAX : held->kept;
    EACH(k, channels) v[k] = picked(&held->reads[part][k], read, windows, kept);
}

/* A whole part has `bytes` of each channel. */
INLINE void write_part(char *to, const Vector *v, const Held *held, const int64_t *planes,
                       int has_planes, int channels, int bytes, int part) {
    if (held->streams && has_planes && bytes == VECTOR_BYTES) {
        EACH(k, channels) stream(to + planes[k] + part * bytes, v[k]);
    } else if (held->streams && !has_planes && bytes * channels % VECTOR_BYTES == 0) {
        stream_pixels(to + part * bytes * channels, v, bytes * channels / VECTOR_BYTES);
    } else if (has_planes) {
        EACH(k, channels) write_plane(to + planes[k] + part * bytes, v[k], held->stored[0], bytes);
    } else {
        write_pixels(to + part * bytes * channels, v, held->stored, bytes * channels);
    }
}

/* Masked loads and stores do not start the CPU's own prefetching, and short tiles outrun it.
 * A whole block has so many bytes of each channel. */
INLINE void fetch_side(const char *at, int64_t ahead, const int64_t *planes, int has_planes,
                       int channels, int bytes) {
    const int count = has_planes ? channels : (channels * bytes + LINE - 1) / LINE;
    EACH(k, count) prefetch_near((uintptr_t)at + ahead + (has_planes ? planes[k] : k * LINE));
}

INLINE void fetch_ahead(const char *to, const char *from, const PixelArea *walk, int form,
                        int channels, int source_bytes, int target_bytes) {
    fetch_side(from, walk->source_ahead, walk->planes, form == FROM_PLANES, channels, source_bytes);
    if (HALVES == 1 && !walk->streams)
        fetch_side(to, walk->target_ahead, walk->planes, form == TO_PLANES, channels, target_bytes);
}

/* ---- Moving bits, of any size */

INLINE void move_block(char *to, const char *from, const Held *held, const int64_t *planes,
                       int form, int channels, int windows) {
    EACH(part, PARTS) {
        Vector v[FUSED_CHANNELS];
        read_picked(v, held, from, planes, form, channels, windows, 4, part);
        write_part(to, v, held, planes, form == TO_PLANES, channels, VECTOR_BYTES, part);
    }
}

INLINE void move_blocks(const PixelLoop *loop, const PixelPattern *pattern, const PixelArea *area, int form,
                        int channels, int windows) {
    const int64_t target_pixel = loop->target_size * (form == TO_PLANES ? 1 : channels);
    Held held;
    hold(&held, pattern, form, channels, windows, 0);
    held.streams = area->streams;
    FOR_BLOCKS(loop, area, target_pixel, {
        fetch_ahead(to, from, &walk, form, channels, BLOCK_BYTES * windows / channels, BLOCK_BYTES);
        move_block(to, from, &held, walk.planes, form, channels, windows);
    })
}

/* ---- Converting, by way of float32 */

/* Vectors that hold a block of float32's length, with so many bytes in a pixel. */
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
        EACH(k, channels) v[k] = read_plane(from + (planes[k] + start), held->loaded[0], size);
        if (!LIKELY(loop->pixel_stride > 0)) {
            EACH(k, channels) v[k] = backwards(v[k], loop->block);
        }
    } else {
        read_picked(v, held, from, planes, form, channels, VECTORS_FOR(channels, size), size, part);
    }
    widen(x, v, channels, size, loop->source_number);
}

INLINE void write_floats(char *to, const Floats *x, const PixelLoop *loop, const Held *held,
                         const int64_t *planes, int form, int channels, int size, int part) {
    const int has_planes = form == TO_PLANES || channels == 1;
    const int outputs = VECTORS_FOR(channels, size);
    Vector v[FUSED_CHANNELS], narrowed[FUSED_CHANNELS];
    if (NEEDS_WRITES(form, channels, size)) {
        narrow(narrowed, x, channels, size, loop->target_number, loop->nearest, 0);
        EACH(k, outputs) v[k] = picked(&held->writes[k], narrowed, outputs, UINT64_MAX);
    } else {
        narrow(v, x, channels, size, loop->target_number, loop->nearest, has_planes);
    }
    write_part(to, v, held, planes, has_planes, channels, FLOATS * size, part);
}

INLINE void convert_block(char *to, const char *from, const PixelLoop *loop, const Held *held,
                          const int64_t *planes, int form, int channels, int source_size,
                          int target_size) {
    EACH(part, PARTS) {
        Floats x[FUSED_CHANNELS];
        read_floats(x, from, loop, held, planes, form, channels, source_size, part);
        if (source_size == 1 || target_size == 1 || LIKELY(loop->scales)) {
            EACH(k, channels) x[k] = scaled(x[k], held->scales[k], held->offsets[k]);
        }
        write_floats(to, x, loop, held, planes, form, channels, target_size, part);
    }
}

/* Neutral factors cannot change what comes from an integer or goes to one, so those may scale. */
INLINE void convert_blocks(const PixelLoop loop, const PixelPattern *pattern, const PixelArea *area, int form,
                           int channels, int source_size, int target_size) {
    Held held;
    hold(&held, pattern, form, channels, VECTORS_FOR(channels, source_size),
         VECTORS_FOR(channels, target_size));
    held.streams = area->streams;
    FOR_BLOCKS(&loop, area, target_size * (form == TO_PLANES ? 1 : channels), {
        fetch_ahead(to, from, &walk, form, channels, BLOCK_BYTES / 4 * source_size,
                    BLOCK_BYTES / 4 * target_size);
        convert_block(to, from, &loop, &held, walk.planes, form, channels, source_size, target_size);
    })
}
