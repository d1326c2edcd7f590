"""Transposes whose round strides crowd the caches, and which therefore take ways of their own."""

import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from exact_casts import assert_same
from guarded_memory import Placed, extent, noise, region

import ndcore as nd

pytestmark = pytest.mark.once


@pytest.fixture(
    params=[(simd, lowered) for simd in SIMD_LEVELS for lowered in (False, True)], ids=str
)
def settings(request):
    simd, lowered = request.param
    with engine_settings(simd, 2, lowered):
        yield


def fenced(slot, shape, strides, dtype, gap=0):
    length, _ = extent(shape, strides, np.dtype(dtype).itemsize)
    memory = region(slot, length + gap)
    return Placed(memory, len(memory) - length - gap, shape, strides, np.dtype(dtype))


def check_reversed_axes(shape, strides, dtype, result, gap, source_gap=0):
    x = fenced(0, shape, strides, dtype, source_gap).array
    x[...] = noise(x.nbytes, gap).view(dtype).reshape(shape)
    expected = x.T.astype(result, order="C")
    target = fenced(1, expected.shape, expected.strides, expected.dtype, gap)
    target.remember()
    nd.convert(x, range(x.ndim)[::-1], out=target.array)
    assert_same(target.array, expected)
    assert target.guards_are_unchanged()


@pytest.mark.parametrize("item", [1, 2, 4, 8])
@pytest.mark.parametrize("stride", [512, 1024, 2048, 2056, 16384, -16384])
def test_matrices(settings, stride, item):
    for rows, columns, gap in (
        (64, 64, 0),
        (128, 17, 24),
        (131, 512 // item - 1, 8),
        (208, 64, 40),
    ):
        check_reversed_axes((rows, columns), (stride, item), f"u{item}", f"u{item}", gap)


@pytest.mark.parametrize("simd", SIMD_LEVELS[1:])
@pytest.mark.parametrize("item", [1, 2, 4, 8])
@pytest.mark.parametrize("stride", [3072, -4096])
def test_diagonals_at_every_alignment(simd, stride, item):
    """The longest sides have three tiles."""
    lengths = [(512, 512), (520, 584), (1088, 3072), (3064, 1016), (2112, 2056)]
    with engine_settings(simd, 2):
        for gap in range(0, 65, 1 if item == 8 else 8 + item):
            shape = tuple(length // item for length in lengths[gap % len(lengths)])
            x = fenced(0, shape, (stride, item), f"u{item}").array
            if x.nbytes < 2 << 20:
                assert "diagonals" in nd.explain(nd.permute, x, (1, 0))
            check_reversed_axes(shape, (stride, item), x.dtype, x.dtype, gap, 64 - gap)


@pytest.mark.parametrize(("dtype", "result"), [("u1", "u1"), (">i2", "f4"), ("u4", "u2")])
def test_volumes(settings, dtype, result):
    item = int(dtype[-1])
    for depth, width, step in ((64, 256 // item, item), (150, 150, item), (70, 131, -item)):
        check_reversed_axes((depth, 5, width), (16384, width * item, step), dtype, result, 16)
