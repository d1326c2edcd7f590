/* Selects items by flags. A flag is a byte that is not zero, or a bit of a packed word. */

#if HAS_SIMD
/* Makes `item` vectors of one, by doubling each of its bytes until there are that many copies. */
INLINE void widen_mask(Vector *masks, int item) {
    const int rounds = item == 16 ? 4 : item == 8 ? 3 : item / 2;
    UNROLL(round, rounds) {
        const int count = 1 << round;
        UNROLL(k, 8) if (k < count) {
            const int last = count - 1 - k;
            const Vector mask = order_for_zip(masks[last], 8);
            masks[2 * last] = zip_low(mask, mask, 1), masks[2 * last + 1] = zip_high(mask, mask, 1);
        }
    }
}
#endif

INLINE void select_sized(char *target, const char *source, const char *other, const char *flags,
                         int64_t count, int64_t item, int is_exact, int word) {
    const char *const choices[2] = {other, source};
    int64_t k = 0;
    if (is_exact) item = word;
#if HAS_SIMD
    for (; is_exact && k + VECTOR_BYTES <= count; k += VECTOR_BYTES) {
        Vector is_clear[16] = {equal_u8(load(flags + k), zeros())};
        widen_mask(is_clear, word);
        UNROLL(j, word) {
            const int64_t at = k * word + j * VECTOR_BYTES;
            store(target + at, bit_or(bit_not_and(is_clear[j], load(source + at)),
                                      bit_and(is_clear[j], load(other + at))));
        }
    }
#endif
    for (; k < count; k++)
        move_item(target + k * item, choices[flags[k] != 0] + k * item, item, word, is_exact);
}

/* Takes the source's item where its flag is set, and else the other's. All items are adjacent, and
 * the target may be any of the other three. */
static void select_items(char *target, const char *source, const char *other, const char *flags,
                         int64_t count, int64_t item) {
    WITH_WORD(item, select_sized, target, source, other, flags, count, item);
}

/* Packs up to 64 flags. */
INLINE uint64_t word_of_flags(const char *flags, int64_t count) {
    uint64_t word = 0;
    int64_t k = 0;
#if HAS_SIMD
    for (; k + VECTOR_BYTES <= count; k += VECTOR_BYTES) word |= nonzero_bits(load(flags + k)) << k;
#endif
    for (; k + 8 <= count; k += 8) {
        /* The sum carries into the top bit of each byte, and the product lines those bits up. */
        const uint64_t bytes = load_word(flags + k, 8), low = 0x7F7F7F7F7F7F7F7F;
        word |= ((((bytes & low) + low) | bytes) & ~low) * 0x0002040810204081 >> 56 << k;
    }
    for (; k < count; k++) word |= (uint64_t)(flags[k] != 0) << k;
    return word;
}

/* Writes a word for every 64 flags and for any that remain. Returns how many are set. */
static int64_t pack_flags(char *words, const char *flags, int64_t count) {
    int64_t hits = 0;
    for (int64_t k = 0; k < count; k += 64) {
        const uint64_t word =
            count - k >= 64 ? word_of_flags(flags + k, 64) : word_of_flags(flags + k, count - k);
        memcpy(words + k / 8, &word, 8);
        hits += count_ones(word);
    }
    return hits;
}

static int64_t count_flags(const char *words, int64_t length) {
    int64_t hits = 0;
    for (int64_t k = 0; k < length; k++) hits += count_ones(load_word(words + 8 * k, 8));
    return hits;
}

#if HAS_SIMD
/* Compresses 64 items a lane at a time. It reads and writes up to a lane too far.
 *   flags 0 1 1 0    a b c d  ->  b c ? ?    and the next store starts after c */
INLINE void compress_lanes(char *target, const char *source, uint64_t flags, int item) {
    const int together = item == 4 ? 4 : 8;
    UNROLL(k, 64 / together) {
        const uint64_t some = flags >> k * together & ((1 << together) - 1);
        const Vector items = load_lane(source + k * together * item);
        store_lane(target, shuffle_u8(items, load_lane(ndcore_compressions[item / 2][some])), 0);
        target += count_ones(some) * item;
    }
}
#endif

INLINE void compress_sized(char *target, const char *source, const char *words, int64_t hits,
                           int64_t item, int is_exact, int word) {
    if (is_exact) item = word;
    for (; hits > 0; words += 8, source += 64 * item) {
        uint64_t flags = load_word(words, 8);
        const int count = count_ones(flags);
        char *next = target;
        hits -= count, target += count * item;
        if (count == 64) {
            move_item(next, source, 64 * item, LINE, 0);
#if HAS_SIMD
        } else if (is_exact && word <= 4 && count > 2 * word && hits >= 16) {
            compress_lanes(next, source, flags, word);
#endif
        } else {
            for (; flags; flags &= flags - 1, next += item)
                move_item(next, source + trailing_zeros(flags) * item, item, word, is_exact);
        }
    }
}

/* Copies the adjacent items whose flags are set, from as many whole words as hold `hits` flags. */
static void compress_items(char *target, const char *source, const char *words, int64_t hits,
                           int64_t item) {
    WITH_WORD(item, compress_sized, target, source, words, hits, item);
}

/* A position is divided by way of reciprocals, which is exact below 2^50. Half is added first, so
 * that no product lies near enough to an integer to be rounded across it. */
INLINE void locate_ranked(char *target, const char *words, int64_t hits, int64_t first,
                          const int64_t *shape, int64_t rank) {
    double reciprocals[MAX_LOCATED_RANK];
    for (int64_t axis = 1; axis < rank; axis++) reciprocals[axis] = 1.0 / (double)shape[axis];
    for (; hits > 0; words += 8, first += 64) {
        uint64_t flags = load_word(words, 8);
        for (hits -= count_ones(flags); flags; flags &= flags - 1, target += 8 * rank) {
            int64_t position = first + trailing_zeros(flags);
            for (int64_t axis = rank - 1; axis > 0; axis--) {
                const int64_t quotient = (int64_t)(((double)position + 0.5) * reciprocals[axis]);
                const int64_t coordinate = position - quotient * shape[axis];
                memcpy(target + 8 * axis, &coordinate, 8);
                position = quotient;
            }
            memcpy(target, &position, 8);
        }
    }
}

/* Writes a row of int64 coordinates for each set flag, from as many whole words as hold `hits` of
 * them. The first word starts at position `first` of an array of a shape, whose rank is not 0. */
static void locate_flags(char *target, const char *words, int64_t hits, int64_t first,
                         const int64_t *shape, int64_t rank) {
    if (rank == 1) locate_ranked(target, words, hits, first, shape, 1);
    else if (rank == 2) locate_ranked(target, words, hits, first, shape, 2);
    else if (rank == 3) locate_ranked(target, words, hits, first, shape, 3);
    else if (rank == 4) locate_ranked(target, words, hits, first, shape, 4);
    else locate_ranked(target, words, hits, first, shape, rank);
}
