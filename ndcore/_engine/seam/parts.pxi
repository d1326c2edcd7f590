# What Python calls.

include "extents.pxi"
include "indices.pxi"
include "steps.pxi"
include "indexed_steps.pxi"
include "program.pxi"
include "keys.pxi"
include "element_access.pxi"
include "storage.pxi"
