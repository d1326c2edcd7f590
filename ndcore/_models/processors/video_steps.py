"""A video processor has the steps of ``TorchvisionBackend``, and reads its frames by another."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from transformers.video_processing_utils import BaseVideoProcessor

from ndcore._models.processors.common_steps import may_be_passed_on
from ndcore._models.processors.probing import inherits, is_plain, noise, run_checked
from ndcore._models.processors.torch_steps import TorchSteps, has_rgb_pixels
from ndcore._ops.converting import convert


class VideoSteps(BaseVideoProcessor, TorchSteps):  # type: ignore[misc]
    def preprocess(self, *arguments: Any, **options: Any) -> Any:
        result = super().preprocess(*arguments, **options)
        if may_be_passed_on(vars(self) | options):
            result.update({name: _cloned(value) for name, value in result.items()})
        return result

    def _prepare_input_videos(self, videos: Any, *arguments: Any, **options: Any) -> Any:
        step = super()._prepare_input_videos

        def original(videos: Any) -> Any:
            return step(videos, *arguments, **options)

        is_usual = not arguments and options.get("device") is None
        if (
            is_usual
            and inherits(self, VideoSteps, "convert_to_rgb")
            and all(is_plain(x, "uint8") and x.ndim == 4 and has_rgb_pixels(x) for x in videos)
        ):
            return run_checked(self, ("frames", repr(options)), _planes, original, _probes, videos)
        return original(videos)


def _cloned(value: Any) -> Any:
    if type(value) is list:
        return list(map(_cloned, value))
    if type(value) is np.ndarray:
        return value.copy()
    return value.clone() if isinstance(value, torch.Tensor) else value


def _planes(videos: Any) -> list[Any]:
    return [convert(torch.as_tensor(video, device="cpu"), (0, 3, 1, 2)) for video in videos]


def _probes() -> list[tuple[Any]]:
    return [([noise(2, 5, 7, 3), torch.from_numpy(noise(1, 6, 5, 3))],)]
