"""Buffers, memory maps, images, DLPack producers and JAX arrays go in without a copy."""

import array
import ctypes
import gc
import mmap
import sys
import weakref

import ml_dtypes
import numpy as np
import pytest
from exact_casts import BFLOAT16, CASTABLE, assert_same
from PIL import Image

import ndcore as nd

SHARED_DTYPES = [*CASTABLE, np.dtype("c8"), np.dtype(ml_dtypes.float8_e5m2)]


class Producer:
    """Offers versioned DLPack and nothing else."""

    def __init__(self, source, device=(1, 0)):
        self.source, self.device = source, device

    def __dlpack__(self, **options):
        return self.source.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


@pytest.fixture
def jnp():
    return pytest.importorskip("jax.numpy")


@pytest.mark.parametrize(
    "make",
    [
        lambda: bytearray([1, 2, 3]),
        lambda: array.array("h", [1, 2, 3]),
        lambda: (ctypes.c_float * 3)(1, 2, 3),
        lambda: memoryview(bytearray([3, 0, 2, 0, 1]))[::-2],
        lambda: nd.DataBuffer(np.array([1, 2, 3])),
    ],
)
def test_a_buffer_is_read_shared_and_written(make):
    buffer = make()
    result = nd.reverse(buffer)
    assert (type(result), result.tolist()) == (np.ndarray, [3, 2, 1])
    assert nd.cast([7, 8, 9], out=buffer) is buffer
    nd.asarray(buffer).p(0, 6)
    assert np.asarray(buffer).tolist() == [6, 8, 9]


def test_bytes_are_read_only_uint8():
    assert_same(nd.reverse(b"\1\2"), np.uint8([2, 1]))
    with pytest.raises(nd.OutputError, match="read-only"):
        nd.zeros_as(b"ab", out=b"cd")


def test_lists_numbers_and_subclasses_give_plain_arrays():
    class Subclass(np.ndarray):
        pass

    for x in ([[1, 2]], 3.5, np.int8(3), np.ones(2).view(Subclass), range(3)):
        assert type(nd.identity(x)) is type(nd.ascontiguousarray(x)) is np.ndarray
        assert_same(nd.identity(x), np.asarray(x))


def test_the_first_data_input_decides_the_kind():
    x, a = np.array([1, 0]), nd.asarray([1, 0])
    assert [type(nd.concat(pair)) for pair in ([x, a], [a, x])] == [np.ndarray, nd.NDArray]
    assert [type(nd.gather(*pair)) for pair in ([x, a], [a, x])] == [np.ndarray, nd.NDArray]
    assert type(nd.execute("split", [np.array(0), a], iargs=[2])[0]) is nd.NDArray
    assert nd.identity(x, out=a) is a


def test_memory_maps(tmp_path):
    x = np.arange(24, dtype=">i2").reshape(2, 3, 4)
    np.save(tmp_path / "in.npy", x)
    source = np.load(tmp_path / "in.npy", mmap_mode="r")
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", "f4", (4, 2, 3))
    assert np.shares_memory(nd.asarray(source), source)
    assert type(nd.identity(source)) is np.ndarray
    assert nd.convert(source, (2, 0, 1), out=out) is out
    out.flush()
    assert_same(np.load(tmp_path / "out.npy"), x.transpose(2, 0, 1).astype("f4"))
    with pytest.raises(nd.OutputError, match="read-only"):
        nd.identity(x, out=source)


def test_a_call_keeps_no_hold_on_a_buffer():
    with mmap.mmap(-1, 4) as memory:
        nd.fill(4, 7, out=memory)
        assert nd.reverse(memory).tolist() == [7] * 4
    assert memory.closed


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "1", "I;16", "I;16B", "F"])
def test_pillow_images(mode):
    image = Image.frombytes(mode, (5, 4), bytes(range(100)))
    expected = np.asarray(image).T.astype("f8")
    assert_same(nd.convert(image, range(expected.ndim)[::-1], "f8"), expected)
    with pytest.raises(nd.NdcoreError, match=r"read-only|writable"):
        nd.zeros_as(image, out=image)


@pytest.mark.parametrize("producer", [Producer, OldProducer])
@pytest.mark.parametrize("dtype", SHARED_DTYPES, ids=str)
def test_dlpack_in_and_out(producer, dtype):
    x = np.arange(12).astype(dtype).reshape(3, 4).T[::2]
    shared = np.asarray(nd.asarray(producer(nd.asarray(x))))
    assert (np.shares_memory(shared, x), shared.strides) == (True, x.strides)
    assert_same(shared, x)
    result = nd.transpose(producer(nd.asarray(x)))
    assert type(result) is np.ndarray
    assert_same(result, x.T)


