# What every step can call: the pool, the tunings and nests of axes.

include "externals.pxi"
include "declarations.pxi"
include "settings.pxi"
