# What every part of the engine builds on.

include "declarations.pxi"
include "settings.pxi"
include "pool.pxi"
include "nest.pxi"
include "conversion.pxi"
