#include "low_precision.h"

#ifdef ON_ARM
#define FOR_NEON
#define TABLE ndcore_low_neon
#include "low_table.h"
#endif
