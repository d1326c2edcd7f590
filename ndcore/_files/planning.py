"""What the options of a conversion make of each tensor. No data is read here."""

from __future__ import annotations

import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from typing import TypeAlias

from ndcore._core.arguments import permutation
from ndcore._core.dtypes import FLOAT32, is_castable, is_float, is_float8, is_readable, native
from ndcore._core.errors import ArgumentError, DTypeError
from ndcore._files.casting import checked_cast
from ndcore._files.lazy_tensor import LazyTensor, permuted
from ndcore._files.options import Options
from ndcore._files.quantized import SCALES, Dequantized, block_lengths, quantized
from ndcore._files.side_tensors import quantized_parts
from ndcore._files.source import naming

_WILDCARDS = re.compile(r"[*?]|\[.*\]", re.DOTALL)

Tensors: TypeAlias = dict[str, LazyTensor]


def converted(
    checkpoints: list[Tensors], options: Options, is_checkpoint: bool, *, is_partial: bool = False
) -> list[Tensors]:
    """The tensors that take the place of each file's or checkpoint's. Idle options are refused."""
    has_scales = any(name.endswith(SCALES) for tensors in checkpoints for name in tensors)
    has_weights = is_checkpoint or options.has_blocks or has_scales
    plan = _Plan(checkpoints, options, has_weights, is_partial)
    results = [plan.results(tensors) for tensors in checkpoints]
    gained_scales = sum(map(len, results)) - sum(map(len, checkpoints))
    if options.dequantize and not gained_scales:
        raise ArgumentError(
            f"nothing to dequantize: no chosen NAME has a NAME{SCALES}; "
            "for the formats of published models, use ndcore convert-model"
        )
    if options.quantize is not None and not gained_scales:
        rank = "" if options.block is None else f" of rank {len(options.block)} or more"
        raise ArgumentError(f"nothing to quantize: no chosen tensor is an unscaled float{rank}")
    if plan.spared and not options.dequantize:
        warnings.warn(
            f"quantized tensors and their scales, such as {plan.spared[0][:200]!r}, were left "
            "as they are; use --dequantize or ndcore convert-model to convert them",
            stacklevel=1,
        )
    return results


