# Working out the byte shuffles for a small block of axes that repeats along a long one.

cdef enum:
    MAX_BLOCK_ITEMS = 64
    MAX_BLOCK_AXES = 6
    MAX_STEP_BYTES = 256  # Neither side takes longer steps along the long axis.
    MAX_WINDOW_BYTES = 64
    MAX_OUTPUTS = 64  # One repeat has no more.
    AHEAD_BYTES = 2048
    BATCH_BYTES = 4096  # Each group but the first then finds its windows in the first cache.
    FAR_APART = 0x7FFF  # This stands in for a stride that only the call supplies.
    FAR_BITS = 40  # Until then, position k of such axes is taken to lie at k << FAR_BITS.

# This is all that a pattern depends on.
cdef struct Block:
    short item, step  # The source takes this step along the long axis.
    short positions  # One repeat has this many along the long axis.
    short width  # A window and an output have this many bytes.
    short most_terms
    short rank, column_rank, padding  # The columns' axes come first, and then the rows'.
    short extents[MAX_BLOCK_AXES]
    short strides[MAX_BLOCK_AXES]

# This is one repeat of a block, item by item.
cdef struct Period:
    int64_t item, rows, columns, step, positions, width
    int64_t row_bytes, row_outputs
    int64_t offsets[MAX_BLOCK_ITEMS]  # They are in the source, by row and then by column.
    # During a repeat, a load may touch this range of bytes around each item.
    int64_t low[MAX_BLOCK_ITEMS]
    int64_t high[MAX_BLOCK_ITEMS]

cdef struct Group:
    int terms
    int64_t windows[MAX_TERMS]
    uint8_t masks[MAX_TERMS][MAX_SHARED * MAX_WINDOW_BYTES]  # Its outputs lie side by side.


cdef inline void start_block(Block* block, int64_t item, int64_t step, int columns) noexcept nogil:
    memset(block, 0, sizeof(Block))
    block.item, block.step, block.column_rank = <short>item, <short>step, <short>columns


cdef inline void extend_block(Block* block, int64_t extent, int64_t stride) noexcept nogil:
    block.extents[block.rank], block.strides[block.rank] = <short>extent, <short>stride
    block.rank += 1


cdef void measure_period(Period* period, const Block* block) noexcept nogil:
    cdef int64_t k, stride, items = 1, far = (<int64_t>1) << FAR_BITS
    cdef int axis
    period.item, period.step = block.item, block.step
    period.positions, period.width = block.positions, block.width
    period.offsets[0], period.columns = 0, 1
    for axis in range(block.rank):
        stride = block.strides[axis]
        if stride == FAR_APART:
            stride, far = far, far * block.extents[axis]
        for k in range(items, items * block.extents[axis]):
            period.offsets[k] = period.offsets[k - items] + stride
        items *= block.extents[axis]
        if axis < block.column_rank:
            period.columns = items
    period.rows = items // period.columns
    period.row_bytes = period.positions * period.columns * period.item
    period.row_outputs = ceiling(period.row_bytes, period.width)
    find_readable_ranges(period)


cdef void find_readable_ranges(Period* period) noexcept nogil:
    """Bytes between two that the copy needs, less than a page apart, are safe to read."""
    cdef int64_t travel = (period.positions - 1) * period.step
    cdef int64_t k, other, first, last, items = period.rows * period.columns
    for k in range(items):
        first = last = period.offsets[k]
        for other in range(items):
            if llabs(period.offsets[other] - period.offsets[k]) <= llabs(travel) + MAX_STEP_BYTES:
                first = min(first, period.offsets[other])
                last = max(last, period.offsets[other])
        period.low[k] = first + min(travel, 0)
        period.high[k] = last + max(travel, 0) + period.item


cdef inline int64_t output_start(const Period* period, int64_t output) noexcept nogil:
    """Return its offset in its row. The last of a row may overlap the one before."""
    return min(output % period.row_outputs * period.width, period.row_bytes - period.width)


cdef void trace_output(
    const Period* period, int64_t output, int64_t* wanted, int64_t* owners
) noexcept nogil:
    """Find each byte's offset in the source, and the item of the block that it belongs to."""
    cdef int64_t k, start = output_start(period, output)
    cdef int64_t byte = start % period.item, column = start // period.item % period.columns
    cdef int64_t position = start // period.item // period.columns
    cdef int64_t first_item = output // period.row_outputs * period.columns
    for k in range(period.width):
        owners[k] = first_item + column
        wanted[k] = period.offsets[owners[k]] + position * period.step + byte
        byte += 1
        if byte == period.item:
            byte = 0
            column += 1
        if column == period.columns:
            column = 0
            position += 1


