"""The options of a conversion, and what they make of each array."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from numbers import Real
from typing import Any, NamedTuple

from ndcore._core.arguments import choice, order_letter, permutation
from ndcore._core.dtypes import (
    POWERS_OF_TWO,
    DType,
    as_dtype,
    is_castable,
    is_float,
    name_of,
    native,
)
from ndcore._core.errors import ArgumentError, ArgumentTypeError, DTypeError, NdcoreError
from ndcore._core.layout import Shape, check_shape
from ndcore._dispatch.calling import in_context
from ndcore._files.blockwise import Reader, Tensor, permuted
from ndcore._files.quantized import SCALES, dequantized, quantized


class Options(NamedTuple):
    axes: Shape | None
    dtype: DType | None
    factors: Mapping[str, float]  # scale and offset, where given
    rounding: str
    order: str
    only: tuple[str, ...]
    quantize: DType | None
    dequantize: bool
    block: Shape | None


def checked_options(
    axes: Any,
    dtype: Any,
    scale: Any,
    offset: Any,
    rounding: Any,
    order: Any,
    only: Any,
    quantize: Any,
    dequantize: bool,
    block: Any,
) -> Options:
    given = {"scale": scale, "offset": offset}
    options = Options(
        _integers(axes, "axes"),
        None if dtype is None else as_dtype(dtype, keep_order=True),
        {name: _number(value, name) for name, value in given.items() if value is not None},
        choice(rounding, ("trunc", "nearest"), "rounding"),
        order_letter(order),
        _globs(only),
        None if quantize is None else as_dtype(quantize),
        bool(dequantize),
        _integers(block, "block"),
    )
    has_blocks = quantize is not None or dequantize
    if quantize is not None and dequantize:
        raise ArgumentError("--quantize and --dequantize exclude each other")
    if has_blocks and options.factors:
        raise ArgumentError("--scale and --offset cannot go with --quantize or --dequantize")
    if block is not None and not has_blocks:
        raise ArgumentError("--block needs --quantize or --dequantize")
    if any(length < 1 and length != -1 for length in options.block or ()):
        raise ArgumentError(f"a block's lengths must be positive or -1, got {options.block}")
    if has_blocks and options.dtype is not None and not is_float(options.dtype):
        raise DTypeError(f"--quantize and --dequantize need a float --dtype, got {options.dtype}")
    return options


def _integers(values: Any, what: str) -> Shape | None:
    if values is None:
        return None
    try:
        return tuple(map(operator.index, values if isinstance(values, Iterable) else [values]))
    except TypeError:
        raise ArgumentTypeError(f"{what} must be a sequence of integers") from None


def _number(value: Any, what: str) -> float:
    if not isinstance(value, Real):
        raise ArgumentTypeError(f"{what} must be one number, got {type(value).__name__}")
    return float(value)


def _globs(only: Any) -> tuple[str, ...]:
    if only is None:
        return ()
    globs = tuple(only) if isinstance(only, Iterable) and not isinstance(only, str) else (only,)
    if not globs or not all(isinstance(glob, str) for glob in globs):
        raise ArgumentTypeError("only must be one glob or several, as strings")
    return globs


def converted(
    tensors: Mapping[str, Tensor], options: Options, *, is_checkpoint: bool
) -> dict[str, dict[str, Tensor]]:
    """For each name, the tensors that take its place. Reads no data."""
    picked = _picked(tensors, options.only)
    has_weights = is_checkpoint or options.dequantize or options.quantize is not None
    pairs = {name: name + SCALES for name in tensors if has_weights and name + SCALES in tensors}
    paired = {*pairs, *pairs.values()}
    if has_weights and not options.dequantize:  # a shard may have scales without their tensor
        paired.update(name for name in tensors if name.endswith(SCALES))
    results = {name: {name: tensor} for name, tensor in tensors.items()}
    count = 0
    for name in picked:
        with _naming(name if len(tensors) > 1 else None):
            tensor = tensors[name]
            if options.dequantize and name in pairs:
                tensor = dequantized(tensor, tensors[pairs[name]], options.block, options.dtype)
                results[name], results[pairs[name]] = {name: _arranged(tensor, options)}, {}
                count += 1
            elif name in paired:
                continue
            elif options.quantize is not None and _can_quantize(tensor, options.block):
                q, scales = quantized(_arranged(tensor, options), options.quantize, options.block)
                results[name] = {name: _named(q, name), name + SCALES: _named(scales, name)}
                count += 1
            else:
                if options.dequantize:
                    _require_no_half_pair(name, tensor)
                tensor = _arranged(tensor, options)
                if is_float(tensor.dtype) or not has_weights:
                    tensor = _cast(tensor, options)
                results[name] = {name: tensor}
    _report_untouched(options, count, [name for name in picked if name in paired])
    return results


def _picked(tensors: Mapping[str, Tensor], globs: tuple[str, ...]) -> list[str]:
    picked: set[str] = set()
    for glob in globs:
        # A name may itself have brackets.
        if not (found := {name for name in tensors if name == glob or fnmatchcase(name, glob)}):
            example = f", such as {next(iter(tensors))[:200]!r}" if tensors else ""
            raise ArgumentError(f"--only {glob!r} matches none of the names{example}")
        picked |= found
    return [name for name in tensors if name in picked or not globs]


@contextmanager
def _naming(name: str | None) -> Iterator[None]:
    try:
        yield
    except NdcoreError as error:
        if name is None:
            raise
        raise in_context(error, name[:200], ()) from error.__cause__


def _named(tensor: Tensor, name: str) -> Tensor:
    """For what only the values can tell, such as a NaN."""

    @contextmanager
    def opened() -> Iterator[Reader]:
        with _naming(name), tensor.open() as read:
            yield read

    return tensor._replace(open=opened)


def _can_quantize(tensor: Tensor, block: Shape | None) -> bool:
    return is_float(tensor.dtype) and (block is None or len(block) == len(tensor.shape))


def _require_no_half_pair(name: str, tensor: Tensor) -> None:
    """Casting one half of a pair would give weights that look right and are not."""
    advice = "convert the whole folder, or leave it out with --only"
    if name.endswith(SCALES):
        raise ArgumentError(f"the tensor of these scales is missing; {advice}")
    if tensor.packed or (is_float(tensor.dtype) and tensor.dtype.itemsize == 1):
        raise ArgumentError(f"{name[:200]}{SCALES} is missing; {advice}")


def _arranged(tensor: Tensor, options: Options) -> Tensor:
    if options.axes is not None:
        axes = permutation(options.axes, len(tensor.shape))
        if tensor.packed and axes[-1] != len(axes) - 1:
            raise ArgumentError("the last axis holds 4-bit pairs, so it cannot be moved")
        tensor = permuted(tensor, axes)
    return tensor._replace(order=options.order)


def _cast(tensor: Tensor, options: Options) -> Tensor:
    given, factors = tensor.dtype, dict[str, float | str](options.factors)
    dtype = given if options.dtype is None else options.dtype
    if not factors and native(dtype) == given:
        return tensor._replace(dtype=dtype)
    for each in (dtype,) if name_of(given) == POWERS_OF_TWO else (given, dtype):
        if not is_castable(each):
            raise DTypeError(f"dtype {each} cannot be cast or scaled, only moved")
    if options.dtype is None and not is_float(dtype):
        raise DTypeError(f"scaling {dtype} needs a dtype for the result, such as --dtype float32")
    check_shape(tensor.shape, dtype.itemsize)
    return tensor._replace(dtype=dtype, factors={**factors, "rounding": options.rounding})


def _report_untouched(options: Options, count: int, paired: list[str]) -> None:
    if options.dequantize and not count:
        raise ArgumentError(f"nothing to dequantize: no chosen NAME has a NAME{SCALES}")
    if options.quantize is not None and not count:
        rank = "" if options.block is None else f" of rank {len(options.block)}, like the block"
        raise ArgumentError(f"nothing to quantize: no chosen tensor is an unscaled float{rank}")
    has_work = options.dtype is not None or options.axes is not None or options.factors or count
    if paired and has_work and not options.dequantize:
        warnings.warn(
            f"quantized tensors and their scales, such as {paired[0][:200]!r}, were left as they "
            "are; use --dequantize to convert them",
            stacklevel=1,
        )
