"""A big-endian, Fortran-order int16 scan to a calibrated float32 volume in C order.

python examples/fortran_volume.py
"""

import numpy as np

import ndcore as nd

SHAPE = (128, 128, 64)
SLOPE, INTERCEPT = 0.5, -1024

# These bytes stand in for a scanner's file; np.memmap(path, ">i2", "r", ...) would map a real one.
raw = np.random.default_rng(0).integers(4096, size=np.prod(SHAPE)).astype(">i2").tobytes()
scan = np.frombuffer(raw, ">i2").reshape(SHAPE, order="F")

# One pass reorders, swaps bytes, casts and calibrates. For the order alone: nd.ascontiguousarray.
volume = nd.convert(scan, dtype="float32", scale=SLOPE, offset=INTERCEPT)

print(f"{scan.dtype} with strides {scan.strides} -> {volume.dtype} with strides {volume.strides}")
