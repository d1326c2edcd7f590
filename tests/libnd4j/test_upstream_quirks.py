"""What libnd4j's convention does that NumPy does not, and the other way round."""

import numpy as np
import pytest
from exact_casts import assert_same
from op_table.row import form

import ndcore as nd

X = np.arange(6, dtype="f4").reshape(2, 3)
ROW, ONE = X[0], np.array(7, "f4")
SHAPELESS = nd.NDArray.shapeless("f4")


def f4(values):
    return np.array(values, "f4")


def empty(*shape):
    return np.empty(shape, "f4")


QUIRKS = [
    ("evaluate_reduction_shape", form((2, 3), (), bargs=[False, True]), np.int64([1, 1])),
    ("evaluate_reduction_shape", form((2, 3), (0,), bargs=[False, True]), np.int64([1, 3])),
    ("evaluate_reduction_shape", form((2, 3), np.int8(1), bargs=[False, True]), np.int64([2, 1])),
    ("broadcast_dynamic_shape", form(np.int16([0, 1]), np.int16([1, 5])), np.int16([0, 5])),
    ("set_shape", form(ROW[:1], nd.NDArray.shapeless("i8")), f4(0)),
    ("set_shape", form(X, np.int64(6)), X.ravel()),
    ("linear_copy", form(X, f4([3, 2])), X.reshape(3, 2)),
    ("reshape", form(X, iargs=[-102, 3, 2]), X.reshape(3, 2)),
    ("reshape", form(empty(2, 0), iargs=[2, -1]), empty(2, 0)),
    ("reshape", form(empty(10, 0), iargs=[2, 0, -1]), empty(2, 0, 5)),
    ("squeeze", form(X[:1], iargs=[1, 9]), X[:1]),
    ("squeeze", form(ROW[:1], iargs=[5]), f4(0)),
    ("squeeze", form(empty(1, 0, 3)), empty(0, 3)),
    ("flatten", form(ONE, SHAPELESS, X, iargs=[0]), f4([7, 0, 3, 1, 4, 2, 5])),
    ("broadcast_to", form(ONE, f4(2)), f4([7, 7])),
    ("create", form((), iargs=[102, 7], bargs=[False]), np.int8(0)),
    ("fill", form((2,), targs=[0.1], iargs=[3]), f4([0.1, 0.1])),
    ("fill", form((2,), iargs=[3]), np.int32([3, 3])),
    ("fill", form((), bargs=[True]), np.True_),
    ("fill", form((0,), np.float16(1)), np.float16([])),
    ("fill_as", form(ROW), f4([0, 0, 0])),
    ("cast", form(ROW, iargs=[7], outputs=[np.empty(3, "u2")]), np.uint16([0, 1, 2])),
    ("rank", form(X, outputs=[np.empty((), "f2")]), np.float16(2)),
    ("size", form(X, outputs=[np.empty((), "u1")]), np.uint8(6)),
    ("assign", form(ROW, np.int8([5]), outputs=[np.empty(3, "i1")]), np.int8([5, 5, 5])),
    ("bitcast", form(empty(0, 3), iargs=[7]), np.empty((0, 3), "i1")),
    ("concat", form(ONE, SHAPELESS, ROW, iargs=[0]), f4([7, 0, 1, 2])),
    ("concat", form(ONE, iargs=[0]), f4([7])),
    ("concat", form(ROW, np.empty(0, "c8"), iargs=[0]), ROW),
    ("concat", form(*[empty(0, 1)] * 4, iargs=[1]), empty(0, 4)),
    ("stack", form(np.int8([1]), f4([300.5])), np.int8([[1], [127]])),
    ("stack", form(SHAPELESS), empty(0)),
    ("stack", form(SHAPELESS, SHAPELESS), empty(2, 0)),
    ("unstack", form(empty(3, 0, 2), iargs=[1]), []),
    ("split", form(empty(0, 5), iargs=[2, 1]), [empty(0, 2)] * 2),
    ("split", form((1,), X, iargs=[2, 0]), [X[:1], X[1:]]),
    ("split", form(f4([7]), (0,), iargs=[1]), [f4([7])]),
    ("split_v", form(ROW, ((0,), (2,))), [empty(0), ROW[:2]]),
    ("tile", form(ROW, (3,), iargs=[2]), f4([0, 1, 2] * 2)),
    ("tile", form(ROW, (2,), iargs=[3, 3]), f4([0, 1, 2] * 2)),
    ("mirror_pad", form(ONE, (1, 1), iargs=[1]), f4([7, 7, 7])),
    ("pad", form(empty(1, 0), ((0, 0), (1, 1)), iargs=[0], targs=[5]), f4([[5, 5]])),
    ("reverse", form(X), X),
    ("reverse", form(empty(0, 2), iargs=[9]), empty(0, 2)),
    ("roll", form(f4(range(5)), iargs=[3]), f4([2, 3, 4, 0, 1])),
    ("roll", form(X, iargs=[1, 1, 1]), np.roll(X, 2, 1)),
    ("slice", form(ROW, f4([3]), f4([-1])), empty(0)),
    ("strided_slice", form(ROW, (1,), (3,), iargs=[0] * 5, dargs=["i1"]), np.int8([1, 2])),
    ("strided_slice", form(X, (1, 1), (9, 9), (1, 1), iargs=[0, 0, 0, 0, 1]), f4([4, 5])),
    ("strided_slice", form(ROW, (9,), (9,), (1,), iargs=[0] * 5), empty(0)),
    ("gather", form(ROW, f4([2.9, -0.5]), bargs=[False]), f4([2, 0])),
]


