/* Running a table of byte shuffles. It interleaves, splits, reverses and repeats short axes. */

/* One vector of every repeat, so that its masks stay in registers. */
INLINE void shuffle_vector(const Shuffle *pattern, int64_t vector, char *target,
                           const char *source, int64_t repeats, int terms) {
    const int64_t source_step = pattern->source_step, target_step = pattern->target_step;
    Vector masks[MAX_TERMS];
    int64_t windows[MAX_TERMS * WINDOWS];
    UNROLLED for (int k = 0; k < terms; k++) {
        masks[k] = load(pattern->masks + (vector * terms + k) * VECTOR_BYTES);
        UNROLLED for (int w = 0; w < WINDOWS; w++)
            windows[k * WINDOWS + w] = pattern->windows[(vector * terms + k) * WINDOWS + w];
    }
    for (int64_t repeat = 0; repeat < repeats; repeat++) {
        const char *from = source + repeat * source_step;
        Vector v = zeros();
        UNROLLED for (int k = 0; k < terms; k++)
            v = pick(v, load_windows(from, windows + k * WINDOWS), masks[k]);
        store(target + repeat * target_step, v);
    }
}

static void shuffle(const Shuffle *pattern, char *target, const int64_t *target_rows,
                    const char *source, int64_t repeats) {
    for (int64_t vector = 0; vector < pattern->vectors; vector++) {
        char *to = target + target_rows[pattern->rows[vector]] + pattern->columns[vector];
        switch (pattern->terms) {
#define WITH(terms) case terms: shuffle_vector(pattern, vector, to, source, repeats, terms); break;
            WITH(1) WITH(2) WITH(3) WITH(4) WITH(5) WITH(6) WITH(7) WITH(8)
            WITH(9) WITH(10) WITH(11) WITH(12) WITH(13) WITH(14) WITH(15) WITH(16)
#undef WITH
        }
    }
}
