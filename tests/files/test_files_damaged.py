"""A damaged or foreign file gets an error that names the cause, with no large allocation."""

import gzip
import io
import pickle
import struct
import tracemalloc
import zipfile

import nd4j_writer as writer
import numpy as np
import pytest

import ndcore as nd
from ndcore._files.formats import archive, text

pytestmark = pytest.mark.once

X = np.arange(6, dtype="float32")
STREAM = writer.stream(X)
FORMATS = writer.one_of_each_format()


def with_words(*words):
    return writer.shape_buffer(words) + writer.data_buffer(X)


def with_data(type_name, count):
    return writer.shape_buffer([1, max(count, 0), 1, 0, 1, 99]) + writer.buffer(type_name, count)


def with_header(header):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + bytes(64)


def with_descr(descr, shape=(1,)):
    return with_header(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}")


def with_text(shape, data, order='"c"'):
    return f'{{"ordering": {order}, "shape": {shape}, "data": {data}}}'.encode()


def model(content, method=zipfile.ZIP_DEFLATED):
    return writer.archive({"coefficients.bin": content}, method)


def with_directory_field(content, offset, code, value):
    """Overwrite a field of the zip's first directory entry."""
    changed = bytearray(content)
    struct.pack_into(code, changed, content.index(b"PK\1\2") + offset, value)
    return bytes(changed)


REFUSED = [
    (b"", "the file is empty"),
    (b"\x89PNG\r\n\x1a\n" + bytes(99), "not an ND4J or .npy file"),
    (pickle.dumps(X), "not an ND4J or .npy file"),
    (gzip.compress(STREAM), "gzip data"),
    (b"\xac\xed\0\5", "Java object"),
    (struct.pack("<2i6q", 1, 1, 1, 6, 1, 0x2000, 1, 99) + X.tobytes(), "BinarySerde"),
    (struct.pack(">4i", 1, 1, 0, 0) + STREAM * 2, "MultiDataSet"),
    (struct.pack(">3i", 1, 6, 1) + writer.string("float") + writer.string("real"), "0.4-rc3.8"),
    (writer.samediff(), "SameDiff graph"),
    (b"SDNB" + bytes(9), "SameDiff graph"),
    (writer.archive({"model.sdnb": ""}), "SameDiff graph"),
    (writer.oldest(X).replace(b"\0\0\0\1\0\5", b"\0\0\0\2\0\5"), "leave the data"),
    (writer.archive({"x.npy": writer.npy(X)[:-1]}), "x.npy: truncated"),
    (writer.archive({"x.npy": writer.npy(X) + b"junk"}), "x.npy: unexpected bytes"),
    (writer.archive({"x.npy": b"no array, though named so"}), "x.npy: not a .npy"),
    (writer.archive({"x.npy": writer.npy(np.array([{}]))}), "x.npy: holds pickled"),
    (with_directory_field(FORMATS["npz"], 20, "<I", 2**20), "larger than the file"),
    (with_data("COMPRESSED", 9), "COMPRESSED buffer"),
    (with_data("UTF8", 2), "UTF8 string buffer"),
    (with_data("FLOAT16", 2), "unknown data type 'FLOAT16'"),
    (with_data("FLOAT", -1), "negative count"),
    (with_data("DOUBLE", 2**40), "truncated"),
    (writer.buffer("LONG", 2**60), "fits no rank"),
    (writer.buffer("FLOAT", 6), "must be INT or LONG"),
    (writer.shape_buffer([0, 0x2008, 1, 99]), "shapeless"),
    (with_words(2, 6, 1, 0, 1, 99), "rank 2 cannot have 6 words"),
    (with_words(1, 6, 1, 0, 1, 67), "order word"),
    (with_words(1, 6, 1, 2, 1, 99), "sparse"),
    (with_words(1, -6, 1, 0, 1, 99), "negative dimension"),
    (with_words(2, 2**40, 2**40, 0, 0, 0, 1, 99), "too large"),
    (with_words(1, 2**40, 0, 0, 1, 99), "the data has 6"),
    (with_words(2, 2, 3, 4, 1, 0, 1, 99), r"strides \(4, 1\) .* leave the data"),
    (with_words(1, 6, -1, 0, 1, 99), "leave the data"),
    (with_words(1, 5, 2**62, 0, 1, 99), "leave the data"),
    (STREAM + b"junk", "expected an array's header at byte 137"),
    (writer.dataset(0x41, X), "flag byte"),
    (writer.dataset(1, X, X), "unexpected bytes"),
    (writer.normalizer("CUSTOM"), "kind 'CUSTOM' is not supported"),
    (writer.string("NORMALIZER") + struct.pack(">i", 2), "version 2"),
    (writer.archive({"readme.txt": ""}), "without coefficients.bin"),
    (model(STREAM + b"junk"), "coefficients.bin: unexpected bytes"),
    (model(with_data("DOUBLE", 2**40)), "coefficients.bin: truncated"),
    (model(STREAM, zipfile.ZIP_BZIP2), "other than deflate"),
    (with_directory_field(model(STREAM), 8, "<H", 1), "encrypted"),
    (with_directory_field(model(STREAM), 16, "<I", 0), "Bad CRC"),
    (with_directory_field(model(STREAM), 24, "<I", 2**31), "above the limit of 268435456"),
    (with_directory_field(model(with_data("BYTE", 2**27)), 24, "<I", 2**28), "truncated"),
    (b'{"confs": []}', "JSON without ordering, shape, data"),
    (b'{"data": ' + b"[" * 100_000, "damaged or truncated text"),
    (with_text([2], [1, 2], '"x"'), "ordering"),
    (with_text([2.5], [1, 2]), "list of integers"),
    (with_text([2**40], [1, 2]), r"nested as \(2,\)"),
    (with_text([2, 2], [[1, 2], [3]]), "differ in length"),
    (with_text([2], "[1, 2],"), "a comma follows the data"),
    (with_text([2], '[1, "2"]'), "only numbers"),
    (b"\x93NUMPY\x09\0" + bytes(64), "version 9.0"),
    (b"\x93NUMPY\2\0\xff\xff\xff\xff", "above the limit"),
    (with_header("{'descr': "), "header is damaged"),
    (with_descr("'<f8'", (2**40,)), "truncated"),
    (with_descr("'<f8'", (-1,)), "negative dimension"),
    (with_descr("'V0'"), "not supported"),
    (writer.npy(np.array([{}])), "pickled"),
    (writer.npy(np.zeros(1, "i4,O")), "pickled"),
    (writer.npy(X) + b"junk", "unexpected bytes"),
    # NumPy itself dies of a division by zero on these.
    (with_descr("'M8[s/0]'"), "invalid time unit"),
    (with_descr("'m8[s/4294967296]'"), "invalid time unit"),
    (with_descr("[('t', '>M8[0s]')]"), "invalid time unit"),
    (with_descr("'datetime64[s' '\\x2f0]'"), "invalid time unit"),
    (with_descr("[('t', [('u', 'i1', 'M8[s/0]')])]"), "invalid time unit"),
    (with_descr("[{'t': 1, 'M8[s/0]': 2}]"), "invalid time unit"),
    (with_descr("('i8', b'M8[s/0]')"), "invalid time unit"),
]


