"""``NDArray``, its element access and its ``DataBuffer``."""

import copy
import gc
import pickle
import weakref

import exact_casts
import numpy as np
import pytest
from exact_casts import BFLOAT16, CASTABLE, FORMATS, assert_same, widened
from guarded_memory import clean
from random_inputs import LAYOUTS, RAW, RECORD, Draw

import ndcore as nd

each_dtype = pytest.mark.parametrize("dtype", CASTABLE, ids=str)


def matrix(order="C"):
    return np.array([[1, 2, 3], [4, 5, 6]], "i4", order=order)


def as_numbers(values):
    return (widened(values) if values.dtype in FORMATS else values).ravel().tolist()


def test_attributes():
    a = nd.asarray(matrix("F"))
    assert (a.shape, a.ndim, a.size, a.dtype, a.order) == ((2, 3), 2, 6, "int32", "f")
    assert (a.is_empty, len(a), a.size_at(-1)) == (False, 2, 3)
    assert a.shape_info is nd.ShapeInfo((2, 3), "int32", "f")
    assert nd.asarray(a) is a


def test_order_comes_from_the_strides():
    cube = nd.asarray(np.zeros((4, 4, 4), order="F"))
    assert [view.order for view in (cube, cube[::-2, 1:], cube[0], cube.T)] == list("fffc")
    assert nd.asarray(np.zeros((2, 3, 4)).transpose(1, 0, 2)).order == "c"
    assert nd.asarray(np.broadcast_to(0, (2, 2))).order == "c"
    # With one long axis the letter decides, and a view inherits it.
    assert (cube[:, 0, 0].order, cube.T[:, 0, 0].order, cube[0, 0, 0].order) == ("f", "c", "c")


def test_memory_is_shared_both_ways_and_kept_alive():
    source = matrix()
    a, alive = nd.asarray(source), weakref.ref(source)
    np.asarray(a)[0, 0] = 7
    a.data[0, 1] = 8
    a.p(2, 9)
    assert source[0].tolist() == [7, 8, 9]
    row = a[0]
    del source, a
    gc.collect()
    assert alive() is not None
    del row
    assert alive() is None


def test_exports_cannot_change_the_array():
    source = matrix()
    a = nd.asarray(source)
    for other in (source, np.asarray(a)):
        other.resize((3, 2))
    assert a.shape == (2, 3)
    assert not np.shares_memory(np.array(a), source)


def test_data_of_a_dtype_that_the_buffer_protocol_lacks():
    assert nd.asarray(np.ones(2, BFLOAT16)).data.tolist() == [0x3F80] * 2
    assert nd.asarray(bytes(2)).data.readonly


def test_indexing_gives_views():
    source = matrix()
    a = nd.asarray(source)
    for view in (a[1], a[1, 2], a[:, ::-2], a[..., None, 0], a.T, a[np.int8(-1)]):
        assert type(view) is nd.NDArray
        assert np.shares_memory(view, source)
    a[:, 1] = [7.9, 8]
    assert [[int(element) for element in row] for row in a] == [[1, 7, 3], [4, 8, 6]]


@pytest.mark.parametrize(
    ("key", "error"),
    [
        (2, IndexError),
        (2**70, IndexError),
        ((0, 0, 0), IndexError),
        ([0], TypeError),
        (True, TypeError),
        (0.0, TypeError),
        (slice(0.5), TypeError),
        (slice(0, 1, 0), ValueError),
    ],
    ids=str,
)
def test_bad_keys(key, error):
    with pytest.raises(error) as caught:
        nd.asarray(matrix())[key]
    assert isinstance(caught.value, nd.NdcoreError)


def test_only_one_element_is_a_number_and_there_is_no_arithmetic():
    a = nd.asarray(matrix())
    assert (float(a[0, 1]), bool(a[:1, :1])) == (2.0, True)
    with pytest.raises(ValueError, match="6 elements"):
        bool(a)
    with pytest.raises(TypeError, match="no length"):
        len(a[0, 0])
    with pytest.raises(TypeError, match="unsupported operand"):
        a + 1


