"""NVFP4, which two libraries write: a float8 scale for each block, and a factor for the tensor."""

from __future__ import annotations

from functools import partial

import numpy as np

from ndcore._core.dtypes import FLOAT32, Array
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.quantized import Dequantized
from ndcore._models.weights.inventory import FLOAT8, FLOATS, Inventory
from ndcore._models.weights.views import as_pairs, mapped
from ndcore._ops.converting import cast

_LARGEST_SCALE = np.float32(448)


def nvfp4_weight(
    stored: Inventory, module: str, codes_name: str, factor_name: str, apply: np.ufunc, group: int
) -> LazyTensor:
    """``apply`` multiplies or divides the scales by the factor, before they meet the codes."""
    codes = as_pairs(stored.take(f"{module}.{codes_name}", ("uint8",), rank=2), "float4_e2m1fn")
    shape, block = (codes.shape[0], 2 * codes.shape[1]), (1, group)
    scales = stored.take_scales(f"{module}.weight_scale", shape, block, FLOAT8 + FLOATS)
    factor = np.float32(stored.take(f"{module}.{factor_name}", FLOATS, ()).load().item())
    with np.errstate(all="ignore"):
        if not np.isfinite([factor, apply(_LARGEST_SCALE, factor)]).all():
            raise stored.error(f"{module}.{factor_name}", f"is {factor}, which no weight can have")
    scales = mapped(scales, FLOAT32, partial(_with_factor, apply, factor))
    return Dequantized(codes, scales, block, stored.dtype, f"{module}.weight")


def _with_factor(apply: np.ufunc, factor: np.float32, scales: Array) -> Array:
    widened: Array = cast(scales, FLOAT32)
    with np.errstate(all="ignore"):
        apply(widened, factor, out=widened)
    return widened
