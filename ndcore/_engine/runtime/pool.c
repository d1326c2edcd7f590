/* The thread pool, on Python's portable threads. The caller works too, and never waits for a
 * helper that has not begun, so a slow, missing or forked-away thread costs only speed. */

#include <Python.h>
#include <fenv.h>

#include "pool.h"

enum { IDLE, ASLEEP, INVITED, WORKING };

enum {
    POLLS = 200, /* A helper waits some tens of microseconds for a plan's next step, then sleeps. */
    CHUNKS_FOR_THREAD = 16,
    STACK_SCRATCH = 4 << 10
};

typedef struct {
    int64_t state;
    PyThread_type_lock alarm; /* It is held, except to wake the helper. */
    char padding[LINE];
} Helper;

static struct {
    int64_t is_busy, started;
    Work work;
    RunChunk run;
    void *context;
    char *scratch;
    int64_t chunk_tiles, next_tile, failure;
    fenv_t float_modes;
    Helper helpers[MAX_THREADS];
} pool;

int64_t thread_limit = 1;

static void claim_chunks(int64_t thread) {
    Chunk chunk = {0, 0, pool.scratch + thread * pool.work.scratch_bytes};
    while (!shared_load(&pool.failure)) {
        chunk.first = shared_add(&pool.next_tile, pool.chunk_tiles);
        chunk.stop = smaller(chunk.first + pool.chunk_tiles, pool.work.tiles);
        if (chunk.first >= chunk.stop) return;
        const int failure = pool.run(pool.context, chunk);
        if (failure) shared_swap(&pool.failure, failure);
    }
}

static void serve(void *argument) {
    Helper *helper = argument;
    for (int polls = 0;;) {
        if (shared_load(&helper->state) == INVITED) {
            if (shared_replace(&helper->state, INVITED, WORKING)) {
                /* A caller that flushes subnormals must get the same bits from every thread. */
                fesetenv(&pool.float_modes);
                claim_chunks(1 + (helper - pool.helpers));
                shared_swap(&helper->state, IDLE);
            }
            polls = 0;
        } else if (polls < POLLS) {
            polls++;
            yield_processor();
        } else if (shared_replace(&helper->state, IDLE, ASLEEP)) {
            PyThread_acquire_lock(helper->alarm, WAIT_LOCK);
            polls = 0;
        }
    }
}

static int start_helper(Helper *helper) {
    helper->state = IDLE;
    helper->alarm = PyThread_allocate_lock();
    if (!helper->alarm) return 0;
    PyThread_acquire_lock(helper->alarm, WAIT_LOCK);
    if (PyThread_start_new_thread(serve, helper) != PYTHREAD_INVALID_THREAD_ID) return 1;
    PyThread_free_lock(helper->alarm);
    return 0;
}

static int share(const Work *work, RunChunk run, void *context, char *scratch, int threads) {
    while (pool.started < threads - 1 && start_helper(pool.helpers + pool.started)) pool.started++;
    Helper *const uninvited = pool.helpers + smaller(pool.started, threads - 1);
    pool.work = *work, pool.run = run, pool.context = context, pool.scratch = scratch;
    pool.chunk_tiles = larger(1, work->tiles / (threads * CHUNKS_FOR_THREAD));
    pool.next_tile = pool.failure = 0;
    fegetenv(&pool.float_modes);
    for (Helper *helper = pool.helpers; helper < uninvited; helper++)
        if (shared_swap(&helper->state, INVITED) == ASLEEP) PyThread_release_lock(helper->alarm);
    claim_chunks(0);
    for (Helper *helper = pool.helpers; helper < uninvited; helper++)
        if (!shared_replace(&helper->state, INVITED, IDLE))
            while (shared_load(&helper->state) == WORKING) yield_processor();
    return (int)pool.failure;
}

int parallel_for(const Work *work, RunChunk run, void *context) {
    char little[STACK_SCRATCH + LINE];
    int failure = NO_MEMORY, threads = threads_for(work);
    if (threads > 1 && !shared_replace(&pool.is_busy, 0, 1)) threads = 1;
    const int64_t bytes = threads * work->scratch_bytes;
    char *const memory = bytes > STACK_SCRATCH ? PyMem_RawMalloc(bytes + LINE) : little;
    if (memory) {
        char *const scratch = memory + -(uintptr_t)memory % LINE;
        failure = threads > 1 ? share(work, run, context, scratch, threads)
                              : run(context, (Chunk){0, work->tiles, scratch});
    }
    if (memory != little) PyMem_RawFree(memory);
    if (threads > 1) shared_swap(&pool.is_busy, 0);
    return failure;
}

void forget_pool(void) { pool.started = pool.is_busy = 0; }