@pytest.mark.parametrize(("name", "call", "expected"), QUIRKS, ids=[q[0] for q in QUIRKS])
def test_execute(name, call, expected):
    results = nd.execute(name, call.inputs, **call.arguments)
    for result, wanted in zip(
        results, expected if type(expected) is list else [expected], strict=True
    ):
        assert_same(result, wanted)


def test_the_marker_of_reshape_chooses_only_the_storage():
    assert nd.execute("reshape", [X], iargs=[-102, 3, 2])[0].flags.f_contiguous


@pytest.mark.parametrize(
    ("name", "call"),
    [
        *[(name, form(SHAPELESS)) for name in ("zeros_as", "ones_as", "identity", "squeeze")],
        *[(name, form(SHAPELESS, iargs=[1])) for name in ("fill_as", "cast", "bitcast", "order")],
        *[(name, form(SHAPELESS)) for name in ("transpose", "permute", "reverse")],
        ("expand_dims", form(SHAPELESS, iargs=[0])),
        ("assign", form(SHAPELESS, X)),
        ("assign", form(nd.asarray(X), SHAPELESS)),
    ],
)
def test_a_shapeless_array_stays_shapeless(name, call):
    (result,) = nd.execute(name, call.inputs, **call.arguments)
    assert (result.shape, result.size) == ((), 0)
    described = [nd.asarray(x).shape_info for x in call.inputs]
    assert nd.infer(name, described, **call.arguments) == [result.shape_info]


def test_questions_about_a_shapeless_array():
    answers = [np.asarray(ask(SHAPELESS)).tolist() for ask in (nd.shape_of, nd.rank, nd.size)]
    assert answers == [[], 0, 0]
    for refused in (
        nd.test_scalar,
        nd.convert,
        lambda x: nd.size_at(x, -1),
        lambda x: nd.tile(x, 2),
    ):
        with pytest.raises(ValueError, match=r"shapeless|rank 0|one element"):
            refused(SHAPELESS)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("identity", {}, X),
        ("fill_as", {}, X),
        ("fill_as", {"targs": [2]}, np.full_like(X, 2)),
        ("reverse", {"iargs": [0, 1]}, np.flip(X)),
        ("roll", {"iargs": [2]}, np.roll(X, 2)),
    ],
)
def test_in_place(name, arguments, expected):
    x = X.copy("F")
    assert nd.execute(name, [x], **arguments, inplace=True)[0] is x
    assert_same(x, expected)


def test_the_letter_of_a_vector_decides_the_order_of_what_is_made_from_it():
    for order in "cfcf":
        vector = nd.asarray(ROW).dup(order)
        assert nd.execute("stack", [vector, vector])[0].order == order
        assert nd.stack([vector, vector]).order == "c"


