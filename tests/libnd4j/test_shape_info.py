"""``ShapeInfo`` against the words that libnd4j 1.0.0-M2.1 builds."""

import gc
import weakref

import numpy as np
import pytest

import ndcore as nd

X = np.zeros((3, 4), "f4")
EXTRAS = {
    "bool": 524288,
    "float16": 4096,
    "float32": 8192,
    "float64": 16384,
    "int8": 32768,
    "int16": 65536,
    "int32": 131072,
    "int64": 262144,
    "uint8": 8421376,
    "uint16": 8454144,
    "uint32": 8519680,
    "uint64": 8650752,
    "bfloat16": 2048,
}


@pytest.mark.parametrize(
    ("shape", "order", "words"),
    [
        ((), "c", (0, 8192, 1, 99)),
        ((), "f", (0, 8192, 1, 99)),
        ((5,), "c", (1, 5, 1, 8192, 1, 99)),
        ((5,), "f", (1, 5, 1, 8192, 1, 102)),
        ((1, 1), "c", (2, 1, 1, 1, 1, 8192, 1, 99)),
        ((3, 4), "c", (2, 3, 4, 4, 1, 8192, 1, 99)),
        ((3, 4), "f", (2, 3, 4, 1, 3, 8192, 1, 102)),
        ((2, 1, 3), "c", (3, 2, 1, 3, 3, 3, 1, 8192, 1, 99)),
        ((2, 1, 3), "f", (3, 2, 1, 3, 1, 2, 2, 8192, 1, 102)),
        ((0,), "c", (1, 0, 0, 8200, 0, 99)),
        ((2, 0, 3), "c", (3, 2, 0, 3, 0, 0, 0, 8200, 0, 99)),
        ((2**20, 2**40), "c", (2, 2**20, 2**40, 2**40, 1, 8192, 1, 99)),
        ((1,) * 32, "f", (32, *[1] * 64, 8192, 1, 102)),
    ],
    ids=str,
)
def test_fresh_words(shape, order, words):
    assert nd.ShapeInfo(shape, "float32", order).words == words


@pytest.mark.parametrize(
    ("view", "words"),
    [
        (X.T, (2, 4, 3, 1, 4, 8192, 1, 102)),
        (X[:, 0], (1, 3, 4, 8192, 4, 99)),
        (X[:, ::2], (2, 3, 2, 4, 2, 8192, 2, 99)),
        (X[:, :2], (2, 3, 2, 4, 1, 8192, 0, 99)),
        (X[::-1, ::-1], (2, 3, 4, -4, -1, 8192, -1, 99)),
        (X[:0], (2, 0, 4, 0, 0, 8200, 0, 99)),
        (X.astype(">f4"), (2, 3, 4, 4, 1, 8192, 1, 99)),
        (np.zeros((2, 3, 4), "f4").transpose(1, 0, 2), (3, 3, 2, 4, 4, 12, 1, 8192, 0, 99)),
        (nd.NDArray.shapeless("f4"), (0, 8200, 1, 99)),
    ],
)
def test_words_of_views(view, words):
    assert nd.asarray(view).shape_info.words == words


@pytest.mark.parametrize(("name", "extras"), EXTRAS.items())
def test_extras(name, extras):
    assert nd.ShapeInfo((), name).words[1] == extras
    assert nd.ShapeInfo.from_words([0, extras, 1, 99]).dtype == name


def test_attributes():
    info = nd.ShapeInfo(np.array([3, 4]), np.float32, "F")
    assert (info.shape, info.strides, info.dtype, info.order) == ((3, 4), (1, 3), "float32", "f")
    assert (info.ews, info.rank, info.size, info.is_empty) == (1, 2, 12, False)
    assert repr(info) == "ShapeInfo(shape=(3, 4), strides=(1, 3), dtype=float32, order='f')"


@pytest.mark.parametrize(
    ("later", "words"),
    [
        ([0, 0, 1, 8192, 1, 99], (0, 8192, 1, 99)),
        ([0, 0, 1, 8200, 1, 99], (0, 8200, 1, 99)),
        ([3, 2, 0, 3, 0, 3, 1, 8200, 1, 99], (3, 2, 0, 3, 0, 0, 0, 8200, 0, 99)),
        ([1, 5, 1, 8192 | 33554432 | 134217728, 0, 99], (1, 5, 1, 8192, 1, 99)),
    ],
    ids=str,
)
def test_words_of_later_versions(later, words):
    assert nd.ShapeInfo.from_words(np.array(later)).words == words


@pytest.mark.parametrize(
    "words",
    [
        [],
        [-1, 99],
        [1, 5, 1, 8192, 1],
        [1, -5, 1, 8192, 1, 99],
        [1, 5, 1, 8192, 1, 100],
        [1, 5, 1, 8200, 1, 99],
        [1, 5, 1, 0, 1, 99],
        [1, 5, 1, 8192 | 16384, 1, 99],
        [1, 5, 1, 1048576, 1, 99],
        [1, 5, 1, 8192 | 2, 1, 99],
        [1, 5, 2**62, 8192, 1, 99],
        [1, 2**64, 0, 8192, 1, 99],
        [1, 5.0, 1, 8192, 1, 99],
        None,
    ],
    ids=str,
)
def test_bad_words(words):
    with pytest.raises(nd.NdcoreError):
        nd.ShapeInfo.from_words(words)


@pytest.mark.parametrize(
    "arguments", [((-1,), "f4"), ((2.0,), "f4"), ((True,), "f4"), ((2,), None), ((2,), "f4", "k")]
)
def test_bad_arguments(arguments):
    interned = nd.ShapeInfo((2,), "f4"), nd.ShapeInfo((1,), "f4")
    with pytest.raises(nd.NdcoreError):
        nd.ShapeInfo(*arguments)
    del interned


def test_immutable_hashable_and_weakly_interned():
    info = nd.ShapeInfo((17, 19), "int8")
    assert nd.ShapeInfo([17, 19], np.int8, "C") is info
    assert len({info, nd.ShapeInfo((17, 19), "int8", "f"), nd.ShapeInfo((17, 19), "uint8")}) == 3
    assert info != info.words
    with pytest.raises(AttributeError):
        info.order = "f"
    alive = weakref.ref(info)
    del info
    gc.collect()
    assert alive() is None


def test_a_dtype_that_libnd4j_lacks_has_no_words():
    info = nd.ShapeInfo((2, 3), "complex64")
    assert (info.strides, info.ews) == ((3, 1), 1)
    assert info != nd.ShapeInfo((2, 3), "V8")
    with pytest.raises(nd.DTypeError, match="no words"):
        _ = info.words


def test_strides_that_are_not_whole_elements_have_no_shape_info():
    field = nd.asarray(np.zeros(3, "u1, f4")["f1"])
    with pytest.raises(nd.ShapeError, match="not whole elements"):
        _ = field.shape_info
    assert field.dup().shape_info is nd.ShapeInfo(3, "f4")
