"""A video processor has the steps of ``TorchvisionBackend``, and reads its frames by another."""

from __future__ import annotations

from typing import Any

import torch
from transformers.video_processing_utils import BaseVideoProcessor

from ndcore._models.processors.probing import inherits, is_plain, noise, run_checked
from ndcore._models.processors.torch_steps import TorchSteps, has_rgb_pixels, unshared
from ndcore._ops.converting import convert


class VideoSteps(BaseVideoProcessor, TorchSteps):  # type: ignore[misc]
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
        return list(map(unshared, original(videos), videos))


def _planes(videos: Any) -> list[Any]:
    return [convert(torch.as_tensor(video, device="cpu"), (0, 3, 1, 2)) for video in videos]


def _probes() -> list[tuple[Any]]:
    return [([noise(2, 5, 7, 3), torch.from_numpy(noise(1, 6, 5, 3))],)]
