"""Keeping the ``config.json`` beside a checkpoint true, or refusing what would make it false."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from ndcore._core.dtypes import FLOATS, is_float, name_of
from ndcore._core.errors import ArgumentError, FileFormatError
from ndcore._files.formats.safetensors import json_file
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.new_files import NewFile, file_of_json
from ndcore._files.options import Options
from ndcore._files.quantized import SCALES
from ndcore._files.source import printable

Json: TypeAlias = dict[str, Any]

CONFIG = "config.json"
# These repeat the description, and in old folders are the only one. Each implies a method.
SIDE_CONFIGS = {
    "hf_quant_config.json": "modelopt",
    "quantize_config.json": "gptq",
    "quant_config.json": "awq",
    "quantization_config.json": None,
}
DESCRIPTIONS = ("quantization_config", "compression_config")
DTYPE_KEYS = ("dtype", "torch_dtype")
_MAX_DEPTH = 8
# PEFT's loader and Mistral's read these instead.
_OTHER_CONFIGS = ("adapter_config.json", "params.json")


def parts_of(fields: Json, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """The config and those inside it, such as ``text_config``, with the keys that lead there."""
    yield prefix, fields
    if prefix.count(".") < _MAX_DEPTH:
        for key, value in list(fields.items()):
            is_config = type(value) is dict and (key.endswith("_config") or "model_type" in value)
            if is_config and key not in DESCRIPTIONS:
                yield from parts_of(value, f"{prefix}{key[:80]}.")


class ModelConfig:
    """A folder without a config that a loader could read has an empty one, which is always true."""

    def __init__(self, folder: str) -> None:
        self._folder, self.path = folder or os.curdir, os.path.join(folder, CONFIG)
        try:
            self._fields = json_file(self.path) if os.path.isfile(self.path) else {}
        except FileFormatError:
            self._fields = {}
        keys = (*DESCRIPTIONS, "quantization")  # The last is MLX's.
        found = [part.get(key) for _, part in parts_of(self._fields) for key in keys]
        self._quantization = next((each for each in found if each and type(each) is dict), {})
        self.is_quantized = bool(self._quantization) or self._has_any(SIDE_CONFIGS)

    def _has_any(self, names: Iterable[str]) -> bool:
        return any(os.path.isfile(os.path.join(self._folder, name)) for name in names)

    def require_true_after(self, options: Options) -> None:
        """For a conversion whose result will lie beside this config."""
        is_plain_cast = options.dtype is None or name_of(options.dtype) in FLOATS
        culprits = {
            "--quantize": options.quantize is not None,
            "--axes": options.axes is not None,
            "--scale or --offset": bool(options.factors),
            "--dequantize": options.dequantize and self.is_quantized,
            "--dtype": options.dtype is not None and (self.is_quantized or not is_plain_cast),
        }
        for option, is_given in culprits.items():
            if is_given and (self._fields or self.is_quantized or self._has_any(_OTHER_CONFIGS)):
                raise self._refusal(f"its config would not be true of the result of {option}")

    def require_agreement(self, options: Options, tensors: Mapping[str, LazyTensor]) -> None:
        """``--dequantize`` must read the tensors as the config says that they are meant."""
        if not (options.dequantize and self.is_quantized):
            return
        method, block = map(self._quantization.get, ("quant_method", "weight_block_size"))
        if method != "fp8":
            raise self._refusal(f"its quantization, {method!r:.80}, is not read by --dequantize")
        if block and block != list(options.block or ()):
            raise self._refusal(f"its config has blocks of {block!r:.80}, which --block must give")
        for name, tensor in tensors.items():
            if name + SCALES in tensors and tensor.dtype.kind == "i":
                raise self._refusal(f"by its config, {name[:200]!r} holds pairs of 4-bit floats")

    def with_dtype_of(self, tensors: Mapping[str, LazyTensor]) -> NewFile | None:
        """A new config, if all the floats have one dtype and this config names another."""
        dtypes = {name_of(tensor.dtype) for tensor in tensors.values() if is_float(tensor.dtype)}
        # transformers loads in the dtype of the config, or of a part's, whatever the tensors hold.
        stale = [
            (part, key)
            for _, part in parts_of(self._fields)
            for key in DTYPE_KEYS
            if len(dtypes) == 1 and str(part.get(key)) in FLOATS - dtypes
        ]
        for part, key in stale:
            (part[key],) = dtypes
        return file_of_json(self._fields, [self.path]) if stale else None

    def _refusal(self, cause: str) -> ArgumentError:
        advice = "use ndcore convert-model"
        return ArgumentError(printable(f"{self._folder} is a model, and {cause}; {advice}"))
