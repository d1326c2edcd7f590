#include "simd/portable.h"

#define TABLE ndcore_portable
#include "table-inl.h"
