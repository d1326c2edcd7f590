"""The shared steps of transformers' ``TorchvisionBackend``, whose images are planes of tensors."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch
from transformers.image_processing_backends import TorchvisionBackend

from ndcore._core.dtypes import Array
from ndcore._models.processors.common_steps import (
    EVERY_BYTE,
    is_rgb_image,
    may_be_passed_on,
    padded,
    read_into,
    resize_probes,
    rgb_probes,
)
from ndcore._models.processors.probing import (
    Step,
    inherits,
    is_plain,
    noise,
    remembered,
    run_checked,
)
from ndcore._ops.converting import convert
from ndcore._ops.resizing import Filter, resize

# By Pillow's constant, or by the value of torchvision's. To transformers, Pillow's nearest filter
# means torchvision's "nearest-exact", which we do not have.
_FILTERS: dict[object, Filter] = {None: "bilinear", 1: "lanczos", 2: "bilinear", 3: "bicubic"}
_FILTERS |= {name: name for name in _FILTERS.values()}


class TorchSteps(TorchvisionBackend):  # type: ignore[misc]
    def process_image(
        self,
        image: Any,
        do_convert_rgb: bool | None = None,
        input_data_format: Any = None,
        device: Any = None,
        **options: Any,
    ) -> Any:
        original = partial(
            super().process_image,
            do_convert_rgb=do_convert_rgb,
            input_data_format=input_data_format,
            device=device,
            **options,
        )
        is_for_cpu = device is None or str(device) == "cpu"
        if is_for_cpu and inherits(self, TorchSteps, "convert_to_rgb"):
            key = (bool(do_convert_rgb), input_data_format)
            if is_rgb_image(image):
                return run_checked(self, ("image", key), _read_image, original, rgb_probes, image)
            if is_plain(image, "uint8") and image.ndim == 3 and has_rgb_pixels(image):
                return run_checked(self, ("pixels", key), _planes, original, _pixel_probes, image)
        result = original(image)
        return _unshared(result, image) if may_be_passed_on(options) else result

    def resize(
        self, image: Any, size: Any, resample: Any = None, antialias: bool = True, **options: Any
    ) -> Any:
        original = partial(super().resize, resample=resample, antialias=antialias, **options)
        name = _FILTERS.get(getattr(resample, "value", resample))
        # With channels last in memory, PyTorch's own resize is about as quick as ours.
        if name is None or not antialias or not _are_bytes(image) or not _is_in_c_order(image):
            return original(image, size)
        ours, probes = partial(_resize, original, name), partial(resize_probes, torch.from_numpy)
        key = ("resize", repr((resample, options)))
        return run_checked(self, key, ours, original, probes, image, size)

    def rescale_and_normalize(self, images: Any, *settings: Any, **named: Any) -> Any:
        step = super().rescale_and_normalize

        def original(images: Any) -> Any:
            return step(images, *settings, **named)

        # A class's own step may not treat each value alone, and then no table can stand for it.
        if not _are_bytes(images) or not inherits(self, TorchSteps, "rescale", "normalize"):
            return original(images)
        channels = images.shape[-3]
        # A factor of 1 equals one of 1.0, but gives another dtype.
        typed = [(each, type(each)) for each in (*settings, *named.values())]
        key = ("table", channels, torch.get_default_dtype(), *named, *typed)
        table = remembered(self, key, partial(_table, original, channels))
        if table is None:
            return original(images)

        def probes() -> list[tuple[Any]]:
            return [(torch.from_numpy(noise(2, channels, 5, 7)),)]

        ours = partial(_look_up, table, original)
        return run_checked(self, ("lookup", key), ours, original, probes, images)

    def pad(self, images: Any, pad_size: Any = None, *arguments: Any, **options: Any) -> Any:
        return padded(self, super().pad, torch.from_numpy, images, pad_size, *arguments, **options)


def has_rgb_pixels(array: Any) -> bool:
    """Whether the last of three axes, and not the first, holds three channels."""
    return bool(array.shape[-1] == 3 and array.shape[-3] > 4)


def _unshared(result: Any, source: Any) -> Any:
    """A copy of the result, if it lies in the caller's memory."""
    if torch.compiler.is_compiling() or not isinstance(source, np.ndarray | torch.Tensor):
        return result
    start = source.ctypes.data if isinstance(source, np.ndarray) else source.data_ptr()
    return result.clone() if result.is_cpu and result.data_ptr() == start else result


def _read_image(image: Any) -> Any:
    planes = np.empty((3, image.height, image.width), np.uint8)
    read_into(planes.transpose(1, 2, 0), image)
    return torch.from_numpy(planes)


def _planes(pixels: Any) -> Any:
    return convert(torch.as_tensor(pixels, device="cpu"), (2, 0, 1))


def _pixel_probes() -> list[tuple[Any]]:
    return [(noise(5, 7, 3),), (torch.from_numpy(noise(5, 7, 3)),)]


def _are_bytes(images: Any) -> bool:
    return isinstance(images, torch.Tensor) and is_plain(images, "uint8") and images.ndim >= 3


def _is_in_c_order(images: Any) -> bool:
    """PyTorch's results keep the order of its inputs, and later steps may rely on it."""
    strides = [step for step, n in zip(images.stride(), images.shape, strict=True) if n > 1]
    return strides == sorted(strides, reverse=True)


def _look_up(table: Array, original: Step, images: Any) -> Any:
    if _is_in_c_order(images):
        return convert(images, table=table, along=-3)
    if _is_in_c_order(pixels := images.movedim(-3, -1)):
        return convert(pixels, table=table, along=-1).movedim(-1, -3)
    return original(images)


def _resize(original: Step, name: Filter, image: Any, size: Any) -> Any:
    # The original's result for a batch of no images has the size that its rules choose.
    old = image.shape[-2:]
    new = original(image.new_empty((0, 1, *old)), size).shape[-2:]
    if new == old or 1 in new or 1 in old:  # PyTorch has other arithmetic for a side of 1
        return original(image, size)
    return resize(image, tuple(new), name, like="torch", axes=(-2, -1))


def _table(original: Step, channels: int) -> Array | None:
    """None if the step changes the number of channels, or does nothing."""
    planes = torch.from_numpy(np.tile(EVERY_BYTE, (1, channels, 1, 1)))
    results = original(planes)
    if results.shape != planes.shape or results.dtype != torch.float32:
        return None
    table: Array = results[0, :, 0].numpy()
    return table
