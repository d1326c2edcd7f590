"""Every route by which an object becomes an ``ndarray`` over the same memory."""

from __future__ import annotations

from collections import deque
from numbers import Number
from typing import Any

import numpy as np

from ndcore._core.dtypes import BYTE, FLOAT64, Array
from ndcore._core.errors import (
    ArgumentTypeError,
    DTypeError,
    ExchangeError,
    NdcoreError,
    ShapeError,
)
from ndcore._core.import_hooks import is_instance
from ndcore._core.memory import are_one
from ndcore._interop import dlpack, pytorch
from ndcore._interop.lost_meaning import (
    has_masked_elements,
    refuse_mask,
    refuse_nulls,
    refuse_units,
)

LISTS = (list, tuple, deque)
_SCALARS = (int, float, np.generic)
_PLAIN = frozenset({int, float, bool, complex, str, np.ndarray})
_MAX_DEPTH = 64


class OwnArray:
    """An array of ndcore's own, whose ``__array__`` is known to share its memory."""

    __slots__ = ()


def is_dask_array(value: Any) -> bool:
    return is_instance(value, "dask.array", "Array")


def import_array(value: Any, *, to_write: bool = False) -> Array:
    """``value`` as a plain ``ndarray``. Lists and numbers are copied, unless ``to_write``."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, _SCALARS) and not to_write:
        return np.asarray(value)
    if pytorch.is_tensor(value):
        return pytorch.to_numpy(value, to_write=to_write)
    if isinstance(value, np.ndarray):
        refuse_mask(value)
        refuse_units(value)
        return value.view(np.ndarray)
    if isinstance(value, OwnArray):
        return value.__array__()  # type: ignore[attr-defined, no-any-return]
    if isinstance(value, bytes) and not isinstance(value, np.generic):
        return np.frombuffer(value, BYTE)
    if isinstance(value, LISTS) and not to_write:
        return _from_list(value)
    _refuse_lazy(value)
    refuse_units(value)
    array = _from_protocols(value, to_write)
    refuse_nulls(value, array)
    # Some objects ignore copy=False. Their second copy cannot lie where the first one does.
    is_doubtful = to_write and array.size and array.flags.writeable
    if is_doubtful and not are_one(array, _from_protocols(value, to_write)):
        raise ArgumentTypeError(
            f"the target must be a writable array; this {type(value).__name__} gives out copies"
        )
    return array


def _refuse_lazy(value: Any) -> None:
    # An xarray object has this method even when NumPy backs it, and then it has no graph.
    if hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None:
        if is_dask_array(value):
            raise ExchangeError("takes no Dask array here; call compute() first")
        raise ExchangeError(
            f"takes no Dask array inside a {type(value).__name__}; "
            "pass the Dask array itself (xarray's is x.data), or call compute() first"
        )


def _from_protocols(value: Any, to_write: bool) -> Array:
    if not hasattr(value, "__dlpack__") or isinstance(value, type):
        return _through_numpy(value, to_write)
    if (device := dlpack.foreign_device(value)) is not None:
        if not _is_buffer(value):
            raise ExchangeError(f"the array is on DLPack device {device}; copy it to the CPU first")
        return _through_numpy(memoryview(value), to_write)  # memory that both share, as on a Mac
    if not hasattr(value, "__array__"):
        return dlpack.to_numpy(value, to_write=to_write)
    if _is_buffer(value):
        return _through_numpy(value, to_write)  # as true as DLPack, and much quicker
    # ``__array__`` may give a copy, or the raw bits of a dtype that NumPy lacks.
    try:
        shared = dlpack.to_numpy(value, to_write=to_write)
    except ExchangeError:
        return _through_numpy(value, to_write)  # for the dtypes and strides that DLPack lacks
    if not shared.flags.writeable:
        # Old DLPack cannot say that memory is writable.
        try:
            offered = _through_numpy(value, True)
        except NdcoreError:
            return shared
        return offered if are_one(offered, shared) else shared
    return shared


def _is_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except (BufferError, TypeError, ValueError):
        return False
    return True


def _through_numpy(value: Any, to_write: bool) -> Array:
    name = type(value).__name__
    try:
        array: Array = np.asanyarray(value, copy=False if to_write else None)
    except NdcoreError:
        raise
    except (ValueError, TypeError, RuntimeError) as error:
        if to_write:
            raise ArgumentTypeError(f"the target must be a writable array, got {name}") from error
        raise ShapeError(f"cannot read this {name} as an array: {error}") from error
    if type(array) is not np.ndarray:
        if has_masked_elements(array):
            raise ExchangeError(f"this {name} has masked elements; pass x[...].filled(value)")
        array = array.view(np.ndarray)
    if array.dtype.kind == "O" and not hasattr(value, "__array__"):
        _refuse_opaque(array)
    if array.dtype.names == () and not hasattr(value, "__array__"):
        return array.view(f"V{array.itemsize}")  # a buffer describes raw bytes as padding
    return array


def _refuse_opaque(objects: Array) -> None:
    """NumPy takes any object that it cannot read for one element."""
    from datetime import date, timedelta

    values = (Number, np.generic, str, bytes, date, timedelta)
    for entry in objects.flat:
        if not isinstance(entry, values) and not (entry is None and objects.ndim):
            raise DTypeError(
                f"cannot read an object of type {type(entry).__name__} as an array: "
                "it offers neither a buffer, DLPack nor __array__"
            )


def _from_list(values: Any) -> Array:
    values = with_arrays_read(values)
    array = _through_numpy(values, False)
    # NumPy finds no integer type for a small integer beside one of 2**63 or more, and rounds both.
    if array.dtype == FLOAT64 and array.size and array.max() >= 2.0**63:
        exact = np.array(values, object)
        if all(isinstance(entry, int | np.integer) for entry in exact.flat):
            return exact.astype(np.uint64) if array.min() >= 0 else exact
    return array


def with_arrays_read(values: Any, depth: int = 0) -> Any:
    """A nested list in which other libraries' arrays have been read by our rules, not NumPy's."""
    if depth > _MAX_DEPTH or _PLAIN.issuperset(map(type, values)):
        return values
    entries = []
    for value in values:
        if isinstance(value, LISTS):
            entries.append(with_arrays_read(value, depth + 1))
        elif isinstance(value, np.generic | type):
            entries.append(value)
        elif hasattr(value, "__array__") or hasattr(value, "__dlpack__"):
            entries.append(import_array(value))
        else:
            entries.append(value)
    return tuple(entries) if isinstance(values, tuple) else entries  # a tuple may be a record
