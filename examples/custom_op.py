"""A custom op, with a shape function, that gets the checks of a built-in one.

python examples/custom_op.py
"""

from typing import Any

import numpy as np

import ndcore as nd


def interleaved_shape(infos: list[nd.ShapeInfo], args: Any) -> list[nd.ShapeInfo]:
    first, second = infos
    if first.rank != 1 or (first.shape, first.dtype) != (second.shape, second.dtype):
        raise nd.ShapeError("needs two vectors of one length and dtype")
    return [nd.ShapeInfo(2 * first.size, first.dtype)]


@nd.custom_op("interleave", inputs=2, input_types="ALL_FLOATS", shape=interleaved_shape)
def interleave(inputs: list[nd.NDArray], outputs: list[nd.NDArray], args: Any) -> None:
    for start, channel in enumerate(inputs):
        outputs[0][start::2].assign(channel)


left, right = np.float32([1, 2, 3]), np.float32([-1, -2, -3])
(stereo,) = nd.execute("interleave", [left, right])
print(stereo)

(info,) = nd.infer("interleave", [nd.ShapeInfo(48_000, "float16")] * 2)
print(info.shape)

try:
    nd.execute("interleave", [left, right.astype("int32")])
except nd.DTypeError as error:
    print(error)
