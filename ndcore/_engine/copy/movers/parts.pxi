# The movers, and the order in which each is offered a job.

include "fused.pxi"
include "linear.pxi"
include "plain.pxi"
include "runs.pxi"
include "shuffle_pattern.pxi"
include "shuffle_memo.pxi"
include "shuffle.pxi"
include "weave.pxi"
include "transpose.pxi"
include "matrix.pxi"
include "spread.pxi"
include "strided.pxi"
include "table.pxi"

# These see a nest of elements.
cdef const Mover* ELEMENT_MOVERS[3]
ELEMENT_MOVERS[:] = [&FUSED, &LINEAR, NULL]

# These see a nest of items. The last takes any.
cdef const Mover* ITEM_MOVERS[10]
ITEM_MOVERS[:] = [
    &PLAIN, &RUNS, &SPREAD, &MATRIX, &WEAVE, &SHUFFLE, &TRANSPOSE, &STRIDED, &TABLE, NULL
]
