# Working out the byte shuffles for a small block of axes that repeats along a long one.

cdef enum:
    MAX_BLOCK_ITEMS = 64
    MAX_VECTORS = 64  # in one repeat
    MAX_STEP_BYTES = 256  # of either side along the long axis
    MAX_VECTOR_BYTES = 64
    # Until a call supplies the list, entry k of a listed axis is taken to lie at k << FAR_BITS.
    FAR_BITS = 40

cdef struct Block:
    int64_t item, rows, columns
    int64_t step  # in the source, along the long axis
    int64_t positions  # of the long axis in one repeat
    int64_t offsets[MAX_BLOCK_ITEMS]  # [rows][columns], in the source
    # Around each item, the range of bytes that a load may touch during a repeat.
    int64_t low[MAX_BLOCK_ITEMS]
    int64_t high[MAX_BLOCK_ITEMS]

cdef struct Term:
    int64_t windows[2]
    uint8_t mask[MAX_VECTOR_BYTES]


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


cdef int cover_lane(
    const Block* block, int64_t row, int64_t start, int64_t width, int lane, Term* terms
) noexcept nogil:
    """Choose windows for ``width`` bytes of a target row. Returns how many, or 0 if none do."""
    cdef int64_t wanted[MAX_VECTOR_BYTES]
    cdef int64_t owners[MAX_VECTOR_BYTES]
    cdef int64_t k, lowest, window, left = width
    cdef int64_t byte = start % block.item, column = start // block.item % block.columns
    cdef int64_t position = start // block.item // block.columns
    cdef int count = 0
    for k in range(width):
        owners[k] = row * block.columns + column
        wanted[k] = block.offsets[owners[k]] + position * block.step + byte
        byte += 1
        if byte == block.item:
            byte = 0
            column += 1
        if column == block.columns:
            column = 0
            position += 1
    while left:
        lowest = 0
        for k in range(width):
            if wanted[k] < wanted[lowest]:
                lowest = k
        window = min(wanted[lowest], block.high[owners[lowest]] - width)
        if window < block.low[owners[lowest]] or count == MAX_TERMS:
            return 0
        terms[count].windows[lane] = window
        for k in range(width):
            if wanted[k] < window + width:
                terms[count].mask[lane * width + k] = <uint8_t>(wanted[k] - window)
                wanted[k] = INT64_MAX
                left -= 1
        count += 1
    # A lane that needs fewer terms than another loads its first window again, and skips it all.
    for k in range(count, MAX_TERMS):
        terms[k].windows[lane] = terms[0].windows[lane]
    return count


cdef bint build_pattern(
    Shuffle* pattern, Block* block, const Kernels* kernels, int64_t most_terms
) except -1:
    cdef int64_t width = kernels.vector_bytes, window = kernels.window_bytes
    cdef int64_t row_bytes = block.positions * block.columns * block.item
    cdef int64_t per_row = ceiling(row_bytes, width), vectors = per_row * block.rows
    cdef int64_t k, vector, start, count, needed = 0
    cdef int lane, lanes = <int>(width // window)
    cdef Term* terms
    if row_bytes < width or vectors > MAX_VECTORS:
        return False
    find_readable_ranges(block)
    terms = <Term*>zeroed(vectors * MAX_TERMS, sizeof(Term))
    try:
        for vector in range(vectors):
            for k in range(MAX_TERMS):
                memset(terms[vector * MAX_TERMS + k].mask, SKIP_BYTE, width)
            start = min(vector % per_row * width, row_bytes - width)
            for lane in range(lanes):
                count = cover_lane(
                    block, vector // per_row, start + lane * window, window, lane,
                    &terms[vector * MAX_TERMS],
                )
                if not 0 < count <= most_terms:
                    return False
                needed = max(needed, count)
        pattern.rows = <int64_t*>zeroed(vectors, 8 * (2 + needed * lanes) + needed * width)
        pattern.columns = pattern.rows + vectors
        pattern.windows = pattern.columns + vectors
        pattern.masks = <uint8_t*>(pattern.windows + vectors * needed * lanes)
        pattern.vectors = vectors
        pattern.terms = needed
        pattern.source_step = block.positions * block.step
        pattern.target_step = row_bytes
        for vector in range(vectors):
            pattern.rows[vector] = vector // per_row
            pattern.columns[vector] = min(vector % per_row * width, row_bytes - width)
        for k in range(vectors * needed):
            vector = k // needed * MAX_TERMS + k % needed
            copy_bytes(pattern.windows + k * lanes, terms[vector].windows, 8 * lanes)
            copy_bytes(pattern.masks + k * width, terms[vector].mask, width)
    finally:
        PyMem_Free(terms)
    return True


cdef bint find_pattern(
    Shuffle* pattern, Block* block, int64_t extent, const Kernels* kernels, int64_t most_terms
) except -1:
    """Try the shortest repeat that fills whole vectors, then ones with more room for windows."""
    cdef int64_t positions = 1
    while positions * block.columns * block.item % kernels.vector_bytes:
        positions *= 2
    while positions < extent and (
        positions * llabs(block.step) < kernels.window_bytes + llabs(block.step) - block.item
    ):
        positions *= 2
    block.positions = min(positions, extent)
    return build_pattern(pattern, block, kernels, most_terms)


cdef inline int64_t window_count(const Job* job) noexcept nogil:
    cdef int64_t lanes = job.kernels.vector_bytes // job.kernels.window_bytes
    return job.pattern.vectors * job.pattern.terms * lanes


cdef void relocate_windows(int64_t* windows, const Job* job, const int64_t* listed) noexcept nogil:
    cdef int64_t k, entry, planned
    for k in range(window_count(job)):
        planned = job.pattern.windows[k]
        entry = (planned + ((<int64_t>1) << (FAR_BITS - 1))) >> FAR_BITS
        windows[k] = planned - (entry << FAR_BITS) + listed[entry]
