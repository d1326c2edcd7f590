"""Integer weights whose inputs lie in groups, perhaps in an order that an index gives."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ndcore._core.blocks import Box
from ndcore._core.dtypes import Array, DType
from ndcore._files.lazy_tensor import Derived, Held, LazyTensor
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


def reordered_weight(
    stored: Inventory,
    name: str,
    codes: LazyTensor,
    scales: LazyTensor,
    zero_points: LazyTensor | None,
    index: LazyTensor,
) -> LazyTensor:
    """All the tensors but the index have a row for each output, and the codes have a byte each."""
    read = partial(_read_reordered, codes, scales, zero_points, index, stored.dtype, name)
    return Derived(codes.shape, stored.dtype, read, (1, codes.shape[1]))


def _read_reordered(
    codes: LazyTensor,
    scales: LazyTensor,
    zero_points: LazyTensor | None,
    index: LazyTensor,
    dtype: DType,
    name: str,
    box: Box,
) -> Array:
    """Sorts the inputs into blocks and back. That is done transposed, where each input is a run."""

    def rows_of(tensor: LazyTensor, columns: Array) -> LazyTensor:
        transpose = convert(tensor.read((box[0], slice(0, tensor.shape[1]))), (1, 0))
        return Held(gather(transpose, columns, axis=0))

    order = _sorted_into_blocks(index)
    codes, scales = rows_of(codes, order.inputs), rows_of(scales, order.groups)
    zero_points = None if zero_points is None else rows_of(zero_points, order.groups)
    product = Dequantized(codes, scales, (order.length, 1), dtype, name, zero_points=zero_points)
    values: Array = convert(gather(product.load(), order.slots, axis=0), (1, 0))
    return values


class _Blocks(NamedTuple):
    length: int  # Each block has this many slots.
    groups: Array  # This has the group of each block.
    inputs: Array  # This has the input in each slot.
    slots: Array  # This has the slot of each input.


@lru_cache(maxsize=1)
def _sorted_into_blocks(index: LazyTensor) -> _Blocks:
    """Groups may differ in size, so each repeats its last input until it fills whole blocks."""
    numbers = index.load()
    sizes = np.bincount(numbers)
    length = int(np.median(sizes[sizes > 0]))
    blocks = -(-sizes // length)
    by_group = np.argsort(numbers, kind="stable")
    padding = blocks * length - sizes
    slots = np.empty(len(numbers), np.intp)
    slots[by_group] = np.arange(len(numbers)) + (padding.cumsum() - padding).repeat(sizes)
    times = np.ones(len(numbers), np.intp)
    times[sizes.cumsum()[sizes > 0] - 1] += padding[sizes > 0]
    return _Blocks(length, np.arange(len(sizes)).repeat(blocks), by_group.repeat(times), slots)