def test_repr():
    assert repr(nd.asarray(np.int8([1, 2]))) == "NDArray([1, 2], dtype=int8, order='c')"
    assert (
        repr(nd.asarray(np.empty((0, 2)))) == "NDArray([], shape=(0, 2), dtype=float64, order='c')"
    )
    assert len(repr(nd.asarray(np.zeros((1000, 1000))))) < 500
    assert repr(nd.NDArray.shapeless("f4")) == "NDArray.shapeless('float32')"


@each_dtype
def test_e_reads_in_logical_c_order(dtype):
    for seed in range(24):
        draw = Draw(seed, dtype)
        x = draw.array(draw.shape(growth=40))
        a, flat = nd.asarray(x), clean(x).ravel()
        expected = list(map(repr, as_numbers(flat)))
        assert [repr(a.e(k)) for k in range(-x.size, x.size)] == expected * 2
        assert [repr(a.e(*at)) for at in np.ndindex(x.shape)] == expected
        indices = draw.indices(draw.shape(min_rank=1, growth=4) if x.size else (0,), x.size or 1)
        assert_same(a.e(indices), flat[indices.astype("i8")])


@each_dtype
def test_p_writes_in_logical_c_order_and_nowhere_else(dtype):
    for seed in range(24):
        draw = Draw(seed, dtype)
        placed = draw.output(draw.shape(growth=40), dtype)
        a, shape = nd.asarray(placed.array), placed.array.shape
        values = draw.values((a.size,), draw.castable())
        if dtype.kind in "iu":
            values = exact_casts.cast(values, dtype)  # a number must fit an integer dtype
        expected = exact_casts.cast(values, dtype).reshape(shape)
        numbers, order = as_numbers(values), np.random.default_rng(seed).permutation(a.size)
        if values.dtype.kind == dtype.kind == "b":
            expected = expected != 0
            values = expected.ravel()
        placed.remember()
        for way in ("linear", "coordinates", "batch"):
            a.assign(0)
            for k, at in enumerate(np.ndindex(shape) if way != "batch" else ()):
                a.p(*((k - a.size,) if way == "linear" else at), numbers[k])
            if way == "batch":
                a.p(order, values[order])
            assert_same(clean(placed.array), expected, any_nan=True)
        assert placed.guards_are_unchanged()


def test_elements_at_rank_32():
    x = np.arange(256).reshape((2,) * 8 + (1,) * 24).T
    a = nd.asarray(x)
    assert a.e(*[0] * 31, 1) == a.e(1) == 128
    assert_same(a.e(np.arange(256)), x.ravel())


@pytest.mark.parametrize("dtype", RAW, ids=str)
def test_batches_of_any_dtype(dtype):
    for layout in ("reversed", "foreign"):
        draw = Draw(0, dtype, layout)
        x, out = draw.array((3, 4)), draw.output((3, 4), dtype, may_overlap=False).array
        nd.asarray(out).p(np.arange(12), nd.asarray(x).e(np.arange(12)))
        assert_same(clean(out), clean(x))


def test_single_elements_of_uncastable_dtypes():
    a = nd.asarray(np.zeros(2, ">c8"))
    for _ in range(2):
        a.p(0, 2.0)
        a.p(1, 1j)
        assert (a.e(0), a.e(1)) == (2, 1j)
    with pytest.raises(nd.DTypeError, match="references"):
        nd.asarray(np.array([None])).e(0)


def test_a_batch_broadcasts_its_values_and_the_last_write_wins():
    x = np.zeros(4, "u1")
    nd.asarray(x).p([[0, 1], [2, 0]], [5, 300.0])
    assert x.tolist() == [255, 255, 5, 0]
    assert nd.asarray(x).e([]).shape == (0,)


def test_a_batch_reads_its_values_and_indices_before_it_writes():
    x = np.array([1, 2, 3, 0])
    nd.asarray(x).p(x, x[::-1])
    assert x.tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize(
    ("index", "error"),
    [
        *[((index,), IndexError) for index in (6, -7, 2**63, -(2**70), [0, 6], [2**70])],
        *[(coordinates, IndexError) for coordinates in ((2, 0), (0, -4), (0, 0, 0), ())],
        *[(index, TypeError) for index in ((1.0,), (True,), ([0.0],), (0, 1.0), (None,))],
    ],
    ids=str,
)
def test_bad_indices(index, error):
    x = matrix()
    a = nd.asarray(x)
    for _ in ("first use", "fast path"):
        for access in (a.e, lambda *index: a.p(*index, 0)):
            with pytest.raises(error) as caught:
                access(*index)
            assert isinstance(caught.value, nd.NdcoreError)
        a.p(0, 1)
    assert_same(x, matrix())


