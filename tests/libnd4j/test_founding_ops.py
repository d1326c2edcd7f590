"""The rules of the six founding ops that the op table's samples do not reach."""

import numpy as np
import pytest
from child_process import run_python
from exact_casts import CASTABLE, INTEGERS, assert_same
from guarded_memory import clean, order_of
from random_inputs import RAW, RECORD, Draw

import ndcore as nd

FORTRAN = np.array([[1, 2, 3], [4, 5, 6]], "i2", order="F")


def test_linear_copy_takes_the_elements_of_a_view_in_its_own_order():
    assert nd.linear_copy(FORTRAN, 6).tolist() == [1, 4, 2, 5, 3, 6]
    assert nd.linear_copy(FORTRAN[:, 1:], (2, 3)).tolist() == [[2, 3, 0], [5, 6, 0]]
    assert_same(nd.linear_copy(FORTRAN[::-1]), FORTRAN[::-1])


def test_linear_copy_fills_any_out_with_bytes_and_keeps_its_tail():
    dtypes = [dtype for dtype in CASTABLE + RAW if dtype != RECORD]
    for seed in range(600):
        draw = Draw(seed, dtypes[seed // 2 % len(dtypes)])
        x, dtype = draw.array(draw.shape(growth=4)), draw.choice(dtypes)
        length = -(-x.nbytes // dtype.itemsize) + draw.randint(0, 3)
        placed = draw.output(draw.reshaped((length,)), dtype)
        out, order = placed.array, order_of(placed.array)
        expected = clean(x).tobytes(order_of(x)) + clean(out).tobytes(order)[x.nbytes :]
        placed.remember()
        assert nd.linear_copy(x, (7, 7), out=out) is out
        assert clean(out).tobytes(order) == expected, seed
        assert placed.guards_are_unchanged(), seed


def test_linear_copy_refuses_a_smaller_out():
    out = np.zeros(11, "u1")
    with pytest.raises(nd.ShapeError, match="12 bytes, the result has room for 11"):
        nd.linear_copy(FORTRAN, out=out)
    assert not out.any()


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_shape_of_gives_any_integer_dtype_that_fits(dtype):
    most = min(np.iinfo(dtype).max, 2**63 - 1)
    assert_same(nd.shape_of(np.empty((0, most), "u1"), dtype), np.array([0, most], dtype))
    if dtype.itemsize < 8:
        x = np.empty((0, most + 1), "u1")
        with pytest.raises(nd.ShapeError, match="does not fit"):
            nd.shape_of(x, dtype)
        with pytest.raises(nd.ShapeError, match="does not fit"):
            nd.execute("shape", [x], outputs=[np.zeros(2, dtype)])


def test_shape_of_checks_the_dtype_of_out():
    with pytest.raises(nd.DTypeError):
        nd.shape_of(FORTRAN, out=np.zeros(2))
    with pytest.raises(nd.DTypeError):
        nd.shape_of(FORTRAN, "int64", out=np.zeros(2, "i4"))
    assert nd.execute("shape_of", [FORTRAN], dargs=["int8"])[0].dtype == "int64"


def test_questions_take_arrays_of_references():
    x = np.empty((2, 3), object)
    answers = [nd.shape_of(x), nd.size_at(x, 1), nd.size(x), nd.rank(x), nd.zeros_as(x[0], "i1")]
    assert [answer.tolist() for answer in answers] == [[2, 3], 3, 6, 2, [0, 0, 0]]


@pytest.mark.parametrize("shape", [(3, 2), np.array([3, 2]), np.array([[3], [2]])], ids=str)
def test_set_shape_is_the_same_in_place_and_out_of_place(shape):
    expected = [[1, 5], [4, 3], [2, 6]]
    assert nd.set_shape(FORTRAN, shape).tolist() == expected
    for in_place in (
        lambda a: nd.set_shape(a, shape, inplace=True),
        lambda a: nd.execute("set_shape", [a, shape], inplace=True)[0],
    ):
        source = FORTRAN.copy("F")
        a = nd.asarray(source)
        assert a.e(1) == 2
        assert in_place(a) is a
        assert (np.asarray(a).tolist(), a.order, a.e(1)) == (expected, "f", 5)
        assert np.shares_memory(a, source)
        assert_same(source, FORTRAN)


def test_set_shape_remembers_the_order_of_a_vector():
    a = nd.asarray(FORTRAN.copy("F"))
    nd.set_shape(a, 6, inplace=True)
    assert a.shape_info.words == (1, 6, 1, 65536, 1, 102)
    assert_same(nd.set_shape(a, (2, 3)), FORTRAN)


def test_set_shape_relabels_read_only_and_empty_arrays():
    a = nd.set_shape(nd.asarray(bytes(6)), (2, 3), inplace=True)
    assert (a.shape, np.asarray(a).flags.writeable) == ((2, 3), False)
    assert nd.set_shape(nd.asarray(np.empty((0, 2))), (5, 0), inplace=True).shape == (5, 0)


def test_set_shape_in_place_refuses_what_it_cannot_relabel():
    a = nd.asarray(np.zeros((4, 6)))
    for x, shape, options, cause in (
        (a[:, ::2], (12,), {}, "contiguous"),
        (a, (25,), {}, "25 elements"),
        (a, (24,), {"out": np.empty(24)}, "not both"),
        (np.zeros(6), (2, 3), {}, "needs an NDArray"),
    ):
        before = x.shape
        with pytest.raises(ValueError, match=cause):
            nd.set_shape(x, shape, inplace=True, **options)
        assert x.shape == before


def test_zeros_as_keeps_both_kinds_of_empty_array():
    shapeless = nd.zeros_as(nd.NDArray.shapeless("float32"), "int8")
    assert (shapeless.shape, shapeless.size, shapeless.dtype) == ((), 0, "int8")
    assert nd.zeros_like(np.empty((2, 0, 3))).shape == (2, 0, 3)


def test_zeros_as_fills_an_out_of_any_dtype():
    for dtype in ("c16", "S3", "M8[s]", RECORD):
        out = np.full(6 * np.dtype(dtype).itemsize, 7, "u1").view(dtype).reshape(2, 3)
        assert_same(nd.zeros_as(FORTRAN, out=out), np.zeros((2, 3), dtype))


@pytest.mark.parametrize(
    ("first", "dtype", "expected"),
    [
        (False, bool, True),
        (254, "u1", 255),
        (-3.5, "f4", -1.5),
        (2**53 + 1, "i8", 2**53 + 2),
        (2**64 - 1, "u8", 2**64 - 1),
    ],
)
def test_test_scalar_goes_through_float64(first, dtype, expected):
    assert_same(nd.test_scalar(np.array([0, first], dtype)[::-1]), np.array([[expected]], dtype))


@pytest.mark.once
def test_pytest_does_not_collect_test_scalar(tmp_path):
    (tmp_path / "test_user.py").write_text("from ndcore import test_scalar\ndef test_one(): pass\n")
    done = run_python("-m", "pytest", "-q", "--collect-only", cwd=tmp_path)
    assert "1 test collected" in done.stdout
