"""``save`` writes the right bytes, and leaves the old file unless it succeeds."""

import errno
import io
import os
import stat
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import nd4j_writer as writer
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndcore as nd
from ndcore._files import writing

X = np.arange(24, dtype="float32").reshape(2, 3, 4)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def saved(array):
    file = io.BytesIO()
    nd.save(file, array)
    return file.getvalue()


def test_the_bytes_of_a_vector():
    def buffer(count, name, elements):
        return b"\0\x10MIXED_DATA_TYPES" + count.to_bytes(8) + name + bytes.fromhex(elements)

    words = "".join(f"{word:016x}" for word in (1, 2, 1, 0x2000, 1, 99))
    expected = buffer(6, b"\0\4LONG", words) + buffer(2, b"\0\5FLOAT", "3f800000 c0000000")
    assert saved(np.float32([1, -2])) == expected


@pytest.mark.parametrize("order", "cf")
@pytest.mark.parametrize("dtype", writer.TYPES)
def test_every_dtype_in_both_orders(dtype, order):
    x = X.astype(dtype, order.upper())
    assert saved(x) == writer.stream(x, order)


@pytest.mark.parametrize("block_bytes", [4, 20, 1 << 20])
@pytest.mark.parametrize(
    "x",
    [
        X[::-1, :, ::2],
        X.transpose(1, 0, 2),
        X.astype(">f4"),
        np.broadcast_to(X[0, :, :1], (3, 4)),
        X[:, :0],
        X[1, 1, 1, ...],
    ],
)
def test_any_layout_is_written_dense(x, block_bytes, monkeypatch):
    monkeypatch.setattr(writing, "BLOCK_BYTES", block_bytes)
    assert saved(x) == writer.stream(np.array(x, "float32", order="C"))


def test_other_kinds_of_array():
    assert saved([[1.0, 2.0]]) == writer.stream(np.array([[1.0, 2.0]]))
    assert saved(nd.asarray(X[0, 0]).dup("f")) == writer.stream(X[0, 0], "f")


def test_a_bool_is_written_as_0_or_1():
    assert saved(np.uint8([0, 2]).view(bool)).endswith(b"BOOL\0\1")


@pytest.mark.parametrize("dtype", ["?", "i2", "f8", "c8", "M8[s]", "S3", "U4", "u1,i4"])
def test_npy_by_its_suffix(dtype, tmp_path):
    x = X.astype("int32").astype(dtype)
    for array in (x, x.T, x[:0], x[0, 0, 1, ...]):
        nd.save(tmp_path / "x.NPY", array)
        assert (tmp_path / "x.NPY").read_bytes() == writer.npy(array)


def test_an_open_npy_file_is_told_by_its_name(tmp_path):
    with open(tmp_path / "x.npy", "wb") as file:
        nd.save(file, X)
    assert_array_equal(np.load(tmp_path / "x.npy"), X, strict=True)


def test_a_file_object_is_appended_to_even_by_short_writes():
    pipe = writer.Pipe()
    nd.save(pipe, X)
    nd.save(pipe, X + 1)
    assert pipe.content.getvalue() == writer.stream(X) + writer.stream(X + 1)


def test_no_full_size_copy_is_made():
    class Counter:
        count = 0

        def write(self, part):
            self.count += len(part)

    counter, x = Counter(), np.broadcast_to(np.float32(1), (32, 1 << 20))
    tracemalloc.start()
    try:
        nd.save(counter, x)
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 4
    finally:
        tracemalloc.stop()
    assert counter.count > x.nbytes


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("x.bin", X.astype("complex64"), "ND4J has no dtype complex64"),
        ("x.bin", nd.NDArray.shapeless("float32"), "shapeless"),
        ("x.bin", np.zeros((1,) * 33), "rank 33"),
        ("x.bin", np.ma.masked_equal(X, 0), "masked"),
        ("x.npy", X.astype(object), "holds references"),
        ("x.npy", X.astype("bfloat16"), "cannot record dtype bfloat16"),
        ("x.npy", np.zeros(1, [("w", "bfloat16", (2,))]), "cannot record dtype bfloat16"),
        ("x.npy", np.zeros(1, [("€", "u1")]), "use numpy.save"),
    ],
)
def test_what_cannot_be_stored_is_refused_before_writing(name, array, cause, tmp_path):
    with pytest.raises(nd.NdcoreError, match=f"^save: .*{cause}"):
        nd.save(tmp_path / name, array)
    assert not os.listdir(tmp_path)


@pytest.mark.once
@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.bin", "x.safetensors"])
def test_a_dtype_of_another_package_is_refused(name, tmp_path):
    quad = pytest.importorskip("numpy_quaddtype").QuadPrecDType()
    with pytest.raises(nd.DTypeError):
        nd.save(tmp_path / name, X.astype(quad))
    assert not os.listdir(tmp_path)


