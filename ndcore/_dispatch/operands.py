"""An array of any kind as an op sees it, and results in the caller's kind."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ndcore._backends.selection import active_backend, compiled
from ndcore._core.dtypes import INT64, Array, DType
from ndcore._core.layout import Layout, Shape, check_rank
from ndcore._interop import pytorch
from ndcore._interop.freezing import freeze
from ndcore._interop.importing import import_array
from ndcore._interop.operand_values import require_in_range
from ndcore._interop.stores import Store, as_store

Export: TypeAlias = Callable[[Array, str, bool], Any]  # from a result, its letter, if shapeless


class Operand(NamedTuple):
    array: Any  # an ndarray; for shape inference it may be a Layout, which has no values
    letter: str = "c"
    shapeless: bool = False
    export: Export | None = None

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


# The kinds of array that the engine reads by itself, by exact type: each has a function that gives
# the fields of an ``Operand``, or True if it is one.
KINDS: dict[type, Callable[[Any], tuple[Any, ...]] | Literal[True]] = {
    Operand: True,
    np.memmap: lambda array: (array, "c", False, None),
}


def _as_tensor_or_view(tensor: Any, elements: Array, result: Array, *traits: Any) -> Any:
    """Autograd sees a write through a view only if PyTorch made the view."""
    if result.base is not None and np.may_share_memory(result, elements):
        return pytorch.view_of(tensor, result)
    return pytorch.from_numpy(result)


def as_operand(value: Any, *, to_write: bool = False) -> Operand:
    kind = type(value)
    if kind is np.ndarray:
        return tuple.__new__(Operand, (value, "c", False, None))
    if kind is Operand:
        return value  # type: ignore[no-any-return]
    if pytorch.is_tensor(value):
        _meet_tensors()
        array = compiled.array_over(value) if compiled and active_backend() is compiled else None
        if array is None:
            array = pytorch.to_numpy(value, to_write=to_write)
        export = partial(_as_tensor_or_view, value, array)
        return tuple.__new__(Operand, (array, "c", False, export))
    for base in kind.__mro__:
        if callable(read := KINDS.get(base)) and base is not np.memmap:
            return tuple.__new__(Operand, read(value))
    if not to_write and type(store := as_store(value)) is Store:
        return Operand(store.whole())
    return Operand(import_array(value, to_write=to_write))


def dtype_of(value: Any) -> DType:
    """Without reading the array, where it can say."""
    can_say = type(value) is np.ndarray or type(value) in KINDS
    if not can_say and pytorch.is_tensor(value):
        return pytorch.numpy_dtype(value)
    if not can_say:
        value = as_store(value)
    can_say = can_say or not hasattr(value, "__dlpack__")
    dtype = getattr(value, "dtype", None) if can_say else None
    return dtype if isinstance(dtype, np.dtype) else as_operand(value).dtype


def with_lists_matched(items: Sequence[Any], are_spelled: Sequence[bool]) -> list[Any]:
    """Arrays to be joined, of which some were read from lists or numbers.

    NumPy gives a list a dtype by its own values, and so would join these as rounded floats: an
    empty list beside integers, and int64 beside uint64. Such a list takes the others' dtype.
    """
    pairs = zip(items, are_spelled, strict=True)
    known = {(dtype_of(item), is_list) for item, is_list in pairs if 0 not in item.shape}
    if not known or any(dtype.kind not in "biu" for dtype, _ in known):
        return list(items)
    common = np.result_type(*[dtype for dtype, _ in known])
    if common.kind == "f":
        has_signed_array = any(dtype.kind == "i" and not is_list for dtype, is_list in known)
        common = INT64 if has_signed_array else np.dtype(np.uint64)

    def matched(values: Array) -> Array:
        if values.dtype.kind in "iu" and common.kind in "iu":
            require_in_range(values, common)
        return values.astype(common, copy=False)

    return [matched(item) if are_spelled[k] else item for k, item in enumerate(items)]


def mark_written(out: Any) -> None:
    if pytorch.is_tensor(out):
        pytorch.mark_written(out)


_has_met_tensors = False


def _meet_tensors() -> None:
    global _has_met_tensors
    if compiled is not None and not _has_met_tensors:
        _has_met_tensors = True
        compiled.connect_tensors(
            sys.modules["torch"], pytorch.from_numpy, pytorch.is_tracing, pytorch.address_of
        )


if compiled is not None:
    compiled.connect(KINDS, freeze)
