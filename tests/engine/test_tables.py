"""The kernels that look bytes and words up in a table, at every level."""

from itertools import product

import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from exact_casts import assert_same

import ndcore as nd

pytestmark = pytest.mark.once

BYTES = np.arange(256, dtype="f4")
MEANS = np.float32([[0.485], [0.456], [0], [0.5]])
DEVIATIONS = np.float32([[0.229], [0.224], [1], [0.5]])

# AVX2 computes the entries of these tables instead of looking them up.
FORMULAS = {
    "fractions": (BYTES / np.float32(255) - MEANS) / DEVIATIONS,
    "bytes": (BYTES - 255 * MEANS) / (255 * DEVIATIONS),
}


@pytest.fixture(params=SIMD_LEVELS, autouse=True)
def level(request):
    with engine_settings(request.param):
        yield


def every_byte(channels):
    """Pixels in which each channel takes all 256 values, in an order of its own."""
    values = np.tile(np.arange(256, dtype="u1"), (channels, 2))
    shuffled = np.random.default_rng(channels).permuted(values, axis=1)
    return shuffled.T.reshape(8, 64, channels).copy()


def check_every_form(table):
    channels = len(table)
    pixels = every_byte(channels)
    planes = pixels.transpose(2, 0, 1).copy().transpose(1, 2, 0)
    for x, axes in product([pixels, planes, pixels[:, ::-1]], [(0, 1, 2), (2, 0, 1)]):
        expected = table[np.arange(channels), x].transpose(axes)
        assert_same(nd.convert(x, axes, table=table, along=2), expected)


@pytest.mark.parametrize("formula", FORMULAS)
def test_tables_that_follow_a_formula(formula):
    for channels in (1, 2, 3, 4):
        check_every_form(FORMULAS[formula][:channels])


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_table_that_leaves_its_formula_in_one_bit(formula):
    x = every_byte(3)
    for entry in range(256):
        table = FORMULAS[formula][:3].copy()
        table.view("u4")[entry % 3, entry] ^= 1
        expected = table[np.arange(3), x].transpose(2, 0, 1)
        assert_same(nd.convert(x, (2, 0, 1), table=table, along=2), expected)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8"])
def test_tables_of_random_entries(dtype):
    rng = np.random.default_rng(0)
    for channels in (1, 2, 3, 4):
        check_every_form(rng.integers(np.iinfo(dtype).max, size=(channels, 256), dtype=dtype))


@pytest.mark.parametrize("dtype", ["<u2", ">u2"])
def test_indices_of_two_different_bytes(dtype):
    indices = np.arange(1, 65536, 61).astype(dtype)
    table = np.arange(65536, dtype="i4")
    for x in (indices, indices[::3], indices[:3]):
        assert_same(nd.convert(x, table=table), x.astype("i4"))
