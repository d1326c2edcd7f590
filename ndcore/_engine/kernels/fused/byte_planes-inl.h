/* Looks bytes up in tables of 256 entries with AVX-512. look_up_u8 finds one byte of each of 64
 * entries, so a table is kept as a plane for each byte of its entries, and the bytes are zipped.
 *
 * A block's results fill one vector for each channel. With entries of `size` bytes, that many
 * blocks are looked up together, from whichever rows they come. */

#define LOOKUP_WINDOWS(form, channels, size) \
    ((form) == FROM_PLANES ? 1 : ((channels) + (size) - 1) / (size))

INLINE void look_up_vector(Vector *v, Vector index, const uint8_t (*planes)[256], int size) {
    Vector bytes[4], table[4];
    UNROLL(k, size) load_table(table, planes[k]), bytes[k] = look_up_u8(table, index);
    if (size == 1) v[0] = bytes[0];
    if (size == 2) v[0] = zip_low(bytes[0], bytes[1], 1), v[1] = zip_high(bytes[0], bytes[1], 1);
    if (size == 4) zip_four_u8(v, bytes);
}

INLINE void look_up_group(char *const *to, const char *const *from, const PixelPattern *pattern,
                          const Held *held, const int64_t *planes, int form, int channels,
                          int size) {
    const int windows = LOOKUP_WINDOWS(form, channels, size);
    Vector read[MAX_WINDOWS], found[FEW_CHANNELS][4];
    UNROLL(channel, channels) {
        if (form == FROM_PLANES || channel == 0) {
            UNROLL(k, size * windows) {
                const int64_t place = form == FROM_PLANES ? planes[channel] : k % windows * 64;
                read[k] = read_window(from[k / windows] + place, held->starts,
                                      held->loaded[k % windows], 0);
            }
        }
        const Picker *const picker = &held->reads[0][form == FROM_PLANES ? 0 : channel];
        look_up_vector(found[channel], pick_from(picker, read, size * windows, UINT64_MAX),
                       pattern->tables.byte_planes[channel], size);
        if (form == TO_PLANES) {
            UNROLL(k, size)
                write_plane(to[k] + planes[channel], found[channel][k], held->stored[0], 64);
        }
    }
    if (form == TO_PLANES) return;
    UNROLL(k, size) {
        Vector block[FEW_CHANNELS], v[FEW_CHANNELS];
        UNROLL(channel, channels) block[channel] = found[channel][k];
        UNROLL(out, channels) v[out] = pick_from(&held->writes[out], block, channels, UINT64_MAX);
        write_pixels(to[k], v, held->stored, 64 * channels);
    }
}

#define LISTED_BLOCKS 64

/* Blocks are listed until there are enough to look up. A pointer to `area` is one to the list. */
typedef struct {
    PixelArea area;
    int count;
    char *to[LISTED_BLOCKS + 3];
    const char *from[LISTED_BLOCKS + 3];
} BlockList;

INLINE void look_up_groups(const PixelPattern *pattern, const BlockList *list, int form,
                           int channels, int size) {
    const PixelArea walk = list->area;
    Held held;
    hold(&held, pattern, form, channels, 0, channels);
    for (int k = 0, count = list->count; k < count; k += size) {
        char *const *to = list->to + k;
        const char *const *from = list->from + k;
        UNROLL(next, size) fetch_ahead(to[next], from[next], &walk, form, channels, 64 / size, 64);
        look_up_group(to, from, pattern, &held, walk.planes, form, channels, size);
    }
}

INLINE void look_up_listed(const PixelLoop *loop, const PixelPattern *pattern,
                           const PixelArea *list, int form, int channels) {
    WITH_SIZE_TO_4(loop->target_size, look_up_groups, pattern, (BlockList *)list, form, channels);
}
COMPILE(FOR_LAYOUTS, look_up_listed)

static void look_up_blocks(const PixelLoop *loop, const PixelPattern *pattern,
                           const PixelArea *area) {
    const BlockLoop look_up_list = look_up_listed_loops[loop->form][loop->channels];
    const int64_t target_pixel = target_pixel_bytes(loop);
    BlockList list;
    int count = 0;
    list.area = *area, list.count = LISTED_BLOCKS;
    FOR_BLOCKS(loop, area, target_pixel, {
        if (count == LISTED_BLOCKS) look_up_list(loop, pattern, &list.area), count = 0;
        list.to[count] = to, list.from[count++] = from;
    })
    /* The last block is done again, as often as its group has room. */
    for (int k = count; count && k < count + 3; k++)
        list.to[k] = list.to[k - 1], list.from[k] = list.from[k - 1];
    list.count = count;
    look_up_list(loop, pattern, &list.area);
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
        store(pattern->reads[channel], add_i8(load(places), splat_u8(first)));
    }
    if (loop->form != TO_PLANES) set_writes(pattern, loop);
}

INLINE void split_entries(uint8_t (*planes)[256], const char *entries, int size) {
    uint8_t places[4][64];
    UNROLL(byte, size) for (int k = 0; k < 64; k++) places[byte][k] = (uint8_t)(k * size + byte);
    for (int first = 0; first < 256; first += 64) {
        Vector read[4];
        UNROLL(k, size) read[k] = load(entries + first * size + 64 * k);
        UNROLL(byte, size) {
            Picker picker;
            load_picker(&picker, places[byte], size, 0);
            store(planes[byte] + first, pick_from(&picker, read, size, UINT64_MAX));
        }
    }
}

static int set_pixel_table(PixelPattern *pattern, const PixelLoop *loop, const char *entries,
                           int64_t row_stride) {
    for (int k = 0; k < loop->channels; k++, entries += row_stride)
        WITH_SIZE_TO_4(loop->target_size, split_entries, pattern->tables.byte_planes[k], entries);
    return 1;
}
