"""Integer weights whose inputs lie in groups, perhaps in an order that an index gives."""

from __future__ import annotations

from functools import partial

import numpy as np

from ndcore._core.blocks import Box
from ndcore._core.dtypes import FLOAT32, Array
from ndcore._core.layout import Shape
from ndcore._files.lazy_tensor import Derived, LazyTensor
from ndcore._files.quantized import Dequantized
from ndcore._models.weights.inventory import WORDS, Inventory
from ndcore._ops.converting import convert
from ndcore._ops.gathering import gather


def take_index(
    stored: Inventory, name: str, inputs: int, group: int, *, is_needed: bool
) -> LazyTensor | None:
    """The group of each input, or None if the groups are in order."""
    if name not in stored.left and not is_needed:
        return None
    index = stored.take(name, (*WORDS, "int64"), (inputs,))
    numbers, in_order = (
        index.load(),
        np.arange(inputs) // (max(inputs, 1) if group == -1 else group),
    )
    if np.array_equal(numbers, in_order):
        return None
    if numbers.min() < 0 or numbers.max() > in_order[-1]:
        raise stored.error(name, f"must hold numbers of groups, from 0 to {in_order[-1]}")
    return index


def grouped_weight(
    stored: Inventory,
    name: str,
    codes: LazyTensor,
    scales: LazyTensor,
    zero_points: LazyTensor | None,
    block: Shape,
    index: LazyTensor | None,
) -> LazyTensor:
    if index is not None:
        scales, block = _for_each_input(scales, index), (block[0], 1)
        zero_points = None if zero_points is None else _for_each_input(zero_points, index)
    return Dequantized(codes, scales, block, stored.dtype, name, zero_points=zero_points)


def _for_each_input(by_group: LazyTensor, index: LazyTensor) -> LazyTensor:
    shape = (by_group.shape[0], *index.shape)
    return Derived(shape, FLOAT32, partial(_read_for_each_input, by_group, index))


def _read_for_each_input(by_group: LazyTensor, index: LazyTensor, box: Box) -> Array:
    rows = convert(by_group.read((box[0], slice(0, by_group.shape[1]))), dtype=FLOAT32)
    values: Array = gather(rows, index.read(box[1:]), axis=1)
    return values