def test_p_refuses_read_only_arrays_and_values_that_are_no_numbers():
    a = nd.asarray(bytes(3))
    for _ in range(2):
        assert a.e(0) == 0
        with pytest.raises(nd.OutputError, match="read-only"):
            a.p(0, 1)
    for value in ("1", None, 1j):
        with pytest.raises(nd.DTypeError):
            nd.asarray(matrix()).p(0, value)


def test_one_array_serves_both_backends():
    a = nd.asarray(matrix())
    a.p(0, 10)
    with nd.use_backend("python"):
        a.p(0, a.e(0) + 1)
    assert a.e(0) == 11


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (2.9, [[2, 2, 2], [2, 2, 2]]),
        ([[[7]]], [[7, 7, 7], [7, 7, 7]]),
        ([[7], [8]], [[7, 7, 7], [8, 8, 8]]),
        (matrix().T, [[1, 4, 2], [5, 3, 6]]),
        (matrix().T.astype(">f8"), [[1, 4, 2], [5, 3, 6]]),
    ],
)
def test_assign_broadcasts_or_pairs_in_c_order(value, expected):
    a = nd.asarray(np.zeros((2, 3), "i4", "F"))
    assert a.assign(value) is a
    assert np.asarray(a).tolist() == expected


def test_assign_between_any_two_shapes_and_dtypes():
    for seed in range(400):
        draw = Draw(seed)
        x = draw.array()
        dtype = draw.castable() if draw.dtype in CASTABLE else draw.dtype
        placed = draw.output(draw.reshaped(x.shape), dtype)
        expected = exact_casts.cast(clean(x), dtype).reshape(placed.array.shape)
        placed.remember()
        nd.asarray(placed.array).assign(x)
        assert_same(clean(placed.array), expected, any_nan=dtype != draw.dtype)
        assert placed.guards_are_unchanged(), seed


@pytest.mark.parametrize("value", [[1, 2], np.ones((2, 2, 3)), [], nd.NDArray.shapeless("i4")])
def test_assign_refuses_other_lengths(value):
    x = matrix()
    with pytest.raises(nd.ShapeError, match="broadcast"):
        nd.asarray(x).assign(value)
    assert_same(x, matrix())


def test_dup():
    a = nd.asarray(matrix("F"))[:, ::2]
    assert [a.dup(order).order for order in (None, "c", "F")] == ["f", "c", "f"]
    assert not np.shares_memory(a.dup(), a)
    assert_same(a.dup(), a)


def test_a_shapeless_array():
    a = nd.NDArray.shapeless("float32")
    assert (a.shape, a.ndim, a.size, a.is_empty, len(a.buffer)) == ((), 0, 0, True, 0)
    assert a.shape_info is a.dup().shape_info is a.T.shape_info
    for export in (np.asarray, np.from_dlpack, lambda a: a.data):
        with pytest.raises(BufferError, match="shapeless"):
            export(a)
    for access in (a.e, lambda: a.e(0), lambda: a.p(0, 1), lambda: a[()]):
        with pytest.raises(nd.BoundsError):
            access()


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("dtype", ["f4", BFLOAT16, "M8[s]", RECORD], ids=str)
def test_pickles(protocol, dtype):
    for layout in LAYOUTS:
        x = Draw(0, np.dtype(dtype), layout).array()
        a = nd.asarray(x)
        restored = pickle.loads(pickle.dumps(a, protocol))
        assert (type(restored), restored.order) == (nd.NDArray, a.order)
        assert_same(restored, clean(x))
        assert not np.shares_memory(restored, x)


