"""The ``config_groups`` of compressed-tensors: how each module's weight is quantised."""

from __future__ import annotations

import re
import warnings
from typing import NamedTuple

from ndcore._core.layout import Shape
from ndcore._models.weights.settings import Settings, quoted

# The types of weights that each format can hold, with their numbers of bits.
_FORMATS: dict[str, dict[str, tuple[int, ...]]] = {
    "float-quantized": {"float": (8,)},
    "int-quantized": {"int": (8, 4)},
    "naive-quantized": {"float": (8,), "int": (8, 4)},
    "pack-quantized": {"int": (4, 8)},
    "nvfp4-pack-quantized": {"float": (4,)},
    "mxfp4-pack-quantized": {"float": (4,)},
}
_GROUPED = ("group", "tensor_group")
_REGEX = "re:"
# Matching a repeated group that itself repeats or branches can take exponential time.
_NESTED_REPEAT = re.compile(r"[*+?|}][^()]*\)[*+{]|\)\)[*+{]")


class Scheme(NamedTuple):
    format: str
    type: str
    bits: int
    block: Shape
    is_symmetric: bool
    is_reordered: bool


class Schemes:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._by_target: dict[str, Scheme] = {}
        groups = settings.section("config_groups")
        for group in map(groups.section, groups.names()):
            # A group without weights quantises only activations.
            if group.get("weights") is not None:
                scheme = _scheme(group, settings)
                for target in group.texts("targets"):
                    if self._by_target.setdefault(target, scheme) != scheme:
                        raise group.error(f"another group also targets {quoted(target)}")
        self._distinct = set(self._by_target.values())
        # The library tries the expressions in this order.
        self._patterns = [
            (self._compiled(target), self._by_target[target])
            for target in sorted(self._by_target)
            if target.startswith(_REGEX) and len(self._distinct) > 1
        ]

    def of(self, module: str) -> Scheme:
        """A name wins over an expression, and that over a class."""
        # A loader may have renamed the modules, so a sole scheme serves whatever it targets.
        if len(self._distinct) == 1:
            return next(iter(self._distinct))
        if module in self._by_target:
            return self._by_target[module]
        for pattern, scheme in self._patterns:
            if pattern.match(module):
                return scheme
        kind = "Embedding" if "embed" in module.rpartition(".")[2] else "Linear"
        if kind not in self._by_target:
            raise self._settings.error(f"no entry of config_groups targets {quoted(module)}")
        return self._by_target[kind]

    def _compiled(self, target: str) -> re.Pattern[str]:
        expression = target.removeprefix(_REGEX)
        if _NESTED_REPEAT.search(expression.replace("(?:", "(")):
            raise self._settings.error(f"the target {quoted(target)} nests one repeat in another")
        try:
            with warnings.catch_warnings(action="ignore"):
                return re.compile(expression)
        except (re.error, OverflowError, RecursionError):
            raise self._settings.error(f"the target {quoted(target)} is no regex") from None


def _scheme(group: Settings, whole: Settings) -> Scheme:
    layout = (whole if group.get("format") is None else group).choice("format", _FORMATS)
    weights = group.section("weights")
    kind = weights.choice("type", _FORMATS[layout], default="int")
    bits = weights.choice("num_bits", _FORMATS[layout][kind], default=8)
    is_symmetric = weights.choice(
        "symmetric", (True,) if kind == "float" else (True, False), default=True
    )
    is_float4 = (kind, bits) == ("float", 4)
    strategies = _GROUPED if is_float4 else ("tensor", "channel", *_GROUPED, "block")
    strategy = weights.choice("strategy", strategies)
    block: Shape
    if strategy == "block":
        block = weights.lengths("block_structure", 2)
    elif strategy in _GROUPED:
        block = (1, weights.length("group_size"))
    else:
        block = (1, -1) if strategy == "channel" else (-1, -1)
    is_reordered = strategy in _GROUPED and weights.get("actorder") in (True, "group", "dynamic")
    return Scheme(layout, kind, bits, block, is_symmetric, is_reordered)
