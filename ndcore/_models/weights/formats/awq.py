"""AWQ: 4-bit fields in words along the outputs, interleaved and stored transposed."""

from __future__ import annotations

import numpy as np

from ndcore._core.dtypes import BYTE, Array
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.quantized import Dequantized
from ndcore._models.weights.inventory import WORDS, Inventory, Weights
from ndcore._models.weights.settings import Settings
from ndcore._models.weights.views import expanded, transposed
from ndcore._ops.converting import convert

# Which of a word's eight outputs lie in the low and the high half of each of its bytes.
_OUTPUTS = ((0, 2), (4, 6), (1, 3), (5, 7))


def weights(settings: Settings, stored: Inventory) -> Weights:
    settings.choice("bits", (4,), "w_bit")
    settings.choice("version", ("gemm",), "format", "checkpoint_format", default="gemm")
    settings.choice("zero_point", (True,), default=True)
    if settings.get("backend") == "llm-awq":
        settings.refuse("backend", "llm-awq's layout differs")
    group = settings.length("group_size", "q_group_size")
    for module in stored.stems(".qweight", ".qzeros"):
        name = f"{module}.weight"
        words = stored.take(f"{module}.qweight", WORDS, rank=2)
        shape = (words.shape[0], 8 * words.shape[1])
        scales = stored.take_scales(f"{module}.scales", shape, (group, 1))
        zeros = stored.take(f"{module}.qzeros", WORDS, (scales.shape[0], words.shape[1]))

        words, scales, zeros = map(stored.read_ahead, (words, scales, zeros))
        codes, scales, zeros = _by_output(words), transposed(scales), _by_output(zeros)
        yield name, Dequantized(codes, scales, (1, group), stored.dtype, name, zero_points=zeros)
    for module in stored.stems(".scales"):
        raise stored.error(f"{module}.scales", "scales an activation, so it cannot be dropped")


def _by_output(words: LazyTensor) -> LazyTensor:
    """The fields in a byte each, with a row for each output."""
    return expanded(transposed(words), 0, 8, _rows_of_fields)


def _rows_of_fields(words: Array) -> Array:
    count, length = words.shape
    stored = np.asarray(words.T, "<i4").view(BYTE)
    pairs = convert(stored, (1, 0)).reshape(count, 4, length)
    fields = np.empty((count, 8, length), BYTE)
    for byte, (low, high) in enumerate(_OUTPUTS):
        np.bitwise_and(pairs[:, byte], 15, out=fields[:, low])
        np.right_shift(pairs[:, byte], 4, out=fields[:, high])
    return fields.reshape(8 * count, length)
