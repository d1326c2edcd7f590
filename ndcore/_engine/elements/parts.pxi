# The compiled array core.

include "twins.pxi"
include "arrays.pxi"
include "numbers.pxi"
include "shape_infos.pxi"
include "buffers.pxi"
include "batches.pxi"
include "ndarrays.pxi"
include "op_calls.pxi"
