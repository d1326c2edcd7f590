"""The steps that read integers: gather, repeat, and a copy through a table."""

import numpy as np
import pytest
from exact_casts import assert_same
from peak_memory import peak_bytes

import ndcore as nd


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("shape", [(5,), (300, 7), (40, 50, 3)])
def test_both_bytes_of_a_tables_index_count(order, shape):
    random = np.random.default_rng(0)
    x = random.integers(0, 2**16, shape).astype(f"{order}u2")
    table = random.permutation(2**16).astype("i4")
    assert_same(nd.convert(x, table=table), table[x])
    assert_same(nd.convert(x.T, table=table), table[x.T])


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", ">i2", "i4", "u4", ">i8", "u8"])
@pytest.mark.parametrize("length", [5, 3000])
def test_counts_of_every_integer_type(dtype, length):
    x = np.arange(length, dtype="f4")
    counts = np.random.default_rng(0).integers(0, 128, 2 * length).astype(dtype)[::2]
    assert_same(nd.repeat(x, counts), np.repeat(x, counts.astype("i8")))


@pytest.mark.parametrize("length", [5, 3000])
@pytest.mark.parametrize(("dtype", "count"), [("i1", -1), ("i4", -1), ("u8", 2**63)])
def test_a_count_that_is_negative_or_too_large(dtype, count, length):
    counts = np.ones(length, dtype)
    counts[3] = count
    with pytest.raises(nd.ArgumentError, match="at least 0, and fit 63 bits"):
        nd.repeat(np.arange(length), counts)


def test_counts_whose_sum_wraps_round():
    with pytest.raises(nd.NdcoreError):
        nd.repeat(np.arange(5), np.array([2**62] * 4 + [3]))


@pytest.mark.once
@pytest.mark.parametrize("dtype", ["?", "u1", "i4", ">i8"])
def test_repeat_takes_8_bytes_for_each_count(dtype):
    x, counts = np.zeros(500_000, "u1"), np.ones(500_000, dtype)
    assert peak_bytes(nd.repeat, x, counts, out=np.empty_like(x)) < 8.5 * counts.size


@pytest.mark.parametrize("width", [3, 5, 12, 16, 17, 32, 33, 63])
def test_gathering_many_short_rows(width):
    random = np.random.default_rng(width)
    x, indices = random.integers(0, 256, (50, width), "u1"), random.integers(-50, 50, 5000)
    assert_same(nd.gather(x, indices, 0), x[indices])
    assert_same(nd.gather(x[::-1], indices.astype("i2"), 0), x[::-1][indices])
    indices[-1] = 50
    with pytest.raises(nd.BoundsError, match="index 50"):
        nd.gather(x, indices, 0)


@pytest.mark.parametrize("dtype", ["u1", "i2", ">f4", "f8", "c16"])
@pytest.mark.parametrize("counts", [[9, 10], [0, 40, 1], [30, 0], [9] * 8, [9] * 9])
def test_repeating_the_few_columns_of_many_rows(dtype, counts):
    x = np.arange(2 * 3000 * len(counts)).astype(dtype).reshape(2, 3000, -1)[:, :0:-1]
    expected = np.repeat(x, counts, 2)
    assert_same(nd.repeat(x, counts, 2), expected.astype(expected.dtype.newbyteorder("=")))


@pytest.mark.parametrize(("dtype", "result"), [(">f2", "f2"), ("i4", ">i4"), (">f8", ">f8")])
@pytest.mark.parametrize("count", [1, 9, 5000])
def test_gathering_rows_that_are_converted(dtype, result, count):
    x = np.arange(50 * 6).astype(dtype).reshape(50, 2, 3)
    indices = np.random.default_rng(0).integers(-50, 50, count)
    out = np.zeros((count, 2, 3), result)
    assert_same(nd.gather(x, indices, out=out), x[indices].astype(result))


@pytest.mark.parametrize("width", [1, 31, 32, 100, 384, 1023, 1024, 1500])
@pytest.mark.parametrize("rows", [3, 40])
def test_a_few_rows_gathered_and_repeated(width, rows):
    random = np.random.default_rng(width)
    x = random.integers(0, 256, (2, rows, width), "u1")
    indices, counts = random.integers(-rows, rows, 2 * rows), random.integers(0, 5, rows)
    assert_same(nd.gather(x, indices, 1), x[:, indices])
    assert_same(nd.gather(x, indices.reshape(2, -1).T, 1), x[:, indices.reshape(2, -1).T])
    assert_same(nd.repeat(x, counts, 1), x.repeat(counts, 1))
    assert_same(nd.repeat(x[0], 3, 0), x[0].repeat(3, 0))
    out = np.zeros((2, 2 * rows, width + 1), "u1")
    assert_same(nd.gather(x, indices, 1, out=out[..., 1:]), x[:, indices])
    assert not out[..., 0].any()
