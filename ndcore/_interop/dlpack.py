"""DLPack in both directions, versioned and old.

NumPy makes and consumes the capsules, so their deleters are C code that is safe at interpreter
exit. For the dtypes that NumPy lacks, the type code is swapped in the capsule on the way.
"""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np

from ndcore._core.byte_order import raw_dtype
from ndcore._core.dtypes import Array, as_dtype, name_of
from ndcore._core.errors import ExchangeError

CPU = (1, 0)
_HOST_DEVICES = (1, 3, 11)  # CPU, and the pinned host memory of CUDA and ROCm
_UNSIGNED = 1
_CODES = {
    "bfloat16": 4,
    "float8_e3m4": 7,
    "float8_e4m3": 8,
    "float8_e4m3b11fnuz": 9,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}
_NAMES = {code: name for name, code in _CODES.items()}


def _type_code(capsule: Any) -> ctypes.c_uint8:
    """The live ``dtype.code`` field of the tensor in a capsule."""
    is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = ctypes.sizeof(ctypes.c_void_p)
    # A versioned tensor follows a version, a context, a deleter and flags. Within the tensor, the
    # code follows the data pointer, the device and the rank.
    for name, header in ((b"dltensor_versioned", 16 + 2 * pointer), (b"dltensor", 0)):
        if is_valid(("PyCapsule_IsValid", ctypes.pythonapi))(capsule, name):
            address = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
            if header and ctypes.c_uint32.from_address(address).value != 1:
                raise ExchangeError("the DLPack capsule is not of major version 1")
            return ctypes.c_uint8.from_address(address + header + pointer + 12)
    raise ExchangeError("__dlpack__ did not return an unused DLPack capsule")


def require_cpu(producer: Any) -> None:
    device = producer.__dlpack_device__() if hasattr(producer, "__dlpack_device__") else CPU
    if device[0] not in _HOST_DEVICES:
        raise ExchangeError(f"the array is on DLPack device {device}; copy it to the CPU first")


def _newest_capsule(producer: Any) -> Any:
    try:
        return producer.__dlpack__(max_version=(1, 1))
    except TypeError:  # a producer from before versioned DLPack
        return producer.__dlpack__()


def to_numpy(producer: Any) -> Array:
    try:
        capsule = _newest_capsule(producer)
    except BufferError as error:
        raise ExchangeError(f"the array will not export itself by DLPack: {error}") from error
    field = _type_code(capsule)
    code = field.value
    if code in _NAMES:
        field.value = _UNSIGNED
    holder: Any = SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=lambda: CPU)
    try:
        array: Array = np.from_dlpack(holder)
    except (BufferError, RuntimeError) as error:
        raise ExchangeError(f"cannot read this DLPack tensor: {error}") from error
    finally:
        field.value = code
    return array.view(as_dtype(_NAMES[code])) if code in _NAMES else array


def to_capsule(array: Array, *, copy: bool | None, **options: Any) -> Any:
    if any(stride < 0 and n > 1 for stride, n in zip(array.strides, array.shape, strict=True)):
        # DLPack allows negative strides, but PyTorch aborts the process on them.
        if not copy:
            raise ExchangeError("cannot share negative strides by DLPack; export a.dup() instead")
        array, copy = array.copy(), None
    code = _CODES.get(name_of(array.dtype)) if array.dtype.isnative else None
    if code is not None:
        array = array.view(raw_dtype(array.itemsize))
    if array.size == 0 or min(array.strides, default=0) < 0:
        array = np.lib.stride_tricks.as_strided(array, strides=tuple(map(abs, array.strides)))
    try:
        capsule = array.__dlpack__(copy=copy, **options)
    except (BufferError, RuntimeError) as error:
        raise ExchangeError(f"cannot export by DLPack: {error}") from error
    if code is not None:
        _type_code(capsule).value = code
    return capsule
