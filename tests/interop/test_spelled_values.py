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
        (255.9, "int4"),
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


@pytest.mark.parametrize(
    "run",
    [
        lambda x, value: nd.execute("assign", [x, value], outputs=[x]),
        lambda x, value: nd.execute("assign", [x, [value]]),
        lambda x, value: nd.execute("fill_as", [x, value], inplace=True),
        lambda x, value: nd.execute("fill", [[1], value], outputs=[x]),
        lambda x, value: nd.execute("fill", [[1]], iargs=[value], outputs=[x]),
        lambda x, value: nd.execute("cast", [[value]], dargs=[x.dtype]),
        lambda x, value: nd.execute("cast", [[value]], outputs=[x]),
        lambda x, value: nd.execute("stack", [x, [value]])[0][1:],
    ],
)
def test_a_number_given_to_execute_must_fit(run):
    x = np.zeros(1, "u1")
    assert run(x.copy(), 255)[0].tolist() == [255]
    with pytest.raises(nd.ArgumentError, match="256 does not fit uint8"):
        run(x, 256)
    assert not x.any()


HUGE = 2**63 + 5
each_join = pytest.mark.parametrize(
    "join",
    [
        nd.concat,
        nd.flatten,
        lambda items: nd.stack(items).ravel(),
        lambda items: nd.batch(items).ravel(),
        lambda items: nd.rearrange(items, "a b -> (a b)"),
    ],
)


@each_join
@pytest.mark.parametrize(
    "items", [[[1], [HUGE]], [(HUGE,), range(1)], [np.uint64([1]), [2**62 + 1]]]
)
def test_lists_of_integers_are_joined_without_rounding(join, items):
    result = join(items)
    assert (result.dtype, result.tolist()) == ("u8", [int(item[0]) for item in items])


@each_join
@pytest.mark.parametrize("items", [[[-1], [HUGE]], [np.int64([1]), [HUGE]], [np.uint64([1]), [-1]]])
def test_lists_that_no_integer_dtype_holds_are_not_joined(join, items):
    with pytest.raises(nd.ArgumentError, match="does not fit"):
        join(items)


def test_an_empty_list_does_not_make_integers_floats():
    assert nd.concat([[], [2**62 + 1], ()]).tolist() == [2**62 + 1]
    assert nd.concat([np.int8([1]), []]).dtype == "i1"
    assert nd.concat([np.int8([1]), [0.5]]).tolist() == [1, 0.5]


def test_a_list_beside_a_dask_array_is_not_rounded():
    lazy = pytest.importorskip("dask.array").ones(1, dtype="u8")
    assert nd.concat([lazy, [2**62 + 1]]).compute().tolist() == [1, 2**62 + 1]
