# What Python calls.

include "externals.pxi"
include "words.pxi"
include "views.pxi"
include "indices.pxi"

# The steps
include "step.pxi"
include "pieces.pxi"
include "in_place.pxi"
include "copy_steps.pxi"
include "../indexing/parts.pxi"
include "../padding/parts.pxi"
include "list_steps.pxi"

# The way through a call
include "arrays.pxi"
include "signature.pxi"
include "recipe.pxi"
include "program.pxi"
include "new_parts.pxi"
include "invocation.pxi"

include "element_access.pxi"
include "storage.pxi"
