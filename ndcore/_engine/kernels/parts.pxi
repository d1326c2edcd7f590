# Cython's declarations of the kernels.

include "fused.pxi"
include "quantizing.pxi"
include "selecting.pxi"
include "declarations.pxi"
include "levels.pxi"
