# Buffer memcpy, e and p, and shape-info words.

include "element_access.pxi"
include "element_methods.pxi"
include "storage.pxi"
