#include "fused.h"

#ifdef ON_ARM
#define FOR_NEON
#define TABLE ndcore_fused_neon
#include "fused_table.h"
#endif
