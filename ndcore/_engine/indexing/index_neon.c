#include "indexing.h"

#ifdef ON_ARM
#define FOR_NEON
#define TABLE ndcore_index_neon
#include "index_table.h"
#endif
