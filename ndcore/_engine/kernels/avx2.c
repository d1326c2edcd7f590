#include "simd/avx2.h"

#ifdef FOR_AVX2
#define TABLE ndcore_avx2
#include "table-inl.h"
#endif
