# What every step can call: the pool, the tunings and nests of axes.

include "declarations.pxi"
include "settings.pxi"
