/* Runs a table of byte shuffles, which interleaves, splits, reverses or repeats short axes. Each
 * output is picked from a few windows of the source. Splitting pairs, with windows of four bytes:
 *
 *   windows   a0 b0 a1 b1   a2 b2 a3 b3
 *   masks      0  2  -  -    -  -  0  2   ->  a0 a1 a2 a3
 *              1  3  -  -    -  -  1  3   ->  b0 b1 b2 b3
 *
 * Where a vector holds two windows, it does two repeats at once. */

INLINE void shuffle_group(const Shuffle *pattern, int64_t group, char *target,
                          const int64_t *target_rows, const char *source, int64_t repeats,
                          int streams, int outputs, int terms, int is_adjacent) {
    const int64_t source_step = pattern->source_step, target_step = pattern->target_step;
    const int64_t ahead = pattern->ahead;
    const int64_t source_lanes[2] = {0, repeats > 1 ? source_step : 0};
    const int64_t second_lane = repeats > 1 ? target_step : 0;
    Vector masks[MAX_TERMS];
    int64_t windows[MAX_TERMS], places[MAX_SHARED];
    UNROLL(k, terms) windows[k] = pattern->windows[group * terms + k];
    UNROLL(k, outputs * terms)
        masks[k] = load_window(pattern->masks + (group * outputs * terms + k) * WINDOW_BYTES);
    UNROLL(o, outputs) {
        const int64_t output = group * outputs + o;
        places[o] = target_rows[pattern->rows[output]] + pattern->columns[output];
        /* Only whole, aligned vectors can be streamed. */
        streams &= (((uintptr_t)target + places[o]) | target_step * WINDOWS) % VECTOR_BYTES == 0;
    }
    /* Between them, the groups prefetch every window. */
    const int64_t own_window = pattern->windows[group * terms + group % terms];

    const char *from = source;
    char *to = target;
    for (int64_t left = repeats - WINDOWS;; left -= WINDOWS) {
        Vector v[MAX_SHARED];
        UNROLL(o, outputs) v[o] = zeros();
        if (outputs == 1) prefetch_near((uintptr_t)from + own_window + ahead);
        UNROLL(k, terms) {
            const Vector window = load_windows(from + windows[k], source_lanes);
            if (outputs > 1) prefetch_near((uintptr_t)from + windows[k] + ahead);
            UNROLL(o, outputs) v[o] = pick(v[o], window, masks[o * terms + k]);
        }
        if (is_adjacent) {
            UNROLL(o, outputs) streams ? stream(to + places[o], v[o]) : store(to + places[o], v[o]);
        } else {
            UNROLL(o, outputs) store_lane(to + places[o], v[o], 0);
            UNROLL(o, outputs) store_lane(to + second_lane + places[o], v[o], 1);
        }
        /* The last vector of an odd count moves back, to end with the last repeat. */
        if (LIKELY(left >= WINDOWS)) from += WINDOWS * source_step, to += WINDOWS * target_step;
        else if (left > 0) from += source_step, to += target_step, streams = 0;
        else break;
    }
}

static void shuffle_batch(const Shuffle *pattern, int64_t group, char *target,
                          const int64_t *target_rows, const char *source, int64_t repeats,
                          int streams) {
    const int is_adjacent = WINDOWS == 1 || (pattern->target_step == WINDOW_BYTES && repeats > 1);
#define RUN(...) shuffle_group(pattern, group, target, target_rows, source, repeats, __VA_ARGS__)
#define SHAPE(outputs, terms) \
    case outputs * 32 + terms: \
        is_adjacent ? RUN(streams, outputs, terms, 1) : RUN(0, outputs, terms, 0); \
        break;
#define SHAPES(o, t) SHAPE(o, t) SHAPE(o, t + 1) SHAPE(o, t + 2) SHAPE(o, t + 3)
    switch (pattern->outputs * 32 + pattern->terms) {
        SHAPES(1, 1) SHAPES(1, 5) SHAPES(1, 9) SHAPES(1, 13) SHAPES(2, 1) SHAPES(3, 1) SHAPES(4, 1)
    }
}

static void shuffle(const Shuffle *pattern, char *target, const int64_t *target_rows,
                    const char *source, int64_t repeats, int streams) {
    const int64_t batch = pattern->groups > 1 ? pattern->batch : repeats;
    for (int64_t done = 0; done < repeats; done += batch) {
        const int64_t count = smaller(batch, repeats - done);
        for (int64_t group = 0; group < pattern->groups; group++)
            shuffle_batch(pattern, group, target + done * pattern->target_step, target_rows,
                          source + done * pattern->source_step, count, streams);
    }
}
