"""What the steps of the two backends have in common."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from transformers.image_utils import SizeDict

from ndcore._core.dtypes import Array
from ndcore._interop import pillow
from ndcore._models.processors.probing import Step, is_plain, noise, run_checked
from ndcore._ops.converting import convert
from ndcore._ops.padding import pad

EVERY_BYTE = np.arange(256, dtype=np.uint8)
# Smaller, larger, and a tall image, which Pillow 13 resamples in the other order.
_RESIZES = (
    ((37, 53), {"shortest_edge": 17}),
    ((19, 23), {"shortest_edge": 41, "longest_edge": 60}),
    ((90, 24), {"height": 11, "width": 20}),
)


def is_rgb_image(image: Any) -> bool:
    if not pillow.is_image(image):
        return False
    image.load()  # which may change the mode
    return image.mode == "RGB" and "transparency" not in image.info


def may_be_passed_on(options: Mapping[str, Any]) -> bool:
    """Whether an image that was only wrapped, and not copied, could become this call's result."""
    return not options.get("do_rescale") and not options.get("do_normalize")


def rgb_probes() -> list[tuple[Any]]:
    return [(sys.modules["PIL.Image"].fromarray(noise(5, 7, 3)),)]


def read_into(pixels: Array, image: Any) -> None:
    """Copy a Pillow image to an array of shape (height, width, channels), at any strides."""
    start = 0
    for block in pillow.blocks_of(image):
        convert(block, out=pixels[start : start + len(block)])
        start += len(block)


def resize_probes(as_image: Callable[[Array], Any]) -> Iterator[tuple[Any, Any]]:
    for channels in (1, 3):
        for sides, size in _RESIZES:
            yield as_image(noise(channels, *sides)), SizeDict(**size)


def padded(
    processor: Any,
    original: Step,
    as_image: Callable[[Array], Any],
    images: Sequence[Any],
    pad_size: Any,
    *arguments: Any,
    **options: Any,
) -> Any:
    """The step ``pad``. Only zeros with no mask are handled, which is how most classes call it."""

    def theirs(images: Sequence[Any], pad_size: Any) -> Any:
        return original(images, pad_size, *arguments, **options)

    is_usual = not arguments and options.keys() <= {"disable_grouping"}
    is_usual = is_usual and (pad_size is None or (pad_size.height and pad_size.width))
    if not is_usual or not all(is_plain(x, "uint8", "float32") and x.ndim == 3 for x in images):
        return theirs(images, pad_size)

    def probes() -> list[tuple[Any, ...]]:
        ragged = [as_image(noise(3, 4, 7)), as_image(noise(3, 6, 5))]
        return [(ragged, None), (ragged, SizeDict(height=8, width=9))]

    ours = partial(_pad_first, theirs)
    return run_checked(processor, "pad", ours, theirs, probes, images, pad_size)


def _pad_first(original: Step, images: Sequence[Any], pad_size: Any) -> Any:
    """The original then has nothing to add, and still makes its checks."""
    height, width = (
        (max((x.shape[axis] for x in images), default=0) for axis in (1, 2))
        if pad_size is None
        else (pad_size.height, pad_size.width)
    )
    results = []
    for image in images:
        below, right = height - image.shape[1], width - image.shape[2]
        results.append(pad(image, ((0, 0), (0, below), (0, right))) if below or right else image)
    return original(results, pad_size)
