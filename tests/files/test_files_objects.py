"""File objects, descriptors and suffixes: no byte is lost, and no file is what it does not say."""

import bz2
import errno
import gzip
import io
import lzma
import os
import tarfile

import nd4j_writer as writer
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndcore as nd

pytestmark = pytest.mark.once
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX descriptors")

X = np.arange(24, dtype="float32").reshape(2, 3, 4)
FORMATS = writer.one_of_each_format()


@pytest.mark.parametrize("name", FORMATS)
def test_a_member_of_a_streamed_tar(name):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        info = tarfile.TarInfo("x")
        info.size = len(FORMATS[name])
        archive.addfile(info, io.BytesIO(FORMATS[name]))
    packed.seek(0)
    with tarfile.open(fileobj=packed, mode="r|gz") as archive:
        arrays = nd.load_all(archive.extractfile(archive.next()))
    assert next(iter(arrays.values())).tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("wrap", [lambda file: file, io.BufferedReader])
@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_data_is_inflated_once(module, wrap):
    class Counting(io.BytesIO):
        count = 0

        def read(self, size):
            self.count += len(part := super().read(size))
            return part

    x = np.random.default_rng(0).random(5_000)
    packed = Counting(module.compress(writer.npy(x)))
    assert_array_equal(nd.load(wrap(module.open(packed))), x, strict=True)
    assert packed.count == len(packed.getvalue())


@posix_only
class TestNonBlockingPipes:
    @pytest.fixture
    def ends(self):
        ends = os.pipe()
        for end in ends:
            os.set_blocking(end, False)
        with open(ends[0], "rb", 0) as reading, open(ends[1], "wb", 0) as writing:
            yield reading, writing

    @pytest.mark.parametrize("name", ["x.bin", "x.npy", "x.npz", "x.safetensors"])
    def test_a_full_one_is_an_error(self, ends, name):
        ends[1].name = name
        with pytest.raises(BlockingIOError):
            nd.save(ends[1], np.zeros(1 << 20))

    def test_an_empty_one_is_not_the_end(self, ends):
        nd.save(ends[1], np.zeros(100))
        with pytest.raises(BlockingIOError):
            nd.load_all(ends[0])


@pytest.mark.parametrize("counts", [[0], [3, None]])
def test_any_writer_that_stops_taking_bytes(counts):
    class Stalling:
        def write(self, _):
            return next(answers)

    answers = iter(counts)
    with pytest.raises(BlockingIOError):
        nd.save(Stalling(), X)


@posix_only
class TestDescriptors:
    @pytest.mark.parametrize("mode", ["ab", "r+b"])
    @pytest.mark.parametrize("through_link", [False, True])
    def test_one_is_written_on_from_its_position(self, mode, through_link, tmp_path):
        (tmp_path / "log").write_bytes(b"old")
        with open(tmp_path / "log", mode, 0) as log:
            log.seek(3)
            path = f"/dev/fd/{log.fileno()}"
            if through_link:
                os.symlink(path, path := tmp_path / "link")
            nd.save(path, X)
            log.write(b"end")
        assert (tmp_path / "log").read_bytes() == b"old" + writer.stream(X) + b"end"

    def test_a_closed_one(self):
        with pytest.raises(OSError, match="/dev/fd/987") as caught:
            nd.save("/dev/fd/987", X)
        assert caught.value.errno == errno.EBADF


class TestSuffixes:
    @pytest.mark.parametrize(
        "name", ["x.csv", "x.nii", "x.nii.gz", "x.H5", "x.pt", "x.zip", "x.h5ad", "x.ogg"]
    )
    def test_a_format_that_we_do_not_write_is_refused(self, name, tmp_path):
        with pytest.raises(nd.ArgumentError, match="does not write"):
            nd.save(tmp_path / name, X)
        assert not os.listdir(tmp_path)

    def test_other_names_get_a_stream(self, tmp_path):
        for name in ["x", "csv", "x.bin", "x.v2", "x.nd4j"]:
            nd.save(tmp_path / name, X)
            assert (tmp_path / name).read_bytes() == writer.stream(X)
        with gzip.open(tmp_path / "x.bin.gz", "wb") as file:
            nd.save(file, X)
        assert gzip.decompress((tmp_path / "x.bin.gz").read_bytes()) == writer.stream(X)

    @pytest.mark.parametrize(("module", "suffix"), [(gzip, "gz"), (bz2, "bz2"), (lzma, "xz")])
    def test_a_compressing_file_gets_the_format_of_its_inner_name(self, module, suffix, tmp_path):
        with module.open(path := tmp_path / f"x.npy.{suffix}", "wb") as file:
            nd.save(file, X)
        assert module.decompress(path.read_bytes()) == writer.npy(X)

    @pytest.mark.parametrize("name", ["x.npy", "x.npy.gz"])
    @pytest.mark.parametrize("protocol", ["file", "memory"])
    def test_so_does_a_file_of_fsspec(self, protocol, name, tmp_path):
        fsspec = pytest.importorskip("fsspec")
        url = f"{protocol}://{(tmp_path / name).as_posix()}"
        with fsspec.open(url, "wb", compression="infer") as file:
            nd.save(file, X)
        with fsspec.open(url, "rb", compression="infer") as file:
            assert file.read() == writer.npy(X)

    @pytest.mark.parametrize("name", ["x.npz", "x.safetensors", "x.safetensors.index.json"])
    def test_the_streams_that_0_1_0_saved_under_any_suffix_open(self, name, tmp_path):
        (tmp_path / name).write_bytes(writer.stream(X))
        assert_array_equal(nd.load(tmp_path / name), X, strict=True)

    @pytest.mark.parametrize("name", ["x.npz", "x.safetensors"])
    def test_a_second_container_would_hide_the_first(self, name, tmp_path):
        with open(tmp_path / name, "wb") as file:
            nd.save(file, X)
            with pytest.raises(nd.ArgumentError, match="cannot be appended"):
                nd.save(file, X + 1)
        assert_array_equal(nd.load(tmp_path / name), X, strict=True)
