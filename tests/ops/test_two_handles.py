"""An input and ``out`` may be two handles on the same elements."""

import sys
import tempfile
from itertools import pairwise
from mmap import mmap

import numpy as np
import pytest
from logged_store import Store
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import ndcore as nd
from ndcore._core import memory
from ndcore._ops.lazy import block_loop

X = np.arange(30 * 30, dtype="float64").reshape(30, 30)


@pytest.fixture(autouse=True, params=[1000, 1_000_000])
def _block_bytes(request, monkeypatch):
    monkeypatch.setattr(block_loop, "BLOCK_BYTES", request.param)


@pytest.fixture
def no_temporary_file(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", None)


def assert_transposes(x, out):
    before = np.asarray(x[...]).copy()
    nd.transpose(x, out=out)
    assert_array_equal(out[...], before.T)


def test_stores_of_an_unknown_kind():
    array = X.copy()
    store = Store(array)
    for x, out in [(store, store), (Store(array), store), (array, store), (store, array)]:
        assert_transposes(x, out)
    nd.convert(Store(array[::-1]), out=store)
    assert_array_equal(array, X[::-1])


def test_a_factor_that_lies_in_out():
    array = X.copy()
    store = Store(array)
    nd.convert(store, offset=array[::-1], out=store)
    assert_array_equal(array, X + X[::-1])


def test_h5py(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file, h5py.File(tmp_path / "a.h5", "r+") as again:
        file["x"] = X
        file["link"] = dataset = file["x"]
        layout = h5py.VirtualLayout(X.shape, X.dtype)
        layout[...] = h5py.VirtualSource(dataset)
        mapped = np.memmap(file.filename, X.dtype, "r", dataset.id.get_offset(), X.shape)
        views = [dataset.astype("f8"), file.create_virtual_dataset("virtual", layout), mapped]
        for x in (dataset, file["link"], again["x"], *views):
            file.flush()
            assert_transposes(x, dataset)


def test_zarr_by_url_and_by_path(tmp_path):
    zarr = pytest.importorskip("zarr")
    out = zarr.open_group(tmp_path / "g.zarr").create_array("x", data=X, chunks=(10, 10))
    for place in (tmp_path / "g.zarr/x", (tmp_path / "g.zarr/x").as_uri()):
        assert_transposes(zarr.open_array(place), out)


def test_netcdf_opened_twice(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "a.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("n", 30)
        file.createVariable("x", "f8", ("n", "n"))[:] = X
    with netcdf.Dataset(tmp_path / "a.nc", "r+s") as out, netcdf.Dataset(out.filepath(), "rs") as x:
        assert_transposes(x["x"], out["x"])


@pytest.mark.usefixtures("no_temporary_file")
def test_no_temporary_file_where_the_two_are_known_to_differ(tmp_path):
    h5py, zarr = pytest.importorskip("h5py"), pytest.importorskip("zarr")
    with h5py.File(tmp_path / "a.h5", "w") as file, h5py.File(tmp_path / "b.h5", "w") as other:
        file["x"] = file["y"] = other["x"] = X
        folders = [zarr.create_array(tmp_path / name, data=X, chunks=(10, 10)) for name in "cd"]
        chain = [X, file["y"], file["x"], other["x"], *folders, X.copy()]
        for x, out in pairwise(chain):
            assert_transposes(x, out)
        nd.convert(file["x"], scale=2, out=file["x"])
        assert_array_equal(file["x"], 2 * X)


def two_maps(path, kind):
    X.tofile(path)
    if kind == "mmap":
        with open(path, "r+b") as file:
            return [np.frombuffer(mmap(file.fileno(), 0)).reshape(X.shape) for _ in range(2)]
    maps = [np.memmap(path, X.dtype, "r+", shape=X.shape) for _ in range(2)]
    return [kind(each) for each in maps]


def tensor(array):
    return pytest.importorskip("torch").from_numpy(array)


# These keep no link to the map that they view.
NAMELESS_KINDS = [tensor, np.from_dlpack, as_strided, lambda array: nd.asarray(tensor(array))]


@pytest.fixture(params=["copied", "looked up"])
def _small_sources(request, monkeypatch):
    if request.param == "looked up":
        monkeypatch.setattr(memory, "_QUICKER_TO_COPY", 0)


@pytest.mark.usefixtures("_small_sources")
@pytest.mark.parametrize("kind", [np.asanyarray, np.asarray, nd.asarray, "mmap", *NAMELESS_KINDS])
@pytest.mark.parametrize(
    "call",
    [
        nd.transpose,
        nd.reverse,
        lambda x, **out: nd.concat([x[20:], x[:20]], **out),
        lambda x, **out: nd.convert(X, offset=x.T, **out),
        lambda x, out=None: nd.execute("permute", [x], outputs=None if out is None else [out])[0],
    ],
)
def test_two_memory_maps_of_one_file(tmp_path, kind, call):
    expected = call(X, out=np.empty_like(X))  # The call on the maps is then a warm one.
    x, out = two_maps(tmp_path / "x", kind)
    call(x, out=out)
    assert_array_equal(out, expected)
    call(x, out=out)  # What is known about out is remembered by now.
    assert_array_equal(out, call(expected))


@pytest.mark.usefixtures("_small_sources")
@pytest.mark.parametrize("kind", NAMELESS_KINDS)
def test_a_memory_map_beside_a_nameless_one(tmp_path, kind):
    x, out = two_maps(tmp_path / "x", np.asanyarray)
    assert_transposes(kind(x), out)
    assert_transposes(x, kind(out))


@pytest.mark.usefixtures("_small_sources")
def test_a_private_map_still_shows_the_pages_that_it_has_not_written(tmp_path):
    _, out = two_maps(tmp_path / "x", np.asanyarray)
    x = np.memmap(tmp_path / "x", X.dtype, "c", shape=X.shape)
    x[0, 0] = -1
    assert_transposes(as_strided(x), out)


def test_a_nameless_map_of_the_file_that_a_store_writes(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"] = X
        file.flush()
        mapped = np.memmap(file.filename, X.dtype, "r", file["x"].id.get_offset(), X.shape)
        assert_transposes(as_strided(mapped), file["x"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says what lies at an address")
@pytest.mark.usefixtures("_small_sources")
@pytest.mark.parametrize("kind", NAMELESS_KINDS)
def test_borrowed_memory_that_maps_no_file_is_not_copied(tmp_path, kind):
    mapped, _ = two_maps(tmp_path / "x", kind)
    for x, out in [(kind(X.copy()), kind(X.copy())), (kind(X.copy()), mapped), (mapped, kind(-X))]:
        assert "overlaps" not in nd.explain(nd.reverse, x, out=out)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says what lies at an address")
@pytest.mark.parametrize("kind", NAMELESS_KINDS)
def test_a_large_nameless_map_is_copied_only_if_out_overlaps_it(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(memory, "_QUICKER_TO_COPY", 0)
    (x, out), (other, _) = (two_maps(tmp_path / name, kind) for name in "ab")
    assert "overlaps" in nd.explain(nd.reverse, x[:20], out=out[10:])
    assert "overlaps" not in nd.explain(nd.reverse, x[:15], out=out[15:])
    assert "overlaps" not in nd.explain(nd.reverse, other, out=out)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not resize a shared map")
def test_a_map_that_moves_between_two_calls(tmp_path):
    x, _ = two_maps(tmp_path / "x", np.asanyarray)
    with open(tmp_path / "x", "r+b") as file:
        mapped = mmap(file.fileno(), 0)
    for size in (X.nbytes, 1 << 30):
        mapped.resize(size)
        assert_transposes(x, np.frombuffer(mapped, count=X.size).reshape(X.shape))


def test_what_is_known_about_an_out_ends_with_it():
    before = set(memory.written_mappings)
    out = as_strided(X.copy())
    nd.reverse(as_strided(X), out=out)
    (key,) = set(memory.written_mappings) - before
    del out
    assert key not in memory.written_mappings


@pytest.mark.parametrize("kind", [np.asanyarray, as_strided])
def test_memcpy_between_two_memory_maps_of_one_file(tmp_path, kind):
    x, out = (each.ravel() for each in two_maps(tmp_path / "x", kind))
    nd.DataBuffer.memcpy(nd.DataBuffer(out), nd.DataBuffer(x[:-100]), 100)
    assert_array_equal(out[100:], X.ravel()[:-100])


def test_maps_of_other_files_or_other_bytes_are_not_copied(tmp_path):
    (x, out), (other, _) = (two_maps(tmp_path / name, np.asanyarray) for name in "ab")
    assert "overlaps" in nd.explain(nd.reverse, x[:20], out=out[10:])
    assert "overlaps" not in nd.explain(nd.reverse, x[:15], out=out[15:])
    if (tmp_path / "a").samefile(tmp_path / "b"):
        pytest.skip("this system gives every file one number, so any two may be the same")
    assert "overlaps" not in nd.explain(nd.reverse, other, out=out)
