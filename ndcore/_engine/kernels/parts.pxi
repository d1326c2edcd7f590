# Cython's declarations of the kernels.

include "declarations.pxi"
include "low_precision.pxi"
