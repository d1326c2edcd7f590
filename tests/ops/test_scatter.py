"""What the op table leaves out of scattering: updates in place, duplicates, and bad indices."""

import tracemalloc

import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from exact_casts import assert_same
from op_table.indexing_rows import by_coordinates, by_slices

import ndcore as nd

RECORD_WITH_HOLES = np.dtype("u1,f8", align=True)


def each_way(x, rows, updates, **keywords):
    """The calls that all replace the same rows of a matrix."""
    return [
        lambda: nd.scatter(x, rows, updates, **keywords),
        lambda: nd.scatter_nd(x, rows[:, None], updates, **keywords),
        lambda: nd.scatter_along_axis(x, rows[:, None], updates, 0, **keywords),
    ]


def peak_bytes(function):
    function()  # so that planning is not counted
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [">i2", "c16", RECORD_WITH_HOLES], ids=str)
@pytest.mark.parametrize("order", ["C", "F"])
def test_an_update_in_place_takes_no_copy(dtype, order):
    cache, rows = np.zeros((2, 2048, 128), dtype, order), np.array([7, -1])
    updates = np.ones((2, 128), dtype)
    calls = each_way(cache[1], rows, updates, out=cache[1])
    calls.append(lambda: nd.execute("scatter_upd", [cache[1], rows, updates], inplace=True))
    for call in calls:
        cache[...] = np.zeros((), dtype)
        assert peak_bytes(call) < cache[1].nbytes / 8
        assert (cache[1, rows] == updates).all()
        assert np.count_nonzero(cache) == updates.size


def test_a_memory_map_is_updated_in_place(tmp_path):
    table = np.memmap(tmp_path / "table", "f4", "w+", shape=(4096, 64))
    assert peak_bytes(lambda: nd.scatter(table, [5], 1, out=table)) < table.nbytes / 8
    assert table.sum() == table[5].sum() == 64


def test_updates_and_indices_may_lie_in_the_array_that_is_written():
    x = np.array([2, 0, 3, 1])
    assert nd.scatter(x, x, x[::-1], out=x).tolist() == [3, 2, 1, 0]
    square = np.arange(9).reshape(3, 3)
    nd.scatter(square.T, [0], -1, out=square)
    assert square.tolist() == [[-1, -1, -1], [1, 4, 7], [2, 5, 8]]


@pytest.mark.parametrize("dtype", ["i1", "i4", ">i8", "i8", "u8"])
@pytest.mark.parametrize("count", [1, 70_000])
def test_a_bad_last_index_is_named_and_nothing_is_written(dtype, count):
    x, rows = np.arange(200.0).reshape(100, 2), np.zeros(count, dtype)
    rows[-1] = 100
    for out in (None, x, np.ones_like(x)):
        before = None if out is None else out.copy()
        for call in each_way(x, rows, -1, out=out):
            with pytest.raises(nd.BoundsError, match="index 100 is out of range for length 100"):
                call()
        assert out is None or (out == before).all()
    out = np.ones((count, 2))
    with pytest.raises(nd.BoundsError, match="index 100 is out of range"):
        nd.take_along_axis(x, rows[:, None], 0, out=out)
    assert (out == 1).all()


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("width", [1, 3, 4, 300])
def test_the_last_of_equal_indices_wins_at_any_thread_count(threads, width):
    generator = np.random.default_rng(width)
    x = np.zeros((3, 2000, width), "i4")
    rows = generator.integers(-2000, 2000, (40, 90))[::-1].T
    updates = generator.integers(1, 2**31, (3, 90, 40, width), "i4")[:, ::-1]
    pairs = np.stack([rows % 3, rows], -1)
    with engine_settings(threads=threads, lowered=True):
        assert_same(nd.scatter(x[0], rows, updates[0]), by_slices(x[0], rows, updates[0]))
        assert_same(nd.scatter(x, rows, updates, 1), by_slices(x, rows, updates, 1))
        assert_same(nd.scatter_nd(x, pairs, updates[0]), by_coordinates(x, pairs, updates[0]))


def test_a_few_equal_indices_on_a_short_last_axis():
    x, updates = np.zeros((50, 4), "u1"), np.arange(150, dtype="u1").reshape(50, 3)
    columns = np.array([3, 0, -1])
    assert_same(nd.scatter(x, columns, updates, 1), by_slices(x, columns, updates, 1))
    assert_same(nd.take_along_axis(updates, columns[None] % 3), updates[:, columns % 3])
    with pytest.raises(nd.BoundsError, match="index 3 is out of range"):
        nd.take_along_axis(updates, columns[None])


@pytest.mark.once
@pytest.mark.parametrize("simd", SIMD_LEVELS)
def test_items_of_every_size(simd):
    generator = np.random.default_rng(0)
    order = generator.permutation(23)
    with engine_settings(simd):
        for size in (*range(1, 70), 128, 383, 384, 1000):
            x = generator.integers(0, 256, (23, size), "u1").view(f"V{size}")[:, 0]
            for indices in (order, order.repeat(2)[::2]):
                assert_same(nd.take_along_axis(x, indices), x[order])
                assert_same(nd.scatter(np.zeros_like(x), indices, x[order]), x)


def test_updates_are_broadcast_and_cast_as_in_an_assignment():
    for x, updates in [
        (np.zeros((3, 2), "i2"), [[[1.9, -2.9]]]),
        (np.zeros((3, 2), "c8"), np.float32([1, 2])),
        (np.zeros((3, 2), "U3"), "ab"),
        (np.zeros((3, 2), "M8[ms]"), np.datetime64("2020-01-01")),
        (np.zeros((3, 2), "u1,f4"), (1, 2.5)),
        (np.zeros((3, 2), "u8"), 2**64 - 1),
    ]:
        expected = x.copy()
        expected[[2, 0]] = updates
        assert_same(nd.scatter(x, [2, 0], updates), expected)


def test_no_indices_change_nothing():
    assert nd.scatter([1, 2], [], 7).tolist() == [1, 2]


def test_tensors():
    torch = pytest.importorskip("torch")
    cache = torch.zeros(1, 2, 5, 3, dtype=torch.bfloat16)
    positions, keys = torch.tensor([4, 1]), torch.rand(1, 2, 2, 3)
    expected = cache.index_copy(2, positions, keys.bfloat16())
    assert torch.equal(nd.scatter(cache, positions, keys, axis=2), expected)
    version = cache._version
    assert nd.scatter(cache, positions, keys, axis=2, out=cache) is cache
    assert torch.equal(cache, expected)
    assert cache._version > version
