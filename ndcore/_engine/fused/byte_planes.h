/* Tables of 256 entries with AVX-512. Two permutes look up one byte of each of 64 entries, so a
 * table is kept as a plane for each byte of its entries, and the bytes are zipped together after.
 *
 * A block's results fill one vector for each channel. With entries of `size` bytes, that many
 * blocks are looked up together, from whichever rows they come. */

#define LOOKUP_WINDOWS(form, channels, size) \
    ((form) == FROM_PLANES ? 1 : ((channels) + (size) - 1) / (size))

INLINE void look_up_vector(Vector *v, Vector index, const uint8_t (*planes)[256], int size) {
    const __mmask64 is_high = _mm512_movepi8_mask(index);
    Vector bytes[4];
    EACH(k, size) {
        const uint8_t *const plane = planes[k];
        const Vector low = _mm512_permutex2var_epi8(load(plane), index, load(plane + 64));
        const Vector high = _mm512_permutex2var_epi8(load(plane + 128), index, load(plane + 192));
        bytes[k] = _mm512_mask_mov_epi8(low, is_high, high);
    }
    if (size == 1) {
        v[0] = bytes[0];
    } else if (size == 2) {
        v[0] = zip_low(bytes[0], bytes[1], 1), v[1] = zip_high(bytes[0], bytes[1], 1);
    } else {
        const Vector a = zip_low(bytes[0], bytes[1], 1), b = zip_low(bytes[2], bytes[3], 1);
        const Vector c = zip_high(bytes[0], bytes[1], 1), d = zip_high(bytes[2], bytes[3], 1);
        v[0] = zip_low(a, b, 2), v[1] = zip_high(a, b, 2);
        v[2] = zip_low(c, d, 2), v[3] = zip_high(c, d, 2);
    }
}

INLINE void look_up_group(char *const *to, const char *const *from, const PixelPattern *pattern,
                          const Held *held, const int64_t *planes, int form, int channels,
                          int size) {
    const int windows = LOOKUP_WINDOWS(form, channels, size);
    Vector read[FUSED_CHANNELS], found[FUSED_CHANNELS][4];
    EACH(channel, channels) {
        if (form == FROM_PLANES || channel == 0) {
            EACH(k, size * windows) {
                const int64_t place = form == FROM_PLANES ? planes[channel] : k % windows * 64;
                read[k] = read_window(from[k / windows] + place, held->starts,
                                      held->loaded[k % windows], 0);
            }
        }
        const Picker *const picker = &held->reads[0][form == FROM_PLANES ? 0 : channel];
        look_up_vector(found[channel], picked(picker, read, size * windows, UINT64_MAX),
                       pattern->tables.byte_planes[channel], size);
        if (form == TO_PLANES) {
            EACH(k, size) write_plane(to[k] + planes[channel], found[channel][k], held->stored[0], 64);
        }
    }
    if (form == TO_PLANES) return;
    EACH(k, size) {
        Vector block[FUSED_CHANNELS], v[FUSED_CHANNELS];
        EACH(channel, channels) block[channel] = found[channel][k];
        EACH(out, channels) v[out] = picked(&held->writes[out], block, channels, UINT64_MAX);
        write_pixels(to[k], v, held->stored, 64 * channels);
    }
}

#define LISTED_BLOCKS 64

/* Where blocks are, until there are enough of them to look up. */
typedef struct {
    char *to[LISTED_BLOCKS + 3];
    const char *from[LISTED_BLOCKS + 3];
} BlockList;

typedef void (*Groups)(const PixelPattern *, const PixelArea *, const BlockList *, int count);

INLINE void look_up_groups(const PixelPattern *pattern, const PixelArea *area, const BlockList *list,
                           int count, int form, int channels, int size) {
    const PixelArea walk = *area;
    Held held;
    hold(&held, pattern, form, channels, 0, 0);
    for (int k = 0; k < count; k += size) {
        EACH(next, size)
            fetch_ahead(list->to[k + next], list->from[k + next], &walk, form, channels, 64 / size, 64);
        look_up_group(list->to + k, list->from + k, pattern, &held, walk.planes, form, channels, size);
    }
}