@pytest.mark.parametrize("producer", [Producer, OldProducer])
def test_dlpack_with_numpy(producer):
    for x in (np.arange(6).reshape(2, 3).T, np.array(3.5), np.empty((0, 2))):
        assert_same(np.from_dlpack(producer(nd.asarray(x))), x)
        assert_same(nd.identity(producer(x)), x)
    assert_same(nd.identity(producer(np.arange(3)[::-1])), np.arange(3)[::-1])


def test_a_dlpack_producer_as_out():
    x = np.zeros(3)
    out = Producer(x)
    assert nd.ones_as(x, out=out) is out
    assert x.tolist() == [1, 1, 1]


def test_capsules_are_of_the_kind_asked_for_and_keep_the_memory_alive():
    x = np.arange(3.0)
    a, alive = nd.asarray(x), weakref.ref(x)
    old, new = a.__dlpack__(), a.__dlpack__(max_version=(1, 0))
    assert ('"dltensor"' in repr(old), '"dltensor_versioned"' in repr(new)) == (True, True)
    assert a.__dlpack_device__() == (1, 0)
    assert not np.shares_memory(np.from_dlpack(a, copy=True), x)
    del a, x, old
    gc.collect()
    assert alive() is not None
    del new
    assert alive() is None


@pytest.mark.parametrize(
    "x",
    [np.zeros(2, ">f4"), np.zeros(2, BFLOAT16.newbyteorder()), np.zeros(2, "u1, f4")["f1"], [b"a"]],
    ids=["swapped", "swapped bfloat16", "packed", "text"],
)
def test_what_dlpack_cannot_describe_is_not_exported(x):
    with pytest.raises(nd.ExchangeError, match="cannot export"):
        nd.asarray(x).__dlpack__(max_version=(1, 0))


def test_producers_that_are_refused():
    class Broken:
        def __dlpack__(self, **options):
            return "no capsule"

    with pytest.raises(nd.ExchangeError, match="copy it to the CPU"):
        nd.identity(Producer(np.ones(2), device=(2, 0)))
    with pytest.raises(nd.ExchangeError, match="capsule"):
        nd.identity(Broken())
    with pytest.raises(nd.ExchangeError, match="will not export"):
        nd.identity(OldProducer(np.frombuffer(bytes(8))))


@pytest.mark.parametrize(
    "call",
    [
        nd.asarray,
        nd.identity,
        lambda masked: nd.identity([masked]),
        lambda masked: nd.identity([1, 2], out=masked),
        lambda masked: nd.concat([np.ones(2), masked]),
        lambda masked: nd.gather(np.ones(3), masked),
        lambda masked: nd.convert(np.ones(2), scale=masked),
        lambda masked: nd.fill_as(np.ones(2, "c8"), masked),
        lambda masked: nd.fill_as(np.ones((1, 2), "c8"), [masked]),
        lambda masked: nd.tile(np.ones(2), masked),
    ],
)
def test_masked_arrays_are_refused_with_advice(call):
    with pytest.raises(nd.ExchangeError, match="filled"):
        call(np.ma.array([1, 2], mask=[True, False]))


def test_a_lazy_collection_is_refused_only_if_it_has_a_graph():
    class Labelled:
        def __init__(self, graph):
            self.graph = graph

        def __dask_graph__(self):
            return self.graph

        def __array__(self, dtype=None, copy=None):
            assert self.graph is None, "a lazy collection was computed"
            return np.ones(2)

    assert nd.convert(Labelled(None)).tolist() == [1, 1]
    with pytest.raises(nd.ExchangeError, match="compute"):
        nd.convert(Labelled({}))


@pytest.mark.parametrize("value", [None, object(), {1: 2}, np.ndarray, [[1], [2, 3]]], ids=type)
def test_what_is_no_array(value):
    with pytest.raises(nd.NdcoreError, match=r"^identity: "):
        nd.identity(value)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="classes offer buffers from Python 3.12")
def test_an_ndarray_is_a_buffer():
    assert memoryview(nd.asarray(np.int16([1, 2]))).tolist() == [1, 2]


@pytest.mark.parametrize("dtype", ["float32", "int8", "bool", "bfloat16", "float8_e4m3fn"])
def test_jax_arrays_go_in_without_a_copy(jnp, dtype):
    expected = np.arange(6).reshape(2, 3).astype(dtype)
    x = jnp.asarray(expected)
    for source in (x, Producer(x), OldProducer(x)):
        assert np.asarray(nd.asarray(source)).ctypes.data == x.unsafe_buffer_pointer()
        assert type(nd.transpose(source)) is np.ndarray
        assert_same(nd.transpose(source), expected.T)
        with pytest.raises(nd.OutputError, match="read-only"):
            nd.zeros_as(x, out=source)
    assert_same(jnp.from_dlpack(nd.asarray(expected)), expected)


def test_jax_arrays_as_arguments(jnp):
    x = np.arange(6.0).reshape(2, 3)
    result = nd.convert(x, jnp.array([1, 0]), jnp.float32, scale=jnp.array(2.0))
    assert_same(result, (2 * x.T).astype("f4"))
