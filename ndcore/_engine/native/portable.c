#include "kernels/kernels.h"

#define TABLE ndcore_portable
#include "kernel_table.h"
