"""NVIDIA ModelOpt's FP8 and NVFP4."""

from __future__ import annotations

import numpy as np

from ndcore._files.quantized import Dequantized
from ndcore._models.weights.inventory import FLOAT8, Inventory, Weights
from ndcore._models.weights.nvfp4 import nvfp4_weight
from ndcore._models.weights.settings import Settings

_WHOLE = (-1, -1)


def weights(settings: Settings, stored: Inventory) -> Weights:
    algorithm = settings.choice("quant_algo", ("FP8", "NVFP4"))
    for module in stored.modules(".weight_scale", ".weight_scale_2"):
        name = f"{module}.weight"
        if algorithm == "NVFP4":
            group = settings.length("group_size", default=16)
            yield name, nvfp4_weight(stored, module, "weight", "weight_scale_2", np.multiply, group)
        else:
            codes = stored.take(name, FLOAT8, rank=2)
            scale = stored.take_scales(f"{name}_scale", codes.shape, _WHOLE)
            yield name, Dequantized(codes, scale, _WHOLE, stored.dtype, name)
