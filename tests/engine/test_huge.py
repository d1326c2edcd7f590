"""Arrays of more than 2^32 elements. These need about 14 GB."""

import numpy as np
import pytest

import ndcore as nd

pytestmark = pytest.mark.slow

ROWS, COLUMNS = 65_600, 65_537
PERIOD = 251


@pytest.fixture(scope="module")
def huge():
    """Element k is k % 251."""
    pattern = np.arange(PERIOD, dtype="u1")
    x = np.tile(pattern, ROWS * COLUMNS // PERIOD + 1)[: ROWS * COLUMNS]
    assert x.size > 2**32
    return x


def assert_equal_in_parts(got, expected):
    assert got.shape == expected.shape
    step = max(1, len(got) // 64)
    for start in range(0, len(got), step):
        assert np.array_equal(got[start : start + step], expected[start : start + step])


def test_copy(huge):
    assert_equal_in_parts(nd.linear_copy(huge), huge)
    assert_equal_in_parts(nd.reverse(huge), huge[::-1])


def test_permute(huge):
    result = nd.permute(huge.reshape(ROWS, COLUMNS), (1, 0))
    first_column = (np.arange(ROWS) * COLUMNS % PERIOD).astype("u2")
    rows = [((first_column + k) % PERIOD).astype("u1") for k in range(PERIOD)]
    assert all(np.array_equal(result[k], rows[k % PERIOD]) for k in range(COLUMNS))


def test_split_channels(huge):
    pairs = huge.reshape(-1, 2)
    for got, expected in zip(nd.transpose(pairs), pairs.T, strict=True):
        assert_equal_in_parts(got, expected)


def test_cast(huge):
    assert_equal_in_parts(nd.cast(huge, "int16"), huge)


def test_concat(huge):
    result = nd.concat([huge, huge[:1000]])
    assert_equal_in_parts(result[: huge.size], huge)
    assert np.array_equal(result[huge.size :], huge[:1000])


def test_gather(huge):
    indices = np.array([0, 2**31, 2**32, 2**32 + 5, -1])
    assert np.array_equal(nd.gather(huge, indices), indices % huge.size % PERIOD)
    matrix = huge.reshape(ROWS, COLUMNS)
    assert_equal_in_parts(nd.gather(matrix, np.arange(ROWS)[::-1]), matrix[::-1])


def test_elements(huge):
    a = nd.asarray(huge)
    assert a.e(2**32 + 7) == (2**32 + 7) % PERIOD
    assert a.e(np.array([2**32 + 9])).tolist() == [(2**32 + 9) % PERIOD]