cdef bint cover(
    Group* group, const Period* period, int64_t first, int64_t outputs, int64_t most_terms
) noexcept nogil:
    """Choose windows for some outputs, each from the lowest byte that is still wanted."""
    cdef int64_t wanted[MAX_SHARED * MAX_WINDOW_BYTES]
    cdef int64_t owners[MAX_SHARED * MAX_WINDOW_BYTES]
    cdef int64_t k, lowest, window, size = outputs * period.width, left = size
    for k in range(outputs):
        trace_output(period, first + k, wanted + k * period.width, owners + k * period.width)
    group.terms = 0
    while left:
        lowest = 0
        for k in range(size):
            if wanted[k] < wanted[lowest]:
                lowest = k
        window = min(wanted[lowest], period.high[owners[lowest]] - period.width)
        if window < period.low[owners[lowest]] or group.terms == most_terms:
            return False
        group.windows[group.terms] = window
        for k in range(size):
            group.masks[group.terms][k] = SKIP_BYTE
            if wanted[k] < window + period.width:
                group.masks[group.terms][k] = <uint8_t>(wanted[k] - window)
                wanted[k] = INT64_MAX
                left -= 1
        group.terms += 1
    return True


cdef int64_t count_terms(const Period* period, int64_t outputs, int64_t most_terms) noexcept nogil:
    """Return the most windows that a group of so many outputs needs, or 0 if they are too many."""
    cdef Group group
    cdef int64_t k, terms = 0
    for k in range(period.rows * period.row_outputs // outputs):
        if not cover(&group, period, k * outputs, outputs, most_terms):
            return 0
        terms = max(terms, group.terms)
    return terms


cdef bint choose_groups(Shuffle* pattern, const Period* period, int64_t most_terms) noexcept nogil:
    """Sharing windows saves loads, if the outputs are the whole repeat or want the same."""
    cdef int64_t outputs, limit, total = period.rows * period.row_outputs
    for outputs in range(min(total, MAX_SHARED), 0, -1):
        limit = MAX_TERMS if outputs == 1 else MAX_SHARED if total == outputs else outputs // 2
        if total % outputs == 0:
            pattern.groups, pattern.outputs = total // outputs, outputs
            pattern.terms = count_terms(period, outputs, min(limit, most_terms))
            if pattern.terms:
                return True
    return False


cdef inline int64_t table_bytes(const Shuffle* pattern, int64_t width) noexcept nogil:
    return pattern.groups * pattern.outputs * (16 + pattern.terms * (8 + width))


cdef void fill_pattern(Shuffle* pattern, const Period* period, char* tables) noexcept nogil:
    cdef int64_t outputs = pattern.outputs, terms = pattern.terms, width = period.width
    cdef int64_t k, term, total = pattern.groups * outputs
    cdef Group group
    pattern.masks = <uint8_t*>tables
    pattern.rows = <int64_t*>(tables + total * terms * width)
    pattern.columns = pattern.rows + total
    pattern.windows = pattern.columns + total
    pattern.source_step, pattern.target_step = period.positions * period.step, period.row_bytes
    pattern.ahead = (AHEAD_BYTES // llabs(pattern.source_step) + 1) * pattern.source_step
    pattern.batch = 8 + BATCH_BYTES // (total * width) // 2 * 2
    # A group that needs fewer terms than another loads its first window again, for nothing.
    memset(pattern.masks, SKIP_BYTE, total * terms * width)
    for k in range(total):
        if k % outputs == 0:
            cover(&group, period, k, outputs, terms)
        pattern.rows[k] = k // period.row_outputs
        pattern.columns[k] = output_start(period, k)
        for term in range(terms):
            pattern.windows[k // outputs * terms + term] = group.windows[
                term if term < group.terms else 0
            ]
        for term in range(group.terms):
            copy_bytes(
                pattern.masks + (k * terms + term) * width,
                &group.masks[term][k % outputs * width],
                width,
            )


cdef const Shuffle* find_pattern(
    Block* block, int64_t extent, int64_t width, int64_t most_terms
) noexcept nogil:
    """Take the shortest repeat that fills whole outputs and spans a window. This may be NULL."""
    cdef int64_t total, positions = 1, rows = 1, each = block.item, distance = llabs(block.step)
    cdef int64_t spanned = block.item  # One position spans this, where its items are close.
    cdef int k
    for k in range(block.rank):
        if llabs(block.strides[k]) < distance:
            spanned += llabs(block.strides[k]) * (block.extents[k] - 1)
        if k < block.column_rank:
            each *= block.extents[k]
        else:
            rows *= block.extents[k]
    while positions * each & (width - 1) or (positions - 1) * distance + spanned < width:
        positions *= 2
    positions = min(positions, extent)
    total = rows * ceiling(positions * each, width)
    if positions * each < width or total > MAX_OUTPUTS:
        return NULL
    # Each group loads its masks anew for each layer, which a few repeats do not pay for.
    if total > MAX_SHARED and extent < thresholds.plain_elements // 4 * positions:
        return NULL
    block.positions, block.width = <short>positions, <short>width
    block.most_terms = <short>most_terms
    return recall_pattern(block)