def test_unpickling_swapped_bfloat16_leaves_the_native_dtype_alone():
    a = nd.cast([1.5, 2], out=nd.asarray(np.empty(2, BFLOAT16.newbyteorder())))
    for stored in (a, a.buffer):
        assert_same(pickle.loads(pickle.dumps(stored)), np.array([1.5, 2], BFLOAT16))
        assert BFLOAT16.isnative


def test_pickles_keep_the_letter_and_shapelessness():
    for a in (nd.asarray(np.ones(3)).dup("f"), nd.NDArray.shapeless("u2")):
        for restored in (pickle.loads(pickle.dumps(a)), copy.copy(a), copy.deepcopy(a)):
            assert restored.shape_info is a.shape_info
            assert restored.assign(1) is restored


@pytest.mark.parametrize("order", "CF")
def test_protocol_5_sends_the_data_out_of_band(order):
    x, buffers = np.ones((100, 200), BFLOAT16, order), []
    stream = pickle.dumps(nd.asarray(x), 5, buffer_callback=buffers.append)
    assert (len(buffers), len(stream) < 400) == (1, True)
    restored = pickle.loads(stream, buffers=buffers)
    assert np.shares_memory(restored, x)
    assert_same(restored, x)


def test_the_pickle_of_a_view_holds_only_its_elements():
    assert len(pickle.dumps(nd.asarray(np.zeros((1000, 1000)))[:2, :2])) < 400


def test_a_buffer_is_the_storage_in_memory_order():
    a = nd.asarray(matrix("F"))
    for buffer in (a.buffer, a[1:, ::2].buffer, pickle.loads(pickle.dumps(a.buffer))):
        assert (len(buffer), buffer.nbytes, buffer.dtype) == (6, 24, "int32")
        assert np.asarray(buffer).tolist() == [1, 4, 2, 5, 3, 6]
    assert np.asarray(nd.DataBuffer(np.arange(5)[3:0:-2])).tolist() == [1, 2, 3]


def test_memcpy_counts_each_buffers_own_elements_and_converts_nothing():
    target = np.zeros(8, "u1")
    nd.DataBuffer.memcpy(nd.DataBuffer(target), nd.DataBuffer(np.array([1, 2, 3], "<u2")), 3, 1)
    assert target.tolist() == [0, 0, 0, 2, 0, 3, 0, 0]


@pytest.mark.parametrize("length", [10, 300_000])
def test_memcpy_between_overlapping_buffers(length):
    x = np.arange(length)
    nd.DataBuffer.memcpy(nd.DataBuffer(x), nd.DataBuffer(x[:-1]), dst_offset=1)
    assert_same(x[1:], np.arange(length - 1))
    nd.DataBuffer.memcpy(nd.DataBuffer(x), nd.DataBuffer(x), src_offset=1)
    assert_same(x[:-1], np.arange(length - 1))


@pytest.mark.parametrize("offsets", [(2, 0), (-1, 0), (5, 3), (0, 4), (0, -1), (2**64, 0)], ids=str)
def test_memcpy_checks_its_bounds(offsets):
    target = np.zeros(4)
    with pytest.raises(nd.BoundsError):
        nd.DataBuffer.memcpy(nd.DataBuffer(target), nd.DataBuffer(np.ones(3)), *offsets)
    assert not target.any()


def test_memcpy_refuses_what_is_not_plain_writable_memory():
    source = nd.DataBuffer(b"ab")
    with pytest.raises(nd.OutputError, match="read-only"):
        nd.DataBuffer.memcpy(nd.DataBuffer(bytes(2)), source)
    with pytest.raises(TypeError, match="two DataBuffers"):
        nd.DataBuffer.memcpy(np.zeros(2), source)
    with pytest.raises(nd.DTypeError, match="references"):
        nd.DataBuffer(np.array([None]))


def test_comparison_and_membership():
    x = matrix()
    a = nd.asarray(x)
    assert (3.0 in a, 7 in a, np.int8(6) in a, a[1] in a, None in a) == (
        True,
        False,
        True,
        True,
        False,
    )
    assert (list(a[0]) == [1, 2, 3], list(a[0]).index(2)) == (True, 1)
    for other in (3, np.float32(3), [1, 5, 3], x):
        assert_same(a == other, x == other)
        assert_same(other != a, x != other)
    assert (a == a.dup("f"), a != a.dup(), a == a[:1], a != a[::-1]) == (True, False, False, True)
    assert 1.5 in nd.cast([1.5], out=nd.asarray(np.empty(1, BFLOAT16.newbyteorder())))
    shapeless = nd.NDArray.shapeless("f4")
    assert (0 in shapeless, shapeless == nd.asarray(np.empty(0, "f4"))) == (False, False)


