# The movers, and the order in which each is offered a job.

include "fused.pxi"
include "fused_running.pxi"
include "lookup.pxi"
include "linear.pxi"
include "plain.pxi"
include "runs.pxi"
include "spread.pxi"
include "matrix.pxi"
include "transpose.pxi"
include "slivers.pxi"
include "slivers_running.pxi"
include "shuffle_pattern.pxi"
include "shuffle_memo.pxi"
include "shuffle.pxi"
include "weave.pxi"
include "items.pxi"

# These see a nest of elements.
cdef const Mover* ELEMENT_MOVERS[4]
ELEMENT_MOVERS[:] = [&FUSED, &LOOKUP, &LINEAR, NULL]

# These see a nest of items. The last takes any.
cdef const Mover* ITEM_MOVERS[11]
ITEM_MOVERS[:] = [
    &PLAIN, &RUNS, &SPREAD, &MATRIX, &SLIVERS, &WEAVE, &SHUFFLE, &TRANSPOSE, &STRIDED,
    &INDIRECT, NULL
]

assert max(sizeof(Fusion), sizeof(Shuffling)) <= STATE_BYTES, "a mover's state must fit a job"
