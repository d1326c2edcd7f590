"""The step ``patchify``, which is a class's own but takes most of the time of Qwen2-VL's kind."""

from __future__ import annotations

from typing import Any

import numpy as np

from ndcore._interop import pytorch
from ndcore._models.processors.probing import Step, is_plain, noise, run_checked
from ndcore._ops.rearranging import rearrange

_SETTINGS = ("patch_size", "merge_size", "temporal_patch_size")
_PATTERN = "... c (h m p) (w n q) -> ... (h w m n) (c t p q)"


def patchify(processor: Any, original: Step, *arguments: Any, **settings: Any) -> Any:
    """Many classes have a method of this name. The probe tells which of them cut in this order."""
    is_known = len(arguments) == 1 and settings.keys() == set(_SETTINGS)
    if not is_known or not is_plain(arguments[0], "float32"):
        return original(processor, *arguments, **settings)
    (images,), (side, merge, frames) = arguments, (settings[name] for name in _SETTINGS)

    def ours(images: Any) -> tuple[Any, int, int]:
        patches = rearrange(images, _PATTERN, p=side, q=side, m=merge, n=merge, t=frames)
        return patches, images.shape[-2] // side, images.shape[-1] // side

    def theirs(images: Any) -> Any:
        return original(processor, images, **settings)

    def probes() -> list[tuple[Any]]:
        shape = (3, 2 * merge * side, 3 * merge * side)
        batches = [noise(*[n] * (images.ndim - 3), *shape).astype(np.float32) for n in (1, 3)]
        return [(x if isinstance(images, np.ndarray) else pytorch.from_numpy(x),) for x in batches]

    key = ("patchify", type(images), images.ndim, side, merge, frames)
    return run_checked(processor, key, ours, theirs, probes, images)
