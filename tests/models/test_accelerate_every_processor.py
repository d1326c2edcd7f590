"""``accelerate`` on each image and video processor that transformers can make with no download."""

import re

import numpy as np
import pytest
from plain_resizing import noise
from processor_results import assert_same_outcome, photo

import ndcore as nd

pytestmark = pytest.mark.once

transformers = pytest.importorskip("transformers", minversion="5.4")

# What some classes need in a call, by the start of their names.
SETTINGS = {
    "ImageGPT": {"clusters": np.linspace(-1, 1, 12).reshape(4, 3)},
    "LayoutLM": {"apply_ocr": False},
    "VitMatte": {"trimaps": [photo(75, 110, "L"), photo(120, 67, "L")]},
    "VitPose": {"boxes": [[[5, 6, 30, 40]], [[0, 0, 20, 50]]]},
}


def made(name):
    try:
        return getattr(transformers, name)()
    except Exception:  # it needs a download, a setting or another package
        return None


@pytest.mark.parametrize(
    ("suffix", "least"),
    [("ImageProcessor", 100), ("ImageProcessorPil", 80), ("VideoProcessor", 20)],
)
def test_none_gives_another_result(monkeypatch, suffix, least):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    if suffix != "ImageProcessorPil":
        pytest.importorskip("torchvision")
    inputs = [photo(75, 110), photo(120, 67, seed=1)]
    if suffix == "VideoProcessor":
        inputs = [noise(4, 75, 110, 3)]
    compared, failures = 0, {}
    for name in filter(re.compile(rf"(?!Auto|Base)\w+{suffix}").fullmatch, dir(transformers)):
        if (original := made(name)) is None:
            continue
        settings = {"do_sample_frames": False} if suffix == "VideoProcessor" else {}
        settings |= next((each for start, each in SETTINGS.items() if name.startswith(start)), {})
        try:
            compared += assert_same_outcome(nd.accelerate(original), original, inputs, **settings)
        except AssertionError as error:
            failures[name] = str(error)[:200]
    assert not failures
    assert compared >= least
