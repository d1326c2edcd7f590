# One strided copy: what it is, how it is planned, and how it runs.

include "conversion.pxi"
include "job.pxi"
include "grouping.pxi"
include "tiling.pxi"
include "factors.pxi"
include "worker.pxi"
include "finishing.pxi"
include "staging.pxi"
include "movers/parts.pxi"
include "planning.pxi"
include "running.pxi"
include "in_place.pxi"
