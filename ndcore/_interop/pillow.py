"""Pillow's images, read where they lie. ``np.asarray`` would copy one twice."""

from __future__ import annotations

import ctypes
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

from ndcore._core.dtypes import Array

# The modes whose pixels Pillow stores as NumPy would show them, but for padding to four bytes.
_CHANNELS = {"L": 1, "P": 1, "RGB": 3, "YCbCr": 3, "HSV": 3, "RGBA": 4, "RGBX": 4, "CMYK": 4}
# Before this release, the export crashed on an image over another's memory, and hid padded rows.
_FIRST_SOUND_RELEASE = 13


class _ArrowArray(ctypes.Structure):
    """The start of the struct of that name in Arrow's C data interface."""

    _fields_ = (
        *(
            (name, ctypes.c_int64)
            for name in ("length", "nulls", "offset", "buffer_count", "parts")
        ),
        ("buffers", ctypes.POINTER(ctypes.c_void_p)),
        ("children", ctypes.POINTER(ctypes.c_void_p)),
    )


def is_image(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def pixels_of(image: Any) -> Array:
    """The values of ``np.asarray(image)``, read-only, and without a copy where Pillow allows."""
    image.load()  # which may change the mode and the size
    release = int(sys.modules["PIL"].__version__.partition(".")[0])
    if release < _FIRST_SOUND_RELEASE or image.mode not in _CHANNELS or 0 in image.size:
        return np.asarray(image)
    try:
        _, capsule = image.__arrow_c_array__()
    except ValueError:  # a large image lies in several blocks
        return np.asarray(image)

    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"arrow_array")
    samples = _ArrowArray.from_address(address)
    if samples.parts:
        samples = _ArrowArray.from_address(samples.children[0])
    interface = {
        "version": 3,
        "typestr": "|u1",
        "shape": (samples.length,),
        "data": (samples.buffers[1] + samples.offset, True),
    }
    flat = np.asarray(SimpleNamespace(__array_interface__=interface, owner=capsule))
    channels = _CHANNELS[image.mode]
    pixels = flat.reshape(image.height, image.width, -1)
    return pixels[..., 0] if channels == 1 else pixels[..., :channels]
