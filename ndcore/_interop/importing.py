"""Every route by which an object becomes an ``ndarray`` over the same memory."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from ndcore._core.dtypes import BYTE, Array
from ndcore._core.errors import ArgumentTypeError, ExchangeError, NdcoreError, ShapeError
from ndcore._interop import dlpack, pytorch


def is_dask_array(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def import_array(value: Any, *, to_write: bool = False) -> Array:
    """``value`` as a plain ``ndarray``. Lists and numbers are copied, unless ``to_write``."""
    if type(value) is np.ndarray:
        return value
    if pytorch.is_tensor(value):
        return pytorch.to_numpy(value, to_write=to_write)
    if isinstance(value, np.ndarray):
        _refuse_masked(value)
        return value.view(np.ndarray)
    # An xarray object has this method even when NumPy backs it, and then it has no graph.
    if hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None:
        raise ExchangeError(
            "takes no Dask array here; only convert, permute and cast are lazy. "
            "Use map_blocks, or call compute() first"
        )
    if isinstance(value, list | tuple):
        refuse_hidden(value)
    elif (shared := _through_dlpack(value)) is not None:
        return shared
    if isinstance(value, bytes) and not isinstance(value, np.generic):
        return np.frombuffer(value, BYTE)
    try:
        return np.asarray(value, copy=False if to_write else None)
    except NdcoreError:
        raise
    except (ValueError, TypeError) as error:
        if to_write:
            raise ArgumentTypeError(
                f"the target must be a writable array, got {type(value).__name__}"
            ) from error
        raise ShapeError(f"cannot read this {type(value).__name__} as an array: {error}") from error


def _through_dlpack(value: Any) -> Array | None:
    if not hasattr(value, "__dlpack__") or isinstance(value, type):
        return None
    dlpack.require_cpu(value)
    # NumPy's own protocol also carries the dtypes and strides that DLPack lacks.
    return None if hasattr(value, "__array__") else dlpack.to_numpy(value)


def _refuse_masked(value: Any) -> None:
    masked = sys.modules.get("numpy.ma")
    if masked is not None and isinstance(value, masked.MaskedArray):
        raise ExchangeError("a masked array would lose its mask; pass x.filled(value) or x.data")


def refuse_hidden(values: list[Any] | tuple[Any, ...], depth: int = 0) -> None:
    """Refuse the arrays inside a list that NumPy would silently compute or unmask."""
    if depth > 64 or set(map(type, values)) <= {int, float, bool}:
        return
    for value in values:
        if isinstance(value, list | tuple):
            refuse_hidden(value, depth + 1)
        elif hasattr(value, "__array__"):
            import_array(value)
