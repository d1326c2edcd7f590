/* The types of number that the kernels convert. */
#ifndef NDCORE_NUMBERS_H
#define NDCORE_NUMBERS_H

#include "simd/platform.h"

/* The names have a prefix because Windows' headers make types of most of the bare ones. */
enum Number {
    NUMBER_INT8, NUMBER_INT16, NUMBER_INT32, NUMBER_INT64,
    NUMBER_UINT8, NUMBER_UINT16, NUMBER_UINT32, NUMBER_UINT64,
    NUMBER_FLOAT32, NUMBER_FLOAT64, NUMBER_FLOAT16, NUMBER_BFLOAT16, NUMBER_BOOLEAN,
    NUMBER_FLOAT8_E4M3FN, NUMBER_FLOAT8_E5M2, NUMBER_FLOAT8_E4M3FNUZ, NUMBER_FLOAT8_E5M2FNUZ,
    NUMBER_FLOAT8_E8M0FNU, NUMBERS
};

#endif
