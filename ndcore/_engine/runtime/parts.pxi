# The thread pool, the tunings and nests of axes.

include "settings.pxi"
include "pool.pxi"
include "nest.pxi"
