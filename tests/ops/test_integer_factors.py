"""Integers with an integer scale and offset give the exact result, or an error."""

import numpy as np
import pytest

import ndcore as nd

NANOSECONDS = 1_700_000_000_123_456_789
each_op = pytest.mark.parametrize(
    "op",
    [
        nd.convert,
        lambda x, **options: nd.rearrange(x, "n -> n", **options),
        lambda x, **options: nd.rearrange([x[:1], x[1:]], "a b -> (a b)", **options),
        lambda x, **options: nd.batch([x[0, ...], x[1, ...]], **options),
    ],
)


@each_op
@pytest.mark.parametrize(
    ("x", "dtype", "factors"),
    [
        (np.int64([5, NANOSECONDS]), "i8", {"offset": 1}),
        (np.int64([5, -NANOSECONDS]), "i8", {"scale": 1}),
        (np.int64([5, 0, 0, NANOSECONDS])[::3], "i8", {"offset": 1}),
        (np.array([2**56, 2**56], ">i8"), "i8", {"offset": 1}),
        (np.int64([5, -(2**53)]), "i8", {"offset": -1}),
        (np.int64([5, 2**53 - 1]), "i8", {"offset": (2,)}),
        (np.int64([NANOSECONDS] * 2), "i4", {"offset": 7 - NANOSECONDS}),
        (np.int64([NANOSECONDS] * 2), "f8", {"offset": np.int64([7 - NANOSECONDS])}),
        (np.uint64([5, 2**63 + 1]), "u8", {"offset": [1]}),
        (np.int32([5, 1_700_000_001]), "i8", {"scale": 10**9 + 1}),
        (np.uint8([5, 6]), "i8", {"offset": NANOSECONDS}),
        (np.int16([5, 32767]), "i2", {"scale": 1001, "offset": -32767 * 1001 + 1}),
    ],
    ids=str,
)
def test_what_a_float_would_round_is_refused(op, x, dtype, factors):
    out = np.zeros(2, dtype)
    for options in ({"dtype": dtype}, {"out": out}):
        with pytest.raises(nd.ArgumentError, match="would round"):
            op(x, **options, **factors)
    assert not out.any()


@each_op
@pytest.mark.parametrize(
    ("x", "dtype", "factors", "expected"),
    [
        (np.int64([5, 2**53 - 1]), "i8", {"offset": 1}, [6, 2**53]),
        (np.int32([5, -7]), "i8", {"scale": 10**9, "offset": 1}, [5 * 10**9 + 1, 1 - 7 * 10**9]),
        (np.int64([5, NANOSECONDS]), "i4", {"offset": 1}, [6, 2**31 - 1]),
        (np.int64([2**60, 2**61]), "f8", {"scale": 2}, [2.0**61, 2.0**62]),
        (np.int64([2**60, 2**61]), "i8", {"scale": 0.5}, [2**59, 2**60]),
    ],
    ids=str,
)
def test_what_is_exact_or_asks_for_floats_is_done(op, x, dtype, factors, expected):
    assert op(x, dtype=dtype, **factors).tolist() == expected


def test_a_store_is_checked_whole_before_it_is_written(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "times.h5", "w") as file:
        times = file.create_dataset("times", (2**22,), "i8", chunks=(2**18,))
        times[-1] = NANOSECONDS
        with pytest.raises(nd.ArgumentError, match="would round"):
            nd.convert(times, offset=1, out=times)
        assert times[0] == 0


def test_a_dask_array_is_checked_when_it_is_computed():
    lazy = pytest.importorskip("dask.array").from_array(np.int64([5, NANOSECONDS]), 1)
    shifted = nd.convert(lazy, None, "i8", offset=1)
    assert shifted[:1].compute().tolist() == [6]
    with pytest.raises(nd.ArgumentError, match="would round"):
        shifted.compute()


def test_tensors_are_checked_to_their_last_element():
    torch = pytest.importorskip("torch")
    x = torch.zeros(50, 100, dtype=torch.int64)
    assert nd.convert(x, None, "i8", offset=torch.tensor(1)).min() == 1
    x[-1, -1] = NANOSECONDS
    for view in (x, x.T, x[:, 1::2]):
        with pytest.raises(nd.ArgumentError, match="would round"):
            nd.convert(view, None, "i8", offset=torch.tensor(1))
