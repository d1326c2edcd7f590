# One strided copy: what it is, how it is planned, how it runs.

include "../fused/parts.pxi"
include "job.pxi"
include "grouping.pxi"
include "tiling.pxi"
include "factors.pxi"
include "worker.pxi"
include "finishing.pxi"
include "staging.pxi"
include "../movers/parts.pxi"
include "planning.pxi"
include "running.pxi"
include "../movers/lookup.pxi"
