# Cython's declarations of the kernels.

include "declarations.pxi"
include "levels.pxi"
