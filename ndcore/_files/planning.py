"""What the options of a conversion make of each tensor. No data is read here."""

from __future__ import annotations

import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from ndcore._core.arguments import permutation
from ndcore._core.dtypes import FLOAT32, is_castable, is_float, is_float8, is_readable, native
from ndcore._core.errors import ArgumentError, DTypeError
from ndcore._files.casting import checked_cast, naming
from ndcore._files.lazy_tensor import LazyTensor, permuted
from ndcore._files.options import Options
from ndcore._files.quantized import SCALES, Dequantized, block_lengths, quantized
from ndcore._files.side_tensors import quantized_parts
from ndcore._files.source import printable

_BEFORE_A_WILDCARD = re.compile(r"[^*?[]*")


class Conversion:
    """It takes the tensors of one checkpoint or file at a time, and is then told to ``finish``."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._cast_arguments = {**options.factors, "rounding": options.rounding or "trunc"}
        self._exact_names = set(options.only)
        self._unmatched = dict.fromkeys(options.only)
        self._some_name: str | None = None
        self._kept_name: str | None = None  # This is one quantized tensor that was left alone.
        self._has_done_blocks = False

    def of(
        self, tensors: Mapping[str, LazyTensor], *, is_checkpoint: bool, is_partial: bool = False
    ) -> dict[str, LazyTensor]:
        """The tensors that take the place of these."""
        options = self._options
        self._some_name = self._some_name or next(iter(tensors), None)
        has_weights = is_checkpoint or options.dequantize or options.quantize is not None
        has_weights = has_weights or any(name.endswith(SCALES) for name in tensors)
        picked, to_cast = self._picked(tensors, has_weights)
        parts: set[str] = set()
        if has_weights and options.changes_tensors:
            parts = quantized_parts(tensors, is_partial=is_partial)
        results: dict[str, LazyTensor] = {}
        for name, tensor in tensors.items():
            label = name if len(tensors) > 1 or is_checkpoint else None
            with naming(label):
                owner = name.removesuffix(SCALES)
                if options.dequantize and owner != name and owner in picked:
                    continue
                if name not in picked:
                    results[name] = permuted(tensor)
                elif options.dequantize and name + SCALES in tensors:
                    results[name] = self._dequantized(tensor, tensors[name + SCALES], name)
                elif name in parts:
                    results[name] = self._kept(tensor, name, has_owner=owner in tensors)
                elif self._can_quantize(tensor):
                    results[name], results[name + SCALES] = self._quantized(tensor, name)
                elif name in to_cast and not options.dequantize:
                    results[name] = self._cast(self._arranged(tensor), label, has_weights)
                else:
                    if options.dequantize:
                        _require_no_half_pair(name, tensor, has_owner=True)
                    results[name] = self._arranged(tensor)
        return results

    def finish(self) -> None:
        """Refuses options that did nothing."""
        options = self._options
        for glob in self._unmatched:
            example = "" if self._some_name is None else f", such as {self._some_name[:200]!r}"
            raise ArgumentError(f"--only {glob!r} matches none of the names{example}")
        if options.dequantize and not self._has_done_blocks:
            raise ArgumentError(
                f"nothing to dequantize: no chosen NAME has a NAME{SCALES}; "
                "for the formats of published models, use ndcore convert-model"
            )
        if options.quantize is not None and not self._has_done_blocks:
            rank = "" if options.block is None else f" of rank {len(options.block)} or more"
            raise ArgumentError(f"nothing to quantize: no chosen tensor is an unscaled float{rank}")
        if self._kept_name is not None and not options.dequantize:
            warnings.warn(
                f"quantized tensors and their scales, such as {self._kept_name[:200]!r}, were left "
                "as they are; use --dequantize or ndcore convert-model to convert them",
                stacklevel=1,
            )

    def _picked(
        self, tensors: Mapping[str, LazyTensor], has_weights: bool
    ) -> tuple[set[str], set[str]]:
        """The names that the options apply to, and those of them whose values may change.

        Among weights, a glob that finds any float means only the floats, and spares the indices.
        """
        picked: set[str] = set()
        to_cast: set[str] = set()
        names = sorted(tensors) if self._options.only else []
        for glob in self._options.only or (None,):
            found = list(tensors if glob is None else _matches(glob, names))
            if found and glob is not None:
                self._unmatched.pop(glob, None)
            floats = [n for n in found if is_float(tensors[n].dtype) or tensors[n].packed]
            picked.update(found)
            to_cast.update(floats if has_weights and floats else found)
        return picked, to_cast

    def _arranged(self, tensor: LazyTensor) -> LazyTensor:
        axes = self._options.axes
        axes = None if axes is None else permutation(axes, tensor.ndim)
        return permuted(tensor, axes, self._options.order)

    def _kept(self, tensor: LazyTensor, name: str, *, has_owner: bool) -> LazyTensor:
        options = self._options
        if options.dequantize:
            _require_no_half_pair(name, tensor, has_owner=has_owner)
        is_named = name in self._exact_names and not options.dequantize
        if options.axes is not None or options.factors or is_named:
            raise ArgumentError(
                "is part of a quantized tensor, and must keep its bits; "
                "dequantize it first, or leave it out with --only"
            )
        self._kept_name = self._kept_name or name
        return self._arranged(tensor)

    def _can_quantize(self, tensor: LazyTensor) -> bool:
        has_rank = tensor.ndim >= len(self._options.block or ())
        return self._options.quantize is not None and is_float(tensor.dtype) and has_rank

    def _quantized(self, tensor: LazyTensor, name: str) -> tuple[LazyTensor, LazyTensor]:
        dtype, block = self._options.quantize, self._options.block
        assert dtype is not None
        tensor = self._arranged(tensor)
        codes, scales = quantized(tensor, dtype, block, name)
        codes.block = block_lengths(tensor.shape, block)
        self._has_done_blocks = True
        return codes, scales

    def _dequantized(self, codes: LazyTensor, scales: LazyTensor, name: str) -> LazyTensor:
        dtype = FLOAT32 if self._options.dtype is None else self._options.dtype
        self._has_done_blocks = True
        return self._arranged(Dequantized(codes, scales, self._options.block, dtype, name))

    def _cast(self, tensor: LazyTensor, name: str | None, has_weights: bool) -> LazyTensor:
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
        if has_weights and is_float(given) and not is_float(dtype) and not is_meant:
            raise DTypeError(
                f"its floats would be cut to {dtype}; use --quantize, or give --scale or --rounding"
            )
        return checked_cast(tensor, dtype, name, self._cast_arguments)


def _matches(glob: str, names: list[str]) -> Iterator[str]:
    """Of the sorted names, only those that begin as the glob does are tried."""
    at = bisect_left(names, glob)
    if names[at : at + 1] == [glob]:  # A name may itself have brackets.
        yield glob
        if "*" not in glob and "?" not in glob:
            return
    (prefix, *_) = _BEFORE_A_WILDCARD.findall(glob)
    for at in range(bisect_left(names, prefix), len(names)):
        if not names[at].startswith(prefix):
            return
        if fnmatchcase(names[at], glob):
            yield names[at]


def _require_no_half_pair(name: str, tensor: LazyTensor, *, has_owner: bool) -> None:
    """Passing one half of a pair through would give a result that looks plain, and is not."""
    advice = "convert the whole folder, leave it out with --only, or use ndcore convert-model"
    if name.endswith(SCALES):
        if not has_owner:
            raise ArgumentError(f"the tensor of these scales is missing; {advice}")
    elif tensor.packed or is_float8(tensor.dtype):
        raise ArgumentError(f"{printable(name[:200])}{SCALES} is missing; {advice}")
