/* The way past the caches. Streaming a finished piece in one burst would leave the arithmetic idle,
 * so the kernel that makes the next piece streams it, a line or two in each turn of its loop. */

INLINE void stream_lines(Lines *lines, int64_t most) {
#ifdef LANES
    for (; most > 0 && lines->count > 0; most--, lines->count--) {
        UNROLLED for (int k = 0; k < LINE; k += VECTOR_BYTES)
            stream(lines->target + k, load(lines->source + k));
        lines->target += LINE, lines->source += LINE;
    }
#endif
}

static void flush_outlet(Outlet *outlet) {
    stream_lines(&outlet->ready, INT64_MAX);
    if (outlet->held) memcpy(outlet->end - outlet->held, outlet->next - outlet->held, outlet->held);
    outlet->held = 0;
}

static void send_piece(Outlet *outlet, char *target, int64_t bytes) {
    char *const piece = outlet->next;
    stream_lines(&outlet->ready, INT64_MAX);
    if (target != outlet->end) flush_outlet(outlet);
    int64_t start = -outlet->held;
    if (!start) {
        start = (int64_t)(-(uintptr_t)target % LINE);
        if (start > bytes) start = bytes;
        if (start) memcpy(target, piece, start);
    }
    const Lines ready = {target + start, piece + start, (bytes - start) / LINE};
    outlet->ready = ready;
    outlet->held = (bytes - start) % LINE;
    outlet->end = target + bytes;
    outlet->next = outlet->other, outlet->other = piece;
    memcpy(outlet->next - LINE, piece + bytes - LINE, LINE);
}
