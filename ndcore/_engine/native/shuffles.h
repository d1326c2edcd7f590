/* Running a table of byte shuffles. It interleaves, splits, reverses and repeats short axes.
 * Where a vector holds two windows, it does two repeats at once. */


INLINE void shuffle_group(const Shuffle *pattern, int64_t group, char *target,
                          const int64_t *target_rows, const char *source, int64_t repeats,
                          int outputs, int terms, int is_adjacent, int streams) {
    const int64_t source_step = pattern->source_step, target_step = pattern->target_step;
    const int64_t ahead = pattern->ahead;
    const int64_t source_lanes[2] = {0, repeats > 1 ? source_step : 0};
    const int64_t second_lane = repeats > 1 ? target_step : 0;
    Vector masks[MAX_TERMS];
    int64_t windows[MAX_TERMS], places[MAX_SHARED];
    UNROLLED for (int k = 0; k < terms; k++) windows[k] = pattern->windows[group * terms + k];
    UNROLLED for (int k = 0; k < outputs * terms; k++)
        masks[k] = load_window(pattern->masks + (group * outputs * terms + k) * WINDOW_BYTES);
    UNROLLED for (int k = 0; k < outputs; k++)
        places[k] = target_rows[pattern->rows[group * outputs + k]] +
                    pattern->columns[group * outputs + k];
    /* Only whole, aligned vectors can be streamed. */
    UNROLLED for (int k = 0; k < outputs; k++)
        streams &= (((uintptr_t)target + places[k]) | target_step * WINDOWS) % VECTOR_BYTES == 0;
    /* Between them, the groups prefetch every window. */
    const int64_t own_window = pattern->windows[group * terms + group % terms];

    for (int64_t repeat = 0; repeat < repeats; repeat += WINDOWS) {
        if (repeat && repeat > repeats - WINDOWS) repeat = repeats - WINDOWS, streams = 0;
        const char *from = source + repeat * source_step;
        char *to = target + repeat * target_step;
        Vector v[MAX_SHARED];
        UNROLLED for (int o = 0; o < outputs; o++) v[o] = zeros();
        if (outputs == 1) prefetch_near((uintptr_t)from + own_window + ahead);
        UNROLLED for (int k = 0; k < terms; k++) {
            const Vector window = load_windows(from + windows[k], source_lanes);
            if (outputs > 1) prefetch_near((uintptr_t)from + windows[k] + ahead);
            UNROLLED for (int o = 0; o < outputs; o++)
                v[o] = pick(v[o], window, masks[o * terms + k]);
        }
        UNROLLED for (int o = 0; o < outputs; o++) {
            if ((WINDOWS == 1 || is_adjacent) && streams) stream(to + places[o], v[o]);
            else if (WINDOWS == 1 || is_adjacent) store(to + places[o], v[o]);
            else store_lane(to + places[o], v[o], 0);
        }
        UNROLLED for (int o = 0; o < outputs; o++) {
            if (WINDOWS > 1 && !is_adjacent) store_lane(to + second_lane + places[o], v[o], 1);
        }
    }
}

static void shuffle_pass(const Shuffle *pattern, int64_t group, char *target,
                         const int64_t *target_rows, const char *source, int64_t repeats,
                         int streams) {
    const int is_adjacent = WINDOWS > 1 && pattern->target_step == WINDOW_BYTES && repeats > 1;
    switch (pattern->outputs * 32 + pattern->terms) {
#define RUN(o, t, a) \
    shuffle_group(pattern, group, target, target_rows, source, repeats, o, t, a, streams)
#define WITH(o, t) case o * 32 + t: if (is_adjacent) RUN(o, t, 1); else RUN(o, t, 0); break;
#define WITH_FOUR(o, t) WITH(o, t) WITH(o, t + 1) WITH(o, t + 2) WITH(o, t + 3)
        WITH_FOUR(1, 1) WITH_FOUR(1, 5) WITH_FOUR(1, 9) WITH_FOUR(1, 13)
        WITH_FOUR(2, 1) WITH_FOUR(3, 1) WITH_FOUR(4, 1)
#undef WITH_FOUR
#undef WITH
#undef RUN
    }
}

static void shuffle(const Shuffle *pattern, char *target, const int64_t *target_rows,
                    const char *source, int64_t repeats, int streams) {
    const int64_t batch = pattern->groups > 1 ? pattern->batch : repeats;
    for (int64_t done = 0; done < repeats; done += batch) {
        const int64_t count = batch < repeats - done ? batch : repeats - done;
        for (int64_t group = 0; group < pattern->groups; group++)
            shuffle_pass(pattern, group, target + done * pattern->target_step, target_rows,
                         source + done * pattern->source_step, count, streams);
    }
}
