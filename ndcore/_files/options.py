"""The options of a conversion, checked against each other."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from numbers import Real
from typing import Any

from ndcore._core.arguments import choice, order_letter
from ndcore._core.dtypes import as_dtype, is_float
from ndcore._core.errors import ArgumentError, ArgumentTypeError, DTypeError
from ndcore._core.layout import Shape

_ROUNDINGS = ("trunc", "nearest")


class Options:
    def __init__(
        self,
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
    ) -> None:
        factors = {"scale": scale, "offset": offset}
        self.factors = {key: _number(x, key) for key, x in factors.items() if x is not None}
        self.axes, self.block = _integers(axes, "axes"), _integers(block, "block")
        self.dtype = None if dtype is None else as_dtype(dtype, keep_order=True)
        self.rounding = None if rounding is None else choice(rounding, _ROUNDINGS, "rounding")
        self.order, self.only = order_letter(order), _globs(only)
        self.quantize = None if quantize is None else as_dtype(quantize)
        self.dequantize = bool(dequantize)
        self.has_blocks = quantize is not None or self.dequantize
        self.changes_tensors = self.has_blocks or any(
            each is not None for each in (axes, dtype, scale, offset)
        )
        if quantize is not None and dequantize:
            raise ArgumentError("--quantize and --dequantize exclude each other")
        if self.has_blocks and self.factors:
            raise ArgumentError("--scale and --offset cannot go with --quantize or --dequantize")
        if block is not None and not self.has_blocks:
            raise ArgumentError("--block needs --quantize or --dequantize")
        if any(length < 1 and length != -1 for length in self.block or ()):
            raise ArgumentError(f"a block's lengths must be positive or -1, got {self.block}")
        if self.has_blocks and self.dtype is not None and not is_float(self.dtype):
            raise DTypeError(f"--quantize and --dequantize need a float --dtype, got {self.dtype}")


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
