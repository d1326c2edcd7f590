"""FP8 with a scale for each block or for the whole tensor, as DeepSeek and Qwen publish it."""

from __future__ import annotations

from ndcore._core.dtypes import name_of
from ndcore._core.layout import Shape
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.quantized import Dequantized
from ndcore._models.weights.inventory import EXPONENTS, FLOAT8, FLOATS, Inventory, Weights
from ndcore._models.weights.settings import Settings
from ndcore._models.weights.views import as_pairs

_FLOAT4_BLOCK = (1, 32)


def weights(settings: Settings, stored: Inventory) -> Weights:
    settings.choice("fmt", ("e4m3",), default="e4m3")
    settings.choice("scale_fmt", ("float", "ue8m0"), default="float")
    settings.choice("activation_scheme", ("dynamic", "static"), default="dynamic")
    has_blocks = settings.get("weight_block_size") is not None
    block = settings.lengths("weight_block_size", 2) if has_blocks else (-1, -1)
    for name, tensor in list(stored.left.items()):
        dtype = name_of(tensor.dtype)
        if dtype in FLOAT8 and len(tensor.shape) >= 2:
            yield name, _float8(stored, name, block)
        elif dtype == "int8" and name.endswith(".weight"):
            yield name, _float4(stored, name)


def _scales_of(stored: Inventory, name: str) -> str:
    spellings = (f"{name}_scale_inv", f"{name}_scale", f"{name.removesuffix('.weight')}.scale")
    return next((each for each in spellings if each in stored.left), spellings[0])


def _float8(stored: Inventory, name: str, block: Shape) -> LazyTensor:
    codes = stored.take(name, FLOAT8)
    # Experts that share a tensor have their own scales.
    block = (*[1] * (len(codes.shape) - 2), *block)
    scales = stored.take_scales(_scales_of(stored, name), codes.shape, block, FLOATS + EXPONENTS)
    return Dequantized(codes, scales, block, stored.dtype, name)


def _float4(stored: Inventory, name: str) -> LazyTensor:
    """Beside FP8, an int8 tensor holds pairs of 4-bit floats."""
    codes = as_pairs(stored.take(name, ("int8",), rank=2), "float4_e2m1fn")
    shape = (codes.shape[0], 2 * codes.shape[1])
    scales = stored.take_scales(_scales_of(stored, name), shape, _FLOAT4_BLOCK, EXPONENTS)
    return Dequantized(codes, scales, _FLOAT4_BLOCK, stored.dtype, name)