LIKE_NUMPY = [
    ("reshape", (X, np.array([3, 2]))),
    ("expand_dims", (X, -1)),
    ("transpose", (X, [np.int8(1), np.array(0)])),
    ("tile", (X, 2)),
    ("tile", (X, np.array([2, 0, 1]))),
    ("repeat", (X, [2], 1)),
    ("repeat", (ROW, np.array([True, False, True]))),
    ("repeat", (ONE, 2, 0)),
    ("repeat", (ROW[:0], [])),
    ("roll", (X, (1, 2))),
    ("roll", (X, 1, (0, 1))),
    ("roll", (X, (1, 1), 1)),
    ("pad", (X, 1)),
    ("pad", (X, (1, 2), "edge")),
    ("pad", (X, [[1], [2]], "wrap")),
    ("pad", (X, np.array([[1, 2]]))),
    ("pad", (X.astype("S3"), 1)),
    ("pad", (X.astype("c8"), 1)),
    ("concatenate", (X[None],)),
    ("concatenate", ([X.astype("u8"), X.astype("i1")],)),
    ("concatenate", ([[1, 2], [3.5]],)),
    ("stack", (X, 1)),
    ("stack", ([1, 2.5],)),
    ("broadcast_to", (ROW, 3)),
]


@pytest.mark.parametrize(("name", "args"), LIKE_NUMPY, ids=[case[0] for case in LIKE_NUMPY])
def test_a_function_takes_the_arguments_that_its_numpy_namesake_does(name, args):
    assert_same(getattr(nd, name)(*args), getattr(np, name)(*args))


def test_order_a_is_fortran_only_for_a_contiguous_array():
    for x in (X, X.T, X.T[::2], ROW):
        assert_same(nd.reshape(x, (1, -1), "A"), x.reshape((1, -1), order="A"))


def test_widths_by_axis():
    assert_same(nd.pad(X, {-1: (1, 2)}), np.pad(X, [(0, 0), (1, 2)]))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("c8", 1 + 2j),
        ("c16", np.float32(2)),
        ("U4", "text"),
        ("M8[s]", np.datetime64("2020-01-01")),
        ([("a", "u1"), ("b", [("c", "f4", (2,))])], (1, ([2.5, 3],))),
    ],
    ids=str,
)
def test_numpy_makes_the_fill_value_of_an_uncastable_dtype(dtype, value):
    expected = np.stack([np.array(value, dtype)] * 2)
    x = np.zeros(2, dtype)
    assert_same(nd.fill(2, value, dtype), expected)
    assert_same(nd.fill_as(x, value), expected)
    assert_same(nd.assign(x, value), expected)
    assert_same(nd.pad(x[:0], 1, constant_values=value), expected)


def test_raw_bytes_are_padded_with_zeros():
    assert nd.pad(np.array([b"\1" * 17], "V17"), (1, 0)).tobytes() == bytes(17) + b"\1" * 17


def test_functions_that_return_views_do_so_when_they_can():
    assert nd.ascontiguousarray(X) is X
    assert nd.asfortranarray(ROW) is ROW
    a = nd.asarray(X)
    assert nd.ascontiguousarray(a) is a
    assert np.shares_memory(nd.reshape_no_copy(X.T, 6, "F"), X)
    assert np.shares_memory(nd.reshape_no_copy(X[:, ::-2], (2, 1, 2)), X)
    assert not np.shares_memory(nd.reshape_no_copy(X.T, 6), X)
    assert not nd.reshape_no_copy(bytes(6), (2, 3)).flags.writeable
    assert not nd.reshape_no_copy(np.broadcast_to(ROW[::2], (2, 2)), (2, 2, 1)).flags.writeable


def test_a_factor_that_does_not_broadcast_is_told_the_shape_that_would():
    with pytest.raises(nd.ShapeError, match=r"give it shape \(3, 1, 1\)"):
        nd.convert(np.zeros((4, 5, 3), "u1"), (2, 0, 1), "f4", scale=np.ones(3))