@pytest.mark.parametrize("wrap", [io.BytesIO, lambda content: writer.Pipe(content, 4096)])
@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_refused_by_cause_in_little_memory(content, cause, wrap):
    tracemalloc.start()
    try:
        with pytest.raises(nd.FileFormatError, match=cause):
            nd.load_all(wrap(content))
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("wrap", [io.BytesIO, writer.Pipe])
@pytest.mark.parametrize("name", FORMATS)
def test_cut_at_any_byte(name, wrap):
    for length in range(len(FORMATS[name])):
        with pytest.raises(nd.FileFormatError, match=r"truncated|empty|not an ND4J"):
            nd.load_all(wrap(FORMATS[name][:length]))


def test_the_error_names_the_file(tmp_path):
    (tmp_path / "weights.bin").write_bytes(STREAM[:-1])
    with pytest.raises(ValueError, match=r"weights\.bin: truncated: .* 24 bytes, 23 are left"):
        nd.load(tmp_path / "weights.bin")


def test_the_inflation_limit_grows_with_the_archive(monkeypatch):
    monkeypatch.setattr(archive, "MAX_INFLATED_BYTES", 1000)
    zeros = writer.stream(np.zeros(100_000))
    with pytest.raises(nd.FileFormatError, match=f"inflates to {len(zeros)} bytes"):
        nd.load(io.BytesIO(model(zeros)))
    weights = writer.stream(np.random.default_rng(0).random(50_000))
    fresh = writer.archive({"coefficients.bin": weights, "updaterState.bin": zeros})
    assert nd.load_all(io.BytesIO(fresh))["updaterState"].shape == (100_000,)


@pytest.mark.parametrize("wrap", [io.BytesIO, writer.Pipe])
def test_the_limit_on_text(monkeypatch, wrap):
    monkeypatch.setattr(text, "MAX_TEXT_BYTES", 20)
    with pytest.raises(nd.FileFormatError, match="limited to 20 bytes"):
        nd.load(wrap(FORMATS["text"]))
