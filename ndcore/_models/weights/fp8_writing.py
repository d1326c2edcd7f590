"""Writing block FP8: which weights a loader will treat as quantised, and the config that says so.

A checkpoint does not record the class of a module, so the rules go by names.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from ndcore._core.dtypes import as_dtype, is_float
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.quantized import SCALES, quantized

BLOCK = (128, 128)
_CODES = "float8_e4m3fn"

# A module is no plain linear layer if any part of its name is one of these.
_EMBEDDINGS = r"\w*embed\w*|wte|wpe|shared|relative_attention_bias|codebook"
_HEADS = r"lm_head|classifier"
_ROUTERS = r"gate|router|shared_expert_gate"
_TOWERS = r"(vision|audio)_(tower|model|encoder)|visual|multi_modal_projector|mm_projector"
# T5 loads ``wo`` in float32, whatever the config says.
_LAST_PARTS = r"output|score|proj_out|vocab_projector|predictions\.decoder|DenseReluDense\.wo"
_SPARED = re.compile(
    rf"(^|\.)(({_EMBEDDINGS}|{_HEADS}|{_ROUTERS}|{_TOWERS})(\.|$)|({_LAST_PARTS})$)"
)
# In these models, these layers have a class of their own, which transformers does not quantise.
_CONV1D = ("c_attn", "q_attn", "c_fc", "c_proj")
_OWN_CLASSES = {
    **dict.fromkeys(("gpt2", "openai-gpt", "imagegpt"), _CONV1D),
    "falcon": ("query_key_value", "dense", "dense_h_to_4h", "dense_4h_to_h"),
}
# A tied head has no tensor, and must be listed all the same.
_TIED_HEADS = {
    "bert": "cls.predictions.decoder",
    "distilbert": "vocab_projector",
    "gpt_neox": "embed_out",
    "whisper": "proj_out",
}
# Loaders fuse each of these sets into one tensor.
_PARTNERS = {"q_proj": "qkv", "k_proj": "qkv", "v_proj": "qkv", "gate_proj": "up_proj"}
_EXPERTS = re.compile(r"(.*\.)?experts(?=\.)")
_STACKED_EXPERTS = ".input_linear.weight"  # Granite stores its experts under this name.


def quantize(
    tensors: dict[str, LazyTensor], excluded: Collection[str], model_types: Collection[str]
) -> tuple[dict[str, LazyTensor], dict[str, Any] | None]:
    """The new tensors, and their ``quantization_config``, which is None if none is quantised."""
    chosen, ignored = _choose_modules(tensors, excluded, model_types)
    result = {}
    for name, tensor in tensors.items():
        if name.endswith(".weight") and name.removesuffix(".weight") in chosen:
            result[name], result[name + SCALES] = quantized(tensor, as_dtype(_CODES), BLOCK, name)
        else:
            result[name] = tensor
    return result, _description(ignored) if chosen else None


def _choose_modules(
    tensors: Mapping[str, LazyTensor], excluded: Collection[str], model_types: Collection[str]
) -> tuple[set[str], list[str]]:
    """The modules to quantise, and those to list as ignored."""
    unusual = {last for kind in model_types for last in _OWN_CLASSES.get(kind, ())}
    matrices = {
        name.removesuffix(".weight"): tensor
        for name, tensor in tensors.items()
        if name.endswith(".weight") and len(tensor.shape) == 2 and is_float(tensor.dtype)
    }
    spared_sets = {
        _fused_set(module)
        for module, tensor in matrices.items()
        if f"{module}.weight" in excluded
        or _SPARED.search(module)
        or module.rpartition(".")[2] in unusual
        # transformers misreads a short block on a CPU.
        or any(not extent or extent % n for extent, n in zip(tensor.shape, BLOCK, strict=True))
    }
    ignored = {module for module in matrices if _fused_set(module) in spared_sets}
    ignored |= {"lm_head", *(_TIED_HEADS[kind] for kind in model_types if kind in _TIED_HEADS)}
    while covered := {each for each in matrices.keys() - ignored if _is_listed(each, ignored)}:
        sets = set(map(_fused_set, covered))
        ignored |= {module for module in matrices if _fused_set(module) in sets}
    chosen = matrices.keys() - ignored
    # On a GPU, transformers replaces a layer's experts as one module unless that is listed.
    experts = {match[0] for name in tensors if (match := _EXPERTS.match(name))}
    experts |= {
        name.replace(_STACKED_EXPERTS, ".experts")
        for name, tensor in tensors.items()
        if name.endswith(_STACKED_EXPERTS) and tensor.ndim == 3
    }
    return chosen, sorted(ignored | (experts - set(map(_fused_set, chosen))))


def _fused_set(module: str) -> str:
    """One name for all the modules that must be quantised together or not at all."""
    if experts := _EXPERTS.match(module):
        return experts[0]
    parent, _, last = module.rpartition(".")
    return f"{parent}.{_PARTNERS.get(last, last)}"


def _is_listed(module: str, listed: Collection[str]) -> bool:
    """transformers also takes an entry for any module inside it, and for any that ends with it."""
    outer = (module[:end] for end, letter in enumerate(module) if letter == ".")
    endings = (module[start:] for start in range(len(module)))
    return any(name in listed for name in (*outer, *endings))


def _description(ignored: list[str]) -> dict[str, Any]:
    return {
        "quant_method": "fp8",
        "activation_scheme": "dynamic",
        "weight_block_size": list(BLOCK),
        "modules_to_not_convert": ignored,  # which transformers reads
        "ignored_layers": ignored,  # which vLLM reads
    }
