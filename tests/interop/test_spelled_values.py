"""A number or a text that is spelled out must fit its dtype. An array is cast."""

import ml_dtypes
import numpy as np
import pytest

import ndcore as nd

WAYS = {
    "fill": lambda value, dtype: nd.fill(1, value, dtype),
    "fill into out": lambda value, dtype: nd.fill(1, value, out=np.zeros(1, dtype)),
    "fill_as": lambda value, dtype: nd.fill_as(np.zeros(1, dtype), value),
    "assign": lambda value, dtype: nd.assign(np.zeros(1, dtype), value),
    "assign a list": lambda value, dtype: nd.assign(np.zeros(1, dtype), [value]),
    "assign method": lambda value, dtype: nd.asarray(np.zeros(1, dtype)).assign(value),
    "pad": lambda value, dtype: nd.pad(np.zeros(0, dtype), (1, 0), constant_values=value),
    "batch": lambda value, dtype: nd.batch([np.zeros(0, dtype)], ragged=0, size=1, fill=value)[0],
}
each_way = pytest.mark.parametrize("store", WAYS.values(), ids=WAYS)
LABELLED = np.dtype([("label", "U2"), ("inner", [("codes", "S1", (2,)), ("count", "u1")])])


@each_way
@pytest.mark.parametrize(
    "dtype", ["i1", "u1", ">i2", "u2", "i4", "u4", "i8", "u8", "int4", "uint2"]
)
def test_an_integer_fits_up_to_each_limit_and_no_further(store, dtype):
    limits = ml_dtypes.iinfo(np.dtype(dtype).newbyteorder("="))
    for value in (int(limits.min), int(limits.max)):
        assert np.asarray(store(value, dtype)).tolist() == [value]
    for value in (int(limits.min) - 1, int(limits.max) + 1, 10**5000):
        with pytest.raises(nd.ArgumentError, match="does not fit") as caught:
            store(value, dtype)
        assert isinstance(caught.value, OverflowError)


@each_way
@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (float("nan"), "i4"),
        (float("-inf"), "i8"),
        (float("nan"), "int4"),
        (np.float32("nan"), "u1"),
        (ml_dtypes.bfloat16("inf"), "u1"),
        (np.int64(-100), "u2"),
        ("<pad>", "U2"),
        (np.str_("<pad>"), "U4"),
        (b"<pad>", "S2"),
        ("<pad>", "S2"),
        (b"<pad>", "V2"),
        (-100, "U2"),
        (("abc", ([b"a", b"b"], 1)), LABELLED),
        (("ab", ([b"a", b"bc"], 1)), LABELLED),
        (("ab", ([b"a", b"b"], 256)), LABELLED),
    ],
    ids=str,
)
def test_other_values_that_do_not_fit(store, value, dtype):
    with pytest.raises(nd.ArgumentError, match="does not fit"):
        store(value, dtype)


@each_way
@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (-7.9, "i1", -7),
        (300.0, "u1", 255),
        (np.array(300), "u1", 44),
        (np.array(np.nan), "u1", 0),
        (True, "u1", 1),
        (300, "?", True),
        (-1e9, "f2", -np.inf),
        ("né", "U2", "né"),
        (b"a", "S2", b"a"),
    ],
    ids=str,
)
def test_values_that_are_stored(store, value, dtype, expected):
    if store is WAYS["assign a list"] and isinstance(value, np.ndarray):
        value = expected
    assert np.asarray(store(value, dtype)).tolist() == [expected]


@pytest.mark.parametrize("values", [[0.5, 300], [1, np.nan], [[1], [-1]], (1, 2**70)], ids=str)
def test_one_misfit_in_a_list_leaves_the_target_alone(values):
    target = np.zeros(np.shape(values), "u1")
    with pytest.raises(nd.ArgumentError, match="does not fit uint8"):
        nd.assign(target, values, out=target)
    assert not target.any()


def test_an_array_of_text_is_not_cut_short():
    target = np.array(["ab", "cd"])
    assert nd.fill_as(target, np.array(["x", "yz"], "U9")).tolist() == ["x", "yz"]
    with pytest.raises(nd.ArgumentError, match="'xyz' does not fit"):
        nd.fill_as(target, np.array(["x", "xyz"]))


def test_the_entries_of_a_listed_table_must_fit():
    assert nd.convert(np.uint8([3]), None, "u1", table=list(range(256))).tolist() == [3]
    with pytest.raises(nd.ArgumentError, match="256 does not fit uint8"):
        nd.convert(np.uint8([3]), None, "u1", table=list(range(1, 257)))
