"""What the op table leaves out of ``where``, ``argwhere`` and ``compress``."""

import threading
from itertools import product

import ml_dtypes
import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from exact_casts import assert_same
from guarded_memory import fenced_bytes

import ndcore as nd

FLAGS = np.array([True, False])


def test_where_promotes_as_numpy_does():
    numbers = [True, 7, -0.0, 2.5j, np.float64(1.5), np.int8(3), [1, 2]]
    dtypes = ["?", "u1", "i4", "f2", ">f4", "c8", np.longdouble]
    arrays = [np.ones(2, dtype) for dtype in dtypes]
    texts = ["abc", b"de", np.array(["a", "b"]), np.array(["long one", ""])]
    times = [np.datetime64("2020-01-01"), np.zeros(2, "M8[ms]")]
    for kinds in (numbers + arrays, texts, times):
        for x, y in product(kinds, kinds):
            try:
                expected = np.where(FLAGS, x, y)
            except TypeError:
                with pytest.raises(nd.DTypeError, match="no common dtype"):
                    nd.where(FLAGS, x, y)
                continue
            result = nd.where(FLAGS, x, y)
            assert result.dtype == expected.dtype.newbyteorder("="), (x, y)
            assert (result == expected).all(), (x, y)


def test_a_python_number_takes_the_dtype_of_the_array():
    x = np.ones(2, ml_dtypes.bfloat16)
    assert_same(nd.where(FLAGS, x, 3), np.array([1, 3], x.dtype))
    assert_same(nd.where(FLAGS, 2**64 - 1, np.uint64([0, 1])), np.uint64([2**64 - 1, 1]))


def test_where_moves_bits():
    x, y = np.uint32([0x7F800001, 1]).view("f4"), np.uint32([1, 0x80000000]).view("f4")
    assert nd.where(FLAGS, x, y).view("u4").tolist() == [0x7F800001, 0x80000000]


@pytest.mark.parametrize("position", range(3))
def test_where_over_any_of_its_inputs(position):
    arrays = list(np.random.default_rng(0).random((3, 50, 999)) < 0.5)
    expected, out = np.where(*arrays), arrays[position]
    assert "no temporary" in nd.explain(nd.where, *arrays, out=out)
    assert_same(nd.where(*arrays, out=out), expected)


@pytest.mark.parametrize(
    "condition",
    [
        np.array([0, -0.0, np.nan, 1e-320]),
        np.array([-0.0, 0, 1, np.nan], ">f4"),
        np.array([0, complex(-0.0, 0), 1j, 1]),
        np.array(["", "", "0", " "]),
        np.array([0, 0, 256, 2**63], "u8"),
        np.uint8([0, 0, 2, 128]).view(bool),
        np.array([(0, 0), (0, -0.0), (0, 1), (1, 0)], "u1,f4"),
    ],
    ids=lambda condition: str(condition.dtype),
)
def test_what_counts_as_true(condition):
    assert nd.argwhere(condition).tolist() == [[2], [3]]
    assert nd.compress(condition, [5, 6, 7, 8]).tolist() == [7, 8]
    assert nd.where(condition, 1, 0).tolist() == [0, 0, 1, 1]


def test_a_condition_may_be_shorter_than_the_axis_or_longer_if_false_there():
    x = np.arange(6).reshape(2, 3)
    for flags, axis in product(([], [0, 1], [1, 1] + [0] * 200), (None, 0, 1)):
        assert_same(nd.compress(flags, x, axis), np.compress(flags, x, axis))


@pytest.mark.once
@pytest.mark.parametrize("simd", SIMD_LEVELS)
@pytest.mark.parametrize("size", [1, 2, 3, 4, 8, 12, 16, 40, 100, 400])
def test_items_of_each_size_up_to_an_unreadable_page(simd, size):
    def fenced(count):
        memory = fenced_bytes(max(count * size, 1))
        return memory[len(memory) - count * size :].view(f"V{size}")

    generator = np.random.default_rng(size)
    for threads, count, density in product((1, 3), (64, 1000, 4096), (0.02, 0.5, 0.99)):
        x, flags = fenced(count), generator.random(count) < density
        x.view("u1")[:] = generator.integers(0, 256, count * size)
        with engine_settings(simd, threads, lowered=threads > 1):
            assert_same(nd.compress(flags, x, out=fenced(flags.sum())), x[flags])
            y = x[::-1].copy()
            assert_same(nd.where(flags, x, y, out=fenced(count)), np.where(flags, x, y))


def test_coordinates_at_every_multiple_of_an_extent():
    for extent in (3, 7, 49, 107, 1001):
        flags = np.ones((300, extent), bool)
        assert_same(nd.argwhere(flags), np.argwhere(flags))


def test_a_condition_that_another_thread_changes_gives_some_true_subset():
    flags, x = np.zeros(200_000, bool), np.arange(1, 200_001)
    is_done = threading.Event()

    def flip():
        while not is_done.is_set():
            np.logical_not(flags, out=flags)

    thread = threading.Thread(target=flip)
    thread.start()
    try:
        for _ in range(10):
            for kept in (nd.compress(flags, x), nd.argwhere(flags)[:, 0] + 1):
                assert (np.diff(kept, prepend=0, append=len(x) + 1) > 0).all()
    finally:
        is_done.set()
        thread.join()


def test_the_result_is_a_tensor_if_any_input_is_one():
    torch = pytest.importorskip("torch")
    flags, x = torch.tensor([True, False]), torch.tensor([1, 2], dtype=torch.bfloat16)
    for condition in (flags, FLAGS, [True, False]):
        assert torch.equal(nd.where(condition, x, -np.inf), torch.where(flags, x, -np.inf))
        assert torch.equal(nd.where(condition, 0, x), torch.where(flags, 0, x))
        assert torch.equal(nd.compress(condition, x), x[flags])
    assert torch.equal(nd.where(flags, 1, 0), flags.long())
    assert torch.equal(nd.compress(flags, [5, 6]), torch.tensor([5]))


@pytest.mark.parametrize("shape", [(40, 3, 0), (40, 0)])
def test_compress_of_empty_slices_reads_no_stale_indices(shape):
    x, condition = np.zeros(shape, ">i2"), np.arange(40) % 2 == 0
    for _ in range(3):
        np.full(20, 2**60)  # NumPy hands this memory to the next array of its size.
        assert nd.compress(condition, x, 0).shape == (20, *shape[1:])
