"""Python's numbers and lists, masks, opaque objects and raw buffers keep their values or fail."""

import sys
from collections import deque
from fractions import Fraction

import numpy as np
import pytest
from exact_casts import BFLOAT16

import ndcore as nd

WIDE = [1, -1, 2**53 + 1, 2**63 + 1, 2**64 + 5, -(2**70) - 3, 2**60 + 2**36 + 1, 10**400, True]
REALS = [0.5, -7.9, 1e30, float("inf"), float("nan")]


@pytest.mark.parametrize("dtype", ["u8", "i8", ">i4", "u1", "f4", "f8", BFLOAT16, "?"], ids=str)
def test_a_list_stores_what_each_of_its_numbers_would(dtype):
    for wide in WIDE:
        for other in (*WIDE[:4], *REALS, np.int8(-3), np.float32(2.5)):
            try:
                singly = [nd.fill((), value, dtype) for value in (wide, other)]
            except OverflowError:
                with pytest.raises(OverflowError):
                    nd.assign(np.zeros((1, 2), dtype), [(wide, other)])
                continue
            listed = nd.assign(np.zeros((1, 2), dtype), [(wide, other)])
            assert repr(listed.tolist()) == repr([[each.item() for each in singly]]), (wide, other)


def test_integers_above_63_bits_beside_small_ones():
    values = [1, 2**63 + 1]
    a = nd.asarray(np.zeros(2, "u8"))
    assert nd.assign(np.zeros(2, "u8"), values).tolist() == values
    assert nd.cast(values, "u8").tolist() == values
    assert np.asarray(a.assign(values)).tolist() == values
    a.p([1, 0], values)
    assert np.asarray(a).tolist() == values[::-1]
    assert a.e([np.int64(0), np.uint64(1)]).tolist() == values[::-1]
    with pytest.raises(nd.BoundsError):
        a.e([-1, 2**63])


class Variable:
    """As a netCDF4 variable, whose ``__array__`` masks its fill value."""

    def __init__(self, mask):
        self.values = np.ma.array([1, 2], mask=mask)

    def __array__(self, dtype=None, copy=None):
        return self.values


@pytest.mark.parametrize(
    "call",
    [
        nd.identity,
        lambda x: nd.identity([x])[0],
        lambda x: nd.identity(deque([x]))[0],
        lambda x: nd.concat([x]),
        lambda x: nd.convert(np.ones(2), scale=x),
        lambda x: nd.gather(np.arange(3), x),
        lambda x: nd.assign(np.zeros(2, "c8"), x),
    ],
)
def test_a_mask_behind_array_is_refused_if_it_hides_anything(call):
    assert call(Variable(False)).tolist() == [1, 2]
    with pytest.raises(nd.ExchangeError, match="filled"):
        call(Variable([False, True]))


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
def test_a_netcdf_variable(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("x", 3)
        variable = file.createVariable("v", "i2", "x", fill_value=-999)
        variable[:2] = 1, 2
        with pytest.raises(nd.ExchangeError, match="masked"):
            nd.convert(variable, None, "f4", scale=2)
        variable[2] = 3
        assert nd.convert(variable, None, "f4", scale=2).tolist() == [2, 4, 6]


class Frame:
    pass


@pytest.mark.parametrize("value", [Frame(), {1: 2}, {1}, iter([1]), None], ids=type)
@pytest.mark.parametrize(
    "call", [nd.shape_of, nd.rank, nd.asarray, lambda x: nd.convert(x, (1, 0))]
)
def test_an_opaque_object_is_named(call, value):
    with pytest.raises(nd.DTypeError, match=type(value).__name__):
        call(value)


def test_only_opaque_entries_make_a_list_unreadable():
    with pytest.raises(nd.DTypeError, match="Frame"):
        nd.shape_of([Frame(), Frame()])
    assert nd.shape_of([Fraction(1), 2**70, None]).tolist() == [3]
    assert nd.shape_of(np.array([Frame()])).tolist() == [1]


def records():
    return np.array([(1, 2, 3), (4, 5, 6)], [(name, "i4") for name in "abc"])


@pytest.mark.parametrize(
    "x",
    [
        np.array([b"abcd", b"efgh"], "V4"),
        np.array([(b"abcd", 1)], [("raw", "V4"), ("n", "u1")]),
        np.array([(1, 2)], np.dtype("i8, i1", align=True)),
        np.array([1, 2], BFLOAT16),
        records(),
        *[records()[list(names)] for names in ("ab", "ac", "bc", "ca")],
    ],
    ids=lambda x: str(x.dtype),
)
def test_numpy_reads_an_ndarray_of_any_dtype(x):
    # From Python 3.12, NumPy asks for a buffer first.
    for export in (np.array, np.asarray, lambda a: np.array([a])[0], nd.identity):
        exported = np.asarray(export(nd.asarray(x)))
        assert exported.tolist() == x.tolist()
        assert exported.dtype.names == x.dtype.names


@pytest.mark.skipif(sys.version_info < (3, 12), reason="classes offer buffers from Python 3.12")
def test_raw_bytes_are_still_a_buffer_of_bytes():
    assert b"".join([nd.asarray(np.array([b"abcd"], "V4"))]) == b"abcd"
    assert memoryview(nd.asarray(records())).nbytes == 24


def test_a_buffer_of_raw_bytes_goes_in():
    x = np.array([b"abcd", b"efgh"], "V4")
    assert nd.reverse(memoryview(x)).tolist() == [b"efgh", b"abcd"]
