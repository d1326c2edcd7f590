"""What a dtype carries besides its values: holes, metadata, field names and byte order."""

import numpy as np
import pytest
from exact_casts import assert_same

import ndcore as nd

WHOLE = np.dtype([("a", "i4"), ("b", "i4"), ("c", "i4")])
PADDED = np.dtype([("tag", "u1"), ("value", "f8")], align=True)


def records(count=6):
    return np.arange(3 * count, dtype="i4").view(WHOLE)


WRITERS = {
    "zeros_as": lambda x, out=None: nd.zeros_as(x, out=out),
    "ones_as": lambda x, out=None: nd.ones_as(x, out=out),
    "create": lambda x, out=None: nd.create(6, x.dtype, out=out),
    "fill": lambda x, out=None: nd.fill(6, x[1].item(), x.dtype, out=out),
    "fill_as": lambda x, out=None: nd.fill_as(x, x[1].item(), out=out),
    "reverse": lambda x, out=None: nd.reverse(x, out=out),
    "roll": lambda x, out=None: nd.roll(x, 2, out=out),
    "gather": lambda x, out=None: nd.gather(x, [5, 5, 0, 1, 2, 3], out=out),
    "repeat": lambda x, out=None: nd.repeat(x[:2], [4, 2], out=out),
    "pad": lambda x, out=None: nd.pad(x[:2], 2, out=out),
    "reflect": lambda x, out=None: nd.pad(x[:4], 1, "reflect", out=out),
    "concat": lambda x, out=None: nd.concat([x[4:], x[:4]], out=out),
    "stack": lambda x, out=None: nd.stack([x[k, ...] for k in range(6)], out=out),
    "reshape": lambda x, out=None: nd.reshape(x.reshape(2, 3).T, 6, out=out),
    "batch": lambda x, out=None: nd.batch(
        [x[:3], x[:1]], ragged=0, out=None if out is None else out.reshape(2, 3)
    ),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("in_place", [False, True])
def test_the_other_fields_of_a_view_are_untouched(name, order, in_place):
    whole = records().astype(WHOLE.newbyteorder(order))
    x = whole[["a", "c"]] if in_place else (records(9)[3:])[["a", "c"]]
    expected = WRITERS[name](x.astype([("a", "i4"), ("c", "i4")])).ravel()
    WRITERS[name](x, whole[["a", "c"]])
    assert whole[["a", "c"]].tolist() == expected.tolist()
    assert_same(whole["b"].astype("i4"), records()["b"])


def test_holes_inside_a_field_and_in_a_subarray():
    inner = np.dtype({"names": ["p"], "formats": ["u2"], "offsets": [1], "itemsize": 4})
    memory = np.full(3 * 9, 7, "u1")
    out = memory.view([("pair", inner, 2), ("tag", "u1")])
    nd.zeros_as(out, out=out)
    assert memory.tolist() == [7, 0, 0, 7, 7, 0, 0, 7, 0] * 3


def test_writing_bytes_over_holes_is_refused():
    whole = records()
    for write in (nd.linear_copy, nd.bitcast):
        with pytest.raises(nd.DTypeError, match="between its fields"):
            write(np.ones((6, 3), "i4"), out=whole[["a", "c"]])
    assert_same(whole, records())


@pytest.mark.parametrize("name", WRITERS)
def test_new_padding_holds_nothing_from_the_heap(name):
    x = np.zeros(6, PADDED)
    x["value"] = 1
    for _ in range(3):
        litter = [np.full(size, 0xEE, "u1") for size in (16, 32, 96) for _ in range(9)]
        del litter
        assert not WRITERS[name](x).ravel().view("u1").reshape(-1, 16)[:, 1:8].any()


def test_metadata_goes_only_with_its_own_array():
    tagged = np.dtype("i1", metadata={"enum": {"red": 0}})
    for dtype in (tagged, np.dtype("i1"), np.dtype("i1", metadata={"unit": "m"}), tagged):
        assert nd.reverse(np.zeros(3, dtype)).dtype.metadata == dtype.metadata
        assert nd.create(3, dtype).dtype.metadata == dtype.metadata
        nested = nd.reverse(np.zeros(3, [("field", dtype, 2)]))
        assert nested.dtype["field"].base.metadata == dtype.metadata


def test_results_share_no_names():
    def make():
        return np.zeros((2, 2), [("a", "i4"), ("inner", [("b", "i4")])])

    for op in (nd.reverse, nd.zeros_as, lambda x: nd.concat([x, x]), lambda x: nd.unstack(x)[0]):
        x = make()
        first, second = op(x), op(x)
        first.dtype["inner"].names = ("y",)
        first.dtype.names = ("x", "renamed")
        assert x.dtype == second.dtype == op(make()).dtype == make().dtype
        x.dtype.names = ("p", "q")
        assert op(x).dtype.names == ("p", "q")


def test_a_requested_byte_order_is_kept():
    x = np.int16([258])
    for result in (
        nd.cast(x, ">i2"),
        nd.convert(x, dtype=">i2", scale=1),
        nd.fill(1, 258, ">i2"),
        nd.rearrange(x, "a -> a", dtype=">i2"),
        nd.batch([x], dtype=">i2")[0],
        nd.shape_of(np.empty(258), ">i2"),
        nd.bitcast(np.uint8([[1, 2]]), ">i2"),
    ):
        assert (result.dtype, result.tobytes()) == (">i2", b"\x01\x02")
    assert nd.ones_as(x, ">f4").tobytes() == b"\x3f\x80\0\0"
    for out in (np.zeros(1, "<u2"), np.zeros(1, ">u2")):
        assert nd.bitcast(np.uint8([[1, 2]]), ">u2", out=out).tolist() == [258]


def test_a_tensor_has_the_values_of_a_requested_byte_order():
    torch = pytest.importorskip("torch")
    for _ in range(2):
        assert nd.cast(torch.tensor([258]), ">i2").tolist() == [258]


def test_python_numbers_take_the_dtype_of_the_arrays():
    assert_same(nd.concat([np.float32([1]), 1.5], axis=None), np.float32([1, 1.5]))
    assert_same(nd.concat([2, np.int8([1])], axis=None), np.int8([2, 1]))
    assert nd.concat([np.int8([1]), 300], axis=None).tolist() == [1, 300]
