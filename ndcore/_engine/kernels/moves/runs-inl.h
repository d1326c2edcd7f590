/* Moves or streams a run of bytes by whole lines of the target, with a prefetch for each line. */

/* The two ends overlap the middle. */
static void move_run(char *target, const char *source, int64_t bytes, Prefetch *ahead) {
    if (bytes < LINE || (bytes >= LIBRARY_BYTES && ahead->runs == NULL)) {
        move_long(target, source, bytes);
        return;
    }
    Prefetch local = *ahead;
    move_word(target, source, LINE);
    for (int64_t at = LINE - (int64_t)((uintptr_t)target % LINE); at < bytes - LINE; at += LINE) {
        prefetch_one(&local);
        move_word(target + at, source + at, LINE);
    }
    prefetch_one(&local);
    prefetch_one(&local);
    move_word(target + bytes - LINE, source + bytes - LINE, LINE);
    *ahead = local;
}

#if HAS_SIMD

#define LINE_VECTORS (LINE / VECTOR_BYTES)

/* The compiler must not reorder the halves of a line, which can cost a third more time. */
INLINE void stream_in_turn(char *at, Vector v) {
    stream(at, v);
#if defined(FOR_AVX2) && defined(__GNUC__)
    __asm__ volatile("" ::: "memory");
#endif
}

INLINE void stream_halves(char *line, Vector low, Vector high) {
    stream_in_turn(line, low), stream_in_turn(line + VECTOR_BYTES, high);
}

INLINE void stream_line(char *target, const char *source) {
    UNROLL(k, LINE_VECTORS) stream(target + k * VECTOR_BYTES, load(source + k * VECTOR_BYTES));
}

/* Streaming a finished buffer in one burst would leave the arithmetic idle, so a kernel that fills
 * the next buffer calls this for a line or two in each turn of its loop. */
INLINE void stream_lines(Lines *lines, int64_t most) {
    for (; most > 0 && lines->count > 0; most--, lines->count--) {
        stream_line(lines->target, lines->source);
        lines->target += LINE, lines->source += LINE;
    }
}

static void stream_run(char *target, const char *source, int64_t bytes, Prefetch *ahead,
                       Carry *carry) {
    const int64_t head = (int64_t)(-(uintptr_t)target % LINE);
    if (carry->end != target || bytes < LINE) flush_carry(carry);
    if (bytes < LINE) {
        memcpy(target, source, bytes);
        return;
    }
    const int continues = carry->end != NULL;
    if (continues) move_word(carry->bytes + LINE, source, LINE);
    else if (head) memcpy(target, source, head);

    Prefetch local = *ahead;
    int64_t at = head;
    /* A load waits for a streaming store just before it to the same place in another page. So
     * where the target is a little ahead of the source, each line is loaded a turn early. */
    if (((uintptr_t)target - (uintptr_t)source - 1) % 4096 < LINE && at <= bytes - LINE) {
        Vector early[LINE_VECTORS], v[LINE_VECTORS];
        UNROLL(k, LINE_VECTORS) early[k] = load(source + at + k * VECTOR_BYTES);
        for (; at <= bytes - 2 * LINE; at += LINE) {
            prefetch_one(&local);
            UNROLL(k, LINE_VECTORS)
                v[k] = early[k], early[k] = load(source + at + LINE + k * VECTOR_BYTES);
            UNROLL(k, LINE_VECTORS) stream_in_turn(target + at + k * VECTOR_BYTES, v[k]);
        }
    }
    for (; at <= bytes - LINE; at += LINE) {
        if (!local.is_shared || at & LINE) prefetch_one(&local);
        stream_line(target + at, source + at);
    }
    prefetch_one(&local);
    *ahead = local;

    /* This comes last, when the stores of its two parts are done and a load need not wait. */
    if (continues) stream_line(target + head - LINE, carry->bytes + head);
    carry->end = at < bytes ? target + bytes : NULL;
    if (at < bytes) move_word(carry->bytes, source + bytes - LINE, LINE);
}

#endif
