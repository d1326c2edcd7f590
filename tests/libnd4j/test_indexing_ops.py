"""Defaults of libnd4j's indexing, mask and window ops, and cases in which upstream is wrong."""

import numpy as np
import pytest
from exact_casts import assert_same

import ndcore as nd

VECTOR = np.float32([1, 2, 3])


def run(name, *inputs, **arguments):
    inputs = [nd.asarray(np.asarray(each)) for each in inputs]
    (result,) = nd.execute(name, inputs, **arguments)
    (info,) = nd.infer(name, inputs, **arguments)
    assert (info.shape, info.dtype) == (result.shape, result.dtype)
    return np.asarray(result)


def test_range():
    assert_same(run("range", iargs=[5, 0, -2]), np.int32([5, 3, 1]))
    assert_same(run("range", iargs=[5, 4, -2]), np.int32([5]))
    assert_same(run("range", iargs=[3]), np.int32([0, 1, 2]))
    assert_same(run("range", iargs=[1, 1, 0], dargs=["f2"]), np.float16([]))
    assert_same(run("range", targs=[0, -2, -1]), np.float32([0, -1]))
    assert_same(run("range", np.int8(1), 4.9, 1.9, iargs=[9]), np.int8([1, 2, 3]))
    assert_same(run("range", 2**62, 2**62 + 3, 2), np.int64([2**62, 2**62 + 2]))
    assert_same(run("range", iargs=[2, -1, -1], dargs=["u4"]), np.uint32([2, 1, 0]))
    assert nd.infer("range", [], iargs=[2**50], dargs=["i8"])[0].shape == (2**50,)


def test_onehot():
    assert_same(
        run("onehot", [2, -1, 2**32], iargs=[-1, 3]), np.float32([[0, 0, 1]] + [[0] * 3] * 2)
    )
    assert_same(run("onehot", [-0.5, 1e30, np.nan], 1, targs=[5]), np.float32([[5], [0], [0]]))
    exact = run("onehot", 1, 2, 2**62 + 1, -(2**62) - 1, dargs=["i8"])
    assert exact.tolist() == [-(2**62) - 1, 2**62 + 1]
    assert run("onehot", np.int8([-1, 100]), iargs=[-1, 300]).nonzero()[1].tolist() == [100]


def test_triangles_with_one_row_or_column():
    assert_same(run("tri", iargs=[1]), np.float32([[1]]))
    assert_same(run("triu", VECTOR[:, None]), np.float32([[1], [0], [0]]))
    assert_same(run("band_part", VECTOR[None], iargs=[-1, 1]), np.float32([[1, 2, 0]]))
    assert run("band_part", np.zeros((0, 2)), iargs=[5, 0]).shape == (0, 2)


def test_sequence_mask_is_never_cut():
    assert run("sequence_mask", [1, 3], 2).tolist() == [[True, False, False], [True] * 3]
    assert run("sequence_mask", np.int32([]), iargs=[-4]).shape == (0, 0)
    assert run("sequence_mask", [-2]).shape == (1, 0)


def test_select_takes_one_flag_for_all_and_casts_y():
    assert_same(run("select", False, VECTOR / 2, [7, 8, 9]), np.float32([7, 8, 9]))
    assert_same(run("Where", [[2], [0], [0]], VECTOR / 2, [7, 8, 9]), np.float32([0.5, 8, 9]))
    assert run("Where", np.zeros((2, 3))).shape == (0, 2)


def test_same_mode_pads_patches_as_tensorflow_does():
    image = np.arange(1, 17).reshape(1, 4, 4, 1)
    patches = run("extract_image_patches", image, iargs=[3, 3, 2, 2, 1, 1, 1])
    assert patches[0, 0, 0].tolist() == [1, 2, 3, 5, 6, 7, 9, 10, 11]
    patches = run("extract_image_patches", image, iargs=[1, 5, 1, 1, 1, 1, 1])
    assert patches[0, 0, 0].tolist() == [0, 0, 1, 2, 3]


def test_in_place():
    x = np.ones((2, 3), "f4")
    nd.execute("band_part", [x], iargs=[0, 1], inplace=True)
    nd.execute("ScatterUpdate", [x[1], np.array([2, 2]), VECTOR[1:]], bargs=[False], inplace=True)
    nd.execute("scatter_nd_update", [x, np.array([[0, -3]]), VECTOR[1:2]], inplace=True)
    assert x.tolist() == [[2, 1, 0], [0, 1, 3]]


@pytest.mark.parametrize("name", ["scatter_upd", "scatter_nd_update"])
def test_rank_0_empty_indices_change_nothing(name):
    inputs = [VECTOR, nd.NDArray.shapeless("i4"), nd.NDArray.shapeless("f4")]
    assert_same(nd.execute(name, inputs)[0], VECTOR)


@pytest.mark.parametrize("name", ["Where", "range", "sequence_mask"])
def test_infer_says_when_a_shape_depends_on_values(name):
    with pytest.raises(nd.ArgumentTypeError, match="needs the values of input 0"):
        nd.infer(name, [nd.ShapeInfo(3, "int32")])
