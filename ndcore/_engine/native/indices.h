/* Turning indices into offsets. */

/* Adds index * stride to each offset, or stores it there. A negative index has `wrap` added.
 * Returns whether all are below `extent`; if not, the offsets mean nothing. */
static int add_offsets(int64_t *restrict offsets, const int64_t *restrict indices, int64_t count,
                       int64_t wrap, int64_t extent, int64_t stride, int is_first) {
    uint64_t signs = 0;
    for (int64_t k = 0; k < count; k++) {
        const uint64_t index = (uint64_t)indices[k] + (indices[k] < 0 ? (uint64_t)wrap : 0);
        signs |= index | ((uint64_t)extent - 1 - index);
        offsets[k] = (int64_t)(index * (uint64_t)stride + (is_first ? 0 : (uint64_t)offsets[k]));
    }
    return !(signs >> 63);
}
