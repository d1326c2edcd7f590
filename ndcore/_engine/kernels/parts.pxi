# Cython's declarations of the kernels.

include "declarations.pxi"
include "low_precision.pxi"
include "fused.pxi"
include "indexing.pxi"
