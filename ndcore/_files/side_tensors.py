"""Telling, from names and dtypes alone, which tensors of a checkpoint are parts of a quantized one.

Codes mean nothing without their scales, and neither may be rounded. Every format keeps them in one
module, which is a name without its last part: ``fc.weight`` lies beside ``fc.weight_scale``.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from ndcore._core.dtypes import POWERS_OF_TWO, is_float8, is_integer, name_of
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.quantized import SCALES

# No ordinary parameter has such a name, so it tells even in a shard that lacks the codes.
_SURELY_BESIDE = re.compile(
    r"(_scale_inv|weight_(global_)?scale(_2)?|scale_weight|weight_zero_point|\bqzeros|\bSCB"
    r"|\b(input|activation|[kvq]|kv)_(global_)?scale|\.(nested_)?(absmax|quant_map))$"
)
# Such a name tells only in a module that has codes. A norm's weight may be called a scale.
_MAYBE_BESIDE = re.compile(r"(?i)scale|zero|offset|biases|codebook|g_idx|quant_state|^s[uv]h$")
# Other integers are positions, counts and the like.
_INTEGER_CODES = re.compile(r"weight|kernel|blocks|codes|qdata|trellis|^_data$|^W_q$")


def quantized_parts(tensors: Mapping[str, LazyTensor], *, is_partial: bool) -> set[str]:
    """If the tensors are only part of a model, the scales of a float8 one may be elsewhere."""
    with_codes = {_module(name) for name, tensor in tensors.items() if _are_codes(name, tensor)}
    beside = {
        name
        for name, tensor in tensors.items()
        if _SURELY_BESIDE.search(name)
        or name_of(tensor.dtype) == POWERS_OF_TWO
        or (is_partial and name.endswith(".scales"))
        or (_module(name) in with_codes and _MAYBE_BESIDE.search(_last_part(name)))
    }
    modules = set(map(_module, beside))
    codes = {
        name
        for name, tensor in tensors.items()
        # bitsandbytes may label its codes as floats, and names its scales after them.
        if name in modules
        or name + SCALES in beside
        or (_are_codes(name, tensor) and (is_partial or _module(name) in modules))
        or (is_integer(tensor.dtype) and f"{name}_scale" in tensors)
        or tensor.packed
    }
    return beside | codes | {f"{name}_scale" for name in codes if f"{name}_scale" in tensors}


def _are_codes(name: str, tensor: LazyTensor) -> bool:
    if _MAYBE_BESIDE.search(_last_part(name)):  # In a model of plain float8, so are the norms.
        return False
    if is_integer(tensor.dtype):
        return bool(tensor.packed or _INTEGER_CODES.search(_last_part(name)))
    return is_float8(tensor.dtype)


def _module(name: str) -> str:
    return name.rpartition(".")[0]


def _last_part(name: str) -> str:
    return name.rpartition(".")[2]
