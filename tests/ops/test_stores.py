"""Ops read and write a store in blocks, and only as much of it as they need."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from logged_store import Store
from numpy.testing import assert_array_equal

import ndcore as nd
from ndcore._ops.lazy import block_loop

X = np.arange(11 * 14 * 9, dtype="uint16").reshape(11, 14, 9)
GAIN = np.linspace(1, 2, 9, dtype="float32")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(block_loop, "BLOCK_BYTES", 1000)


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


def test_a_store_that_can_only_be_written():
    class Sink(Store):
        def __getitem__(self, box):
            raise NotImplementedError

    written = np.zeros(X.shape, "f4")
    nd.cast(X, out=Sink(written))
    assert_array_equal(written, X)


def test_memory_is_a_few_blocks(monkeypatch):
    monkeypatch.setattr(block_loop, "BLOCK_BYTES", 100_000)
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


@pytest.mark.parametrize("frames", [40, 160])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_between_frames_and_time_series_each_chunk_moves_once(monkeypatch, frames, is_reversed):
    monkeypatch.setattr(block_loop, "BLOCK_BYTES", 4000)
    video = np.random.default_rng(0).integers(0, 9999, (frames, 21, 22), "uint16")
    sides = [(video, (1, 21, 22)), (video.transpose(1, 2, 0), (2, 3, frames))]
    (x, read), (expected, written) = sides[:: -1 if is_reversed else 1]
    source, out = Store(x, read), Store(np.zeros(expected.shape, "f4"), written)
    nd.convert(source, (2, 0, 1) if is_reversed else (1, 2, 0), scale=0.5, out=out)
    assert source.most_visits(source.reads) == out.most_visits(out.writes) == 1
    assert_array_equal(out[...], expected / 2)


@pytest.mark.usefixtures("small_blocks")
def test_a_chunk_above_the_size_of_a_block_is_read_once():
    source = Store(X, (11, 7, 9))
    assert_array_equal(nd.transpose(source), X.T)
    assert source.most_visits(source.reads) == 1


@pytest.mark.usefixtures("small_blocks")
def test_a_store_in_fortran_order_is_read_along_its_runs():
    source = Store(np.asfortranarray(X))
    source.order = "F"
    assert_array_equal(nd.convert(source, order="F"), X)
    assert [box[0] for box in source.reads] == [slice(0, 11)] * len(source.reads) != []


@pytest.mark.usefixtures("small_blocks")
def test_uneven_chunks_as_zarr_reports_them():
    class Uneven(Store):
        read_chunk_sizes = write_chunk_sizes = ((3, 8), (14,), (1, 2, 6))

        def __getattribute__(self, name):
            if name in ("chunks", "shards"):
                raise NotImplementedError
            return super().__getattribute__(name)

    out = Uneven(np.zeros(X.shape, "f4"))
    nd.cast(Uneven(X), out=out)
    assert_array_equal(out[...], X)


PARTS = [
    lambda x, **out: nd.slice(x, (3, 100, 5), (2, 3, -1), **out),
    lambda x, **out: nd.slice(x, (3, 100, 5), (2, 0, -1), **out),
    partial(
        nd.strided_slice, begin=(-1, 7, 0), end=(0, 0, 9), strides=(-90, 1, 4), shrink_axis_mask=2
    ),
    partial(nd.strided_slice, begin=(0, 0, 3), end=(0, 0, 4), new_axis_mask=1, ellipsis_mask=2),
    lambda x, **out: nd.gather(x, [[199, 0], [-1, 1]], **out),
    lambda x, **out: nd.gather(x, 7, 1, **out),
    lambda x, **out: nd.gather(x, np.uint8([150, 2, 150]), -2, **out),
    lambda x, **out: nd.gather(x, [], **out),
    lambda x, **out: nd.gather_nd(x, [[0, 0], [199, -1], [0, 1]], **out),
    lambda x, **out: nd.gather_nd(x, [[[5, 6, 7]], [[190, 6, 0]]], **out),
]
LARGE = np.arange(200 * 300 * 40, dtype=">u4").reshape(200, 300, 40)


@pytest.mark.parametrize("call", PARTS)
@pytest.mark.parametrize("chunks", [None, (7, 11, 13)])
def test_a_part_of_a_store_is_all_that_is_read(call, chunks):
    source, expected = Store(LARGE, chunks), call(LARGE)
    assert_array_equal(call(source), expected, strict=True)
    assert sum(LARGE[box].size for box in source.reads) <= 2 * expected.size
    assert_array_equal(call(source, out=np.zeros_like(expected)), expected, strict=True)


@pytest.mark.parametrize(
    ("name", "more", "options"),
    [
        ("slice", [], {"iargs": [3, 100, 5, 2, 3, 4]}),
        ("slice", [Store(np.array([3, 100, 5])), [2, 3, 4]], {}),
        ("strided_slice", [[9], [3], [-2]], {"iargs": [0] * 5, "dargs": ["f8"]}),
        ("gather", [], {"iargs": [1, 299, 7]}),
        ("gather", [Store(np.array([199.0, 0.0]))], {}),
        ("gather_nd", [[[5, 6], [190, 6]]], {}),
        ("zeros_as", [], {}),
    ],
)
def test_execute_too_reads_only_its_part(name, more, options):
    source, (expected,) = Store(LARGE), nd.execute(name, [LARGE, *more], **options)
    assert_array_equal(nd.execute(name, [source, *more], **options)[0], expected, strict=True)
    assert sum(LARGE[box].size for box in source.reads) <= 2 * np.count_nonzero(expected)
    out = np.ones_like(expected)
    nd.execute(name, [source, *more], outputs=[out], **options)
    assert_array_equal(out, expected)
    with pytest.raises(nd.NdcoreError, match=r"got 2 outputs|output 1 has"):
        nd.execute(name, [source, *more], outputs=[out, out.copy()], **options)


def test_many_indices_read_each_chunk_once():
    source, rows = Store(X, (4, 5, 9)), np.random.default_rng(0).integers(-14, 14, 100)
    assert_array_equal(nd.gather(source, rows, 1), X[:, rows], strict=True)
    assert source.most_visits(source.reads) == 1


def test_a_bad_index_is_found_before_any_read():
    source = Store(X)
    with pytest.raises(nd.BoundsError, match="index 11"):
        nd.gather(source, [0, 11])
    assert not source.reads


def test_other_ops_read_a_store_whole():
    assert_array_equal(nd.reverse(Store(X)), np.flip(X), strict=True)
    assert_array_equal(nd.execute("permute", [Store(X)])[0], X.T, strict=True)
    assert_array_equal(nd.concat([X, Store(X)]), np.concatenate([X, X]), strict=True)


class GivesCopies:
    def __array__(self, dtype=None, copy=None):
        return X.copy()


@pytest.mark.parametrize("source", [Store(X.copy()), GivesCopies()])
def test_an_ndarray_over_a_copy_cannot_be_written(source):
    a = nd.asarray(source)
    for write in (lambda: a.assign(7), lambda: a[0].p(0, 7), lambda: nd.reverse(X, out=a)):
        with pytest.raises(nd.OutputError, match="read-only"):
            write()
    assert_array_equal(a, X)


def test_slices_that_disagree_on_their_dtype_are_not_cast():
    class Fickle(Store):
        def __getitem__(self, box):
            block = super().__getitem__(box)
            return block / 4 if block.size else block

    with pytest.raises(nd.DTypeError, match="declares dtype uint16"):
        nd.transpose(Fickle(X))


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


@pytest.mark.usefixtures("small_blocks")
def test_an_h5py_dataset_of_an_array_dtype_has_the_axes_of_its_slices(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        points = file.create_dataset("points", (11,), np.dtype(("f4", (14, 9))))
        nd.cast(X, out=points)
        assert_array_equal(points[...], X)
        assert_array_equal(nd.shape_of(points), X.shape)
        assert nd.infer("permute", [points])[0].shape == X.T.shape
        assert_array_equal(nd.transpose(points), X.T)
        assert_array_equal(nd.gather(points, [8, 2], 2), X[..., [8, 2]])
        assert_array_equal(nd.pad(points, 1), np.pad(X, 1))


@pytest.mark.usefixtures("small_blocks")
def test_zarr(tmp_path):
    zarr = pytest.importorskip("zarr")
    x = zarr.create_array(tmp_path / "x.zarr", data=X[:9, :9], chunks=(4, 4, 4))
    out = zarr.create_array(
        tmp_path / "y.zarr", shape=x.shape, dtype="f4", chunks=(1, 3, 3), shards=(2, 9, 3)
    )
    nd.convert(x, (2, 0, 1), scale=0.5, out=out)
    assert_array_equal(out[...], X[:9, :9].transpose(2, 0, 1) / 2)


def test_a_netcdf_variable_has_the_dtype_of_its_slices(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("n", 3)
        packed, scalar = file.createVariable("a", "i2", ("n",)), file.createVariable("b", "i2")
        packed.scale_factor = scalar.scale_factor = 0.25
        with pytest.raises(nd.ExchangeError, match="masked"):
            nd.convert(packed)
        nd.convert(np.array([0.25, 1, 1.75]), out=packed)
        nd.convert(0.75, out=scalar)
        for value in (8192, -1e9, np.nan):
            with pytest.raises(nd.ArgumentError, match="does not fit this packed"):
                nd.convert(np.array([0.0, value, 0]), out=packed)
        assert (packed[:].tolist(), scalar[...]) == ([0.25, 1, 1.75], 0.75)
        assert_array_equal(nd.convert(packed), [0.25, 1, 1.75])
        assert_array_equal(nd.pad(packed, (1, 0), constant_values=1e6), [1e6, 0.25, 1, 1.75])
        assert nd.infer("identity", [packed])[0].dtype == nd.zeros_as(packed).dtype == "float64"


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_scaled_image_of_nibabel(tmp_path, name):
    nibabel = pytest.importorskip("nibabel")
    nibabel.save(nibabel.Nifti1Image(X / 7, np.eye(4), dtype="int16"), tmp_path / name)
    proxy = nibabel.load(tmp_path / name).dataobj
    assert_array_equal(nd.permute(proxy, (1, 2, 0)), proxy[...].transpose(1, 2, 0), strict=True)
