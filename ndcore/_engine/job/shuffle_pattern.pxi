# Working out the byte shuffles for a small block of axes that repeats along a long one.

cdef enum:
    MAX_BLOCK_ITEMS = 64
    MAX_STEP_BYTES = 256  # of either side along the long axis
    MAX_WINDOW_BYTES = 64
    MAX_OUTPUTS = 64  # in one repeat
    AHEAD_BYTES = 2048
    BATCH_BYTES = 4096  # so that each group but the first finds its windows in the first cache
    # Until a call supplies the list, entry k of a listed axis is taken to lie at k << FAR_BITS.
    FAR_BITS = 40

cdef struct Block:
    int64_t item, rows, columns
    int64_t step  # in the source, along the long axis
    int64_t positions  # of the long axis in one repeat
    int64_t width  # of a window, and of an output
    int64_t row_bytes, row_outputs  # in one repeat
    int64_t offsets[MAX_BLOCK_ITEMS]  # [rows][columns], in the source
    # Around each item, the range of bytes that a load may touch during a repeat.
    int64_t low[MAX_BLOCK_ITEMS]
    int64_t high[MAX_BLOCK_ITEMS]

cdef struct Group:
    int terms
    int64_t windows[MAX_TERMS]
    uint8_t masks[MAX_TERMS][MAX_SHARED * MAX_WINDOW_BYTES]  # its outputs side by side


cdef void measure_block(
    Block* block, const Axis* columns, int column_rank, const Axis* rows, int row_rank
) noexcept nogil:
    cdef int64_t far[MAX_BLOCK_ITEMS]
    cdef int64_t row_offsets[MAX_BLOCK_ITEMS]
    cdef int64_t k, row
    for k in range(MAX_BLOCK_ITEMS):
        far[k] = k << FAR_BITS
    block.rows = size_of(rows, row_rank)
    block.columns = size_of(columns, column_rank)
    row_offsets[0] = block.offsets[0] = 0
    if row_rank:
        list_offsets(row_offsets, rows, row_rank, SOURCE, NULL, 0, block.rows)
    if column_rank:
        list_offsets(block.offsets, columns, column_rank, SOURCE, far, 0, block.columns)
    for row in range(1, block.rows):
        for k in range(block.columns):
            block.offsets[row * block.columns + k] = row_offsets[row] + block.offsets[k]


cdef void find_readable_ranges(Block* block) noexcept nogil:
    """Bytes between two that the copy needs, less than a page apart, are safe to read."""
    cdef int64_t travel = (block.positions - 1) * block.step
    cdef int64_t k, other, first, last, items = block.rows * block.columns
    for k in range(items):
        first = last = block.offsets[k]
        for other in range(items):
            if llabs(block.offsets[other] - block.offsets[k]) <= llabs(travel) + MAX_STEP_BYTES:
                first = min(first, block.offsets[other])
                last = max(last, block.offsets[other])
        block.low[k] = first + min(travel, 0)
        block.high[k] = last + max(travel, 0) + block.item


cdef inline int64_t output_start(const Block* block, int64_t output) noexcept nogil:
    """Its offset in its row. The last of a row may overlap the one before."""
    return min(output % block.row_outputs * block.width, block.row_bytes - block.width)


cdef void trace_output(
    const Block* block, int64_t output, int64_t* wanted, int64_t* owners
) noexcept nogil:
    """For each byte: its offset in the source, and the item of the block that it belongs to."""
    cdef int64_t k, start = output_start(block, output)
    cdef int64_t byte = start % block.item, column = start // block.item % block.columns
    cdef int64_t position = start // block.item // block.columns
    cdef int64_t first_item = output // block.row_outputs * block.columns
    for k in range(block.width):
        owners[k] = first_item + column
        wanted[k] = block.offsets[owners[k]] + position * block.step + byte
        byte += 1
        if byte == block.item:
            byte = 0
            column += 1
        if column == block.columns:
            column = 0
            position += 1


