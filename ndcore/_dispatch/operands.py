"""An array of any kind as an op sees it, and results in the caller's kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ndcore._core.dtypes import Array, DType
from ndcore._core.layout import Layout, Shape, check_rank
from ndcore._interop import pytorch
from ndcore._interop.importing import import_array
from ndcore._libnd4j.ndarray import NDArray, wrap


def _as_numpy(result: Array, letter: str, shapeless: bool) -> Array:
    return result


def _as_tensor(result: Array, letter: str, shapeless: bool) -> Any:
    return pytorch.from_numpy(result)


def _as_ndarray(result: Array, letter: str, shapeless: bool) -> NDArray:
    return wrap(result, letter, shapeless=shapeless)


class Operand(NamedTuple):
    array: Any  # an ndarray; for shape inference it may be a Layout, which has no values
    letter: str = "c"
    shapeless: bool = False
    export: Callable[[Array, str, bool], Any] = _as_numpy

    @property
    def shape(self) -> Shape:
        return () if self.shapeless else self.array.shape

    @property
    def dtype(self) -> DType:
        return self.array.dtype  # type: ignore[no-any-return]

    def layout(self, buffer: int = 0) -> Layout:
        array = self.array
        check_rank(array.ndim)
        return Layout(
            array.shape, array.strides, array.dtype, 0, buffer, self.letter, self.shapeless
        )


def as_operand(value: Any, *, to_write: bool = False) -> Operand:
    if type(value) is np.ndarray:
        return Operand(value)
    if isinstance(value, NDArray):
        return Operand(value._array, value._letter, value._shapeless, _as_ndarray)
    if pytorch.is_tensor(value):
        return Operand(pytorch.to_numpy(value, to_write=to_write), "c", False, _as_tensor)
    return Operand(import_array(value, to_write=to_write))


def dtype_of(value: Any) -> DType:
    return value.dtype if type(value) is np.ndarray else as_operand(value).dtype
