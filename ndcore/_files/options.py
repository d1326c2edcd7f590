"""The options of a conversion, checked against each other."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

from ndcore._core.arguments import choice, order_letter
from ndcore._core.dtypes import DType, as_dtype, is_float
from ndcore._core.errors import ArgumentError, ArgumentTypeError, DTypeError
from ndcore._core.layout import Shape


class Options(NamedTuple):
    axes: Shape | None
    dtype: DType | None
    factors: Mapping[str, float]  # scale and offset, where given
    rounding: str | None
    order: str
    only: tuple[str, ...]
    quantize: DType | None
    dequantize: bool
    block: Shape | None

    @property
    def changes_tensors(self) -> bool:
        given = (self.axes, self.dtype, self.quantize)
        return any(each is not None for each in given) or bool(self.factors) or self.dequantize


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
        None if rounding is None else choice(rounding, ("trunc", "nearest"), "rounding"),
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
