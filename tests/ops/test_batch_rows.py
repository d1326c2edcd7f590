"""The ways in which the items of a batch are given: lists, iterators, columns and empty rows."""

import io
from collections import deque

import numpy as np
import pytest
from exact_casts import BFLOAT16, assert_same
from peak_memory import peak_bytes

import ndcore as nd


def padded(rows, dtype, fill=0):
    result = np.full((len(rows), max(map(len, rows))), fill, dtype)
    for k, row in enumerate(rows):
        result[k, : len(row)] = row
    return result


@pytest.mark.parametrize(
    ("rows", "dtype"),
    [
        ([[1, 2], [], [3]], "i8"),
        ([(1, 2), (), [True]], "i8"),
        ([[1, 2], [-100]], "i8"),
        ([[1, 2**40], [np.int8(3)]], "i8"),
        ([[1, 2], [2**63 + 5]], "u8"),
        ([np.uint64([2**63 + 5]), [2**53 + 1, 2]], "u8"),
        ([range(3), deque([4])], "i8"),
        ([[1, 2], [0.5]], "f8"),
        ([[True, False], []], "?"),
        ([[], ()], "i8"),
    ],
    ids=str,
)
def test_rows_of_python_numbers(rows, dtype):
    for _ in range(2):
        assert_same(nd.batch(rows, ragged=0), padded(rows, dtype))


@pytest.mark.parametrize("dtype", ["u2", ">i4", "i8", "u8", "f4", "c8"])
def test_many_rows_of_tokens(dtype):
    random = np.random.default_rng(0)
    rows = [random.integers(0, 60_000, n).tolist() for n in random.integers(0, 9, 2100)]
    assert_same(nd.batch(rows, None, dtype, ragged=0, fill=7), padded(rows, dtype, 7))


@pytest.mark.parametrize(
    "rows",
    [
        [[1], [128000]],
        [[1], [-100]],
        [(1,), (2**70,)],
        [[1.0], [float("nan")]],
        [np.array([1]), [128000]],
        [[[1]], [[128000]]],
        [1, 128000],
    ],
    ids=str,
)
def test_numbers_must_fit_the_dtype(rows):
    out = np.zeros(np.shape(rows), "u2")
    for options in ({"dtype": "u2"}, {"out": out}):
        for op in (nd.batch, nd.cast, nd.convert, lambda x, **k: nd.rearrange(x, "...->...", **k)):
            with pytest.raises(OverflowError, match="does not fit uint16"):
                op(rows, **options)
    assert not out.any()


def test_numbers_that_are_scaled_or_rounded_need_not_fit_as_they_are():
    assert nd.batch([[1000]], None, "u1", scale=0.125).tolist() == [[125]]
    assert nd.batch([[1.75, 300.0]], None, "u1", rounding="nearest").tolist() == [[2, 255]]


@pytest.mark.parametrize("rows", [[[-1], [2**63 + 5]], [[-1, 2**63 + 5]]], ids=str)
def test_integers_that_no_dtype_holds_are_not_rounded(rows):
    with pytest.raises(nd.NdcoreError):
        nd.batch(rows, ragged=0)


def test_the_fill_must_fit_the_result_and_not_the_first_item():
    items = [np.uint8([1]), np.int16([2, 3])]
    assert_same(nd.batch(items, ragged=0, fill=-100), np.int16([[1, -100], [2, 3]]))


@pytest.mark.parametrize("empty", [[], (), np.array([]), np.empty(0, "c8")], ids=repr)
def test_an_empty_row_takes_the_others_dtype_and_shape(empty):
    for _ in range(2):
        ids = nd.batch([empty, np.int32([1, 2])], ragged=0, fill=-1)
        assert_same(ids, np.int32([[-1, -1], [1, 2]]))
        for box in ([[1, 2, 3, 4]], np.float64([[1, 2, 3, 4]])):
            boxes, mask = nd.batch([box, empty], ragged=0, mask=True)
            assert_same(boxes, np.array([box, np.zeros_like(box)]))
            assert mask.tolist() == [[True], [False]]
        sound = nd.batch([empty, np.ones((2, 3), "f4")], "c t -> t c", ragged="t")
        assert_same(sound, np.float32([np.zeros((3, 2)), np.ones((3, 2))]))


