#include "simd/neon.h"

#ifdef FOR_NEON
#define TABLE ndcore_neon
#include "table-inl.h"
#endif
