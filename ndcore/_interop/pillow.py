"""Pillow's images, read where they lie. ``np.asarray`` would copy one twice.

Pillow keeps an image of over 16 MB in several blocks, and exports no such image by any protocol.
But ``Image.getim`` gives its C struct, which lists the address of each row.
"""

from __future__ import annotations

import ctypes
import sys
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

from ndcore._core.dtypes import Array

_MOST_BLOCKS = 2048  # the engine holds this many arrays of a list at once
_CAPSULE_NAME = b"Pillow Imaging"
_is_capsule, _pointer_in = (
    ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))
    for name, result in [
        ("PyCapsule_IsValid", ctypes.c_int),
        ("PyCapsule_GetPointer", ctypes.c_void_p),
    ]
)


class _Imaging(ctypes.Structure):
    """The start of an image's struct, from Pillow 12 on."""

    _fields_ = (
        *((name, ctypes.c_int) for name in ("mode", "type", "depth", "bands", "width", "height")),
        *(
            (name, ctypes.c_void_p)
            for name in ("palette", "byte_rows", "word_rows", "rows", "block", "blocks")
        ),
        ("pixel_bytes", ctypes.c_int),
        ("row_bytes", ctypes.c_int),
    )


def is_image(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def blocks_of(image: Any) -> tuple[Array, ...]:
    """Read-only arrays that make up ``np.asarray(image)`` when joined along their first axis."""
    image.load()  # which may change the mode and the size
    width, height = image.size
    if not width or not height or image.mode == "LAB":  # whose colours Pillow stores with a bias
        return (np.asarray(image),)
    mode = sys.modules["PIL.ImageMode"].getmode(image.mode)
    bands = len(mode.bands)
    pixel_bytes = 4 if bands > 1 else int(mode.typestr[2:])
    owner = image.im
    rows = _row_addresses(image, bands, pixel_bytes)
    if rows is None:
        return (np.asarray(image),)

    gaps = rows[1:] - rows[:-1]
    pitch = int(gaps[0]) if height > 1 else 0
    starts = ((gaps != pitch).nonzero()[0] + 1).tolist()
    if len(starts) >= _MOST_BLOCKS:
        return (np.asarray(image),)
    rank = 3 if bands > 1 else 2
    # Two bands lie in the first and the last byte of a pixel.
    strides = (pitch, pixel_bytes, 3 if bands == 2 else 1)[:rank]
    return tuple(
        _array_at(
            int(rows[start]), (stop - start, width, bands)[:rank], strides, mode.typestr, owner
        )
        for start, stop in pairwise([0, *starts, height])
    )


def _row_addresses(image: Any, bands: int, pixel_bytes: int) -> Array | None:
    """None for a release whose struct has another layout, which these checks then reveal."""
    capsule = image.getim()
    if not _is_capsule(capsule, _CAPSULE_NAME):
        return None
    struct = _Imaging.from_address(_pointer_in(capsule, _CAPSULE_NAME))
    width, height = image.size
    found = (struct.bands, struct.width, struct.height, struct.pixel_bytes, struct.row_bytes)
    if found != (bands, width, height, pixel_bytes, width * pixel_bytes):
        return None
    if not struct.rows or struct.rows != (struct.byte_rows or struct.word_rows or struct.rows):
        return None
    return np.frombuffer(ctypes.string_at(struct.rows, 8 * height), np.int64)


def _array_at(
    address: int, shape: tuple[int, ...], strides: tuple[int, ...], typestr: str, owner: object
) -> Array:
    interface = {
        "version": 3,
        "typestr": typestr,
        "shape": shape,
        "strides": strides,
        "data": (address, True),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
