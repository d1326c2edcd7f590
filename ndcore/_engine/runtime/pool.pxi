# The thread pool. The caller works too, and never waits for a helper that has not begun, so a
# slow, missing or forked-away thread costs speed and nothing else.

ctypedef void (*Work)(void* task, int seat) noexcept nogil

cdef enum:
    IDLE, ASLEEP, INVITED, WORKING
    POLLS = 200  # before sleeping: some tens of microseconds, which bridges the steps of a plan

cdef struct Helper:
    int64_t state
    PyThread_type_lock alarm  # held, except to wake the helper
    int seat
    char padding[LINE]

cdef struct Pool:
    int64_t is_busy
    int started
    Work work
    void* task
    fenv_t float_modes
    Helper helpers[MAX_THREADS]

cdef Pool pool


cdef void serve(void* argument) noexcept nogil:
    cdef Helper* helper = <Helper*>argument
    cdef int polls = 0
    while True:
        if shared_load(&helper.state) == INVITED:
            if shared_replace(&helper.state, INVITED, WORKING):
                # A caller that flushes subnormals must get the same bits from every thread.
                fesetenv(&pool.float_modes)
                pool.work(pool.task, helper.seat)
                shared_swap(&helper.state, IDLE)
            polls = 0
        elif polls < POLLS:
            polls += 1
            yield_processor()
        elif shared_replace(&helper.state, IDLE, ASLEEP):
            PyThread_acquire_lock(helper.alarm, WAIT_LOCK)
            polls = 0


cdef bint start_helper() noexcept nogil:
    cdef Helper* helper = &pool.helpers[pool.started]
    helper.state = IDLE
    helper.seat = pool.started + 1
    helper.alarm = PyThread_allocate_lock()
    if helper.alarm == NULL:
        return False
    PyThread_acquire_lock(helper.alarm, WAIT_LOCK)
    if <long>PyThread_start_new_thread(serve, helper) == -1:
        PyThread_free_lock(helper.alarm)
        return False
    pool.started += 1
    return True


cdef void share_work(Work work, void* task, int threads) noexcept nogil:
    """Call ``work`` from up to ``threads`` threads. Any one call must be able to do it all."""
    cdef int k, invited
    cdef Helper* helper
    if threads < 2 or not shared_replace(&pool.is_busy, False, True):
        work(task, 0)
        return
    while pool.started < threads - 1 and start_helper():
        pass
    invited = min(pool.started, threads - 1)
    pool.work = work
    pool.task = task
    fegetenv(&pool.float_modes)
    for k in range(invited):
        helper = &pool.helpers[k]
        if shared_swap(&helper.state, INVITED) == ASLEEP:
            PyThread_release_lock(helper.alarm)
    work(task, 0)
    for k in range(invited):
        helper = &pool.helpers[k]
        if not shared_replace(&helper.state, INVITED, IDLE):
            while shared_load(&helper.state) == WORKING:
                yield_processor()
    shared_swap(&pool.is_busy, False)


def forget_threads():
    """For a forked child, in which the pool's threads do not exist."""
    pool.started = 0
    pool.is_busy = False
