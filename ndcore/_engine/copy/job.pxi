# A Job is one strided copy, planned without its data. It points into itself, so it cannot be moved.
# It owns nothing, and running it changes nothing in it.

cdef enum:
    MAX_SCRATCH = 768 << 10  # No thread needs more.
    STATE_BYTES = 832

# A mover is one way of doing jobs. Each has a file in movers/.
cdef struct Mover:
    const char* name
    # This declines, leaving the request's nest as it was, or sets all that ``run`` will read.
    bint (*plan)(Job* job, Request* request) noexcept nogil
    void (*run)(const Job* job, const Operands* operands, Chunk chunk) noexcept nogil
    list (*describe)(const Job* job)  # This may be NULL.

# This is what the movers are asked to do.
cdef struct Request:
    Nest* nest  # It is in the target's order.
    const Stage* stage
    int64_t elements
    int64_t stream_bytes  # Runs are streamed to a target of this size.
    Axis run  # It goes through one item, once the nest is one of items.
    uint64_t taken  # A bit is set for each of the nest's axes that the mover has taken.

cdef struct Job:
    const Mover* mover
    const Kernels* kernels
    Conversion conversion
    Conversion factors[2]  # They bring the scale and the offset to the working float.
    int factor_kind
    int64_t bytes  # This is the mean of those read and those written.
    int64_t run, item, target_item  # A run of adjacent elements moves as one item of so many bytes.

    # The mover sets the rest.
    Work work
    char state[STATE_BYTES]  # The mover keeps a struct of its own here.
    bint streams
    bint may_overwrite  # It visits each element once, so the target may be the source.
    Nest nest


cdef inline void* state_of(const Job* job) noexcept nogil:
    return <void*>job.state


cdef inline void take_axis(Job* job, Request* request, int axis) noexcept nogil:
    """Give the job one of the request's axes as its next. For -1, it gets an axis of length 1."""
    if axis < 0:
        append_axis(&job.nest, new_axis(1, 0, 0))
    else:
        append_axis(&job.nest, request.nest.axes[axis])
        request.taken |= <uint64_t>1 << axis


cdef inline void take_other_axes(Job* job, Request* request) noexcept nogil:
    cdef int k
    for k in range(request.nest.rank):
        if not request.taken >> k & 1:
            take_axis(job, request, k)


cdef inline void scale_each_element(Job* job, const Stage* stage) noexcept nogil:
    job.factor_kind = FACTOR_EACH
    job.conversion = plan_conversion(stage.source, stage.target, FACTOR_EACH, stage.nearest)


cdef inline bint is_run(const Axis* axis, int64_t item, int64_t target_item) noexcept nogil:
    return is_dense(axis, 1, SOURCE, item) and is_dense(axis, 1, TARGET, target_item)


cdef inline bint varies_factors(const Axis* axis) noexcept nogil:
    return axis.stride[SCALE] or axis.stride[OFFSET]


cdef inline void stream_buffer(
    const Kernels* kernels, char* target, const char* source, int64_t size, Carry* carry
) noexcept nogil:
    """Stream a run that is in the first cache, with nothing to prefetch meanwhile."""
    cdef Prefetch nothing
    memset(&nothing, 0, sizeof(Prefetch))
    kernels.stream_run(target, source, size, &nothing, carry)


cdef str describe_job(const Job* job):
    words = [f"{job.mover.name.decode()} of {job.item}-byte items"]
    if job.mover.describe != NULL:
        words += job.mover.describe(job)
    if job.conversion.count:
        words.append(f"{job.conversion.count} passes")
    if job.streams:
        words.append("streamed")
    words += [LEVEL_NAMES[k] for k in range(LEVELS) if kernels_by_level[k] == job.kernels]
    return ", ".join([*words, f"threads={threads_for(&job.work)}"])