def test_an_empty_row_of_the_wrong_shape_is_refused():
    with pytest.raises(nd.ShapeError, match=r"item 1 has shape \(0, 3\)"):
        nd.batch([np.ones((1, 4)), np.ones((0, 3), "i4")], ragged=0)
    with pytest.raises(nd.ShapeError, match=r"item 1 has shape \(0,\)"):
        nd.batch([np.ones((1, 4)), []])


def test_empty_rows_among_tensors():
    torch = pytest.importorskip("torch")
    for empty in (torch.tensor([]), []):
        for _ in range(2):
            ids = nd.batch([empty, torch.tensor([2**53 + 1])], ragged=0)
            assert (ids.dtype, ids.tolist()) == (torch.int64, [[0], [2**53 + 1]])
            assert nd.batch([torch.ones(2, 4), empty], ragged=0).shape == (2, 2, 4)


@pytest.mark.parametrize("dtype", ["int64", int, np.dtype("u1"), np.float32, BFLOAT16], ids=str)
def test_a_mask_of_any_dtype(dtype):
    rows = [[7] * 70, [], [7]]
    for out in (None, np.empty((3, 70), "i8")):
        mask = nd.batch(rows, ragged=0, mask=dtype, out=out)[1]
        assert_same(mask, (padded(rows, "i8") == 7).astype(dtype))


@pytest.mark.parametrize("mask", ["yes", "U3"])
def test_a_mask_that_is_no_dtype_of_numbers(mask):
    with pytest.raises(nd.DTypeError):
        nd.batch([[1]], ragged=0, mask=mask)


def test_a_large_fill_of_another_dtype_is_not_copied(backend):
    items = [np.ones((n, 500), "f4") for n in (1000, 400)]
    fill, out = np.random.default_rng(0).random((2, 1000, 500)), np.empty((2, 1000, 500), "f4")
    peak = peak_bytes(lambda: nd.batch(items, ragged=0, fill=fill, out=out))
    assert peak < 2**20 or backend == "python"
    assert (out[0] == 1).all()
    assert_same(out[1], np.concatenate([items[1], fill[1, 400:].astype("f4")]))


each_join = pytest.mark.parametrize(
    "join", [nd.batch, nd.stack, lambda items: nd.concat(items).reshape(3, -1)]
)


@each_join
@pytest.mark.parametrize("kind", ["ndarray", "list", "bytearray", "tensor"])
def test_an_iterator_that_reuses_its_buffer(join, kind):
    makers = {"ndarray": np.array, "list": list, "bytearray": bytearray}
    buffer = (makers.get(kind) or pytest.importorskip("torch").tensor)([0, 9])

    def frames():
        for k in range(3):
            buffer[0] = k
            yield buffer

    result = join(frames())
    assert result.tolist() == [[0, 9], [1, 9], [2, 9]]
    assert type(result) is (type(buffer) if kind == "tensor" else np.ndarray)


def test_the_frames_of_a_tiff():
    pillow, sequences = pytest.importorskip("PIL.Image"), pytest.importorskip("PIL.ImageSequence")
    pixels, file = np.arange(3 * 4 * 5, dtype="u1").reshape(3, 4, 5), io.BytesIO()
    first, *rest = map(pillow.fromarray, pixels)
    first.save(file, "TIFF", save_all=True, append_images=rest)
    assert_same(nd.batch(sequences.Iterator(pillow.open(file))), pixels)


@each_join
@pytest.mark.parametrize("given", [{1: [5], 2: [6]}, {1: [5]}.keys(), {1, 2}, "12"], ids=str)
def test_what_would_give_keys_is_refused(join, given):
    with pytest.raises(nd.ArgumentTypeError, match="needs a sequence of arrays"):
        join(given)


def test_a_table_is_refused_and_its_column_is_not():
    table = pytest.importorskip("pandas").DataFrame({0: [[1], [2, 3]], 1: [4, 5]})
    assert nd.batch(table[0], ragged=0).tolist() == [[1, 0], [2, 3]]
    with pytest.raises(nd.ArgumentTypeError, match="got DataFrame"):
        nd.batch(table)


@pytest.fixture
def pa():
    return pytest.importorskip("pyarrow")


