"""``resize`` like torchvision and OpenCV, against those libraries and against their rules."""

import platform
from random import Random

import numpy as np
import pytest
from engine_settings import engine_settings
from exact_casts import assert_same
from plain_resizing import FILTERS_OF, assert_resizes_into_out, noise, plain_resize, settings_for
from random_inputs import Draw

import ndcore as nd

on_x86 = pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="these libraries differ on Arm"
)


def random_sides(random, least=1):
    """Old ones and new ones, often unchanged or in a whole ratio."""
    top = random.choice((5, 7, 9))
    old, new = ([int(2 ** random.uniform(least - 1, top)) for _ in range(2)] for _ in range(2))
    for k in range(2):
        old[k] = random.choice((new[k], 2 * new[k], 3 * new[k], *[old[k]] * 12))
    return ((2 * new[0], 2 * new[1]) if random.random() < 0.1 else tuple(old)), tuple(new)


@on_x86
@pytest.mark.parametrize("name", FILTERS_OF["torch"])
def test_torchvision(name):
    torch = pytest.importorskip("torch")
    functional = pytest.importorskip("torchvision.transforms.v2.functional")
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        pytest.skip("torchvision resizes in floats on this CPU")
    mode = functional.InterpolationMode[name.upper()]
    for seed in range(80):
        random = Random(seed)
        old, new = random_sides(random, least=2)  # PyTorch itself is wrong for a width of 1
        image = torch.from_numpy(noise(*old, random.choice((1, 3, 3, 4, 5)), seed=seed))
        image = image.permute(2, 0, 1).contiguous() if seed % 3 else image.permute(2, 0, 1)
        result = nd.resize(image, new, mode, like="torch", axes=(1, 2))
        assert torch.equal(result, functional.resize(image, new, mode)), seed


@on_x86
@pytest.mark.parametrize("name", FILTERS_OF["opencv"])
def test_opencv(name):
    cv2 = pytest.importorskip("cv2")
    flag = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR}[name]
    for seed in range(200):
        random = Random(seed)
        old, new = random_sides(random)
        image = noise(*old, *random.choice([(), (2,), (3,), (3,), (4,), (5,)]), seed=seed)
        expected = cv2.resize(image, new[::-1], interpolation=flag)
        assert np.array_equal(nd.resize(image, new, name, like="opencv", axes=(0, 1)), expected), (
            seed
        )


@pytest.mark.parametrize("like", ["torch", "opencv"])
def test_any_layout_at_every_level(backend, like):
    """Both sides lie at random strides, often against an unreadable page."""
    for seed in range(150):
        draw = Draw(2 * seed)
        (old, new), channels = random_sides(draw), draw.choice((1, 2, 3, 3, 3, 4, 5))
        if max(*old, *new) < 64 and draw.chance(0.2):
            channels = draw.choice((17, 70))
        shape, axes = draw.choice(
            [((*old, channels), (0, 1))] * 3
            + [((channels, *old), (1, 2)), ((2, *old, channels), (1, 2))]
        )
        image = draw.place(noise(*shape, seed=seed))
        name = draw.choice(("bilinear", *FILTERS_OF[like]))
        expected = plain_resize(image, new, name, like=like, axes=axes)
        assert_resizes_into_out(
            expected, draw, seed, backend, image, new, name, like=like, axes=axes
        )


@pytest.mark.parametrize("like", FILTERS_OF)
@pytest.mark.parametrize("dtype", ["?", "i2", ">i4", "f4", "i8", "c16", "U3"])
def test_masks_of_any_dtype(backend, like, dtype):
    masks = (noise(2, 90, 70) % 21).astype(dtype)
    for size in [(40, 33), (130, 200)]:
        expected = plain_resize(masks, size, "nearest", like=like, axes=(1, 2))
        expected = expected.astype(masks.dtype.newbyteorder("="))
        for settings in settings_for(backend):
            with engine_settings(**settings):
                assert_same(nd.resize(masks, size, "nearest", like=like, axes=(1, 2)), expected)
