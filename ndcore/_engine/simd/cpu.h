/* What this CPU and its operating system can run. */
#ifndef NDCORE_CPU_H
#define NDCORE_CPU_H

enum Level { PORTABLE, NEON, AVX2, AVX512, LEVELS };

int ndcore_can_run(int level);

/* Returns the name of the row of tunings that suits this CPU. */
const char *ndcore_cpu_kind(void);

#endif
