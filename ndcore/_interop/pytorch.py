"""PyTorch tensors. PyTorch is never imported here: whoever holds a tensor has done that."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import Array, DType, as_dtype, name_of
from ndcore._core.errors import DTypeError, ExchangeError
from ndcore._core.import_hooks import when_imported

_NUMPY_DTYPES: dict[object, DType] = {}


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def numpy_dtype(tensor: Any) -> DType:
    dtype = _NUMPY_DTYPES.get(tensor.dtype)
    if dtype is None:
        dtype = to_numpy(tensor, to_write=False).dtype
        if dtype.names is None:  # a record's field can be renamed, so it is never shared
            _NUMPY_DTYPES[tensor.dtype] = dtype
    return dtype


def to_numpy(tensor: Any, *, to_write: bool) -> Array:
    torch = sys.modules["torch"]
    if not tensor.is_cpu:
        raise ExchangeError(f"the tensor is on {tensor.device}; move it with tensor.cpu()")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ExchangeError("the tensor needs gradients, which would be lost; pass tensor.detach()")
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise ExchangeError("the tensor is not a dense array; use to_dense() or dequantize()")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise ExchangeError("the tensor has a tangent, which would be lost; pass tensor.detach()")
    if tensor.is_neg() or tensor.is_conj():
        if to_write:
            raise ExchangeError(
                "the target is a lazily negated or conjugated view; "
                "use resolve_neg() or resolve_conj()"
            )
        tensor = tensor.resolve_conj().resolve_neg()
    try:
        if tensor.is_floating_point() and tensor.itemsize <= 2 and tensor.dtype != torch.float16:
            bits = tensor.view(torch.uint16 if tensor.itemsize == 2 else torch.uint8)
            array: Array = bits.numpy().view(as_dtype(tensor.dtype))
        else:
            array = tensor.numpy()
    except (TypeError, RuntimeError) as error:
        raise ExchangeError(f"cannot read this {tensor.dtype} tensor: {error}") from error
    return array


def from_numpy(array: Array) -> Any:
    torch = sys.modules["torch"]
    if array.size == 0:
        array = array.copy()  # an empty view may have strides that PyTorch refuses
    if array.dtype.isbuiltin == 1 and array.dtype.char in "?bhilBHILefdFD":
        return torch.from_numpy(array)
    dtype = getattr(torch, name_of(array.dtype), None)
    if not isinstance(dtype, torch.dtype):
        raise DTypeError(f"PyTorch has no dtype {array.dtype}; pass a NumPy array instead")
    return torch.from_numpy(array.view(raw_dtype(array.itemsize))).view(dtype)


def mark_written(tensor: Any) -> None:
    """Let autograd notice a write to a tensor that it saved for a backward pass."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def view_of(tensor: Any, array: Array) -> Any:
    """``array``, a view of the tensor's elements, as a view that autograd knows to be one."""
    if tensor.is_neg() or tensor.is_conj():
        return from_numpy(array)  # it views a resolved copy
    size = array.itemsize
    shift = (array.ctypes.data - tensor.data_ptr()) // size if array.size else 0
    strides = [abs(stride) // size for stride in array.strides]
    return tensor.as_strided(array.shape, strides, tensor.storage_offset() + shift)


def _keep_compiler_out(dynamo: Any) -> None:
    """Have ``torch.compile`` break its graph at any call into ndcore, which it cannot trace.

    ``torch.compiler.disable`` would do the same, but by a wrapper that every call pays for.
    """
    with suppress(AttributeError):  # PyTorch must still import if it drops this function
        dynamo.trace_rules.add("ndcore")


when_imported("torch._dynamo", _keep_compiler_out)