def test_arrays_are_still_keys_and_list_members():
    a, b = nd.asarray(np.array([np.nan, 1])), nd.asarray(matrix())
    for table in ({a: 1, b: 2}, weakref.WeakKeyDictionary({a: 1, b: 2})):
        assert (table[a], table[b], b.dup() in table) == (1, 2, False)
    assert [None, a, b].index(b) == 2


@pytest.mark.parametrize("names", ["ac", "ca", "b"])
def test_p_leaves_the_other_fields_of_a_record(names):
    whole = np.array([(1, 2, 3)] * 3, [(name, ">i4") for name in "abc"])
    expected, value = whole.copy(), (7, 8)[: len(names)]
    a = nd.asarray(whole[list(names)])
    a.p(0, value)
    a.p([2], a.e([0]))
    for name, entry in zip(names, value, strict=True):
        expected[name][::2] = entry
    assert whole.tolist() == expected.tolist()


def test_p_leaves_the_holes_of_nested_records():
    inner = np.dtype({"names": ["v"], "formats": ["u1"], "offsets": [1], "itemsize": 3})
    memory = np.full(6, 9, "u1")
    nd.asarray(memory.view([("pair", inner, 2)])).p(0, ([(1,), (2,)],))
    assert memory.tolist() == [9, 1, 9, 9, 2, 9]


VALUES = [
    -7.9,
    300,
    True,
    2**63 + 1,
    -(2**70),
    np.float32(2.5),
    np.float16(3),
    np.uint64(2**64 - 1),
]


@each_dtype
def test_repeated_writes_of_a_number_agree_with_fill(dtype):
    keys = [
        (1, -2, 0),
        (np.int8(1), 2, np.uint8(1)),
        1,
        (0, 1),
        (..., 0),
        slice(None, None, -2),
        (),
    ]
    for layout in ("reversed", "foreign", "Fortran"):
        placed = Draw(0, dtype, layout).output((2, 3, 2), dtype, may_overlap=False)
        a = nd.asarray(placed.array)
        placed.remember()
        for value in VALUES:
            try:
                stored = nd.fill((), value, dtype)
            except OverflowError:
                for key in keys:
                    with pytest.raises(OverflowError, match="does not fit"):
                        a[key] = value
                for index in (0, [0, 1]):
                    with pytest.raises(OverflowError, match="does not fit"):
                        a.p(index, value)
                continue
            for key in keys:
                expected = np.zeros(a.shape, dtype)
                expected[key] = stored
                a.assign(0)[key] = value
                assert_same(clean(placed.array), expected)
                if type(key) is tuple and len(key) == 3:
                    a.assign(0).p(*key, value)
                    assert_same(clean(placed.array), expected)
        assert placed.guards_are_unchanged()


def test_repeated_item_assignment_of_arrays_and_with_bad_keys():
    x = np.zeros((2, 6), "i2")
    a = nd.asarray(x)
    for _ in range(2):
        a[0] = np.arange(6, dtype="i2")
        a[1] = np.full(6, 1e9)
        a[0, ::2] = x[0, :3]
        a[1, :2] = np.int16([[7], [8]])
        assert x.tolist() == [[0, 1, 1, 3, 2, 5], [7, 8, *[32767] * 4]]
        for key in (2, (0, 6), (0, 0, 0), 2**70, True, 0.0, slice(0.5), slice(0, 1, 0), (..., ...)):
            with pytest.raises(nd.NdcoreError):
                a[key] = 1
    overlapping = nd.asarray(np.lib.stride_tricks.as_strided(x, (2, 2), (0, 2)))
    overlapping[0] = 1
    with pytest.raises(nd.OutputError, match="overlaps itself"):
        overlapping[:] = 1
