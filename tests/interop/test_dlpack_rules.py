"""What DLPack asks of producers and consumers, and objects that offer it beside ``__array__``."""

import array
import ctypes
import struct

import ml_dtypes
import numpy as np
import pytest
from exact_casts import BFLOAT16, assert_same

import ndcore as nd

IS_COPIED = 2
# Offsets in a DLManagedTensorVersioned on a 64-bit machine, from dlpack.h.
MINOR, FLAGS, TYPE = 4, 24, 52


def bytes_of(capsule):
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return (ctypes.c_char * 56).from_address(address)


def field(capsule, layout, offset):
    return struct.unpack_from(layout, bytes_of(capsule), offset)


class Producer:
    def __init__(self, array, edit=None):
        self.array, self.edit = array, edit

    def __dlpack__(self, **options):
        capsule = nd.asarray(self.array).__dlpack__(**options)
        if self.edit:
            struct.pack_into(self.edit[0], bytes_of(capsule), *self.edit[1:])
        return capsule


class RawBits(Producer):
    """As Paddle's tensors: true DLPack, and an ``__array__`` that copies the bits."""

    def __array__(self, dtype=None, copy=None):
        return self.array.view(f"u{self.array.itemsize}").copy()


def test_dlpack_is_preferred_to_array():
    x = RawBits(np.array([1, 2], BFLOAT16))
    assert nd.cast(x, "float32").tolist() == [1, 2]
    assert nd.cast([x, x], "float32").tolist() == [[1, 2], [1, 2]]
    assert nd.assign(np.zeros(2), x).tolist() == [1, 2]
    assert nd.convert(np.ones(2), scale=x).tolist() == [1, 2]
    assert nd.asarray(x).e(1) == 2


def test_such_an_object_is_written_as_out():
    out = RawBits(np.zeros(2, BFLOAT16))
    assert nd.cast([3, 4], out=out) is out
    assert out.array.tolist() == [3, 4]


class Sharing(Producer):
    def __array__(self, dtype=None, copy=None):
        return self.array


class OldSharing(Sharing):
    def __dlpack__(self):
        return self.array.__dlpack__()


@pytest.mark.parametrize(
    "x",
    [Sharing(np.arange(3, dtype=">i2")), Sharing(np.arange(3)[::-1]), OldSharing(np.arange(3))],
    ids=["swapped", "reversed", "old"],
)
def test_array_serves_what_dlpack_cannot(x):
    assert nd.identity(x).tolist() == x.array.tolist()
    nd.cast([7, 8, 9], out=x)
    nd.asarray(x).p(0, 6)
    assert x.array.tolist() == [6, 8, 9]


class CopiesUnlessTold(Producer):
    def __dlpack__(self, copy=None, **options):
        return self.array.__dlpack__(copy=copy is None, **options)


class CopiesSilently(Producer):
    def __dlpack__(self, **options):
        return self.array.copy().__dlpack__(**options)


class CopiesByArray:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array.copy()


def test_out_is_asked_not_to_copy():
    out = CopiesUnlessTold(np.zeros(2))
    nd.cast([1, 2], out=out)
    assert out.array.tolist() == [1, 2]


@pytest.mark.parametrize(
    "make", [CopiesSilently, CopiesByArray, lambda x: Producer(x, ("Q", FLAGS, IS_COPIED))]
)
def test_an_out_that_is_a_copy_is_refused(make):
    out = make(np.zeros(2))
    with pytest.raises(nd.NdcoreError, match=r"cop(y|ies)|read-only"):
        nd.cast([1, 2], out=out)
    assert nd.identity(out).tolist() == [0, 0]


@pytest.mark.parametrize("step", [1, -1])
def test_a_copy_says_that_it_is_one(step):
    a = nd.asarray(np.arange(4))
    copied, shared = (
        a[::step].__dlpack__(max_version=(1, 0), copy=True),
        a.__dlpack__(max_version=(1, 0)),
    )
    assert (field(copied, "Q", FLAGS), field(shared, "Q", FLAGS)) == ((IS_COPIED,), (0,))


@pytest.mark.parametrize(
    ("name", "code"),
    list(
        zip(
            ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"],
            range(7, 15),
            strict=True,
        )
    ),
)
def test_floats_of_eight_bits_are_of_version_1_1(name, code):
    x = np.ones(2, getattr(ml_dtypes, f"float8_{name}"))
    capsule = nd.asarray(x).__dlpack__(max_version=(1, 1))
    assert field(capsule, "II", 0) >= (1, 1)
    assert field(capsule, "BBH", TYPE) == (code, 8, 1)
    assert_same(nd.identity(Producer(x)), x)


@pytest.mark.parametrize("type_", [(4, 32, 1), (4, 8, 1), (10, 16, 1), (10, 8, 4), (17, 4, 1)])
def test_bits_and_lanes_must_fit_the_type_code(type_):
    with pytest.raises(nd.ExchangeError, match="bits and lanes"):
        nd.identity(Producer(np.zeros(4, "u4"), ("BBH", TYPE, *type_)))


@pytest.mark.parametrize("options", [{"stream": 1}, {"stream": -1}, {"dl_device": (2, 0)}])
def test_streams_and_devices_are_refused_by_our_error(options):
    with pytest.raises(nd.ExchangeError, match="cannot export"):
        nd.asarray(np.zeros(2)).__dlpack__(max_version=(1, 0), **options)


class OnMetal(array.array):
    """As an MLX array on a Mac, whose memory the CPU and the GPU share."""

    def __dlpack_device__(self):
        return (8, 0)

    def __dlpack__(self, **options):
        raise AssertionError("the capsule would hold a Metal buffer, not an address")


def test_an_array_on_another_device_is_read_if_it_offers_a_buffer():
    x = OnMetal("f", [1, 2, 3])
    assert_same(nd.reverse(x), np.float32([3, 2, 1]))
    nd.reverse(np.float32([4, 5, 6]), out=x)
    assert x.tolist() == [6, 5, 4]


def test_pyav_planes_go_in_without_their_padding_and_without_a_copy():
    av = pytest.importorskip("av", minversion="17")
    rgb = np.random.default_rng(0).integers(0, 256, (20, 50, 3), "u1")
    frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
    assert_same(nd.permute(frame.planes[0], (2, 0, 1)), rgb.transpose(2, 0, 1))
    yuv = frame.reformat(format="yuv420p")
    luma = yuv.planes[0]
    assert luma.line_size > luma.width
    assert np.asarray(nd.asarray(luma)).ctypes.data == luma.buffer_ptr
    assert_same(nd.identity(luma), yuv.to_ndarray()[:20])
    assert_same(nd.stack(yuv.planes[1:]), yuv.to_ndarray()[20:].reshape(2, 10, 25))
    with pytest.raises(nd.DTypeError, match="VideoFrame"):
        nd.convert(frame, (2, 0, 1))
