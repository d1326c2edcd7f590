# This folder takes a call from its Python objects to its steps, and back.

include "externals.pxi"
include "words.pxi"
include "owners.pxi"
include "arrays.pxi"
include "signature.pxi"
include "recipe.pxi"
include "program.pxi"
include "new_parts.pxi"
include "rows.pxi"
include "invocation.pxi"
include "entries.pxi"
include "for_elements.pxi"
