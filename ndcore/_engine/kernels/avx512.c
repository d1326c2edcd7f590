#include "simd/avx512.h"

#ifdef FOR_AVX512
#define TABLE ndcore_avx512
#include "table-inl.h"
#endif
