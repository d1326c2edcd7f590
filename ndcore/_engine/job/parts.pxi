# One strided copy: what it is, how it is planned, how it runs.

include "job.pxi"
include "shuffle_pattern.pxi"
include "grouping.pxi"
include "strategy.pxi"
include "tiling.pxi"
include "factors.pxi"
include "worker.pxi"
include "movers.pxi"
include "finishing.pxi"
include "running.pxi"
