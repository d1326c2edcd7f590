#include "low_precision.h"

#define TABLE ndcore_low_portable
#include "low_table.h"
