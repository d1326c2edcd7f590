"""DLPack in both directions, versioned and old.

NumPy makes and consumes the capsules, so their deleters are C code that is safe at interpreter
exit. For the dtypes that NumPy lacks, the type is swapped in the capsule on the way.
"""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np

from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import TABLE, Array, as_dtype, name_of
from ndcore._core.errors import ExchangeError

CPU = (1, 0)
_HOST_DEVICES = (1, 3, 11)  # CPU, and the pinned host memory of CUDA and ROCm
_VERSION = (1, 1)  # the first with floats of 8 bits and fewer
_IS_COPIED = 2

# Code, bits and lanes, for the types that NumPy's own DLPack does not know.
_TYPES = {
    name: (row.dlpack, row.bits, 1)
    for name, row in TABLE.items()
    if row.kind == "float" and row.dlpack != TABLE["float32"].dlpack and row.bits >= 8
}
_TYPES["float4_e2m1fn_x2"] = (TABLE["float4_e2m1fn_x2"].dlpack, 4, 2)
_NAMES = {triple: name for name, triple in _TYPES.items()}


class _Tensor(ctypes.Structure):
    """The head of a ``DLTensor``."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _contents(capsule: object) -> tuple[_Tensor, _Versioned | None]:
    """The live tensor in a capsule, and its header unless it is of the old kind."""
    if _is_valid(capsule, b"dltensor_versioned"):
        header = _Versioned.from_address(_pointer(capsule, b"dltensor_versioned"))
        if header.major != _VERSION[0]:
            raise ExchangeError("the DLPack capsule is not of major version 1")
        return header.tensor, header
    if _is_valid(capsule, b"dltensor"):
        return _Tensor.from_address(_pointer(capsule, b"dltensor")), None
    raise ExchangeError("__dlpack__ did not return an unused DLPack capsule")


def foreign_device(producer: Any) -> object:
    """The device that the producer reports, or None if the CPU can read its memory."""
    try:
        device = producer.__dlpack_device__()
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError):
        return None  # it has no one device, or cannot say; the capsule tells
    return None if device[0] in _HOST_DEVICES else device


def _newest_capsule(producer: Any, to_write: bool) -> object:
    versioned: dict[str, object] = {"max_version": _VERSION}
    for options in [versioned | {"copy": False}, versioned] if to_write else [versioned]:
        try:
            return producer.__dlpack__(**options)
        except TypeError as error:
            # An older producer refuses the keywords that it does not know, by Python's own error.
            if type(error) is not TypeError:
                raise
    return producer.__dlpack__()


def to_numpy(producer: Any, *, to_write: bool = False) -> Array:
    try:
        capsule = _newest_capsule(producer, to_write)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ExchangeError(f"the array will not export itself by DLPack: {error}") from error
    tensor, header = _contents(capsule)
    if to_write and header is not None and header.flags & _IS_COPIED:
        raise ExchangeError("the target exports only a copy of itself, so it cannot be written")
    given = (tensor.code, tensor.bits, tensor.lanes)
    dtype = as_dtype(_NAMES[given]) if given in _NAMES else None
    if dtype is not None:
        tensor.code, tensor.bits, tensor.lanes = TABLE["uint8"].dlpack, 8 * dtype.itemsize, 1
    holder: Any = SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=lambda: CPU)
    try:
        array: Array = np.from_dlpack(holder)
    except (BufferError, RuntimeError, ValueError) as error:
        raise ExchangeError(
            f"cannot read this DLPack tensor, whose type code, bits and lanes are {given}: {error}"
        ) from error
    finally:
        tensor.code, tensor.bits, tensor.lanes = given
    return array if dtype is None else array.view(dtype)


def to_capsule(array: Array, *, stream: object, copy: bool | None, **options: Any) -> object:
    if stream is not None:
        raise ExchangeError(f"cannot export by DLPack: the CPU has no stream {stream!r}; pass None")
    is_copied = bool(copy)
    if any(stride < 0 and n > 1 for stride, n in zip(array.strides, array.shape, strict=True)):
        # DLPack allows negative strides, but PyTorch aborts the process on them.
        if not copy:
            raise ExchangeError("cannot share negative strides by DLPack; export a.dup() instead")
        array, copy = array.copy(), None
    foreign = _TYPES.get(name_of(array.dtype)) if array.dtype.isnative else None
    if foreign is not None:
        array = array.view(raw_dtype(array.itemsize))
    if array.size == 0 or min(array.strides, default=0) < 0:
        array = np.lib.stride_tricks.as_strided(array, strides=tuple(map(abs, array.strides)))
    try:
        capsule = array.__dlpack__(copy=copy, **options)
    except (BufferError, RuntimeError, ValueError) as error:
        raise ExchangeError(f"cannot export by DLPack: {error}") from error
    tensor, header = _contents(capsule)
    if foreign is not None:
        tensor.code, tensor.bits, tensor.lanes = foreign
    if header is not None:
        header.flags |= _IS_COPIED if is_copied else 0
        if foreign is not None and array.itemsize == 1:
            header.minor = max(header.minor, _VERSION[1])
    return capsule
