"""The shared steps of transformers' ``PilBackend``, whose images are arrays with channels first.

Most are views of interleaved pixels. The steps keep that layout, as the originals do, because the
order in which a later step adds floats depends on it.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import Any, Literal

import numpy as np
from PIL import Image
from transformers.image_processing_backends import PilBackend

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
    agree,
    inherits,
    is_plain,
    noise,
    remembered,
    run_checked,
)
from ndcore._ops.converting import convert
from ndcore._ops.resizing import resize

_TALLEST = 100  # beyond this ratio of height to width, some releases of Pillow change their order


class PilSteps(PilBackend):  # type: ignore[misc]
    def process_image(self, image: Any, *arguments: Any, **options: Any) -> Any:
        step = super().process_image

        def original(image: Any) -> Any:
            return step(image, *arguments, **options)

        if not arguments and is_rgb_image(image) and inherits(self, PilSteps, "convert_to_rgb"):
            key = ("image", bool(options.get("do_convert_rgb")), options.get("input_data_format"))
            return run_checked(self, key, _read_image, original, rgb_probes, image)
        result = original(image)
        if isinstance(image, Image.Image) or not may_be_passed_on(options):
            return result
        return result.copy("K") if np.may_share_memory(result, image) else result

    def resize(
        self, image: Any, size: Any, resample: Any = None, reducing_gap: Any = None, **options: Any
    ) -> Any:
        original = partial(super().resize, resample=resample, reducing_gap=reducing_gap, **options)
        # Pillow would take the last of two or four channels for alpha.
        is_usual = _is_image(image, "uint8") and len(image) in (1, 3) and reducing_gap is None
        if not is_usual or image.shape[1] > _TALLEST * image.shape[2]:
            return original(image, size)
        key, probes = repr((resample, options)), partial(resize_probes, np.asarray)
        newest = partial(_resize, original, None)
        is_newest = remembered(self, ("order", key), lambda: agree(newest, original, probes))
        ours = newest if is_newest else partial(_resize, original, "width")
        return run_checked(self, ("resize", key), ours, original, probes, image, size)

    def rescale(self, image: Any, scale: Any, **options: Any) -> Any:
        original = partial(super().rescale, scale=scale, **options)
        if not _is_image(image, "uint8") or not isinstance(scale, int | float):
            return original(image)
        key = ("rescale", repr((scale, options)))
        table = remembered(self, ("table", key), lambda: original(EVERY_BYTE[None, None]).ravel())
        ours = partial(_look_up, table)
        return run_checked(self, key, ours, original, lambda: [(_pixel_probe(3),)], image)

    def normalize(self, image: Any, mean: Any, std: Any, **options: Any) -> Any:
        original = partial(super().normalize, mean=mean, std=std, **options)
        if not _is_image(image, "float32") or not _is_interleaved(image):
            return original(image)

        def probes() -> list[tuple[Array]]:
            return [(_pixel_probe(len(image)) / np.float32(255),)]

        # A wrong number of means fails the probe, and then the original says so.
        counts = [len(each) if isinstance(each, Collection) else None for each in (mean, std)]
        key = ("normalize", len(image), repr((counts, options)))
        return run_checked(self, key, partial(_normalize, mean, std), original, probes, image)

    def pad(self, images: Any, pad_size: Any = None, *arguments: Any, **options: Any) -> Any:
        return padded(self, super().pad, np.asarray, images, pad_size, *arguments, **options)


class _Listener(Image.Image):  # type: ignore[misc]
    """Stands in for an image, to hear which size and filter the original step asks Pillow for."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape, self.ndim, self._size = shape, len(shape), (shape[2], shape[1])

    def resize(self, size: Any, resample: Any = None, *_: Any, **__: Any) -> Any:
        self.new_size, self.resample = size[::-1], resample
        return np.zeros((1, 1), np.uint8)


def _is_image(image: Any, dtype: str) -> bool:
    return type(image) is np.ndarray and is_plain(image, dtype) and image.ndim == 3


def _is_interleaved(image: Array) -> bool:
    return abs(image.strides[0]) < abs(image.strides[2])


def _pixel_probe(channels: int) -> Array:
    return noise(5, 7, channels).transpose(2, 0, 1)


def _read_image(image: Any) -> Array:
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    read_into(pixels, image)
    return pixels.transpose(2, 0, 1)


def _resize(original: Step, first: Literal["width"] | None, image: Array, size: Any) -> Array:
    listener = _Listener(image.shape)
    original(listener, size)
    pixels = resize(image.transpose(1, 2, 0), listener.new_size, listener.resample, first=first)
    return pixels.transpose(2, 0, 1)


def _look_up(table: Array, image: Array) -> Array:
    if _is_interleaved(image):
        return convert(image, (1, 2, 0), table=table).transpose(2, 0, 1)
    return convert(image, table=table)


def _normalize(mean: Any, std: Any, image: Array) -> Array:
    """Floats can have no table. But NumPy is many times as fast along a row as along a pixel."""
    channels, height, width = image.shape
    means, deviations = (
        np.broadcast_to(np.array(each, np.float32), (width, channels)).ravel()
        for each in (mean, std)
    )
    rows: Array = image.transpose(1, 2, 0).reshape(height, width * channels) - means
    rows /= deviations
    return rows.reshape(height, width, channels).transpose(2, 0, 1)