#define FOR_ENTRIES(X, form, channels) X(form, channels, 1) X(form, channels, 2) X(form, channels, 4)
#define FOR_CHANNELS(X, form) FOR_ENTRIES(X, form, 2) FOR_ENTRIES(X, form, 3) FOR_ENTRIES(X, form, 4)
#define FOR_LOOKUPS(X) \
    FOR_ENTRIES(X, TO_PLANES, 1) \
    FOR_CHANNELS(X, TO_PLANES) FOR_CHANNELS(X, FROM_PLANES) FOR_CHANNELS(X, BETWEEN_PIXELS)

#define X(form, channels, size) \
    static void look_up_##form##_##channels##_##size( \
        const PixelPattern *pattern, const PixelArea *area, const BlockList *list, int count) { \
        look_up_groups(pattern, area, list, count, form, channels, size); \
    }
FOR_LOOKUPS(X)
#undef X

static const Groups LOOKUPS[FORMS][FUSED_CHANNELS][3] = {
#define X(form, channels, size) [form][channels - 1][size / 2] = look_up_##form##_##channels##_##size,
    FOR_LOOKUPS(X)
#undef X
};

BLOCKS(look_up_blocks) {
    const Groups groups = LOOKUPS[loop->form][loop->channels - 1][loop->target_size / 2];
    const int64_t target_pixel = loop->target_size * (loop->form == TO_PLANES ? 1 : loop->channels);
    BlockList list;
    int count = 0;
    FOR_BLOCKS(loop, area, target_pixel, {
        if (count == LISTED_BLOCKS) groups(pattern, area, &list, count), count = 0;
        list.to[count] = to, list.from[count++] = from;
    })
    /* The last block is done again, as often as its group has room. */
    EACH(k, 3) list.to[count + k] = list.to[count - 1], list.from[count + k] = list.from[count - 1];
    groups(pattern, area, &list, count);
}

static int choose_lookup(PixelLoop *loop, int64_t pixels) {
    if (loop->form == FROM_PLANES && loop->channels == 1) loop->form = TO_PLANES;
    loop->windows = LOOKUP_WINDOWS(loop->form, loop->channels, loop->target_size);
    loop->blocks = look_up_blocks;
    return fit_block(loop, pixels, 64 / loop->target_size);
}

/* Zipping works within lanes, so each lane of the indices has a share of every block. */
static void set_lookup_masks(PixelPattern *pattern, const PixelLoop *loop) {
    const uint16_t share = (uint16_t)(16 / loop->target_size), per_share = 256 / share;
    const uint8_t pixel_stride = (uint8_t)loop->pixel_stride;
    const uint8_t block_stride = (uint8_t)(64 * loop->windows);
    uint8_t places[64];
    for (uint16_t k = 0; k < 64; k++) {
        const uint16_t block = (uint16_t)(k % 16 * per_share) >> 8;
        const uint16_t pixel = (uint16_t)(k / 16 * share + (k & (share - 1)));
        places[k] = (uint8_t)(block * block_stride + pixel * pixel_stride);
    }
    for (int channel = 0; channel < loop->channels; channel++) {
        const char first = (char)(channel * loop->channel_stride - pattern->starts[0]);
        store(pattern->reads[channel], _mm512_add_epi8(load(places), _mm512_set1_epi8(first)));
    }
    if (loop->form != TO_PLANES) set_writes(pattern, loop);
}

INLINE void split_entries(uint8_t (*planes)[256], const char *entries, int size) {
    uint8_t places[4][64];
    EACH(byte, size) for (int k = 0; k < 64; k++) places[byte][k] = (uint8_t)(k * size + byte);
    for (int first = 0; first < 256; first += 64) {
        Vector read[4];
        EACH(k, size) read[k] = load(entries + first * size + 64 * k);
        EACH(byte, size) {
            const Picker picker = picker_at(places[byte], size, 0);
            store(planes[byte] + first, picked(&picker, read, size, UINT64_MAX));
        }
    }
}

static int set_table(PixelPattern *pattern, const PixelLoop *loop, const char *entries, int64_t row_stride) {
    for (int channel = 0; channel < loop->channels; channel++) {
        uint8_t(*const planes)[256] = pattern->tables.byte_planes[channel];
        const char *const row = entries + channel * row_stride;
        if (loop->target_size == 1) split_entries(planes, row, 1);
        else if (loop->target_size == 2) split_entries(planes, row, 2);
        else split_entries(planes, row, 4);
    }
    return 1;
}