cdef bint cover(
    Group* group, const Block* block, int64_t first, int64_t outputs, int64_t most_terms
) noexcept nogil:
    """Choose windows for some outputs, each from the lowest byte that is still wanted."""
    cdef int64_t wanted[MAX_SHARED * MAX_WINDOW_BYTES]
    cdef int64_t owners[MAX_SHARED * MAX_WINDOW_BYTES]
    cdef int64_t k, lowest, window, size = outputs * block.width, left = size
    for k in range(outputs):
        trace_output(block, first + k, wanted + k * block.width, owners + k * block.width)
    group.terms = 0
    while left:
        lowest = 0
        for k in range(size):
            if wanted[k] < wanted[lowest]:
                lowest = k
        window = min(wanted[lowest], block.high[owners[lowest]] - block.width)
        if window < block.low[owners[lowest]] or group.terms == most_terms:
            return False
        group.windows[group.terms] = window
        for k in range(size):
            group.masks[group.terms][k] = SKIP_BYTE
            if wanted[k] < window + block.width:
                group.masks[group.terms][k] = <uint8_t>(wanted[k] - window)
                wanted[k] = INT64_MAX
                left -= 1
        group.terms += 1
    return True


cdef bint build_pattern(
    Shuffle* pattern, const Block* block, int64_t outputs, int64_t most_terms
) except -1:
    cdef int64_t total = block.rows * block.row_outputs, count = total // outputs
    cdef int64_t k, term, terms = 0, width = block.width
    cdef Group* groups = <Group*>zeroed(count, sizeof(Group))
    cdef Group* group
    try:
        for k in range(count):
            if not cover(&groups[k], block, k * outputs, outputs, most_terms):
                return False
            terms = max(terms, groups[k].terms)
        pattern.rows = <int64_t*>zeroed(total, 16 + terms * (8 + width))
        pattern.columns = pattern.rows + total
        pattern.windows = pattern.columns + total
        pattern.masks = <uint8_t*>(pattern.windows + count * terms)
        pattern.groups, pattern.outputs, pattern.terms = count, outputs, terms
        pattern.source_step, pattern.target_step = block.positions * block.step, block.row_bytes
        pattern.ahead = (AHEAD_BYTES // llabs(pattern.source_step) + 1) * pattern.source_step
        pattern.batch = 8 + BATCH_BYTES // (total * width) // 2 * 2
        # A group that needs fewer terms than another loads its first window again, for nothing.
        memset(pattern.masks, SKIP_BYTE, total * terms * width)
        for k in range(total):
            group = &groups[k // outputs]
            pattern.rows[k] = k // block.row_outputs
            pattern.columns[k] = output_start(block, k)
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
    finally:
        PyMem_Free(groups)
    return True


cdef bint find_pattern(
    Shuffle* pattern, Block* block, int64_t extent, int64_t width, int64_t most_terms
) except -1:
    """For the shortest repeat that fills whole outputs and spans a whole window."""
    cdef int64_t outputs, shared, total, positions = 1, distance = llabs(block.step)
    cdef int64_t spanned = block.item  # by one position, where its items are close together
    for k in range(block.rows * block.columns):
        if llabs(block.offsets[k]) < distance:
            spanned = max(spanned, llabs(block.offsets[k]) + block.item)
    while positions * block.columns * block.item % width or (
        (positions - 1) * distance + spanned < width
    ):
        positions *= 2
    block.width = width
    block.positions = min(positions, extent)
    block.row_bytes = block.positions * block.columns * block.item
    block.row_outputs = ceiling(block.row_bytes, width)
    total = block.rows * block.row_outputs
    if block.row_bytes < width or total > MAX_OUTPUTS:
        return False
    # Each group loads its masks anew for each sheet, which a few repeats do not pay for.
    if total > MAX_SHARED and extent < thresholds.plain_elements // 4 * block.positions:
        return False
    find_readable_ranges(block)
    # Sharing windows saves loads, if the outputs are all there is to the repeat or want the same.
    for outputs in range(min(total, MAX_SHARED), 1, -1):
        shared = min(most_terms, MAX_SHARED if total == outputs else outputs // 2)
        if total % outputs == 0 and build_pattern(pattern, block, outputs, shared):
            return True
    return build_pattern(pattern, block, 1, min(most_terms, MAX_TERMS))


cdef inline int64_t window_count(const Job* job) noexcept nogil:
    return job.pattern.groups * job.pattern.terms


cdef void relocate_windows(int64_t* windows, const Job* job, const int64_t* listed) noexcept nogil:
    cdef int64_t k, entry, planned
    for k in range(window_count(job)):
        planned = job.pattern.windows[k]
        entry = (planned + ((<int64_t>1) << (FAR_BITS - 1))) >> FAR_BITS
        windows[k] = planned - (entry << FAR_BITS) + listed[entry]
