"""``ShapeInfo``, ``memcpy``, ``e``, ``p`` and views, with the same answers on both backends."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import ndcore as nd

DTYPES = ["u1", "i2", ">i4", "f4", "f8", "f2", "?", "u8", "c8", "V3"]
LARGE = [2**31, 2**62, 2**63 - 1, -(2**63), 2**63, 2**64, 1.5, None]
CALLS = [
    lambda a, numbers: nd.ShapeInfo(numbers, a.dtype, a.order),
    lambda a, numbers: a[tuple(numbers[:2])].shape_info,
    lambda a, numbers: a[slice(*numbers[:3])].T.shape_info,
    lambda a, numbers: a.e(*numbers),
    lambda a, numbers: a.e(numbers).tobytes(),
    lambda a, numbers: a.p(*numbers),
    lambda a, numbers: a.p(numbers[1:], numbers[0]),
    lambda a, numbers: a.p(numbers[::2], numbers[1::2]),
    lambda a, numbers: a.__setitem__(tuple(numbers[1:]), numbers[0]),
    lambda a, numbers: nd.DataBuffer.memcpy(a.buffer, nd.DataBuffer(np.asarray(a)), *numbers[:2]),
    lambda a, numbers: nd.set_shape(a, numbers, inplace=True).shape_info,
]


def seeds() -> Iterator[bytes]:
    for call in range(len(CALLS)):
        for dtype in range(0, len(DTYPES), 2):
            yield bytes([call, dtype, 2, 3, 4, dtype * 37 % 256, 18, 17, 19][: 7 + dtype % 3])


def _outcome(data: bytes) -> Any:
    """The bytes are: the call, the dtype, three extents, the view, and then the call's numbers."""
    dtype, shape = np.dtype(DTYPES[data[1] % len(DTYPES)]), [n % 6 for n in data[2:5]]
    memory = np.arange(np.prod(shape) * dtype.itemsize, dtype="u1") % 2
    steps = [(1, -1, 2, -2)[data[5] >> 2 * axis & 3] for axis in range(3)]
    x = memory.view(dtype).reshape(shape)[tuple(slice(None, None, step) for step in steps)]
    numbers = [LARGE[n % len(LARGE)] if n > 239 else n - 16 for n in data[6:46]]
    try:
        result = CALLS[data[0] % len(CALLS)](nd.asarray(x.T if data[5] >> 7 else x), numbers)
    except nd.NdcoreError as error:
        result = type(error), str(error)
    return result, memory.tobytes()


def check(data: bytes) -> None:
    if len(data) > 6:
        with nd.use_backend("python"):
            expected = _outcome(data)
        assert _outcome(data) == expected
