"""A model's plain weights, whatever format its config describes."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ndcore._core.dtypes import FLOAT32, DType, as_dtype, is_float, name_of
from ndcore._core.errors import DTypeError
from ndcore._files.casting import checked_cast
from ndcore._files.checkpoint import Checkpoint, open_weights
from ndcore._files.folders import MAIN_FILE, MAIN_INDEX, is_shard_name
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.side_tensors import quantized_parts
from ndcore._models.weights.config import METHODS, Config
from ndcore._models.weights.inventory import FLOATS, Inventory

# These scale a layer's input, its output or the attention's cache, and play no part in a weight.
_ACTIVATION_SCALE = re.compile(
    r"\.((input|output)_(global_scale|scale|zero_point)|activation_scale)$"
    r"|_proj_(input|activation)_scale$"
    r"|(attn|attention|mixer|_proj)\.([kvq]|kv)_(scale|zero_point)$"
)
# Such a name does not show that anything is quantised, since a real parameter may have it.
_INNOCENT = re.compile(r"\b(input|activation|[kvq]|kv)_scale$")


class Decoded(NamedTuple):
    weights: dict[str, LazyTensor]  # These were quantised.
    others: dict[str, LazyTensor]
    is_quantized: bool

    def cast(self, dtype: DType, excluded: Collection[str] = ()) -> dict[str, LazyTensor]:
        """The others in a new dtype. What a quantiser left in float32 needs the precision."""
        return {
            name: checked_cast(tensor, dtype, name)
            if is_float(tensor.dtype)
            and name not in excluded
            and not (self.is_quantized and tensor.dtype == FLOAT32)
            else tensor
            for name, tensor in self.others.items()
        }

    def joined(self, others: Mapping[str, LazyTensor]) -> dict[str, LazyTensor]:
        """With the weights among the others. Sorting keeps a layer's tensors together."""
        tensors = {**others, **self.weights}
        return dict(sorted(tensors.items())) if self.weights else tensors


def plain_dtype(to: Any, *other_choices: str) -> DType:
    try:
        if name_of(dtype := as_dtype(to)) in FLOATS:
            return dtype
    except DTypeError:
        pass
    raise DTypeError(f"to must be one of {', '.join((*FLOATS, *other_choices))}; got {to!r:.80}")


def open_plain(path: Any, to: Any) -> Checkpoint:
    dtype = plain_dtype(to)
    checkpoint = open_weights(path)
    try:
        model = decoded(checkpoint, Config(_folder_of(os.fsdecode(path))), dtype)
        return checkpoint.with_tensors(model.joined(model.cast(dtype)))
    except BaseException:
        checkpoint.close()
        raise


def _folder_of(path: str) -> str | None:
    """A config describes its folder's own weights, and no other file that lies beside them."""
    if os.path.isdir(path):
        return path
    folder, name = os.path.split(path)
    return (folder or os.curdir) if name in (MAIN_FILE, MAIN_INDEX) else None


def model_dtype(checkpoint: Checkpoint, config: Config) -> DType:
    """That of the config, or else of most of the weights that are not quantised."""
    if config.dtype is not None:
        return as_dtype(config.dtype)
    sizes = Counter({"bfloat16": 0})
    for name, tensor in checkpoint.items():
        if name.endswith(".weight") and name_of(tensor.dtype) in FLOATS:
            sizes[name_of(tensor.dtype)] += tensor.size
    return as_dtype(sizes.most_common(1)[0][0])


def decoded(checkpoint: Checkpoint, config: Config, dtype: DType) -> Decoded:
    """Every refusal that needs no pass over the weights comes from here."""
    config.require_weights(checkpoint.paths[-1])
    stored = Inventory(checkpoint.paths[-1], checkpoint, dtype)
    if config.method is None:
        if names := _look_quantized(stored.left, is_partial=is_shard_name(stored.place)):
            cause = "belongs to a quantised weight, but no config describes its format"
            raise stored.error(min(names), cause)
        return Decoded({}, stored.left, is_quantized=False)
    weights = dict(METHODS[config.method](config.settings, stored))
    others = {name: x for name, x in stored.left.items() if not _ACTIVATION_SCALE.search(name)}
    unexplained = _look_quantized(others, is_partial=True)
    unexplained.update(name for name in others if _lies_beside(name, weights))
    if unexplained:
        raise stored.error(max(unexplained), f"has no place in this {config.method} model")
    return Decoded(weights, others, is_quantized=True)


def _look_quantized(tensors: Mapping[str, LazyTensor], *, is_partial: bool) -> set[str]:
    names = quantized_parts(tensors, is_partial=is_partial)
    return {name for name in names if not _INNOCENT.search(name)}


def _lies_beside(name: str, weights: Collection[str]) -> bool:
    """Anything but a bias that a quantised layer has may change the meaning of its weight."""
    module = name.rpartition(".")[0]
    is_beside = name in weights or module in weights or f"{module}.weight" in weights
    return is_beside and not name.endswith("bias")
