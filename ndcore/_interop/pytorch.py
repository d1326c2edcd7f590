"""PyTorch tensors. PyTorch is never imported here: whoever holds a tensor has done that."""

from __future__ import annotations

import sys
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np

from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import TABLE, Array, DType, as_dtype, name_of, native
from ndcore._core.errors import DTypeError, ExchangeError
from ndcore._core.import_hooks import when_imported

# PyTorch's other dtypes, such as uint4 and bits8, only label bytes and define no values.
_READABLE = {name for name, row in TABLE.items() if row.dlpack is not None} | {"complex128"}
_NUMPY_DTYPES: dict[object, DType] = {}


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def numpy_dtype(tensor: Any) -> DType:
    dtype = _NUMPY_DTYPES.get(tensor.dtype)
    if dtype is None:
        if str(tensor.dtype).removeprefix("torch.") not in _READABLE:
            raise ExchangeError(f"cannot read a {tensor.dtype} tensor; view it as another dtype")
        dtype = as_dtype(tensor.dtype)
        if dtype.names is None:  # a record's field can be renamed, so it is never shared
            _NUMPY_DTYPES[tensor.dtype] = dtype
    return dtype


def address_of(name: str) -> int:
    """Of a function in PyTorch's libraries; 0 if this build does not export it."""
    import ctypes

    # Windows looks for a name in one library only, and other systems also in those that it needs.
    path = "torch_cpu.dll" if sys.platform == "win32" else sys.modules["torch"]._C.__file__
    try:
        return ctypes.cast(ctypes.CDLL(path)[name], ctypes.c_void_p).value or 0
    except (AttributeError, OSError):
        return 0


def is_tracing() -> bool:
    """Whether ``torch.jit.trace``, ``make_fx`` or an export is recording this thread's ops."""
    state = sys.modules["torch"]._C
    if state._is_tracing():
        return True
    if not (state._len_torch_dispatch_stack() or state._is_torch_function_mode_enabled()):
        return False
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return proxies is not None and proxies.get_proxy_mode() is not None


def refuse_tracing() -> None:
    if is_tracing():
        raise ExchangeError(
            "PyTorch is tracing, and would keep this result as a constant; "
            "call ndcore outside the traced function"
        )


def to_numpy(tensor: Any, *, to_write: bool) -> Array:
    """An array over the tensor's memory. To keep it beyond the present call, ``pin`` the tensor."""
    _require_plain_values(tensor)
    dtype = numpy_dtype(tensor)
    if tensor.is_neg() or tensor.is_conj():
        if to_write:
            raise ExchangeError(
                "the target is a lazily negated or conjugated view; "
                "use resolve_neg() or resolve_conj()"
            )
        _storage_of(tensor)  # PyTorch would read it without a check
        tensor = tensor.resolve_conj().resolve_neg()
    size = dtype.itemsize
    strides = tuple([stride * size for stride in tensor.stride()])
    if not tensor.numel():
        return np.ndarray(tensor.shape, dtype, bytearray(), strides=strides)
    # ``tensor.numpy()`` would leave the tensor unresizable for good.
    owner = SimpleNamespace(storage=_storage_of(tensor))
    owner.__array_interface__ = {
        "version": 3,
        "typestr": f"|V{size}",
        "shape": tensor.shape,
        "strides": strides,
        "data": (tensor.data_ptr(), False),
    }
    return np.asarray(owner).view(dtype)


def _require_plain_values(tensor: Any) -> None:
    torch = sys.modules["torch"]
    refuse_tracing()
    if not tensor.is_cpu:
        raise ExchangeError(f"the tensor is on {tensor.device}; move it with tensor.cpu()")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ExchangeError("the tensor needs gradients, which would be lost; pass tensor.detach()")
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise ExchangeError("the tensor is not a dense array; use to_dense() or dequantize()")
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise ExchangeError(f"a {type(tensor).__name__} has its own ops; pass a plain tensor")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise ExchangeError("the tensor has a tangent, which would be lost; pass tensor.detach()")


def _storage_of(tensor: Any) -> Any:
    """Its storage, which must hold all its elements."""
    span = tensor.numel()
    if not tensor.is_contiguous():
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        span = 1 + sum([(extent - 1) * stride for extent, stride in steps])
    end = (tensor.storage_offset() + span) * tensor.itemsize
    try:
        storage = tensor.untyped_storage()
        if not span or (storage.data_ptr() and end <= storage.nbytes()):
            return storage
    except RuntimeError:
        pass  # the tensors of torch.func only stand for others
    raise ExchangeError(
        "the tensor has no memory for its elements: "
        "its storage was freed or shrunk, or it is inside a torch.func transform"
    )


def pin(value: Any) -> None:
    """Stop a tensor's storage from being resized, which would free the memory under an array."""
    if is_tensor(value):
        torch = sys.modules["torch"]
        torch.empty(0, dtype=torch.uint8, device="cpu").set_(value.untyped_storage()).numpy()


def from_numpy(array: Array, *traits: Any) -> Any:
    """A result as a tensor, which has no use for an ``NDArray``'s ``traits``."""
    torch, dtype = sys.modules["torch"], array.dtype
    if not array.size:
        array = array.copy()  # an empty view may have strides that PyTorch refuses
    if dtype.isbuiltin == 1 and dtype.char in "?bhilBHILefdFD":
        return torch.from_numpy(array)
    if not dtype.isnative:  # PyTorch knows only one byte order
        return from_numpy(array.astype(native(dtype)))
    name = name_of(dtype)
    if name not in _READABLE or not hasattr(torch, name):
        raise DTypeError(f"PyTorch has no dtype {dtype}; pass a NumPy array instead")
    return torch.from_numpy(array.view(raw_dtype(dtype.itemsize))).view(getattr(torch, name))


def mark_written(tensor: Any) -> None:
    """Let autograd notice a write to a tensor that it saved for a backward pass."""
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
