# Converting each element onto itself. Most movers may visit an element twice, so they read a
# private copy of a tile that fits the first cache.

cdef enum:
    SAVED_BYTES = 16 << 10

cdef struct Overwrite:
    const Nest* nest
    const Stage* stage
    const Operands* operands


cdef int overwrite_chunk(void* context, Chunk chunk) noexcept nogil:
    cdef const Overwrite* task = <Overwrite*>context
    cdef Stage saving = plain_stage(task.stage.source, task.stage.source)
    cdef int64_t pitch
    cdef Tile tile
    start_tiles(&tile, task.nest, task.operands, chunk.first, chunk.stop)
    while next_tile(&tile):
        pitch = tile.count[0] * saving.source.size
        if copy_tile(&tile, SOURCE, &saving, chunk.scratch, TARGET, pitch):
            return NO_MEMORY
        if copy_tile(&tile, TARGET, task.stage, chunk.scratch, SOURCE, pitch):
            return NO_MEMORY
    return 0


cdef int overwrite(Nest* nest, const Stage* stage, Operands operands) noexcept nogil:
    cdef Overwrite task = Overwrite(nest, stage, &operands)
    cdef int64_t size = size_of(nest.axes, nest.rank) * stage.source.size
    cdef Work work
    cdef Job job
    if keeps_bits(stage):
        return 0
    if not stage.looks_up and plan_overwriting_job(&job, nest[0], stage):
        return run_job(&job, operands)
    order_by_target(nest)
    follow_flips(&operands, nest)
    cut_tiles(nest, SAVED_BYTES // stage.source.size)
    work = plan_work(count_tiles(nest), size, False, SAVED_BYTES)
    return parallel_for(&work, overwrite_chunk, &task)
