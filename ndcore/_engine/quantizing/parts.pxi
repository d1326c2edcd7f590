# Block formats. declarations.pxi comes earlier, because the casts need it too.

from ndcore._core.block_steps import NOT_FINITE_MESSAGE, Dequantize, Quantize

include "blocks.pxi"
include "dequantize.pxi"
include "quantize.pxi"
