# The patterns that have been worked out. Jobs point to them, so none is ever dropped: once the memo
# is full, new blocks go to other movers. It takes no lock, and so a fork cannot find it locked.

cdef enum:
    MEMO_SLOTS = 8192
    MEMO_PROBES = 16
    MEMO_BYTES = 8 << 20  # Only what is filled takes memory.
    REFUSAL_SLOTS = 1024

cdef struct MemoEntry:
    Block block
    Shuffle pattern

cdef struct Memo:
    int64_t used
    int64_t slots[MEMO_SLOTS]  # Each gets an entry's address once the entry is complete.
    int64_t refusals[REFUSAL_SLOTS]  # These are hashes of recent blocks that have no pattern.
    char memory[MEMO_BYTES + LINE]

cdef Memo memo


cdef inline uint64_t hash_of_block(const Block* block) noexcept nogil:
    cdef uint64_t word, mixed = 0
    cdef size_t k
    for k in range(sizeof(Block) // 8):
        copy_bytes(&word, <const char*>block + 8 * k, 8)
        mixed = (mixed ^ word) * 0x9E3779B97F4A7C15ULL
        mixed ^= mixed >> 32
    return mixed


cdef const Shuffle* recall_pattern(const Block* block) noexcept nogil:
    cdef uint64_t mixed = hash_of_block(block)
    cdef int64_t* refusal = &memo.refusals[mixed % REFUSAL_SLOTS]
    cdef int64_t* slot
    cdef const MemoEntry* entry
    cdef int probe
    for probe in range(MEMO_PROBES):
        slot = &memo.slots[(mixed + probe) % MEMO_SLOTS]
        entry = <const MemoEntry*><uintptr_t>shared_load(slot)
        if entry == NULL:
            if shared_load(refusal) == <int64_t>mixed:
                return NULL
            entry = new_memo_entry(block)
            if entry == NULL:
                shared_swap(refusal, <int64_t>mixed)
                return NULL
            # If another thread took the slot, this entry serves only this job.
            shared_replace(slot, 0, <int64_t><uintptr_t>entry)
            return &entry.pattern
        if memcmp(&entry.block, block, sizeof(Block)) == 0:
            return &entry.pattern
    return NULL


cdef const MemoEntry* new_memo_entry(const Block* block) noexcept nogil:
    cdef Period period
    cdef Shuffle pattern
    cdef MemoEntry* entry
    cdef int64_t start, size, header = round_up(sizeof(MemoEntry), LINE)
    if shared_load(&memo.used) >= MEMO_BYTES:
        return NULL
    measure_period(&period, block)
    if not choose_groups(&pattern, &period, block.most_terms):
        return NULL
    size = header + round_up(table_bytes(&pattern, block.width), LINE)
    start = shared_add(&memo.used, size)
    if start + size > MEMO_BYTES:
        return NULL
    entry = <MemoEntry*>(line_aligned(memo.memory) + start)
    fill_pattern(&pattern, &period, <char*>entry + header)
    entry.block, entry.pattern = block[0], pattern
    return entry
