"""compressed-tensors, which llmcompressor writes: FP8, int8, packed integers, NVFP4 and MXFP4."""

from __future__ import annotations

from functools import partial

import numpy as np

from ndcore._core.blocks import Box, shape_of_box
from ndcore._core.dtypes import FLOAT32, Array, name_of
from ndcore._core.layout import Shape
from ndcore._files.lazy_tensor import Derived, LazyTensor
from ndcore._files.quantized import Dequantized
from ndcore._models.weights.formats.compressed_schemes import Scheme, Schemes
from ndcore._models.weights.groups import reordered_weight, take_index
from ndcore._models.weights.inventory import EXPONENTS, FLOAT8, FLOATS, WORDS, Inventory, Weights
from ndcore._models.weights.nvfp4 import nvfp4_weight
from ndcore._models.weights.settings import Settings
from ndcore._models.weights.views import as_pairs, plus, transposed, unpacked, unsigned_codes


def weights(settings: Settings, stored: Inventory) -> Weights:
    settings.choice("quantization_status", ("compressed",), default="compressed")
    settings.refuse("transform_config", "the weights are rotated")
    for key in ("sparsity_config", "moe_sparsity_config"):
        settings.section(key).choice("format", ("dense",), default="dense")
    schemes = Schemes(settings)
    for module in stored.modules(".weight_scale", ".weight_packed"):
        scheme = schemes.of(module)
        if scheme.format == "nvfp4-pack-quantized":
            names = ("weight_packed", "weight_global_scale")
            weight = nvfp4_weight(stored, module, *names, np.divide, scheme.block[1])
        elif scheme.format == "mxfp4-pack-quantized":
            weight = _mxfp4(stored, f"{module}.weight", scheme)
        else:
            weight = _grouped(stored, f"{module}.weight", scheme)
        yield f"{module}.weight", weight


def _mxfp4(stored: Inventory, name: str, scheme: Scheme) -> LazyTensor:
    codes = as_pairs(stored.take(f"{name}_packed", ("uint8",), rank=2), "float4_e2m1fn")
    shape = (codes.shape[0], 2 * codes.shape[1])
    scales = stored.take_scales(f"{name}_scale", shape, scheme.block, EXPONENTS)
    return Dequantized(codes, scales, scheme.block, stored.dtype, name)


def _grouped(stored: Inventory, name: str, scheme: Scheme) -> LazyTensor:
    is_packed = scheme.format == "pack-quantized"
    if is_packed:
        shape = _shape(stored, f"{name}_shape")
        codes = stored.take(f"{name}_packed", WORDS, (shape[0], _words(shape[1], scheme)))
    else:
        codes = stored.take(name, FLOAT8 if scheme.type == "float" else ("int8",), rank=2)
        shape = codes.shape
    scales = stored.take_scales(f"{name}_scale", shape, scheme.block)
    offset = 2 ** (scheme.bits - 1) if is_packed else 0
    zeros = _zero_points(stored, f"{name}_zero_point", scheme, scales.shape, offset)
    rows, group = scheme.block
    index = None
    if rows == 1:
        index = take_index(stored, f"{name}_g_idx", shape[1], group, is_needed=scheme.is_reordered)
    if index is not None:
        codes = unpacked(codes, scheme.bits, shape[1]) if is_packed else codes
        return reordered_weight(stored, name, codes, scales, zeros, index)
    codes = unsigned_codes(codes, scheme.bits, shape[1]) if is_packed else codes
    return Dequantized(codes, scales, scheme.block, stored.dtype, name, zero_points=zeros)


def _shape(stored: Inventory, name: str) -> Shape:
    shape = tuple(stored.take(name, ("int64", "int32"), (2,)).load().tolist())
    if min(shape) < 1:
        raise stored.error(name, f"must hold two positive lengths, got {shape}")
    return shape


def _words(length: int, scheme: Scheme) -> int:
    return -(-length * scheme.bits // 32)


def _zero_points(
    stored: Inventory, name: str, scheme: Scheme, shape: Shape, offset: int
) -> LazyTensor | None:
    """A packed field is its value plus ``offset``, so the zero points must be as well."""
    if scheme.is_symmetric:
        # Early releases stored the zeros of a symmetric scheme.
        if name in stored.left and stored.take(name, ("int8", *FLOAT8, *FLOATS)).load().any():
            raise stored.error(name, "is not zero, but the config says symmetric")
        return Derived(shape, FLOAT32, partial(_filled, offset)) if offset else None
    if offset and (name not in stored.left or name_of(stored.left[name].dtype) in WORDS):
        words = stored.take(name, WORDS, (_words(shape[0], scheme), shape[1]))
        return transposed(unpacked(transposed(words), scheme.bits, shape[0]))
    return plus(stored.take(name, ("int8",), shape), offset)


def _filled(value: int, box: Box) -> Array:
    return np.full(shape_of_box(box), value, FLOAT32)