class _Plan:
    def __init__(
        self, checkpoints: list[Tensors], options: Options, has_weights: bool, is_partial: bool
    ) -> None:
        self._options, self._has_weights, self._is_partial = options, has_weights, is_partial
        self._cast_arguments = {**options.factors, "rounding": options.rounding or "trunc"}
        self._exact_names = set(options.only)
        self._picked: set[LazyTensor] = set()  # The options apply to these.
        self._to_cast: set[LazyTensor] = set()  # The values of these may change.
        self.spared: list[str] = []  # These are parts of quantized tensors.
        for found in _matches(checkpoints, options.only):
            # Among weights, a glob that finds any float means only the floats, and spares indices.
            floats = [tensor for tensor in found if is_float(tensor.dtype) or tensor.packed]
            self._picked.update(found)
            has_floats = floats or (is_partial and not options.only)  # Another shard has some.
            self._to_cast.update(floats if has_weights and has_floats else found)

    def results(self, tensors: Tensors) -> Tensors:
        may_have_parts = self._has_weights and self._options.changes_tensors
        parts = quantized_parts(tensors, is_partial=self._is_partial) if may_have_parts else set()
        results: Tensors = {}
        for name in tensors:
            label = name if len(tensors) > 1 or self._has_weights else None
            with naming(label):
                results |= self._results_of(name, label, tensors, is_part=name in parts)
        return results

    def _results_of(
        self, name: str, label: str | None, tensors: Tensors, *, is_part: bool
    ) -> Tensors:
        options, tensor = self._options, tensors[name]
        owner = tensors.get(name.removesuffix(SCALES))
        if options.dequantize and owner is not tensor and owner in self._picked:
            return {}
        if tensor not in self._picked or tensor.is_raw:
            return {name: permuted(tensor)}
        if options.dequantize and name + SCALES in tensors:
            dtype = FLOAT32 if options.dtype is None else options.dtype
            plain = Dequantized(tensor, tensors[name + SCALES], options.block, dtype, name)
            return {name: self._arranged(plain)}
        if options.dequantize:
            _require_no_half_pair(name, tensor, has_owner=owner is not None)
        if is_part:
            self._spare(name)
        result = self._arranged(tensor)
        if is_part or options.dequantize:
            return {name: result}
        has_rank = tensor.ndim >= len(options.block or ())
        if options.quantize is not None and is_float(tensor.dtype) and has_rank:
            codes, scales = quantized(result, options.quantize, options.block, name)
            codes.block = block_lengths(result.shape, options.block)
            return {name: codes, name + SCALES: scales}
        return {name: self._cast(result, label) if tensor in self._to_cast else result}

    def _arranged(self, tensor: LazyTensor) -> LazyTensor:
        axes = self._options.axes
        axes = None if axes is None else permutation(axes, tensor.ndim)
        return permuted(tensor, axes, self._options.order)

    def _spare(self, name: str) -> None:
        options = self._options
        is_named = name in self._exact_names and not options.dequantize
        if options.axes is not None or options.factors or is_named:
            raise ArgumentError(
                "is part of a quantized tensor, and must keep its bits; "
                "dequantize it first, or leave it out with --only"
            )
        self.spared.append(name)

    def _cast(self, tensor: LazyTensor, name: str | None) -> LazyTensor:
        options, given = self._options, tensor.dtype
        dtype = given if options.dtype is None else options.dtype
        if options.factors or native(dtype) != given:
            for each, is_allowed in ((given, is_readable), (dtype, is_castable)):
                if not is_allowed(each):
                    raise DTypeError(f"dtype {each} cannot be cast or scaled, only moved")
        if options.factors and options.dtype is None and not is_float(dtype):
            raise DTypeError(
                f"scaling {dtype} needs a dtype for the result, such as --dtype float32"
            )
        is_meant = "scale" in options.factors or options.rounding is not None
        if self._has_weights and is_float(given) and not is_float(dtype) and not is_meant:
            raise DTypeError(
                f"its floats would be cut to {dtype}; use --quantize, or give --scale or --rounding"
            )
        return checked_cast(tensor, dtype, name, self._cast_arguments)


def _matches(checkpoints: list[Tensors], globs: Sequence[str]) -> Iterator[list[LazyTensor]]:
    """The tensors of each glob, or all of them if there is none."""
    if not globs:
        yield [tensor for tensors in checkpoints for tensor in tensors.values()]
        return
    names = sorted({name for tensors in checkpoints for name in tensors})
    for glob in globs:
        if not (found := list(_names_matching(glob, names))):
            example = next((f", such as {name[:200]!r}" for name in chain(*checkpoints)), "")
            raise ArgumentError(f"--only {glob!r} matches none of the names{example}")
        yield [tensors[name] for tensors in checkpoints for name in found if name in tensors]


def _names_matching(glob: str, names: list[str]) -> Iterator[str]:
    """Of the sorted names, only those that have the glob's literal parts are tried."""
    at = bisect_left(names, glob)
    if names[at : at + 1] == [glob]:  # A name may itself have brackets.
        yield glob
        if "*" not in glob and "?" not in glob:
            return
    literals = _WILDCARDS.split(glob)
    prefix, longest = literals[0], max(literals, key=len)
    for at in range(bisect_left(names, prefix), len(names)):
        if not names[at].startswith(prefix):
            return
        if longest in names[at] and fnmatchcase(names[at], glob):
            yield names[at]


def _require_no_half_pair(name: str, tensor: LazyTensor, *, has_owner: bool) -> None:
    """Passing one half of a pair through would give a result that looks plain, and is not."""
    advice = "convert the whole folder, leave it out with --only, or use ndcore convert-model"
    if name.endswith(SCALES):
        if not has_owner:
            raise ArgumentError(f"the tensor of these scales is missing; {advice}")
    elif tensor.packed or is_float8(tensor.dtype):
        raise ArgumentError(f"its {SCALES} is missing; {advice}")