@pytest.mark.once
class TestReplacing:
    @pytest.fixture
    def path(self, tmp_path):
        (tmp_path / "x.bin").write_bytes(b"old")
        return tmp_path / "x.bin"

    def test_swapped_arguments(self, path):
        with pytest.raises(TypeError, match=r"needs a path .* got ndarray"):
            nd.save(X, path)

    @pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "disk full")])
    def test_a_failure_leaves_only_the_old_file(self, path, error, monkeypatch):
        def fail(descriptor):
            assert os.fstat(descriptor).st_size == len(writer.stream(X))
            assert path.read_bytes() == b"old"
            raise error

        monkeypatch.setattr(os, "fsync", fail)
        with pytest.raises(type(error)):
            nd.save(path, X)
        assert os.listdir(path.parent) == [path.name]
        assert path.read_bytes() == b"old"

    @pytest.mark.parametrize(
        ("name", "content"),
        [
            ("pytorch_model.bin", writer.archive({"model/data.pkl": ""})),
            ("model.bin", writer.one_of_each_format()["archive"]),
            ("model.bin", b"\x80\x04\x95 a pickle"),
            ("tokens.bin", np.arange(999, dtype="uint16").tobytes()),
            ("notes", b"words " * 99),
            ("labels", b"cat\ndog\n"),
            ("scan", b"\x89HDF\r\n"),
            ("x.bin", writer.npy(X)),
            ("x.npz", writer.one_of_each_format()["archive"]),
            ("x.safetensors", b"GGUF"),
        ],
        ids=range(10),
    )
    def test_a_file_of_another_format_is_not_replaced(self, name, content, tmp_path):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(nd.ArgumentError, match="would replace it with"):
            nd.save(tmp_path / name, X)
        with pytest.raises(nd.ArgumentError, match="would replace it with"):
            nd.convert_file(io.BytesIO(writer.npy(X)), tmp_path / name)
        assert (tmp_path / name).read_bytes() == content

    @pytest.mark.parametrize("length", [0, 5, 100])
    @pytest.mark.parametrize("name", ["x.bin", "x.npy", "x.npz", "x.safetensors"])
    def test_a_damaged_file_of_the_same_format_is(self, name, length, tmp_path):
        nd.save(tmp_path / name, X)
        os.truncate(tmp_path / name, length)
        nd.save(tmp_path / name, X)
        assert_array_equal(nd.load(tmp_path / name), X)

    def test_a_file_that_is_a_mount_point(self, path, monkeypatch):
        def refuse(*_):
            raise OSError(errno.EBUSY, "Device or resource busy")

        nd.save(path, np.zeros(999))
        monkeypatch.setattr(os, "replace", refuse)
        nd.save(path, X)
        assert path.read_bytes() == writer.stream(X)
        assert os.listdir(path.parent) == [path.name]

    def test_a_file_that_windows_finds_open_or_mapped(self, path, monkeypatch):
        def refuse(*_):
            error = PermissionError(errno.EACCES, "Access is denied")
            error.winerror = 5
            raise error

        monkeypatch.setattr(os, "replace", refuse)
        with pytest.raises(PermissionError, match=r"open or mapped.*x\.bin"):
            nd.save(path, X)
        assert (os.listdir(path.parent), path.read_bytes()) == ([path.name], b"old")

    def test_errors_name_the_target(self, tmp_path):
        with pytest.raises(FileNotFoundError, match=r"x\.bin"):
            nd.save(tmp_path / "absent" / "x.bin", X)

    @posix_only
    def test_a_map_of_the_target_can_be_saved_over_it(self, tmp_path):
        np.save(tmp_path / "x.npy", X)
        nd.save(tmp_path / "x.npy", np.load(tmp_path / "x.npy", mmap_mode="r")[::-1])
        assert_array_equal(np.load(tmp_path / "x.npy"), X[::-1])

    @posix_only
    def test_permissions_are_kept_or_follow_the_umask(self, path):
        ordinary = path.stat().st_mode
        path.chmod(0o640)
        nd.save(path, X)
        nd.save(path.with_name("new"), X)
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        assert path.with_name("new").stat().st_mode == ordinary

    def test_a_write_protected_file_is_not_replaced(self, path, monkeypatch):
        monkeypatch.setattr(os, "access", lambda *_: False)  # root may write to any file
        with pytest.raises(PermissionError):
            nd.save(path, X)
        assert path.read_bytes() == b"old"

    @posix_only
    def test_a_link_stays_a_link(self, path):
        link = path.with_name("link")
        link.symlink_to(path)
        nd.save(link, X)
        assert link.is_symlink()
        assert path.read_bytes() == writer.stream(X)

    @posix_only
    def test_a_named_pipe_is_written_directly(self, tmp_path):
        os.mkfifo(tmp_path / "pipe")
        with ThreadPoolExecutor() as pool:
            reading = pool.submit((tmp_path / "pipe").read_bytes)
            nd.save(tmp_path / "pipe", X)
        assert reading.result() == writer.stream(X)
