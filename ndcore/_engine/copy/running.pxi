# Running a job's tiles, on one thread or several.

cdef enum:
    CLAIMS = 16  # batches of tiles for each thread

cdef struct Task:
    const Job* job
    const Operands* operands
    char* scratch
    int64_t next_tile, batch


cdef void claim_tiles(void* argument, int seat) noexcept nogil:
    cdef Task* task = <Task*>argument
    cdef const Job* job = task.job
    cdef char* scratch = task.scratch + seat * job.scratch_bytes if job.scratch_bytes else NULL
    cdef int64_t first = shared_add(&task.next_tile, task.batch)
    while first < job.tiles:
        job.mover.run(job, task.operands, scratch, first, min(first + task.batch, job.tiles))
        first = shared_add(&task.next_tile, task.batch)
    if job.streams:
        finish_streaming()


cdef void run_job(const Job* job, Operands operands, char* scratch, int64_t limit) noexcept nogil:
    """``scratch`` starts at a line, and has room for each thread that ``limit`` allows the job."""
    cdef Task task
    cdef int threads = threads_for(job, limit)
    for k in range(OPERANDS):
        operands.base[k] = <char*>(<uintptr_t>operands.base[k] + job.shift[k])
    if threads > 1:
        task = Task(job, &operands, scratch, 0, max(1, job.tiles // (threads * CLAIMS)))
        share_work(claim_tiles, &task, threads)
        return
    job.mover.run(job, &operands, scratch, 0, job.tiles)
    if job.streams:
        finish_streaming()