@pytest.mark.parametrize("kind", ["list_", "large_list"])
@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "bool"])
def test_an_arrow_column(pa, kind, dtype):
    rows = [np.arange(k, k + k % 5).astype(dtype) for k in range(12)]
    lists = [[None], None, *[row.tolist() for row in rows], [None]]
    column = pa.array(lists, getattr(pa, kind)(pa.from_numpy_dtype(dtype)))[2:-1]
    for given in (column, pa.chunked_array([column]), pa.chunked_array([column[:5], column[5:]])):
        ids, mask = nd.batch(given, ragged=0, fill=1, mask=True)
        assert_same(ids, padded(rows, dtype, 1))
        assert mask.sum(1).tolist() == list(map(len, rows))
        assert_same(nd.concat(given), np.concatenate(rows))


def test_arrow_columns_of_more_axes(pa):
    boxes = [[[9, 9]], [[1, 2], [3, 4]], [], [[5, 6]]]
    for inner in (pa.list_(pa.int16(), 2), pa.list_(pa.int16())):
        result = nd.batch(pa.array(boxes, pa.list_(inner))[1:], ragged=0)
        assert_same(result, np.int16([boxes[1], [[0, 0]] * 2, [[5, 6], [0, 0]]]))
    images = pa.array([[[1, 2]], [[3], [4]]])
    assert nd.batch(images, ragged=(0, 1)).tolist() == [[[1, 2], [0, 0]], [[3, 0], [4, 0]]]
    assert nd.stack(pa.array(boxes[1], pa.list_(pa.int8(), 2))[1:]).tolist() == [[3, 4]]
    with pytest.raises(nd.ShapeError, match="differ in length"):
        nd.batch(pa.array([[[1, 2], [3]]]), ragged=(0, 1))


@pytest.mark.parametrize("lists", [[[1], None], [[1], [2, None]], [[[1]], [None]]], ids=str)
def test_nulls_in_an_arrow_column(pa, lists):
    with pytest.raises(nd.ExchangeError, match="has nulls"):
        nd.batch(pa.array(lists), ragged=0)


def test_new_columns_are_replayed_as_their_rows_would_be(pa):
    for seed, count in enumerate((3, 5, 2048, 4100)):
        random = np.random.default_rng(seed)
        offsets = np.cumsum([0, *random.integers(0, 6, count)])
        values = random.integers(0, 99, (offsets[-1], 2), "i2")
        column = pa.ListArray.from_arrays(
            offsets, pa.FixedSizeListArray.from_arrays(values.ravel(), 2)
        )
        expected = np.full((count, 2, 5), -1, "f4")
        for k, row in enumerate(np.split(values, offsets[1:-1])):
            expected[k, :, 5 - len(row) :] = row.T
        options = {"ragged": "n", "size": 5, "align": "end", "fill": -1, "mask": True}
        result, mask = nd.batch(column, "n c -> c n", "f4", **options)
        assert_same(result, expected)
        assert_same(mask, expected[:, 0] >= 0)
        assert_same(nd.concat(column), values)


def test_a_column_may_lie_in_out(pa):
    for _ in range(2):
        out = np.arange(6).reshape(3, 2)
        column = pa.ListArray.from_arrays([0, 1, 2, 4], out.ravel())
        assert nd.batch(column, ragged=0, fill=9, out=out).tolist() == [[0, 9], [1, 9], [2, 3]]


def test_the_tokens_of_a_column_must_fit_the_dtype(pa):
    assert_same(nd.batch(pa.array([[1], [65535]]), dtype="u2"), np.uint16([[1], [65535]]))
    with pytest.raises(OverflowError, match="128000 does not fit uint16"):
        nd.batch(pa.array([[1], [128000]]), dtype="u2")


def test_empty_lists_alone_take_the_kind_of_the_fill():
    assert_same(nd.batch([[], []], ragged=0, size=1, fill=-1), np.int64([[-1], [-1]]))
    assert_same(nd.batch([[], []], ragged=0, size=1, fill=0.5), np.float64([[0.5], [0.5]]))


def test_a_batch_does_not_depend_on_the_batches_before_it():
    ids, reals = np.int32([1, 2]), np.array([0.5])
    for _ in range(2):
        assert nd.batch([ids, ids[:0]], ragged=0).dtype == "i4"
        assert nd.batch([ids, reals, reals[:0]], ragged=0).dtype == "f8"
        assert nd.batch([ids, reals[:0]], ragged=0).dtype == "i4"
        assert nd.batch([reals[:0], ids], ragged=0, fill=0.5).tolist() == [[0, 0], [1, 2]]
        assert nd.batch([reals[:0].astype("u1"), ids], ragged=0, fill=-1)[0, 0] == -1
