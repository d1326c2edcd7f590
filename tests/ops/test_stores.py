"""Stores go through ``convert``, ``permute`` and ``cast`` a block at a time."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndcore as nd
from ndcore._ops.lazy import by_blocks

X = np.arange(11 * 14 * 9, dtype="uint16").reshape(11, 14, 9)
GAIN = np.linspace(1, 2, 9, dtype="float32")


class Store:
    """A shape, a dtype and slicing, and nothing more."""

    def __init__(self, array, chunks=None):
        self._array, self.shape, self.dtype, self.chunks = array, array.shape, array.dtype, chunks
        self.reads, self.writes = [], []

    def __getitem__(self, box):
        block = self._array[box].copy()
        self.reads += [box] * bool(block.size)
        return block

    def __setitem__(self, box, values):
        self.writes.append(box)
        self._array[box] = values


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(by_blocks, "BLOCK_BYTES", 1000)


CALLS = [
    (lambda x, **out: nd.permute(x, (2, 0, 1), **out), X.transpose(2, 0, 1)),
    (nd.transpose, X.T),
    (lambda x, **out: nd.cast(x, "int8", **out), X.astype("int8")),
    (
        lambda x, **out: nd.convert(x, (2, 1, 0), "f4", scale=GAIN, offset=1, along=2, **out),
        (X * GAIN + 1).T,
    ),
    (
        lambda x, **out: nd.convert(x, (1, 0, 2), "f4", scale=X[:, 0], **out),
        X.transpose(1, 0, 2) * X[:, 0].astype("f4"),
    ),
    (
        lambda x, **out: nd.convert(
            x, (2, 0, 1), table=np.arange(65536, dtype="f4") * GAIN[:, None], along=-1, **out
        ),
        (X * GAIN).transpose(2, 0, 1),
    ),
]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("call", "expected"), CALLS)
@pytest.mark.parametrize("chunks", [None, (3, 4, 2), (1, 14, 9)])
def test_from_a_store_to_memory_and_to_a_store(call, expected, chunks):
    source = Store(X, chunks)
    assert_array_equal(call(source), expected, strict=True)
    assert len(source.reads) > 1
    for x in (source, X):
        for out in (np.zeros_like(expected), Store(np.zeros_like(expected), chunks)):
            assert call(x, out=out) is out
            assert_array_equal(out[...], expected, strict=True)


@pytest.mark.usefixtures("small_blocks")
def test_no_chunk_is_read_or_written_twice():
    source, out = Store(X, (2, 4, 3)), Store(np.zeros((9, 11, 14), "uint16"), (3, 4, 2))
    nd.permute(source, (2, 0, 1), out=out)
    for store, used in ((source, source.reads), (out, out.writes)):
        assert len(used) > 1
        for box in used:
            assert not any(part.start % n for part, n in zip(box, store.chunks, strict=True))


@pytest.mark.parametrize("x", [X[:0], X[1, 2, 3, ...], X[0, 0].astype(">u2")])
def test_empty_rank_0_and_big_endian(x):
    out = Store(np.zeros(x.shape, ">f4"))
    nd.cast(Store(x), out=out)
    assert_array_equal(out[...], x)


def test_memory_is_a_few_blocks(monkeypatch):
    monkeypatch.setattr(by_blocks, "BLOCK_BYTES", 100_000)
    source, out = Store(np.ones((2000, 1000), "uint16")), Store(np.zeros((1000, 2000), "f4"))
    tracemalloc.start()
    try:
        nd.convert(source, (1, 0), scale=2, out=out)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()
    assert (out[...] == 2).all()


def test_questions_about_shape_read_nothing():
    x = Store(X)
    assert_array_equal(nd.shape_of(x), X.shape)
    assert (nd.rank(x), nd.size(x), nd.size_at(x, 1)) == (3, X.size, 14)
    assert_array_equal(nd.shapes_of([x, x]), [X.shape] * 2)
    assert_array_equal(nd.execute("shape_of", [x]), [X.shape])
    assert nd.infer("tile", [x], iargs=[2, 1, 1])[0].shape == (22, 14, 9)
    assert_array_equal(nd.zeros_as(x), np.zeros_like(X), strict=True)
    assert_array_equal(nd.reshapeas(X.ravel(), x), X)
    assert not x.reads


def test_errors_come_before_any_read_or_write():
    x, out = Store(X), Store(np.zeros((9, 11, 14), "f4"))
    with pytest.raises(nd.ShapeError, match="out has shape"):
        nd.convert(x, (2, 1, 0), out=out)
    with pytest.raises(nd.DTypeError, match="out has dtype"):
        nd.permute(x, (2, 0, 1), out=out)
    with pytest.raises(nd.ArgumentTypeError, match="only convert, permute and cast"):
        nd.reverse(np.zeros(out.shape, "f4"), out=out)
    assert not x.reads + out.writes


@pytest.mark.usefixtures("small_blocks")
def test_a_store_is_its_own_out_only_element_by_element():
    store = Store(X[:9, :9].copy())
    nd.convert(store, scale=2, out=store)
    with pytest.raises(nd.OutputError, match="both x and out"):
        nd.permute(store, (1, 0, 2), out=store)
    assert_array_equal(store[...], X[:9, :9] * 2)


@pytest.mark.usefixtures("small_blocks")
def test_h5py(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=X[:9, :9], chunks=(4, 4, 4))
        file["counts"] = [2, 1, 1]
        out = file.create_dataset("y", (9, 9, 9), "f4", chunks=(2, 9, 3))
        nd.convert(file["x"], (2, 0, 1), scale=0.5, out=out)
        assert_array_equal(out[...], X[:9, :9].transpose(2, 0, 1) / 2)
        assert_array_equal(nd.reverse(file["x"]), np.flip(X[:9, :9]))
        assert nd.infer("tile", [file["x"], file["counts"]])[0].shape == (18, 9, 9)
        with pytest.raises(nd.OutputError, match="both x and out"):
            nd.transpose(file["x"], out=file["x"])


@pytest.mark.usefixtures("small_blocks")
def test_zarr(tmp_path):
    zarr = pytest.importorskip("zarr")
    x = zarr.create_array(tmp_path / "x.zarr", data=X[:9, :9], chunks=(4, 4, 4))
    out = zarr.create_array(
        tmp_path / "y.zarr", shape=x.shape, dtype="f4", chunks=(1, 3, 3), shards=(2, 9, 3)
    )
    nd.convert(x, (2, 0, 1), scale=0.5, out=out)
    assert_array_equal(out[...], X[:9, :9].transpose(2, 0, 1) / 2)
    with pytest.raises(nd.OutputError, match="both x and out"):
        nd.transpose(x, out=zarr.open_array(tmp_path / "x.zarr"))


def test_a_netcdf_variable_is_read_as_it_unpacks_itself(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("n", 3)
        packed = file.createVariable("packed", "i2", ("n",))
        packed.scale_factor = 0.5
        packed[:] = [0.5, 1, 1.5]
        assert_array_equal(nd.convert(packed), [0.5, 1, 1.5])
