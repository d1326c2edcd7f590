# Running a job, or planning one on the stack and running it at once. Each returns 0 or NO_MEMORY.

cdef struct JobCall:
    const Job* job
    Operands* operands


cdef inline Operands operands_at(const char* source, char* target) noexcept nogil:
    """The scale and the offset start as neutral ones."""
    cdef Operands operands
    memset(&operands, 0, sizeof(Operands))
    operands.base[SOURCE], operands.base[TARGET] = <char*>source, target
    operands.base[SCALE], operands.base[OFFSET] = <char*>UNSCALED.scale, <char*>UNSCALED.offset
    return operands


cdef inline void follow_flips(Operands* operands, const Nest* nest) noexcept nogil:
    for k in range(OPERANDS):
        operands.base[k] = <char*>(<uintptr_t>operands.base[k] + nest.shift[k])


cdef int run_job_chunk(void* context, Chunk chunk) noexcept nogil:
    cdef JobCall* call = <JobCall*>context
    call.job.mover.run(call.job, call.operands, chunk)
    if call.job.streams:
        finish_streaming()
    return 0


cdef inline int run_job(const Job* job, Operands operands) noexcept nogil:
    cdef JobCall call = JobCall(job, &operands)
    follow_flips(&operands, &job.nest)
    return parallel_for(&job.work, run_job_chunk, &call)


cdef int copy_nest(Nest* nest, const Stage* stage, Operands operands) noexcept nogil:
    cdef Job job
    cdef int64_t size = size_of(nest.axes, nest.rank) * stage.source.size
    if (
        size < thresholds.thread_bytes
        and keeps_bits(stage)
        and is_dense(nest.axes, nest.rank, SOURCE, stage.source.size)
        and is_dense(nest.axes, nest.rank, TARGET, stage.source.size)
    ):
        kernels_by_level[level].move_long(operands.base[TARGET], operands.base[SOURCE], size)
        return 0
    plan_job(&job, nest, stage)
    return run_job(&job, operands)


cdef int copy_tile(
    const Tile* tile, int operand, const Stage* stage, char* buffer, int side, int64_t pitch
) noexcept nogil:
    """Copy one operand of a tile to or from a buffer, which is the copy's ``side``.

    The buffer is dense, except that its runs along the first axis lie ``pitch`` bytes apart.
    """
    cdef int64_t stride = stage.source.size if side == SOURCE else stage.target.size
    cdef Operands operands = operands_at(tile.base[operand], tile.base[operand])
    cdef Nest nest
    cdef Axis axis
    clear_nest(&nest)
    for k in range(tile.nest.rank):
        axis = new_axis(tile.count[k], 0, 0)
        axis.stride[SOURCE] = axis.stride[TARGET] = tile.nest.axes[k].stride[operand]
        axis.stride[side] = stride
        for factor in range(SCALE, OPERANDS if stage.scales or stage.looks_up else SCALE):
            axis.stride[factor] = tile.nest.axes[k].stride[factor]
        add_axis(&nest, axis)
        stride = stride * tile.count[k] if k else pitch
    operands.base[side] = buffer
    operands.base[SCALE], operands.base[OFFSET] = tile.base[SCALE], tile.base[OFFSET]
    return copy_nest(&nest, stage, operands)
