"""``.npz`` passes through NumPy in both directions."""

import io
import os
import zipfile

import nd4j_writer as writer
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from peak_memory import peak_bytes

import ndcore as nd
from ndcore._files.formats import archive

X = np.arange(24, dtype="float32").reshape(2, 3, 4)
ARRAYS = {
    "a/b.npy": X,
    "__MACOSX/c": X,
    "fortran": X.T,
    "swapped": X.astype(">i2")[:, ::2],
    "prix €": np.array(True),
    "empty": X[:0],
    "record": np.ones(2, "u1,f8"),
    "text": np.array(["ab", "c"]),
}


def assert_same(found):
    assert list(found) == list(ARRAYS)
    for name, x in ARRAYS.items():
        assert_array_equal(found[name], x.astype(x.dtype.newbyteorder("=")), strict=True)
    assert found["fortran"].flags.f_contiguous


@pytest.mark.parametrize("wrap", [io.BytesIO, writer.Pipe])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_what_numpy_writes(save, wrap):
    save(file := io.BytesIO(), **ARRAYS)
    assert_same(nd.load_all(wrap(file.getvalue())))


def test_numpy_reads_what_we_write(tmp_path):
    pipe = writer.Pipe()
    pipe.name = "x.npz"
    nd.save(tmp_path / "x.npz", ARRAYS)
    nd.save(pipe, ARRAYS)
    for content in ((tmp_path / "x.npz").read_bytes(), pipe.content.getvalue()):
        assert_same(np.load(io.BytesIO(content)))
        assert_same(nd.load_all(io.BytesIO(content)))


@pytest.mark.parametrize("name", ["x.npz", "x.safetensors"])
def test_one_array_and_none(name, tmp_path):
    nd.save(tmp_path / name, X)
    assert list(nd.load_all(tmp_path / name)) == ["0"]
    assert_array_equal(nd.load(tmp_path / name), X, strict=True)
    nd.save(tmp_path / name, {})
    assert nd.load_all(tmp_path / name) == {}


@pytest.mark.parametrize(
    ("name", "arrays", "cause"),
    [
        ("x.npy", {"a": X}, "a mapping needs .* .npz or .safetensors"),
        ("x.npz", {1: X}, "must be strings"),
        ("x.npz", {"a\0b": X}, "cannot hold the name"),
        *(
            ("x.npz", {name: X}, "cannot hold the name")
            for name in ("../../up", "a/../../up", "/etc/up", "..\\up", "C:\\up")
        ),
        ("x.npz", {"a": X, "b": X.astype("bfloat16")}, "cannot record dtype bfloat16"),
        ("x.npz", {"a": np.ma.masked_equal(X, 0)}, "'a': .*masked"),
        ("x.safetensors", {"\udc80": X}, "not valid Unicode"),
        ("x.safetensors", {"__metadata__": X}, "reserves"),
        ("x.safetensors", {"a": X.astype("complex128")}, "complex128, which 'a' has"),
        ("x.safetensors", {"a": X.astype("float4_e2m1fn")}, "cannot record dtype float4"),
    ],
)
def test_refused_before_writing(name, arrays, cause, tmp_path):
    with pytest.raises(nd.NdcoreError, match=f"^save: .*{cause}"):
        nd.save(tmp_path / name, arrays)
    assert not os.listdir(tmp_path)


@pytest.mark.once
def test_a_mask_may_inflate_further_than_a_model(monkeypatch):
    monkeypatch.setattr(archive, "MAX_INFLATED_BYTES", 1000)
    np.savez_compressed(file := io.BytesIO(), np.zeros(1 << 20, bool))
    assert nd.load(io.BytesIO(file.getvalue())).shape == (1 << 20,)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_other_members_are_bytes_that_no_option_changes(method, tmp_path):
    others = {"meta.json": b'{"a": 1}', "README": b"", "notes/long": bytes(range(256)) * 999}
    members = {"x.npy": writer.npy(X), **others, "__MACOSX/._x.npy": ""}
    (path := tmp_path / "x.npz").write_bytes(writer.archive(members, method))
    assert_array_equal(nd.load(path), X, strict=True)
    for target in (tmp_path / "x.safetensors", path):
        nd.convert_file(path, target, dtype="float64", axes=(2, 1, 0), scale=2)
        found = nd.load_all(target)
        assert_array_equal(found.pop("x"), X.T.astype("float64") * 2, strict=True)
        assert {name: x.tobytes() for name, x in found.items()} == others
    with np.load(path) as converted:
        assert {name: converted[name] for name in others} == others
    nd.convert_file(path, tmp_path / "x.npy")
    assert_array_equal(np.load(tmp_path / "x.npy"), X.T * 2)


def test_members_are_told_by_their_first_bytes_as_in_numpy(tmp_path):
    members = {"LABELS.NPY": writer.npy(X), "bare": writer.npy(X[0]), "x:0.npy": writer.npy(X[1])}
    (path := tmp_path / "x.npz").write_bytes(writer.archive(members))
    expected = {name: x.tolist() for name, x in np.load(io.BytesIO(path.read_bytes())).items()}
    assert {name: x.tolist() for name, x in nd.load_all(path).items()} == expected
    nd.convert_file(path, path)
    with np.load(path) as converted:
        assert {name: x.tolist() for name, x in converted.items()} == expected


def test_a_compressed_one_stays_compressed(tmp_path):
    np.savez_compressed(path := tmp_path / "x.npz", mask=np.zeros(1 << 20, "uint8"))
    nd.convert_file(path, path, dtype="int16")
    assert path.stat().st_size < 10_000
    assert_array_equal(nd.load(path), np.zeros(1 << 20, "int16"), strict=True)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_wrong_checksum_is_found_by_load_and_by_conversion(method, tmp_path):
    content = bytearray(writer.archive({"x.npy": writer.npy(np.zeros(99_999))}, method))
    content[content.index(b"PK\1\2") + 16] ^= 1
    for use in (nd.load, lambda file: nd.convert_file(file, tmp_path / "x.npy")):
        with pytest.raises(nd.FileFormatError, match="Bad CRC"):
            use(io.BytesIO(content))
    assert not os.listdir(tmp_path)


@pytest.mark.once
def test_conversion_holds_no_whole_member(tmp_path):
    x = np.arange(1 << 22)
    np.savez(tmp_path / "x.npz", x=x, y=X)
    peak = peak_bytes(nd.convert_file, tmp_path / "x.npz", tmp_path / "y.npz", dtype="int32")
    assert peak < x.nbytes / 4
    with np.load(tmp_path / "y.npz") as found:
        assert_array_equal(found["x"], x.astype("int32"), strict=True)
        assert_array_equal(found["y"], X.astype("int32"), strict=True)
