"""The MXFP4 of gpt-oss: all of a layer's experts in one tensor, each stored transposed."""

from __future__ import annotations

from functools import partial

from ndcore._core.blocks import Box, shape_of_box
from ndcore._core.dtypes import BYTE, Array
from ndcore._files.lazy_tensor import Derived, LazyTensor, permuted
from ndcore._files.quantized import Dequantized
from ndcore._models.weights.inventory import EXPONENTS, Inventory, Weights
from ndcore._models.weights.settings import Settings
from ndcore._models.weights.views import as_pairs, mapped
from ndcore._ops.converting import convert

_BLOCK = (1, 1, 32)
_BLOCK_BYTES = 16


def weights(settings: Settings, stored: Inventory) -> Weights:
    for name in stored.stems("_blocks", "_scales"):
        parts = (stored.left.get(name + suffix) for suffix in ("_blocks", "_scales"))
        if any(part is not None and part.dtype == BYTE for part in parts):
            yield name, _experts(stored, name)


def _experts(stored: Inventory, name: str) -> LazyTensor:
    blocks = stored.take(f"{name}_blocks", ("uint8",), rank=4)
    experts, outputs, count, size = blocks.shape
    if size != _BLOCK_BYTES:
        raise stored.error(f"{name}_blocks", f"needs blocks of {_BLOCK_BYTES} bytes, not {size}")
    scales = stored.take(f"{name}_scales", EXPONENTS, (experts, outputs, count))
    rows = Derived(
        (experts, outputs, count * size), BYTE, partial(_read_rows, blocks), (1, 1, size)
    )
    codes = as_pairs(stored.read_ahead(rows), "float4_e2m1fn")
    product = Dequantized(codes, stored.read_ahead(scales), _BLOCK, stored.dtype, name)
    return mapped(permuted(product, (0, 2, 1)), stored.dtype, convert)


def _read_rows(blocks: LazyTensor, box: Box) -> Array:
    """Reads the last two axes as one."""
    numbers = slice(box[2].start // _BLOCK_BYTES, box[2].stop // _BLOCK_BYTES)
    return blocks.read((*box[:2], numbers, slice(0, _BLOCK_BYTES))).reshape(shape_of_box(box))
