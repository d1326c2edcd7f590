/* Sharing work among threads. Work is a number of tiles, which threads claim in chunks. */
#ifndef NDCORE_POOL_H
#define NDCORE_POOL_H

#include "simd/platform.h"
#include "tunings.h"

enum { MAX_THREADS = 256 };

/* Whatever runs tiles returns 0, or one of these. */
enum { NO_MEMORY = 1, BAD_DATA };

typedef struct {
    int64_t tiles, most_threads;
    int64_t scratch_bytes; /* Each thread needs this much. */
} Work;

typedef struct {
    int64_t first, stop;
    char *scratch; /* It is the running thread's own, and starts at a cache line. */
} Chunk;

typedef int (*RunChunk)(void *context, Chunk chunk);

extern int64_t thread_limit;

/* Rearranging bytes takes about twice as long as copying them, so it is worth sharing sooner. */
INLINE Work plan_work(int64_t tiles, int64_t bytes, int rearranges, int64_t scratch_bytes) {
    const int64_t share = larger(1, thresholds.thread_bytes >> rearranges);
    const int64_t threads = bytes > share ? smaller(tiles, bytes / share) : 1;
    return (Work){tiles, threads, (scratch_bytes + LINE - 1) & -LINE};
}

INLINE int threads_for(const Work *work) {
    if (work->most_threads < 2) return 1;
    return (int)smaller(work->most_threads, shared_load(&thread_limit));
}

/* Runs all the tiles, or stops early and returns a failure. While the pool is busy, as it is for
 * a call from within a shared chunk, the calling thread does all the work. It needs no GIL. */
int parallel_for(const Work *work, RunChunk run, void *context);

/* A forked child calls this, because the pool's threads do not exist in it. */
void forget_pool(void);

#endif
