#include "kernels/kernels.h"

#ifdef ON_ARM
#define FOR_NEON
#define TABLE ndcore_neon
#include "kernel_table.h"
#endif
